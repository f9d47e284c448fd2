/* bench/measure.c - times one job under each contender. They take turns, and so does which of them
 * goes first, so that a slow moment of the machine falls on all alike. */
#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "bench/results.h"

#define START_RUN_FACTOR 10
#define BOOT_RUNS	 3
#define BOOT_TRIES	 4

const char *const mode_names[MODE_COUNT] = { "alone", "busy", "pinned" };
const char *const mode_titles[MODE_COUNT] = { "Alone", "A copy on every processor",
					      "Pinned to one processor" };

struct entrant {
	const struct contender *contender;
	struct command *commands;
	int runs, hung;
	double *wall, *processor; /* the first of each is the cold run's */
	const char *error;
};

struct race {
	const struct job *job;
	int copies, count;
	struct entrant entrants[CONTENDER_COUNT];
	char *expected;
};

static cpu_set_t processors(void)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "cannot tell which processors there are");
	return set;
}

int processor_count(void)
{
	cpu_set_t set = processors();

	return CPU_COUNT(&set);
}

const char *workspace_of(int copy)
{
	return format("%s/work%d", setting.scratch, copy);
}

static void *zeroed(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(1, "cannot keep the results");
	return memory;
}

static void enter(struct race *race, const struct contender *contender, int runs)
{
	struct entrant *entrant = &race->entrants[race->count++];
	const struct job *job = race->job;

	if (contender->traits & ONLY_IN_START)
		runs = BOOT_RUNS;
	else if (job->kind == JOB_START)
		runs *= START_RUN_FACTOR;
	entrant->contender = contender;
	entrant->runs = runs;
	entrant->wall = zeroed(runs + 1, sizeof(double));
	entrant->processor = zeroed(runs + 1, sizeof(double));
	entrant->commands = zeroed(race->copies, sizeof(struct command));
	for (int copy = 0; copy < race->copies; copy++) {
		const char *folder = workspace_of(copy);

		if (job->workspace)
			folder = format("%s/%s", folder, job->workspace);
		entrant->commands[copy] = contender_command(contender, job, folder);
	}
}

static void reset(const struct race *race, const struct entrant *entrant)
{
	const struct job undo = { .argv = { "/bin/sh", "-c", race->job->reset } };
	const struct contender *by =
		entrant->contender->keeps_files ? entrant->contender : contenders;

	for (int copy = 0; race->job->reset && copy < race->copies; copy++) {
		struct command command =
			contender_command(by, &undo, entrant->commands[copy].folder);

		execute_or_exit(&command);
	}
}

static const char *fault_in(struct race *race, const struct outcome *outcome)
{
	if (outcome->timed_out)
		return "it does not end";
	if (outcome->status)
		return format("wait status %#x: %.400s", outcome->status, outcome->err);
	if (!race->expected && !(race->expected = strdup(outcome->out)))
		err(1, "cannot keep a job's output");
	if (strcmp(outcome->out, race->expected) != 0)
		return format("it prints \"%.200s\", and not \"%.200s\"", outcome->out,
			      race->expected);
	return NULL;
}

static void run_once(struct race *race, struct entrant *entrant, int round)
{
	const struct contender *contender = entrant->contender;
	int tries = contender->traits & ONLY_IN_START ? BOOT_TRIES : 1;

	if (contender->before)
		contender->before(entrant->commands->folder, !round);

	struct outcome outcome = execute(entrant->commands, race->copies);

	for (; outcome.timed_out && --tries; entrant->hung++) {
		outcome_free(&outcome);
		outcome = execute(entrant->commands, race->copies);
	}
	reset(race, entrant);
	entrant->error = fault_in(race, &outcome);
	entrant->wall[round] = outcome.milliseconds;
	entrant->processor[round] = outcome.processor_milliseconds;
	if (race->job->kind == JOB_CALL)
		entrant->wall[round] = strtod(outcome.err, NULL) / 1e6;
	outcome_free(&outcome);
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double median(double *values, int count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static json_t *summarize(const struct race *race, struct entrant *entrant)
{
	double *wall = entrant->wall + 1, middle = median(wall, entrant->runs);
	const struct entrant *native = race->entrants;

	if (entrant->error || native->error)
		return json_pack("{ss}", "error", "it failed");

	json_t *times = json_pack(
		"{sf sf sf sf sf si}", "median_ms", middle, "low_ms", wall[entrant->runs / 4],
		"high_ms", wall[entrant->runs - 1 - entrant->runs / 4], "first_ms",
		entrant->wall[0], "ratio", middle / median(native->wall + 1, native->runs), "runs",
		entrant->runs);

	if (race->job->kind != JOB_CALL)
		json_object_set_new(times, "processor_ms",
				    json_real(median(entrant->processor + 1, entrant->runs)));
	if (entrant->hung)
		json_object_set_new(times, "hung", json_integer(entrant->hung));
	return times;
}

static void run_race(struct race *race)
{
	for (int round = 0; round <= race->entrants->runs && !race->entrants->error; round++) {
		for (int turn = 0; turn < race->count; turn++) {
			struct entrant *entrant = &race->entrants[(round + turn) % race->count];

			if (entrant->error || round > entrant->runs)
				continue;
			run_once(race, entrant, round);
			if (entrant->error)
				warnx("%s, %s: %s", race->job->name, entrant->contender->title,
				      entrant->error);
		}
	}
}

static void pin_to_first(const cpu_set_t *all)
{
	cpu_set_t one;
	int first = 0;

	while (!CPU_ISSET(first, all))
		first++;
	CPU_ZERO(&one);
	CPU_SET(first, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

json_t *measure(const struct job *job, enum mode mode, int runs)
{
	struct race race = { .job = job, .copies = mode == MODE_BUSY ? processor_count() : 1 };
	cpu_set_t all = processors();
	json_t *times = json_object();

	for (const struct contender *at = contenders; at < contenders + CONTENDER_COUNT; at++) {
		if (contender_runs(at, job) && (mode == MODE_ALONE || at->traits & IN_EVERY_MODE))
			enter(&race, at, runs);
	}
	if (mode == MODE_PINNED)
		pin_to_first(&all);
	run_race(&race);
	sched_setaffinity(0, sizeof(all), &all);

	for (struct entrant *at = race.entrants; at < race.entrants + race.count; at++)
		json_object_set_new(times, at->contender->name, summarize(&race, at));
	for (struct entrant *at = race.entrants; at < race.entrants + race.count; at++) {
		free(at->commands);
		free(at->wall);
		free(at->processor);
	}
	free(race.expected);
	return times;
}
