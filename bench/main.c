/* bench/main.c - times each job under each contender; docs/performance.md gives the method.
 * usage: benchmark TURRET PREPARE [OPTION...] [JOB...], in an empty folder; see bench/run.
 * A contender is the words put before a job's own. The first has none: it is the yardstick for
 * both time and output. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench/jobs.h"
#include "bench/server.h"

#define MAX_CONTENDERS	 4
#define MAX_PREFIX	 8
#define NETWORK_WORDS	 3
#define MAX_RUNS	 1000
#define START_RUN_FACTOR 10
#define WARM_UP_RUNS	 2

struct contender {
	const char *name;
	const char *prefix[MAX_PREFIX + 1];
	double milliseconds[MAX_RUNS * START_RUN_FACTOR];
	double log_ratio_sum;
};

struct outcome {
	double milliseconds;
	int status;
	char *out;
	char *err;
};

static struct contender contenders[MAX_CONTENDERS] = { { .name = "native" } };
static int contender_count = 1;
static int runs = 7;
static char route[64];
/* With --record-cost: the contenders are native, Turret, and Turret without its record. */
static bool record_cost;
static double record_log_ratio_sum;

static _Noreturn void usage(int status)
{
	FILE *to = status ? stderr : stdout;

	fputs("usage: ./dev bench [--runs N] [--lane on|off|both] [--record-cost] [JOB...]\n\nJobs:\n",
	      to);
	for (const struct job *job = jobs; job->name; job++)
		fprintf(to, "  %-10s%s\n", job->name, job->title);
	exit(status);
}

static double now_in_milliseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static char *read_and_close(FILE *file)
{
	struct stat st;

	if (fstat(fileno(file), &st) < 0)
		err(1, "cannot read a job's output");
	char *text = calloc(1, st.st_size + 1);
	if (!text || pread(fileno(file), text, st.st_size, 0) != st.st_size)
		err(1, "cannot read a job's output");
	fclose(file);
	return text;
}

static struct outcome execute(const char *const argv[])
{
	FILE *out = tmpfile(), *errors = tmpfile();
	posix_spawn_file_actions_t actions;
	struct outcome outcome;
	pid_t pid;

	if (!out || !errors)
		err(1, "cannot make a temporary file");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(errors), STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

	double start = now_in_milliseconds();
	errno = posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	if (errno || waitpid(pid, &outcome.status, 0) < 0)
		err(1, "cannot run %s", argv[0]);
	outcome.milliseconds = now_in_milliseconds() - start;

	/* What the run left in the background, such as the rewriter, must not slow the next. */
	while (wait(NULL) > 0)
		continue;
	posix_spawn_file_actions_destroy(&actions);
	outcome.out = read_and_close(out);
	outcome.err = read_and_close(errors);
	return outcome;
}

static void execute_or_exit(const char *const argv[])
{
	struct outcome outcome = execute(argv);

	if (outcome.status)
		errx(1, "%s fails:\n%s", argv[0], outcome.err);
	free(outcome.out);
	free(outcome.err);
}

/* The first run of a job sets `*expected`. Returns a negative time if this run differs or fails. */
static double run_once(const struct job *job, const struct contender *contender, char **expected)
{
	const char *argv[MAX_PREFIX + NETWORK_WORDS + JOB_MAX_WORDS + 1];
	size_t words = 0;

	for (; contender->prefix[words]; words++)
		argv[words] = contender->prefix[words];
	if (words && job->is_network) {
		argv[words - 1] = "--allow=bench.test";
		argv[words++] = "--env=SERVER=bench.test:80";
		argv[words++] = route;
		argv[words++] = "--";
	}
	memcpy(argv + words, job->argv, sizeof(job->argv));

	struct outcome outcome = execute(argv);
	if (job->reset)
		execute_or_exit((const char *[]){ "/bin/sh", "-c", job->reset, NULL });
	if (!*expected && !(*expected = strdup(outcome.out)))
		err(1, "cannot keep a job's output");
	if (outcome.status || strcmp(outcome.out, *expected) != 0) {
		warnx("%s, %s: wait status %#x\nstderr: %.1000s\nstdout: %.1000s\nexpected: %.1000s",
		      job->name, contender->name, outcome.status, outcome.err, outcome.out,
		      *expected);
		outcome.milliseconds = -1;
	}
	free(outcome.out);
	free(outcome.err);
	return outcome.milliseconds;
}

/* The contenders take turns, and so does which of them goes first. */
static bool measure(const struct job *job, int count)
{
	char *expected = NULL;
	bool good = true;

	for (int round = 0; good && round < WARM_UP_RUNS + count; round++) {
		for (int turn = 0; good && turn < contender_count; turn++) {
			struct contender *contender = &contenders[(round + turn) % contender_count];
			double milliseconds = run_once(job, contender, &expected);

			good = milliseconds >= 0;
			if (round >= WARM_UP_RUNS)
				contender->milliseconds[round - WARM_UP_RUNS] = milliseconds;
		}
	}
	free(expected);
	return good;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median(double *values, int count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static bool counts_in_mean(const struct job *job)
{
	return !job->is_start && !job->is_network;
}

/* Each run is held against its neighbour in time, which cancels the machine's drift. */
static double record_ratio(int count)
{
	static double ratios[MAX_RUNS * START_RUN_FACTOR];

	for (int i = 0; i < count; i++)
		ratios[i] = contenders[1].milliseconds[i] / contenders[2].milliseconds[i];
	return median(ratios, count);
}

static bool print_row(const struct job *job)
{
	int count = job->is_start ? runs * START_RUN_FACTOR : runs;

	if (!measure(job, count)) {
		printf("%-30s%14s\n", job->title, "failed");
		return false;
	}
	double with_record = record_cost ? record_ratio(count) : 1;
	double native = median(contenders[0].milliseconds, count);
	printf("%-30s%11.2f ms", job->title, native);
	for (int i = 1; i < contender_count; i++) {
		double time = median(contenders[i].milliseconds, count);

		printf("%11.2f ms%7.2fx", time, time / native);
		if (job->connections)
			printf(" (%+.2f ms each)", (time - native) / job->connections);
		if (counts_in_mean(job))
			contenders[i].log_ratio_sum += log(time / native);
	}
	if (record_cost)
		printf("   record %+.1f%%", 100 * (with_record - 1));
	if (counts_in_mean(job))
		record_log_ratio_sum += log(with_record);
	putchar('\n');
	return true;
}

static void print_heading(void)
{
	struct utsname host = { 0 };

	uname(&host);
	printf("Linux %s, %ld processors, medians of %d runs\n\n%44s", host.release,
	       sysconf(_SC_NPROCESSORS_ONLN), runs, contenders[0].name);
	for (int i = 1; i < contender_count; i++)
		printf("%22s", contenders[i].name);
	putchar('\n');
}

static void print_mean(int job_count)
{
	printf("\n%-44s", "geometric mean, start and network aside");
	for (int i = 1; i < contender_count; i++)
		printf("%21.2fx", exp(contenders[i].log_ratio_sum / job_count));
	if (record_cost)
		printf("   record %+.1f%%", 100 * expm1(record_log_ratio_sum / job_count));
	putchar('\n');
}

static void add_turret(const char *name, const char *turret, const char *lane, bool record)
{
	const char *prefix[] = { turret,
				 "run",
				 "--rm",
				 "--lane",
				 lane,
				 record ? "--" : "--no-record",
				 record ? NULL : "--" };
	struct contender *contender = &contenders[contender_count++];

	contender->name = name;
	memcpy(contender->prefix, prefix, sizeof(prefix));
}

static void parse_options(int argc, char **argv, const char *turret)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "lane", required_argument, NULL, 'l' },
		{ "record-cost", no_argument, NULL, 'c' },
		{ "runs", required_argument, NULL, 'r' },
		{ 0 },
	};
	const char *lane = "on";

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		if (option == 'l') {
			lane = optarg;
		} else if (option == 'c') {
			record_cost = true;
		} else if (option == 'r') {
			char *end;
			long number = strtol(optarg, &end, 10);

			if (*end || number < 1 || number > MAX_RUNS)
				errx(2, "--runs takes a number from 1 to %d", MAX_RUNS);
			runs = (int)number;
		} else {
			usage(option == 'h' ? 0 : 2);
		}
	}
	if (strcmp(lane, "on") == 0 || strcmp(lane, "both") == 0)
		add_turret("Turret", turret, "on", true);
	if (strcmp(lane, "off") == 0 || strcmp(lane, "both") == 0)
		add_turret("Turret, lane off", turret, "off", true);
	if (contender_count == 1)
		errx(2, "--lane takes on, off or both");
	if (record_cost && contender_count != 2)
		errx(2, "--record-cost takes one lane at a time");
	if (record_cost)
		add_turret("Turret, no record", turret, lane, false);
}

/* Returns a bit for each job that is named, or all bits if none is. */
static unsigned long select_jobs(char **names)
{
	unsigned long selected = 0;

	for (; *names; names++) {
		const struct job *job = jobs;

		while (job->name && strcmp(job->name, *names) != 0)
			job++;
		if (!job->name) {
			warnx("there is no job \"%s\"", *names);
			usage(2);
		}
		selected |= 1UL << (job - jobs);
	}
	return selected ?: ~0UL;
}

static void start_network(void)
{
	char address[32];

	snprintf(address, sizeof(address), "127.0.0.1:%d", server_start());
	snprintf(route, sizeof(route), "--resolve=bench.test:80=%s", address);
	setenv("SERVER", address, 1);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		usage(2);
	const char *turret = argv[1], *prepare = argv[2];

	argv[2] = argv[0];
	parse_options(argc - 2, argv + 2, turret);
	unsigned long selected = select_jobs(argv + 2 + optind);

	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		err(1, "cannot adopt background processes");
	setvbuf(stdout, NULL, _IOLBF, 0);
	execute_or_exit((const char *[]){ prepare, NULL });
	start_network();
	print_heading();

	int in_mean = 0;
	bool good = true;
	for (const struct job *job = jobs; job->name; job++) {
		if (selected & 1UL << (job - jobs)) {
			good &= print_row(job);
			in_mean += counts_in_mean(job);
		}
	}
	if (good && in_mean)
		print_mean(in_mean);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
