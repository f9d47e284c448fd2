/* sentry/jail.c - what the sentry may still touch, should a guest take it over. */
#include "sentry/jail.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/seccomp/filters.h"

/* Landlock's interface, which is newer than many systems' headers. */
enum {
	RIGHT_EXECUTE = 1 << 0,
	RIGHT_WRITE_FILE = 1 << 1,
	RIGHT_READ_FILE = 1 << 2,
	RIGHT_READ_DIR = 1 << 3,
	RIGHT_REMOVE_FILE = 1 << 5,
	RIGHT_MAKE_REGULAR = 1 << 8,
	RIGHT_TRUNCATE = 1 << 14,
};
enum { ASK_VERSION = 1, RULE_PATH_BENEATH = 1 };

struct ruleset {
	uint64_t file_rights, network_rights, scopes;
};

struct path_rule {
	uint64_t rights;
	int32_t fd;
} __attribute__((packed));

/* Everything that this version of Landlock can deny. */
static struct ruleset all_of(long version)
{
	int file_rights = version >= 5 ? 16 : version >= 3 ? 15 : version >= 2 ? 14 : 13;

	return (struct ruleset){
		.file_rights = (1U << file_rights) - 1,
		.network_rights = version >= 4 ? 0x3 : 0, /* TCP bind and connect */
		.scopes = version >= 6 ? 0x3 : 0,	  /* abstract sockets and signals */
	};
}

static void allow(int ruleset, int fd, uint64_t rights)
{
	struct path_rule rule = { rights, fd };

	if (fd < 0 || !syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0))
		return;
	/* A single file takes no right that is about folders. */
	if (errno == EINVAL && (rights & RIGHT_READ_DIR)) {
		rule.rights &= ~RIGHT_READ_DIR;
		if (!syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0))
			return;
	}
	die("cannot jail the sentry with Landlock: %s", strerror(errno));
}

static void restrict_paths(const struct boot *boot)
{
	long version = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);

	if (version < 1) {
		fputs("turret: this kernel has no Landlock, so the wall around the sentry is weaker\n",
		      stderr);
		return;
	}

	struct ruleset all = all_of(version);
	scoped_fd int ruleset = (int)syscall(SYS_landlock_create_ruleset, &all, sizeof(all), 0);

	for (size_t i = 0; i < boot->view_count; i++) {
		if (boot->view[i].kind == VIEW_GRAFT)
			allow(ruleset, boot->view[i].fd, RIGHT_READ_FILE | RIGHT_READ_DIR);
	}
	allow(ruleset, boot->store_fd,
	      RIGHT_READ_FILE | RIGHT_READ_DIR | RIGHT_WRITE_FILE | RIGHT_MAKE_REGULAR |
		      RIGHT_REMOVE_FILE | (RIGHT_TRUNCATE & all.file_rights));
	allow(ruleset, boot->lane_cache_fd, RIGHT_READ_FILE);
	allow(ruleset, boot->stub_fd, RIGHT_READ_FILE | RIGHT_EXECUTE);
	if (syscall(SYS_landlock_restrict_self, ruleset, 0))
		die("cannot jail the sentry with Landlock: %s", strerror(errno));
}

void jail_confine_files(const struct boot *boot)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* The first also keeps root from regaining any when it executes the stub. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, none))
		die("cannot drop the sentry's privileges: %s", strerror(errno));
	restrict_paths(boot);
}

void jail_confine_calls(void)
{
	const struct sock_fprog program = { ARRAY_SIZE(sentry_filter),
					    (struct sock_filter *)sentry_filter };

	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
		die("cannot jail the sentry with seccomp: %s", strerror(errno));
}
