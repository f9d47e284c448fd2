/* tests/fuzz/platform.h - platform/platform.h without guests: the caller makes up their events.
 * All spaces share one piece of memory. Of the orders only writes are carried out, but the rules
 * for giving them are checked. Call these without the kernel lock. */
#pragma once

#include "platform/platform.h"

#define MOCK_MEMORY_START 0x10000UL
#define MOCK_MEMORY_BYTES (128 * KIB)

extern uint8_t mock_memory[MOCK_MEMORY_BYTES];

/* One of the contexts that are in guest code, by any number. NULL if there is none. */
struct context *mock_running(unsigned choice);
bool mock_runs(const struct context *context);
/* The context must be running. */
void mock_raise(struct context *context, const struct event *event);
/* What the sentry last left in %rax. */
long mock_result(const struct context *context);
/* The stubs report on their orders, come back when interrupted, and die when killed. */
void mock_settle(void);
/* The next report is of this negative errno. */
void mock_fail_orders(int error);
/* Frees what has been released, which must be all. */
void mock_reset(void);
