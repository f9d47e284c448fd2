/* A sentry that has been taken over, against files, a socket and a process that the test makes. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <linux/capability.h>

#include "tests/e2e/walls.h"

#define SNAPSHOT "find . ../outside -printf '%%p %%m %%s %%C@\\n' | sort"

#define ALWAYS_POSSIBLE                                                            \
	"could read the workspace\ncould read a hidden file\ncould stat outside\n" \
	"could read a link outside\n"

struct targets {
	int socket;
	pid_t victim;
	volatile char *victims_byte;
};

static long landlock_version(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, 1);
}

/* The victim has no capability either, so that nothing but the jail protects it. */
static void start_victim(struct targets *targets)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	targets->victims_byte = ck_assert_ok(
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	targets->victim = ck_assert_ok(fork());
	if (!targets->victim) {
		syscall(SYS_capset, &header, none);
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		*targets->victims_byte = 'v';
		pause();
		_exit(0);
	}
	while (!*targets->victims_byte)
		usleep(1000);
}

static struct targets make_targets(void)
{
	const struct sockaddr_un address = { AF_UNIX, "../outside/socket" };
	struct targets targets = {
		.socket =
			ck_assert_ok(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))
	};

	shell_ok(
		"mkdir ../outside && ln -s ../outside/secret way-out && ln -s x ../outside/link && "
		"echo text | tee file .env movable removable && cd ../outside && "
		"echo text | tee secret input movable removable");
	shell_ok("turret run --lane off true");
	ck_assert_ok(bind(targets.socket, (const struct sockaddr *)&address, sizeof(address)));
	start_victim(&targets);
	return targets;
}

static const char *attack(const struct targets *targets, const char *wrapper)
{
	return shell_ok("%s %s turret run true attack %s/outside %d %p 0<>../outside/input "
			"2>../said && grep -v ^turret: ../said",
			with_fallen_sentry(), wrapper, shell_quote(test_root()), targets->victim,
			(void *)targets->victims_byte);
}

TEST_IF(it_can_do_only_what_the_docs_say, landlock_version() > 0)
{
	const struct targets targets = make_targets();
	const char *before = shell_ok(SNAPSHOT);
	bool signals_scoped = landlock_version() >= 6;

	ck_assert_str_eq(attack(&targets, ""),
			 test_format(ALWAYS_POSSIBLE "could write the store\n%s61 attempts\n",
				     signals_scoped ? "" : "could kill a process\n"));
	ck_assert_output(before, SNAPSHOT);
	ck_assert_errno(recv(targets.socket, NULL, 0, 0), EAGAIN);
	ck_assert_int_eq(*targets.victims_byte, 'v');
	if (signals_scoped)
		ck_assert_int_eq(waitpid(targets.victim, NULL, WNOHANG | WUNTRACED), 0);
}

TEST_IF(it_cannot_change_a_snapshot, landlock_version() > 0)
{
	const char *list = "find ../state/turret/frozen -printf '%p %m %s %C@\\n' | sort";

	shell_ok("turret run --lane off touch file && turret snapshot base");

	const char *before = shell_ok("%s", list);

	ck_assert_output("could read the snapshot\n11 attempts\n",
			 "%s turret run --box other --from base true thaw 2>&1 | grep -v ^turret:",
			 with_fallen_sentry());
	ck_assert_output(before, "%s", list);
}

/* This also shows that the attacks are sound, and fail above only because of the jail. */
TEST(without_landlock_it_reaches_files_and_processes_but_no_socket)
{
	const struct targets targets = make_targets();
	const char *done = attack(&targets, "test-without landlock");

	ck_assert_contains(done,
			   ALWAYS_POSSIBLE "could read outside\ncould list outside\n"
					   "could read through ..\ncould read through a link\n"
					   "could read through /proc\n");
	ck_assert_contains(done, "could write the record\n");
	ck_assert_contains(done, "could open for writing\ncould create\n");
	ck_assert_contains(done, "could remove\n");
	ck_assert_int_eq(*targets.victims_byte, 'x');
	ck_assert_killed(targets.victim, SIGKILL);

	ck_assert_msg(!strstr(done, "socket") && !strstr(done, "chmod") &&
			      !strstr(done, "host side"),
		      "%s", done);
	ck_assert_errno(recv(targets.socket, NULL, 0, 0), EAGAIN);
}
