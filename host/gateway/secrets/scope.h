/* host/gateway/secrets/scope.h - which secrets one request may carry, and putting them in. */
#pragma once

#include "host/gateway/secrets/mask.h"
#include "host/gateway/secrets/message.h"

bool rule_covers_host(const struct secret_rule *rule, const struct target *server);

struct scope {
	const struct secret_rules *rules;
	const struct target *server; /* which Host is known to name */
	bool encrypted;
	const struct message_reader *request; /* at its head */
	const char *target;		      /* without scheme and host */

	struct mask *mask;   /* learns the Basic credentials that are sent */
	struct text *notice; /* if it is empty, gets why a placeholder stayed */
};

/* Adds the request's line and its headers to `out`, but those that `dropped` names. */
void scope_write_head(const struct scope *scope, const char *const *dropped, struct text *out);
