/* host/gateway/engine_epoll.c - the engine on epoll.
 * An operation is tried first, and parked on its descriptor if that would block. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/gateway/engine.h"

#define EVENT_BATCH 128

static struct descriptor {
	struct list parked;
	bool watched;
} descriptors[ENGINE_FD_LIMIT];

static struct list ready;
static size_t ready_count;
static int epoll_fd;

static bool epoll_start(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	return epoll_fd >= 0;
}

static void make_ready(struct op *op)
{
	list_remove(&op->link);
	list_append(&ready, &op->link);
	ready_count++;
}

static void epoll_forget(int fd)
{
	/* Closing is not enough while a message in flight holds the same socket. */
	if (descriptors[fd].watched)
		epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL);
	descriptors[fd].watched = false;
}

static ssize_t attempt(const struct op *op)
{
	struct pollfd probe = { .fd = op->fd, .events = op->events };
	ssize_t result;

	if (op->cancelled)
		return -ECANCELED;
	if (op->kind == OP_POLL)
		return poll(&probe, 1, 0) > 0 ? probe.revents : -EAGAIN;
	if (op->kind == OP_RECEIVE)
		result = recv(op->fd, op->bytes, op->length, MSG_DONTWAIT);
	else
		result = send(op->fd, op->bytes, op->length, MSG_DONTWAIT | MSG_NOSIGNAL);
	return result < 0 ? -errno : result;
}

static void run(struct op *op)
{
	struct descriptor *descriptor = &descriptors[op->fd];
	struct epoll_event event = { EPOLLIN | EPOLLOUT | EPOLLET, { .fd = op->fd } };
	ssize_t result = attempt(op);

	list_remove(&op->link);
	if (result != -EAGAIN) {
		op_complete(op, result);
	} else if (!descriptor->watched && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, op->fd, &event)) {
		op_complete(op, -errno);
	} else {
		descriptor->watched = true;
		list_append(&descriptor->parked, &op->link);
	}
}

static void epoll_round(nanos longest)
{
	struct epoll_event events[EVENT_BATCH];
	int timeout = list_empty(&ready) ? (int)(min(longest, 3600 * SECOND) / MILLISECOND) + 1 : 0;
	int count = epoll_wait(epoll_fd, events, EVENT_BATCH, timeout);

	for (int i = 0; i < count; i++) {
		list_for_each(op, &descriptors[events[i].data.fd].parked, struct op, link) {
			if (events[i].events & (op->events | EPOLLHUP | EPOLLERR))
				make_ready(op);
		}
	}

	/* What callbacks start waits for the next round, so that no stream starves the rest. */
	size_t turns = ready_count;

	ready_count = 0;
	while (turns-- && !list_empty(&ready))
		run(list_first(&ready, struct op, link));
}

const struct engine epoll_engine = {
	.start = epoll_start,
	.submit = make_ready,
	.cancel = make_ready,
	.forget = epoll_forget,
	.wait = epoll_round,
};
