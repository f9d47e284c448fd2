/* syscalls/syscalls.h - declares the handlers that table.def lists. */
#pragma once

#include "sentry/syscall.h"

#define CALL(name, format)	       syscall_handler sys_##name;
#define PARTIAL(name, format, missing) syscall_handler sys_##name;
#include "syscalls/table.def"
#undef CALL
#undef PARTIAL

extern const struct syscall_table syscall_table;
