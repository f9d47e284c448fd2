/* base/alloc.h - allocation that does not fail, and the exit taken when it would.
 * Callers bound every size that a guest can choose before it gets here. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"

/* The exit status for a failure of Turret's own. */
#define EXIT_TURRET 125

/* Prints "turret: MESSAGE" and exits with EXIT_TURRET. Never for guest input. */
no_return void die(const char *format, ...) printf_like(1, 2);

/* If set, die() calls it before it prints. */
extern void (*before_dying)(void);
/* If set, die() calls it with the message instead of printing that. It may exit by itself. */
extern void (*dying_printer)(const char *message);
/* If set, die() prints it before the message: the place in a file that is at fault, say. */
extern const char *dying_context;

#define returns_memory __attribute__((returns_nonnull, warn_unused_result))

returns_memory void *alloc_zeroed(size_t size);
returns_memory void *alloc_bytes(size_t size);
returns_memory void *alloc_copy(const void *source, size_t size);
/* Resizes to `count` elements, as realloc does. */
returns_memory void *alloc_array(void *old, size_t count, size_t element_size);
returns_memory char *string_copy(const char *source);
returns_memory char *string_format(const char *format, ...) printf_like(1, 2);

#define alloc(type) ((type *)alloc_zeroed(sizeof(type)))

static inline void free_scoped(void *pointer)
{
	free(*(void **)pointer);
}
#define scoped_free scoped(free_scoped)

static inline void close_scoped(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
#define scoped_fd scoped(close_scoped)

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
