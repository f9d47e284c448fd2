/* platform/doubts.c - takes back the slots of clones that were let through and never showed up.
 *
 * The host may have refused such a clone, or its parent may have been killed in the middle of it.
 * But a guest could also hide the child and report a failure, to get more host threads than there
 * are slots. So the slot stays taken until the host's own count shows that nothing is hidden. */
#include "platform/ops.h"

/* Counting is a trip to the host side. */
#define DOUBTS_PER_SWEEP 64

static struct list doubtful;
static unsigned new_doubts;

static bool hides_no_process(void)
{
	return platform.client->count_host_processes() ==
	       (long)spaces_on_host() + platform_ops->helper_count;
}

static bool hides_no_thread(const struct space *space)
{
	long count = platform.client->count_host_threads(space->host_pid), known = 0;

	list_for_each(context, &space->contexts, struct context, space_link)
		known += !context->cookie;
	return count > 0 && count <= known;
}

static void sweep(struct work *work)
{
	const struct space *counted = NULL;
	bool processes_clear = hides_no_process(), threads_clear = false;

	new_doubts = 0;
	list_for_each(context, &doubtful, struct context, queue_link) {
		bool is_thread = context->space->leader != context;

		if (is_thread && context->space != counted) {
			counted = context->space;
			threads_clear = hides_no_thread(counted);
		}
		if (is_thread ? threads_clear : processes_clear)
			context_free(context);
	}
}

void doubts_sweep_soon(void)
{
	static struct work work = { .run = sweep };

	if (!list_empty(&doubtful))
		work_queue(&work);
}

void context_doubt(struct context *context)
{
	list_remove(&context->queue_link);
	list_append(&doubtful, &context->queue_link);
	if (++new_doubts >= DOUBTS_PER_SWEEP)
		doubts_sweep_soon();
}
