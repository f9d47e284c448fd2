/* platform/seccomp/filters.c - every host call that a guest or the sentry may make, and why.
 * make-filters compiles these tables at build time. What no rule names is denied: a guest's call
 * then traps to the stub, and the sentry's fails. */
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <time.h>

#include "platform/ptrace/options.h"
#include "platform/seccomp/clone_flags.h"
#include "platform/seccomp/notify.h"
#include "platform/seccomp/rules.h"
#include "platform/stub/slot.h"

/* clang-format off */
#define ANY(call, why)		{ .number = __NR_##call, .name = #call, .reason = why }
#define IF(call, why, ...)	{ __NR_##call, #call, why, { __VA_ARGS__ } }

#define INT_BITS		0xffffffffUL
#define BITS(arg, mask, value, text) { { arg, SCMP_CMP_MASKED_EQ, mask, value }, "arg" #arg text }
#define IS(arg, value)		{ { arg, SCMP_CMP_EQ, value, 0 }, "arg" #arg " is " #value }
#define INT_IS(arg, value)	BITS(arg, INT_BITS, value, " is " #value)
#define LACKS(arg, flags)	BITS(arg, flags, 0, " lacks " #flags)
#define MARKED			IS(5, STUB_MARK)

/* Each range is an aligned power of two. */
#define ADVICE(first, last)	BITS(2, INT_BITS & ~((first) ^ (last)), first, \
				     " is " #first " to " #last)
#define FUTEX_OPS(first, last)	BITS(1, INT_BITS & FUTEX_CMD_MASK & ~((first) ^ (last)), first, \
				     " is " #first " or " #last)
#define FUTEX_IS(op)		BITS(1, INT_BITS & FUTEX_CMD_MASK, op, " is " #op)

#define ODD_MAPPINGS		(MAP_HUGETLB | MAP_LOCKED | MAP_SYNC)
#define PLAIN_MAPPING		LACKS(3, MAP_HUGETLB | MAP_LOCKED | MAP_SYNC)

/* For guests and the sentry alike. The host pages, so a fault or a fork costs what it does
 * natively. Priority inheritance is left out: its futex words hold host thread ids. */
static const struct rule common_rules[] = {
	ANY(munmap, "frees memory"),
	ANY(mremap, "grows and moves memory"),
	IF(madvise, "hints on access", ADVICE(MADV_NORMAL, MADV_WILLNEED)),
	IF(madvise, "gives pages back", INT_IS(2, MADV_DONTNEED)),
	IF(madvise, "gives pages back, or keeps them from a child", ADVICE(MADV_FREE, MADV_DOFORK)),
	IF(madvise, "chooses the page size", ADVICE(MADV_HUGEPAGE, MADV_NOHUGEPAGE)),
	IF(madvise, "keeps pages from a dump or a child", ADVICE(MADV_DONTDUMP, MADV_KEEPONFORK)),
	IF(madvise, "faults pages in", ADVICE(MADV_POPULATE_READ, MADV_POPULATE_WRITE)),

	IF(futex, "waits and wakes", FUTEX_OPS(FUTEX_WAIT, FUTEX_WAKE)),
	IF(futex, "moves waiters", FUTEX_IS(FUTEX_REQUEUE)),
	IF(futex, "moves or wakes waiters", FUTEX_OPS(FUTEX_CMP_REQUEUE, FUTEX_WAKE_OP)),
	IF(futex, "waits until a time", FUTEX_IS(FUTEX_WAIT_BITSET)),
	IF(futex, "wakes some waiters", FUTEX_IS(FUTEX_WAKE_BITSET)),
	ANY(sched_yield, "lets the other side of a slot run"),
	ANY(restart_syscall, "takes a timed wait up again"),
};

static const struct rule guest_rules[] = {
	/* The sentry must know who shares memory; see sentry/robust.c. */
	IF(mmap, "anonymous memory",
	   BITS(3, MAP_ANONYMOUS | MAP_SHARED | ODD_MAPPINGS, MAP_ANONYMOUS,
		" has MAP_ANONYMOUS and lacks MAP_SHARED | MAP_HUGETLB | MAP_LOCKED | MAP_SYNC")),
	/* The host takes no stack for one that grows. */
	IF(mprotect, "guard pages and generated code", LACKS(2, PROT_GROWSDOWN)),
	IF(clock_gettime, "a thread's processor time, which the host shows to its own process alone",
	   INT_IS(0, CLOCK_THREAD_CPUTIME_ID)),

	/* The stub's own. The only descriptors in reach are those that the sentry has lent. */
	IF(mmap, "the stub maps a lent file", PLAIN_MAPPING,
	   BITS(4, ~INT_BITS, STUB_MARK & ~INT_BITS, " has STUB_MARK's upper half")),
	IF(mprotect, "the stub protects a stack or rewritten text", MARKED),
	IF(close, "the stub closes a lent file, or rings the doorbell", MARKED),
	IF(clone, "a fork that the sentry has ordered", IS(0, HOST_CLONE_FORK), MARKED),
	IF(clone, "a process in the same memory that the sentry has ordered",
	   IS(0, HOST_CLONE_SHARED), MARKED),
	IF(clone, "a thread that the sentry has ordered", IS(0, HOST_CLONE_THREAD), MARKED),
	IF(exit, "the stub ends one thread", MARKED),
	IF(rt_sigreturn, "the stub returns from a kick or a fault of its own", MARKED),
	IF(sigaltstack, "a new thread's stack in the stub", MARKED),
	IF(arch_prctl, "the guest's thread pointer", IS(0, ARCH_SET_FS), MARKED),
	IF(arch_prctl, "the stub's thread pointer", IS(0, ARCH_SET_GS), MARKED),
	IF(prctl, "to die with the sentry", IS(0, PR_SET_PDEATHSIG), IS(1, SIGKILL), MARKED),
};

/* Of the calls above, these reach the sentry first. */
static const struct rule notify_rules[] = {
	ANY(clone, "needs the sentry's consent"),
	IF(close, "the doorbell", INT_IS(0, DOORBELL_FD)),
};

static const struct rule trace_rules[] = {
	IF(close, "refused: the lender's socket stays open", INT_IS(0, LENDER_FD)),
};

static const struct rule lender_rules[] = {
	IF(recvmsg, "takes a file to lend", INT_IS(0, LENDER_FD)),
	IF(sendmsg, "says which number it got", INT_IS(0, LENDER_FD)),
	ANY(close, "closes a file that is lent no more"),
	ANY(exit, "ends with the sentry"),
};

#define PTHREAD_CLONE (HOST_CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | \
		       CLONE_CHILD_CLEARTID)
#define NO_SET_ID     LACKS(3, S_ISUID | S_ISGID)

/* Landlock bounds the paths. It does not cover chmod, chown, utime or extended attributes, so none
 * of those is here; nor is anything that makes a socket or a process. It also lets an open through
 * that is neither for reading nor for writing, and before Linux 6.2 one with O_TRUNC. */
static const struct rule sentry_rules[] = {
	IF(openat, "opens lower files, and the store's",
	   BITS(2, O_TRUNC | O_WRONLY, 0, " is for O_RDONLY or O_RDWR and lacks O_TRUNC"), NO_SET_ID),
	IF(openat, "opens the store's files",
	   BITS(2, O_TRUNC | O_ACCMODE, O_WRONLY, " is for O_WRONLY and lacks O_TRUNC"), NO_SET_ID),
	ANY(close, "closes what it has opened or been sent"),
	ANY(read, "standard input, and streams from the gateway"),
	ANY(write, "standard output, and streams to the gateway"),
	ANY(pread64, "reads files"),
	ANY(pwrite64, "writes the store and files in memory"),
	ANY(lseek, "finds holes, rewinds folders, and moves standard input"),
	ANY(newfstatat, "looks lower files up"),
	ANY(fstatfs, "the room left for the store"),
	ANY(readlinkat, "reads lower links, which it follows itself"),
	ANY(getdents64, "lists lower folders and the store"),
	ANY(ftruncate, "sizes the store's files and those in memory"),
	ANY(fallocate, "reserves room, so that a full disk loses nothing"),
	ANY(fsync, "a guest's fsync"),
	ANY(copy_file_range, "copies a lower file up"),
	ANY(unlinkat, "removes the store's files"),
	ANY(renameat, "replaces the store's journal"),
	IF(memfd_create, "files in memory that a guest maps",
	   BITS(1, INT_BITS & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING), 0,
		" has at most MFD_CLOEXEC | MFD_ALLOW_SEALING")),

	IF(mmap, "its own memory", LACKS(2, PROT_EXEC), PLAIN_MAPPING),
	IF(mprotect, "its threads' stacks", LACKS(2, PROT_EXEC)),
	ANY(brk, "its heap"),
	IF(clone, "its worker threads", IS(0, PTHREAD_CLONE)),
	ANY(exit_group, "its end"),

	ANY(epoll_ctl, "the event loop"),
	ANY(epoll_wait, "the event loop, and whether a stream is ready"),
	ANY(timerfd_settime, "the one host timer behind all of the guests'"),
	ANY(sendmsg, "messages and descriptors to the host side"),
	ANY(recvmsg, "messages and descriptors from the host side"),
	IF(shutdown, "half-closes a stream to the gateway", INT_IS(1, SHUT_WR)),
	IF(ioctl, "how much waits in a stream", INT_IS(1, FIONREAD)),

	ANY(process_vm_readv, "reads a guest's memory"),
	ANY(process_vm_writev, "writes a guest's memory"),
	IF(tgkill, "fetches a thread out of guest code", INT_IS(2, KICK_SIGNAL)),
	IF(tgkill, "whether a guest's thread exists", INT_IS(2, 0)),
	IF(kill, "ends a guest, or its own group", BITS(0, 1UL << 31, 0, " is not negative"),
	   INT_IS(1, SIGKILL)),
	ANY(waitid, "reaps guests"),

	ANY(clock_gettime, "guests' processor time, and clocks without a vDSO"),
	ANY(getrandom, "guests' random bytes"),
	ANY(sysinfo, "the memory and load that guests ask about"),

#ifdef TURRET_SANITIZED
#define SANITIZERS(call) ANY(call, "the sanitizers' threads and reports")
	SANITIZERS(gettid), SANITIZERS(getpid), SANITIZERS(sched_getaffinity),
	SANITIZERS(sigaltstack), SANITIZERS(rt_sigaction), SANITIZERS(rt_sigprocmask),
	SANITIZERS(rt_sigreturn), SANITIZERS(prlimit64), SANITIZERS(pipe2), SANITIZERS(open),
	SANITIZERS(fstat), SANITIZERS(readlink),
#endif
};

static const struct rule listener_rules[] = {
	IF(ioctl, "takes a guest's notification", INT_IS(1, SECCOMP_IOCTL_NOTIF_RECV)),
	IF(ioctl, "answers it", INT_IS(1, SECCOMP_IOCTL_NOTIF_SEND)),
	IF(ioctl, "lends guests a file to map", INT_IS(1, SECCOMP_IOCTL_NOTIF_ADDFD)),
	IF(ioctl, "asks for quick wake-ups", INT_IS(1, SECCOMP_IOCTL_NOTIF_SET_FLAGS)),
};

#define CALL_NUMBER	offsetof(struct user_regs_struct, orig_rax)
#define CALL_RESULT	offsetof(struct user_regs_struct, rax)

/* No request here writes a tracee's memory, chooses its next call or lifts its filter. */
static const struct rule tracer_rules[] = {
	IF(ptrace, "attaches to a guest that is to clone", IS(0, PTRACE_SEIZE),
	   IS(3, TRACER_OPTIONS)),
	IF(ptrace, "reads a stopped call's arguments", IS(0, PTRACE_GETREGS)),
	IF(ptrace, "skips a refused call", IS(0, PTRACE_POKEUSER), IS(2, CALL_NUMBER), IS(3, -1UL)),
	IF(ptrace, "has a refused clone made again", IS(0, PTRACE_POKEUSER), IS(2, CALL_RESULT),
	   IS(3, (uint64_t)-EINTR)),
	IF(ptrace, "lets a guest go on", IS(0, PTRACE_CONT)),
	IF(ptrace, "lets it go on untraced", IS(0, PTRACE_DETACH)),
	IF(ptrace, "leaves it stopped until SIGCONT", IS(0, PTRACE_LISTEN)),
};

/* These give 0 and never reach the host. */
static const struct rule skipped_rules[] = {
	ANY(rseq, "glibc ends a new thread that cannot register, though nothing here uses it"),
};

#define PART(rules, action) { rules, ARRAY_SIZE(rules), action }

const struct filter filters[] = {
	{ "guest_filter", WALL_GUEST, ON_SECCOMP | ON_PTRACE, SCMP_ACT_TRAP,
	  { PART(common_rules, SCMP_ACT_ALLOW), PART(guest_rules, SCMP_ACT_ALLOW) } },
	{ "notify_filter", WALL_GUEST, ON_SECCOMP, SCMP_ACT_ALLOW,
	  { PART(notify_rules, SCMP_ACT_NOTIFY) } },
	{ "trace_filter", WALL_GUEST, ON_PTRACE, SCMP_ACT_ALLOW,
	  { PART(notify_rules, SCMP_ACT_TRACE(0)), PART(trace_rules, SCMP_ACT_TRACE(0)) } },
	{ "lender_filter", WALL_LENDER, ON_PTRACE, SCMP_ACT_ERRNO(ENOSYS),
	  { PART(lender_rules, SCMP_ACT_ALLOW) } },
	/* ENOSYS, so that libc falls back from calls that are newer than this list. */
	{ "sentry_filter", WALL_SENTRY, ON_SECCOMP, SCMP_ACT_ERRNO(ENOSYS),
	  { PART(common_rules, SCMP_ACT_ALLOW), PART(sentry_rules, SCMP_ACT_ALLOW),
	    PART(listener_rules, SCMP_ACT_ALLOW), PART(skipped_rules, SCMP_ACT_ERRNO(0)) } },
	{ "tracing_sentry_filter", WALL_SENTRY, ON_PTRACE, SCMP_ACT_ERRNO(ENOSYS),
	  { PART(common_rules, SCMP_ACT_ALLOW), PART(sentry_rules, SCMP_ACT_ALLOW),
	    PART(tracer_rules, SCMP_ACT_ALLOW), PART(skipped_rules, SCMP_ACT_ERRNO(0)) } },
};
/* clang-format on */

const size_t filter_count = ARRAY_SIZE(filters);
