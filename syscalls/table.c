/* syscalls/table.c - table.def by number. A call that is absent has only its name, for --strace. */
#include "syscalls/syscalls.h"

/* An entry of table.def replaces the bare name before it. */
#pragma GCC diagnostic ignored "-Woverride-init"

#define KNOWN(name)		       [__NR_##name] = { NULL, #name, NULL },
#define CALL(name, format)	       [__NR_##name] = { sys_##name, #name, format },
#define PARTIAL(name, format, missing) CALL(name, format)

static const struct syscall_entry entries[] = {
#include "syscalls/known.def"
#include "syscalls/table.def"
};

const struct syscall_table syscall_table = { entries, ARRAY_SIZE(entries) };
