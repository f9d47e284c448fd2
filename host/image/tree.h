/* host/image/tree.h - an archive's files, as a tree in memory.
 *
 * Names, links and whiteouts take effect here alone, so no path from an archive is ever given to
 * the host. A file's bytes wait in the current folder, in a file named by its number. */
#pragma once

#include <sys/stat.h>

#include "base/list.h"
#include "base/map.h"

#define DIGEST_SIZE (64 + 1) /* SHA-256 in hex */

/* What the names of one file share. */
struct tree_file {
	mode_t mode;
	uid_t uid;
	gid_t gid;
	struct timespec mtime;
	size_t names;
	char *target; /* of a link */
	char *spool;  /* where a regular file's bytes are */
	char *digest; /* of those, if it was asked for */
};

struct tree_node {
	struct tree_node *parent;
	struct tree_file *file;
	struct list children, sibling;
	struct map_link link;
	unsigned layer; /* the last that named it or something in it */
	unsigned depth, path_length;
	char name[];
};

struct tree {
	struct tree_node *root;
	struct map nodes;
	unsigned layer;
};

void tree_init(struct tree *tree);
/* With all its files' bytes. */
void tree_free(struct tree *tree);

/* A zeroed file of that mode, for tree_put(). */
struct tree_file *tree_file_new(mode_t mode);

/* The file at `path`, or NULL. Links on the way are followed, and with `follow` the last too. */
struct tree_file *tree_find(struct tree *tree, const char *path, bool follow);
/* Gives `file` this name, in place of what had it. A folder over a folder keeps its content. */
void tree_put(struct tree *tree, const char *path, struct tree_file *file);
/* If `path` is a whiteout, drops what it covers of the earlier layers and returns true. */
bool tree_white_out(struct tree *tree, const char *path);
