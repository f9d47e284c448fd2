#include "host/gateway/engine.h"

#include <poll.h>
#include <string.h>

#include "base/alloc.h"

static const nanos delays[DELAY_COUNT] = {
	[DELAY_NEXT_ADDRESS] = 250 * MILLISECOND,
	[DELAY_GIVE_UP] = 30 * SECOND,
	[DELAY_RESET] = 50 * MILLISECOND,
};

static const struct engine *engine;
/* All alarms of a list have one delay, so it stays sorted. */
static struct list alarms[DELAY_COUNT];

static void submit(struct op *op, enum op_kind kind, int fd, short events)
{
	op->kind = kind;
	op->fd = fd;
	op->events = events;
	op->active = true;
	op->cancelled = false;
	engine->submit(op);
}

void op_receive(struct op *op, int fd, char *bytes, size_t length)
{
	op->bytes = bytes;
	op->length = length;
	submit(op, OP_RECEIVE, fd, POLLIN);
}

void op_send(struct op *op, int fd, char *bytes, size_t length)
{
	op->bytes = bytes;
	op->length = length;
	submit(op, OP_SEND, fd, POLLOUT);
}

void op_poll(struct op *op, int fd, short events)
{
	submit(op, OP_POLL, fd, events);
}

void op_cancel(struct op *op)
{
	if (!op->active || op->cancelled)
		return;
	op->cancelled = true;
	engine->cancel(op);
}

void engine_close(int fd)
{
	if (fd >= 0 && engine->forget)
		engine->forget(fd);
	close_scoped(&fd);
}

void alarm_start(struct alarm *alarm, enum delay delay)
{
	list_remove(&alarm->link);
	alarm->due = monotonic_now() + delays[delay];
	list_append(&alarms[delay], &alarm->link);
}

void alarm_stop(struct alarm *alarm)
{
	list_remove(&alarm->link);
}

static struct alarm *soonest_alarm(void)
{
	struct alarm *soonest = NULL;

	for (int i = 0; i < DELAY_COUNT; i++) {
		struct alarm *first = list_first(&alarms[i], struct alarm, link);

		if (first && (!soonest || first->due < soonest->due))
			soonest = first;
	}
	return soonest;
}

void engine_start(void)
{
	const char *choice = getenv("TURRET_GATEWAY_IO") ?: "";

	if (strcmp(choice, "epoll") != 0 && uring_engine.start())
		engine = &uring_engine;
	else if (epoll_engine.start())
		engine = &epoll_engine;
	else
		die("cannot start the gateway's event loop: %m");
}

void engine_round(void)
{
	struct alarm *alarm = soonest_alarm();
	nanos left = alarm ? alarm->due - monotonic_now() : NEVER;

	if (left > 0) {
		engine->wait(left);
		return;
	}
	alarm_stop(alarm);
	alarm->ring(alarm);
}
