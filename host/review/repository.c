#include "host/review/repository.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"

static bool has_conflict_at(const struct change *git, const char *name)
{
	const struct change *child = change_child(git, name);

	return child && change_has_conflict(child);
}

static bool removes_any(const struct change *change)
{
	change_for_each(child, change) {
		if (removes_any(child))
			return true;
	}
	return change->differs && !change->mode;
}

static bool only_adds_objects(const struct change *part)
{
	return !strcmp(part->name, "objects") && !removes_any(part);
}

static void make_wait(struct change *git)
{
	change_for_each(child, git)
		child->waits = (child->differs || child->differs_below) && !child->held_by &&
			       !only_adds_objects(child);
}

void repository_keep_whole(struct changes *changes)
{
	for (struct change *at = changes->root; at; at = change_next(at, at->differs_below)) {
		if (!at->in_git ||
		    !(has_conflict_at(at, "index") || has_conflict_at(at, "HEAD") ||
		      has_conflict_at(at, "refs") || has_conflict_at(at, "packed-refs")))
			continue;
		make_wait(at);
		/* A linked worktree's branch lies in the folder that it shares. */
		if (at->parent && at->parent->parent && !strcmp(at->parent->name, "worktrees"))
			make_wait(at->parent->parent);
	}
}

void repository_hold(struct change *git, struct change *culprit)
{
	static const char *const apart[] = { "config", "hooks", "info", "modules", NULL };

	if (!git->host.mode)
		change_hold(git, culprit);
	change_for_each(child, git) {
		if (!(name_is_one_of(child->name, apart) || only_adds_objects(child)))
			change_hold(child, culprit);
	}
}

/* Whether the host has, at or under `path`, a file later than `since` that is not among `changes`.
 * The ctime alone does not tell: an apply gives the box's time to a file that was written unchanged. */
static bool has_news(struct changes *changes, const char *path, struct timespec since)
{
	scoped(names_free) struct names names = { 0 };
	struct stat file;

	if (beneath_stat(&changes->workspace, path, &file))
		return true;
	if (!S_ISDIR(file.st_mode))
		return time_after(file.st_ctim, since) && time_after(file.st_mtim, since) &&
		       !change_find(changes->root, path) && fnmatch("*/index", path, 0) &&
		       fnmatch("*/" TEMPORARY_NAME, path, 0);
	if (beneath_list(&changes->workspace, path, &names))
		return true;
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *inner = path_below(path, names.names[i]);

		if (has_news(changes, inner, since))
			return true;
	}
	return false;
}

void repository_spare_if_used(struct changes *changes)
{
	static const char *const parts[] = { "HEAD", "packed-refs", "refs", "logs", "worktrees" };

	for (struct change *at = changes->root; at; at = change_next(at, at->differs_below)) {
		const struct change *objects = at->in_git ? change_child(at, "objects") : NULL;

		for (size_t i = 0; objects && i < ARRAY_SIZE(parts); i++) {
			scoped_free char *path = path_below(at->path, parts[i]);

			if (has_news(changes, path, objects->seen) && removes_any(objects))
				make_wait(at);
		}
	}
}

bool repository_is_cache(const struct change *change)
{
	return change->in_git && !S_ISDIR(change->mode) && !S_ISDIR(change->host.mode) &&
	       (!fnmatch("*/objects/info/commit-graph*", change->path, FNM_CASEFOLD) ||
		!fnmatch("*/objects/pack/multi-pack-index*", change->path, FNM_CASEFOLD));
}
