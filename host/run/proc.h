/* host/run/proc.h - the host's /proc files of guest processes, which the jail keeps from a sentry. */
#pragma once

#include <sys/types.h>

/* Opens an `enum host_proc_file` of `pid`, or of its thread `tid` unless that is 0. Trusts none of
 * them: only a child of `sentry` is served. Returns a descriptor or a negative errno. */
int guest_proc_open(pid_t sentry, pid_t pid, pid_t tid, int file);
