/* sentry/stdio.h - the parts behind the stdio_ functions of sentry/boot.h. */
#pragma once

#include "base/boot.h"
#include "fs/file.h"

/* stdio_host.c: guest files over the host's descriptors, which they take over. */
struct file *host_pipe_file(int fd, int access_mode, const struct creds *owner);
struct file *host_regular_file(int fd, const struct creds *owner);
/* Moves the host's offset to where the guest stopped reading `file`. */
void host_regular_file_finish(struct file *file);

/* stdio_terminal.c: the box's first terminal, which becomes that of `t`'s session. */
struct file *bridge_open(struct task *t, const struct boot_terminal *terminal);
/* NULL if there is none, or no longer. */
struct tty *bridge_terminal(void);
/* Waits until the relay has taken all output. */
void bridge_finish(void);
