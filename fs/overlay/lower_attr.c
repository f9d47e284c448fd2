/* fs/overlay/lower_attr.c - the numbers, owners and paths that the view's files have in a box.
 * Host syscalls: none. */
#include <string.h>

#include "base/alloc.h"
#include "fs/overlay/lower.h"

#define INO_MASK ((1ULL << INO_TAG_SHIFT) - 1)

/* A device's tag depends on the others only if two want the same one. */
static uint64_t device_tag(struct lower_layer *layer, dev_t dev)
{
	const size_t others = ARRAY_SIZE(layer->devices) - 1;
	size_t first = hash_number(dev) % others;

	if (dev == layer->devices[0])
		return 0;
	for (size_t i = 0; i < others; i++) {
		size_t tag = 1 + (first + i) % others;

		if (!layer->devices[tag])
			layer->devices[tag] = dev;
		if (layer->devices[tag] == dev)
			return tag;
	}
	return 1 + first;
}

uint64_t ino_of_host(struct lower_layer *layer, dev_t dev, uint64_t ino)
{
	uint64_t tag = device_tag(layer, dev);

	if (!tag)
		return ino;
	return tag << INO_TAG_SHIFT | ((ino > INO_MASK ? hash_number(ino) : ino) & INO_MASK);
}

uint64_t ino_made_up(const struct lower *folder, const char *name)
{
	uint64_t hash = hash_bytes(name, strlen(name), 0);

	for (; folder; folder = folder->parent)
		hash = hash_bytes(folder->name, strlen(folder->name), hash);
	return INO_TAG_MADE_UP << INO_TAG_SHIFT | (hash & INO_MASK);
}

/* A user that --user names owns the workspace, whoever does on the host. */
static bool is_handed_over(const struct lower *lower)
{
	const struct boot *boot = lower->layer->boot;

	return lower->flags & VIEW_WORKSPACE && boot->uid != boot->host_uid;
}

bool lower_uid_mapped(const struct lower *lower)
{
	if (is_handed_over(lower) && lower->stat.st_uid == lower->layer->workspace_uid)
		return true;
	return lower->flags & VIEW_OWNED &&
	       (!lower->on_host || lower->stat.st_uid == lower->layer->boot->host_uid);
}

bool lower_gid_mapped(const struct lower *lower)
{
	if (is_handed_over(lower) && lower->stat.st_gid == lower->layer->workspace_gid)
		return true;
	return lower->flags & VIEW_OWNED &&
	       (!lower->on_host || lower->stat.st_gid == lower->layer->boot->host_gid);
}

struct root_owner lower_find_owner(const struct lower_layer *layer, const struct lower *folder,
				   const char *name)
{
	const struct boot *boot = layer->boot;
	struct root_owner owner = { .hash = OWNER_HASH_ROOT };

	if (!boot->owner_count)
		return owner;
	if (folder)
		owner = (struct root_owner){ .hash = owner_hash(folder->owner.hash, name),
					     .uid = folder->owner.uid,
					     .gid = folder->owner.gid };

	const struct root_owner *listed =
		bsearch(&owner, boot->owners, boot->owner_count, sizeof(owner), owner_compare);

	return listed ? *listed : owner;
}

static void show_root_owner(const struct lower *lower, struct attr *attr)
{
	const struct boot *boot = lower->layer->boot;
	bool own = lower->stat.st_uid == boot->host_uid;

	if (own)
		attr->uid = lower->owner.uid;
	/* A folder with the set-gid bit gives a whole cache its group. */
	if (lower->stat.st_gid == boot->host_gid || (own && boot->owner_count))
		attr->gid = lower->owner.gid;
	if (lower->owner.mode)
		attr->mode = (attr->mode & S_IFMT) | (lower->owner.mode & ALLPERMS);
}

/* Too high a count does no harm; too low a one makes find(1) skip folders. */
static uint32_t link_count(const struct lower *lower)
{
	uint32_t count = lower->stat.st_nlink;

	if (!lower->place || !S_ISDIR(lower->stat.st_mode) || count < 2)
		return count;
	list_for_each(child, &lower->place->children, struct place, sibling) {
		const struct view_entry *entry = place_entry(child);

		count += child->needed &&
			 !(entry && (entry->kind == VIEW_FILE || entry->kind == VIEW_LINK));
	}
	return count;
}

/* `rdev` stays 0, which is no device: a host's device node is only a name. */
struct attr lower_attr(const struct lower *lower)
{
	struct lower_layer *layer = lower->layer;
	const struct stat *stat = &lower->stat;
	struct attr attr = {
		.mode = stat->st_mode,
		.nlink = link_count(lower),
		.uid = lower_uid_mapped(lower) ? layer->boot->uid : stat->st_uid,
		.gid = lower_gid_mapped(lower) ? layer->boot->gid : stat->st_gid,
		.size = stat->st_size,
		.blocks = stat->st_blocks,
		.atime = stat->st_atim,
		.mtime = stat->st_mtim,
		.ctime = stat->st_ctim,
	};

	if (lower->flags & VIEW_ROOT)
		show_root_owner(lower, &attr);
	if (lower->masked)
		attr.atime = (struct timespec){ .tv_sec = MASKED_ATIME };
	if (lower->on_host) {
		attr.ino = ino_of_host(layer, stat->st_dev, stat->st_ino);
	} else {
		attr.ino = ino_made_up(lower->parent, lower->name);
		attr.blocks = page_up(stat->st_size) / S_BLKSIZE;
		attr.atime = attr.mtime = attr.ctime = layer->started;
	}
	return attr;
}

struct store_stamp lower_stamp(const struct lower *lower)
{
	nanos age = monotonic_now() - lower->checked;

	return store_stamp_of(&lower->stat,
			      nanos_to_timespec(max(clock_now(CLOCK_REALTIME) - age, 0)));
}

char *lower_path(const struct lower *lower)
{
	char *path = alloc_zeroed(lower->path_length + 2);

	path[0] = '/';
	for (; lower->parent; lower = lower->parent) {
		char *slash = path + lower->parent->path_length;

		*slash = '/';
		memcpy(slash + 1, lower->name, strlen(lower->name));
	}
	return path;
}
