/* syscalls/timers.c - alarm, interval timers and POSIX timers. */
#include "sentry/timers.h"

#include "syscalls/syscalls.h"

long sys_alarm(struct task *t, const struct syscall_args *args)
{
	struct guest_timer *timer = interval_timer(t->process, ITIMER_REAL);
	const nanos left = guest_timer_get(timer).value;

	guest_timer_set(timer, (struct timer_setting){ arg_uint(args, 0) * SECOND, 0 }, false);
	/* Rounded, but a running timer never reads as none. */
	return left ? (unsigned)max(nanos_add(left, SECOND / 2) / SECOND, 1) : 0;
}

static bool timeval_to_nanos(struct timeval time, nanos *out)
{
	if (time.tv_sec < 0 || time.tv_usec < 0 || time.tv_usec >= SECOND / MICROSECOND)
		return false;
	*out = timespec_to_nanos((struct timespec){ time.tv_sec, time.tv_usec * MICROSECOND });
	return true;
}

static int put_itimerval(struct task *t, guest_addr address, struct timer_setting setting)
{
	const struct itimerval value = {
		.it_interval = nanos_to_timeval(setting.interval),
		.it_value = nanos_to_timeval(setting.value ? max(setting.value, MICROSECOND) : 0),
	};

	return copy_to_guest(t, address, &value, sizeof(value));
}

long sys_getitimer(struct task *t, const struct syscall_args *args)
{
	if (arg_uint(args, 0) > ITIMER_PROF)
		return -EINVAL;
	return put_itimerval(t, arg_addr(args, 1),
			     guest_timer_get(interval_timer(t->process, arg_int(args, 0))));
}

long sys_setitimer(struct task *t, const struct syscall_args *args)
{
	struct itimerval value = { 0 };
	struct timer_setting setting;

	if (arg_addr(args, 1).raw && copy_from_guest(t, &value, arg_addr(args, 1), sizeof(value)))
		return -EFAULT;
	if (!timeval_to_nanos(value.it_value, &setting.value) ||
	    !timeval_to_nanos(value.it_interval, &setting.interval) ||
	    arg_uint(args, 0) > ITIMER_PROF)
		return -EINVAL;

	struct guest_timer *timer = interval_timer(t->process, arg_int(args, 0));
	const struct timer_setting old = guest_timer_get(timer);

	guest_timer_set(timer, setting, false);
	return arg_addr(args, 2).raw ? put_itimerval(t, arg_addr(args, 2), old) : 0;
}

static int decode_notice(struct task *t, const struct sigevent *event, struct timer_notice *notice)
{
	const struct task *thread;

	*notice =
		(struct timer_notice){ .signal = event->sigev_signo, .value = event->sigev_value };
	switch (event->sigev_notify) {
	case SIGEV_NONE:
		notice->signal = 0;
		return 0;
	case SIGEV_THREAD_ID:
		notice->tid = event->_sigev_un._tid;
		thread = task_find(t->process->pids, notice->tid);
		if (!thread || thread->process != t->process)
			return -EINVAL;
		break;
	case SIGEV_SIGNAL:
	case SIGEV_THREAD:
		break;
	default:
		return -EINVAL;
	}
	return signal_valid(notice->signal) ? 0 : -EINVAL;
}

long sys_timer_create(struct task *t, const struct syscall_args *args)
{
	const guest_addr event_address = arg_addr(args, 1);
	struct sigevent event = { .sigev_notify = SIGEV_NONE };
	struct timer_notice notice;
	struct guest_clock clock;

	if (event_address.raw && copy_from_guest(t, &event, event_address, sizeof(event)))
		return -EFAULT;

	int err = guest_clock_find(t, arg_int(args, 0), &clock) ?:
		  guest_clock_can_wait(t, &clock) ?:
		  decode_notice(t, &event, &notice);

	if (err)
		return err;

	int id = posix_timer_create(t->process, &clock, event_address.raw ? &notice : NULL);

	if (id < 0)
		return id;
	err = copy_to_guest(t, arg_addr(args, 2), &id, sizeof(id));
	if (err)
		posix_timer_delete(posix_timer_find(t->process, id));
	return err;
}

static int put_itimerspec(struct task *t, guest_addr address, struct timer_setting setting)
{
	const struct itimerspec value = { .it_interval = nanos_to_timespec(setting.interval),
					  .it_value = nanos_to_timespec(setting.value) };

	return copy_to_guest(t, address, &value, sizeof(value));
}

long sys_timer_settime(struct task *t, const struct syscall_args *args)
{
	struct guest_timer *timer = posix_timer_find(t->process, arg_int(args, 0));
	struct itimerspec value;

	if (!arg_addr(args, 2).raw)
		return -EINVAL;
	if (copy_from_guest(t, &value, arg_addr(args, 2), sizeof(value)))
		return -EFAULT;
	if (!timer || !timespec_valid(value.it_value) || !timespec_valid(value.it_interval))
		return -EINVAL;

	const struct timer_setting old = guest_timer_get(timer);
	const struct timer_setting setting = { timespec_to_nanos(value.it_value),
					       timespec_to_nanos(value.it_interval) };

	guest_timer_set(timer, setting, arg_int(args, 1) & TIMER_ABSTIME);
	return arg_addr(args, 3).raw ? put_itimerspec(t, arg_addr(args, 3), old) : 0;
}

long sys_timer_gettime(struct task *t, const struct syscall_args *args)
{
	const struct guest_timer *timer = posix_timer_find(t->process, arg_int(args, 0));

	return timer ? put_itimerspec(t, arg_addr(args, 1), guest_timer_get(timer)) : -EINVAL;
}

long sys_timer_getoverrun(struct task *t, const struct syscall_args *args)
{
	const struct guest_timer *timer = posix_timer_find(t->process, arg_int(args, 0));

	return timer ? posix_timer_overrun(timer) : -EINVAL;
}

long sys_timer_delete(struct task *t, const struct syscall_args *args)
{
	struct guest_timer *timer = posix_timer_find(t->process, arg_int(args, 0));

	if (!timer)
		return -EINVAL;
	posix_timer_delete(timer);
	return 0;
}
