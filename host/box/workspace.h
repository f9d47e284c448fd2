/* host/box/workspace.h - which folder is the workspace, and what its default box is called. */
#pragma once

#include "base/util.h"

/* The canonical current folder, or NULL if it has been removed. Lives as long as the process. */
const char *current_folder(void);

/* The canonical form of --workspace, or of the current folder if `option` is NULL. Ends the
 * program if there is no such folder. The caller frees the result. */
char *workspace_folder(const char *option);

/* NULL if a canonical folder can be a workspace; else what it is, to end "FOLDER is ...". */
const char *workspace_objection(const char *folder);

/* Whether a canonical path is in /dev, /proc or /sys, of which a box has its own. */
bool path_is_kernel_made(const char *path);

#define BOX_NAME_MAX 64

bool box_name_valid(const char *name);
/* A function of the path alone, and for ever the same. Takes NULL. The caller frees the result. */
char *box_default_name(const char *workspace);
