/* host/gateway/dial.h - from an allowed target to a connected socket.
 * The name is resolved once, and only the addresses that policy has then passed are tried. */
#pragma once

#include "host/gateway/proxy.h"

struct dial;

/* `fd` is the socket, which the callee owns, or a negative errno. With `proxy`, that is a proxy
 * which expects HTTP requests with whole URLs. The dial is gone afterwards. */
typedef void dial_done(void *owner, int fd, const struct proxy *proxy);

/* `*handle` leads to the dial until it is done, which may be before this returns; then it is
 * NULL. `network` and `target` must last as long. */
void dial_start(struct dial **handle, const struct network *network, const struct target *target,
		dial_done *done, void *owner);
/* `done` does not run. */
void dial_cancel(struct dial *dial);

/* Sets the options that every TCP socket of the gateway has. */
void socket_tune(int fd);
