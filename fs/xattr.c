#include "fs/xattr.h"

#include <string.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "base/limits.h"

#define MAX_BYTES_IN_MEMORY bounded(64 * MIB, 1)

static size_t bytes_in_memory;

static bool starts_with(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

static int may_use_user(const struct creds *creds, const struct inode *inode, bool writes)
{
	mode_t mode = inode->attr.mode;

	if (!S_ISREG(mode) && !S_ISDIR(mode))
		return writes ? -EPERM : -ENODATA;
	if (writes && S_ISDIR(mode) && (mode & S_ISVTX) && !inode_owned(creds, inode))
		return -EPERM;
	return inode_permission(creds, inode, writes ? W_OK : R_OK);
}

static int may_use(const struct creds *creds, const struct inode *inode, const char *name,
		   bool writes)
{
	int capability = strcmp(name, "security.capability") ? CAP_SYS_ADMIN : CAP_SETFCAP;
	int err = -EOPNOTSUPP;

	if (writes && inode->read_only)
		return -EROFS;
	if (starts_with(name, "user."))
		err = may_use_user(creds, inode, writes);
	else if (starts_with(name, "trusted."))
		err = creds_capable(creds, capability) ? 0 : writes ? -EPERM : -ENODATA;
	else if (starts_with(name, "security."))
		err = !writes || creds_capable(creds, capability) ? 0 : -EPERM;
	if (err == -EOPNOTSUPP || (!inode->ops->xattrs && (!err || err == -EROFS)))
		return -EOPNOTSUPP;
	return err ?: strchr(name, '.')[1] ? 0 : -EINVAL;
}

int xattr_get(struct task *t, struct inode *inode, const char *name, struct xattr *found)
{
	int err = may_use(task_creds(t), inode, name, false);

	return err ?: xattrs_find(inode->ops->xattrs(inode), name, found) ? 0 : -ENODATA;
}

void xattr_list(struct task *t, struct inode *inode, struct text *names)
{
	const struct xattrs *xattrs = inode->ops->xattrs ? inode->ops->xattrs(inode) : NULL;

	for (struct xattr xattr = { 0 }; xattrs_next(xattrs, &xattr);) {
		if (!starts_with(xattr.name, "trusted.") ||
		    creds_capable(task_creds(t), CAP_SYS_ADMIN))
			text_add(names, xattr.name, strlen(xattr.name) + 1);
	}
}

int xattr_set(struct task *t, struct inode *inode, struct xattr change, int flags)
{
	int err = may_use(task_creds(t), inode, change.name, true);

	if (err)
		return err;

	const struct xattrs *old = inode->ops->xattrs(inode);
	scoped_free struct xattrs *changed = NULL;
	struct xattr found;
	bool exists = xattrs_find(old, change.name, &found);

	if (flags & (exists ? XATTR_CREATE : XATTR_REPLACE))
		return exists ? -EEXIST : -ENODATA;
	return xattrs_with(old, change, &changed) ?: inode->ops->set_xattrs(inode, changed);
}

const struct xattrs *memory_xattrs(struct inode *inode)
{
	return inode->xattrs;
}

void memory_xattrs_free(struct inode *inode)
{
	bytes_in_memory -= xattrs_length(inode->xattrs);
	free(take(inode->xattrs));
}

int memory_set_xattrs(struct inode *inode, const struct xattrs *xattrs)
{
	if (bytes_in_memory - xattrs_length(inode->xattrs) + xattrs_length(xattrs) >
	    MAX_BYTES_IN_MEMORY)
		return -ENOSPC;
	memory_xattrs_free(inode);
	inode->xattrs = xattrs_copy(xattrs);
	bytes_in_memory += xattrs_length(xattrs);
	inode->attr.ctime = file_time_now();
	return 0;
}
