/* host/gateway/secrets/path.h - whether a request's path is under a rule's. Needs no OpenSSL. */
#pragma once

#include "base/text.h"

/* Adds the first `length` bytes of `string`, with their %XX decoded. False if one is malformed. */
bool percent_decode(const char *string, size_t length, struct text *out);

/* Whether every server takes the path of `target`, up to a '?', for one that stays under each of
 * its own leading segments. */
bool path_is_plain(const char *target);
/* Whether the path of `target` is `prefix`, or goes on from it with another segment. */
bool path_has_prefix(const char *target, const char *prefix);
