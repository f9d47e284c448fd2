/* host/review/progress.h - one line on standard error, if that is a terminal, for work that lasts.
 * Between progress_begin() and progress_end(), nothing else may be printed but by die(). */
#pragma once

#include "base/util.h"

/* `total` is 0 if it is not known. */
void progress_begin(const char *work, size_t total);
/* Counts one file. Does nothing outside a begin and its end. */
void progress_step(void);
void progress_end(void);
