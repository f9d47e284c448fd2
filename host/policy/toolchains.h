/* host/policy/toolchains.h - the user's own programs on PATH, without their credentials. */
#pragma once

#include "host/policy/view.h"

/* `search_path` is as $PATH. `home` and `workspace` are canonical, and may be NULL. */
void toolchains_add(struct view *view, const char *search_path, const char *home,
		    const char *workspace);
