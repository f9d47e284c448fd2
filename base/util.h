/* base/util.h - attributes and small macros. Freestanding: the stub includes it too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define must_check			__attribute__((warn_unused_result))
#define no_return			__attribute__((noreturn))
#define printf_like(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define scoped(cleanup_function)	__attribute__((cleanup(cleanup_function)))

#define ARRAY_SIZE(array)		    (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define min(a, b)                              \
	({                                     \
		__auto_type min_a = (a);       \
		__auto_type min_b = (b);       \
		min_a < min_b ? min_a : min_b; \
	})
#define max(a, b)                              \
	({                                     \
		__auto_type max_a = (a);       \
		__auto_type max_b = (b);       \
		max_a > max_b ? max_a : max_b; \
	})

/* Hands a scoped pointer's ownership on: yields its value and leaves NULL behind. */
#define take(variable)                          \
	({                                      \
		__auto_type taken = (variable); \
		(variable) = NULL;              \
		taken;                          \
	})

/* One load or store of memory that a guest, or another thread, may change at any moment. */
#define READ_ONCE(place)	 __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

#define KIB	   1024UL
#define MIB	   (1024 * KIB)
#define GIB	   (1024 * MIB)
#define PAGE_BYTES 4096UL

static inline uint64_t page_down(uint64_t value)
{
	return value & ~(PAGE_BYTES - 1);
}

/* Wraps to 0 within a page of the top. */
static inline uint64_t page_up(uint64_t value)
{
	return page_down(value + PAGE_BYTES - 1);
}
