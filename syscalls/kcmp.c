/* syscalls/kcmp.c - whether two tasks share a resource. */
#include <linux/kcmp.h>

#include "base/map.h"
#include "sentry/exec.h"
#include "syscalls/syscalls.h"

/* NULL for a descriptor that is not open. */
static const void *resource_of(const struct task *t, int kind, int fd)
{
	switch (kind) {
	case KCMP_FILE:
		return fd_table_peek(t->files, fd, NULL);
	case KCMP_VM:
		return t->process->memory;
	case KCMP_FILES:
		return t->files;
	case KCMP_FS:
		return t->fs;
	case KCMP_SIGHAND:
		return t->process->actions;
	case KCMP_SYSVSEM:
		return list_empty(&t->process->sem_undos) ? (void *)t->process->pids : t->process;
	default:
		return t->process->pids; /* no task has an I/O context of its own */
	}
}

/* An order that lasts, and tells nothing of the sentry's addresses. */
static uint64_t rank(const void *resource)
{
	static uint64_t seed;

	if (!seed)
		seed = random_pages(GUEST_ADDR_END) | 1;
	return hash_bytes(&resource, sizeof(resource), seed);
}

long sys_kcmp(struct task *t, const struct syscall_args *args)
{
	const struct task *first = task_find(t->process->pids, arg_int(args, 0));
	const struct task *second = task_find(t->process->pids, arg_int(args, 1));
	int kind = arg_int(args, 2);

	if (!first || !second)
		return -ESRCH;
	if (!task_may_inspect(t, first->process) || !task_may_inspect(t, second->process))
		return -EPERM;
	if (kind < KCMP_FILE || kind > KCMP_SYSVSEM)
		return -EINVAL;

	const void *one = resource_of(first, kind, arg_fd(args, 3));
	const void *other = resource_of(second, kind, arg_fd(args, 4));

	if (!one || !other)
		return -EBADF;
	return one == other ? 0 : rank(one) < rank(other) ? 1 : 2;
}
