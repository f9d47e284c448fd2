/* host/terminal/raw.h - raw mode on the user's terminal, undone however this process ends. */
#pragma once

#include "base/util.h"

/* True also for a terminal that is not this process's controlling one. */
bool terminal_in_foreground(int fd);

/* `fd` is the same in every call. Call it again after a stop, when a shell may have set other
 * modes. False if the terminal refuses. */
bool raw_enter(int fd);
/* Puts the user's modes back, unless the terminal has passed to another job. */
void raw_leave(void);
bool raw_active(void);
