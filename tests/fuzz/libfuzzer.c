/* tests/fuzz/libfuzzer.c - the driver behind `./dev fuzz`.
 * TURRET_FUZZ_TARGET names the target; without it, the names are listed. If TURRET_FUZZ_SEEDS names
 * a folder, the target's seeds are written there before libFuzzer reads its corpus. */
#include <stdio.h>

#include "tests/fuzz/fuzz.h"

#define ADDRESS_OF(name) &fuzz_##name,

static const struct fuzz_target *const targets[] = { FUZZ_TARGETS(ADDRESS_OF) };
static const struct fuzz_target *target;
static int seed_folder;

void fuzz_add_seed(const void *bytes, size_t length)
{
	static unsigned count;
	scoped_free char *name = string_format("%u", count++);

	scratch_write(seed_folder, name, bytes, length);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("TURRET_FUZZ_TARGET"), *seeds = getenv("TURRET_FUZZ_SEEDS");

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (!name)
			puts(targets[i]->name);
		else if (!strcmp(name, targets[i]->name))
			target = targets[i];
	}
	if (!name)
		exit(0);
	if (!target)
		die("there is no fuzz target %s", name);
	if (target->prepare)
		target->prepare();
	if (seeds) {
		seed_folder = scratch_folder(seeds);
		target->seed();
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	target->run(&(struct input){ bytes, length });
	return 0;
}
