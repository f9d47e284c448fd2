/* host/box/scratch.h - folders that last only while somebody holds their lock.
 * A box is made here and renamed into place, and renamed back here to be deleted, so a kill never
 * leaves half a box. */
#pragma once

#include "base/util.h"

#define OPEN_OWN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* A folder in Turret's state folder, which need not exist. Ends the program if there is no place
 * for one. The caller frees the result. */
char *state_path(const char *name);

/* An unused path. Its parent exists. */
char *scratch_path(void);
/* Makes an empty folder, and returns a descriptor that holds its lock. */
int scratch_make(char **path);
/* Deletes every scratch folder whose lock is free. */
void scratch_sweep(void);

/* Follows no link. Returns 0 or a negative errno. */
int tree_remove(int dir_fd, const char *name);
/* Whether `path` still leads to the open folder `fd`. */
bool folder_is_at(int fd, const char *path);
