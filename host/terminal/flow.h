/* host/terminal/flow.h - copies bytes from one descriptor to another, a step at a time.
 * One end is a pipe of the box's and the other is the user's, whose flags are never changed. */
#pragma once

#include <poll.h>

#include "base/util.h"

#define FLOW_BYTES (64 * KIB)

/* How to use the user's descriptor without blocking. */
enum flow_access {
	FLOW_FREELY,	 /* it is non-blocking, or a regular file */
	FLOW_SOCKET,	 /* with MSG_DONTWAIT */
	FLOW_AFTER_POLL, /* only once poll allows, and for no more than PIPE_BUF */
};

struct flow {
	const char *name; /* for errors */
	bool outward;	  /* from the box to the user */
	int pipe_fd;	  /* non-blocking; closed, and -1, once the flow has ended */
	int user_fd;	  /* borrowed */
	enum flow_access access;
	int error; /* why it ended early, or 0 */
	size_t start, length;
	char bytes[FLOW_BYTES];
};

/* What the flow waits for. */
struct pollfd flow_poll(const struct flow *flow);
/* Reads if the buffer is empty. Call it only after flow_poll()'s event. */
void flow_fill(struct flow *flow);
/* Writes as much of the buffer as can go now. */
void flow_drain(struct flow *flow);
void flow_end(struct flow *flow, int error);
