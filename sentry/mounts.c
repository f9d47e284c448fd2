/* sentry/mounts.c - the mount table that a box starts with. */
#include <string.h>

#include "base/alloc.h"
#include "fs/dev/dev.h"
#include "fs/overlay/overlay.h"
#include "sentry/boot.h"
#include "sentry/container.h"

static struct filesystem *root; /* NULL in a container, which has no store */
static bool honour_set_id;

static void mount_on(struct fs_context *context, const char *where, struct filesystem *fs)
{
	int error = vfs_mount(context, where, fs);

	if (error)
		die("cannot mount the box's %s: %s", where, strerror(-error));
}

struct fs_context *mounts_build(const struct boot *boot)
{
	honour_set_id = !boot->uid || boot->container.present;
	if (boot->container.present)
		return container_mounts_build(boot);
	root = overlay_new(boot);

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
	return root ? overlay_prepare_apply(root) : 0;
}

int mounts_take_applied(int fd)
{
	return root ? overlay_take_applied(root, fd) : 0;
}

int mounts_flush(void)
{
	return root ? overlay_flush(root) : 0;
}

int mounts_finish(void)
{
	return root ? overlay_close(root) : 0;
}
