/* platform/exchange.c - the sentry's half of the slot protocol; see stub/slot.h.
 * Host syscalls: tgkill. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/ops.h"

_Static_assert(sizeof(((struct event *)0)->call) == sizeof(((struct request *)0)->words),
	       "an event is a copy of a request");

/* The compiler must not read shared memory again in place of its copy. */
static void copy_once(void *to, const void *shared, size_t length)
{
	memcpy(to, shared, length);
	__asm__ volatile("" : : "r"(to) : "memory");
}

static void take_windows(struct context *context, unsigned count)
{
	context->window_count = min(count, (unsigned)SLOT_WINDOWS);
	copy_once(context->windows, context->slot->windows,
		  context->window_count * sizeof(struct window));
	for (unsigned i = 0; i < context->window_count; i++) {
		struct window *window = &context->windows[i];

		if ((size_t)window->offset + window->length > SLOT_WINDOW_BYTES)
			*window = (struct window){ 0 };
	}
}

void context_take_request(struct context *context)
{
	uint32_t count = __atomic_load_n(&context->slot->request.count, __ATOMIC_SEQ_CST);
	struct request request;

	if (count == context->count)
		return;
	WRITE_ONCE(context->count, count);
	if (!context->space || context->released || context->held || context->cookie)
		return;
	/* Each of these would else wait in turn for the guest's processor. */
	__builtin_prefetch(context->slot->windows);
	__builtin_prefetch(context->slot->data);
	copy_once(&request, &context->slot->request, sizeof(request));

	struct event event = { .kind = (enum event_kind)request.kind };

	memcpy(&event.call, request.words, sizeof(request.words));
	context->held = true;
	context->interrupt = false;
	take_windows(context, request.kind == REQUEST_CALL ? request.window_count : 0);
	loans_end(context);
	list_remove(&context->withheld_link);
	list_remove(&context->answers_link);
	if (context->child && !is_template(context))
		clone_settle(context, request.kind == REQUEST_REPORT ? event.report.result : -1);

	if (request.kind < REQUEST_CALL || request.kind >= REQUEST_BROKEN)
		space_kill(context->space);
	else if (is_template(context))
		template_reported(event.report.result);
	else
		platform.client->event(context->owner, &event);

	if (context->held)
		WRITE_ONCE(context->slot->reply.parked, count);
}

void context_answer_ring(struct context *context)
{
	context_take_request(context);
	if (!is_template(context))
		worker_attach(context);
}

void context_post_reply(struct context *context)
{
	struct slot *slot = context->slot;

	list_remove(&context->withheld_link);
	__atomic_store_n(&slot->reply.count, context->count, __ATOMIC_SEQ_CST);
	if (READ_ONCE(slot->stub_state) == STUB_ASLEEP)
		futex_wake_after_unlock(&slot->reply.count);
}

static void let_go(struct context *context, unsigned flags)
{
	struct slot *slot = context->slot;

	loans_order_closing(context);
	slot->reply.flags = context->reply_flags | flags;
	slot->reply.order_count = context->order_count;
	slot->reply.result = context->result;
	slot->reply.answers_at = context->answers_at;
	slot->reply.interrupt = context->interrupt;
	context->held = false;
	context->reply_flags = context->window_count = 0;
	orders_cancel(context);
	if (!context->child || !platform_ops->withhold_reply ||
	    !platform_ops->withhold_reply(context))
		context_post_reply(context);
}

void context_resume(struct context *context)
{
	let_go(context, 0);
}

void context_run_orders(struct context *context)
{
	let_go(context, REPLY_REPORT);
}

bool context_held(const struct context *context)
{
	return context->held;
}

bool context_in_guest(const struct context *context)
{
	return READ_ONCE(context->slot->finished) == context->count &&
	       READ_ONCE(context->slot->request.count) == context->count;
}

void context_interrupt(struct context *context)
{
	if (context->interrupt)
		return;
	context->interrupt = true;
	if (context->held)
		return;
	/* A thread that has yet to show itself will see the flag. */
	__atomic_store_n(&context->slot->reply.interrupt, 1, __ATOMIC_SEQ_CST);
	if (context->host_tid && context->space->host_pid)
		syscall(SYS_tgkill, context->space->host_pid, context->host_tid, KICK_SIGNAL);
}

bool context_interrupted(const struct context *context)
{
	return context->interrupt;
}

void context_set_owner(struct context *context, void *owner)
{
	context->owner = owner;
}

void context_get_regs(struct context *context, struct guest_regs *regs)
{
	copy_once(regs, &context->slot->regs, sizeof(*regs));
	if ((context->reply_flags & (REPLY_RESULT | REPLY_REGS)) == REPLY_RESULT)
		regs->rax = context->result;
}

void context_set_regs(struct context *context, const struct guest_regs *regs)
{
	context->slot->regs = *regs;
	context->reply_flags |= REPLY_REGS;
}

void context_set_result(struct context *context, long result)
{
	context->result = result;
	context->reply_flags |= REPLY_RESULT;
	if (context->reply_flags & REPLY_REGS)
		context->slot->regs.rax = result;
}
