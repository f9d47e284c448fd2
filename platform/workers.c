/* platform/workers.c - the express lane's threads, each of which watches one slot.
 *
 * A worker serves its slot for as long as calls keep coming, and then sleeps on the slot's bell.
 * There are only a few: when a slot without one rings the doorbell, it gets the worker that has
 * slept the longest. An idle box uses no processor time.
 *
 * Host syscalls: futex, sched_yield, clone. */
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/context.h"

#define THREAD_STACK_BYTES MIB
#define WORKERS_MAX	   256
/* A thread costs about this many rings, so a box does without one until it has had them. */
#define RINGS_PER_THREAD 32

enum phase { AWAKE, ASLEEP, MOVING };

struct worker {
	struct context *_Atomic context; /* changes only while MOVING, under the kernel lock */
	_Atomic enum phase phase;
	_Atomic uint64_t asleep_since;
};

static struct worker workers[WORKERS_MAX];
static _Atomic size_t worker_count;
static size_t worker_limit;

static bool has_request(const struct context *context)
{
	return __atomic_load_n(&context->slot->request.count, __ATOMIC_SEQ_CST) !=
	       READ_ONCE(context->count);
}

static void publish(const struct context *context, enum worker_state state)
{
	__atomic_store_n(&context->slot->reply.worker_state, state, __ATOMIC_SEQ_CST);
}

/* Saves other guests the wait for their own workers' turns. */
static void serve_others(const struct worker *self)
{
	for (struct worker *other = workers; other < workers + worker_count; other++) {
		struct context *context = other->context;

		if (other == self || other->phase != AWAKE || !has_request(context) ||
		    READ_ONCE(context->slot->reply.worker_state) == WORKER_RUNNING)
			continue;
		kernel_lock();
		context_take_request(context);
		kernel_unlock();
	}
}

static void give_way(const struct worker *worker, struct slot *slot)
{
	WRITE_ONCE(slot->reply.worker_state, WORKER_YIELDING);
	serve_others(worker);
	sched_yield();
	WRITE_ONCE(slot->reply.worker_cpu, current_cpu());
	WRITE_ONCE(slot->reply.worker_state, WORKER_RUNNING);
}

/* Spins while the guest runs on another processor, and gives way while it may need this one. */
static bool request_comes_soon(const struct worker *worker, const struct context *context)
{
	struct slot *slot = context->slot;
	uint64_t start = __builtin_ia32_rdtsc();

	while (!has_request(context)) {
		uint32_t cpu = current_cpu();

		if (__builtin_ia32_rdtsc() - start > PATIENCE_TICKS)
			return false;
		if (READ_ONCE(slot->reply.worker_cpu) != cpu)
			WRITE_ONCE(slot->reply.worker_cpu, cpu);
		if (READ_ONCE(slot->request.cpu) == cpu ||
		    READ_ONCE(slot->stub_state) != STUB_RUNNING)
			give_way(worker, slot);
		else
			__builtin_ia32_pause();
	}
	return true;
}

static void serve(const struct worker *worker, struct context *context)
{
	bool running = true;

	WRITE_ONCE(context->slot->reply.worker_cpu, current_cpu());
	publish(context, WORKER_RUNNING);
	while (running && request_comes_soon(worker, context)) {
		kernel_lock();
		context_take_request(context);
		running = !context->held && !context->released;
		kernel_unlock();
	}
}

static void sleep_on_bell(struct worker *worker, struct context *context)
{
	uint32_t bell = __atomic_load_n(&context->slot->bell, __ATOMIC_SEQ_CST);

	publish(context, WORKER_ASLEEP);
	worker->asleep_since = __builtin_ia32_rdtsc();
	worker->phase = ASLEEP;
	if (!has_request(context))
		syscall(SYS_futex, &context->slot->bell, FUTEX_WAIT, bell, NULL);
	for (enum phase expected = ASLEEP;
	     !atomic_compare_exchange_strong(&worker->phase, &expected, AWAKE); expected = ASLEEP)
		sched_yield();
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (;;) {
		struct context *context = worker->context;

		serve(worker, context);
		sleep_on_bell(worker, context);
	}
	return NULL;
}

bool start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

	int error = pthread_create(&thread, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	return !error;
}

static bool add_worker(struct context *context)
{
	struct worker *worker = &workers[worker_count];

	if (worker_count == worker_limit)
		return false;
	worker->context = context;
	publish(context, WORKER_ASLEEP);
	if (!start_thread(work, worker)) {
		publish(context, WORKER_NONE);
		context_take_request(context);
		worker_limit = worker_count;
		return false;
	}
	context->worker = worker;
	worker_count++;
	return true;
}

static struct worker *claim_longest_asleep(void)
{
	struct worker *best = NULL;
	enum phase expected = ASLEEP;

	for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
		if (worker->phase == ASLEEP && (!best || worker->asleep_since < best->asleep_since))
			best = worker;
	}
	return best && atomic_compare_exchange_strong(&best->phase, &expected, MOVING) ? best
										       : NULL;
}

static void move_worker(struct worker *worker, struct context *context)
{
	struct context *old = worker->context;

	old->worker = NULL;
	publish(old, WORKER_NONE);
	context->worker = worker;
	publish(context, WORKER_ASLEEP);
	worker->context = context;
	worker->asleep_since = __builtin_ia32_rdtsc();
	worker->phase = ASLEEP;
	__atomic_add_fetch(&old->slot->bell, 1, __ATOMIC_SEQ_CST);
	futex_wake_after_unlock(&old->slot->bell);
	/* Its stub may have counted on the worker a moment ago. */
	context_take_request(old);
}

void worker_attach(struct context *context)
{
	static uint64_t rings;

	if (!platform.lane || context->worker || ++rings <= RINGS_PER_THREAD || add_worker(context))
		return;

	struct worker *worker = claim_longest_asleep();

	if (worker)
		move_worker(worker, context);
}

void workers_init(void)
{
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) ? WORKERS_MAX : CPU_COUNT(&cpus);

	worker_limit = min(4 * count + 8, (size_t)WORKERS_MAX);
}
