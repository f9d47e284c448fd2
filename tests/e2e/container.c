/* Turret in a real container, without a capability and under a profile like Docker's default. */
#include "tests/e2e/walls.h"

__asm__(".pushsection .rodata\n"
	"container_run: .incbin \"tests/e2e/container/run.sh\"\n.byte 0\n"
	"container_job: .incbin \"tests/e2e/container/job.sh\"\n.byte 0\n"
	".popsection");
extern const char container_run[], container_job[];

/* Tries an empty job, once, and gives the last line of its failure. */
static const char *container_obstacle(void)
{
	static char why[512] = "no container can be started here: ";
	static int status = -1;
	size_t start = strlen(why);

	if (status == -1 && !setenv("CONTAINER_RUN", container_run, 1)) {
		/* NOLINTNEXTLINE(cert-env33-c) */
		FILE *said =
			popen("JOB=: TURRET_FOLDER=/usr/bin sh -c \"$CONTAINER_RUN\" 2>&1", "r");

		while (said && fgets(why + start, (int)(sizeof(why) - start), said))
			why[strcspn(why, "\n")] = '\0';
		status = !said || pclose(said);
		unsetenv("CONTAINER_RUN");
	}
	return status ? why : NULL;
}

static void run_job(const char *platform)
{
	test_write_file("run.sh", container_run);
	test_write_file("job.sh",
			test_format("export TURRET_PLATFORM=%s\n%s", platform, container_job));
	ck_assert_output(
		test_format("CapPrm:\t0000000000000000\nCapBnd:\t0000000000000000\nSeccomp:\t2\n"
			    "no namespaces\n%s True True io_uring: False\n"
			    "const int letter = 'a';\n"
			    "-const int letter = 'a';\n+const int letter = 'b';\n"
			    "const int letter = 'b';\n## fix\nfix\nstart\n"
			    "hello\nno other way\n",
			    platform),
		"JOB=$(cat job.sh) TURRET_FOLDER=%s TMPDIR=$PWD sh run.sh",
		shell_quote(plain_folder()));
}

TEST_UNLESS(the_job_passes_on_the_seccomp_platform, container_obstacle)
{
	run_job("seccomp");
}

TEST_UNLESS(the_job_passes_on_the_ptrace_platform, container_obstacle)
{
	run_job("ptrace");
}
