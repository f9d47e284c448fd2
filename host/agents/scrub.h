/* host/agents/scrub.h - takes the credentials out of an agent's settings.
 * They are known by the name of their setting, variable or option, or by their own look. */
#pragma once

#include <jansson.h>

#include "base/text.h"

/* What stands for a credential in the midst of a text. */
#define SCRUBBED "REDACTED"

/* Removes members that are credentials or name a program to fetch one. */
void scrub_json(json_t *value);
/* Adds the TOML `text` to `out`, with such values empty and without comments. */
void scrub_toml(const char *text, struct text *out);
