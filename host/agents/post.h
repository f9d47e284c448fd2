/* host/agents/post.h - one HTTPS request from the host, by a run's --resolve, --upstream-ca and
 * proxy. It blocks, and follows no redirect. */
#pragma once

#include "host/network/network.h"

/* Returns the response's status and adds its body to `answer`; or 0, and adds why there is none. */
int https_post_json(const struct network *network, const char *host, const char *path,
		    const char *json, struct text *answer);
