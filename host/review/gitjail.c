#include "host/review/gitjail.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/policy/options.h"

#define MAX_SECONDS 300
#define MAX_MEMORY  (4 * GIB)

/* clang-format off */
static const int calls[] = {
	/* Files that it has opened for reading, and the answer */
	SYS_read, SYS_pread64, SYS_write, SYS_lseek, SYS_getdents64, SYS_close, SYS_fstat,
	SYS_newfstatat, SYS_stat, SYS_lstat, SYS_access,
	/* Memory, and what libc and libgit2 ask */
	SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise, SYS_brk, SYS_futex, SYS_getrandom,
	SYS_clock_gettime, SYS_sysinfo, SYS_exit_group,
#ifdef TURRET_SANITIZED
	SYS_sigaltstack,
#endif
};
/* clang-format on */

static void limit(int resource, rlim_t most)
{
	struct rlimit old;

	if (getrlimit(resource, &old))
		_exit(EXIT_TURRET);
	most = min(most, old.rlim_cur);
	if (setrlimit(resource, &(struct rlimit){ most, most }))
		_exit(EXIT_TURRET);
}

static void keep_only(int answer_fd)
{
	if (dup2(answer_fd, STDOUT_FILENO) < 0)
		_exit(EXIT_TURRET);
	close(STDIN_FILENO);
	closefrom(STDERR_FILENO);
}

bool gitjail_checked;

void gitjail_check(void)
{
	if (!gitjail_checked && landlock_version() < 1)
		landlock_check(policy_file_requires_jail());
	gitjail_checked = true;
}

void gitjail_enter(int scratch_fd, int objects_fd, int answer_fd)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int ruleset = landlock_begin(0);

	before_dying = NULL;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	limit(RLIMIT_CORE, 0);
	limit(RLIMIT_CPU, MAX_SECONDS);
#ifndef TURRET_SANITIZED
	limit(RLIMIT_DATA, MAX_MEMORY);
#endif
	privileges_drop();
	if (ruleset >= 0) {
		landlock_allow(ruleset, scratch_fd, RIGHT_READ_FILE | RIGHT_READ_DIR);
		landlock_allow(ruleset, objects_fd, RIGHT_READ_FILE | RIGHT_READ_DIR);
		landlock_enforce(ruleset);
	}
	keep_only(answer_fd);

	bool failed = !filter || seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_openat, 1,
						  SCMP_A2(SCMP_CMP_MASKED_EQ,
							  O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));

	for (size_t i = 0; !failed && i < ARRAY_SIZE(calls); i++)
		failed = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	if (failed || seccomp_load(filter))
		_exit(EXIT_TURRET);
}
