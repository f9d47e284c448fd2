/* fs/overlay/lower.h - the files of the view: the host's, and those that are made up.
 *
 * The host is asked about one name at a time, relative to a folder's descriptor, and follows no
 * link. Only folders and regular files are ever opened. An answer is reused for LOWER_LIFETIME.
 * A folder stands for whatever folder has its name; a file that the host replaces becomes another
 * `struct lower`, and the old one lives on for those who have it open. */
#pragma once

#include "base/screen/screen.h"
#include "fs/inode.h"
#include "fs/overlay/view.h"
#include "store/store.h"

/* This and the VFS's own caching add up to less than a second. */
#define LOWER_LIFETIME	(400 * MILLISECOND)
#define LOOKUP_LIFETIME (500 * MILLISECOND)

/* Inode numbers stay below 2^53, which JavaScript can hold. Above the number is a tag: 0 for the
 * workspace's host device, then other devices, then these two. */
#define INO_TAG_SHIFT	48
#define INO_TAG_MADE_UP 30ULL
#define INO_TAG_STORE	31ULL

struct lower_layer {
	const struct boot *boot;
	struct lower *root;
	const char *workspace;	/* its path, or NULL */
	const char *git_folder; /* the path of the VIEW_GIT entry, or NULL */
	struct screen screen;
	struct map reported;
	struct map names;
	dev_t devices[INO_TAG_MADE_UP]; /* by tag */
	struct timespec started;
	uid_t workspace_uid;
	gid_t workspace_gid;
	nanos expired; /* no answer from before this is reused */
};

struct lower {
	struct lower_layer *layer;
	struct lower *parent;
	unsigned refs;
	struct map_link by_name;
	bool named; /* it is what its name led to when last asked */

	const struct place *place; /* or NULL */
	unsigned flags;		   /* enum view_flag; all within the workspace has VIEW_WORKSPACE */
	bool on_host;
	bool masked;		 /* by its name */
	bool is_copy;		 /* `fd` is not the host's file, but a copy without its secrets */
	struct stat stat;	 /* as the host has it */
	struct root_owner owner; /* counts with VIEW_ROOT */
	nanos checked;
	uint16_t path_length;

	struct cached_fd fd;
	unsigned opens;
	bool in_use;	 /* an open file has seen its content, or its descriptor has been listed */
	uint64_t map_id; /* 0 until mapped */
	char *target;
	struct text listing;
	nanos listed;
	char name[];
};

struct lower_item {
	uint64_t ino;
	unsigned char type;
	const char *name;
};

void lower_layer_init(struct lower_layer *layer, const struct boot *boot);

/* Each gives a reference. */
must_check int lower_lookup(struct lower *folder, const char *name, struct lower **found);
must_check int lower_walk(struct lower_layer *layer, const char *path, struct lower **found);
struct lower *lower_get(struct lower *lower);
/* Takes NULL. */
void lower_put(struct lower *lower);

static inline void lower_put_scoped(struct lower **lower)
{
	lower_put(*lower);
}
#define scoped_lower scoped(lower_put_scoped)

/* Finds the regular files with one name that have nothing to hide. It lets go of the kernel lock. */
void lower_peek(struct lower *folder, struct peek *peeks, size_t count);
/* Opens a regular file ahead of its first read, unless that would mask it. */
bool lower_prepare(struct lower *lower);

/* False where the view has an entry of its own for the name, or never shows it. */
bool lower_may_show(struct lower *folder, const char *name);
bool lower_fresh(const struct lower *lower);
void lower_refresh(struct lower *lower);
/* The same at once, through an open descriptor. */
must_check int lower_restat(struct lower *lower, int fd);
/* As the guest sees them. */
uint64_t ino_of_host(struct lower_layer *layer, dev_t dev, uint64_t ino);
uint64_t ino_made_up(const struct lower *folder, const char *name);
/* `folder` is NULL for the root. */
struct root_owner lower_find_owner(const struct lower_layer *layer, const struct lower *folder,
				   const char *name);
struct attr lower_attr(const struct lower *lower);
/* Whether its owner, and its group, stand for the box's user. */
bool lower_uid_mapped(const struct lower *lower);
bool lower_gid_mapped(const struct lower *lower);
struct store_stamp lower_stamp(const struct lower *lower);
char *lower_path(const struct lower *lower);

/* A cached descriptor of a host folder or regular file. -ESTALE if an open file's is gone. */
int lower_fd(struct lower *lower);
/* The content of a made-up file; NULL for a host file. */
const char *lower_text(const struct lower *lower);
/* Guest files that are open keep the descriptor ahead of others. */
void lower_opened(struct lower *lower);
void lower_closed(struct lower *lower);
/* Fills in `target`. */
must_check int lower_read_link(struct lower *lower);

/* screen.c. False if nothing of this name in `folder` can be hidden. */
bool lower_minds(const struct lower *folder, const char *name);
enum screening lower_screen_name(struct lower *folder, const char *name, const struct stat *status);
/* Takes over the host's `fd` of a regular file, and returns what to read in its place. With
 * `ahead`, one that needs a mask gives -EAGAIN. */
int lower_screen_content(struct lower *lower, int fd, bool ahead);
/* Notes in the record that `t` has opened the file, if it is masked. */
void lower_audit_open(struct task *t, const struct lower *lower);

/* Brings the listing up to date. lower_next() then steps through it, from `*position` = 0. */
must_check int lower_list(struct lower *folder);
/* Tries to leave lower_list() nothing to do. It lets go of the kernel lock. */
void lower_list_ahead(struct lower *folder);
bool lower_next(const struct lower *folder, size_t *position, struct lower_item *item);
