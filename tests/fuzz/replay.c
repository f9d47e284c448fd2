/* tests/fuzz/replay.c - the driver for any compiler: each target's seeds, then seeded changes to
 * them. It knows nothing of coverage. */
#include "tests/fuzz/fuzz.h"
#include "tests/harness/test.h"

#define SEEDS_MAX 1024

static struct text seeds[SEEDS_MAX];
static size_t seed_count;

void fuzz_add_seed(const void *bytes, size_t length)
{
	ck_assert_uint_lt(seed_count, SEEDS_MAX);
	text_add(&seeds[seed_count++], bytes, length);
}

static void change(uint8_t *bytes, size_t length, unsigned *state)
{
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff };
	size_t at = rand_r(state) % length, from = rand_r(state) % length;

	switch (rand_r(state) % 4) {
	case 0:
		bytes[at] = edges[rand_r(state) % ARRAY_SIZE(edges)];
		break;
	case 1:
		bytes[at] ^= 1 << rand_r(state) % 8;
		break;
	case 2:
		memmove(bytes + at, bytes + from, min(length - max(at, from), 8UL));
		break;
	default:
		bytes[at] = rand_r(state);
	}
}

/* The copy is of the exact size, so that ASan sees a read past its end. */
static void run_changed(const struct fuzz_target *target, const struct text *seed, int changes,
			unsigned *state)
{
	size_t length =
		changes && rand_r(state) % 8 == 0 ? 1 + rand_r(state) % seed->length : seed->length;
	scoped_free uint8_t *bytes = alloc_copy(seed->bytes, length);

	while (changes--)
		change(bytes, length, state);
	target->run(&(struct input){ bytes, length });
}

static void replay(const struct fuzz_target *target)
{
	unsigned state = 1;

	if (target->prepare)
		target->prepare();
	target->seed();
	ck_assert_uint_gt(seed_count, 0);
	for (size_t i = 0; i < seed_count; i++)
		run_changed(target, &seeds[i], 0, &state);
	for (int i = 0; i < (test_is_full() ? 5000 : 300); i++)
		run_changed(target, &seeds[i % seed_count], 1 + i % 7, &state);
}

#define REPLAY(name)                  \
	TEST(name)                    \
	{                             \
		replay(&fuzz_##name); \
	}

FUZZ_TARGETS(REPLAY)
