/* The manual's commands for Docker, skopeo and Kubernetes, with those programs themselves.
 * TURRET_TEST_TOOLS names the folder that tests/tools-install has filled. */
#include "tests/e2e/oci/fixture.h"

#define SECONDS 400

static const char *docker_obstacle(void)
{
	if (!getenv("TURRET_TEST_TOOLS"))
		return "it has a pass of its own, with --full";
	return apart_obstacle();
}

static const char *kubernetes_obstacle(void)
{
	const char *obstacle = docker_obstacle();

	if (obstacle)
		return obstacle;
	if (access(test_format("%s/kubelet", getenv("TURRET_TEST_TOOLS")), X_OK))
		return "Kubernetes takes micromamba to install";
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2 || sysconf(_SC_PHYS_PAGES) * getpagesize() < 5L << 30)
		return "the Job asks for two processors and 4 GiB";
	return NULL;
}

static const char *run(const char *script)
{
	root_make();
	scripts_unpack();
	return shell("PATH=%s:$PATH APART_SECONDS=%d sh apart.sh sh %s 2>&1",
		     shell_quote(getenv("TURRET_TEST_TOOLS")), SECONDS - 20, script)
		.out;
}

TEST_UNLESS_TIMEOUT(boxes_run_on_the_archives_of_docker_and_skopeo, docker_obstacle, SECONDS)
{
	const char *said = run("docker.sh archives");

	ck_assert_str_eq(said, "npm test\nnpm test\n");
}

TEST_UNLESS_TIMEOUT(a_box_runs_in_docker_or_says_what_to_allow, docker_obstacle, SECONDS)
{
	const char *said = run("docker.sh boxes");

	ck_assert_str_eq(said, "turret\nstatus 3\n");
}

TEST_UNLESS_TIMEOUT(docker_runs_containers, docker_obstacle, SECONDS)
{
	const char *said = run("docker.sh containers");

	ck_assert_str_eq(said, "in\nbox\nturret\nstatus 7\nkept\nnew\nstatus 127\n" ON_TERMINAL
			       "status 137\nhello\nhello\nhello\ncopied\n5\nstatus 4\n"
			       "server\nserver\nserver\n3\nserving\nstopping\nleft: 0\n");
}

TEST_UNLESS_TIMEOUT(kubernetes_runs_the_example_job, kubernetes_obstacle, SECONDS)
{
	const char *said = run("kubernetes.sh");

	ck_assert_str_eq(said,
			 "runtimeclass.node.k8s.io/turret created\nsecret/anthropic created\n"
			 "job.batch/fix-the-tests created\n"
			 "job.batch/fix-the-tests condition met\n"
			 "turret\n1000\nMake the failing tests pass.\na placeholder\nwaiting\n"
			 "fixed\nrecorded\n");
}
