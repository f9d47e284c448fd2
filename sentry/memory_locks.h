/* sentry/memory_locks.h - mlock(2), as far as a box can have it: the pages are brought in and
 * counted against RLIMIT_MEMLOCK. The host is not told, and may still swap them out. */
#pragma once

#include "sentry/task.h"

enum lock_flag {
	LOCK_POPULATES = 1,
	LOCK_SKIPS_HOLES = 2,
};

/* -EPERM if the caller may lock nothing, and -EAGAIN if it may never lock so much. */
must_check int memory_may_lock(const struct task *t, uint64_t length);
/* The ranges are of whole pages. Locking is run again with the stub's report. */
long memory_lock(struct task *t, uint64_t start, uint64_t end, unsigned flags);
must_check int memory_unlock(struct memory *memory, uint64_t start, uint64_t end);
void memory_unlock_all(struct memory *memory);
uint64_t memory_locked_bytes(struct process *p);
/* For pages that have been brought in already. */
must_check int memory_note_locked(struct task *t, uint64_t start, uint64_t end);
bool memory_has_locks(const struct memory *memory, uint64_t start, uint64_t end);
