#include "sentry/aio.h"

#include "base/alloc.h"
#include "base/limits.h"

static size_t events_wanted;

size_t aio_events_wanted(void)
{
	return events_wanted;
}

bool aio_has_room(size_t wanted)
{
	return events_wanted + wanted <= bounded(AIO_MAX_EVENTS, 1024);
}

void aio_add(struct memory *memory, uint64_t id, size_t wanted)
{
	/* Programs get away with more than they ask for on Linux, too. */
	size_t capacity = max(2 * wanted, 32UL);
	struct aio_context *context =
		alloc_zeroed(sizeof(*context) + capacity * sizeof(struct io_event));

	context->id = id;
	context->wanted = wanted;
	context->capacity = capacity;
	context->next = memory->aio_contexts;
	memory->aio_contexts = context;
	events_wanted += wanted;
}

struct aio_context *aio_find(const struct memory *memory, uint64_t id)
{
	struct aio_context *context = memory->aio_contexts;

	while (context && context->id != id)
		context = context->next;
	return context;
}

void aio_remove(struct memory *memory, struct aio_context *context)
{
	struct aio_context **link = &memory->aio_contexts;

	while (*link != context)
		link = &(*link)->next;
	*link = context->next;
	events_wanted -= context->wanted;
	wait_queue_destroy(&context->waiters);
	free(context);
}

void aio_complete(struct aio_context *context, struct io_event event)
{
	context->events[(context->first + context->count++) % context->capacity] = event;
	wake_up(&context->waiters, POLLIN);
}

long aio_collect(struct task *t, struct aio_context *context, guest_addr to, size_t most)
{
	size_t done = 0;

	while (done < most && context->count) {
		size_t count =
			min(min(most - done, context->count), context->capacity - context->first);

		if (copy_to_guest(t, guest_addr_of(to.raw + done * sizeof(struct io_event)),
				  &context->events[context->first],
				  count * sizeof(struct io_event)))
			return done ? (long)done : -EFAULT;
		context->first = (context->first + count) % context->capacity;
		context->count -= count;
		done += count;
	}
	return (long)done;
}
