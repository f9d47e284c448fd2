/* syscalls/membarrier.c - a memory barrier in other threads, after membarrier(2).
 * Each that runs guest code is interrupted, and has passed one when its stub next reports. */
#include <linux/membarrier.h>

#include "base/alloc.h"
#include "sentry/task.h"
#include "syscalls/syscalls.h"

#define LOOK_AGAIN (50 * MICROSECOND)

#define GLOBAL	(MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED)
#define PRIVATE (MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)
/* The command that registers for another is the next bit. */
#define REGISTER (MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED | PRIVATE << 1)

/* Their tids, up to a 0. */
static pid_t *interrupt_others(const struct task *t, bool of_all_processes)
{
	const struct map *tasks = &t->process->pids->tasks;
	pid_t *tids = alloc_zeroed((tasks->count + 1) * sizeof(pid_t)), *next = tids;

	map_for_each(other, tasks, struct task, link) {
		if (other->state != TASK_RUNNING || other->dying ||
		    (!of_all_processes && other->process->memory != t->process->memory))
			continue;
		context_interrupt(other->context);
		*next++ = other->tid;
	}
	return tids;
}

static long await_barriers(struct task *t)
{
	struct call_state *state = call_state(t);

	for (const pid_t *tids = state->held; tids[state->done]; state->done++) {
		const struct task *other = task_find(t->process->pids, tids[state->done]);

		if (other && other->state == TASK_RUNNING && context_interrupted(other->context)) {
			task_wait_until(t, monotonic_now() + LOOK_AGAIN);
			return task_park(t, -ERESTARTNOINTR);
		}
	}
	return 0;
}

long sys_membarrier(struct task *t, const struct syscall_args *args)
{
	struct memory *memory = t->process->memory;
	struct call_state *state = call_state(t);
	unsigned command = arg_uint(args, 0);

	if (state->held)
		return await_barriers(t);
	if (arg_uint(args, 1) || (command & (command - 1)) ||
	    (command & ~(GLOBAL | PRIVATE | REGISTER)))
		return -EINVAL;
	if (command == MEMBARRIER_CMD_QUERY)
		return GLOBAL | PRIVATE | REGISTER;
	if (command & REGISTER) {
		memory->barriers |= command >> 1;
		return 0;
	}
	if (command & PRIVATE & ~memory->barriers)
		return -EPERM;
	state->held = interrupt_others(t, command & GLOBAL);
	state->release = free;
	return await_barriers(t);
}
