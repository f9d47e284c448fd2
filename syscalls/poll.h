/* syscalls/poll.h - the timeouts of calls that wait for events. NEVER stands for none. */
#pragma once

#include "fs/file.h"

static inline nanos timeout_from_milliseconds(int milliseconds)
{
	return milliseconds < 0 ? NEVER : milliseconds * MILLISECOND;
}

must_check int timeout_from_timespec(struct task *t, guest_addr address, nanos *timeout);
/* 0 once `timeout` has passed since the call's start, else task_park(). */
must_check long wait_for_events(struct task *t, nanos timeout, long interrupted);
