/* platform/inspect.c - a held context's floating-point state, for a guest's debugger.
 * It passes through the start of the slot's data, which is free once a call's windows are done. */
#include <string.h>

#include "platform/context.h"

static uint64_t data_in_guest(const struct context *context)
{
	return STUB_SLOTS + (uint64_t)context->number * SLOT_BYTES + offsetof(struct slot, data);
}

void order_fpu_fetch(struct context *context)
{
	order_fpu_save(context, data_in_guest(context));
	order_fpu_load(context, data_in_guest(context));
}

void context_get_fpu(const struct context *context, void *state)
{
	memcpy(state, context->slot->data, platform_layout()->fpu_frame_size);
}

void order_fpu_put(struct context *context, const void *state)
{
	memcpy(context->slot->data, state, platform_layout()->fpu_frame_size);
	order_fpu_load(context, data_in_guest(context));
}

pid_t context_host_tid(const struct context *context)
{
	return context->host_tid;
}
