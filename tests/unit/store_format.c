/* tests/unit/store_format.c - the reader, on journals that are old, cut short, damaged or forged. */
#include "store/private.h"
#include "tests/unit/store_fixture.h"

/* Written by the first version. Never regenerate it: every later version must read it. */
__asm__(".pushsection .rodata\nversion_1:\n.incbin \"tests/unit/store_version_1.journal\"\n"
	"version_1_end:\n.popsection");
extern const char version_1[], version_1_end[];
#define VERSION_1_SIZE ((size_t)(version_1_end - version_1))

/* By unlinking, since some filesystems write a truncated file out when it is closed. */
static void put_journal(const void *bytes, size_t size)
{
	store_folder();
	unlink(JOURNAL);
	test_write_bytes(JOURNAL, bytes, size);
}

TEST(version_1_opens)
{
	put_journal(version_1, VERSION_1_SIZE);
	test_write_file("store/7", "big");

	struct store *store = open_store(true);
	const struct store_node *new = node_named(store, "new"),
				*moved = node_named(store, "moved");
	const struct store_node *folder = node_named(store, "w");
	const struct store_entry *whiteout = store_find(store, folder, "old");
	struct store_stamp old = { 1, 3, S_IFREG | 0644, 77, { 20, 21 }, { 22, 23 }, { 24, 25 } };

	ck_assert_str_eq(text_of(store, "new"), "hello\n");
	ck_assert(new == node_named(store, "again") && new->links == 2 && !new->origin);
	ck_assert(new->attr.mode == (S_IFREG | 04640));
	ck_assert(new->attr.uid == STORE_BOX_USER &&new->attr.gid == 7);
	ck_assert(new->attr.atime.tv_nsec == 2 && new->attr.mtime.tv_sec == -3);
	ck_assert(moved->content == STORE_LOWER && moved->size == 77 && moved->attr.ino == 3);
	ck_assert_str_eq(moved->origin->path, "/w/old");
	ck_assert_ptr_eq(store_find_origin(store, &old), moved);
	ck_assert(folder->attr.scaffold && !whiteout->node);
	ck_assert(store_stamp_equal(&whiteout->covers, &old) &&
		  whiteout->covers.taken.tv_sec == 24);
	ck_assert_str_eq(node_named(store, "link")->target, "new");
	ck_assert_str_eq(text_of(store, "own"), "big");
	ck_assert_ptr_null(store_find(store, store_root(store), "gone"));
	store_close(store);
}

/* How many of the two frames of the version 1 journal the store shows. */
static int frames_shown(struct store *store)
{
	bool first = node_named(store, "new"), second = node_named(store, "again");

	ck_assert(!node_named(store, "moved") == !first && !node_named(store, "own") == !second);
	ck_assert(!node_named(store, "gone") == (first == second));
	return first + second;
}

TEST(a_journal_cut_anywhere_opens_at_a_frame_and_takes_changes)
{
	int before = 0;

	for (size_t size = 0; size <= VERSION_1_SIZE; size++) {
		put_journal(version_1, size);
		/* A crash leaves the allocated room behind the cut. */
		if (size % 2 && size > sizeof(struct journal_header))
			ck_assert_ok(truncate(JOURNAL, 8 * KIB));

		struct store *store = open_store(false);
		int frames = frames_shown(store);

		before = max(before, frames);
		add_file(store, "added", "after");
		ck_assert_int_eq(store_close(store), 0);
		store = open_store(true);
		ck_assert_int_eq(frames_shown(store), frames);
		ck_assert_str_eq(text_of(store, "added"), "after");
		store_close(store);
	}
	ck_assert_int_eq(before, 2);
}

TEST(damage_is_reported_unless_it_looks_like_a_last_write_cut_short)
{
	char *copy = test_alloc(VERSION_1_SIZE);

	for (size_t at = 0; at < VERSION_1_SIZE; at++) {
		struct store *store;
		char bytes[8];

		memcpy(copy, version_1, VERSION_1_SIZE);
		copy[at] ^= 0x10;
		put_journal(copy, VERSION_1_SIZE);

		int err = store_open(store_folder(), &(struct store_options){ 0 }, &store);

		if (err) {
			ck_assert(err == -EUCLEAN || err == -EPROTONOSUPPORT);
			ck_assert_int_eq(size_of(JOURNAL), VERSION_1_SIZE);
			continue;
		}
		ck_assert_int_ge(frames_shown(store), 1);

		ssize_t got = store_read(store, node_named(store, "new"), bytes, sizeof(bytes), 0);

		ck_assert(got == -EUCLEAN || (got == 6 && !memcmp(bytes, "hello\n", 6)));
		store_close(store);
	}
}

TEST(a_newer_version_is_named)
{
	put_journal("TURRETFS\3\0\0\0\0\0\0", sizeof(struct journal_header));
	ck_assert_int_eq(open_result(), -EPROTONOSUPPORT);
	ck_assert_contains(store_strerror(-EPROTONOSUPPORT), "newer version");
}

/* Forged journals: one frame of `records`, with sound checksums. */

static struct text records;

static void put_frame(const char *data, size_t data_length, const char *bytes, size_t length)
{
	scoped_text struct text journal = { 0 };
	struct frame_header header = { .records_checksum = checksum_of(bytes, length),
				       .data_length = data_length,
				       .records_length = length };

	header.checksum = frame_checksum(&header, sizeof(struct journal_header));
	text_add(&journal, version_1, sizeof(struct journal_header));
	text_add(&journal, &header, sizeof(header));
	text_add(&journal, data, data_length);
	text_add(&journal, bytes, length);
	put_journal(journal.bytes, journal.length);
}

static int open_forged(void)
{
	put_frame("", 0, records.bytes, records.length);
	text_free(&records);
	return open_result();
}

static void forge(uint16_t type, const void *fixed, size_t size, const char *text, size_t padding)
{
	struct record_header header = { .type = type, .length = size + strlen(text) + padding };

	text_add(&records, &header, sizeof(header));
	text_add(&records, fixed, size);
	text_add_string(&records, text);
	text_add(&records, test_alloc(padding + 1), padding);
}

static void forge_node(struct disk_node node, const char *origin)
{
	node.origin_length = strlen(origin);
	forge(RECORD_NODE, &node, sizeof(node), origin, *origin ? sizeof(struct disk_stamp) : 0);
}

static void forge_entry(uint64_t folder, const char *name, uint64_t node)
{
	struct disk_entry entry = { folder, node, strlen(name), false };

	forge(RECORD_ENTRY, &entry, sizeof(entry), name, 0);
}

static void forge_folder(uint64_t parent, uint64_t id)
{
	forge_node((struct disk_node){ .id = id, .mode = S_IFDIR }, "");
	forge_entry(parent, "d", id);
}

TEST(later_additions_are_skipped_or_refused)
{
	struct disk_entry whiteout = { ROOT_ID, 0, 1, false };

	forge(RECORD_OPTIONAL | 99, "data", 4, "", 0);
	forge(RECORD_ENTRY, &whiteout, sizeof(whiteout), "a", 40);
	ck_assert_int_eq(open_forged(), 0);
	forge(99, "data", 4, "", 0);
	ck_assert_int_eq(open_forged(), -EPROTONOSUPPORT);
}

TEST(bad_names_and_origins)
{
	static const char *const names[] = { "", ".", "..", "a/b", "/" };
	static const char *const origins[] = {
		"a", "//", "/a/", "/a//b", "/a/../b", "/./a", "/.."
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		forge_entry(ROOT_ID, names[i], 0);
		ck_assert_int_eq(open_forged(), -EUCLEAN);
	}
	forge(RECORD_ENTRY, &(struct disk_entry){ ROOT_ID, 0, 2, false }, sizeof(struct disk_entry),
	      "a", 1);
	ck_assert_int_eq(open_forged(), -EUCLEAN);
	for (size_t i = 0; i < ARRAY_SIZE(origins); i++) {
		forge_node((struct disk_node){ .id = 2, .mode = S_IFDIR }, origins[i]);
		ck_assert_int_eq(open_forged(), -EUCLEAN);
	}
	forge_node((struct disk_node){ .id = 2, .mode = S_IFDIR }, "/a/..b");
	ck_assert_int_eq(open_forged(), 0);
	forge_node((struct disk_node){ .id = ROOT_ID, .mode = S_IFDIR }, "/home");
	ck_assert_int_eq(open_forged(), -EUCLEAN);
}

TEST(bad_nodes)
{
	static const struct disk_node nodes[] = {
		{ .id = 0, .mode = S_IFREG },
		{ .id = ID_LIMIT, .mode = S_IFREG },
		{ .id = ROOT_ID, .mode = S_IFREG },
		{ .id = 2, .mode = 0644 },
		{ .id = 2, .mode = S_IFREG | 1U << 20 },
		{ .id = 2, .mode = S_IFLNK },
		{ .id = 2, .mode = S_IFLNK, .target_length = 9 },
		{ .id = 2, .mode = S_IFDIR, .content = STORE_OWN_FILE },
		{ .id = 2, .mode = S_IFREG, .content = 9 },
		{ .id = 2, .mode = S_IFREG, .content = STORE_LOWER },
		{ .id = 2, .mode = S_IFREG, .content = STORE_OWN_FILE, .size = -1 },
		{ .id = 2, .mode = S_IFREG, .size = INLINE_MAX + 1 },
		{ .id = 2, .mode = S_IFREG, .size = 8, .offset = UINT64_MAX - 3 },
		{ .id = 2, .mode = S_IFREG, .mtime = { 0, 1000000000 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		forge_node(nodes[i], "");
		ck_assert_msg(open_forged() == -EUCLEAN, "node %zu was accepted", i);
	}
}

TEST(bad_shapes)
{
	forge_entry(ROOT_ID, "missing", 5);
	ck_assert_int_eq(open_forged(), -EUCLEAN);

	forge_node((struct disk_node){ .id = 2, .mode = S_IFREG }, "");
	forge_entry(2, "in a file", 0);
	ck_assert_int_eq(open_forged(), -EUCLEAN);

	for (uint64_t ancestor = ROOT_ID; ancestor <= 3; ancestor++) {
		forge_folder(ROOT_ID, 2);
		forge_folder(2, 3);
		forge_entry(3, "cycle", ancestor);
		ck_assert_int_eq(open_forged(), -EUCLEAN);
	}

	forge_folder(ROOT_ID, 2);
	forge_entry(ROOT_ID, "twice", 2);
	ck_assert_int_eq(open_forged(), -EUCLEAN);

	for (uint64_t id = ROOT_ID; id <= STORE_MAX_DEPTH + 1; id++)
		forge_folder(id, id + 1);
	ck_assert_int_eq(open_forged(), -EUCLEAN);

	/* What the root does not lead to is garbage, whatever its shape. */
	forge_folder(2, 2);
	ck_assert_int_eq(open_forged(), 0);
}

TEST(random_records_are_refused_or_can_be_walked)
{
	struct frame_header header;
	const char *frame = version_1 + sizeof(struct journal_header);
	unsigned seed = 1;
	int opened = 0;

	memcpy(&header, frame, sizeof(header));

	char *copy = test_alloc(header.records_length);

	for (int i = 0; i < (test_is_full() ? 50000 : 2000); i++) {
		struct store *store;
		char bytes[16];

		memcpy(copy, frame + sizeof(header) + header.data_length, header.records_length);
		for (int changes = 1 + i % 4; changes--;)
			copy[rand_r(&seed) % header.records_length] =
				(char)(rand_r(&seed) >> i % 32);
		put_frame(frame + sizeof(header), header.data_length, copy, header.records_length);
		if (store_open(store_folder(), &(struct store_options){ .read_only = true },
			       &store))
			continue;
		opened++;
		for (struct store_entry *at = NULL; (at = store_walk(store_root(store), at));) {
			if (at->node && at->node->content != STORE_LOWER)
				ck_assert(store_read(store, at->node, bytes, sizeof(bytes), 0) <=
					  at->node->size);
		}
		store_close(store);
	}
	ck_assert_int_gt(opened, 0);
}

static ssize_t read_own_file(void)
{
	struct store *store = open_store(true);
	char bytes[8];
	ssize_t got = store_read(store, node_named(store, "own"), bytes, sizeof(bytes), 0);

	store_close(store);
	return got;
}

TEST(files_of_the_store_must_be_regular)
{
	put_journal(version_1, VERSION_1_SIZE);
	test_write_file("secret", "key");
	ck_assert_int_eq(read_own_file(), -EUCLEAN);
	ck_assert_ok(symlink("../secret", "store/7"));
	ck_assert_int_eq(read_own_file(), -EUCLEAN);
	ck_assert_ok(unlink("store/7"));
	ck_assert_ok(mkfifo("store/7", 0600));
	ck_assert_int_eq(read_own_file(), -EUCLEAN);

	ck_assert_ok(rename(JOURNAL, "elsewhere"));
	ck_assert_ok(symlink("../elsewhere", JOURNAL));
	ck_assert_int_eq(open_result(), -EUCLEAN);
	ck_assert_ok(rename("store/7", JOURNAL));
	ck_assert_int_eq(open_result(), -EUCLEAN);
}
