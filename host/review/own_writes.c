#include "host/review/own_writes.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

#define MAX_REMEMBERED (1 << 20)

struct own_write {
	struct map_link link;
	struct store_stamp stamp;
	char path[];
};

/* A file with several names. From `before.ctime` to `until`, only rounds have moved its ctime. */
struct relinked {
	struct map_link link;
	struct store_stamp before;
	struct timespec until;
	struct list in_hand;
};

static uint64_t path_hash(const struct own_writes *writes, const char *path)
{
	return hash_bytes(path, strlen(path), (uintptr_t)writes);
}

static const struct store_stamp *left_at(const struct own_writes *writes, const char *path)
{
	map_for_each_match(known, &writes->by_path, path_hash(writes, path), struct own_write,
			   link) {
		if (!strcmp(known->path, path))
			return &known->stamp;
	}
	return NULL;
}

void own_writes_free(struct own_writes *writes)
{
	map_for_each(known, &writes->by_path, struct own_write, link)
		free(known);
	map_for_each(file, &writes->by_inode, struct relinked, link)
		free(file);
	map_destroy(&writes->by_path);
	map_destroy(&writes->by_inode);
	*writes = (struct own_writes){ 0 };
}

static void make_room(struct own_writes *writes)
{
	if (writes->by_path.count + writes->by_inode.count >= MAX_REMEMBERED)
		own_writes_free(writes);
}

void own_writes_add(struct own_writes *writes, const char *path, const struct store_stamp *stamp)
{
	struct store_stamp *left = (struct store_stamp *)left_at(writes, path);

	if (!left) {
		struct own_write *known = alloc_zeroed(sizeof(*known) + strlen(path) + 1);

		make_room(writes);
		memcpy(known->path, path, strlen(path));
		map_insert(&writes->by_path, &known->link, path_hash(writes, path));
		left = &known->stamp;
	}
	*left = *stamp;
}

static bool equal_but_ctime(struct store_stamp stamp, const struct store_stamp *other)
{
	stamp.ctime = other->ctime;
	return store_stamp_equal(&stamp, other);
}

static struct relinked *relinked_of(const struct own_writes *writes, const struct store_stamp *host)
{
	return map_find(&writes->by_inode, hash_number(host->ino), struct relinked, link);
}

static bool only_relinked(const struct relinked *file, const struct store_stamp *host)
{
	return file && equal_but_ctime(file->before, host) && !time_after(host->ctime, file->until);
}

static bool may_be_relinked(struct changes *changes, const struct change *change)
{
	struct stat now;

	if (!change->host.mode || S_ISDIR(change->host.mode))
		return false;
	if (change->node && change->node->links > 1)
		return true;
	return change->differs && !beneath_stat(&changes->workspace, change->path, &now) &&
	       now.st_nlink > 1;
}

void own_writes_begin(struct own_writes *writes, struct changes *changes)
{
	for (struct change *at = changes->root; (at = change_next(at, true));) {
		if (!may_be_relinked(changes, at))
			continue;

		struct relinked *file = relinked_of(writes, &at->host);

		if (!file) {
			file = alloc(struct relinked);
			make_room(writes);
			map_insert(&writes->by_inode, &file->link, hash_number(at->host.ino));
		}
		if (!only_relinked(file, &at->host))
			file->before = at->host;
		list_remove(&file->in_hand);
		list_append(&writes->in_hand, &file->in_hand);
	}
}

void own_writes_end(struct own_writes *writes)
{
	const struct timespec now = nanos_to_timespec(clock_now(CLOCK_REALTIME));

	list_for_each(file, &writes->in_hand, struct relinked, in_hand) {
		file->until = now;
		list_remove(&file->in_hand);
	}
}

/* Whether the host's file is as `known` has it, but for what rounds have done to its other names. */
static bool is_still(const struct store_stamp *known, const struct store_stamp *host,
		     struct timespec ctime)
{
	return known && equal_but_ctime(*known, host) && !time_after(ctime, known->ctime);
}

void own_writes_excuse(const struct own_writes *writes, struct change *root)
{
	for (struct change *at = root; (at = change_next(at, true));) {
		const bool inherits = !change_in_place(at->parent);

		if (!at->host_changed || (inherits && at->parent->host_changed))
			continue;

		const struct relinked *file = relinked_of(writes, &at->host);
		const struct timespec ctime =
			only_relinked(file, &at->host) ? file->before.ctime : at->host.ctime;

		if (is_still(left_at(writes, at->path), &at->host, ctime) ||
		    (inherits ? !time_after(ctime, at->seen)
			      : at->entry && is_still(&at->entry->covers, &at->host, ctime)))
			at->host_changed = at->conflict = false;
	}
}
