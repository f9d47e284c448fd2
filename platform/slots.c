/* platform/slots.c - the box's slots, and the contexts that go with them.
 * All slots are in one sealed file that every guest maps, so a fork maps nothing: the wall stands
 * around the box, not between its processes. Only the pages in use take memory. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/context.h"

static char *slots;
static struct context *contexts[SLOT_COUNT];
static uint32_t context_count;
static struct list free_contexts, exiting_contexts;

int slots_init(void)
{
	size_t size = STUB_END - STUB_SLOTS;
	int fd = memfd_create("turret-slots", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, (off_t)size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    (slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED)
		die("cannot set aside address space for guests: %s; check `ulimit -v` and `ulimit -f`",
		    strerror(errno));
	return fd;
}

struct context *context_at(uint64_t number)
{
	return number < context_count && contexts[number]->space ? contexts[number] : NULL;
}

static uint64_t new_cookie(void)
{
	static uint64_t secret, made;

	if (!secret && getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
		die("cannot get random bytes: %s", strerror(errno));
	made++;
	return hash_bytes(&made, sizeof(made), secret) | 2;
}

static bool thread_is_gone(const struct context *context)
{
	return context->host_tid &&
	       syscall(SYS_tgkill, context->space->host_pid, context->host_tid, 0) &&
	       errno == ESRCH;
}

/* Nothing announces the end of a single host thread, so each allocation looks at two. */
static void reclaim_exited(void)
{
	for (int i = 0; i < 2 && !list_empty(&exiting_contexts); i++) {
		struct context *context = list_first(&exiting_contexts, struct context, queue_link);

		if (thread_is_gone(context))
			context_free(context);
		else
			context_free_later(context);
	}
}

static struct context *take_free(void)
{
	reclaim_exited();

	/* The last one freed has warm pages, and likely a worker. */
	struct context *context = list_first(&free_contexts, struct context, queue_link);

	if (context) {
		list_remove(&context->queue_link);
	} else if (context_count < SLOT_COUNT) {
		context = alloc(struct context);
		context->number = context_count;
		context->slot = (struct slot *)(slots + (size_t)context_count * SLOT_BYTES);
		contexts[context_count++] = context;
	}
	return context;
}

struct context *context_allocate(struct space *space, void *owner)
{
	struct context *context = take_free();

	if (!context) {
		doubts_sweep_soon();
		return NULL;
	}
	if (!space) {
		space = alloc(struct space);
		space->leader = context;
	}
	context->space = space;
	list_append(&space->contexts, &context->space_link);
	context->owner = owner;
	context->cookie = new_cookie();
	context->host_tid = context->reported_pid = 0;
	context->released = context->interrupt = context->may_exist = false;
	context->window_count = context->reply_flags = 0;
	orders_cancel(context);

	/* As if its stub had made a request. The reply may be there before the thread is. */
	context->held = true;
	WRITE_ONCE(context->count, context->count + 1);
	WRITE_ONCE(context->slot->request.count, context->count);
	WRITE_ONCE(context->slot->reply.count, context->count - 1);
	WRITE_ONCE(context->slot->stub_state, STUB_RUNNING);
	return context;
}

void context_free(struct context *context)
{
	struct space *space = take(context->space);

	loans_end(context);
	list_remove(&context->space_link);
	list_remove(&context->withheld_link);
	list_remove(&context->queue_link);
	list_prepend(&free_contexts, &context->queue_link);
	if (space->leader == context)
		space->leader = NULL;
	if (list_empty(&space->contexts))
		free(space);
}

void context_free_later(struct context *context)
{
	list_remove(&context->queue_link);
	list_append(&exiting_contexts, &context->queue_link);
}
