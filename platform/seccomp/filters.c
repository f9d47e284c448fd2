/* platform/seccomp/filters.c - every host call that a guest or the sentry may make, and why.
 * This runs at build time, and prints the three filters as filters.h. What no rule names is denied:
 * a guest's call then traps to the stub, and the sentry's fails. */
#include <asm/prctl.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "platform/seccomp/clone_flags.h"
#include "platform/seccomp/notify.h"
#include "platform/stub/slot.h"

struct rule {
	int number;
	struct scmp_arg_cmp tests[3]; /* all must hold */
};

/* clang-format off */
#define ANY(name)		{ __NR_##name, { { 0 } } }
#define IF(name, ...)		{ __NR_##name, { __VA_ARGS__ } }
#define IS(arg, value)		{ arg, SCMP_CMP_EQ, value, 0 }
#define BITS(arg, mask, value)	{ arg, SCMP_CMP_MASKED_EQ, mask, value }
#define INT_IS(arg, value)	BITS(arg, 0xffffffff, value)
#define MARKED			IS(5, STUB_MARK)

#define ODD_MAPPINGS		(MAP_HUGETLB | MAP_LOCKED | MAP_SYNC)
#define FUTEX_OPS(mask, ops)	BITS(1, 0xffffffff & FUTEX_CMD_MASK & ~(mask), ops)
#define ADVICE(mask, advice)	BITS(2, 0xffffffff & ~(mask), advice)

static const struct rule guest_rules[] = {
	/* Memory: the host pages, so a fault or a fork costs what it does natively. */
	IF(mmap, BITS(3, MAP_ANONYMOUS | ODD_MAPPINGS, MAP_ANONYMOUS)),
	ANY(munmap),
	IF(mprotect, BITS(2, PROT_GROWSDOWN, 0)),	/* the host takes no stack for one that grows */
	ANY(mremap),
	IF(madvise, ADVICE(3, MADV_NORMAL)),		/* to WILLNEED */
	IF(madvise, ADVICE(0, MADV_DONTNEED)),
	IF(madvise, ADVICE(3, MADV_FREE)),		/* to DOFORK */
	IF(madvise, ADVICE(1, MADV_HUGEPAGE)),		/* and NOHUGEPAGE */
	IF(madvise, ADVICE(3, MADV_DONTDUMP)),		/* to KEEPONFORK */
	IF(madvise, ADVICE(1, MADV_POPULATE_READ)),	/* and POPULATE_WRITE */

	/* Waiting. Priority inheritance is left out: its words hold host thread ids. */
	IF(futex, FUTEX_OPS(1, FUTEX_WAIT)),		/* and WAKE */
	IF(futex, FUTEX_OPS(0, FUTEX_REQUEUE)),
	IF(futex, FUTEX_OPS(1, FUTEX_CMP_REQUEUE)),	/* and WAKE_OP */
	IF(futex, FUTEX_OPS(0, FUTEX_WAIT_BITSET)),
	IF(futex, FUTEX_OPS(0, FUTEX_WAKE_BITSET)),
	ANY(sched_yield),
	ANY(restart_syscall),				/* a timed wait, after a kick */

	/* The host shows a thread's processor time to its own process alone. */
	IF(clock_gettime, INT_IS(0, CLOCK_THREAD_CPUTIME_ID)),

	/* The stub's own. The only descriptors in reach are those that the sentry has lent. */
	IF(mmap, BITS(3, ODD_MAPPINGS, 0), BITS(4, ~0xffffffffUL, STUB_MARK & ~0xffffffffUL)),
	IF(mprotect, MARKED),
	IF(close, MARKED),				/* a lent descriptor; the doorbell */
	IF(clone, IS(0, HOST_CLONE_FORK), MARKED),	/* each needs the sentry's consent */
	IF(clone, IS(0, HOST_CLONE_SHARED), MARKED),
	IF(clone, IS(0, HOST_CLONE_THREAD), MARKED),
	IF(exit, MARKED),				/* one thread */
	IF(rt_sigreturn, MARKED),			/* from a kick or a fault in the stub */
	IF(sigaltstack, MARKED),			/* a new thread's stub stack */
	IF(arch_prctl, IS(0, ARCH_SET_FS), MARKED),	/* the guest's thread pointer */
	IF(arch_prctl, IS(0, ARCH_SET_GS), MARKED),	/* the stub's */
	IF(prctl, IS(0, PR_SET_PDEATHSIG), IS(1, SIGKILL), MARKED), /* to die with the sentry */
};

/* Of the calls above, these reach the sentry first. */
static const struct rule notify_rules[] = {
	ANY(clone),
	IF(close, INT_IS(0, DOORBELL_FD)),
};

#define PTHREAD_CLONE (HOST_CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | \
		       CLONE_CHILD_CLEARTID)

/* Landlock bounds the paths. It does not cover chmod, chown, utime or extended attributes, so none
 * of those is here; nor is anything that makes a socket or a process. */
static const struct rule sentry_rules[] = {
	/* Lower files and the store */
	ANY(openat), ANY(close), ANY(read), ANY(write), ANY(pread64), ANY(pwrite64), ANY(lseek),
	ANY(fstat), ANY(newfstatat), ANY(fstatfs), ANY(readlinkat), ANY(getdents64),
	ANY(ftruncate), ANY(fallocate), ANY(fsync), ANY(fdatasync), ANY(copy_file_range),
	ANY(unlinkat), ANY(renameat), ANY(memfd_create),

	/* Its own memory and threads */
	IF(mmap, BITS(2, PROT_EXEC, 0)), IF(mprotect, BITS(2, PROT_EXEC, 0)),
	ANY(munmap), ANY(mremap), ANY(madvise), ANY(brk),
	IF(clone, IS(0, PTHREAD_CLONE)), ANY(rseq), ANY(set_robust_list), ANY(rt_sigprocmask),
	ANY(futex), ANY(sched_yield), ANY(restart_syscall), ANY(exit_group),

	/* The event loop, and the channel to the host side */
	ANY(epoll_ctl), ANY(epoll_wait), ANY(poll), ANY(timerfd_settime),
	ANY(sendmsg), ANY(recvmsg),
	ANY(shutdown),				/* of a stream to the gateway */
	IF(ioctl, INT_IS(1, FIONREAD)),		/* of the standard streams' pipes */

	/* Guests: their calls, their memory, kicks, and their ends */
	IF(ioctl, INT_IS(1, SECCOMP_IOCTL_NOTIF_RECV)),
	IF(ioctl, INT_IS(1, SECCOMP_IOCTL_NOTIF_SEND)),
	IF(ioctl, INT_IS(1, SECCOMP_IOCTL_NOTIF_ADDFD)),
	IF(ioctl, INT_IS(1, SECCOMP_IOCTL_NOTIF_SET_FLAGS)),
	ANY(process_vm_readv), ANY(process_vm_writev),
	IF(tgkill, INT_IS(2, KICK_SIGNAL)), IF(tgkill, INT_IS(2, 0)),
	IF(kill, INT_IS(1, SIGKILL)),
	ANY(waitid),

	/* What guests ask about */
	ANY(clock_gettime), ANY(getrandom), ANY(sysinfo),

#ifdef TURRET_SANITIZED
	/* The sanitizers' threads and reports */
	ANY(gettid), ANY(getpid), ANY(sched_getaffinity), ANY(sigaltstack), ANY(rt_sigaction),
	ANY(prlimit64), ANY(pipe2), ANY(open), ANY(readlink), ANY(rt_sigreturn),
#endif
};
/* clang-format on */

static void check(int result, const char *what)
{
	if (result >= 0)
		return;
	fprintf(stderr, "filters: %s failed (%d)\n", what, result);
	exit(1);
}

static void add_rule(scmp_filter_ctx filter, uint32_t action, const struct rule *rule)
{
	unsigned count = 0;

	while (count < ARRAY_SIZE(rule->tests) && rule->tests[count].op)
		count++;
	check(seccomp_rule_add_exact_array(filter, action, rule->number, count, rule->tests),
	      "adding a rule");
}

static void print_filter(const char *name, const struct rule *rules, size_t count, uint32_t action,
			 uint32_t otherwise)
{
	scmp_filter_ctx filter = seccomp_init(otherwise);
	int fd = memfd_create(name, 0);
	struct sock_filter step;

	check(filter ? fd : -1, "starting");
	check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)),
	      "other ABIs");
	for (size_t i = 0; i < count; i++)
		add_rule(filter, action, &rules[i]);
	check(seccomp_export_bpf(filter, fd), "compiling");
	seccomp_release(filter);

	printf("\nstatic const struct sock_filter %s[] = {\n", name);
	for (off_t at = 0; pread(fd, &step, sizeof(step), at) == sizeof(step); at += sizeof(step))
		printf("\t{ 0x%02x, %u, %u, 0x%08x },\n", step.code, step.jt, step.jf, step.k);
	printf("};\n");
	close(fd);
}

int main(void)
{
	/* The kernel that builds the filters need not be one that can run them. */
	check(seccomp_api_set(6), "choosing the API level");
	printf("/* Made by platform/seccomp/filters.c. */\n#pragma once\n\n#include <linux/filter.h>\n");
	print_filter("guest_filter", guest_rules, ARRAY_SIZE(guest_rules), SCMP_ACT_ALLOW,
		     SCMP_ACT_TRAP);
	print_filter("notify_filter", notify_rules, ARRAY_SIZE(notify_rules), SCMP_ACT_NOTIFY,
		     SCMP_ACT_ALLOW);
	/* ENOSYS, so that libc falls back from calls that are newer than this list. */
	print_filter("sentry_filter", sentry_rules, ARRAY_SIZE(sentry_rules), SCMP_ACT_ALLOW,
		     SCMP_ACT_ERRNO(ENOSYS));
	return fflush(stdout) || ferror(stdout);
}
