/* fs/sigio.h - the signals that a file sends to its owner, after fcntl(2): for O_ASYNC, leases and
 * F_NOTIFY. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <signal.h>

#include "fs/file.h"

struct signal_target {
	struct f_owner_ex owner; /* its pid is 0 for nobody */
	uid_t real, effective;	 /* of whoever named it */
};

struct f_owner_ex sigio_owner(const struct file *file);
void sigio_set_owner(struct task *t, struct file *file, struct f_owner_ex owner);
/* Makes the caller's process the owner if there is none. `fd` is what signals will name. */
void sigio_claim(struct task *t, struct file *file, int fd);
/* F_GETSIG and F_SETSIG. 0 stands for a plain SIGIO. */
int sigio_signal(const struct file *file);
void sigio_set_signal(struct file *file, int signal);

/* Sends `signal` itself, as for SIGURG. */
void sigio_send(const struct file *file, int signal);
/* Sends the file's signal. `reason` is POLL_IN, POLL_OUT or POLL_MSG. */
void sigio_announce(const struct file *file, int reason);
/* Sets or clears O_ASYNC. Only a file that can be polled takes it. */
void sigio_enable(struct task *t, struct file *file, int fd, bool enable);
void sigio_file_released(struct file *file);

/* The sentry implements these. A signal that cannot be queued becomes SIGIO. */
bool signal_target_exists(struct f_owner_ex owner);
void signal_target_send(const struct signal_target *target, const siginfo_t *info);
