/* fs/tty/tty.h - terminals, as the rest of the kernel sees them. Runs under the kernel lock. */
#pragma once

#include <sys/types.h>

struct tty;

/* The leader of the session that `tty` controls is exiting. Sends SIGHUP to the foreground
 * group, and takes the terminal from the session. */
void tty_session_ended(struct tty *tty);

dev_t tty_device(const struct tty *tty);
/* The foreground process group, or 0. */
pid_t tty_foreground(const struct tty *tty);
