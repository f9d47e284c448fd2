/* host/gateway/requests.h - the HTTP/1 part of name_check.h.
 * Each request's head is held until its Host has been checked, and bodies stream. Responses are
 * followed only to learn whether the server has agreed to an upgrade, which ends the checks. */
#pragma once

#include "host/gateway/filter.h"

struct requests_setup {
	struct filter *filter;
	const struct target *target;
	const char *proxy_header;
	bool (*fits)(void *context, const char *host);
	void *context;
	size_t released; /* bytes of the first request line that the server has already */
};

struct requests *requests_new(const struct requests_setup *setup);
/* As a filter's two. The second leaves it to its caller to pass the bytes on. */
int requests_from_box(struct requests *requests, const char *bytes, size_t length);
int requests_from_server(struct requests *requests, const char *bytes, size_t length);
void requests_free(struct requests *requests);
