/* host/box/folders.h - where the user's and Turret's own files are on the host.
 * Paths are absolute and live as long as the process. */
#pragma once

#include "base/text.h"

/* $HOME, else the user's line in /etc/passwd; canonical if it exists. NULL if there is none. */
const char *home_folder(void);
/* The home in /etc/passwd, whatever $HOME says, or NULL. */
const char *account_home_folder(void);

/* Turret's folder under $XDG_STATE_HOME, $XDG_CACHE_HOME or $XDG_CONFIG_HOME, or under the default
 * for that in the home folder. It need not exist. NULL if there is no home to put it in. */
const char *state_folder(void);
const char *cache_folder(void);
const char *config_folder(void);

/* Opens a folder for reading. It and its parents are made with mode 0700 if missing. Returns the
 * descriptor or a negative errno. */
int folder_open_or_make(const char *path);

/* Helpers such as "turret-sentry" lie beside the running program, in ../libexec/turret from there,
 * or where `make install` put them. The caller frees the path; NULL if the helper is missing. */
char *helper_find(const char *name);
/* The same, but a missing helper ends the program. */
char *helper_require(const char *name);
/* The reverse, for a helper; or else just "turret", to be looked up on PATH. */
char *turret_find(void);

/* Whether `path` is `folder` or lies under it. Both are canonical. */
bool path_within(const char *path, const char *folder);
/* The caller frees what these three return. */
char *path_parent(const char *path);
char *path_join(const char *folder, const char *name);
/* As realpath(3) of an absolute path, whose end need not exist. */
char *path_canonical(const char *path);
/* The variable's value if that is an absolute path, else NULL. */
const char *path_from_environment(const char *variable);

/* Returns 0, -EFBIG beyond `limit` bytes, or another negative errno. Never waits on a FIFO. */
must_check int file_read_whole(int dir_fd, const char *path, size_t limit, struct text *content);
