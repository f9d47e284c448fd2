/* syscalls/time.h - decoding the arguments that name a time. */
#pragma once

#include "syscalls/syscalls.h"

/* The monotonic time for a guest's absolute one, which may be null; or a negative errno. */
must_check nanos read_deadline(struct task *t, guest_addr address, clockid_t clock);
