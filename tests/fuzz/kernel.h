/* tests/fuzz/kernel.h - the real kernel over the mock platform, with a new box for each input.
 * This stands in for sentry/boot.c, and for the host side at the other end of the link. */
#pragma once

#include <sys/syscall.h>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/platform.h"

/* The box sees scratch_workspace() as /w, which is its working folder, and a program /bin/x. */
void kernel_prepare(void);
/* Starts /bin/x as root. */
struct context *kernel_start(void);
/* Kills all, and requires that nothing of the processes is left. */
void kernel_stop(void);

/* Lets timers fire and host descriptors be heard. */
void kernel_turn(void);
/* Answers what has come over the link, as `input` chooses. */
void kernel_play_host(struct input *input);

/* Places in guest memory. They are reused once it has all been handed out. */
uint64_t guest_room(size_t length);
uint64_t guest_bytes(const void *bytes, size_t length);
uint64_t guest_string(const char *string);
void *guest_pointer(uint64_t address);
#define guest_value(...)                                      \
	({                                                    \
		__auto_type guest_copy = (__VA_ARGS__);       \
		guest_bytes(&guest_copy, sizeof(guest_copy)); \
	})

/* The result, or -EINPROGRESS unless the context is back in guest code. */
long guest_call_with(struct context *context, long number, const uint64_t args[6]);
#define guest_call(context, name, ...) \
	guest_call_with(context, SYS_##name, (const uint64_t[6]){ __VA_ARGS__ })

/* An ELF file with all that the loader and the rewriter read. `interpreter` may be NULL. */
void add_sample_program(struct text *out, int type, const char *interpreter);
