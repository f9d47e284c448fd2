/* sentry/usage.h - what processes have used: memory, faults, context switches and I/O.
 * All but I/O are the host's figures, so they include the stub's share. Sizes are in KiB. */
#pragma once

#include "sentry/task.h"

/* sentry/usage.c: figures that come with an end. */

/* Call as `p` leaves a space that is being killed. */
void usage_expect(struct process *p, struct space *space);
void usage_on_space_end(void *process, const struct rusage *usage);
/* Call as `parent` waits for the zombie `child`. */
void usage_inherit(struct process *parent, struct process *child);
/* 0, or -EPARKED while figures of `p` are still to come. Signals wait meanwhile. */
must_check long usage_await(struct task *t, struct process *p);
struct cpu_time cpu_time_sum(struct cpu_time a, struct cpu_time b);
struct event_counts event_counts_sum(struct event_counts a, struct event_counts b);
/* Raises each of the process's `counts` to what its ended spaces and `present` add up to. */
void usage_note_counts(struct process *p, struct event_counts present);
struct rusage usage_of_children(const struct process *p);
/* As wait4 gives it: the process's own, as last seen, and that of the children it waited for. */
struct rusage usage_with_children(const struct process *p);
struct rusage usage_describe(struct cpu_time time, struct event_counts counts, uint64_t peak);
/* Of all its threads, and of the children that it has waited for. */
struct io_counts process_io(const struct process *p);
void io_counts_add(struct io_counts *sum, const struct io_counts *more);

/* Call with the result of each run of a handler that reads or writes. */
static inline void usage_count_io(struct task *t, bool write, long result)
{
	*(write ? &t->io.writes : &t->io.reads) += result != -EPARKED;
	*(write ? &t->io.bytes_written : &t->io.bytes_read) += max(result, 0L);
}

/* sentry/figures.c: figures of the living, each look at which is a trip to the host side. */

/* Brings `counts` and `peak_resident` up to date, unless the process has asked too often. */
void process_refresh_usage(struct process *p);
/* The faults in `counts` alone, and always. */
void process_refresh_faults(struct process *p);

struct thread_schedule {
	nanos running, waiting; /* on a processor, and for one */
	uint64_t slices;
};

/* All 0 for a thread without a host thread. */
struct thread_schedule task_schedule(const struct task *t);
/* Gives the faults alone in `*counts`, which may be NULL. */
struct cpu_time task_cpu_time(const struct task *t, struct event_counts *counts);
/* Fills in the switches. */
void task_count_switches(const struct task *t, struct event_counts *counts);
/* As task_state_letter(), but S also for a thread that sleeps in a futex on the host. */
char task_host_state_letter(const struct task *t);
