#include "host/limits/usage.h"
#include "store/private.h"
#include "tests/unit/store_fixture.h"

#define QUOTA (2 * MIB)

static char bytes[256 * KIB];
static unsigned refusals;

static void count_refusal(bool by_quota)
{
	refusals += by_quota;
}

static struct store *open_with_quota(void)
{
	const struct store_options options = { .quota = QUOTA, .refused = count_refusal };
	struct store *store = NULL;

	memset(bytes, 'x', sizeof(bytes));
	ck_assert_int_eq(store_open(store_folder(), &options, &store), 0);
	return store;
}

static struct store_node *fill(struct store *store, const char *name)
{
	struct store_node *node = add_file(store, name, "");
	ssize_t put;

	while ((put = store_write(store, node, bytes, sizeof(bytes), node->size)) > 0)
		ck_assert_int_le(node->size, QUOTA);
	ck_assert_int_eq(put, -ENOSPC);
	ck_assert_int_gt(node->size, QUOTA - 128 * KIB);
	return node;
}

TEST(a_full_store_takes_no_more_but_can_be_overwritten)
{
	struct store *store = open_with_quota();
	struct store_node *node = fill(store, "file");

	ck_assert_uint_gt(refusals, 0);
	ck_assert_ptr_null(add_node(store, NULL, "folder", S_IFDIR | 0755));
	ck_assert_int_eq(store_allocate(store, node, 0, node->size, MIB), -ENOSPC);
	ck_assert_int_eq(store_write(store, node, bytes, sizeof(bytes), MIB), sizeof(bytes));
	ck_assert_int_eq(store_close(store), 0);
}

TEST(room_comes_back_at_once)
{
	struct store *store = open_with_quota();

	ck_assert_int_eq(store_truncate(store, fill(store, "cut"), 0), 0);
	fill(store, "removed");
	ck_assert_int_eq(store_drop(store, store_find(store, store_root(store), "removed")), 0);
	fill(store, "last");
	ck_assert_uint_le(usage_of_store(store_folder()).files, QUOTA + 128 * KIB);
	ck_assert_int_eq(store_close(store), 0);
}

/* Small numbers are likelier than large ones. */
static long random_below(long limit)
{
	long number = random() % limit;

	return number >> random() % 8;
}

static long change_at_random(struct store *store)
{
	const char name[] = { (char)('a' + random() % 24), '\0' };
	struct store_node *node = node_named(store, name);
	off_t offset = random_below(512 * KIB);
	size_t length = 1 + random_below(sizeof(bytes));

	if (!node)
		return add_node(store, NULL, name, S_IFREG | 0644) ? 0 : -ENOSPC;
	switch (random() % 16) {
	case 0:
		return store_drop(store, store_find(store, store_root(store), name));
	case 1:
		return store_truncate(store, node, offset);
	case 2:
		return store_allocate(store, node, 0, offset, (off_t)length);
	default:
		return store_write(store, node, bytes, length, offset);
	}
}

TEST(the_count_stays_true_through_random_changes)
{
	struct store *store = open_with_quota();

	srandom(1);
	for (int step = 0; step < 1500; step++) {
		long result = change_at_random(store);

		if (result < 0 && result != -ENOSPC)
			ck_abort_msg("step %d gives %ld", step, result);
		if (step % 10 == 0)
			ck_assert_uint_le(usage_of_store(store_folder()).files, QUOTA + 256 * KIB);
	}
	ck_assert_uint_gt(refusals, 0);

	uint64_t used = store_used(store);

	ck_assert_int_eq(store_close(store), 0);
	store = open_with_quota();
	/* A filesystem may add or drop blocks of its own as it writes a file out. */
	ck_assert_int_lt(labs((long)(store_used(store) - used)), 128 * KIB);
	ck_assert_int_eq(store_close(store), 0);
}

/* To get there by making files would take three million of them. */
TEST(metadata_is_bounded_without_a_quota)
{
	struct store *store = open_store(false);

	store->live_records += 512 * MIB;
	ck_assert_int_eq(store_prepare(store, STORE_GROW), -ENOSPC);
	store->live_records -= 512 * MIB;
	ck_assert_int_eq(store_prepare(store, STORE_GROW), 0);
	ck_assert_int_eq(store_close(store), 0);
}
