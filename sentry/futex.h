/* sentry/futex.h - the futex operations that a guest cannot make on the host itself.
 * The host keeps every wait queue. The sentry decides, and the caller's stub changes the word,
 * sleeps and wakes; each function here is run again with the stub's report. */
#pragma once

#include "sentry/task.h"

struct futex_word {
	guest_addr address;
	int flags;	/* FUTEX_PRIVATE_FLAG or 0 */
	uint32_t value; /* that a wait expects */
};

/* sentry/futex.c. Deadlines are monotonic. */

long futex_lock_pi(struct task *t, struct futex_word word, nanos deadline, bool only_try);
long futex_unlock_pi(struct task *t, struct futex_word word);
/* Waits on `word`, and then takes `lock`. */
long futex_wait_then_lock_pi(struct task *t, struct futex_word word, struct futex_word lock,
			     nanos deadline);
/* Returns the index of a word that was woken. */
long futex_wait_any(struct task *t, const struct futex_word *words, size_t count, uint32_t bitset,
		    nanos deadline);
long futex_wake(struct task *t, struct futex_word word, int count, uint32_t bitset);
long futex_requeue(struct task *t, struct futex_word from, guest_addr to, int wake, int requeue);
void futex_note_thread_end(void);

/* sentry/robust.c */

/* Call as `p` begins to die. If it returns true, the space lives on, and the threads must not be
 * freed while the process has a `robust_release`: each step of theirs goes to the second. */
must_check bool robust_release_begin(struct process *p);
void robust_release_continue(struct process *p);
