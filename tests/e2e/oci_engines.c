/* turret-oci under Podman, containerd and containerd's CRI, each with the shipped configuration. */
#include "tests/e2e/oci/fixture.h"

static const char *run_part(const char *engine, const char *part)
{
	root_make();
	scripts_unpack();
	return shell("sh apart.sh sh %s.sh %s 2>&1", engine, part).out;
}

TEST_UNLESS(podman_runs_commands, apart_obstacle)
{
	const char *said = run_part("podman", "commands");

	ck_assert_str_eq(said, "in\nbox\nturret\nstatus 7\nkept\nnew\n"
			       "status 127\nstatus 126\n" ON_TERMINAL "status 137\n"
			       "trust-annotations\n1\n");
}

TEST_UNLESS(podman_keeps_a_server, apart_obstacle)
{
	const char *said = run_part("podman", "server");

	ck_assert_str_eq(said, "hello\nhello\ncopied\n5\nstatus 4\nstatus 127\n" ON_TERMINAL
			       "server\npaused\nserver\n"
			       "server\n3\nserving\nstopping\n"
			       "sleeper\n137\nleft: 0\n");
}

TEST_UNLESS(containerd_runs_tasks, apart_obstacle)
{
	const char *said = run_part("containerd", "tasks");

	ck_assert_str_eq(said, "turret\nstatus 7\nkept\nexecutable file not found\n" ON_TERMINAL
			       "status 137\nhello\nhello\nstatus 4\nPAUSED\n"
			       "serving\nstopping\nexit code 3\nexit code 137\nleft: 0\n");
}

TEST_UNLESS(a_pod_has_two_containers_that_talk_over_localhost, apart_obstacle)
{
	const char *said = run_part("containerd", "pod");

	ck_assert_str_eq(said, "['pod-name', 'turret', 'hello'] 5\nb'hello\\n'\n"
			       "has the key: False has a placeholder: True 4\n"
			       "['serving', 'stopping'] 3\nleft: 0\n");
}
