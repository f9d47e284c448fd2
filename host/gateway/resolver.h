/* host/gateway/resolver.h - names to addresses, by the host's getaddrinfo(3) on threads of its own.
 * An answer is kept for a few seconds, and those who ask for one name at once share a query. */
#pragma once

#include "base/link.h"

#define ADDRESSES_MAX 16

struct addresses {
	struct in6_addr list[ADDRESSES_MAX];
	size_t count;
	int error; /* for gai_strerror(), if there are none */
};

struct lookup {
	void (*done)(struct lookup *lookup, const struct addresses *addresses);
	struct list link;
};

void resolver_start(void);
/* `done` may run before this returns. */
void lookup_start(struct lookup *lookup, const char *name);
/* Does nothing to one that is not waiting. */
void lookup_cancel(struct lookup *lookup);
