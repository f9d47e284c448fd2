/* host/box/worktree.h - the git folder of a linked worktree or submodule, outside the workspace.
 * The `.git` file that names it is the workspace's, and a box may have written it. So a folder
 * counts only if it names the workspace in turn, which no box of this workspace can have caused. */
#pragma once

struct worktree {
	char *common;	     /* canonical; NULL if there is nothing to bring along */
	char *own;	     /* where HEAD and the index are, if `common` is called ".git" */
	const char *refusal; /* or why `.git` is a file and yet `common` is NULL */
};

struct worktree worktree_find(const char *workspace);
void worktree_free(struct worktree *worktree);
