/* host/run/diagnostics.h - what a sentry writes to its standard error, made harmless. */
#pragma once

#include "base/text.h"

/* Moves the whole lines of `pending` to `out`, and a part of a line only if it is very long or
 * `flush` is set. Backslashes stay as they are, as --strace has escapes of its own. */
void diagnostics_convert(struct text *pending, bool flush, struct text *out);
