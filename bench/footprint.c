/* bench/footprint.c - what a sandbox takes while it waits: idle, and holding many things. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/results.h"

#define SETTLE_SECONDS 2
#define IDLE_SECONDS   2
#define GROWTH_FACTOR  10

struct footprint {
	double kilobytes, processor_nanos;
};

struct holder {
	int input;
	double nanos;
};

/* The number after `label` at the start of a line, or 0. */
static double number_in(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	double number = 0;
	char line[256];

	if (!file)
		return 0;
	while (!number && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, label, strlen(label)))
			number = strtod(line + strlen(label), NULL);
	}
	fclose(file);
	return number;
}

static void add_descendants(struct footprint *sum, const char *thread);

static void add_process(struct footprint *sum, long pid, bool itself)
{
	glob_t threads;

	if (glob(format("/proc/%ld/task/*", pid), 0, NULL, &threads))
		return;
	if (itself)
		sum->kilobytes += number_in(format("/proc/%ld/smaps_rollup", pid), "Pss:");
	for (char **thread = threads.gl_pathv; *thread; thread++) {
		if (itself)
			sum->processor_nanos += number_in(format("%s/schedstat", *thread), "");
		add_descendants(sum, *thread);
	}
	globfree(&threads);
}

static void add_descendants(struct footprint *sum, const char *thread)
{
	FILE *children = fopen(format("%s/children", thread), "re");
	char pid[16];

	if (!children)
		return;
	while (fscanf(children, "%15s", pid) == 1)
		add_process(sum, strtol(pid, NULL, 10), true);
	fclose(children);
}

/* Of all that the benchmark has started. */
static struct footprint footprint_now(void)
{
	struct footprint sum = { 0 };

	add_process(&sum, getpid(), false);
	return sum;
}

double memory_of_descendants(void)
{
	return footprint_now().kilobytes / 1024;
}

double memory_available(void)
{
	return number_in("/proc/meminfo", "MemAvailable:") / 1024;
}

/* Returns once the probe holds them. `nanos` is 0 if it has failed. */
static struct holder hold(const struct contender *contender, const char *kind, int count)
{
	const struct job job = { .argv = { "./probe", "hold", kind, format("%d", count) } };
	struct command command = contender_command(contender, &job, workspace_of(0));
	char answer[32] = "";
	int in[2], out[2];

	if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC))
		err(1, "cannot make a pipe");
	command_start(&command, in[0], out[1], STDERR_FILENO);
	close(in[0]);
	close(out[1]);
	if (read(out[0], answer, sizeof(answer) - 1) < 0)
		err(1, "cannot hear from %s", contender->title);
	close(out[0]);
	return (struct holder){ in[1], *answer ? strtod(answer, NULL) + 1 : 0 };
}

static void let_go(struct holder holder)
{
	close(holder.input);
	while (wait(NULL) > 0)
		continue;
}

static json_t *idle_under(const struct contender *contender)
{
	let_go(hold(contender, "files", 0));

	struct holder holder = hold(contender, "files", 0);

	sleep(SETTLE_SECONDS);

	struct footprint before = footprint_now();

	sleep(IDLE_SECONDS);

	struct footprint after = footprint_now();

	let_go(holder);
	if (!holder.nanos)
		return json_pack("{ss}", "error", "it failed");
	return json_pack("{sf sf}", "memory_mb", after.kilobytes / 1024, "processor_ms_per_s",
			 (after.processor_nanos - before.processor_nanos) / 1e6 / IDLE_SECONDS);
}

json_t *measure_idle(void)
{
	json_t *idle = json_object();

	for (const struct contender *at = contenders; at < contenders + CONTENDER_COUNT; at++) {
		if (at->chosen && at->traits & IN_IDLE)
			json_object_set_new(idle, at->name, idle_under(at));
	}
	return idle;
}

/* False if the probe has failed. */
static bool cost_of(const char *kind, int count, double *milliseconds, double *megabytes)
{
	struct holder holder = hold(contender_named("turret"), kind, count);

	*milliseconds = holder.nanos / 1e6;
	*megabytes = memory_of_descendants();
	let_go(holder);
	return holder.nanos;
}

/* The two sizes take turns, so that a slow moment of the machine's falls on both. */
static json_t *growth_of(const char *kind, int count, int runs)
{
	double times[2][runs], sizes[2][runs];

	for (int run = 0; run < runs; run++) {
		if (!cost_of(kind, count, &times[0][run], &sizes[0][run]) ||
		    !cost_of(kind, count * GROWTH_FACTOR, &times[1][run], &sizes[1][run]))
			return json_pack("{ss}", "error", "it failed");
	}
	return json_pack("{s[ii] s[ff] s[ff]}", "count", count, count * GROWTH_FACTOR, "ms",
			 median(times[0], runs), median(times[1], runs), "memory_mb",
			 median(sizes[0], runs), median(sizes[1], runs));
}

json_t *measure_growth(int runs)
{
	let_go(hold(contender_named("turret"), "files", 0));
	return json_pack("{so so so so}", "files", growth_of("files", 10000, runs), "processes",
			 growth_of("processes", 100, runs), "descriptors",
			 growth_of("descriptors", 1500, runs), "watches",
			 growth_of("watches", 5000, runs));
}
