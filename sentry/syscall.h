/* sentry/syscall.h - a system call's arguments, and the table that the run loop is handed. */
#pragma once

#include "base/caller.h"

struct syscall_args {
	uint64_t raw[6];
};

/* Returns the call's result, a negative errno, or task_park(). */
typedef long syscall_handler(struct task *t, const struct syscall_args *args);

struct syscall_entry {
	syscall_handler *handler; /* NULL for a call that is absent */
	const char *name;
	const char *format; /* see syscalls/table.def */
};

struct syscall_table {
	const struct syscall_entry *entries;
	size_t count;
};

static inline int arg_int(const struct syscall_args *args, int index)
{
	return (int)args->raw[index];
}

static inline unsigned arg_uint(const struct syscall_args *args, int index)
{
	return (unsigned)args->raw[index];
}

static inline long arg_long(const struct syscall_args *args, int index)
{
	return (long)args->raw[index];
}

static inline size_t arg_size(const struct syscall_args *args, int index)
{
	return args->raw[index];
}

static inline int arg_fd(const struct syscall_args *args, int index)
{
	return (int)args->raw[index];
}

static inline guest_addr arg_addr(const struct syscall_args *args, int index)
{
	return guest_addr_of(args->raw[index]);
}
