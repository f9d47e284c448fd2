/* tests/unit/changes.c - reviewing stores that no honest sentry would write. */
#include <fcntl.h>
#include <limits.h>

#include "base/alloc.h"
#include "host/review/content.h"
#include "host/review/held.h"
#include "host/review/settle.h"
#include "host/review/write.h"
#include "tests/harness/shell.h"

static struct box box;
static struct changes changes;

static struct store_node *add(struct store_node *folder, const char *name, mode_t mode,
			      const char *origin)
{
	struct store_attr attr = { .mode = mode, .uid = STORE_BOX_USER, .gid = STORE_BOX_USER };
	struct store_stamp stamp = { .mode = mode, .ino = 1 };

	ck_assert_ok(store_prepare(changes.store, STORE_GROW));

	struct store_node *node = store_create(changes.store, &attr, NULL);

	if (origin)
		store_set_origin(changes.store, node, origin, &stamp);
	store_set(changes.store, folder, name, node, NULL);
	store_release(changes.store, node);
	return node;
}

static char *in_workspace(const char *path)
{
	return test_format("%s/%s", box.workspace, path);
}

/* Returns the workspace's node in a new store. Beside the workspace lies "secret/key". */
static struct store_node *begin(void)
{
	shell_ok("mkdir ../store ../secret && echo hidden > ../secret/key");
	box.workspace = getcwd(test_alloc(PATH_MAX), PATH_MAX);
	box.path = test_format("%s", test_root());
	box.store_fd = ck_assert_ok(open("../store", O_RDONLY | O_DIRECTORY));
	ck_assert_ok(changes_open(&changes, &box, box.store_fd, true));

	struct store_node *node = store_root(changes.store);
	const char *path = "";

	for (char *rest = test_format("%s", box.workspace + 1); rest;) {
		const char *name = strsep(&rest, "/");

		path = test_format("%s/%s", path, name);
		node = add(node, name, S_IFDIR | 0755, path);
	}
	return node;
}

static int reopen_and_scan(void)
{
	ck_assert_ok(changes_close(&changes));
	ck_assert_ok(changes_open(&changes, &box, box.store_fd, true));
	return changes_scan(&changes);
}

static void apply(void)
{
	struct change *failed;

	ck_assert_ok(reopen_and_scan());
	ck_assert_ptr_null(changes.unread);
	held_judge(&changes, &(struct names){ 0 });
	ck_assert_ok(settle_detach(&changes, &failed));
	ck_assert_ok(settle_begin_apply(&changes));
	ck_assert_ok(write_changes(&changes, &failed));
	ck_assert_ok(settle_tidy(&changes, true));
}

TEST(an_origin_outside_the_workspace_is_never_read)
{
	struct store_node *workspace = begin();
	scoped_text struct text bytes = { 0 };

	add(workspace, "file", S_IFREG | 0644, test_format("%s/secret/key", test_root()));
	add(workspace, "folder", S_IFDIR | 0755, test_format("%s/secret", test_root()));
	ck_assert_ok(reopen_and_scan());
	ck_assert_ptr_nonnull(changes.unread);
	ck_assert_ptr_nonnull(change_find(changes.root, "file")->problem);
	ck_assert_ptr_null(change_find(changes.root, "folder/key"));

	struct change *file = change_find(changes.root, "file");

	file->size = 6;
	ck_assert_int_lt(content_load(&changes, file, BOX_SIDE, 100, &bytes), 0);
}

TEST(an_origin_is_not_read_through_a_link)
{
	struct store_node *workspace = begin();

	shell_ok("ln -s ../secret out && ln -s ../secret/key key");
	add(workspace, "a", S_IFREG | 0644, in_workspace("out/key"));
	add(workspace, "b", S_IFREG | 0644, in_workspace("key"));
	add(workspace, "c", S_IFDIR | 0755, in_workspace("out"));
	apply();
	ck_assert_output(".\n./c\n./key\n./out\n", "find . | sort");
}

TEST(nothing_is_written_through_a_link)
{
	struct store_node *workspace = begin();

	shell_ok("ln -s ../secret out");
	add(add(workspace, "out", S_IFDIR | 0755, in_workspace("out")), "new", S_IFREG | 0644,
	    NULL);
	apply();
	ck_assert_output("key\n", "ls ../secret");
	ck_assert(change_find(changes.root, "out")->conflict);
}

TEST(devices_stay_and_set_id_bits_go)
{
	struct store_node *workspace = begin();

	add(workspace, "device", S_IFCHR | 0666, NULL);
	add(workspace, "program", S_IFREG | 06755, NULL);
	add(workspace, "folder", S_IFDIR | 06755, NULL);
	apply();
	ck_assert_output("folder 755\nprogram 755\n", "stat -c '%%n %%a' *");
}

TEST(an_enormous_hole_is_not_filled)
{
	struct store_node *node = add(begin(), "hole", S_IFREG | 0644, NULL);

	ck_assert_ok(store_truncate(changes.store, node, 64 * GIB));
	ck_assert_int_eq(store_write(changes.store, node, "x", 1, 32 * GIB), 1);
	apply();
	ck_assert_output("68719476736\n", "stat -c %%s hole");
	ck_assert_output("x", "dd if=hole bs=1 skip=32G count=1");
	shell_ok("test $(stat -c %%b hole) -lt 10000");
}

TEST(a_folder_is_not_expanded_without_bound)
{
	struct store_node *workspace = begin();

	shell_ok("mkdir big && cd big && touch $(seq 100)");
	for (int i = 0; i < 1000; i++)
		add(workspace, test_format("copy%d", i), S_IFDIR | 0755, in_workspace("big"));
	ck_assert_ok(reopen_and_scan());
	ck_assert_ptr_nonnull(changes.unread);
	ck_assert_uint_lt(change_count(changes.root, false), 2000);
}

TEST(a_tree_deeper_than_any_path_is_refused)
{
	struct store_node *node = begin();

	for (int i = 0; i < 2000; i++)
		node = add(node, "deep", S_IFDIR | 0755, NULL);
	ck_assert_ok(reopen_and_scan());
	ck_assert_ptr_nonnull(changes.unread);
}

TEST(a_workspace_that_is_no_folder_is_damage)
{
	struct store_entry *entry = begin()->entry;

	add(entry->folder, test_format("%s", entry->name), S_IFREG | 0644, NULL);
	ck_assert_int_eq(reopen_and_scan(), -EUCLEAN);
}

TEST(a_broken_index_is_just_a_file)
{
	static const char index[80] = "DIRC\0\0\0\4\xff\xff\xff\xff";
	struct store_node *workspace = begin();
	struct store_node *git = add(workspace, ".git", S_IFDIR | 0755, in_workspace(".git"));
	struct store_node *node = add(git, "index", S_IFREG | 0644, NULL);

	shell_ok("mkdir .git");
	test_write_bytes(".git/index", index, sizeof(index) - 1);
	ck_assert_ok(store_write(changes.store, node, index, sizeof(index), 0));
	ck_assert_ok(reopen_and_scan());
	ck_assert(change_find(changes.root, ".git/index")->conflict);
}
