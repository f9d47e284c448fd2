/* platform/answers.c - the sentry's half of answers given ahead, and of delegations; see stub/slot.h. */
#include "platform/context.h"

#define CACHE_LINE 64

static struct list holders; /* contexts whose stubs may still use theirs */
static uint32_t epoch, folder_epoch;
static bool any_folder_known;

/* Where the slot's data is free for the reply to the call in hand: at most SLOT_WINDOW_BYTES. */
static size_t after_windows(const struct context *context)
{
	size_t at = 0;

	for (unsigned i = 0; i < context->window_count; i++)
		at = max(at, (size_t)context->windows[i].offset + context->windows[i].length);
	return (at + CACHE_LINE - 1) & -CACHE_LINE;
}

struct delegation *context_delegation(struct context *context, char **content, size_t *room)
{
	const size_t at = after_windows(context);

	if (!platform.lane)
		return NULL;
	*content = context->slot->data + at;
	*room = SLOT_WINDOW_BYTES - at;
	context->reply_flags |= REPLY_DELEGATION;
	context->slot->delegation.content_at = at;
	return &context->slot->delegation;
}

struct answers *context_answers(struct context *context, size_t *room)
{
	const size_t at = after_windows(context);

	if (!platform.lane || at + sizeof(struct answers) + ANSWER_BYTES_MAX > SLOT_WINDOW_BYTES)
		return NULL;
	*room = SLOT_WINDOW_BYTES - at - sizeof(struct answers);
	context->reply_flags |= REPLY_ANSWERS;
	context->answers_at = at;
	if (!list_linked(&context->answers_link))
		list_append(&holders, &context->answers_link);

	struct answers *answers = (struct answers *)(context->slot->data + at);

	answers->epoch = epoch;
	return answers;
}

void context_expect_delay(struct context *context)
{
	WRITE_ONCE(context->slot->reply.parked, context->count);
}

unsigned context_answers_used(const struct context *context)
{
	return READ_ONCE(context->slot->answers_used);
}

void answers_revoke(void)
{
	if (list_empty(&holders))
		return;
	list_for_each(context, &holders, struct context, answers_link)
		list_remove(&context->answers_link);
	__atomic_store_n(&box_words->epoch, ++epoch, __ATOMIC_SEQ_CST);
}

void context_tell_plain_folder(struct context *context)
{
	if (!platform.lane)
		return;
	context->reply_flags |= REPLY_PLAIN_FOLDER;
	context->slot->reply.folder_epoch = folder_epoch;
	any_folder_known = true;
}

void folders_revoke(void)
{
	if (!any_folder_known)
		return;
	any_folder_known = false;
	__atomic_store_n(&box_words->folder_epoch, ++folder_epoch, __ATOMIC_SEQ_CST);
}
