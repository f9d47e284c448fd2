/* bench/sessions.c - many boxes at once: how fast they start, what they take, and what a command
 * costs that joins one. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench/results.h"

#define BOXES	       500
#define JOINS_A_RUN    100
#define SETTLE_SECONDS 2

static double milliseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static struct command order_for(int box, const char *verb)
{
	struct command command = { .folder = workspace_of(0) };

	command_add(&command, format("%s/build/turret", setting.top), verb,
		    format("--box=session-%d", box));
	return command;
}

/* Unlike execute(), this does not wait for what stays in the background. Gives a negative time
 * unless the command succeeds and prints `expected`. */
static double time_of(const struct command *command, const char *expected)
{
	char printed[64] = "";
	int out[2], status = -1, null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0 || pipe2(out, O_CLOEXEC))
		err(1, "cannot make a pipe");

	const double start = milliseconds_now();

	waitpid(command_start(command, null, out[1], STDERR_FILENO), &status, 0);

	const double took = milliseconds_now() - start;

	close(out[1]);
	status |= read(out[0], printed, sizeof(printed) - 1) < 0;
	close(out[0]);
	close(null);
	return status || strcmp(printed, expected) != 0 ? -1 : took;
}

static bool start_box(int box)
{
	struct command command = order_for(box, "start");

	/* In case the benchmark is interrupted. */
	command_add(&command, "--lifetime=15m");
	return time_of(&command, format("session-%d\n", box)) >= 0;
}

static bool box_answers(int box)
{
	struct command command = order_for(box, "run");

	command_add(&command, "--", "/bin/echo", format("%d", box));
	return time_of(&command, format("%d\n", box)) >= 0;
}

static void remove_boxes(int count)
{
	for (int box = 0; box < count; box++) {
		const struct command stop = order_for(box, "stop"), rm = order_for(box, "rm");

		time_of(&stop, "");
		time_of(&rm, "");
	}
	while (wait(NULL) > 0)
		continue;
}

/* A native spawn and a join take turns. */
static json_t *measure_join(int count)
{
	struct command commands[2] = { { .folder = workspace_of(0) }, order_for(0, "run") };
	double *times = calloc(2UL * count, sizeof(double));
	bool failed = !times;

	command_add(&commands[0], "/bin/true");
	command_add(&commands[1], "--", "/bin/true");
	for (int i = 0; i < 2 * count && !failed; i++) {
		double *time = &times[i % 2 * count + i / 2];

		*time = time_of(&commands[i % 2], "");
		failed = *time < 0;
	}

	const double native = failed ? 0 : median(times, count);
	const double join = failed ? 0 : median(times + count, count);

	free(times);
	if (failed)
		return json_pack("{ss}", "error", "it failed");
	return json_pack("{sf sf sf}", "native_ms", native, "median_ms", join, "ratio",
			 join / native);
}

json_t *measure_sessions(int runs)
{
	int started = 0, answered = 0;
	json_t *result;

	/* The rewriter's work is done first. */
	if (start_box(0))
		box_answers(0);
	remove_boxes(1);

	const double available = memory_available(), start = milliseconds_now();

	while (started < BOXES && start_box(started))
		started++;

	const double seconds = (milliseconds_now() - start) / 1e3;

	while (answered < started && box_answers(answered))
		answered++;
	sleep(SETTLE_SECONDS);
	if (answered < BOXES) {
		result = json_pack("{ss}", "error", "it failed");
	} else {
		result = json_pack("{si sf sf sf}", "boxes", BOXES, "starts_per_s", BOXES / seconds,
				   "memory_mb", memory_of_descendants(), "host_memory_mb",
				   available - memory_available());
		json_object_set_new(result, "join", measure_join(runs * JOINS_A_RUN));
	}
	remove_boxes(started);
	return result;
}
