/* host/review/settings.h - finding the files that the host's hooks and git settings name.
 * Paths are absolute. All that is read is the host's own, and nothing read is printed but the names
 * of settings. */
#pragma once

#include "host/review/named.h"

/* Whether a file or folder with this name may hold hooks, other than git's own. */
bool settings_may_start_at(const char *name);
void settings_read(struct named *named, const char *folder, const char *name);
/* The git folder `git`, whose hooks run in `top`. */
void settings_read_git(struct named *named, const char *git, const char *top);
/* The user's own settings, and those of the folders above the workspace. */
void settings_read_surroundings(struct named *named);
