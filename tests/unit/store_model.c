/* tests/unit/store_model.c - random operations on a store and on a model of it must agree,
 * across flushes, compactions, reopening and freezing. The model is a few folders of a few names
 * each. */
#include "host/box/scratch.h"
#include "store/private.h"
#include "tests/unit/store_fixture.h"

#define FOLDERS	   3
#define NAMES	   6
#define SIZE_LIMIT (100 * KIB)

struct model_file {
	int links;
	mode_t mode;
	size_t size;
	char bytes[SIZE_LIMIT];
};

struct slot {
	struct model_file *file;
	bool whiteout;
};

static struct slot slots[FOLDERS * NAMES];
static struct store *store;
static unsigned seed;
static bool freezes;
static int base_fd;

static size_t pick(size_t below)
{
	return rand_r(&seed) % below;
}

/* Mostly small, and sometimes on either side of the inline limit. */
static size_t pick_size(void)
{
	return pick(pick(8) ? 6000 : SIZE_LIMIT / 2);
}

static const char *name_of(size_t index)
{
	static const char *const names[NAMES] = { "a", "b", "...", "\n", "\xff\xfe", "with space" };

	return names[index % NAMES];
}

static struct store_node *folder_of(const struct slot *slot)
{
	return node_named(store, name_of((slot - slots) / NAMES));
}

static struct store_entry *entry_of(const struct slot *slot)
{
	return store_find(store, folder_of(slot), name_of(slot - slots));
}

static void model_set(struct slot *slot, struct model_file *file, bool whiteout)
{
	if (file)
		file->links++;
	if (slot->file && !--slot->file->links)
		free(slot->file);
	*slot = (struct slot){ file, whiteout };
}

static void model_resize(struct model_file *file, size_t size)
{
	if (size > file->size)
		memset(file->bytes + file->size, 0, size - file->size);
	file->size = size;
}

static void check_slot(const struct slot *slot)
{
	static char bytes[SIZE_LIMIT];
	const struct store_entry *entry = entry_of(slot);
	const struct model_file *file = slot->file;

	if (!file) {
		ck_assert(slot->whiteout ? entry && !entry->node : !entry);
		return;
	}
	ck_assert(entry && entry->node && entry->node->attr.mode == file->mode &&
		  entry->node->links == (uint32_t)file->links);
	ck_assert_int_eq(store_read(store, entry->node, bytes, sizeof(bytes), 0), file->size);
	ck_assert(!memcmp(bytes, file->bytes, file->size));
}

static void create(struct slot *slot)
{
	struct model_file *file = calloc(1, sizeof(*file));

	file->mode = S_IFREG;
	model_set(slot, file, false);
	ck_assert_ptr_nonnull(add_node(store, folder_of(slot), name_of(slot - slots), S_IFREG));
}

static void write_some(struct model_file *file, struct store_node *node)
{
	size_t offset = pick_size(), length = 1 + pick_size();

	model_resize(file, max(file->size, offset + length));
	memset(file->bytes + offset, (int)pick(256), length);
	ck_assert_int_eq(store_write(store, node, file->bytes + offset, length, offset), length);
}

static void link_to(const struct slot *from, struct slot *to)
{
	store_set(store, folder_of(to), name_of(to - slots), entry_of(from)->node, NULL);
	model_set(to, from->file, false);
}

static void change(struct slot *slot, struct slot *other)
{
	struct model_file *file = slot->file;
	struct store_node *node = entry_of(slot)->node;

	ck_assert_int_eq(store_prepare(store, STORE_GROW), 0);
	switch (pick(12)) {
	case 0:
		model_resize(file, pick_size());
		ck_assert_int_eq(store_truncate(store, node, file->size), 0);
		break;
	case 1:
		node->attr.mode = file->mode = S_IFREG | pick(010000);
		store_touch(store, node);
		break;
	case 2:
		link_to(slot, other);
		break;
	case 3:
		link_to(slot, other);
		/* fall through */
	case 4:
		store_clear(store, entry_of(slot));
		model_set(slot, NULL, false);
		break;
	case 5:
		store_set(store, folder_of(slot), name_of(slot - slots), NULL, NULL);
		model_set(slot, NULL, true);
		break;
	case 6:
		if (!pick(10))
			ck_assert_ok(store_lend(store, node, pick(2)));
		break;
	default:
		write_some(file, node);
	}
}

static void replace_folder(size_t folder)
{
	ck_assert_ptr_nonnull(add_node(store, NULL, name_of(folder), S_IFDIR));
	for (size_t i = 0; i < NAMES; i++)
		model_set(&slots[folder * NAMES + i], NULL, false);
}

static void open_on_base(bool read_only, bool lazy)
{
	const struct store_options options = { .base.folder_fd = base_fd,
					       .lazy = lazy,
					       .read_only = read_only };

	ck_assert_int_eq(store_open(store_folder(), &options, &store), 0);
}

/* The store begins anew, on all that it had. */
static void freeze(void)
{
	ck_assert_ok(mkdir("next", 0700));

	const int fd = ck_assert_ok(open("next", O_RDONLY | O_DIRECTORY));

	open_on_base(true, false);
	ck_assert_int_eq(store_freeze(store, fd), 0);
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_ok(unlink(JOURNAL));
	ck_assert_int_eq(tree_remove(AT_FDCWD, "base"), 0);
	ck_assert_ok(rename("next", "base"));
	if (base_fd)
		close(base_fd);
	base_fd = fd;
}

/* What goes on has read nothing of its base yet. */
static void reopen(void)
{
	if (freezes && !pick(2))
		journal_reclaim(store);
	ck_assert_int_eq(store_close(store), 0);
	if (freezes && !pick(3))
		freeze();
	open_on_base(true, pick(2));
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		check_slot(&slots[i]);
	ck_assert(!store_met_damage(store));
	ck_assert_int_eq(store_close(store), 0);
	open_on_base(false, true);
}

static void step(void)
{
	struct slot *slot = &slots[pick(ARRAY_SIZE(slots))];

	if (slot->file)
		change(slot, &slots[pick(ARRAY_SIZE(slots))]);
	else
		create(slot);
	check_slot(slot);
	if (!pick(4))
		ck_assert_int_eq(store_flush(store), 0);
	if (!pick(freezes ? 60 : 300))
		replace_folder(pick(FOLDERS));
	if (!pick(freezes ? 20 : 150))
		reopen();
}

static void run_rounds(unsigned rounds)
{
	for (unsigned round = 1; round <= rounds; round++) {
		seed = round;
		open_on_base(false, true);
		for (size_t folder = 0; folder < FOLDERS; folder++)
			replace_folder(folder);
		for (int i = 0; i < 4000; i++)
			step();
		ck_assert_int_eq(store_close(store), 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		model_set(&slots[i], NULL, false);
}

TEST(random_operations)
{
	run_rounds(test_is_full() ? 40 : 3);
}

TEST(random_operations_on_a_base)
{
	freezes = true;
	run_rounds(test_is_full() ? 20 : 2);
}
