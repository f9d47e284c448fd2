/* host/gateway/proxy.h - the host's own HTTP proxies.
 * Port 80 goes to http_proxy as requests with whole URLs, since proxies commonly refuse to tunnel
 * there. Every other port goes through a CONNECT tunnel of https_proxy. */
#pragma once

#include "host/network/network.h"
#include "host/network/url.h"

struct proxy {
	const char *variable;
	bool tunnels;
	struct url url;
	char *authorization; /* a whole header line, or "" */
};

void proxies_start(const struct network *network);
/* NULL to go direct. */
const struct proxy *proxy_for(const struct target *target);
/* Whether a no_proxy list covers `target`. */
bool no_proxy_covers(const char *list, const struct target *target);

struct tunnel *tunnel_new(const struct proxy *proxy, const struct target *target);
/* Call when `fd` has connected, and after -EAGAIN when it is readable. Returns 0 once the next
 * byte is the server's, or the negative errno for the guest's connect. */
int tunnel_advance(struct tunnel *tunnel, int fd);
void tunnel_free(struct tunnel *tunnel);
