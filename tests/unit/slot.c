/* Whatever windows a guest forges, the room that a reply is given lies within its slot. */
#include <sys/syscall.h>

#include "platform/context.h"
#include "tests/harness/test.h"

static void assert_within(const struct slot *slot, const char *start, size_t room)
{
	ck_assert_uint_le(start - slot->data, SLOT_WINDOW_BYTES);
	ck_assert_uint_le(room, slot->data + SLOT_WINDOW_BYTES - start);
}

static void take_room(void *owner, const struct event *event)
{
	struct context *context = owner;
	char *content;
	size_t room;

	ck_assert_ptr_nonnull(context_delegation(context, &content, &room));
	assert_within(context->slot, content, room);

	const struct answers *answers = context_answers(context, &room);

	if (answers)
		assert_within(context->slot, answers->records, room);
}

static uint32_t forged_number(unsigned *seed)
{
	static const uint32_t near[] = { 0, SLOT_WINDOW_BYTES, SLOT_BYTES, 1 << 29 };

	return near[rand_r(seed) % ARRAY_SIZE(near)] + rand_r(seed) % 200 - 100;
}

TEST(forged_windows_lead_nowhere_else)
{
	static const struct platform_client client = { .event = take_room };
	static _Alignas(struct slot) char memory[SLOT_BYTES];
	static struct space space;
	static struct context context = { .space = &space, .owner = &context };
	struct slot *slot = context.slot = (struct slot *)memory;
	unsigned seed = 1;

	platform = (struct platform_options){ .client = &client, .lane = true };
	for (uint32_t round = 1; round <= 2000; round++) {
		for (int i = 0; i < SLOT_WINDOWS; i++)
			slot->windows[i] = (struct window){ .offset = forged_number(&seed),
							    .length = forged_number(&seed) };
		slot->request = (struct request){ round, REQUEST_CALL, round % (SLOT_WINDOWS + 2),
						  .words = { SYS_open } };
		context.held = false;
		context_take_request(&context);
		ck_assert(context.held);
	}
}
