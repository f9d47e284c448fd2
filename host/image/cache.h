/* host/image/cache.h - unpacked images, under $XDG_CACHE_HOME/turret/images/1:
 *
 *	ID/root/	the files; ID is the SHA-256 of the image's configuration, in hex
 *	ID/owners	an array of `struct root_owner`
 *	ID/env		the image's variables, each NAME=VALUE and a NUL
 *	from-KEY	a link to the ID of an archive, which KEY tells by inode, size and times
 *	work-KEY/	an unpacking or removal under way, for as long as somebody holds its lock
 *
 * An image appears and disappears by one rename, and never changes in between. Its `root` is
 * locked, shared, by all that use it, and its folder has the time of its last use. */
#pragma once

#include "base/clock.h"

#define IMAGE_ID_LENGTH 64

bool image_id_valid(const char *id);
/* The path of a file of an image, such as "env". The caller frees it. */
char *image_path(const char *id, const char *name);

/* An image's `root`, which stays until the descriptor and its copies are closed; else -1. */
int image_open(const char *id);
/* The same for the image in `archive`, unpacked if need be. Dies on failure. The caller frees `id`. */
int image_open_archive(const char *archive, char **id);

struct images_pruned {
	size_t count;
	uint64_t bytes; /* of disk */
};

/* Drops the images that no run has opened since then and no kept box or snapshot names, and what
 * killed runs left half unpacked. With `dry_run` it only counts. */
struct images_pruned images_prune(nanos unused_since, bool dry_run);
