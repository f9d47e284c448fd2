/* host/session/terms.h - whether a running box is what a command that joins it asks for.
 * A term is an option that holds for a whole box, as a field "term=NAME=VALUE", or "term=NAME".
 * The box must have every term of the command's. It may have more. */
#pragma once

#include "host/policy/policy.h"
#include "host/session/keeper.h"

/* `value` and `origin` may be NULL. */
void terms_add(struct text *terms, const char *name, const char *value, const char *origin);
/* Those of a policy that has taken its directives. */
void terms_add_policy(struct text *terms, const struct policy *policy);

/* If not, `objection` names each difference and how to grant it. It is safe to show. */
bool terms_met(const struct text *request, const struct keeper_options *granted,
	       const struct box *box, struct text *objection);
