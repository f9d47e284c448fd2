/* host/gateway/engine.h - the gateway's I/O and clock, on one thread.
 * An operation is started and later completes, as on io_uring. Where the host refuses io_uring,
 * epoll stands in behind the same interface. Callbacks run only inside engine_round(). */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/list.h"

/* The gateway has no descriptor this high. */
#define ENGINE_FD_LIMIT 32768

enum op_kind { OP_RECEIVE, OP_SEND, OP_POLL };

/* It, its bytes and its descriptor must last for as long as it is active. */
struct op {
	/* `result` is a count of bytes, poll(2) events, or a negative errno. */
	void (*done)(struct op *op, ssize_t result);
	bool active;

	enum op_kind kind;
	int fd;
	char *bytes;
	size_t length;
	short events;
	bool cancelled;
	struct list link;
};

void op_receive(struct op *op, int fd, char *bytes, size_t length);
void op_send(struct op *op, int fd, char *bytes, size_t length);
void op_poll(struct op *op, int fd, short events);
/* Makes an active operation complete soon, with -ECANCELED unless it is too late for that. */
void op_cancel(struct op *op);
/* For a descriptor that has had operations, and has none now. Does nothing to -1. */
void engine_close(int fd);

enum delay {
	DELAY_NEXT_ADDRESS, /* before a name's next address is tried too, as in RFC 8305 */
	DELAY_GIVE_UP,	    /* for a connect, and for a server to take a closed box's last bytes */
	DELAY_RESET, /* for a server to take what a guest wrote before it reset the connection */
	DELAY_COUNT,
};

struct alarm {
	void (*ring)(struct alarm *alarm);
	nanos due;
	struct list link;
};

/* Moves the alarm if it is running already. */
void alarm_start(struct alarm *alarm, enum delay delay);
void alarm_stop(struct alarm *alarm);

/* Before the jail closes. TURRET_GATEWAY_IO=epoll keeps it from trying io_uring. */
void engine_start(void);
/* Waits until something is due, and runs it. */
void engine_round(void);

/* What each of the two engines provides. */
struct engine {
	bool (*start)(void);
	void (*submit)(struct op *op);
	void (*cancel)(struct op *op);
	void (*forget)(int fd); /* optional */
	void (*wait)(nanos longest);
};

extern const struct engine uring_engine, epoll_engine;

static inline void op_complete(struct op *op, ssize_t result)
{
	op->active = false;
	op->done(op, result);
}
