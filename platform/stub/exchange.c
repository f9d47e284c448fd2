/* platform/stub/exchange.c - the stub's half of the slot protocol; see slot.h. */
#include <asm/errno.h>
#include <linux/futex.h>

#include "platform/stub/stub.h"

#define load(place)		      __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store_then_look(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

void exit_thread(void)
{
	for (;;)
		host_call(__NR_exit, 0, 0, 0, 0);
}

/* No step is left out for another thread's having taken it, as that one may be killed midway. */
static void ring_by_futex(uint32_t number)
{
	struct doorbell *doorbell = &box_words()->doorbell;
	uint32_t group = number / 64;

	__atomic_or_fetch(&doorbell->slots[group], 1UL << number % 64, __ATOMIC_SEQ_CST);
	__atomic_or_fetch(&doorbell->groups[group / 64], 1UL << group % 64, __ATOMIC_SEQ_CST);
	__atomic_add_fetch(&doorbell->rings, 1, __ATOMIC_SEQ_CST);
	host_call(__NR_futex, (uint64_t)&doorbell->rings, FUTEX_WAKE, 1, 0);
}

void ring_doorbell(struct thread *thread, uint64_t cookie)
{
	if (on_ptrace && !cookie)
		ring_by_futex(thread->number);
	else if (host_call(__NR_close, DOORBELL_FD, thread->number, cookie, 0) == -ENOSYS)
		exit_thread();
}

static void post(struct thread *thread, enum request_kind kind)
{
	struct slot *slot = thread->slot;
	uint16_t cpu = current_cpu();

	slot->regs = thread->regs;
	/* All at once, as the worker takes this cache line back whenever it looks. */
	for (size_t i = 0; i < ARRAY_SIZE(slot->request.words); i++)
		WRITE_ONCE(slot->request.words[i], thread->request.words[i]);
	slot->request.window_count = thread->request.window_count;
	slot->request.kind = kind;
	slot->request.cpu = cpu;
	store_then_look(slot->request.count, ++thread->count);
	thread->posted = __builtin_ia32_rdtsc();

	uint32_t worker = load(slot->reply.worker_state);

	if (worker == WORKER_NONE) {
		ring_doorbell(thread, 0);
	} else if (worker == WORKER_ASLEEP) {
		__atomic_add_fetch(&slot->bell, 1, __ATOMIC_SEQ_CST);
		host_call(__NR_futex, (uint64_t)&slot->bell, FUTEX_WAKE, 1, 0);
	}
}

/* Spins while the worker runs on another processor, and gives way while it may need this one. */
static bool reply_comes_soon(const struct thread *thread)
{
	struct slot *slot = thread->slot;
	const struct reply *reply = &slot->reply;

	while (load(reply->count) != thread->count) {
		uint32_t worker = load(reply->worker_state);

		if (worker == WORKER_NONE || load(reply->parked) == thread->count ||
		    __builtin_ia32_rdtsc() - thread->posted > PATIENCE_TICKS)
			return false;
		if (worker == WORKER_RUNNING && load(reply->worker_cpu) != current_cpu()) {
			__builtin_ia32_pause();
		} else {
			WRITE_ONCE(slot->stub_state, STUB_YIELDING);
			host_call(__NR_sched_yield, 0, 0, 0, 0);
			WRITE_ONCE(slot->stub_state, STUB_RUNNING);
		}
	}
	__builtin_prefetch(slot->orders);
	for (int line = 0; line < 3; line++)
		__builtin_prefetch(slot->data + 64 * line);
	return true;
}

static void sleep_until_reply(const struct thread *thread)
{
	struct slot *slot = thread->slot;

	store_then_look(slot->stub_state, STUB_ASLEEP);
	for (uint32_t seen; (seen = load(slot->reply.count)) != thread->count;)
		host_call(__NR_futex, (uint64_t)&slot->reply.count, FUTEX_WAIT, seen, 0);
	WRITE_ONCE(slot->stub_state, STUB_RUNNING);
}

static enum request_kind sequel_to(unsigned flags)
{
	if (flags & REPLY_REPORT)
		return REQUEST_REPORT;
	return flags & REPLY_MAP ? REQUEST_MAP_FAILED : REQUEST_ORDER_FAILED;
}

void follow_replies(struct thread *thread)
{
	struct slot *slot = thread->slot;

	for (;;) {
		if (!reply_comes_soon(thread))
			sleep_until_reply(thread);

		unsigned flags = slot->reply.flags;

		if (flags & REPLY_RESULT)
			thread->regs.rax = slot->reply.result;

		long result = run_orders(thread, slot->reply.order_count);

		if (!(flags & REPLY_REPORT) && result >= 0) {
			if (flags & REPLY_REGS)
				thread->regs = slot->regs;
			if (flags & REPLY_MAP)
				thread->regs.rax = result;
			if (thread->regs.rax == (uint64_t)-EINTR)
				thread->eintr_at = thread->regs.rip;
			keep_answers(thread, flags);
			thread->delegated = flags & REPLY_DELEGATION;
			if (flags & REPLY_PLAIN_FOLDER)
				keep_folder(thread);
			WRITE_ONCE(slot->finished, thread->count);
			return;
		}
		thread->request.words[0] = result;
		post(thread, sequel_to(flags));
	}
}

void ask_sentry(struct thread *thread, enum request_kind kind)
{
	drop_answers(thread);
	thread->request.window_count = 0;
	if (kind == REQUEST_CALL)
		open_windows(thread);
	post(thread, kind);
	follow_replies(thread);
}
