/* platform/ptrace/doorbell.c - the thread that serves slots which have no worker.
 * A ring only says "look at this slot", so it does not matter who rang. Host syscalls: futex. */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/ptrace/ptrace.h"

static uint64_t take_bits(uint64_t *word)
{
	return __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST);
}

static void answer_group(struct doorbell *doorbell, unsigned group)
{
	for (uint64_t bits = take_bits(&doorbell->slots[group]); bits; bits &= bits - 1) {
		kernel_lock();

		struct context *context = context_at(64 * group + __builtin_ctzl(bits));

		if (context && !context->cookie)
			context_answer_ring(context);
		kernel_unlock();
	}
}

static void *answer(void *argument)
{
	struct doorbell *doorbell = argument;

	for (;;) {
		uint32_t seen = __atomic_load_n(&doorbell->rings, __ATOMIC_SEQ_CST);

		for (unsigned i = 0; i < ARRAY_SIZE(doorbell->groups); i++) {
			for (uint64_t bits = take_bits(&doorbell->groups[i]); bits;
			     bits &= bits - 1)
				answer_group(doorbell, 64 * i + __builtin_ctzl(bits));
		}
		if (READ_ONCE(doorbell->rings) == seen)
			syscall(SYS_futex, &doorbell->rings, FUTEX_WAIT, seen, NULL);
	}
	return NULL;
}

void doorbell_await_first_ring(struct doorbell *doorbell)
{
	const struct timespec patience = { .tv_nsec = CHILD_CHECK_MILLISECONDS * 1000000L };

	while (!READ_ONCE(doorbell->rings)) {
		if (syscall(SYS_futex, &doorbell->rings, FUTEX_WAIT, 0, &patience))
			check_start();
	}
}

void doorbell_start(struct doorbell *doorbell)
{
	if (!start_thread(answer, doorbell))
		die("cannot start a thread; check `ulimit -u`");
}
