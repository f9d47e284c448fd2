#include "base/landlock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/close_range.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"

enum { ASK_VERSION = 1, RULE_PATH_BENEATH = 1 };

struct ruleset {
	uint64_t file_rights, network_rights, scopes;
};

struct path_rule {
	uint64_t rights;
	int32_t fd;
} __attribute__((packed));

static uint64_t known_file_rights;

static no_return void fail(void)
{
	die("cannot jail %s with Landlock: %m", program_invocation_short_name);
}

void privileges_drop(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, none))
		die("cannot drop the privileges of %s: %m", program_invocation_short_name);
}

static void close_all(unsigned flags)
{
	if (!syscall(SYS_close_range, 3, ~0U, flags))
		return;

	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		die("cannot list the open descriptors in /proc/self/fd: %m");
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd <= STDERR_FILENO || fd == dirfd(folder))
			continue;
		if (flags & CLOSE_RANGE_CLOEXEC)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
		else
			close(fd);
	}
	closedir(folder);
}

void close_all_on_exec(void)
{
	close_all(CLOSE_RANGE_CLOEXEC);
}

void close_all_now(void)
{
	close_all(0);
}

int landlock_version(void)
{
	long version = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);

	return version < 0 ? -errno : (int)version;
}

void landlock_check(bool required)
{
	if (landlock_version() > 0)
		return;
	if (required)
		die("the jail is required, and Landlock is not available; see 'turret doctor'");
	fputs("turret: without Landlock the second wall is weaker; see 'turret doctor'\n", stderr);
}

int landlock_begin(uint64_t tcp_rights)
{
	int version = landlock_version();

	if (version < 1)
		return -1;

	int file_rights = version >= 5 ? 16 : version >= 3 ? 15 : version >= 2 ? 14 : 13;
	const struct ruleset denied = {
		.file_rights = (1U << file_rights) - 1,
		.network_rights =
			version >= 4 ? (RIGHT_TCP_BIND | RIGHT_TCP_CONNECT) & ~tcp_rights : 0,
		.scopes = version >= 6 ? 0x3 : 0, /* abstract sockets and signals */
	};
	int ruleset = (int)syscall(SYS_landlock_create_ruleset, &denied, sizeof(denied), 0);

	if (ruleset < 0)
		fail();
	known_file_rights = denied.file_rights;
	return ruleset;
}

void landlock_allow(int ruleset, int fd, uint64_t rights)
{
	struct path_rule rule = { rights & known_file_rights, fd };

	if (fd < 0 || !syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0))
		return;
	/* A single file takes no right that is about folders. */
	if (errno == EINVAL && (rights & RIGHT_READ_DIR)) {
		rule.rights &= ~RIGHT_READ_DIR;
		if (!syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0))
			return;
	}
	fail();
}

void landlock_enforce(int ruleset)
{
	if (syscall(SYS_landlock_restrict_self, ruleset, 0))
		fail();
	close(ruleset);
}
