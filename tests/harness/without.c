/* tests/harness/without.c - runs a command as on a host that lacks something.
 *
 *   test-without FEATURE[,FEATURE...] COMMAND [ARGUMENT...]
 *
 * A seccomp filter gives the error that an older kernel or a container would. A FEATURE is a name
 * in the table below, or that of any system call, which then gives ENOSYS. Ends with 125 if the
 * feature cannot be taken away. */
#include <asm/prctl.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "platform/seccomp/notify.h"

#define FAILED 125

/* clang-format off */
#define ALWAYS		{ 0 }
#define FLAG(flag)	{ 1, SCMP_CMP_MASKED_EQ, flag, flag }
#define REQUEST(value)	{ 1, SCMP_CMP_MASKED_EQ, 0xffffffff, value }

static const struct refusal {
	const char *feature, *call;
	int error;
	struct scmp_arg_cmp test;
} refusals[] = {
	{ "io_uring", "io_uring_setup", EPERM, ALWAYS },
	{ "io_uring", "io_uring_enter", EPERM, ALWAYS },
	{ "io_uring", "io_uring_register", EPERM, ALWAYS },
	{ "landlock", "landlock_create_ruleset", ENOSYS, ALWAYS },
	{ "landlock", "landlock_add_rule", ENOSYS, ALWAYS },
	{ "landlock", "landlock_restrict_self", ENOSYS, ALWAYS },
	/* Built into the kernel, but left out of `lsm=` */
	{ "landlock-boot", "landlock_create_ruleset", EOPNOTSUPP, ALWAYS },
	{ "ptrace", "ptrace", EPERM, ALWAYS },
	{ "process-vm", "process_vm_readv", EPERM, ALWAYS },
	{ "process-vm", "process_vm_writev", EPERM, ALWAYS },
	/* Before Linux 5.0, 5.9, 5.19 and 6.6 */
	{ "notification", "seccomp", EINVAL, FLAG(SECCOMP_FILTER_FLAG_NEW_LISTENER) },
	{ "addfd", "ioctl", EINVAL, REQUEST(SECCOMP_IOCTL_NOTIF_ADDFD) },
	{ "wait-killable", "seccomp", EINVAL, FLAG(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) },
	{ "sync-wake-up", "ioctl", EINVAL, REQUEST(SECCOMP_IOCTL_NOTIF_SET_FLAGS) },
	/* The stub cannot do without these. */
	{ "wipe-on-fork", "madvise", EINVAL, { 2, SCMP_CMP_EQ, MADV_WIPEONFORK, 0 } },
	{ "set-gs", "arch_prctl", EPERM, { 0, SCMP_CMP_EQ, ARCH_SET_GS, 0 } },
};
/* clang-format on */

static void add(scmp_filter_ctx filter, uint32_t action, const char *call, struct scmp_arg_cmp test)
{
	int number = seccomp_syscall_resolve_name(call);

	if (number < 0)
		errx(FAILED, "'%s' is neither a feature nor a system call", call);
	if (seccomp_rule_add_array(filter, action, number, test.op ? 1 : 0, &test))
		errx(FAILED, "cannot refuse %s", call);
}

static void refuse(scmp_filter_ctx filter, const char *feature)
{
	bool known = false;

	for (const struct refusal *r = refusals; r < refusals + ARRAY_SIZE(refusals); r++) {
		if (strcmp(r->feature, feature) == 0) {
			add(filter, SCMP_ACT_ERRNO(r->error), r->call, r->test);
			known = true;
		}
	}
	if (!known)
		add(filter, SCMP_ACT_ERRNO(ENOSYS), feature, (struct scmp_arg_cmp)ALWAYS);
}

/* A second listener gives EBUSY only while the first is open, and the command may close all that
 * it inherits. So an orphan keeps it, until the command has ended. */
static void keep_listener(int listener)
{
	int parent = (int)syscall(SYS_pidfd_open, getpid(), 0);
	pid_t middle = parent < 0 ? -1 : fork();

	if (middle < 0)
		err(FAILED, "cannot keep the listener");
	if (middle) {
		waitpid(middle, NULL, 0);
		close(parent);
		close(listener);
		return;
	}
	if (!fork()) {
		fd_set ended;

		for (int fd = 0; fd < FD_SETSIZE; fd++) {
			if (fd != parent && fd != listener)
				close(fd);
		}
		FD_ZERO(&ended);
		FD_SET(parent, &ended);
		select(parent + 1, &ended, NULL, NULL, NULL);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	bool listens = false;

	if (argc < 3 || !filter)
		errx(FAILED, "usage: test-without FEATURE[,FEATURE...] COMMAND [ARGUMENT...]");
	seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
	for (char *rest = argv[1], *feature; (feature = strsep(&rest, ","));) {
		/* "listener": another process has the only one, as under WSL2. */
		if (strcmp(feature, "listener") == 0) {
			add(filter, SCMP_ACT_NOTIFY, "tuxcall", (struct scmp_arg_cmp)ALWAYS);
			listens = true;
		} else {
			refuse(filter, feature);
		}
	}
	if (seccomp_load(filter))
		errx(FAILED, "cannot install a seccomp filter");
	if (listens)
		keep_listener(seccomp_notify_fd(filter));
	execvp(argv[2], argv + 2);
	err(127, "%s", argv[2]);
}
