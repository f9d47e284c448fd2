/* host/session/watch.c - the keeper's descriptors, behind one for the run loop to poll. */
#include <errno.h>
#include <sys/epoll.h>

#include "base/alloc.h"
#include "host/session/private.h"

#define EVENTS_A_ROUND 16

int watches_fd(void)
{
	static int fd = -1;

	if (fd < 0)
		fd = epoll_create1(EPOLL_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int watch_start(struct watch *watch, int fd, void (*ready)(struct watch *watch))
{
	struct epoll_event event = { EPOLLIN, { .ptr = watch } };
	int error = epoll_ctl(watches_fd(), EPOLL_CTL_ADD, fd, &event) ? -errno : 0;

	if (error)
		close(take_fd(&fd));
	*watch = (struct watch){ fd, ready };
	return error;
}

void watch_change(struct watch *watch, uint32_t events)
{
	epoll_ctl(watches_fd(), EPOLL_CTL_MOD, watch->fd,
		  &(struct epoll_event){ events, { .ptr = watch } });
}

void watch_stop(struct watch *watch)
{
	if (watch->fd < 0)
		return;
	epoll_ctl(watches_fd(), EPOLL_CTL_DEL, watch->fd, NULL);
	close(take_fd(&watch->fd));
}

/* One at a time, as each may free others. */
void watches_serve(void)
{
	struct epoll_event event;

	for (int i = 0; i < EVENTS_A_ROUND && epoll_wait(watches_fd(), &event, 1, 0) == 1; i++) {
		struct watch *watch = event.data.ptr;

		watch->ready(watch);
	}
}
