/* syscalls/syscalls.h - declares the handlers that table.def lists. */
#pragma once

#include <sys/syscall.h>

#include "sentry/syscall.h"

/* Calls that are newer than some systems' headers. */
#ifndef __NR_fchmodat2
#define __NR_fchmodat2 452
#endif
#ifndef __NR_futex_waitv
#define __NR_futex_waitv 449
#endif
#ifndef __NR_futex_wake
#define __NR_futex_wake	   454
#define __NR_futex_wait	   455
#define __NR_futex_requeue 456
#endif

#define CALL(name, format)	       syscall_handler sys_##name;
#define PARTIAL(name, format, missing) syscall_handler sys_##name;
#include "syscalls/table.def"
#undef CALL
#undef PARTIAL

extern const struct syscall_table syscall_table;
