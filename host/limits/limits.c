#include "host/limits/limits.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <signal.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/limits/cgroup.h"
#include "host/record/record.h"

/* From SIGTERM to SIGKILL, and from there to the end of a sentry that has not saved the store. */
#define COMMAND_GRACE	(2 * SECOND)
#define SENTRY_GRACE	(10 * SECOND)
#define FIGURE_LIFETIME (20 * MILLISECOND)
#define EXIT_KILLED	(128 + SIGKILL)

enum { POLL_ALARM, POLL_CGROUP };
/* The middle two are the first command's, and the last the whole box's. */
enum stage { RUNNING, TERMINATING, KILLING, ENDING };

static struct limits given;
static struct cgroup cgroup = CGROUP_NONE;
static struct sampler sampler;
static cpu_set_t cpus; /* empty for all that Turret has */
static uint64_t cpus_sampled;

static enum stage stage;
static nanos stage_end = NEVER;
static int ended_by = -1; /* a limit */
static uint64_t times_reached[LIMIT_HOST_DISK + 1];

static void tell_command(int signal)
{
	message_send(sampler.channel_fd, (struct message){ MESSAGE_SIGNAL, { signal } }, -1);
}

/* Other commands may keep the box running, and what this one has started is to end all the same. */
static void doom_session(void)
{
	const struct message doom = { MESSAGE_SIGNAL,
				      { SIGCONT, SIGNAL_TO_SESSION, COMMAND_GRACE / MILLISECOND } };

	message_send(sampler.channel_fd, doom, -1);
}

static void enter_stage(enum stage next)
{
	stage = next;
	stage_end = monotonic_now() + (next == TERMINATING ? COMMAND_GRACE : SENTRY_GRACE);
	if (next == TERMINATING)
		doom_session();
	tell_command(next == TERMINATING ? SIGTERM : SIGKILL);
	if (next == TERMINATING)
		tell_command(SIGCONT);
	else
		sampler_release_cpus(&sampler);
}

void limits_end_box(int grace_ms)
{
	const nanos end = monotonic_now() + grace_ms * MILLISECOND + SENTRY_GRACE;

	stage_end = stage == ENDING ? min(stage_end, end) : end;
	stage = ENDING;
	message_send(sampler.channel_fd, (struct message){ MESSAGE_END, { grace_ms } }, -1);
	sampler_release_cpus(&sampler);
}

static void record_reached(enum limit limit)
{
	struct text *line = record_begin(SHARE_REFUSALS, "reached");

	if (!line)
		return;
	line_string(line, "limit", limit == LIMIT_HOST_DISK ? "host-disk" : limit_name(limit));
	if (limit == LIMIT_TIMEOUT)
		line_seconds(line, "value", (nanos)given.of[limit] * MILLISECOND);
	else if (limit != LIMIT_HOST_DISK)
		line_number(line, "value", limit_value(&given, limit));
	record_end();
}

static void reached(enum limit limit, bool fatal)
{
	if (ended_by >= 0 && stage >= KILLING)
		return;
	times_reached[limit]++;
	record_reached(limit);
	if (!fatal)
		return;
	if (ended_by < 0)
		ended_by = limit;
	if (limit == LIMIT_TIMEOUT)
		enter_stage(TERMINATING);
	else
		limits_end_box(0);
}

/* Starting */

/* Takes as many as the limit needs, from the one that the host has put Turret on, so that boxes
 * spread out. Returns whether being kept to those is limit enough. */
static bool choose_cpus(uint64_t limit)
{
	const int first = max(sched_getcpu(), 0);
	uint64_t taken = 0;
	cpu_set_t usable;

	if (sched_getaffinity(0, sizeof(usable), &usable))
		return false;
	for (int i = 0; i < CPU_SETSIZE && taken < limit; i++) {
		int cpu = (first + i) % CPU_SETSIZE;

		if (CPU_ISSET(cpu, &usable)) {
			CPU_SET(cpu, &cpus);
			taken += ONE_CPU;
		}
	}
	return taken <= limit;
}

static uint64_t left_to_sampler(enum limit limit)
{
	return cgroup.holds[limit] ? UNLIMITED : limit_value(&given, limit);
}

bool limits_want_cgroup(const struct limits *limits)
{
	return limit_is_set(limits, LIMIT_MEMORY) || limit_is_set(limits, LIMIT_PIDS) ||
	       limit_is_set(limits, LIMIT_CPUS);
}

void limits_prepare(const struct limits *limits, struct boot *boot)
{
	given = *limits;
	/* The default for memory only guards the host, and the box is not told of it. */
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		boot->limits[limit] = given.of[limit] ?: UNLIMITED;
	boot->limits[LIMIT_PIDS] = limit_value(&given, LIMIT_PIDS);
	/* Joining a cgroup can take longer than all the rest of a start. */
	if (given.in_cgroup)
		cgroup.holds[LIMIT_MEMORY] = cgroup.holds[LIMIT_CPUS] = true;
	else if (limits_want_cgroup(&given))
		cgroup_make(&cgroup, &given);
	sampler = (struct sampler){
		.memory = left_to_sampler(LIMIT_MEMORY),
		.disk = left_to_sampler(LIMIT_DISK),
		.cpus = left_to_sampler(LIMIT_CPUS),
		.store_fd = boot->store_fd,
		.reached = reached,
	};
	if (limit_is_set(&given, LIMIT_CPUS) && choose_cpus(given.of[LIMIT_CPUS]))
		sampler.cpus = UNLIMITED;
	cpus_sampled = sampler.cpus;
}

bool limits_enter(pid_t sentry)
{
	if (cgroup.procs_fd >= 0 && dprintf(cgroup.procs_fd, "%d", sentry) < 0)
		return false;
	return !limit_is_set(&given, LIMIT_CPUS) || !CPU_COUNT(&cpus) ||
	       !sched_setaffinity(sentry, sizeof(cpus), &cpus);
}

void limits_start(pid_t sentry, int channel_fd)
{
	sampler.channel_fd = channel_fd;
	sampler_start(&sampler, sentry);
	if (limit_is_set(&given, LIMIT_TIMEOUT))
		stage_end = monotonic_now() + (nanos)given.of[LIMIT_TIMEOUT] * MILLISECOND;
}

/* Running */

int limits_before_poll(struct pollfd fds[LIMITS_POLL_COUNT])
{
	const nanos due = min(sampler.due, sampler.hold == HOLD_ALL ? NEVER : stage_end);

	fds[POLL_ALARM] = (struct pollfd){ sampler.alarm.fd, POLLIN, 0 };
	fds[POLL_CGROUP] = (struct pollfd){ cgroup.events_fd, POLLPRI, 0 };
	if (due == NEVER)
		return -1;
	return (int)min(max(due - monotonic_now() + MILLISECOND - 1, 0) / MILLISECOND, INT_MAX);
}

static void count_kernel_kills(void)
{
	static uint64_t counted;

	for (uint64_t kills = cgroup_memory_kills(&cgroup); counted < kills; counted++)
		reached(LIMIT_MEMORY, false);
}

bool limits_after_poll(const struct pollfd fds[LIMITS_POLL_COUNT])
{
	const nanos now = monotonic_now();

	if (fds[POLL_CGROUP].revents)
		count_kernel_kills();
	if (fds[POLL_ALARM].revents)
		sampler_wake(&sampler);
	if (now >= sampler.due)
		sampler_look(&sampler);
	if (now < stage_end || sampler.hold == HOLD_ALL)
		return true;
	if (stage >= KILLING)
		return false;
	if (stage == RUNNING)
		reached(LIMIT_TIMEOUT, true);
	else
		enter_stage(KILLING);
	return true;
}

bool limits_take_message(const struct message *message)
{
	const int limit = message->value[0];

	if (message->type == MESSAGE_BORN) {
		sampler_wake(&sampler);
		return true;
	}
	if (limit != LIMIT_PIDS && limit != LIMIT_DISK && limit != LIMIT_HOST_DISK)
		return false;
	reached(limit, false);
	return true;
}

void limits_hold(enum hold hold)
{
	if (sampler.hold == HOLD_ALL && stage >= KILLING)
		stage_end = max(stage_end, monotonic_now() + SENTRY_GRACE);
	sampler_hold(&sampler, hold);
}

uint64_t limits_memory_now(void)
{
	static struct usage usage;
	const uint64_t limit = limit_value(&given, LIMIT_MEMORY);

	if (monotonic_now() - usage.listed > FIGURE_LIFETIME) {
		usage.sentry = sampler.usage.sentry;
		usage_list(&usage);
		usage_measure_memory(&usage, limit, true);
		usage_free(&usage);
		usage.listed = monotonic_now();
	}
	return min(usage.memory, limit);
}

struct message limits_memory_used(void)
{
	const uint64_t kib = limits_memory_now() / KIB;

	return (struct message){ MESSAGE_MEMORY_USED,
				 { (int32_t)(kib / GIB), (int32_t)(kib % GIB) } };
}

/* Ending */

static char *consequence(enum limit limit)
{
	if ((int)limit == ended_by)
		return string_copy("the command was killed");
	if (limit == LIMIT_PIDS)
		return string_copy("no more could be started");
	if (limit == LIMIT_DISK)
		return string_copy("writes failed");
	if (times_reached[limit] == 1)
		return string_copy("its largest process was killed");
	return string_format("its %" PRIu64 " largest processes were killed", times_reached[limit]);
}

static void report(enum limit limit)
{
	if (limit == LIMIT_HOST_DISK) {
		notice("writes failed, as the disk that holds the box is nearly full; free some "
		       "space, or drop boxes with 'turret rm'");
		return;
	}

	scoped_free char *value = limit_format(limit, limit_value(&given, limit));
	scoped_free char *what = consequence(limit);

	if (limit == LIMIT_TIMEOUT)
		notice(TIMED_OUT, value);
	else
		notice("the box reached its limit of %s %s, so %s; --%s sets the limit", value,
		       limit == LIMIT_PIDS     ? "processes and threads"
		       : limit == LIMIT_MEMORY ? "of memory"
					       : "on disk",
		       what, limit_name(limit));
}

void limits_report(void)
{
	count_kernel_kills();
	for (int limit = 0; limit <= LIMIT_HOST_DISK; limit++) {
		if (times_reached[limit] && limit != ended_by) {
			report(limit);
			times_reached[limit] = 0;
		}
	}
}

int limits_first_ended(void)
{
	const bool timed_out = ended_by == LIMIT_TIMEOUT;

	limits_report();
	if (timed_out) {
		report(LIMIT_TIMEOUT);
		times_reached[LIMIT_TIMEOUT] = 0;
		ended_by = -1;
	}
	if (stage != ENDING) {
		sampler.cpus = cpus_sampled;
		stage = RUNNING;
		stage_end = NEVER;
	}
	return timed_out ? EXIT_TIMEOUT : -1;
}

int limits_finish(bool has_verdict)
{
	count_kernel_kills();
	/* The kernel may choose the sentry. */
	if (!has_verdict && ended_by < 0 && cgroup_memory_kills(&cgroup))
		ended_by = LIMIT_MEMORY;
	cgroup_remove(&cgroup);
	sampler_free(&sampler);
	if (sampler.blind && has_verdict &&
	    (limit_is_set(&given, LIMIT_MEMORY) || limit_is_set(&given, LIMIT_CPUS)))
		notice("this host has no /proc/PID/task/TID/children, which --memory and a fraction "
		       "in --cpus need; a delegated cgroup would do instead");
	/* The one that ended the run comes last. */
	limits_report();
	if (ended_by < 0)
		return -1;
	report(ended_by);
	return ended_by == LIMIT_TIMEOUT ? EXIT_TIMEOUT : EXIT_KILLED;
}
