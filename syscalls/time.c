/* syscalls/time.c - reading clocks, and sleeping. The clocks are the host's, so none can be set. */
#include <sys/timex.h>

#include "sentry/timers.h"
#include "syscalls/time.h"

/* Of the coarse clocks. Linux's is 1 to 10 ms, by how it was built. */
#define COARSE_RESOLUTION     (4 * MILLISECOND)
#define MICROSECONDS_PER_TICK 10000

static int put_timespec(struct task *t, guest_addr address, nanos time)
{
	struct timespec value = nanos_to_timespec(time);

	return copy_to_guest(t, address, &value, sizeof(value));
}

static int get_timespec(struct task *t, guest_addr address, nanos *time)
{
	struct timespec value;

	if (copy_from_guest(t, &value, address, sizeof(value)))
		return -EFAULT;
	if (!timespec_valid(value))
		return -EINVAL;
	*time = timespec_to_nanos(value);
	return 0;
}

long sys_clock_gettime(struct task *t, const struct syscall_args *args)
{
	struct guest_clock clock;

	return guest_clock_find(t, arg_int(args, 0), &clock)
		       ?: put_timespec(t, arg_addr(args, 1), guest_clock_now(&clock));
}

static nanos resolution(const struct guest_clock *clock)
{
	struct timespec host = { 0 };

	if (clock->kind == CLOCK_KIND_TOTAL || clock->kind == CLOCK_KIND_USER)
		return COARSE_RESOLUTION;
	/* The vDSO answers for these two. */
	if (clock->wall == CLOCK_REALTIME_COARSE || clock->wall == CLOCK_MONOTONIC_COARSE)
		return clock_getres(clock->wall, &host) ? COARSE_RESOLUTION
							: timespec_to_nanos(host);
	return 1;
}

long sys_clock_getres(struct task *t, const struct syscall_args *args)
{
	struct guest_clock clock;
	int err = guest_clock_find(t, arg_int(args, 0), &clock);

	if (err || !arg_addr(args, 1).raw)
		return err;
	return put_timespec(t, arg_addr(args, 1), resolution(&clock));
}

long sys_gettimeofday(struct task *t, const struct syscall_args *args)
{
	const struct timeval now = nanos_to_timeval(clock_now(CLOCK_REALTIME));
	const struct timezone zone = { 0 };

	if (arg_addr(args, 0).raw && copy_to_guest(t, arg_addr(args, 0), &now, sizeof(now)))
		return -EFAULT;
	return arg_addr(args, 1).raw ? copy_to_guest(t, arg_addr(args, 1), &zone, sizeof(zone)) : 0;
}

long sys_time(struct task *t, const struct syscall_args *args)
{
	const time_t now = clock_now(CLOCK_REALTIME_COARSE) / SECOND;

	if (arg_addr(args, 0).raw && copy_to_guest(t, arg_addr(args, 0), &now, sizeof(now)))
		return -EFAULT;
	return now;
}

long sys_clock_settime(struct task *t, const struct syscall_args *args)
{
	const clockid_t id = arg_int(args, 0);
	struct guest_clock clock;
	nanos time;

	if (id > CLOCK_REALTIME || guest_clock_find(t, id, &clock))
		return -EINVAL;
	return get_timespec(t, arg_addr(args, 1), &time) ?: -EPERM;
}

long sys_settimeofday(struct task *t, const struct syscall_args *args)
{
	struct timeval time = { 0 };
	struct timezone zone;

	if ((arg_addr(args, 0).raw && copy_from_guest(t, &time, arg_addr(args, 0), sizeof(time))) ||
	    (arg_addr(args, 1).raw && copy_from_guest(t, &zone, arg_addr(args, 1), sizeof(zone))))
		return -EFAULT;
	return time.tv_sec < 0 || time.tv_usec < 0 || time.tv_usec >= SECOND / MICROSECOND ? -EINVAL
											   : -EPERM;
}

/* The box knows nothing of how the host's clock is kept, which reads as "not synchronised". */
static long read_clock_state(struct task *t, guest_addr address)
{
	struct timex state;

	if (copy_from_guest(t, &state, address, sizeof(state)))
		return -EFAULT;
	if ((state.modes & ADJ_OFFSET_SINGLESHOT) == (ADJ_OFFSET_SINGLESHOT & ~ADJ_OFFSET))
		return -EINVAL;
	if (state.modes && state.modes != ADJ_OFFSET_SS_READ)
		return -EPERM;
	state = (struct timex){
		.modes = state.modes,
		.status = STA_UNSYNC,
		.precision = 1,
		.time = nanos_to_timeval(clock_now(CLOCK_REALTIME)),
		.tick = MICROSECONDS_PER_TICK,
	};
	return copy_to_guest(t, address, &state, sizeof(state)) ?: TIME_ERROR;
}

long sys_adjtimex(struct task *t, const struct syscall_args *args)
{
	return read_clock_state(t, arg_addr(args, 0));
}

long sys_clock_adjtime(struct task *t, const struct syscall_args *args)
{
	struct guest_clock clock;

	if (arg_int(args, 0) == CLOCK_REALTIME)
		return read_clock_state(t, arg_addr(args, 1));
	return guest_clock_find(t, arg_int(args, 0), &clock) ?: -EOPNOTSUPP;
}

/* Tells the guest at `remainder`, unless that is null, how much a signal has cut off. */
static long sleep_until(struct task *t, const struct guest_clock *clock, nanos end,
			guest_addr remainder)
{
	const nanos left = end - guest_clock_now(clock);

	if (left <= 0)
		return 0;
	/* Runtimes that poll with tiny sleeps, as Go's does, count on the slack. */
	task_wait_until(
		t, nanos_add(guest_clock_next_look(clock, end), (nanos)t->settings.timer_slack));

	long result = task_park(t, -ERESTARTNOHAND);

	if (result != -EPARKED && remainder.raw && put_timespec(t, remainder, left))
		return -EFAULT;
	return result;
}

static long sleep_for(struct task *t, nanos duration, guest_addr remainder)
{
	static const struct guest_clock monotonic = { .kind = CLOCK_KIND_WALL,
						      .wall = CLOCK_MONOTONIC };

	return sleep_until(t, &monotonic, call_deadline(t, duration), remainder);
}

long sys_nanosleep(struct task *t, const struct syscall_args *args)
{
	nanos duration;

	return get_timespec(t, arg_addr(args, 0), &duration)
		       ?: sleep_for(t, duration, arg_addr(args, 1));
}

long sys_clock_nanosleep(struct task *t, const struct syscall_args *args)
{
	struct call_state *state = call_state(t);
	struct guest_clock clock;
	nanos time;

	if (arg_int(args, 0) == CLOCK_THREAD_CPUTIME_ID)
		return -EOPNOTSUPP;

	int err = guest_clock_find(t, arg_int(args, 0), &clock) ?:
		  guest_clock_can_wait(t, &clock) ?:
		  get_timespec(t, arg_addr(args, 2), &time);

	if (err)
		return err;
	if (clock.of_thread)
		return -EINVAL;
	if (arg_int(args, 1) & TIMER_ABSTIME)
		return sleep_until(t, &clock, time, guest_addr_of(0));
	if (clock.kind == CLOCK_KIND_WALL)
		return sleep_for(t, time, arg_addr(args, 3));
	/* `done` keeps the end, on the processor clock. */
	if (!state->done)
		state->done = nanos_add(guest_clock_now(&clock), time);
	return sleep_until(t, &clock, state->done, arg_addr(args, 3));
}

nanos read_deadline(struct task *t, guest_addr address, clockid_t clock)
{
	struct timespec time;

	if (!address.raw)
		return NEVER;
	if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)
		return -EINVAL;
	if (copy_from_guest(t, &time, address, sizeof(time)))
		return -EFAULT;
	if (!timespec_valid(time))
		return -EINVAL;
	return max(clock_to_monotonic(clock, timespec_to_nanos(time)), 0L);
}
