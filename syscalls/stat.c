/* syscalls/stat.c - the calls that ask about a file or its filesystem. */
#include <linux/securebits.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "sentry/boot.h"
#include "syscalls/answers.h"
#include "syscalls/paths.h"

#define STAT_FLAGS (AT_LOOKUP_FLAGS | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE)
#define ST_VALID   0x20 /* f_flags is filled in */

_Static_assert(sizeof(struct stat) == 144 && sizeof(struct statx) == 256 &&
		       sizeof(struct statfs) == 120,
	       "the C library's layouts are the kernel's");

/* A literal would be cleared on the stack and copied, which takes several times as long. */
static void fill_stat(struct stat *out, const struct path *path, const struct attr *attr)
{
	out->st_dev = path_inode(path)->fs->dev;
	out->st_ino = attr->ino;
	out->st_nlink = attr->nlink;
	out->st_mode = attr->mode;
	out->st_uid = attr->uid;
	out->st_gid = attr->gid;
	out->__pad0 = 0;
	out->st_rdev = attr->rdev;
	out->st_size = attr->size;
	out->st_blksize = PAGE_BYTES;
	out->st_blocks = (blkcnt_t)attr->blocks;
	out->st_atim = attr->atime;
	out->st_mtim = attr->mtime;
	out->st_ctim = attr->ctime;
	memset(out->__glibc_reserved, 0, sizeof(out->__glibc_reserved));
}

static struct statx_timestamp statx_time(struct timespec time)
{
	return (struct statx_timestamp){ .tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec };
}

static struct statx statx_of(const struct path *path, const struct attr *attr)
{
	const struct inode *inode = path_inode(path);

	return (struct statx){
		.stx_mask = STATX_BASIC_STATS | STATX_MNT_ID,
		.stx_blksize = PAGE_BYTES,
		.stx_attributes = path_is_mount_root(path) ? STATX_ATTR_MOUNT_ROOT : 0,
		.stx_nlink = attr->nlink,
		.stx_uid = attr->uid,
		.stx_gid = attr->gid,
		.stx_mode = attr->mode,
		.stx_ino = attr->ino,
		.stx_size = attr->size,
		.stx_blocks = attr->blocks,
		.stx_attributes_mask = STATX_ATTR_MOUNT_ROOT,
		.stx_atime = statx_time(attr->atime),
		.stx_ctime = statx_time(attr->ctime),
		.stx_mtime = statx_time(attr->mtime),
		.stx_rdev_major = major(attr->rdev),
		.stx_rdev_minor = minor(attr->rdev),
		.stx_dev_major = major(inode->fs->dev),
		.stx_dev_minor = minor(inode->fs->dev),
		.stx_mnt_id = path_mount_id(path),
	};
}

void stat_encode(const struct path *path, const struct attr *attr, void *out, size_t size)
{
	if (size == sizeof(struct stat))
		fill_stat(out, path, attr);
	else
		*(struct statx *)out = statx_of(path, attr);
}

static int put_stat(struct task *t, const struct path *path, guest_addr address, size_t size)
{
	union {
		struct stat stat;
		struct statx statx;
	} out;
	int err = inode_refresh(t, path_inode(path));

	if (err)
		return err;
	stat_encode(path, &path_inode(path)->attr, &out, size);
	return copy_to_guest(t, address, &out, size);
}

static long stat_at(struct task *t, int dirfd, guest_addr address, int flags, guest_addr out,
		    size_t size)
{
	scoped_path struct path path = { 0 };
	char name[PATH_MAX];
	int err = flags & ~STAT_FLAGS ? -EINVAL : 0;

	name[0] = '\0';
	if (!err && (address.raw || !(flags & AT_EMPTY_PATH)))
		err = copy_path(t, name, address, flags);
	if (!err)
		err = vfs_lookup(t, dirfd, name, flags, &path) ?: put_stat(t, &path, out, size);
	if (!err)
		answer_after_stat(t, dirfd, name, &path, size);
	return err;
}

long sys_stat(struct task *t, const struct syscall_args *args)
{
	return stat_at(t, AT_FDCWD, arg_addr(args, 0), 0, arg_addr(args, 1), sizeof(struct stat));
}

long sys_lstat(struct task *t, const struct syscall_args *args)
{
	return stat_at(t, AT_FDCWD, arg_addr(args, 0), AT_SYMLINK_NOFOLLOW, arg_addr(args, 1),
		       sizeof(struct stat));
}

long sys_newfstatat(struct task *t, const struct syscall_args *args)
{
	return stat_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_int(args, 3), arg_addr(args, 2),
		       sizeof(struct stat));
}

long sys_fstat(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get_any(t, arg_fd(args, 0));

	return file ? put_stat(t, &file->path, arg_addr(args, 1), sizeof(struct stat)) : -EBADF;
}

long sys_statx(struct task *t, const struct syscall_args *args)
{
	int flags = arg_int(args, 2);

	if ((arg_uint(args, 3) & STATX__RESERVED) ||
	    (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
		return -EINVAL;
	return stat_at(t, arg_fd(args, 0), arg_addr(args, 1), flags, arg_addr(args, 4),
		       sizeof(struct statx));
}

static long put_statfs(struct task *t, const struct inode *inode, guest_addr address)
{
	struct filesystem *fs = inode->fs;
	struct statfs out = { .f_bsize = PAGE_BYTES, .f_frsize = PAGE_BYTES };
	int err = fs->statfs ? fs->statfs(fs, &out) : 0;

	if (err)
		return err;
	out.f_type = fs->magic;
	out.f_fsid = (fsid_t){ { (int)fs->dev } };
	out.f_namelen = NAME_MAX;
	out.f_flags = ST_VALID | ST_NOATIME | fs->flags | (inode->read_only ? ST_RDONLY : 0) |
		      (mounts_honour_set_id() ? 0 : ST_NOSUID);
	return copy_to_guest(t, address, &out, sizeof(out));
}

long sys_statfs(struct task *t, const struct syscall_args *args)
{
	scoped_path struct path path = { 0 };
	int err = lookup_guest_path(t, AT_FDCWD, arg_addr(args, 0), 0, &path);

	return err ? err : put_statfs(t, path_inode(&path), arg_addr(args, 1));
}

long sys_fstatfs(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = fd_get_any(t, arg_fd(args, 0));

	return file ? put_statfs(t, file->inode, arg_addr(args, 1)) : -EBADF;
}

static void use_real_ids(struct creds *creds)
{
	creds->uid.fs = creds->uid.real;
	creds->gid.fs = creds->gid.real;
	if (!(creds->securebits & SECBIT_NO_SETUID_FIXUP))
		creds->effective = creds->uid.real ? 0 : creds->permitted;
}

static long access_at(struct task *t, int dirfd, guest_addr address, int want, int flags)
{
	scoped_path struct path path = { 0 };
	struct creds creds = *task_creds(t);
	char name[PATH_MAX];

	if ((want & ~(R_OK | W_OK | X_OK)) || (flags & ~(AT_LOOKUP_FLAGS | AT_EACCESS)))
		return -EINVAL;
	if (!(flags & AT_EACCESS))
		use_real_ids(&creds);

	int err = copy_path(t, name, address, flags);

	if (!err)
		err = vfs_lookup_as(t, &creds, dirfd, name, flags, &path);
	return err ? err : inode_permission(&creds, path_inode(&path), want);
}

long sys_access(struct task *t, const struct syscall_args *args)
{
	return access_at(t, AT_FDCWD, arg_addr(args, 0), arg_int(args, 1), 0);
}

long sys_faccessat(struct task *t, const struct syscall_args *args)
{
	return access_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_int(args, 2), 0);
}

long sys_faccessat2(struct task *t, const struct syscall_args *args)
{
	return access_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_int(args, 2), arg_int(args, 3));
}

static long readlink_at(struct task *t, int dirfd, guest_addr address, guest_addr out, int size)
{
	scoped_path struct path path = { 0 };
	scoped_text struct text target = { 0 };
	char name[PATH_MAX];
	int err = size > 0 ? copy_path(t, name, address, AT_EMPTY_PATH) : -EINVAL;

	if (!err)
		err = vfs_lookup(t, dirfd, name, AT_LOOKUP_FLAGS, &path);
	if (err)
		return err;

	struct inode *inode = path_inode(&path);

	if (!S_ISLNK(inode->attr.mode) || !inode->ops->read_link) {
		answer_after_readlink(t, name, &path);
		return *name ? -EINVAL : -ENOENT;
	}
	err = inode->ops->read_link(t, inode, &target);
	if (err)
		return err;
	if (target.length >= PATH_MAX)
		return -ENAMETOOLONG;

	size_t length = min(target.length, (size_t)size);

	return copy_to_guest(t, out, text_string(&target), length) ? -EFAULT : (long)length;
}

long sys_readlink(struct task *t, const struct syscall_args *args)
{
	return readlink_at(t, AT_FDCWD, arg_addr(args, 0), arg_addr(args, 1), arg_int(args, 2));
}

long sys_readlinkat(struct task *t, const struct syscall_args *args)
{
	return readlink_at(t, arg_fd(args, 0), arg_addr(args, 1), arg_addr(args, 2),
			   arg_int(args, 3));
}
