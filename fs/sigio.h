/* fs/sigio.h - SIGIO for files with O_ASYNC, after fcntl(2).
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* A pid, a negated process group, or 0 for nobody. */
pid_t sigio_owner(const struct file *file);
void sigio_set_owner(struct file *file, pid_t owner);
void sigio_send(const struct file *file, int signal);
/* Sets or clears O_ASYNC. Only a file that can be polled takes it. */
void sigio_enable(struct task *t, struct file *file, bool enable);
void sigio_file_released(struct file *file);
