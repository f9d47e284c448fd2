/* host/gateway/pump.h - moves one connection's bytes both ways, through its filter.
 *
 * A side is read only while the other has at most one piece on its way, so a slow reader slows
 * the writer and costs two pieces of memory. Pieces start small, grow while they come in full, and
 * shrink as pumps become many. An orderly end passes through as a half-close and a reset as a
 * reset, each after the bytes that came before it. */
#pragma once

#include "host/gateway/engine.h"
#include "host/gateway/filter.h"

struct side {
	struct pump *pump;
	int fd;

	struct op receive;
	struct text incoming;
	size_t piece_size;
	bool drained; /* its end has been read */

	struct op send;
	struct filter_output *output; /* what waits behind `outgoing` */
	struct text outgoing;
	size_t outgoing_done;
	uint64_t written;
	bool deaf; /* a write has failed; later ones are dropped */
	bool shut; /* it has been given the end */
};

struct pump {
	/* The box has been sent all that it will be, as for LINK_ENDED. */
	void (*ended)(struct pump *pump, int error);
	/* The filter has had a notice for the user. */
	void (*objected)(struct pump *pump, const char *words);
	/* Both descriptors are closed, and the pump may be freed. */
	void (*finished)(struct pump *pump);

	struct side box, server;
	struct filter *filter;
	struct filter no_filter;
	int write_error; /* the server's; counts once all that it sent has been read */
	int error;	 /* resets both sides once the box has its bytes */
	bool box_closed, box_reset, box_end_passed, stopping;
	struct alarm linger;
};

/* `pump` is zeroed but for its callbacks. It takes over the other three; `filter` may be NULL. */
void pump_start(struct pump *pump, int box_fd, int server_fd, struct filter *filter);
/* As LINK_CLOSE. The pump may finish before this returns. */
void pump_box_closed(struct pump *pump, bool reset);
