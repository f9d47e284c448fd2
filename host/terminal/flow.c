#include "host/terminal/flow.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

#include "base/alloc.h"

struct pollfd flow_poll(const struct flow *flow)
{
	bool writing = flow->length;

	if (flow->pipe_fd < 0)
		return (struct pollfd){ .fd = -1 };
	return (struct pollfd){ .fd = writing == flow->outward ? flow->user_fd : flow->pipe_fd,
				.events = writing ? POLLOUT : POLLIN };
}

void flow_end(struct flow *flow, int error)
{
	if (flow->pipe_fd < 0)
		return;
	close(take_fd(&flow->pipe_fd));
	flow->length = 0;
	flow->error = error;
}

static bool may_retry(void)
{
	return errno == EAGAIN || errno == EINTR;
}

static ssize_t read_source(struct flow *flow)
{
	if (!flow->outward && flow->access == FLOW_SOCKET)
		return recv(flow->user_fd, flow->bytes, FLOW_BYTES, MSG_DONTWAIT);
	return read(flow->outward ? flow->pipe_fd : flow->user_fd, flow->bytes, FLOW_BYTES);
}

void flow_fill(struct flow *flow)
{
	if (flow->pipe_fd < 0 || flow->length)
		return;

	ssize_t got = read_source(flow);

	flow->start = 0;
	if (got > 0)
		flow->length = got;
	else if (!got || !may_retry())
		flow_end(flow, got ? errno : 0);
}

static ssize_t write_sink(const struct flow *flow)
{
	const char *bytes = flow->bytes + flow->start;
	struct pollfd room = { .fd = flow->user_fd, .events = POLLOUT };

	if (!flow->outward)
		return write(flow->pipe_fd, bytes, flow->length);
	if (flow->access == FLOW_FREELY)
		return write(flow->user_fd, bytes, flow->length);
	if (flow->access == FLOW_SOCKET)
		return send(flow->user_fd, bytes, flow->length, MSG_DONTWAIT);
	if (poll(&room, 1, 0) <= 0)
		return 0;
	return write(flow->user_fd, bytes, min(flow->length, (size_t)PIPE_BUF));
}

void flow_drain(struct flow *flow)
{
	while (flow->length) {
		ssize_t written = write_sink(flow);

		if (written < 0 && !may_retry())
			flow_end(flow, errno);
		if (written <= 0)
			return;
		flow->start += written;
		flow->length -= written;
	}
}
