/* host/record/network.h - the record's lines on the network. They come from the broker and the
 * gateway, which judge and carry each connection, so no sentry can forge or withhold one. */
#pragma once

#include "base/clock.h"
#include "base/link.h"

struct recorded_connection {
	struct target to;
	bool incoming;
	uint64_t number; /* in the run, from 1; 0 until record_connect() */
	nanos since;
	int error; /* of its end */
};

/* `protocol` is "tcp", "udp" or "dns". */
void record_refusal(const struct target *to, const char *protocol, const char *reason);
/* With an `error`, the connection was allowed and did not come about. */
void record_connect(struct recorded_connection *connection, int error);
/* `last` is the gateway's LINK_FINISHED, or NULL if the byte counts have been lost with it. */
void record_close(const struct recorded_connection *connection, const struct link_message *last);
/* Records `message` if it is one of the gateway's notes, and returns whether it was. */
bool record_note(struct link_message *message);
