/* sentry/ipc/mqueue.h - POSIX message queues, after mq_overview(7). A queue is an inode that lasts
 * while it has a name or is open. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <mqueue.h>

#include "sentry/task.h"

/* Linux's defaults, as /proc/sys/fs/mqueue shows them. CAP_SYS_RESOURCE lifts them. */
#define MQUEUE_MAX_QUEUES   256
#define MQUEUE_MAX_MESSAGES 10
#define MQUEUE_MAX_BYTES    8192

/* `wanted` may be NULL. */
must_check int mqueue_open(struct task *t, const char *name, int flags, mode_t mode,
			   const struct mq_attr *wanted, struct file **opened);
must_check int mqueue_unlink(struct task *t, const char *name);
bool file_is_mqueue(const struct file *file);
struct mq_attr mqueue_attr(const struct file *file);
/* These two may park, until a monotonic `deadline`. */
long mqueue_send(struct task *t, struct file *file, guest_addr bytes, size_t length,
		 unsigned priority, nanos deadline);
long mqueue_receive(struct task *t, struct file *file, guest_addr buffer, size_t size,
		    guest_addr priority, nanos deadline);

/* How the C library's helper thread learns of a message, for SIGEV_THREAD. */
#define MQUEUE_COOKIE_BYTES 32

struct mqueue_notice {
	int kind, signal; /* SIGEV_* */
	union sigval value;
	struct file *socket; /* a netlink socket, or NULL */
	char cookie[MQUEUE_COOKIE_BYTES];
};

/* NULL takes the caller's notice back. It takes its own reference to the socket. */
must_check int mqueue_notify(struct task *t, struct file *file, const struct mqueue_notice *notice);
