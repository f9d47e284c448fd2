/* fs/inode.c - the life of an inode, who may use it, and who may change its attributes.
 * Access times change only on request, as under the noatime mount option. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "fs/vfs.h"
#include "fs/xattr.h"

void inode_init(struct inode *inode, struct filesystem *fs, const struct inode_ops *ops)
{
	static const struct inode_ops no_ops;

	inode->ops = ops ? ops : &no_ops;
	inode->fs = fs;
	inode->refs = 1;
}

struct inode *inode_get(struct inode *inode)
{
	inode->refs++;
	return inode;
}

void inode_put(struct inode *inode)
{
	if (!inode || --inode->refs)
		return;
	if (inode->xattrs)
		memory_xattrs_free(inode);
	if (inode->ops->release)
		inode->ops->release(inode);
	else
		free(inode);
}

dev_t filesystem_new_dev(void)
{
	/* Far above the minor numbers that a host gives its own filesystems. */
	static unsigned next_minor = 0x8000;

	return makedev(0, next_minor++);
}

struct timespec file_time_now(void)
{
	return nanos_to_timespec(clock_now(CLOCK_REALTIME));
}

static int granted_by_mode(const struct creds *creds, const struct attr *attr, int want)
{
	if (creds->uid.fs == attr->uid)
		return attr->mode >> 6 & 7;

	int group = attr->mode >> 3 & 7, others = attr->mode & 7;

	return ((group ^ others) & want) && creds_in_group(creds, attr->gid) ? group : others;
}

int inode_permission(const struct creds *creds, const struct inode *inode, int want)
{
	mode_t mode = inode->attr.mode;

	if ((want & W_OK) && inode->read_only && (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)))
		return -EROFS;
	if (!(want & ~granted_by_mode(creds, &inode->attr, want)))
		return 0;

	bool only_looks = S_ISDIR(mode) ? !(want & W_OK) : want == R_OK;

	if (only_looks && creds_capable(creds, CAP_DAC_READ_SEARCH))
		return 0;
	if ((want & X_OK) && !S_ISDIR(mode) && !(mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return -EACCES;
	return creds_capable(creds, CAP_DAC_OVERRIDE) ? 0 : -EACCES;
}

bool inode_owned(const struct creds *creds, const struct inode *inode)
{
	return creds->uid.fs == inode->attr.uid || creds_capable(creds, CAP_FOWNER);
}

int inode_refresh(struct task *t, struct inode *inode)
{
	return inode->ops->refresh ? inode->ops->refresh(t, inode) : 0;
}

void inode_store_attr(struct inode *inode, unsigned fields, const struct attr *to)
{
	struct attr *attr = &inode->attr;

	if (fields & ATTR_MODE)
		attr->mode = (attr->mode & S_IFMT) | (to->mode & ALLPERMS);
	if (fields & ATTR_UID)
		attr->uid = to->uid;
	if (fields & ATTR_GID)
		attr->gid = to->gid;
	if (fields & ATTR_SIZE)
		attr->size = to->size;
	if (fields & ATTR_ATIME)
		attr->atime = to->atime;
	if (fields & ATTR_MTIME)
		attr->mtime = to->mtime;
	attr->ctime = file_time_now();
}

static int set_attr(struct task *t, struct inode *inode, unsigned fields, const struct attr *to)
{
	mode_t mode = inode->attr.mode;

	if (inode->ops->set_attr)
		return inode->ops->set_attr(t, inode, fields, to);
	if (!S_ISCHR(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
		return -EPERM;
	inode_store_attr(inode, fields, to);
	return 0;
}

static bool may_keep_setgid(const struct creds *creds, gid_t gid)
{
	return creds_in_group(creds, gid) || creds_capable(creds, CAP_FSETID);
}

/* The bits that a file loses when it changes hands or content. */
static mode_t setid_bits(const struct creds *creds, const struct attr *attr)
{
	mode_t bits = attr->mode & (S_ISUID | S_ISGID);

	if (!(attr->mode & S_IXGRP) && may_keep_setgid(creds, attr->gid))
		bits &= ~S_ISGID;
	return bits;
}

static mode_t bits_cleared_by_write(const struct creds *creds, const struct attr *attr)
{
	if (!S_ISREG(attr->mode) || creds_capable(creds, CAP_FSETID))
		return 0;
	return setid_bits(creds, attr);
}

int inode_clear_setid(struct task *t, struct inode *inode)
{
	if (!t || !(inode->attr.mode & (S_ISUID | S_ISGID)))
		return 0;

	struct attr to = inode->attr;

	to.mode &= ~bits_cleared_by_write(task_creds(t), &to);
	return to.mode == inode->attr.mode ? 0 : set_attr(t, inode, ATTR_MODE, &to);
}

int inode_chmod(struct task *t, struct inode *inode, mode_t mode)
{
	const struct creds *creds = task_creds(t);
	struct attr to = inode->attr;

	if (inode->read_only)
		return -EROFS;
	if (S_ISLNK(to.mode))
		return -EOPNOTSUPP;
	if (!inode_owned(creds, inode))
		return -EPERM;
	to.mode = (to.mode & S_IFMT) | (mode & ALLPERMS);
	if (!may_keep_setgid(creds, to.gid))
		to.mode &= ~S_ISGID;
	return set_attr(t, inode, ATTR_MODE, &to);
}

static bool may_chown(const struct creds *creds, const struct attr *from, const struct attr *to)
{
	if (creds_capable(creds, CAP_CHOWN))
		return true;
	return creds->uid.fs == from->uid && to->uid == from->uid &&
	       (to->gid == from->gid || creds_in_group(creds, to->gid));
}

int inode_chown(struct task *t, struct inode *inode, uid_t uid, gid_t gid)
{
	const struct creds *creds = task_creds(t);
	struct attr to = inode->attr;
	unsigned fields = 0;

	if (inode->read_only)
		return -EROFS;
	if (uid != (uid_t)-1) {
		to.uid = uid;
		fields |= ATTR_UID;
	}
	if (gid != (gid_t)-1) {
		to.gid = gid;
		fields |= ATTR_GID;
	}
	if (fields && !may_chown(creds, &inode->attr, &to))
		return -EPERM;

	mode_t lost = S_ISDIR(to.mode) ? 0 : setid_bits(creds, &inode->attr);

	if (lost) {
		if (!inode_owned(creds, inode))
			return -EPERM;
		to.mode &= ~lost;
		fields |= ATTR_MODE;
	}
	return set_attr(t, inode, fields, &to);
}

static bool file_time_valid(struct timespec time)
{
	return time.tv_nsec == UTIME_NOW || time.tv_nsec == UTIME_OMIT ||
	       (time.tv_nsec >= 0 && time.tv_nsec < SECOND);
}

int inode_set_times(struct task *t, struct inode *inode, const struct timespec times[2])
{
	const struct creds *creds = task_creds(t);
	struct timespec now = file_time_now();
	struct attr to = inode->attr;
	unsigned fields = 0;

	if (!file_time_valid(times[0]) || !file_time_valid(times[1]))
		return -EINVAL;
	if (inode->read_only)
		return -EROFS;
	if (!inode_owned(creds, inode)) {
		bool touch = times[0].tv_nsec == UTIME_NOW && times[1].tv_nsec == UTIME_NOW;
		int err = touch ? inode_permission(creds, inode, W_OK) : -EPERM;

		if (err)
			return err;
	}
	if (times[0].tv_nsec != UTIME_OMIT) {
		to.atime = times[0].tv_nsec == UTIME_NOW ? now : times[0];
		fields |= ATTR_ATIME;
	}
	if (times[1].tv_nsec != UTIME_OMIT) {
		to.mtime = times[1].tv_nsec == UTIME_NOW ? now : times[1];
		fields |= ATTR_MTIME;
	}
	return set_attr(t, inode, fields, &to);
}

int inode_truncate(struct task *t, struct inode *inode, off_t length)
{
	struct attr to = inode->attr;
	mode_t lost = bits_cleared_by_write(task_creds(t), &to);

	if (length > to.size && (uint64_t)length > task_rlimit(t, RLIMIT_FSIZE)) {
		task_raise(t, SIGXFSZ);
		return -EFBIG;
	}
	to.size = length;
	to.mtime = file_time_now();
	to.mode &= ~lost;
	return set_attr(t, inode, ATTR_SIZE | ATTR_MTIME | (lost ? ATTR_MODE : 0), &to);
}
