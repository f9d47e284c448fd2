#include "host/limits/sampler.h"

#include <signal.h>

#include "base/alloc.h"
#include "base/message.h"

#define SHORTEST_WAIT (10 * MILLISECOND)
#define LONGEST_WAIT  (250 * MILLISECOND)
/* Looking takes at most one part in this many of the time. */
#define THRIFT 8
/* Bytes a nanosecond: about what a few processors can fill. */
#define FASTEST_GROWTH 8
/* A box that has used less than one part in this many of one processor is taken to be idle. */
#define IDLE_SHARE 50
#define IDLE_SLACK (2 * MILLISECOND)

#define CPU_WAIT  (20 * MILLISECOND)
#define CPU_BURST (100 * MILLISECOND)

static nanos time_to_fill(uint64_t used, uint64_t limit)
{
	return (nanos)((limit - min(used, limit)) / FASTEST_GROWTH);
}

static void schedule(struct sampler *sampler, nanos wait, nanos cost)
{
	wait = max(min(wait, LONGEST_WAIT), max(SHORTEST_WAIT, THRIFT * cost));
	sampler->due = monotonic_now() + wait;
}

void sampler_start(struct sampler *sampler, pid_t sentry)
{
	uint64_t least = min(sampler->memory, sampler->disk);

	sampler->usage = (struct usage){ .sentry = sentry, .listed = monotonic_now() };
	sampler->alarm.fd = -1;
	sampler->due = NEVER;
	if (sampler->disk != UNLIMITED)
		sampler->disk_before = usage_of_store(sampler->store_fd).files;
	if (sampler->cpus != UNLIMITED)
		schedule(sampler, CPU_WAIT, 0);
	else if (least != UNLIMITED)
		schedule(sampler, time_to_fill(0, least), 0);
}

/* Memory */

static uint64_t size_of(const struct member *member)
{
	return member->own + member->shared;
}

static int largest_first(const void *a, const void *b)
{
	return (size_of(a) < size_of(b)) - (size_of(a) > size_of(b));
}

/* As Linux does, kills the largest until the rest fit. Each of these returns how long the box may be
 * left alone. */
static nanos hold_memory(struct sampler *sampler)
{
	struct usage *usage = &sampler->usage;

	usage_measure_memory(usage, sampler->memory, false);
	if (usage->memory <= sampler->memory)
		return time_to_fill(usage->memory, sampler->memory);
	qsort(usage->members + 1, usage->count - 1, sizeof(struct member), largest_first);

	uint64_t left = usage->memory;

	for (size_t i = 1; i < usage->count && left > sampler->memory; i++) {
		const struct member *guest = &usage->members[i];

		/* A close look takes time, in which a pid can become another's. */
		if (getpgid(guest->pid) == usage->sentry && !kill(guest->pid, SIGKILL))
			sampler->reached(LIMIT_MEMORY, usage->held > sampler->memory);
		left -= min(left, size_of(guest));
		if (usage->held > sampler->memory)
			break;
	}
	return 0;
}

/* The sentry refuses a write that does not fit. This is for what it does not see, which is writes
 * through a mapping, and for a sentry that has fallen. */
static nanos hold_disk(struct sampler *sampler)
{
	const struct disk_usage used = usage_of_store(sampler->store_fd);
	/* A box that starts with too much must be able to clean up. */
	uint64_t allowed = max(sampler->disk, sampler->disk_before);
	uint64_t ceiling = allowed + allowed / 8 + 4 * MIB;

	/* A journal may be half garbage, and is there twice while it is compacted. */
	if (used.files > ceiling || used.journal > 4 * ceiling + GIB)
		sampler->reached(LIMIT_DISK, true);
	return time_to_fill(used.files, ceiling);
}

/* Processors. The box runs until it owes time, and then stands still, sentry and all. */

/* The order to stop is repeated. A traced thread that takes it waits for the sentry, which is
 * stopped, and the others of its process would run on. */
static void set_stopped(struct sampler *sampler, bool stopped)
{
	if ((stopped || sampler->stopped) && sampler->hold == HOLD_NOTHING)
		kill(-sampler->usage.sentry, stopped ? SIGSTOP : SIGCONT);
	sampler->stopped = stopped;
}

static nanos hold_cpus(struct sampler *sampler, nanos elapsed, nanos used)
{
	const double share = (double)sampler->cpus / ONE_CPU;

	sampler->credit = min(sampler->credit + (nanos)((double)elapsed * share) - used,
			      (nanos)(CPU_BURST * share));
	set_stopped(sampler, sampler->credit < 0);
	if (!sampler->stopped)
		return CPU_WAIT;

	const nanos repaid = (nanos)((double)-sampler->credit / share);

	return used > 0 ? min(repaid, (nanos)CPU_WAIT) : repaid;
}

void sampler_release_cpus(struct sampler *sampler)
{
	sampler->cpus = UNLIMITED;
	set_stopped(sampler, false);
}

void sampler_hold(struct sampler *sampler, enum hold hold)
{
	const pid_t sentry = sampler->usage.sentry;

	alarm_clear(&sampler->alarm);
	sampler->hold = hold;
	sampler->stopped = false;
	kill(hold == HOLD_GUESTS ? sentry : -sentry, hold == HOLD_ALL ? SIGSTOP : SIGCONT);
	schedule(sampler, 0, 0);
}

/* Repeats the order until nothing runs any more. */
static void look_at_held(struct sampler *sampler, nanos used)
{
	sampler->due = NEVER;
	if (sampler->hold == HOLD_ALL && used) {
		kill(-sampler->usage.sentry, SIGSTOP);
		schedule(sampler, 0, 0);
	}
}

/* Sleeping */

static bool fall_asleep(struct sampler *sampler)
{
	const nanos listed = sampler->usage.listed;
	struct message request = { MESSAGE_TELL_BIRTH,
				   { (int32_t)(listed / SECOND), (int32_t)(listed % SECOND) } };

	if (!alarm_set(&sampler->alarm, &sampler->usage, IDLE_SLACK))
		return false;
	if (message_send(sampler->channel_fd, request, -1)) {
		alarm_clear(&sampler->alarm);
		return false;
	}
	sampler->due = NEVER;
	return true;
}

void sampler_wake(struct sampler *sampler)
{
	bool asleep = sampler->alarm.timers;

	alarm_clear(&sampler->alarm);
	if (!asleep)
		return;
	/* The next look is to judge the box by what it does from now on. */
	sampler->usage.listed = monotonic_now();
	sampler->credit = max(sampler->credit, CPU_WAIT / 2);
	schedule(sampler, 0, 0);
}

void sampler_look(struct sampler *sampler)
{
	struct usage *usage = &sampler->usage;
	const nanos then = usage->listed, used_then = usage->cpu_time;
	const nanos own_time = clock_now(CLOCK_THREAD_CPUTIME_ID);
	const bool was_stopped = sampler->stopped;
	nanos wait = NEVER;

	sampler->blind |= !usage_list(usage);

	const nanos elapsed = usage->listed - then, used = usage->cpu_time - used_then;

	if (sampler->hold != HOLD_NOTHING) {
		look_at_held(sampler, used);
		return;
	}
	if (sampler->cpus != UNLIMITED)
		wait = hold_cpus(sampler, elapsed, used);
	if (sampler->memory != UNLIMITED)
		wait = min(wait, hold_memory(sampler));
	if (sampler->disk != UNLIMITED)
		wait = min(wait, hold_disk(sampler));
	if (used < elapsed / IDLE_SHARE && !was_stopped && !sampler->stopped && wait &&
	    fall_asleep(sampler))
		return;
	schedule(sampler, wait, clock_now(CLOCK_THREAD_CPUTIME_ID) - own_time);
}

void sampler_free(struct sampler *sampler)
{
	alarm_clear(&sampler->alarm);
	close_scoped(&sampler->alarm.fd);
	sampler->alarm.fd = -1;
	usage_free(&sampler->usage);
	sampler->due = NEVER;
}
