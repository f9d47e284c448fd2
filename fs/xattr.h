/* fs/xattr.h - extended attributes, after xattr(7): the user, trusted and security namespaces.
 * There are no access control lists. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/vfs.h"
#include "store/xattrs.h"

/* `*found` is borrowed, until the inode changes. */
must_check int xattr_get(struct task *t, struct inode *inode, const char *name,
			 struct xattr *found);
/* Adds the names, each with its NUL. */
void xattr_list(struct task *t, struct inode *inode, struct text *names);
/* A NULL value removes. `flags` are setxattr's. */
must_check int xattr_set(struct task *t, struct inode *inode, struct xattr change, int flags);

/* The two operations for a filesystem in memory, and what inode_put() does about them. */
const struct xattrs *memory_xattrs(struct inode *inode);
int memory_set_xattrs(struct inode *inode, const struct xattrs *xattrs);
void memory_xattrs_free(struct inode *inode);
