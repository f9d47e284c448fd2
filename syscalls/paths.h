/* syscalls/paths.h - decoding the arguments that name a file. */
#pragma once

#include <limits.h>

#include "fs/file.h"
#include "syscalls/syscalls.h"

#define AT_LOOKUP_FLAGS (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)

/* An empty path gives -ENOENT, unless `at_flags` has AT_EMPTY_PATH. */
must_check static inline int copy_path(struct task *t, char name[PATH_MAX], guest_addr address,
				       int at_flags)
{
	long length = copy_string_from_guest(t, name, address, PATH_MAX);

	if (length < 0)
		return (int)length;
	return length || (at_flags & AT_EMPTY_PATH) ? 0 : -ENOENT;
}

must_check static inline int lookup_guest_path(struct task *t, int dirfd, guest_addr address,
					       int at_flags, struct path *found)
{
	char name[PATH_MAX];
	int err = copy_path(t, name, address, at_flags);

	return err ? err : vfs_lookup(t, dirfd, name, at_flags, found);
}
