/* syscalls/seccomp.h - the part of prctl that belongs to seccomp. */
#pragma once

#include "sentry/seccomp.h"

long prctl_set_seccomp(struct task *t, uint64_t mode, guest_addr filter);
