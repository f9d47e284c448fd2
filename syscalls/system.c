/* syscalls/system.c - the system's names and figures, random bytes, prctl and personality. */
#include <linux/prctl.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "sentry/machine.h"
#include "syscalls/credentials.h"
#include "syscalls/seccomp.h"
#include "syscalls/syscalls.h"

#define DEFAULT_TIMER_SLACK (50 * MICROSECOND)
#define PERSONALITY_QUERY   0xffffffffU
/* What one run of getrandom makes before it lets others have the kernel. */
#define RANDOM_BURST_BYTES MIB

long sys_uname(struct task *t, const struct syscall_args *args)
{
	struct utsname names = {
		.sysname = KERNEL_NAME,
		.release = KERNEL_RELEASE,
		.version = KERNEL_VERSION,
		.machine = "x86_64",
	};

	memcpy(names.nodename, t->names->host, sizeof(names.nodename));
	memcpy(names.domainname, t->names->domain, sizeof(names.domainname));
	if ((t->settings.personality & PER_MASK) == PER_LINUX32)
		strncpy(names.machine, "i686", sizeof(names.machine));
	return copy_to_guest(t, arg_addr(args, 0), &names, sizeof(names));
}

static long set_name(struct task *t, const struct syscall_args *args, char *name)
{
	char copy[sizeof(t->names->host)] = { 0 };
	const size_t length = arg_uint(args, 1);

	if (!creds_capable(t->creds, CAP_SYS_ADMIN))
		return -EPERM;
	if (length >= sizeof(copy))
		return -EINVAL;
	if (length && copy_from_guest(t, copy, arg_addr(args, 0), length))
		return -EFAULT;
	memcpy(name, copy, sizeof(copy));
	return 0;
}

long sys_sethostname(struct task *t, const struct syscall_args *args)
{
	return set_name(t, args, t->names->host);
}

long sys_setdomainname(struct task *t, const struct syscall_args *args)
{
	return set_name(t, args, t->names->domain);
}

long sys_sysinfo(struct task *t, const struct syscall_args *args)
{
	struct sysinfo info;

	machine_info(t->process->pids, &info);
	return copy_to_guest(t, arg_addr(args, 0), &info, sizeof(info));
}

long sys_getrandom(struct task *t, const struct syscall_args *args)
{
	const unsigned flags = arg_uint(args, 2), exclusive = GRND_RANDOM | GRND_INSECURE;
	const size_t wanted = min(arg_size(args, 1), IO_MAX_BYTES);
	struct io io = io_guest(t, arg_addr(args, 0), wanted);
	size_t *done = &call_state(t)->done;
	char chunk[4 * PAGE_BYTES];

	if ((flags & ~(GRND_NONBLOCK | exclusive)) || (flags & exclusive) == exclusive)
		return -EINVAL;
	io_skip(&io, *done);
	for (size_t burst = 0; io.left && burst < RANDOM_BURST_BYTES; burst += sizeof(chunk)) {
		ssize_t made = getrandom(chunk, min(io.left, sizeof(chunk)), 0);
		ssize_t copied = made < 0 ? -errno : io_copy_out(&io, chunk, made);

		*done += max(copied, 0);
		if (copied < 0 || copied < made)
			return *done ? (long)*done : copied;
	}
	if (!io.left || task_signal_pending(t))
		return *done;
	task_wait_until(t, monotonic_now());
	return task_park(t, -ERESTARTSYS);
}

long sys_personality(struct task *t, const struct syscall_args *args)
{
	const unsigned old = t->settings.personality;

	if (arg_uint(args, 0) != PERSONALITY_QUERY)
		t->settings.personality = arg_uint(args, 0);
	return old;
}

static long set_thread_name(struct task *t, guest_addr address)
{
	char name[TASK_NAME_SIZE] = { 0 };
	size_t copied = copy_some_from_guest(t, name, address, sizeof(name) - 1);

	if (copied < sizeof(name) - 1 && !memchr(name, '\0', copied))
		return -EFAULT;
	strncpy(t->name, name, sizeof(t->name));
	return 0;
}

static int put_int(struct task *t, guest_addr address, int value)
{
	return copy_to_guest(t, address, &value, sizeof(value));
}

long sys_prctl(struct task *t, const struct syscall_args *args)
{
	const uint64_t value = args->raw[1], rest = args->raw[2] | args->raw[3] | args->raw[4];
	const guest_addr address = arg_addr(args, 1);
	struct process *p = t->process;

	switch (arg_int(args, 0)) {
	case PR_SET_PDEATHSIG:
		if (value > SIGNAL_MAX)
			return -EINVAL;
		p->parent_death_signal = value;
		return 0;
	case PR_GET_PDEATHSIG:
		return put_int(t, address, p->parent_death_signal);
	case PR_SET_DUMPABLE:
		if (value > 1)
			return -EINVAL;
		p->dumpable = value;
		return 0;
	case PR_GET_DUMPABLE:
		return p->dumpable;
	case PR_SET_NAME:
		return set_thread_name(t, address);
	case PR_GET_NAME:
		return copy_to_guest(t, address, t->name, sizeof(t->name));
	case PR_SET_CHILD_SUBREAPER:
		p->is_subreaper = value;
		return 0;
	case PR_GET_CHILD_SUBREAPER:
		return put_int(t, address, p->is_subreaper);
	case PR_SET_NO_NEW_PRIVS:
		if (value != 1 || rest)
			return -EINVAL;
		t->settings.no_new_privs = true;
		return 0;
	case PR_GET_NO_NEW_PRIVS:
		return value || rest ? -EINVAL : t->settings.no_new_privs;
	case PR_GET_SECCOMP:
		return seccomp_mode(t);
	case PR_SET_SECCOMP:
		return prctl_set_seccomp(t, value, arg_addr(args, 2));
	case PR_SET_TIMERSLACK:
		t->settings.timer_slack = min(value, (uint64_t)NEVER);
		return 0;
	case PR_GET_TIMERSLACK:
		return t->settings.timer_slack ?: DEFAULT_TIMER_SLACK;
	case PR_GET_TID_ADDRESS:
		return copy_to_guest(t, address, &t->tid_word, sizeof(t->tid_word));
	default:
		return capability_prctl(t, args);
	}
}
