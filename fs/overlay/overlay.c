/* Host syscalls: fstatfs. */
#include "fs/overlay/overlay.h"

#include <limits.h>
#include <linux/magic.h>

#include "base/alloc.h"
#include "fs/overlay/live.h"

#define FLUSH_DELAY SECOND

static void schedule_flush(void *arg)
{
	struct overlay *overlay = arg;

	if (!timer_running(&overlay->flush_timer))
		timer_start(&overlay->flush_timer, monotonic_now() + FLUSH_DELAY);
}

/* A failure loses nothing yet; fsync and the end of the run report one that lasts. */
static void flush(struct timer *timer)
{
	struct overlay *overlay = container_of(timer, struct overlay, flush_timer);

	if (store_flush(overlay->store))
		schedule_flush(overlay);
}

static void on_refusal(bool by_quota)
{
	limit_reached(by_quota ? LIMIT_DISK : LIMIT_HOST_DISK);
}

static int overlay_sync_inode(struct task *t, struct inode *vfs)
{
	struct overlay_inode *inode = overlay_inode(vfs);

	return inode->node ? store_sync(store_of(inode), inode->node) : 0;
}

static int overlay_sync(struct filesystem *fs)
{
	return store_sync_all(container_of(fs, struct overlay, fs)->store);
}

static void show_quota(struct store *store, uint64_t quota, struct statfs *out)
{
	uint64_t left = (quota - min(store_used(store), quota)) / out->f_frsize;

	out->f_blocks = quota / out->f_frsize;
	out->f_bfree = out->f_bavail = min(left, out->f_bavail);
}

static int overlay_statfs(struct filesystem *fs, struct statfs *out)
{
	struct overlay *overlay = container_of(fs, struct overlay, fs);
	struct statfs host;

	if (fstatfs(overlay->boot->store_fd, &host))
		return -errno;
	out->f_bsize = host.f_bsize;
	out->f_frsize = host.f_frsize;
	out->f_blocks = host.f_blocks;
	out->f_bfree = host.f_bfree;
	out->f_bavail = host.f_bavail;
	out->f_files = host.f_files;
	out->f_ffree = host.f_ffree;
	out->f_type = fs->magic;
	out->f_namelen = NAME_MAX;
	if (box_limits[LIMIT_DISK] != UNLIMITED)
		show_quota(overlay->store, box_limits[LIMIT_DISK], out);
	return 0;
}

const struct inode_ops overlay_inode_ops = {
	.lookup = overlay_lookup,
	.list = overlay_list,
	.peek = overlay_peek,
	.prepare = overlay_prepare,
	.refresh = overlay_refresh,
	.set_attr = overlay_set_attr,
	.xattrs = overlay_xattrs,
	.set_xattrs = overlay_set_xattrs,
	.create = overlay_create,
	.link = overlay_link,
	.remove = overlay_remove,
	.rename = overlay_rename,
	.read_link = overlay_read_link,
	.open = overlay_open,
	.sync = overlay_sync_inode,
	.watch = overlay_watch,
	.release = overlay_release,
};

struct filesystem *overlay_new(const struct boot *boot)
{
	struct overlay *overlay = alloc(struct overlay);
	struct store_options options = {
		.base = { boot->base_fd, boot->base_moved_from, boot->base_moved_to },
		.lazy = true,
		.throwaway = boot->throwaway,
		.dirtied = schedule_flush,
		.arg = overlay,
		.wait_begin = host_io_begin,
		.wait_end = host_io_end,
		.quota = box_limits[LIMIT_DISK] == UNLIMITED ? 0 : box_limits[LIMIT_DISK],
		.spares_disk = true,
		.refused = on_refusal,
	};
	int err = store_open(boot->store_fd, &options, &overlay->store);

	if (err)
		die("cannot open the box: %s; `turret rm` drops it", store_strerror(err));
	overlay->boot = boot;
	overlay->flush_timer.fire = flush;
	overlay->fs = (struct filesystem){
		.type = "overlay",
		.magic = OVERLAYFS_SUPER_MAGIC,
		.dev = filesystem_new_dev(),
		.lookup_lifetime = LOOKUP_LIFETIME,
		.statfs = overlay_statfs,
		.sync = overlay_sync,
	};
	lower_layer_init(&overlay->lower, boot);
	meet_view(overlay);

	struct store_node *root = store_root(overlay->store);

	if (!root->attr.mtime.tv_sec && root->attr.scaffold)
		root->attr.atime = root->attr.mtime = root->attr.ctime = overlay->lower.started;
	overlay->fs.root = &inode_of_node(overlay, root, NULL)->vfs;
	if (boot->live_fd > BOOT_FD)
		live_start(overlay);
	return &overlay->fs;
}

int overlay_flush(struct filesystem *fs)
{
	return store_flush(container_of(fs, struct overlay, fs)->store);
}

int overlay_close(struct filesystem *fs)
{
	struct overlay *overlay = container_of(fs, struct overlay, fs);

	if (overlay->boot->live_fd > BOOT_FD)
		live_finish(overlay);
	else if (fs->changed)
		applied_finish(overlay);
	timer_stop(&overlay->flush_timer);
	return store_close(take(overlay->store));
}
