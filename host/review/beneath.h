/* host/review/beneath.h - the host's files beneath one folder, reached through no link.
 * Paths are relative and canonical, and "" is the folder itself. Failure is a negative errno. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "base/text.h"
#include "host/box/box.h"

struct beneath {
	int root_fd;
	int last_fd; /* the folder used last, or -1 */
	struct text last_path;
	bool has_git; /* ".git" stands for the folder `git_fd` */
	int git_fd;
};

/* A zeroed list is empty. */
struct names {
	char **names;
	size_t count, capacity;
};

void names_add(struct names *names, const char *name);
/* Sorts, and drops repeats. */
void names_sort(struct names *names);
void names_free(struct names *names);
/* Without regard to ASCII case. `list` ends with NULL. */
bool name_is_one_of(const char *name, const char *const *list);

/* "folder/name", or just the name if `folder` is "". The caller frees it. */
char *path_below(const char *folder, const char *name);

/* Cuts the last name, and the slash before it. */
void path_cut_last(struct text *path);

must_check int beneath_init(struct beneath *root, const char *folder);
/* The box's workspace, with its `git_folder` as ".git". */
must_check int beneath_init_box(struct beneath *root, const struct box *box);
/* Makes durable all that has been written. */
must_check int beneath_sync(const struct beneath *root);
void beneath_free(struct beneath *root);

/* The folder that holds `path`, for use with `*name` until the next call. */
int beneath_parent(struct beneath *root, const char *path, const char **name);
/* Must follow the removal of a folder. */
void beneath_forget(struct beneath *root);
/* If there is no such file, or a link or file is in the way, gives 0 and a mode of 0. */
must_check int beneath_stat(struct beneath *root, const char *path, struct stat *status);
/* Opens a regular file for reading. */
int beneath_open(struct beneath *root, const char *path);
/* These two add to what is there. */
must_check int beneath_read_link(struct beneath *root, const char *path, struct text *target);
must_check int beneath_list(struct beneath *root, const char *path, struct names *names);
/* Gives each name in a folder, with its type. `visit` must not use `root`. */
must_check int beneath_each(struct beneath *root, const char *path,
			    void (*visit)(const char *name, mode_t type, void *arg), void *arg);
