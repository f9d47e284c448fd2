/* host/review/submodules.h - the commits that a repository names in its submodules.
 * `git submodule update` checks such a commit out, whether or not a ref leads to it. */
#pragma once

#include "base/list.h"
#include "host/review/gitreader.h"

struct submodule {
	struct list link;
	char *top;	    /* its working tree, from the workspace */
	struct change *git; /* in the tree of changes, or else `unchanged` */
	struct gitrefs
		refs; /* each moved one stands for a commit, and has the file that names it */
	struct change unchanged;
};

/* A zeroed one is empty. */
struct submodules {
	struct table by_top; /* a NULL value if there is no git folder that a box could fill */
	struct list unread;
};

/* Notes the commit of `finding`, which was made in the git folder `outer` at the path `top`. */
void submodules_add(struct submodules *all, struct changes *changes, const char *outer,
		    const char *top, const struct finding *finding);
/* One that has not been given yet, or NULL. */
struct submodule *submodules_next(struct submodules *all);
void submodules_free(struct submodules *all);
