/* store/xattrs.h - a file's extended attributes as one string of bytes, in memory as on disk:
 * each is a name with its NUL, the value's length in two bytes, and the value.
 * NULL stands for none. Host syscalls: none. */
#pragma once

#include "base/util.h"

/* Of all of one file's, which is about what ext4 has room for. */
#define XATTRS_MAX_BYTES 4096

/* Freed with free(). */
struct xattrs {
	size_t length;
	char bytes[];
};

struct xattr {
	const char *name, *value;
	size_t size;
};

/* NULL unless the bytes, which may be hostile, are such a string. */
struct xattrs *xattrs_parse(const char *bytes, size_t length);
struct xattrs *xattrs_copy(const struct xattrs *xattrs);
/* Steps on from `*xattr`, which is zeroed to begin. False at the end. */
bool xattrs_next(const struct xattrs *xattrs, struct xattr *xattr);
bool xattrs_find(const struct xattrs *xattrs, const char *name, struct xattr *found);
/* Makes a copy with one added, replaced or, if its value is NULL, removed. 0 or -ENOSPC. */
must_check int xattrs_with(const struct xattrs *old, struct xattr change, struct xattrs **made);

static inline size_t xattrs_length(const struct xattrs *xattrs)
{
	return xattrs ? xattrs->length : 0;
}
