/* Host syscalls: read, close. */
#include "sentry/courier.h"

#include "base/alloc.h"
#include "fs/memfile.h"
#include "sentry/boot.h"

int courier_open(struct task *t, struct file **file)
{
	static char chunk[64 * KIB]; /* guarded by the kernel lock */
	scoped_fd int fd = host_open((struct message){ .type = MESSAGE_COURIER });
	off_t position = 0;
	ssize_t got;

	if (fd < 0)
		return -ENOENT;

	scoped_file struct file *copy = memfile_new_unnamed(task_creds(t), "/" COURIER_NAME, 0);

	while ((got = read(fd, chunk, sizeof(chunk))) > 0) {
		struct io io = io_local(t, chunk, got);
		const ssize_t written = copy->ops->write(copy, &io, &position);

		if (written != got)
			return written < 0 ? (int)written : -ENOSPC;
	}
	if (got < 0)
		return -errno;
	*file = take(copy);
	return 0;
}
