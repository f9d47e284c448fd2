/* sentry/jail.c - what the sentry may still touch, should a guest take it over. */
#include "sentry/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "platform/platform.h"
#include "platform/seccomp/filters.h"

static void restrict_paths(const struct boot *boot)
{
	int ruleset = landlock_begin(0);

	/* The host side has told the user; see landlock_check(). */
	if (ruleset < 0)
		return;
	for (size_t i = 0; i < boot->view_count; i++) {
		if (boot->view[i].kind == VIEW_GRAFT)
			landlock_allow(ruleset, boot->view[i].fd, RIGHT_READ_FILE | RIGHT_READ_DIR);
	}
	landlock_allow(ruleset, boot->store_fd,
		       RIGHT_READ_FILE | RIGHT_READ_DIR | RIGHT_WRITE_FILE | RIGHT_MAKE_REGULAR |
			       RIGHT_REMOVE_FILE | RIGHT_TRUNCATE);
	if (boot->base_fd > BOOT_FD)
		landlock_allow(ruleset, boot->base_fd, RIGHT_READ_FILE);
	landlock_allow(ruleset, boot->lane_cache_fd, RIGHT_READ_FILE);
	landlock_allow(ruleset, boot->stub_fd, RIGHT_READ_FILE | RIGHT_EXECUTE);
	landlock_enforce(ruleset);
}

void jail_confine_files(const struct boot *boot)
{
	privileges_drop();
	close_all_on_exec();
	restrict_paths(boot);
}

static void install_filter(const struct sock_filter *code, unsigned short length)
{
	const struct sock_fprog program = { length, (struct sock_filter *)code };

	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
		die("cannot jail the sentry with seccomp: %s", strerror(errno));
}

void jail_confine_calls(void)
{
	if (platform_kind() == PLATFORM_PTRACE)
		install_filter(tracing_sentry_filter, ARRAY_SIZE(tracing_sentry_filter));
	else
		install_filter(sentry_filter, ARRAY_SIZE(sentry_filter));
}

/* glibc 2.39 went back to the call of this name, and the filter has only the other. */
int fstat(int fd, struct stat *buf)
{
	if (fd >= 0)
		return fstatat(fd, "", buf, AT_EMPTY_PATH);
	errno = EBADF;
	return -1;
}
