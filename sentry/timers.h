/* sentry/timers.h - a guest's clocks, interval timers and POSIX timers, after timer_create(2).
 * Wall clocks are the host's, which a guest also reads through the vDSO. */
#pragma once

#include "sentry/task.h"

/* The first three are numbered as in a processor clock's id. */
enum clock_kind { CLOCK_KIND_TOTAL, CLOCK_KIND_USER, CLOCK_KIND_RUNTIME, CLOCK_KIND_WALL };

struct guest_clock {
	enum clock_kind kind;
	clockid_t wall;
	struct process *process; /* of a processor clock */
	pid_t tid;		 /* if that is a thread's */
	bool of_thread;
};

/* 0 or -EINVAL. The clock holds no reference. */
must_check int guest_clock_find(struct task *t, clockid_t id, struct guest_clock *clock);
nanos guest_clock_now(const struct guest_clock *clock);
/* Whether sleeps and timers can use it: 0, -EOPNOTSUPP or -EPERM. */
must_check int guest_clock_can_wait(const struct task *t, const struct guest_clock *clock);
/* The monotonic time at which to look whether it shows `time`. */
nanos guest_clock_next_look(const struct guest_clock *clock, nanos time);

/* A `value` of 0 is a stopped timer. */
struct timer_setting {
	nanos value, interval;
};

/* `which` is ITIMER_REAL, ITIMER_VIRTUAL or ITIMER_PROF. */
struct guest_timer *interval_timer(struct process *p, int which);

struct timer_notice {
	int signal; /* 0 for none */
	pid_t tid;  /* 0 for any thread */
	union sigval value;
};

/* The new timer's id, or -EAGAIN. A NULL `notice` sends SIGALRM with that id. */
must_check int posix_timer_create(struct process *p, const struct guest_clock *clock,
				  const struct timer_notice *notice);
/* NULL if there is none. */
struct guest_timer *posix_timer_find(const struct process *p, int id);
void posix_timer_delete(struct guest_timer *timer);
/* Of the signal that was taken last. */
int posix_timer_overrun(const struct guest_timer *timer);

struct timer_setting guest_timer_get(const struct guest_timer *timer);
void guest_timer_set(struct guest_timer *timer, struct timer_setting setting, bool absolute);
