/* tests/unit/store_base.c - a store on a frozen one: how little it reads, and what it makes of
 * damage. store_model.c has the operations. */
#include "store/private.h"
#include "tests/unit/store_fixture.h"

static int base_fd;

/* Folders "0", "1" and so on, each with the files "0" to "9". */
static void make_base(const char *name, int folders)
{
	struct store *store = open_store(false);

	for (int i = 0; i < folders; i++) {
		struct store_node *folder = add_node(store, NULL, test_format("%d", i), S_IFDIR);

		for (int j = 0; j < 10; j++)
			add_node(store, folder, test_format("%d", j), S_IFREG);
	}
	add_file(store, "text", "frozen");
	ck_assert_int_eq(store_close(store), 0);
	store = open_store(true);
	ck_assert_ok(mkdir(name, 0700));
	base_fd = ck_assert_ok(open(name, O_RDONLY | O_DIRECTORY));
	ck_assert_int_eq(store_freeze(store, base_fd), 0);
	store_close(store);
	ck_assert_ok(unlink(JOURNAL));
}

static int open_on_base(struct store **store, bool read_only, bool lazy)
{
	const struct store_options options = { .base.folder_fd = base_fd,
					       .lazy = lazy,
					       .read_only = read_only };

	return store_open(store_folder(), &options, store);
}

TEST(only_what_is_asked_for_is_read_and_only_changes_are_written)
{
	struct store *store;

	make_base("base", 200);
	ck_assert_int_eq(open_on_base(&store, false, true), 0);
	ck_assert_int_eq(store->nodes.count, 1);
	ck_assert_ptr_nonnull(store_find(store, node_named(store, "77"), "5"));
	ck_assert_ptr_null(node_named(store, "200"));
	ck_assert_int_eq(store->nodes.count, 3);
	ck_assert_int_eq(store_root(store)->subfolders, 200);
	ck_assert_errno(access(JOURNAL, F_OK), ENOENT);

	ck_assert_int_eq(store_drop(store, store_find(store, store_root(store), "8")), 0);
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_int_lt(size_of(JOURNAL), 200);
	ck_assert_int_eq(open_on_base(&store, true, false), 0);
	ck_assert_int_eq(store->nodes.count, 2 + 199 * 11);
	store_close(store);
}

TEST(a_journal_needs_its_own_base)
{
	struct store *store;

	make_base("other", 1);

	const int other_fd = base_fd;

	make_base("base", 1);
	ck_assert_int_eq(open_on_base(&store, false, true), 0);
	add_file(store, "own", "text");
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_int_eq(open_result(), -ENOLINK);
	base_fd = other_fd;
	ck_assert_int_eq(open_on_base(&store, true, true), -ENOLINK);
}

/* Whether the tree is whole. If it is not, the store must know. */
static bool is_whole(bool lazy)
{
	struct store *store;
	size_t names = 0;
	char text[8];
	const int err = open_on_base(&store, true, lazy);

	if (err) {
		ck_assert(err == -EUCLEAN || err == -EPROTONOSUPPORT);
		return false;
	}
	for (struct store_entry *entry = NULL; (entry = store_walk(store_root(store), entry));)
		names++;

	const bool sound = !store_met_damage(store);
	const ssize_t got = sound ? store_read(store, node_named(store, "text"), text, 8, 0) : 0;

	ck_assert(!sound || names == 12);
	ck_assert(!sound || got == -EUCLEAN || (got == 6 && !memcmp(text, "frozen", 6)));
	store_close(store);
	return sound && got == 6;
}

static void damage_each_byte(const char *path)
{
	ck_assert_ok(chmod(path, 0600));

	const int fd = ck_assert_ok(open(path, O_RDWR));
	const off_t size = size_of(path);
	off_t noticed = 0;

	for (off_t at = 0; at < size; at++) {
		char byte;

		ck_assert_int_eq(pread(fd, &byte, 1, at), 1);
		ck_assert_int_eq(pwrite(fd, &(char){ (char)(byte ^ 0x10) }, 1, at), 1);
		noticed += !is_whole(at % 2);
		ck_assert_int_eq(pwrite(fd, &byte, 1, at), 1);
	}
	ck_assert_int_gt(noticed, size * 9 / 10);
	ck_assert(is_whole(true));
}

TEST(damage_never_passes_for_other_files)
{
	make_base("base", 1);
	damage_each_byte("base/index");
	damage_each_byte("base/journal");
}
