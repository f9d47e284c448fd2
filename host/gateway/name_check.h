/* host/gateway/name_check.h - the filter that keeps a connection to the name that was allowed.
 *
 * One address often serves many sites, and picks among them by the TLS server name or the Host
 * header. The box's first bytes tell the protocol, so a server may speak first. A TLS hello is held
 * until it is whole, and the head of every HTTP request likewise. Other protocols pass unread, but
 * on ports 80 and 443 only SSH does. */
#pragma once

#include "host/gateway/filter.h"
#include "host/network/network.h"

/* `proxy_header` is NULL, unless the server is a proxy that wants HTTP with whole URLs: then it is
 * the header line, possibly empty, to add to each request. All three must outlast the filter. */
struct filter *name_check_filter(const struct network *network, const struct target *target,
				 const char *proxy_header);
