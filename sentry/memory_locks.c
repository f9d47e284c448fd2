/* sentry/memory_locks.c - see memory_locks.h.
 * The sentry does not see munmap, so what it has on record is checked against the host's map. */
#include "sentry/memory_locks.h"

#include "base/alloc.h"
#include "base/limits.h"
#include "sentry/mappings.h"
#include "sentry/run.h"

#define MAX_RANGES 65530 /* as Linux has mappings */
/* In the whole box. A few are never refused, as the limit on tasks bounds those. */
#define ALL_RANGES_MAX bounded(1 << 22, PAGE_BYTES)
#define FEW_RANGES     64

enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };

struct range {
	uint64_t start, end;
};

/* In order, and none touches the next. */
struct memory_locks {
	size_t count;
	struct range ranges[];
};

static size_t all_ranges;

static struct memory_locks *locks_new(size_t room)
{
	return alloc_zeroed(sizeof(struct memory_locks) + room * sizeof(struct range));
}

static size_t count_of(const struct memory_locks *locks)
{
	return locks ? locks->count : 0;
}

static void append(struct memory_locks *locks, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	if (locks->count && locks->ranges[locks->count - 1].end == start)
		locks->ranges[locks->count - 1].end = end;
	else if (locks->count < MAX_RANGES)
		locks->ranges[locks->count++] = (struct range){ start, end };
}

/* A copy of `old` in which the range is locked, or is not. */
static struct memory_locks *with_range(const struct memory_locks *old, struct range range,
				       bool locked)
{
	struct memory_locks *locks = locks_new(count_of(old) + 2);

	for (size_t i = 0; i < count_of(old); i++)
		append(locks, old->ranges[i].start, min(old->ranges[i].end, range.start));
	if (locked)
		append(locks, range.start, range.end);
	for (size_t i = 0; i < count_of(old); i++)
		append(locks, max(old->ranges[i].start, range.end), old->ranges[i].end);
	return locks;
}

/* Linux's main stack is only as large as it has grown. */
static struct range range_of(const struct memory *memory, const struct mapping *mapping)
{
	const uint64_t grown = page_down(memory->stack_start) - 128 * KIB;
	bool is_stack = mapping->start == memory->stack_bottom && mapping->end > grown;

	return (struct range){ is_stack ? max(grown, mapping->start) : mapping->start,
			       mapping->end };
}

/* Takes over `locks`, which may be NULL. */
static int set_locks(struct memory *memory, struct memory_locks *locks)
{
	const size_t before = count_of(memory->locks), count = count_of(locks);

	if (count > max(before, (size_t)FEW_RANGES) &&
	    all_ranges + count - before > ALL_RANGES_MAX) {
		free(locks);
		return -ENOMEM;
	}
	all_ranges += count - before;
	free(take(memory->locks));
	if (locks)
		memory->locks =
			alloc_array(locks, 1, sizeof(*locks) + count * sizeof(struct range));
	return 0;
}

/* Cuts `*locks` down to what is mapped. */
static int trim(struct process *p, struct memory_locks **locks, bool whole_stack)
{
	scoped_mappings struct mappings mappings = { 0 };
	int err = mappings_read(p, &mappings);
	const struct memory_locks *old = *locks;
	struct mapping mapping;
	size_t first = 0;

	if (err)
		return -ENOMEM;

	/* No line of the map is shorter than a range. */
	struct memory_locks *left =
		locks_new(old->count + mappings.text.length / sizeof(struct range));

	while (mappings_next(&mappings, &mapping)) {
		struct range mapped = whole_stack ? (struct range){ mapping.start, mapping.end }
						  : range_of(p->memory, &mapping);

		while (first < old->count && old->ranges[first].end <= mapped.start)
			first++;
		for (size_t i = first; i < old->count && old->ranges[i].start < mapped.end; i++)
			append(left, max(old->ranges[i].start, mapped.start),
			       min(old->ranges[i].end, mapped.end));
	}
	free(*locks);
	*locks = left;
	return 0;
}

static uint64_t bytes_within(const struct memory_locks *locks, uint64_t start, uint64_t end)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < locks->count; i++) {
		uint64_t from = max(locks->ranges[i].start, start);

		sum += max(min(locks->ranges[i].end, end), from) - from;
	}
	return sum;
}

static int record(struct task *t, struct range range, unsigned flags)
{
	struct memory *memory = t->process->memory;
	scoped_free struct memory_locks *locks = with_range(memory->locks, range, true);
	int err = trim(t->process, &locks, !(flags & LOCK_SKIPS_HOLES));

	if (err)
		return err;
	if (!(flags & LOCK_SKIPS_HOLES) &&
	    bytes_within(locks, range.start, range.end) != range.end - range.start)
		return -ENOMEM;
	if (bytes_within(locks, 0, GUEST_ADDR_END) > task_rlimit(t, RLIMIT_MEMLOCK) &&
	    !creds_capable(t->creds, CAP_IPC_LOCK))
		return -ENOMEM;
	return set_locks(memory, take(locks));
}

/* Has the stub bring in as many mappings as one reply has room for, from call_state.done on. */
static long populate(struct task *t, struct range range, unsigned flags)
{
	scoped_mappings struct mappings mappings = { 0 };
	struct call_state *state = call_state(t);
	struct mapping mapping;
	int ordered = 0;

	if (state->done >= range.end || mappings_read(t->process, &mappings))
		return 0;
	while (ordered < ORDERS_FREE_FOR_SENTRY && mappings_next(&mappings, &mapping)) {
		bool copies = mapping.access[1] == 'w' && mapping.access[3] == 'p';
		uint64_t start = flags & LOCK_SKIPS_HOLES
					 ? range_of(t->process->memory, &mapping).start
					 : mapping.start;
		uint64_t end = min(mapping.end, range.end);

		start = max(max(start, range.start), (uint64_t)state->done);
		if (start >= end)
			continue;
		order_advise(t->context, start, end - start,
			     copies ? POPULATE_WRITE : POPULATE_READ);
		state->done = end;
		ordered++;
	}
	return ordered ? task_await_stub(t) : 0;
}

long memory_lock(struct task *t, uint64_t start, uint64_t end, unsigned flags)
{
	const struct range range = { start, end };
	int err = call_state(t)->resumed ? 0 : record(t, range, flags);

	return err || !(flags & LOCK_POPULATES) ? err : populate(t, range, flags);
}

int memory_unlock(struct memory *memory, uint64_t start, uint64_t end)
{
	if (!memory->locks)
		return 0;
	return set_locks(memory, with_range(memory->locks, (struct range){ start, end }, false));
}

void memory_unlock_all(struct memory *memory)
{
	set_locks(memory, NULL);
}

uint64_t memory_locked_bytes(struct process *p)
{
	if (!p->memory || !count_of(p->memory->locks))
		return 0;

	scoped_free struct memory_locks *locks =
		with_range(p->memory->locks, (struct range){ 0, 0 }, false);

	if (trim(p, &locks, true))
		return 0;

	uint64_t bytes = bytes_within(locks, 0, GUEST_ADDR_END);

	set_locks(p->memory, take(locks));
	return bytes;
}

int memory_may_lock(const struct task *t, uint64_t length)
{
	uint64_t limit = task_rlimit(t, RLIMIT_MEMLOCK);

	if (creds_capable(t->creds, CAP_IPC_LOCK))
		return 0;
	return !limit ? -EPERM : length > limit ? -EAGAIN : 0;
}

int memory_note_locked(struct task *t, uint64_t start, uint64_t end)
{
	return record(t, (struct range){ start, end }, 0);
}

bool memory_has_locks(const struct memory *memory, uint64_t start, uint64_t end)
{
	return memory->locks && bytes_within(memory->locks, start, end);
}
