/* platform/seccomp/clone_flags.h - the only clones that a stub may ask of the host.
 * Every guest process is the sentry's child, and all share one table of lent descriptors. */
#pragma once

#include <sched.h>
#include <signal.h>

#define HOST_CLONE_FORK	  (CLONE_PARENT | CLONE_FS | CLONE_FILES | SIGCHLD)
#define HOST_CLONE_SHARED (HOST_CLONE_FORK | CLONE_VM)
#define HOST_CLONE_THREAD (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
