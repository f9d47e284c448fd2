/* host/image/root.h - which system a box has: the host's, a folder's or an image's.
 *
 * A box's changes make sense only over the system that they were made on. So a box with another
 * than the host's has the file `root` beside its store: "turret root 1", the image's id or
 * nothing, and the path of the archive or folder, each with a NUL. */
#pragma once

#include "host/box/box.h"

#define ROOT_FILE	"root"
#define ROOT_ANY_FOLDER "folder"

/* A zeroed one is the host's system. */
struct root {
	char *path;  /* canonical */
	char *image; /* its id; NULL if `path` is a folder */
	int fd;	     /* the top of its files, if there is a `path` */
};

/* What the command line says. At most one is set. */
struct root_choice {
	const char *folder;  /* --rootfs */
	const char *archive; /* --image */
};

/* Opens the chosen root, or without a choice the one that the box or snapshot in the folder
 * `origin` has. `origin` may be NULL or missing. Dies on failure. */
void root_open(struct root *root, const struct root_choice *choice, const char *origin,
	       const char *workspace);
/* Notes the root in a locked box. Dies if the box has another. */
void root_keep(const struct root *root, const struct box *box);
/* Dies if the running box has another root than the chosen one. */
void root_check_join(const struct root_choice *choice, const char *box_name, const char *workspace);

/* What a snapshot keeps of a root: the image's id, ROOT_ANY_FOLDER, or NULL for the host's. */
const char *root_kind(const struct root *root);
/* The same for a kept box. The caller frees it. */
char *root_kind_of(const struct box *box);

/* Whether the box's system is not the host's. */
bool root_is_own(const struct box *box);
/* Whether any kept box or snapshot has this image. */
bool root_image_is_named(const char *id);
