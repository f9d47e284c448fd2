/* host/policy/toolchains.h - the user's own programs on PATH, without their credentials. */
#pragma once

#include "host/policy/view.h"

/* `search_path` is as $PATH. `home` and `workspace` are canonical, and may be NULL. */
void toolchains_add(struct view *view, const char *search_path, const char *home,
		    const char *workspace);
/* One program with its installation, by the same rules. */
void toolchains_add_program(struct view *view, const char *path, const char *home,
			    const char *workspace);
/* One file or folder with the links that lead to it, by the same rules. Returns whether it came. */
bool toolchains_add_part(struct view *view, const char *path, const char *home,
			 const char *workspace);
