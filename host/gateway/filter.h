/* host/gateway/filter.h - what stands between the two streams of a connection.
 *
 * A filter is bytes in and bytes out: it knows no descriptor and never waits. It is made once the
 * server is connected, and is then fed what either side sends, in pieces of any size up to
 * FILTER_PIECE_MAX. It takes each piece whole, and may add to both outputs in any call. While an
 * output is backed up it is not fed, so it need only bound what it keeps for itself. */
#pragma once

#include "base/link.h"
#include "base/text.h"

#define FILTER_PIECE_MAX (256 * KIB)

struct filter_output {
	struct text bytes; /* add to it; the connection takes them away between calls */
	bool ended;  /* half-close after these bytes. With both ended, the connection closes */
	bool direct; /* from now on the other side's bytes, and its end, bypass the filter */
};

struct filter {
	const struct filter_ops *ops;
	struct filter_output to_server, to_box;
	bool box_held;	    /* feed nothing from the box until a from_server() call clears this */
	struct text notice; /* a line for the user, without "turret: " or a newline. It is made
			     * harmless for a terminal, and shown once however often it comes */
};

/* A `length` of 0 is that side's orderly end; after a reset the filter is just freed. Each returns
 * 0, or a negative errno: the box then gets what `to_box` holds, and both sides a reset. */
struct filter_ops {
	int (*from_box)(struct filter *filter, const char *bytes, size_t length);
	int (*from_server)(struct filter *filter, const char *bytes, size_t length);
	void (*free)(struct filter *filter); /* all but the three texts */
};

static inline void filter_free(struct filter *filter)
{
	text_free(&filter->to_server.bytes);
	text_free(&filter->to_box.bytes);
	text_free(&filter->notice);
	filter->ops->free(filter);
}
