/* syscalls/seccomp.c - seccomp, and prctl's older way to the same. */
#include "base/alloc.h"
#include "syscalls/seccomp.h"
#include "syscalls/syscalls.h"

#define FILTER_FLAGS                                                                            \
	(SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_LOG | SECCOMP_FILTER_FLAG_SPEC_ALLOW | \
	 SECCOMP_FILTER_FLAG_TSYNC_ESRCH)

static long add_filter(struct task *t, unsigned flags, guest_addr address)
{
	struct {
		uint16_t length;
		guest_addr steps;
	} header;

	if (flags & ~FILTER_FLAGS)
		return -EINVAL;
	if (copy_from_guest(t, &header, address, sizeof(header)))
		return -EFAULT;
	if (!header.length || header.length > BPF_MAXINSNS)
		return -EINVAL;
	if (!t->settings.no_new_privs && !creds_capable(t->creds, CAP_SYS_ADMIN))
		return -EACCES;
	if (!header.steps.raw)
		return -EINVAL;

	scoped_free struct sock_filter *program =
		alloc_array(NULL, header.length, sizeof(*program));

	if (copy_from_guest(t, program, header.steps, header.length * sizeof(*program)))
		return -EFAULT;
	return seccomp_add_filter(t, program, header.length, flags);
}

static long check_action(struct task *t, guest_addr address)
{
	uint32_t action;

	if (copy_from_guest(t, &action, address, sizeof(action)))
		return -EFAULT;
	switch (action) {
	case SECCOMP_RET_KILL_PROCESS:
	case SECCOMP_RET_KILL_THREAD:
	case SECCOMP_RET_TRAP:
	case SECCOMP_RET_ERRNO:
	case SECCOMP_RET_TRACE:
	case SECCOMP_RET_LOG:
	case SECCOMP_RET_ALLOW:
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

long sys_seccomp(struct task *t, const struct syscall_args *args)
{
	unsigned flags = arg_uint(args, 1);

	switch (arg_uint(args, 0)) {
	case SECCOMP_SET_MODE_STRICT:
		return flags || args->raw[2] ? -EINVAL : seccomp_set_strict(t);
	case SECCOMP_SET_MODE_FILTER:
		return add_filter(t, flags, arg_addr(args, 2));
	case SECCOMP_GET_ACTION_AVAIL:
		return flags ? -EINVAL : check_action(t, arg_addr(args, 2));
	default:
		return -EINVAL;
	}
}

long prctl_set_seccomp(struct task *t, uint64_t mode, guest_addr filter)
{
	if (mode == SECCOMP_MODE_STRICT)
		return seccomp_set_strict(t);
	return mode == SECCOMP_MODE_FILTER ? add_filter(t, 0, filter) : -EINVAL;
}
