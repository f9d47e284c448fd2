#include "host/run/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/message.h"
#include "host/box/folders.h"

static const char *const file_names[] = {
	[HOST_PROC_MAPS] = "maps",	     [HOST_PROC_SMAPS] = "smaps",
	[HOST_PROC_STAT] = "stat",	     [HOST_PROC_STATUS] = "status",
	[HOST_PROC_SCHEDSTAT] = "schedstat", [HOST_PROC_MEM] = "mem",
	[HOST_PROC_PAGEMAP] = "pagemap",
};

static pid_t parent_of(int process_fd)
{
	scoped_text struct text stat = { 0 };

	if (file_read_whole(process_fd, "stat", PAGE_BYTES, &stat))
		return -1;

	/* "PID (NAME) S PARENT ...", where NAME may hold anything. */
	const char *name_end = strrchr(text_string(&stat), ')');

	if (!name_end || strlen(name_end) <= strlen(") S "))
		return -1;
	return (pid_t)strtol(name_end + strlen(") S "), NULL, 10);
}

static int open_children(pid_t sentry)
{
	scoped_free char *path = string_format("/proc/%d/task/%d/children", sentry, sentry);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* It shows physical addresses if whoever opened it had CAP_SYS_ADMIN. */
static int open_pagemap(int process_fd)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct own[2], fewer[2];

	if (syscall(SYS_capget, &header, own))
		return -errno;
	memcpy(fewer, own, sizeof(own));
	fewer[0].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	if (fewer[0].effective != own[0].effective && syscall(SYS_capset, &header, fewer))
		return -errno;

	int fd = openat(process_fd, file_names[HOST_PROC_PAGEMAP], O_RDONLY | O_CLOEXEC);
	int result = fd < 0 ? -errno : fd;

	if (fewer[0].effective != own[0].effective && syscall(SYS_capset, &header, own))
		die("cannot take back CAP_SYS_ADMIN: %s", strerror(errno));
	return result;
}

int guest_proc_open(pid_t sentry, pid_t pid, pid_t tid, int file)
{
	if (file == HOST_PROC_CHILDREN)
		return open_children(sentry);
	if (file < 0 || file >= (int)ARRAY_SIZE(file_names) || pid <= 0)
		return -EINVAL;

	/* The descriptor stays with this one process, even if its pid is used again. */
	scoped_free char *path = string_format("/proc/%d", pid);
	scoped_fd int process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (process_fd < 0 || parent_of(process_fd) != sentry)
		return -ESRCH;
	if (file == HOST_PROC_PAGEMAP)
		return open_pagemap(process_fd);

	scoped_free char *name = tid ? string_format("task/%d/%s", tid, file_names[file])
				     : string_copy(file_names[file]);
	int fd = openat(process_fd, name, (file == HOST_PROC_MEM ? O_RDWR : O_RDONLY) | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}
