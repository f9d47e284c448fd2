#include "store/xattrs.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static struct xattrs *xattrs_new(const char *bytes, size_t length)
{
	struct xattrs *xattrs = alloc_bytes(sizeof(*xattrs) + length);

	xattrs->length = length;
	memcpy(xattrs->bytes, bytes, length);
	return xattrs;
}

struct xattrs *xattrs_copy(const struct xattrs *xattrs)
{
	return xattrs ? xattrs_new(xattrs->bytes, xattrs->length) : NULL;
}

bool xattrs_next(const struct xattrs *xattrs, struct xattr *xattr)
{
	if (!xattrs)
		return false;

	const char *name = xattr->name ? xattr->value + xattr->size : xattrs->bytes;
	size_t left = xattrs->bytes + xattrs->length - name, length = strnlen(name, left);
	uint16_t size;

	if (!length || length > XATTR_NAME_MAX || left < length + 1 + sizeof(size))
		return false;
	memcpy(&size, name + length + 1, sizeof(size));
	if (left < length + 1 + sizeof(size) + size)
		return false;
	*xattr = (struct xattr){ name, name + length + 1 + sizeof(size), size };
	return true;
}

struct xattrs *xattrs_parse(const char *bytes, size_t length)
{
	scoped_free struct xattrs *xattrs =
		length <= XATTRS_MAX_BYTES ? xattrs_new(bytes, length) : NULL;

	for (struct xattr xattr = { 0 }; xattrs_next(xattrs, &xattr);) {
		if (xattr.value + xattr.size == xattrs->bytes + length)
			return take(xattrs);
	}
	return NULL;
}

bool xattrs_find(const struct xattrs *xattrs, const char *name, struct xattr *found)
{
	for (*found = (struct xattr){ 0 }; xattrs_next(xattrs, found);) {
		if (!strcmp(found->name, name))
			return true;
	}
	return false;
}

static void add(struct text *out, struct xattr xattr)
{
	uint16_t size = xattr.size;

	text_add(out, xattr.name, strlen(xattr.name) + 1);
	text_add(out, &size, sizeof(size));
	text_add(out, xattr.value, xattr.size);
}

int xattrs_with(const struct xattrs *old, struct xattr change, struct xattrs **made)
{
	scoped_text struct text out = { 0 };

	for (struct xattr xattr = { 0 }; xattrs_next(old, &xattr);) {
		if (strcmp(xattr.name, change.name) != 0)
			add(&out, xattr);
	}
	if (change.value)
		add(&out, change);
	if (out.length > XATTRS_MAX_BYTES)
		return -ENOSPC;
	*made = out.length ? xattrs_new(out.bytes, out.length) : NULL;
	return 0;
}
