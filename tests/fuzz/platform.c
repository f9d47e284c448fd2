#include "tests/fuzz/platform.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "sentry/run.h"
#include "sentry/usage.h"
#include "tests/fuzz/fuzz.h"

#define CONTEXTS_MAX 32
/* A timer and a handler can keep a task busy for ever. */
#define SETTLE_ROUNDS 64
#define FPU_BYTES     1088
#define MMAP_TOP      0x7f0000000000

struct space {
	struct context *leader;
	bool killed, dead, shares_memory;
	void *end_listener;
};

struct context {
	struct space *space, own_space;
	void *owner;
	bool held, reporting, interrupted, released;
	unsigned orders;
	long order_result;
	struct guest_regs regs;
};

_Alignas(struct delegation) uint8_t mock_memory[MOCK_MEMORY_BYTES];

/* None is used twice within an input, so a use after its release is seen. */
static struct context contexts[CONTEXTS_MAX];
static size_t context_count;
static int next_failure;

#define for_each_context(each) \
	for (struct context *each = contexts; each < contexts + context_count; each++)

const struct platform_layout *platform_layout(void)
{
	static const struct platform_layout layout = {
		.stack_top = 0x7ffff0000000,
		.stack_room = GIB,
		.mmap_top = MMAP_TOP,
		.fpu_frame_size = FPU_BYTES,
	};

	return &layout;
}

enum platform_kind platform_kind(void)
{
	return PLATFORM_SECCOMP;
}

bool platform_reserves(uint64_t address, uint64_t length)
{
	return address < STUB_END && address + length > STUB_START;
}

uint64_t rewritten_text_origin(dev_t host_dev, ino_t host_ino, uint64_t *offset)
{
	return 0;
}

bool rewritten_text_has_cells_at(dev_t host_dev, ino_t host_ino, uint64_t offset)
{
	return false;
}

bool rewritten_text_in_use(void)
{
	return false;
}

/* Contexts */

static struct context *held(struct context *context)
{
	fuzz_require(!context->released && (context->held || context->space->killed));
	return context;
}

struct context *context_new(void *owner)
{
	if (context_count == CONTEXTS_MAX)
		return NULL;

	struct context *context = &contexts[context_count++];

	*context =
		(struct context){ &context->own_space, { .leader = context }, owner, .held = true };
	return context;
}

static void add_order(struct context *context)
{
	fuzz_require(++held(context)->orders <= SLOT_ORDERS);
}

struct context *context_clone(struct context *parent, enum clone_kind kind, void *owner)
{
	struct context *child = context_new(owner);

	if (!child)
		return NULL;
	add_order(parent);
	if (kind == CLONE_KIND_THREAD)
		child->space = parent->space;
	if (kind == CLONE_KIND_SHARED)
		parent->space->shares_memory = child->space->shares_memory = true;
	return child;
}

void context_set_owner(struct context *context, void *owner)
{
	context->owner = owner;
}

void context_release(struct context *context)
{
	fuzz_require(!context->released);
	context->space->killed |= !context->held;
	context->released = true;
}

bool context_held(const struct context *context)
{
	return context->held;
}

bool context_in_guest(const struct context *context)
{
	return !context->held;
}

bool context_lost(const struct context *context)
{
	return context->space->killed;
}

void context_interrupt(struct context *context)
{
	context->interrupted = true;
}

bool context_interrupted(const struct context *context)
{
	return context->interrupted;
}

void context_resume(struct context *context)
{
	held(context)->held = false;
	context->orders = 0;
}

void context_run_orders(struct context *context)
{
	context_resume(context);
	context->reporting = true;
}

void context_get_regs(struct context *context, struct guest_regs *regs)
{
	*regs = held(context)->regs;
}

void context_set_regs(struct context *context, const struct guest_regs *regs)
{
	held(context)->regs = *regs;
}

void context_set_result(struct context *context, long result)
{
	held(context)->regs.rax = result;
}

void context_get_fpu(const struct context *context, void *state)
{
	memset(state, 0, FPU_BYTES);
}

pid_t context_host_tid(const struct context *context)
{
	return 0;
}

/* Memory */

size_t context_cheap_bytes(struct context *context, uint64_t address)
{
	uint64_t offset = address - MOCK_MEMORY_START;

	return offset < MOCK_MEMORY_BYTES ? MOCK_MEMORY_BYTES - offset : 0;
}

size_t space_copy_in(const struct space *space, void *to, uint64_t from, size_t length)
{
	length = min(length, context_cheap_bytes(NULL, from));
	if (length)
		memcpy(to, mock_memory + (from - MOCK_MEMORY_START), length);
	return length;
}

size_t context_copy_in(struct context *context, void *to, uint64_t from, size_t length)
{
	return space_copy_in(held(context)->space, to, from, length);
}

size_t space_copy_out(const struct space *space, uint64_t to, const void *from, size_t length)
{
	length = min(length, context_cheap_bytes(NULL, to));
	if (length)
		memcpy(mock_memory + (to - MOCK_MEMORY_START), from, length);
	return length;
}

size_t context_copy_out(struct context *context, uint64_t to, const void *from, size_t length)
{
	return space_copy_out(held(context)->space, to, from, length);
}

/* Answers given ahead */

struct answers *context_answers(struct context *context, size_t *room)
{
	static uint64_t space[SLOT_WINDOW_BYTES / sizeof(uint64_t)];

	*room = sizeof(space) - sizeof(struct answers);
	return (struct answers *)space;
}

/* It lies in the guest's memory, where an input can change it. */
struct delegation *context_delegation(struct context *context, char **content, size_t *room)
{
	static char space[SLOT_WINDOW_BYTES];

	*content = space;
	*room = sizeof(space);
	return (struct delegation *)(mock_memory + MOCK_MEMORY_BYTES - PAGE_BYTES);
}

bool context_end_with_map(struct context *context)
{
	return context == contexts;
}

void context_expect_delay(struct context *context)
{
}

unsigned context_answers_used(const struct context *context)
{
	return 1;
}

void answers_revoke(void)
{
}

void context_tell_plain_folder(struct context *context)
{
	held(context);
}

void folders_revoke(void)
{
}

/* Orders */

int order_map(struct context *context, const struct map_order *map)
{
	fuzz_require(!(map->flags & MAP_FIXED) || !platform_reserves(map->address, map->length));
	add_order(context);
	context->order_result = (long)(map->address ?: MMAP_TOP - GIB);
	return 0;
}

void order_unmap(struct context *context, uint64_t address, uint64_t length)
{
	add_order(context);
}

void order_protect(struct context *context, uint64_t address, uint64_t length, int prot)
{
	add_order(context);
}

void order_check_mapped(struct context *context, uint64_t address, uint64_t length)
{
	add_order(context);
}

void order_wipe(struct context *context)
{
	add_order(context);
}

void order_zero(struct context *context, uint64_t address, uint64_t length)
{
	add_order(context);
}

bool order_write(struct context *context, uint64_t address, const void *bytes, size_t length)
{
	add_order(context);
	context_copy_out(context, address, bytes, length);
	return true;
}

void order_set_fs_base(struct context *context, uint64_t base)
{
	add_order(context);
}

void order_fpu_save(struct context *context, uint64_t address)
{
	add_order(context);
}

void order_fpu_load(struct context *context, uint64_t address)
{
	add_order(context);
}

void order_fpu_reset(struct context *context)
{
	add_order(context);
}

void order_fpu_fetch(struct context *context)
{
	add_order(context);
}

void order_fpu_put(struct context *context, const void *state)
{
	add_order(context);
}

void order_release_futexes(struct context *context, uint64_t robust_list, pid_t tid,
			   uint64_t tid_word)
{
	add_order(context);
}

void order_futex(struct context *context, uint64_t word, int operation, uint32_t value,
		 uint32_t value2, uint64_t word2, uint32_t value3)
{
	add_order(context);
}

void order_futex_swap(struct context *context, uint64_t word, uint32_t expected, uint32_t desired)
{
	add_order(context);
	if (context_cheap_bytes(context, word) >= sizeof(desired) &&
	    !memcmp(mock_memory + (word - MOCK_MEMORY_START), &expected, sizeof(expected)))
		context_copy_out(context, word, &desired, sizeof(desired));
	else
		context->order_result = -EAGAIN;
}

void order_futex_sleep(struct context *context, uint64_t word, int flags, uint32_t expected,
		       uint32_t bitset)
{
	add_order(context);
}

void order_advise(struct context *context, uint64_t address, uint64_t length, int advice)
{
	add_order(context);
}

void orders_cancel(struct context *context)
{
	context->orders = 0;
}

/* Spaces */

struct space *context_space(const struct context *context)
{
	fuzz_require(!context->released);
	return context->space;
}

bool context_alone(const struct context *context)
{
	const struct space *space = context->space;

	for_each_context(other)
	{
		if (other != context && other->space == space && !other->released)
			return false;
	}
	return space->leader == context && !space->shares_memory && !space->killed;
}

void space_kill(struct space *space)
{
	space->killed = true;
}

bool space_tell_end(struct space *space, void *listener)
{
	if (!space->dead)
		space->end_listener = listener;
	return !space->dead;
}

pid_t space_host_pid(const struct space *space)
{
	return 0;
}

struct cpu_time space_cpu_time(const struct space *space)
{
	return (struct cpu_time){ MILLISECOND, MILLISECOND };
}

/* The guests' side */

bool mock_runs(const struct context *context)
{
	return !context->held && !context->reporting && !context->released &&
	       !context->space->killed;
}

struct context *mock_running(unsigned choice)
{
	for (size_t i = 0; i < context_count; i++) {
		struct context *context = &contexts[(choice + i) % context_count];

		if (mock_runs(context))
			return context;
	}
	return NULL;
}

void mock_raise(struct context *context, const struct event *event)
{
	context->held = true;
	context->reporting = context->interrupted = false;
	context->order_result = 0;
	if (context->regs.rsp - MOCK_MEMORY_START >= MOCK_MEMORY_BYTES)
		context->regs.rsp = MOCK_MEMORY_START + MOCK_MEMORY_BYTES;
	/* As a handler's `ret` does, so that the frame is found. */
	if (event->kind == EVENT_CALL && event->call.number == __NR_rt_sigreturn)
		context->regs.rsp += sizeof(uint64_t);
	kernel_lock();
	task_on_event(context->owner, event);
	kernel_unlock();
}

long mock_result(const struct context *context)
{
	return (long)context->regs.rax;
}

void mock_fail_orders(int error)
{
	next_failure = error;
}

static void bury(struct space *space)
{
	kernel_lock();
	space->dead = true;
	if (space->end_listener)
		usage_on_space_end(take(space->end_listener), &(struct rusage){ .ru_maxrss = KIB });
	for_each_context(context)
	{
		if (context->space == space && !context->released)
			task_on_lost(context->owner, SIGKILL);
	}
	kernel_unlock();
}

static bool move_on(struct context *context)
{
	if (context->space->killed && !context->space->dead) {
		bury(context->space);
		return true;
	}
	if (context->released || context->held || context->space->killed)
		return false;
	if (context->reporting) {
		long result = next_failure ?: context->order_result;

		next_failure = 0;
		mock_raise(context, &(struct event){ EVENT_REPORT, .report = { result } });
		return true;
	}
	if (!context->interrupted)
		return false;
	mock_raise(context, &(struct event){ .kind = EVENT_INTERRUPT });
	return true;
}

void mock_settle(void)
{
	bool moved = true;

	for (int round = 0; moved && round < SETTLE_ROUNDS; round++) {
		moved = false;
		for_each_context(context) moved |= move_on(context);
	}
}

void mock_reset(void)
{
	for_each_context(context)
		fuzz_require(context->released && !context->own_space.end_listener);
	context_count = 0;
	next_failure = 0;
}
