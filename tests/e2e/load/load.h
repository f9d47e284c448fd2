/* tests/e2e/load/load.h - test-load, the guest of the tests of endurance.
 *
 *	test-load write PREFIX [PORT]	writes and syncs files from several processes
 *	test-load fill PREFIX SIZE	writes files of up to SIZE bytes until ENOSPC
 *	test-load check			reads receipts, and compares each with its file
 *	test-load mix COUNT...		does that many mixed operations, for each COUNT in turn
 *
 * The first two print a receipt for all that must not be lost. The last prints a line after each
 * COUNT, and waits for one. A call that fails ends the program with status 3. */
#pragma once

#include <err.h>
#include <stdlib.h>

#include "base/util.h"

/* "NAME LENGTH\n", padded to this. The file starts with that many bytes of its pattern. */
#define RECEIPT_BYTES 40
#define WRITERS	      2
#define WRITER_STEPS  12

#define LOAD_FAILED 3
#define must(call)                                     \
	({                                             \
		__auto_type must_result = (call);      \
		if ((long)must_result < 0)             \
			err(LOAD_FAILED, "%s", #call); \
		must_result;                           \
	})

void load_write(const char *prefix, int port);
void load_fill(const char *prefix, size_t largest);
void load_check(void);
void load_mix(long count);

/* Starts this program again, to do nothing, and waits for it. */
void spawn_and_wait(void);
