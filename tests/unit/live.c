/* What the host side does with a sentry's batches and requests for watches, the bad ones above all. */
#include "host/review/live.h"

#include <fcntl.h>

#include "base/clock.h"
#include "host/run/watches.h"
#include "tests/harness/test.h"

#define FILE_MODE   (S_IFREG | 0644)
#define FOLDER_MODE (S_IFDIR | 0755)

static struct text batch;
static struct store *store;

static void add(const char *path, struct batch_item item, const char *data)
{
	item.path_length = strlen(path);
	item.size = item.size ?: (int64_t)strlen(data);
	text_add(&batch, &item, sizeof(item));
	text_add_string(&batch, path);
	text_add_string(&batch, data);
}

/* The box's store is the current folder. */
static int unpack(void)
{
	struct box box = { .workspace = "/w", .store_fd = ck_assert_ok(open(".", O_RDONLY)) };
	scoped(names_free) struct names paths = { 0 };
	char folder[] = "private-XXXXXX";

	if (store)
		store_close(store);
	ck_assert_ptr_nonnull(mkdtemp(folder));
	ck_assert_int_eq(store_open(open(folder, O_RDONLY), &(struct store_options){ 0 }, &store),
			 0);

	int error = batch_unpack(&box, &batch, store, &paths);

	batch.length = 0;
	return error;
}

static struct store_node *unpacked(const char *name)
{
	struct store_entry *entry =
		store_find(store, store_find(store, store_root(store), "w")->node, name);

	return entry ? entry->node : NULL;
}

TEST(names_stay_in_the_workspace)
{
	static const char *const bad[] = { "", ".", "..", "d/..", "d/", "d" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		add("d", (struct batch_item){ .mode = FOLDER_MODE }, "");
		add(bad[i], (struct batch_item){ .mode = FILE_MODE }, "x");
		ck_assert_int_eq(unpack(), -EPROTO);
	}
	add("link", (struct batch_item){ .id = 1, .mode = S_IFLNK | 0777 }, "..");
	add("link/f", (struct batch_item){ .id = 2, .mode = FILE_MODE }, "x");
	add("../f", (struct batch_item){ .id = 3, .mode = FILE_MODE }, "x");
	add("/f", (struct batch_item){ .id = 4, .mode = FILE_MODE }, "x");
	ck_assert_int_eq(unpack(), 0);
	ck_assert(list_empty(&unpacked("link")->entries));
	ck_assert(!unpacked("f") && !store_find(store, store_root(store), "f"));
}

TEST(malformed_items_are_refused)
{
	static const struct batch_item bad[] = {
		{ .mode = FILE_MODE, .size = -1 },
		{ .mode = FILE_MODE, .size = INT64_MAX },
		{ .mode = FILE_MODE, .mtime.tv_nsec = SECOND },
		{ .mode = 0644 },
		{ .covers.mode = 0644 },
		{ .covers = { .mode = FILE_MODE, .ctime.tv_nsec = -1 } },
		{ .mode = FOLDER_MODE, .origin_mode = 1 << 20 },
		{ .mode = FILE_MODE | 1 << 20 },
		{ .mode = S_IFLNK | 0777 },
		{ .mode = S_IFLNK | 0777, .size = 9, .flags = BATCH_OWN_FILE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		add("f", bad[i], "");
		ck_assert_int_eq(unpack(), -EPROTO);
	}
	for (size_t cut = 1; cut < sizeof(struct batch_item) + 4; cut += 7) {
		add("f", (struct batch_item){ .mode = FILE_MODE }, "abc");
		batch.length -= cut;
		ck_assert_int_eq(unpack(), -EPROTO);
	}
}

TEST(large_files_are_copied_whole_or_not_at_all)
{
	struct batch_item item = { 5, FILE_MODE, .flags = BATCH_OWN_FILE, .size = 3 };
	char bytes[4] = "";

	test_write_file("5", "abc");
	test_write_file("6", "abcd");
	ck_assert_ok(symlink("5", "7"));
	ck_assert_ok(mkfifo("8", 0600));
	add("rewritten", item, "");
	item.sent = nanos_to_timespec(clock_now(CLOCK_REALTIME) + SECOND);
	for (; item.id <= 9; item.id++)
		add(test_format("f%d", (int)item.id), item, "");
	ck_assert_int_eq(unpack(), 0);
	ck_assert(!unpacked("rewritten") && !unpacked("f6") && !unpacked("f7") && !unpacked("f8") &&
		  !unpacked("f9"));
	test_write_file("5", "xyz");
	ck_assert_int_eq(store_read(store, unpacked("f5"), bytes, 3, 0), 3);
	ck_assert_str_eq(bytes, "abc");
}

TEST(only_folders_in_the_workspace_are_watched)
{
	const char *workspace = test_format("%s/w", getcwd(test_alloc(4096), 4096));
	struct watches watches = { 0 };

	ck_assert_ok(mkdir("w", 0755) | mkdir("w2", 0755) | mkdir("w/d", 0755));
	test_write_file("w/f", "");
	ck_assert_int_eq(watches_add(&watches, workspace, open("w2", O_RDONLY)), 0);
	ck_assert_int_eq(watches_add(&watches, workspace, open("w/..", O_RDONLY)), 0);
	ck_assert_int_eq(watches_add(&watches, NULL, open("w", O_RDONLY)), 0);
	ck_assert_int_eq(watches_add(&watches, workspace, -1), 0);
	watches_remove(&watches, 1);
	ck_assert_int_eq(watches.fd, 0);
	ck_assert_int_eq(watches_add(&watches, workspace, open("w/f", O_RDONLY)), 0);

	int number = watches_add(&watches, workspace, open("w", O_RDONLY));

	ck_assert_int_gt(number, 0);
	watches.limit = 1;
	ck_assert_int_eq(watches_add(&watches, workspace, open("w/d", O_RDONLY)), 0);
	ck_assert(watches.ran_out);
	watches_remove(&watches, number);
	ck_assert_int_gt(watches_add(&watches, workspace, open("w/d", O_RDONLY)), 0);
	watches.ran_out = false;
	watches_close(&watches);
}
