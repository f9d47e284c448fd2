/* host/doctor/features.c - what the host offers. A kernel's version says little about that, as a
 * container's profile or a boot option can take anything away, so each feature is used. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/doctor/doctor.h"

/* Newer than many systems' headers. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP	1UL

/* The probes return 0 or an errno. Each runs in a process of its own. */

static int install_filter(unsigned flags)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	const struct sock_fprog program = { 1, &allow };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return -1;
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static int probe_seccomp(void)
{
	return install_filter(0) < 0 ? errno : 0;
}

static int probe_notification(void)
{
	int listener = install_filter(SECCOMP_FILTER_FLAG_NEW_LISTENER);
	struct seccomp_notif_addfd addition = { .srcfd = listener };

	if (listener >= 0)
		ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
	/* There is no notification to add a descriptor to. */
	return errno == ENOENT ? 0 : errno;
}

static int probe_sync_wake_up(void)
{
	int listener = install_filter(SECCOMP_FILTER_FLAG_NEW_LISTENER);

	return listener < 0 || ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP) ? errno : 0;
}

static int try_on_child(bool (*attempt)(pid_t child))
{
	pid_t child = fork();

	if (!child) {
		pause();
		_exit(0);
	}
	if (child < 0)
		return errno;

	int error = attempt(child) ? 0 : errno;

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return error;
}

static bool seize(pid_t child)
{
	return !ptrace(PTRACE_SEIZE, child, 0, 0);
}

static int probe_ptrace(void)
{
	return try_on_child(seize);
}

static bool copy_both_ways(pid_t child)
{
	static char byte;
	const struct iovec place = { &byte, 1 };

	return process_vm_readv(child, &place, 1, &place, 1, 0) == 1 &&
	       process_vm_writev(child, &place, 1, &place, 1, 0) == 1;
}

static int probe_process_vm(void)
{
	return try_on_child(copy_both_ways);
}

static int probe_io_uring(void)
{
	struct io_uring_params parameters = { 0 };

	return syscall(SYS_io_uring_setup, 1, &parameters) < 0 ? errno : 0;
}

#define ALLOW_TRACING \
	"allow it in the container's seccomp profile, and set kernel.yama.ptrace_scope to 0 or 1"

static const struct feature {
	const char *name;
	int (*probe)(void);
	const char *use, *mend;
} features[] = {
	{ "seccomp", probe_seccomp, "every box needs it",
	  "use a kernel with CONFIG_SECCOMP_FILTER, and allow seccomp in the container's profile" },
	{ "process_vm", probe_process_vm, "every box needs it", ALLOW_TRACING },
	{ "notification", probe_notification, "the seccomp platform needs it",
	  "use Linux 5.9 or later, outside any process that holds a seccomp listener" },
	{ "sync_wake_up", probe_sync_wake_up, "it only makes the seccomp platform faster",
	  "use Linux 6.6 or later" },
	{ "ptrace", probe_ptrace, "the ptrace platform needs it", ALLOW_TRACING },
	{ "io_uring", probe_io_uring, "the gateway uses epoll in its absence",
	  "nothing is needed; containers refuse it as a rule" },
};

/* A profile may kill where another gives an error. */
static int run_probe(int (*probe)(void))
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(probe());
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static void add_landlock(json_t *section)
{
	int version = landlock_version();

	if (version > 0)
		finding_add(section, "landlock", true, NULL, "version %d", version);
	else if (version == -EOPNOTSUPP)
		finding_add(section, "landlock", false,
			    "add landlock to the lsm= list on the kernel's command line",
			    "in the kernel, but switched off");
	else
		finding_add(section, "landlock", false,
			    "use Linux 5.13 or later with CONFIG_SECURITY_LANDLOCK, and allow the "
			    "three landlock_ calls in the container's seccomp profile",
			    "%s", strerror(-version));
}

json_t *features_probe(void)
{
	json_t *section = json_object();

	for (const struct feature *at = features; at < features + ARRAY_SIZE(features); at++) {
		int error = run_probe(at->probe);

		if (error)
			finding_add(section, at->name, false, at->mend, "%s; %s",
				    error == EBUSY ? "a parent process holds the listener"
						   : strerror(error),
				    at->use);
		else
			finding_add(section, at->name, true, NULL, "%s", at->use);
	}
	add_landlock(section);
	return section;
}
