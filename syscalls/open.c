/* syscalls/open.c - the calls that open a file. */
#include <string.h>
#include <sys/mman.h>

#include "fs/memfile.h"
#include "syscalls/answers.h"
#include "syscalls/paths.h"

#define MEMFD_NAME_MAX (NAME_MAX - (sizeof("memfd:") - 1))

static long open_as(struct task *t, int dirfd, guest_addr address, struct open_how how)
{
	scoped_file struct file *file = NULL;
	char name[PATH_MAX];
	int err = open_how_check(&how);

	if (!err)
		err = copy_path(t, name, address, 0);
	if (err)
		return err;
	/* Without a descriptor to return, nothing may be created or truncated. */
	err = fd_lowest_free(t, 0);
	if (err < 0)
		return err;
	err = vfs_open_how(t, dirfd, name, &how, &file);

	int fd = err ?: fd_install(t, file, how.flags & O_CLOEXEC);

	if (fd >= 0)
		answer_after_open(t, fd, file);
	return fd;
}

long sys_open(struct task *t, const struct syscall_args *args)
{
	return open_as(t, AT_FDCWD, arg_addr(args, 0),
		       open_how_of(arg_int(args, 1), arg_uint(args, 2)));
}

long sys_creat(struct task *t, const struct syscall_args *args)
{
	return open_as(t, AT_FDCWD, arg_addr(args, 0),
		       open_how_of(O_CREAT | O_WRONLY | O_TRUNC, arg_uint(args, 1)));
}

long sys_openat(struct task *t, const struct syscall_args *args)
{
	return open_as(t, arg_fd(args, 0), arg_addr(args, 1),
		       open_how_of(arg_int(args, 2), arg_uint(args, 3)));
}

long sys_openat2(struct task *t, const struct syscall_args *args)
{
	size_t size = arg_size(args, 3);
	char given[PAGE_BYTES];
	struct open_how how;

	if (size < sizeof(how))
		return -EINVAL;
	if (size > sizeof(given))
		return -E2BIG;
	if (copy_from_guest(t, given, arg_addr(args, 2), size))
		return -EFAULT;
	for (size_t i = sizeof(how); i < size; i++) {
		if (given[i])
			return -E2BIG;
	}
	memcpy(&how, given, sizeof(how));
	return open_as(t, arg_fd(args, 0), arg_addr(args, 1), how);
}

long sys_memfd_create(struct task *t, const struct syscall_args *args)
{
	unsigned flags = arg_uint(args, 1);
	char name[MEMFD_NAME_MAX + 1];

	if ((flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_NOEXEC_SEAL | MFD_EXEC)) ||
	    ((flags & MFD_EXEC) && (flags & MFD_NOEXEC_SEAL)))
		return -EINVAL;

	long length = copy_string_from_guest(t, name, arg_addr(args, 0), sizeof(name));

	if (length < 0)
		return length == -ENAMETOOLONG ? -EINVAL : length;

	scoped_file struct file *file = memfd_new(task_creds(t), name, flags);

	return fd_install(t, file, flags & MFD_CLOEXEC);
}
