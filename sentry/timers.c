/* sentry/timers.c - interval timers and POSIX timers.
 * Missed periods are counted by arithmetic, never one by one. While a timer's signal is pending or
 * ignored, or its processor clock stands still, it is looked at ever more rarely, so a short
 * interval cannot keep the sentry busy. Runs under the kernel lock. */
#include "sentry/timers.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/limits.h"

#define POSIX_TIMERS_MAX bounded(1 << 17, 512) /* in the whole box */
#define REST_MAX	 (100 * MILLISECOND)
#define FIXED_TIMER	 (-1)

/* The timers that every process has: the three interval timers, and two for RLIMIT_CPU. */
enum { SOFT_CPU_LIMIT = ITIMER_PROF + 1, HARD_CPU_LIMIT, FIXED_TIMER_COUNT };

struct guest_timer {
	struct process *process;
	int id; /* or FIXED_TIMER */
	struct map_link link;
	struct guest_clock clock; /* holds a reference to its process */
	struct timer_notice notice;

	nanos expiry; /* on `clock`; 0 when stopped */
	nanos interval;
	struct timer wake_up;
	nanos last_reading, rest;

	struct queued_signal entry;
	int64_t overrun; /* of the pending signal */
	int last_overrun;
};

struct process_timers {
	struct guest_timer *fixed[FIXED_TIMER_COUNT];
	struct map posix;
	int next_id;
};

static int64_t periods_due(const struct guest_timer *timer, nanos now)
{
	if (!timer->expiry || now < timer->expiry)
		return 0;
	return timer->interval ? (now - timer->expiry) / timer->interval + 1 : 1;
}

static nanos expiry_after(const struct guest_timer *timer, nanos now)
{
	if (!periods_due(timer, now))
		return timer->expiry;
	if (!timer->interval)
		return 0;
	return nanos_add(now - (now - timer->expiry) % timer->interval, timer->interval);
}

/* Moves the expiry past `now`. Returns how often the timer expired on the way. */
static int64_t catch_up(struct guest_timer *timer, nanos now)
{
	int64_t periods = periods_due(timer, now);

	timer->expiry = expiry_after(timer, now);
	return periods;
}

static void schedule(struct guest_timer *timer, bool idle)
{
	timer->rest = idle ? min(timer->rest * 2 + MILLISECOND, REST_MAX) : 0;
	if (timer->expiry && timer->notice.signal)
		timer_start(&timer->wake_up,
			    max(guest_clock_next_look(&timer->clock, timer->expiry),
				monotonic_now() + timer->rest));
	else
		timer_stop(&timer->wake_up);
}

static void signal_taken(struct queued_signal *entry, siginfo_t *info)
{
	struct guest_timer *timer = container_of(entry, struct guest_timer, entry);

	if (timer->id != FIXED_TIMER) {
		timer->overrun += catch_up(timer, guest_clock_now(&timer->clock));
		info->si_overrun = timer->last_overrun = (int)min(timer->overrun, INT_MAX);
	}
	schedule(timer, false);
}

/* False if nobody will take it. */
static bool send_signal(struct guest_timer *timer)
{
	struct task *thread = NULL;

	if (timer->notice.tid) {
		thread = task_find(timer->process->pids, timer->notice.tid);
		if (!thread || thread->process != timer->process)
			return false;
	}
	timer->entry.info = siginfo_kernel(timer->notice.signal);
	if (timer->id != FIXED_TIMER) {
		timer->entry.info.si_code = SI_TIMER;
		timer->entry.info.si_timerid = timer->id;
		timer->entry.info.si_value = timer->notice.value;
	}
	return signal_send_entry(timer->process, thread, &timer->entry);
}

static void look_at_timer(struct timer *wake_up)
{
	struct guest_timer *timer = container_of(wake_up, struct guest_timer, wake_up);
	nanos now = guest_clock_now(&timer->clock);
	int64_t periods = catch_up(timer, now);
	bool idle = now == timer->last_reading;

	timer->last_reading = now;
	if (list_linked(&timer->entry.link)) {
		timer->overrun += periods;
		idle = true;
	} else if (periods) {
		timer->overrun = periods - 1;
		idle = !send_signal(timer);
	}
	schedule(timer, idle);
}

struct timer_setting guest_timer_get(const struct guest_timer *timer)
{
	if (!timer->expiry)
		return (struct timer_setting){ 0 };

	nanos now = guest_clock_now(&timer->clock), expiry = expiry_after(timer, now);

	/* One that is due but has not yet sent its signal still runs. */
	if (!expiry)
		return (struct timer_setting){ timer->notice.signal ? 1 : 0, 0 };
	return (struct timer_setting){ expiry - now, timer->interval };
}

void guest_timer_set(struct guest_timer *timer, struct timer_setting setting, bool absolute)
{
	if (timer->id != FIXED_TIMER)
		signal_withdraw(&timer->entry);
	timer->overrun = timer->last_overrun = 0;
	timer->interval = setting.interval;
	timer->expiry = setting.value;
	if (setting.value && !absolute)
		timer->expiry = nanos_add(guest_clock_now(&timer->clock), setting.value);
	schedule(timer, false);
}

static struct guest_timer *timer_new(struct process *p, int id, const struct guest_clock *clock,
				     struct timer_notice notice)
{
	struct guest_timer *timer = alloc(struct guest_timer);

	timer->process = p;
	timer->id = id;
	timer->clock = *clock;
	timer->notice = notice;
	timer->wake_up.fire = look_at_timer;
	timer->entry.taken = signal_taken;
	if (clock->process)
		process_get(clock->process);
	return timer;
}

static void timer_free(struct guest_timer *timer)
{
	timer_stop(&timer->wake_up);
	signal_withdraw(&timer->entry);
	if (timer->clock.process)
		process_put(timer->clock.process);
	free(timer);
}

static struct process_timers *timers_of(struct process *p)
{
	if (!p->timers)
		p->timers = alloc(struct process_timers);
	return p->timers;
}

struct guest_timer *interval_timer(struct process *p, int which)
{
	static const struct {
		enum clock_kind clock;
		int signal;
	} kinds[FIXED_TIMER_COUNT] = {
		[ITIMER_REAL] = { CLOCK_KIND_WALL, SIGALRM },
		[ITIMER_VIRTUAL] = { CLOCK_KIND_USER, SIGVTALRM },
		[ITIMER_PROF] = { CLOCK_KIND_TOTAL, SIGPROF },
		[SOFT_CPU_LIMIT] = { CLOCK_KIND_TOTAL, SIGXCPU },
		[HARD_CPU_LIMIT] = { CLOCK_KIND_TOTAL, SIGKILL },
	};
	struct guest_clock clock = { .kind = kinds[which].clock };
	struct guest_timer **timer = &timers_of(p)->fixed[which];

	if (clock.kind == CLOCK_KIND_WALL)
		clock.wall = CLOCK_MONOTONIC;
	else
		clock.process = p;
	if (!*timer)
		*timer = timer_new(p, FIXED_TIMER, &clock,
				   (struct timer_notice){ .signal = kinds[which].signal });
	return *timer;
}

static void set_cpu_limit(struct process *p, int which, rlim_t seconds)
{
	struct timer_setting setting = { .interval = SECOND };

	if (seconds < NEVER / SECOND)
		setting.value = max((nanos)seconds * SECOND, 1);
	if (setting.value || (p->timers && p->timers->fixed[which]))
		guest_timer_set(interval_timer(p, which), setting, true);
}

void process_timers_follow_limit(struct process *p)
{
	const struct rlimit limit = p->limits[RLIMIT_CPU];

	set_cpu_limit(p, SOFT_CPU_LIMIT,
		      limit.rlim_cur < limit.rlim_max ? limit.rlim_cur : RLIM_INFINITY);
	set_cpu_limit(p, HARD_CPU_LIMIT, limit.rlim_max);
}

static size_t posix_timer_count;

struct guest_timer *posix_timer_find(const struct process *p, int id)
{
	return p->timers ? map_find(&p->timers->posix, hash_number(id), struct guest_timer, link)
			 : NULL;
}

int posix_timer_create(struct process *p, const struct guest_clock *clock,
		       const struct timer_notice *notice)
{
	struct process_timers *timers = timers_of(p);
	int id;

	if (timers->posix.count >= p->limits[RLIMIT_SIGPENDING].rlim_cur ||
	    posix_timer_count >= POSIX_TIMERS_MAX)
		return -EAGAIN;
	posix_timer_count++;
	do {
		id = timers->next_id;
		timers->next_id = id == INT_MAX ? 0 : id + 1;
	} while (posix_timer_find(p, id));

	struct timer_notice usual = { .signal = SIGALRM, .value.sival_int = id };

	map_insert(&timers->posix, &timer_new(p, id, clock, notice ? *notice : usual)->link,
		   hash_number(id));
	return id;
}

void posix_timer_delete(struct guest_timer *timer)
{
	map_remove(&timer->process->timers->posix, &timer->link);
	posix_timer_count--;
	timer_free(timer);
}

int posix_timer_overrun(const struct guest_timer *timer)
{
	return timer->last_overrun;
}

void process_timers_exec(struct process *p)
{
	if (!p->timers)
		return;
	map_for_each(timer, &p->timers->posix, struct guest_timer, link)
		posix_timer_delete(timer);
}

void process_timers_exit(struct process *p)
{
	process_timers_exec(p);

	struct process_timers *timers = take(p->timers);

	if (!timers)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(timers->fixed); i++) {
		if (timers->fixed[i])
			timer_free(timers->fixed[i]);
	}
	map_destroy(&timers->posix);
	free(timers);
}
