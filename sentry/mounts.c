/* sentry/mounts.c - the mount table that a box starts with. */
#include <string.h>

#include "base/alloc.h"
#include "fs/dev/dev.h"
#include "fs/overlay/overlay.h"
#include "sentry/boot.h"

static struct filesystem *root;
static bool honour_set_id;

static void mount_on(struct fs_context *context, const char *where, struct filesystem *fs)
{
	int error = vfs_mount(context, where, fs);

	if (error)
		die("cannot mount the box's %s: %s", where, strerror(-error));
}

struct fs_context *mounts_build(const struct boot *boot)
{
	root = overlay_new(boot);
	honour_set_id = !boot->uid;

	struct fs_context *context = fs_context_new(root);

	context->umask = boot->umask;
	mount_on(context, "/dev", devfs_new());
	mount_on(context, "/dev/pts", devpts_get());
	mount_on(context, "/dev/shm", tmpfs_new(01777));
	mount_on(context, "/proc", procfs_new());
	mount_on(context, "/sys", sysfs_new());
	return context;
}

bool mounts_honour_set_id(void)
{
	return honour_set_id;
}

int mounts_prepare_apply(void)
{
	return overlay_prepare_apply(root);
}

int mounts_take_applied(int fd)
{
	return overlay_take_applied(root, fd);
}

int mounts_flush(void)
{
	return overlay_flush(root);
}

int mounts_finish(void)
{
	return overlay_close(root);
}
