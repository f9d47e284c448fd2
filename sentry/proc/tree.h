/* sentry/proc/tree.h - filesystems that are made from constant tables: /proc and /sys.
 * A file's text is made when it is read from its start. Runs under the kernel lock. */
#pragma once

#include "sentry/task.h"

struct tree_listing;

/* What a node is about. It inherits this from its folder. */
struct subject {
	struct process *process; /* NULL outside /proc/PID */
	pid_t tid;		 /* 0 for the process as a whole */
	int number;		 /* a descriptor's, a processor's or an interface's */
};

/* The subject's thread, or its process's oldest. NULL once that has ended. */
struct task *subject_task(const struct subject *subject);

/* Adds a file's text or a link's target. Returns 0 or a negative errno. */
typedef int tree_show(struct task *t, const struct subject *subject, struct text *out);

/* An array of entries ends with one that has no mode. */
struct tree_entry {
	const char *name;
	mode_t mode;
	bool guarded; /* only for a caller who may inspect the subject */

	int number; /* if not 0, the subject's from here down */

	const char *text; /* instead of `show` */
	tree_show *show;
	int (*store)(struct task *t, const struct subject *subject, const char *text);
	/* For a file that is no text: sets its ops. */
	int (*open)(struct task *t, const struct subject *subject, struct file *file);
	/* Makes a link lead to an object, which also gives its text. Borrowed; NULL if gone. */
	const struct path *(*target)(const struct task *owner, const struct subject *subject);

	/* Gives the permission bits, where they vary. */
	mode_t (*permissions)(const struct subject *subject);

	const struct tree_entry *children, *more_children;
	const struct tree_family *family;
};

/* Children that are all alike, named by a prefix (the name of `member`) and a number. */
struct tree_family {
	struct tree_entry member;
	/* Narrows a copy of the folder's subject to one member. False if there is none. */
	bool (*select)(struct task *t, struct subject *subject, int number);
	/* Calls tree_list_member() for each. */
	void (*list)(struct task *t, const struct subject *subject, struct tree_listing *listing);
};

off_t tree_seek(struct task *t, struct file *file, off_t offset, int whence);
void tree_list_member(struct tree_listing *listing, int number);

/* clang-format off */
#define TREE_TEXT(file, content) { .name = (file), .mode = S_IFREG | 0444, .text = (content) }
#define TREE_FILE(file, function) { .name = (file), .mode = S_IFREG | 0444, .show = (function) }
#define TREE_LINK(link, to) { .name = (link), .mode = S_IFLNK | 0777, .text = (to) }
#define TREE_FOLDER(folder, table) { .name = (folder), .mode = S_IFDIR | 0555, .children = (table) }
#define TREE_END { .mode = 0 }
/* clang-format on */

/* What `inode` is about if it was made from `entry`, or else NULL. */
const struct subject *tree_subject(struct inode *inode, const struct tree_entry *entry);

struct filesystem *tree_new(const char *type, uint32_t magic, const struct tree_entry *root);
