#include "sentry/container.h"

#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "fs/dentry.h"
#include "fs/dev/dev.h"
#include "fs/volume/volume.h"
#include "sentry/boot.h"

/* Others seldom write to the root. A volume may be a sidecar's too, so what is known of its names
 * lasts only until the cache's clock ticks. */
#define ROOT_LOOKUP_LIFETIME   (500 * MILLISECOND)
#define VOLUME_LOOKUP_LIFETIME 1

/* The host side has gone, or is about to end this process. */
static no_return void give_up(void)
{
	kill(0, SIGKILL);
	_exit(EXIT_TURRET);
}

static bool is_type(const struct view_entry *entry, const char *type)
{
	return !strcmp(entry->text, type);
}

static struct filesystem *make_volume(const struct boot *boot, unsigned number)
{
	const struct volume_options options = {
		.mount = number,
		.fd = boot->view[number].fd,
		.read_only = boot->view[number].flags & VIEW_READ_ONLY,
		.lookup_lifetime = number ? VOLUME_LOOKUP_LIFETIME : ROOT_LOOKUP_LIFETIME,
		.files_max = boot->container.files_max,
	};

	return volume_new(&options);
}

static struct filesystem *make_filesystem(const struct boot *boot, unsigned number)
{
	const struct view_entry *entry = &boot->view[number];
	struct filesystem *fs = is_type(entry, MOUNT_VOLUME)   ? make_volume(boot, number)
				: is_type(entry, MOUNT_DEV)    ? devfs_new()
				: is_type(entry, MOUNT_DEVPTS) ? devpts_get()
				: is_type(entry, MOUNT_PROC)   ? procfs_new()
				: is_type(entry, MOUNT_SYSFS)  ? sysfs_new()
							       : tmpfs_new(entry->mode);

	if (!fs)
		return NULL;
	fs->flags = (entry->flags & VIEW_READ_ONLY ? ST_RDONLY : 0) |
		    (entry->flags & VIEW_NO_EXEC ? ST_NOEXEC : 0) |
		    (entry->flags & VIEW_NO_SET_ID ? ST_NOSUID : 0);
	if (entry->flags & VIEW_READ_ONLY)
		fs->root->read_only = true;
	return fs;
}

static int add_mask(struct fs_context *context, const char *where)
{
	const struct new_node null = { .mode = S_IFCHR | 0666, .rdev = makedev(1, 3) };
	const int type = vfs_find_mount_point(context, where, 0);

	if (type < 0)
		return type == -ENOENT || type == -ENOTDIR ? 0 : type;

	struct filesystem *fs = tmpfs_new(0555);

	fs->flags = ST_RDONLY;
	if (!S_ISDIR(type))
		fs->root = tmpfs_add(fs->root, "null", &null);
	fs->root->read_only = true;
	return vfs_mount(context, where, fs);
}

static int add_mount(struct fs_context *context, const struct boot *boot, unsigned number)
{
	const struct view_entry *entry = &boot->view[number];

	if (is_type(entry, MOUNT_MASK))
		return add_mask(context, entry->path);

	struct filesystem *fs = make_filesystem(boot, number);
	const int type =
		fs ? vfs_find_mount_point(context, entry->path, fs->root->attr.mode) : -EIO;

	return type < 0 ? type : vfs_mount(context, entry->path, fs);
}

static no_return void fail_mount(unsigned number, int error)
{
	container_ask(&(struct container_request){
		.type = ASK_START, .mount = number, .flags = FAILED_MOUNT, .error = -error });
	give_up();
}

struct fs_context *container_mounts_build(const struct boot *boot)
{
	container_connect(boot->container.request_fd);

	struct filesystem *root = make_filesystem(boot, 0);

	if (!root)
		fail_mount(0, -EIO);

	struct fs_context *context = fs_context_new(root);

	for (unsigned number = 1; number < boot->view_count; number++) {
		const int error = add_mount(context, boot, number);

		if (error)
			fail_mount(number, error);
	}

	/* If it cannot be made, entering it will say why. */
	(void)!vfs_find_mount_point(context, boot->cwd, S_IFDIR);
	return context;
}

void container_grant(struct task *t, const struct boot_rights *rights)
{
	struct rlimit *limits = t->process->limits;

	t->creds->effective = rights->effective;
	t->creds->permitted = rights->permitted;
	t->creds->inheritable = rights->inheritable;
	t->creds->bounding = rights->bounding;
	t->creds->ambient = rights->ambient & rights->permitted & rights->inheritable;
	t->settings.no_new_privs = rights->no_new_privs;
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		if (rights->limits_given >> resource & 1)
			limits[resource] = rights->limits[resource];
	}
	limits[RLIMIT_NOFILE].rlim_cur = min(limits[RLIMIT_NOFILE].rlim_cur, (rlim_t)FD_LIMIT);
	limits[RLIMIT_NOFILE].rlim_max = min(limits[RLIMIT_NOFILE].rlim_max, (rlim_t)FD_LIMIT);
}

void container_await_start(const struct message *outcome)
{
	struct container_request request = { .type = ASK_START };

	if (outcome->type == MESSAGE_EXEC_FAILED) {
		request.error = outcome->value[0];
		request.flags = outcome->value[1];
	}
	if (container_ask(&request))
		give_up();
	container_forget_names();
}

void container_forget_names(void)
{
	dentries_expire(ROOT_LOOKUP_LIFETIME);
}
