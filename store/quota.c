/* store/quota.c - how much a store may take of its disk.
 * It is charged for what a compacted journal would need, and for the blocks of the files that have
 * their own, until those are unlinked. Without a quota it keeps no count, and only sees to it that
 * the disk's last bytes are left to others.
 * Host syscalls: fstat, newfstatat, fstatfs. */
#include <sys/statfs.h>

#include "store/private.h"

/* Of the room that the disk had when the store first grew by much. */
#define SPARED_SHARE 10
#define SPARED_MAX   (2 * GIB)
/* How much it may grow before the first look at the disk, and between two. */
#define FIRST_CREDIT MIB
#define CREDIT_MAX   (32 * MIB)

static void charge(struct store *store, struct store_node *node)
{
	/* An empty file takes an inode. */
	uint64_t bytes = max(store_blocks(store, node) * S_BLKSIZE, PAGE_BYTES);

	store->quota.own_files += bytes - node->charged;
	node->charged = bytes;
}

void quota_recount(struct store *store, struct store_node *node)
{
	if (store->quota.counting)
		charge(store, node);
}

uint64_t store_used(struct store *store)
{
	if (!store->quota.counting) {
		store->quota.counting = true;
		map_for_each(node, &store->nodes, struct store_node, by_id) {
			if (has_own_file(node))
				charge(store, node);
		}
	}
	return store->live_records + store->live_data + store->quota.own_files;
}

void quota_doom(struct store *store, struct store_node *node)
{
	store->quota.own_files -= node->charged;
	store->quota.doomed += node->charged;
}

static uint64_t room_in_quota(struct store *store)
{
	uint64_t quota = store->options.quota;

	return quota ? quota - min(store_used(store) + store->quota.doomed, quota) : UINT64_MAX;
}

static uint64_t room_on_disk(struct store *store, uint64_t wanted)
{
	struct quota *quota = &store->quota;
	struct statfs disk;

	if (!store->options.spares_disk ||
	    quota->granted + wanted <= (quota->looked ? quota->credit : FIRST_CREDIT))
		return wanted;
	/* Some filesystems tell no size. */
	if (fstatfs(store->folder_fd, &disk) || !disk.f_blocks)
		return wanted;

	uint64_t available = disk.f_bavail * disk.f_bsize;

	if (!quota->looked)
		quota->spared = min(available / SPARED_SHARE, SPARED_MAX);
	available -= min(available, quota->spared);
	quota->looked = true;
	quota->granted = 0;
	quota->credit = min(available / 2, CREDIT_MAX);
	return available;
}

static uint64_t room(struct store *store, uint64_t wanted)
{
	return min(wanted, min(room_in_quota(store), room_on_disk(store, wanted)));
}

bool quota_has_room(struct store *store, uint64_t wanted)
{
	return room(store, wanted) == wanted;
}

uint64_t quota_grant(struct store *store, uint64_t least, uint64_t wanted)
{
	uint64_t granted = room(store, wanted);

	if (granted < wanted && store->doomed.length && !store_flush(store))
		granted = room(store, wanted);
	if (granted >= least) {
		store->quota.granted += granted;
		return granted;
	}

	bool by_quota = room_in_quota(store) < least;

	/* To be refused more than a roomy disk has is no news of the disk. */
	if (store->options.refused && (by_quota || granted < CREDIT_MAX))
		store->options.refused(by_quota);
	return 0;
}
