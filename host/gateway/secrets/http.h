/* host/gateway/secrets/http.h - the filter for HTTP/1 in the clear: values in, placeholders out. */
#pragma once

#include "host/gateway/filter.h"
#include "host/gateway/secrets/mask.h"

/* `encrypted` says that the server's side is TLS. `rules` and `forms` must outlast the filter. */
struct filter *http_filter(const struct secret_rules *rules, const struct forms *forms,
			   const struct target *server, bool encrypted);

/* Says that the server cannot be used: the box's request, now or when it comes, gets a 502. */
void http_server_failed(struct filter *filter, const char *why);
