#include "host/review/change.h"

#include <string.h>

#include "base/alloc.h"

bool time_after(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

bool time_equal(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* Device numbers do not last from one boot or container to the next. */
bool stamp_outdated(const struct store_stamp *covers, const struct store_stamp *host)
{
	if (S_ISDIR(covers->mode) && S_ISDIR(host->mode))
		return covers->ino != host->ino && time_after(host->ctime, covers->taken);
	if (!host->mode)
		return covers->mode && !S_ISDIR(covers->mode);
	return covers->mode != host->mode || covers->ino != host->ino ||
	       covers->size != host->size || !time_equal(covers->mtime, host->mtime) ||
	       !time_equal(covers->ctime, host->ctime);
}

bool node_marks_match(const struct store_node *node, const struct stat *host)
{
	const struct store_attr *attr = &node->attr;

	return attr->scaffold || (!node->xattrs && attr->mode == host->st_mode &&
				  (attr->uid == STORE_BOX_USER || attr->uid == host->st_uid) &&
				  (attr->gid == STORE_BOX_USER || attr->gid == host->st_gid));
}

static struct change **child_slot(const struct change *folder, const char *name)
{
	for (size_t low = 0, high = folder->child_count; low < high;) {
		size_t middle = (low + high) / 2;
		int order = strcmp(name, folder->children[middle]->name);

		if (!order)
			return &folder->children[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

struct change *change_child(const struct change *folder, const char *name)
{
	struct change **slot = child_slot(folder, name);

	return slot ? *slot : NULL;
}

struct change *change_find(const struct change *folder, const char *path)
{
	scoped_free char *copy = string_copy(path);
	struct change *found = (struct change *)folder;

	for (char *rest = path[0] ? copy : NULL; found && rest;)
		found = change_child(found, strsep(&rest, "/"));
	return found;
}

struct change *change_next(const struct change *change, bool descend)
{
	if (descend && change->child_count)
		return change->children[0];
	for (const struct change *folder; (folder = change->parent); change = folder) {
		struct change **slot = child_slot(folder, change->name);

		if (slot && slot + 1 < folder->children + folder->child_count)
			return slot[1];
	}
	return NULL;
}

bool change_in_place(const struct change *change)
{
	return change->source && !strcmp(change->source, change->path);
}

bool change_stays(const struct change *change)
{
	return change->conflict || change->waits || change->problem || change->left_out;
}

bool change_is_due(const struct change *change)
{
	if (change->ignored || change_stays(change))
		return false;
	if (change->differs && !change->held_by)
		return true;
	change_for_each(child, change) {
		if (change_is_due(child))
			return true;
	}
	return false;
}

bool change_has_conflict(const struct change *change)
{
	change_for_each(child, change) {
		if (change_has_conflict(child))
			return true;
	}
	return change->conflict;
}

size_t change_count(const struct change *change, bool git_as_one)
{
	size_t count = 0;

	if (change->ignored)
		return 0;
	if (git_as_one && change->in_git)
		return change->differs || change->differs_below;
	change_for_each(child, change)
		count += change_count(child, git_as_one);

	bool has_file = (change->mode && !S_ISDIR(change->mode)) ||
			(change->host.mode && !S_ISDIR(change->host.mode));

	return count + (change->differs && (has_file || (!count && !change->partly_read)));
}

void change_free(struct change *change)
{
	change_for_each(child, change)
		change_free(child);
	free(change->children);
	free(change->path);
	free(change->source);
	free(change->held);
	free(change);
}

void change_hold(struct change *change, struct change *culprit)
{
	change->held_by = change->held_by ?: culprit;
	change_for_each(child, change)
		change_hold(child, culprit);
}

mode_t change_git_mode(mode_t mode)
{
	if (S_ISREG(mode))
		return mode & S_IXUSR ? 0100755 : 0100644;
	return S_ISLNK(mode) ? S_IFLNK : 0;
}
