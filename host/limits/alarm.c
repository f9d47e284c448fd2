/* The calls are made directly, as libc's timer_create() would bring threads into a static link. */
#include "host/limits/alarm.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "base/alloc.h"

#define ALARM_SIGNAL SIGVTALRM

static bool listen_for_signal(struct alarm *alarm)
{
	sigset_t set;

	if (alarm->fd < 0) {
		sigemptyset(&set);
		sigaddset(&set, ALARM_SIGNAL);
		sigprocmask(SIG_BLOCK, &set, NULL);
		alarm->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	}
	return alarm->fd >= 0;
}

static bool add_timer(struct alarm *alarm, const struct member *member, nanos slack)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = ALARM_SIGNAL };
	struct itimerspec setting = { .it_value = nanos_to_timespec(member->cpu_time + slack) };
	int *timer = &alarm->timers[alarm->count];

	/* Either call may find that the process has ended. */
	if (syscall(SYS_timer_create, process_cpu_clock(member->pid), &event, timer))
		return errno == EINVAL;
	alarm->count++;
	return !syscall(SYS_timer_settime, *timer, TIMER_ABSTIME, &setting, NULL) || errno == ESRCH;
}

bool alarm_set(struct alarm *alarm, const struct usage *usage, nanos slack)
{
	bool set = listen_for_signal(alarm);

	alarm->timers = alloc_array(alarm->timers, usage->count, sizeof(*alarm->timers));
	for (size_t i = 0; set && i < usage->count; i++)
		set = add_timer(alarm, &usage->members[i], slack);
	if (!set)
		alarm_clear(alarm);
	return set;
}

void alarm_clear(struct alarm *alarm)
{
	struct signalfd_siginfo pending[16];

	while (alarm->count)
		syscall(SYS_timer_delete, alarm->timers[--alarm->count]);
	free(take(alarm->timers));
	while (alarm->fd >= 0 && read(alarm->fd, pending, sizeof(pending)) > 0)
		;
}
