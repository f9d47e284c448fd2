/* tests/unit/store.c - the store as a writer uses it: content, crashes, full disks, compaction. */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/unit/store_fixture.h"

#define LARGE (200 * KIB)

static int files_in_store(void)
{
	DIR *folder = opendir("store");
	int count = -2;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static char *repeated(char letter, size_t count)
{
	return memset(test_alloc(count + 1), letter, count);
}

/* Runs `act` in a process that is then killed with the store open. */
static void crash_after(void (*act)(struct store *store))
{
	store_folder();

	pid_t pid = ck_assert_ok(fork());

	if (!pid) {
		act(open_store(false));
		raise(SIGKILL);
	}
	ck_assert_killed(pid, SIGKILL);
}

TEST(no_file_until_the_first_change)
{
	struct store *store = open_store(false);

	ck_assert_int_eq(store_sync(store, NULL), 0);
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_int_eq(files_in_store(), 0);
}

TEST(only_large_and_lent_files_get_their_own)
{
	struct store *store = open_store(false);

	add_file(store, "small", "bytes");
	ck_assert_int_eq(files_in_store(), 1);
	add_file(store, "large", repeated('x', LARGE));
	ck_assert_int_eq(files_in_store(), 2);

	int fd = ck_assert_ok(store_lend(store, add_file(store, "mapped", "abc"), false));

	ck_assert_int_eq(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDONLY);
	ck_assert_str_eq(test_read_fd(fd, NULL), "abc");
	ck_assert_int_eq(store_drop(store, store_find(store, store_root(store), "large")), 0);
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_int_eq(files_in_store(), 2);
}

TEST(read_only_changes_nothing)
{
	struct store *store = open_store(false);

	add_file(store, "a", "one");
	store_close(store);

	off_t size = size_of(JOURNAL);

	store = open_store(true);
	ck_assert_int_eq(store_prepare(store, STORE_SHRINK), -EROFS);
	ck_assert_int_eq(store_write(store, node_named(store, "a"), "x", 1, 0), -EROFS);
	ck_assert_str_eq(text_of(store, "a"), "one");
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_int_eq(size_of(JOURNAL), size);
}

TEST(a_held_file_outlives_its_name_but_not_the_run)
{
	struct store *store = open_store(false);
	struct store_node *node = add_file(store, "a", repeated('x', LARGE));
	char byte = 0;

	store_hold(node);
	ck_assert_int_eq(store_drop(store, store_find(store, store_root(store), "a")), 0);
	ck_assert_int_eq(store_flush(store), 0);
	ck_assert_int_eq(store_read(store, node, &byte, 1, LARGE - 1), 1);
	ck_assert_int_eq(byte, 'x');
	store_close(store);
	ck_assert_int_eq(files_in_store(), 1);
}

TEST(a_throwaway_opens_whole_once_closed)
{
	const char *const contents[] = { "bytes", repeated('x', LARGE) };

	for (size_t i = 0; i < ARRAY_SIZE(contents); i++) {
		const char *name = test_format("file%zu", i);
		const struct store_options options = { .throwaway = true };
		struct store *store = NULL;

		ck_assert_int_eq(store_open(store_folder(), &options, &store), 0);
		add_file(store, name, contents[i]);
		ck_assert_int_eq(store_close(store), 0);
		store = open_store(true);
		ck_assert_str_eq(text_of(store, "file0"), contents[0]);
		ck_assert_str_eq(text_of(store, name), contents[i]);
		store_close(store);
	}

	/* With a file of its own the journal is trimmed, so no reader takes it for a crash. */
	struct stat journal;

	ck_assert_ok(stat("store/journal", &journal));
	ck_assert_int_lt(journal.st_size, 4 * KIB);
}

static void sync_some_files(struct store *store)
{
	struct store_node *large = add_file(store, "large", repeated('x', LARGE));

	add_file(store, "small", "kept");
	ck_assert_int_eq(store_sync(store, large), 0);
	ck_assert_int_eq(store_write(store, large, "tail", 4, LARGE), 4);
	ck_assert_int_eq(store_sync(store, large), 0);
	add_file(store, "orphan", repeated('y', LARGE));
}

TEST(a_crash_keeps_what_was_synced_and_leaves_no_orphan)
{
	crash_after(sync_some_files);
	ck_assert_int_eq(files_in_store(), 3);
	test_write_file("store/lock", "not the store's");

	/* What recovery finds must last through a run that changes nothing, and one that does. */
	for (int run = 0; run < 3; run++) {
		struct store *store = open_store(false);

		ck_assert_str_eq(text_of(store, "small"), "kept");
		ck_assert_str_eq(text_of(store, "large") + LARGE, "tail");
		ck_assert_ptr_null(node_named(store, "orphan"));
		if (run == 1)
			add_file(store, "later", "");
		ck_assert_int_eq(store_close(store), 0);
		ck_assert_int_eq(files_in_store(), 3);
	}
}

static char *filler(int number)
{
	return test_format("%0*d", 1000 + number * 7919 % 50000, number);
}

/* Each frame is built in the memory of the one before it. */
TEST(a_burst_of_several_flushes_reads_back)
{
	const int files = 600;
	struct store *store = open_store(false);

	for (int i = 0; i < files; i++)
		add_file(store, test_format("%d", i), filler(i));
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_int_gt(size_of(JOURNAL), 12 << 20);

	store = open_store(true);
	for (int i = 0; i < files; i++)
		ck_assert_msg(!strcmp(text_of(store, test_format("%d", i)), filler(i)), "file %d",
			      i);
	ck_assert_int_eq(store_close(store), 0);
}

TEST(rewriting_stays_bounded)
{
	struct store *store = open_store(false);
	char *text = repeated('x', 30 * KIB);

	add_file(store, "steady", "unchanged");
	for (int i = 0; i < 1500; i++) {
		text[0] = (char)('a' + i % 26);
		add_file(store, "churn", text);
		ck_assert_int_eq(store_flush(store), 0);
		ck_assert_int_lt(size_of(JOURNAL), 9 * MIB);
	}
	store_close(store);
	store = open_store(true);
	ck_assert_str_eq(text_of(store, "steady"), "unchanged");
	ck_assert_int_eq(strcmp(text_of(store, "churn"), text), 0);
	ck_assert_int_eq(files_in_store(), 1);
	store_close(store);
}

TEST(holes_take_no_room)
{
	struct store *store = open_store(false);
	struct store_node *node = add_file(store, "sparse", "head");

	ck_assert_int_eq(store_write(store, node, "tail", 4, GIB), 4);
	ck_assert_int_lt(store_blocks(store, node), 8 * KIB);
	ck_assert_int_lt(store_seek(store, node, 0, SEEK_HOLE), GIB);

	struct store_node *copy = add_node(store, NULL, "copy", S_IFREG);

	ck_assert_int_eq(store_copy_in(store, copy, store_lend(store, node, false), NULL, GIB + 2),
			 0);
	ck_assert_int_lt(store_blocks(store, copy), 8 * KIB);

	char tail[4] = "";

	ck_assert_int_eq(store_read(store, copy, tail, sizeof(tail), GIB), 2);
	ck_assert_str_eq(tail, "ta");
	store_close(store);
}

TEST(depth_is_bounded_for_new_and_moved_folders)
{
	struct store *store = open_store(false);
	struct store_node *pair = add_node(store, NULL, "pair", S_IFDIR), *folder = NULL;
	struct store_node *single = add_node(store, pair, "single", S_IFDIR);

	for (int depth = 1; depth < STORE_MAX_DEPTH; depth++)
		folder = add_node(store, folder, "d", S_IFDIR);
	ck_assert(store_fits(folder, single));
	ck_assert(!store_fits(folder, pair));
	folder = add_node(store, folder, "d", S_IFDIR);
	ck_assert(!store_fits(folder, NULL));
	store_close(store);
	ck_assert_int_eq(open_result(), 0);
}

TEST(more_own_files_than_descriptors)
{
	struct store *store = open_store(false);
	struct rlimit limit, low;
	int failures = 0;

	for (int i = 0; i < 300; i++)
		add_file(store, test_format("%d", i), "x");
	getrlimit(RLIMIT_NOFILE, &limit);
	low = (struct rlimit){ 40, limit.rlim_max };
	setrlimit(RLIMIT_NOFILE, &low);
	for (struct store_entry *entry = NULL; (entry = store_walk(store_root(store), entry));)
		failures += store_lend(store, entry->node, false) < 0;
	setrlimit(RLIMIT_NOFILE, &limit);
	ck_assert_int_eq(failures, 0);
	store_close(store);
}

/* Check writes to a file of its own, so nothing is asserted while this is low. */
static void limit_file_size(rlim_t bytes)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = min(bytes, limit.rlim_max);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &limit);
}

/* Returns how many files were written whole. */
static int fill(struct store *store, const char *text)
{
	for (int count = 0;; count++) {
		struct store_node *node = add_node(store, NULL, test_format("%d", count), S_IFREG);
		ssize_t put = node ? store_write(store, node, text, strlen(text), 0) : -ENOSPC;

		if (put < 0)
			return put == -ENOSPC ? count : -1;
	}
}

TEST(a_full_disk_refuses_and_loses_nothing)
{
	struct store *store = open_store(false);
	const char *text = repeated('x', 3000);

	limit_file_size(MIB);

	int count = fill(store, text);
	int closed = store_close(store);

	limit_file_size(RLIM_INFINITY);
	ck_assert_int_eq(closed, 0);
	ck_assert_int_gt(count, 200);
	store = open_store(true);
	for (int i = 0; i < count; i++)
		ck_assert_int_eq(strcmp(text_of(store, test_format("%d", i)), text), 0);
	store_close(store);
}

TEST(removing_files_mends_a_full_disk)
{
	struct store *store = open_store(false);
	const char *text = repeated('x', 300);
	int err = 0;

	limit_file_size(MIB);

	int first = fill(store, text);

	for (struct store_entry *entry; !err && (entry = store_walk(store_root(store), NULL));)
		err = store_drop(store, entry);

	int second = fill(store, text);

	limit_file_size(RLIM_INFINITY);
	ck_assert_int_eq(err, 0);
	ck_assert_int_gt(first, 1000);
	ck_assert_int_gt(second, first * 9 / 10);
	ck_assert_int_eq(store_close(store), 0);
}
