#include "host/review/progress.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"

#define FIRST_DELAY (500 * MILLISECOND)
#define INTERVAL    (100 * MILLISECOND)

static struct {
	const char *work; /* NULL while nothing is to be shown */
	size_t done, total;
	nanos due;
	int width; /* of the line on the screen */
} progress;

void progress_begin(const char *work, size_t total)
{
	if (!isatty(STDERR_FILENO))
		return;
	progress.work = work;
	progress.done = 0;
	progress.total = total;
	/* Many short steps are long work too. */
	progress.due = progress.due ?: monotonic_now() + FIRST_DELAY;
	before_dying = before_dying ?: progress_end;
}

void progress_step(void)
{
	if (!progress.work)
		return;
	progress.done++;
	if (monotonic_now() < progress.due)
		return;
	progress.due = monotonic_now() + INTERVAL;
	progress.width =
		progress.total
			? dprintf(STDERR_FILENO, "\rturret: %s: %zu of %zu", progress.work,
				  min(progress.done, progress.total), progress.total)
			: dprintf(STDERR_FILENO, "\rturret: %s: %zu", progress.work, progress.done);
}

void progress_end(void)
{
	if (progress.width > 0)
		dprintf(STDERR_FILENO, "\r%*s\r", progress.width, "");
	progress.work = NULL;
	progress.width = 0;
}
