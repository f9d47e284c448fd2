/* tests/fuzz/fuzz.h - what the targets share with their two drivers, libfuzzer.c and replay.c.
 * A process runs one target, in an empty folder of its own. See docs/robustness.md. */
#pragma once

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* Past its end, an input reads as zeros. */
struct input {
	const uint8_t *at;
	size_t left;
};

struct fuzz_target {
	const char *name;
	void (*prepare)(void); /* optional; once, before the other two */
	void (*seed)(void);    /* calls fuzz_add_seed() */
	void (*run)(struct input *input);
};

#define FUZZ_TARGETS(X) \
	X(syscalls)     \
	X(elf)          \
	X(rewriter)     \
	X(store)        \
	X(batch)        \
	X(channel)      \
	X(ring)         \
	X(link)         \
	X(dns)          \
	X(hello)        \
	X(http)         \
	X(secrets)

#define FUZZ_DECLARE(name) extern const struct fuzz_target fuzz_##name;
FUZZ_TARGETS(FUZZ_DECLARE)

/* The driver's. */
void fuzz_add_seed(const void *bytes, size_t length);
#define fuzz_add_literal(literal) fuzz_add_seed(literal, sizeof(literal) - 1)

no_return void fuzz_fail(const char *file, int line, const char *what);
#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

uint8_t input_byte(struct input *input);
void input_fill(struct input *input, void *to, size_t length);
/* The next `length` bytes, or what is left. */
struct input input_cut(struct input *input, size_t length);
/* The bytes up to the next PIECE_END. */
struct input input_piece(struct input *input);
#define PIECE_END "\xfe\xed"

#define input_value(input, type)                               \
	({                                                     \
		type input_taken;                              \
		input_fill(input, &input_taken, sizeof(type)); \
		input_taken;                                   \
	})
#define input_choice(input, array) (array)[input_byte(input) % ARRAY_SIZE(array)]

/* Makes the folder if need be, and opens it. */
int scratch_folder(const char *name);
/* Removes the files in it. */
void scratch_empty(int folder_fd);
void scratch_write(int folder_fd, const char *name, const void *bytes, size_t length);
/* The folder "workspace", with a few files of each type. Returns its absolute path. */
char *scratch_workspace(void);

/* The text could not drive a terminal. */
void require_harmless(const char *text, size_t length);
