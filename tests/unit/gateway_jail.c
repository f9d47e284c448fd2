#include "host/gateway/jail.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/harness/test.h"

/* Returns the number of the first try that went the wrong way, or 0. */
static int try_everything(void)
{
	int ends[2], tcp = socket(AF_INET, SOCK_STREAM, 0);
	const bool as_it_should[] = {
		tcp >= 0,
		!socketpair(AF_UNIX, SOCK_STREAM, 0, ends),
		open("/etc/hosts", O_RDONLY) >= 0 || errno == ENOENT,
		listen(tcp, 1) && errno == ENOSYS,
		socket(AF_UNIX, SOCK_STREAM, 0) < 0 && errno == ENOSYS,
		socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) && errno == ENOSYS,
		open("file", O_RDONLY) < 0 && errno == EACCES,
		open("file", O_WRONLY) < 0,
		open("new", O_RDONLY | O_CREAT, 0600) < 0,
		unlink("file") < 0,
		syscall(SYS_io_uring_setup, 1, NULL) < 0 && errno == ENOSYS,
		kill(getpid(), 0) && errno == ENOSYS,
		syscall(SYS_execve, "missing", NULL, NULL) && errno == ENOSYS,
	};

	for (size_t i = 0; i < sizeof(as_it_should); i++) {
		if (!as_it_should[i])
			return (int)i + 1;
	}
	return 0;
}

TEST_IF(only_the_network_is_left, syscall(SYS_landlock_create_ruleset, NULL, 0, 1) >= 1)
{
	test_write_file("file", "private");

	pid_t pid = ck_assert_ok(fork());

	if (!pid) {
		gateway_jail();
		syscall(SYS_exit_group, try_everything());
	}
	ck_assert_exits(pid, 0);
}
