#include "host/gateway/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/box/folders.h"

/* clang-format off */
static const char *const readable[] = {
	/* The resolver's settings and modules */
	"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/host.conf", "/etc/gai.conf",
	"/etc/ld.so.cache", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store",
	/* OpenSSL's settings, and the authorities that it trusts */
	"/etc/ssl/openssl.cnf", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs",
	"/etc/pki/ca-trust", "/etc/ca-certificates", "/etc/crypto-policies",
	"/usr/share/ca-certificates", "/usr/local/share/ca-certificates",
};

#define CALL(name)			{ SCMP_SYS(name), { 0 } }
#define CALL_IF(name, arg, mask, value)	{ SCMP_SYS(name), { arg, SCMP_CMP_MASKED_EQ, mask, value } }
#define INT_BITS			0xffffffff

/* Nothing here starts a program, listens, signals, changes a file, or reaches a Unix socket such
 * as a container engine's. */
static const struct {
	int number;
	struct scmp_arg_cmp test;
} calls[] = {
	/* Connections, and DNS */
	CALL_IF(socket, 0, INT_BITS, AF_INET), CALL_IF(socket, 0, INT_BITS, AF_INET6),
	CALL_IF(socketpair, 1, INT_BITS & ~(SOCK_NONBLOCK | SOCK_CLOEXEC), SOCK_STREAM),
	CALL(connect), CALL(shutdown), CALL(getsockopt), CALL(setsockopt), CALL(getsockname),
	CALL(sendto), CALL(sendmsg), CALL(sendmmsg), CALL(recvfrom), CALL(recvmsg),
	CALL_IF(ioctl, 1, INT_BITS, FIONREAD),

	/* The engines */
	CALL(io_uring_enter), CALL(epoll_ctl), CALL(epoll_wait), CALL(poll),
	CALL(read), CALL(write), CALL(writev), CALL(close),
	CALL(pipe2), CALL(splice), CALL_IF(fcntl, 1, INT_BITS, F_SETPIPE_SZ),

	/* Files to read; Landlock bounds the paths */
	CALL_IF(openat, 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY),
	CALL(fstat), CALL(newfstatat), CALL(lseek), CALL(pread64), CALL(getdents64),

	/* Memory and threads */
	CALL(mmap), CALL(munmap), CALL(mprotect), CALL(mremap), CALL(madvise), CALL(brk),
	CALL_IF(clone, 0, CLONE_THREAD, CLONE_THREAD), CALL(rseq), CALL(set_robust_list),
	CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(futex), CALL(sched_yield),
	CALL(restart_syscall), CALL(exit), CALL(exit_group),

	/* What libc and OpenSSL ask */
	CALL(clock_gettime), CALL(getrandom), CALL(getpid), CALL(gettid), CALL(uname),
	CALL(getuid), CALL(geteuid), CALL(getgid), CALL(getegid), CALL(sysinfo),

#ifdef TURRET_SANITIZED
	CALL(sched_getaffinity), CALL(sigaltstack), CALL(prlimit64), CALL(open), CALL(readlink),
	CALL(rt_sigreturn),
#endif
};
/* clang-format on */

static void allow_reading(int ruleset, const char *path)
{
	scoped_fd int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;

	landlock_allow(ruleset, fd, RIGHT_READ_FILE | RIGHT_READ_DIR);
}

/* A change of network replaces resolv.conf, so only a right to its folder lasts. Root gets none to
 * /etc, where it could read the machine's keys. */
static void allow_future_resolv_conf(int ruleset)
{
	scoped_free char *path = realpath("/etc/resolv.conf", NULL);
	scoped_free char *folder = path ? path_parent(path) : NULL;

	if (folder && (geteuid() || strcmp(folder, "/etc") != 0))
		allow_reading(ruleset, folder);
}

static void restrict_paths(void)
{
	int ruleset = landlock_begin(RIGHT_TCP_CONNECT);

	/* The host side has told the user; see landlock_check(). */
	if (ruleset < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(readable); i++)
		allow_reading(ruleset, readable[i]);
	allow_reading(ruleset, getenv("SSL_CERT_FILE"));
	allow_reading(ruleset, getenv("SSL_CERT_DIR"));
	allow_future_resolv_conf(ruleset);
	landlock_enforce(ruleset);
}

static void restrict_calls(void)
{
	/* ENOSYS, so that libc falls back from calls that are newer than this list. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int error = filter ? 0 : -ENOMEM;

	for (size_t i = 0; !error && i < ARRAY_SIZE(calls); i++)
		error = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, calls[i].number,
					       calls[i].test.op ? 1 : 0, &calls[i].test);
	error = error ?: seccomp_load(filter);
	if (error)
		die("cannot jail the gateway with seccomp: %s", strerror(-error));
	seccomp_release(filter);
}

void gateway_jail(void)
{
	privileges_drop();
	restrict_paths();
	restrict_calls();
}
