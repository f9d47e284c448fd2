/* host/snapshot/failure.h - the sentence that snapshot_failure() gives. */
#pragma once

#include "base/util.h"

/* Returns `error`, a negative errno. What the arguments hold must be safe to show. */
int snapshot_fail(int error, const char *format, ...) printf_like(2, 3);
/* As store_strerror(), and with the way out where there is a plain one. */
const char *snapshot_strerror(int error);
