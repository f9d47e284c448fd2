/* fs/dentry.c - the name cache.
 * An entry holds its parent, so only leaves fall idle. Idle entries queue for pruning, and one
 * that was used meanwhile gets a second round; so a hit touches no list. Trees may be of any
 * depth: nothing here recurses. */
#include "fs/dentry.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "fs/notify.h"

/* With the inode that an entry holds. */
#define MAX_CACHED bounded(200000, 2048)
/* An open folder holds all those above it, even once they are removed. */
#define MAX_ENTRIES bounded(1 << 22, 256)

nanos cache_time_ahead;

static size_t entry_count;
static struct map cache;
static struct list idle_entries; /* oldest first; some are in use again */

static uint64_t hash_name(const struct dentry *parent, const char *name, size_t length)
{
	return hash_bytes(name, length, (uintptr_t)parent);
}

static nanos lifetime_in(const struct dentry *folder)
{
	return folder->inode->fs->lookup_lifetime;
}

static void renew(struct dentry *dentry)
{
	dentry->expires = nanos_add(cache_time(), lifetime_in(dentry->parent));
}

static void cache_add(struct dentry *dentry)
{
	map_insert(&cache, &dentry->link, hash_name(dentry->parent, dentry->name, dentry->length));
	dentry->cached = true;
	renew(dentry);
}

static void cache_remove(struct dentry *dentry)
{
	if (!dentry->cached)
		return;
	map_remove(&cache, &dentry->link);
	if (dentry->parent->recent == dentry)
		dentry->parent->recent = NULL;
	dentry->cached = false;
}

static void free_name(struct dentry *dentry)
{
	if (dentry->name != dentry->first_name)
		free(dentry->name);
}

/* Returns the parent, whose reference passes to the caller. */
static struct dentry *destroy(struct dentry *dentry)
{
	struct dentry *parent = dentry->parent;

	cache_remove(dentry);
	list_remove(&dentry->idle);
	list_remove(&dentry->sibling);
	notify_entry_released(dentry);
	inode_put(dentry->inode);
	free_name(dentry);
	free(dentry);
	entry_count--;
	return parent;
}

void dentry_release(struct dentry *dentry)
{
	do {
		if (dentry->cached && !dentry->parent->removed && lifetime_in(dentry->parent)) {
			if (!list_linked(&dentry->idle))
				list_append(&idle_entries, &dentry->idle);
			return;
		}
		dentry = destroy(dentry);
	} while (dentry && !--dentry->refs);
}

static void prune(void)
{
	while ((cache.count >= MAX_CACHED || entry_count >= MAX_ENTRIES) &&
	       !list_empty(&idle_entries)) {
		struct dentry *oldest = list_first(&idle_entries, struct dentry, idle);

		list_remove(&oldest->idle);
		if (oldest->refs)
			continue;
		if (oldest->used) {
			oldest->used = false;
			list_append(&idle_entries, &oldest->idle);
		} else {
			dentry_put(destroy(oldest));
		}
	}
}

/* Takes an entry that the caller holds out of the cache, with the idle entries directly in it.
 * Only a change on the host leaves deeper ones behind, and pruning gets those. */
static void drop(struct dentry *dentry)
{
	cache_remove(dentry);
	list_for_each(child, &dentry->children, struct dentry, sibling) {
		if (!child->refs)
			destroy(child)->refs--;
	}
}

static struct dentry *dentry_new(struct dentry *parent, const char *name, size_t length)
{
	struct dentry *dentry = alloc_bytes(sizeof(*dentry) + length + 1);

	entry_count++;
	*dentry = (struct dentry){ .parent = parent, .refs = 1, .length = length };
	dentry->name = memcpy(dentry->first_name, name, length);
	dentry->name[length] = '\0';
	if (parent)
		list_append(&dentry_get(parent)->children, &dentry->sibling);
	return dentry;
}

struct dentry *dentry_new_uncached(struct dentry *parent, const char *name, struct inode *inode)
{
	struct dentry *dentry = dentry_new(parent, name, strlen(name));

	dentry->inode = inode_get(inode);
	return dentry;
}

static bool is_named(const struct dentry *dentry, const char *name, size_t length)
{
	return dentry->length == length && !memcmp(dentry->name, name, length);
}

static struct dentry *cache_find(const struct dentry *parent, const char *name, size_t length)
{
	map_for_each_match(dentry, &cache, hash_name(parent, name, length), struct dentry, link) {
		if (dentry->parent == parent && is_named(dentry, name, length))
			return dentry;
	}
	return NULL;
}

struct dentry *dentry_find(struct dentry *parent, const char *name, size_t length, nanos now)
{
	struct dentry *dentry = parent->recent;

	/* One path mostly starts as the one before it did, which saves the hashing. */
	if (!dentry || !is_named(dentry, name, length))
		parent->recent = dentry = cache_find(parent, name, length);
	if (!dentry)
		return NULL;
	if (!dentry->mounted && (now >= dentry->expires || !lifetime_in(parent)))
		return NULL;
	dentry->used = true;
	return dentry_get(dentry);
}

/* The name has changed behind the cache, and leads to `current` now. */
static void forget(struct dentry *stale, const struct inode *current)
{
	/* A filesystem that allows no caching may make a new inode for every lookup. */
	stale->removed = !current || lifetime_in(stale->parent);
	drop(dentry_get(stale));
	dentry_put(stale);
}

int dentry_fetch(struct task *t, struct dentry *parent, const char *name, size_t length,
		 struct dentry **found)
{
	struct inode *dir = parent->inode, *inode = NULL;
	char terminated[NAME_MAX + 1];

	if (parent->removed)
		return -ENOENT;
	if (length > NAME_MAX)
		return -ENAMETOOLONG;
	*(char *)mempcpy(terminated, name, length) = '\0';

	int err = dir->ops->lookup ? dir->ops->lookup(t, dir, terminated, &inode) : -ENOENT;

	if (err == -ENOENT)
		inode = NULL;
	else if (err)
		return err;

	struct dentry *known = cache_find(parent, name, length);

	if (known && known->inode == inode) {
		inode_put(inode);
		renew(known);
		known->used = true;
		*found = dentry_get(known);
		return 0;
	}
	if (known)
		forget(known, inode);
	prune();
	if (entry_count >= MAX_ENTRIES) {
		inode_put(inode);
		return -ENOMEM;
	}
	*found = dentry_new(parent, name, length);
	(*found)->inode = inode;
	cache_add(*found);
	return 0;
}

int dentry_refuted(struct dentry *dentry, int err)
{
	if (dentry->inode ? err == -ENOENT || err == -ESTALE : err == -EEXIST)
		dentry->expires = 0;
	return err;
}

void dentry_created(struct dentry *absent, struct inode *inode)
{
	absent->inode = inode_get(inode);
	renew(absent);
}

void dentry_removed(struct dentry *dentry)
{
	drop(dentry);
	dentry->removed = true;
}

/* Takes `name`, and a reference to `parent`. */
static void move(struct dentry *dentry, struct dentry *parent, char *name)
{
	struct dentry *old_parent = dentry->parent;

	cache_remove(dentry);
	list_remove(&dentry->sibling);
	free_name(dentry);
	dentry->name = name;
	dentry->length = strlen(name);
	dentry->parent = parent;
	list_append(&parent->children, &dentry->sibling);
	cache_add(dentry);
	dentry_put(old_parent);
}

void dentry_renamed(struct dentry *from, struct dentry *to, bool exchange)
{
	struct dentry *new_parent = dentry_get(to->parent);
	char *new_name = string_copy(to->name);

	if (exchange)
		move(to, dentry_get(from->parent), string_copy(from->name));
	else
		dentry_removed(to);
	move(from, new_parent, new_name);
}
