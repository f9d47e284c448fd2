#include "host/box/worktree.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"

#define GITDIR "gitdir: "

static char *resolve(const char *folder, const char *path, size_t length)
{
	scoped_free char *whole =
		string_format("%s/%.*s", path[0] == '/' ? "" : folder, (int)length, path);

	return path_canonical(whole);
}

/* The path that follows `prefix` in the file `name`, or NULL. */
static char *read_path(const char *folder, const char *name, const char *prefix)
{
	scoped_free char *file = path_join(folder, name);
	scoped_text struct text text = { 0 };

	if (file_read_whole(AT_FDCWD, file, PATH_MAX, &text) ||
	    strncmp(text_string(&text), prefix, strlen(prefix)) != 0)
		return NULL;

	const char *path = text_string(&text) + strlen(prefix);

	return resolve(folder, path, strcspn(path, "\r\n"));
}

static bool is_own(const char *folder, const char *name, mode_t type)
{
	scoped_free char *path = path_join(folder, name);
	struct stat status;

	return !lstat(path, &status) && (status.st_mode & S_IFMT) == type &&
	       (status.st_uid == geteuid() || !geteuid());
}

/* COMMON/worktrees/NAME, whose `gitdir` is the workspace's `.git`. Gives COMMON. */
static char *common_of_worktree(const char *git, const char *workspace)
{
	scoped_free char *back = read_path(git, "gitdir", "");
	scoped_free char *expected = path_join(workspace, ".git");
	scoped_free char *common = read_path(git, "commondir", "");

	if (!back || !common || strcmp(back, expected) != 0)
		return NULL;

	scoped_free char *place = string_format("%s/worktrees%s", common, strrchr(git, '/'));

	return strcmp(place, git) ? NULL : take(common);
}

/* Whether core.worktree, as `git submodule` writes it, is the workspace. */
static bool is_submodule_of(const char *git, const char *workspace)
{
	static const char key[] = "\n\tworktree = ";
	scoped_free char *file = path_join(git, "config");
	scoped_text struct text config = { 0 };

	if (file_read_whole(AT_FDCWD, file, MIB, &config))
		return false;

	const char *core = strstr(text_string(&config), "[core]\n");
	const char *value = core ? strstr(core, key) : NULL;

	if (!value || memmem(core, value - core, "\n[", 2))
		return false;
	value += strlen(key);

	bool quoted = *value == '"';
	scoped_free char *tree = resolve(git, value + quoted, strcspn(value + quoted, "\"\n"));

	return !strcmp(tree, workspace);
}

static const char *objection(const char *common, const char *workspace)
{
	if (!common)
		return "the folder that .git names does not name this one in turn; "
		       "'git worktree repair' may mend that";
	if (path_within(workspace, common))
		return "the workspace lies inside its own git folder";
	if (workspace_objection(common) || !is_own(common, "HEAD", S_IFREG) ||
	    !is_own(common, "objects", S_IFDIR) || !is_own(common, "refs", S_IFDIR))
		return "the folder that .git names is no repository of yours";
	return NULL;
}

struct worktree worktree_find(const char *workspace)
{
	struct worktree found = { 0 };
	scoped_free char *git =
		is_own(workspace, ".git", S_IFREG) ? read_path(workspace, ".git", GITDIR) : NULL;

	if (!git || path_within(git, workspace))
		return found;

	scoped_free char *common = common_of_worktree(git, workspace);

	if (!common && is_submodule_of(git, workspace))
		common = string_copy(git);
	found.refusal = objection(common, workspace);
	if (!found.refusal) {
		found.own = string_format(".git%s", git + strlen(common));
		found.common = take(common);
	}
	return found;
}

void worktree_free(struct worktree *worktree)
{
	free(worktree->common);
	free(worktree->own);
}
