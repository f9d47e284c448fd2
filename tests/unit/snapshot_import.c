/* tests/unit/snapshot_import.c - files that `turret export` would never write, with sound
 * checksums. */
#include <dirent.h>

#include "base/alloc.h"
#include "host/snapshot/archive.h"
#include "host/snapshot/snapshot.h"
#include "store/private.h"
#include "tests/unit/store_fixture.h"

#define INFO(fields) "turret snapshot 1\0" fields, sizeof("turret snapshot 1\0" fields)

static struct text file;
static uint64_t checksum;

static void add_chunk(struct chunk_header header, const void *bytes, size_t length)
{
	struct chunk_header *chunk = test_alloc(sizeof(header) + length);

	*chunk = header;
	chunk->length = length;
	memcpy(chunk + 1, bytes, length);
	checksum = chunk->checksum = chunk_checksum(chunk, checksum);
	text_add(&file, chunk, sizeof(header) + length);
}

static void add(enum chunk_type type, const void *bytes, size_t length)
{
	add_chunk((struct chunk_header){ .type = type }, bytes, length);
}

static void begin(const char *name, const char *info, size_t info_length)
{
	setenv("XDG_STATE_HOME", test_format("%s/state", test_root()), 1);
	file.length = checksum = 0;
	text_add(&file, ARCHIVE_MAGIC "\1\0\0\0\0\0\0", sizeof(struct archive_header));
	add(CHUNK_NAME, name, strlen(name));
	add(CHUNK_INFO, info, info_length);
}

static void add_journal(void)
{
	add(CHUNK_JOURNAL, test_read_file(JOURNAL), size_of(JOURNAL));
}

/* With the file "large", which is node 2 and has a file of its own. */
static void make_journal(void)
{
	struct store *store = open_store(false);

	ck_assert_ok(store_lend(store, add_file(store, "large", "text"), true));
	ck_assert_int_eq(store_close(store), 0);
}

static void add_store(void)
{
	add_journal();
	add_chunk((struct chunk_header){ .type = CHUNK_FILE, .id = 2 }, "text", 4);
}

static int names_in(const char *folder)
{
	DIR *list = opendir(test_format("%s/state/turret/%s", test_root(), folder));
	int count = 0;

	for (const struct dirent *entry; list && (entry = readdir(list));)
		count += entry->d_name[0] != '.';
	if (list)
		closedir(list);
	return count;
}

static int import_bytes(size_t length)
{
	scoped_free char *name = NULL;

	unlink("file");
	test_write_bytes("file", file.bytes, length);

	scoped_fd int fd = ck_assert_ok(open("file", O_RDONLY));
	const int error = snapshot_import(fd, &name);

	ck_assert_int_eq(names_in("scratch"), 0);
	ck_assert_int_eq(names_in("frozen") + names_in("snapshots"), error ? 0 : 2);
	return error;
}

static int end_and_import(void)
{
	add(CHUNK_END, "", 0);
	return import_bytes(file.length);
}

TEST(any_cut_and_any_changed_byte_is_refused)
{
	make_journal();
	begin("name", INFO("workspace=/w"));
	add_store();
	add(CHUNK_END, "", 0);
	for (size_t at = 0; at < file.length; at += at < 64 ? 1 : 5) {
		const bool reserved = at >= offsetof(struct archive_header, reserved) &&
				      at < sizeof(struct archive_header);

		ck_assert_int_lt(import_bytes(at), 0);
		file.bytes[at] ^= 0x10;
		ck_assert(reserved || import_bytes(file.length) < 0);
		file.bytes[at] ^= 0x10;
	}
	ck_assert_int_eq(import_bytes(file.length + 1), -EUCLEAN);
	ck_assert_int_eq(import_bytes(file.length), 0);
}

TEST(names_and_paths_are_checked)
{
	static const char *const names[] = { "../up", "/etc/x", ".", "", "\033[2J" };
	static const char *const paths[] = { "", "/", "w", "/w/../..", "/w//x", "/w/", "/./w" };

	make_journal();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		begin(names[i], INFO(""));
		add_store();
		ck_assert_int_eq(end_and_import(), -EUCLEAN);
	}
	for (size_t i = 0; i < 2 * ARRAY_SIZE(paths); i++) {
		scoped_text struct text info = { 0 };

		text_printf(&info, "turret snapshot 1%c%s=%s", 0, i % 2 ? "home" : "workspace",
			    paths[i / 2]);
		begin("name", info.bytes, info.length + 1);
		add_store();
		ck_assert_int_eq(end_and_import(), -EUCLEAN);
	}
	begin("name", "turret snapshot 2", sizeof("turret snapshot 2"));
	ck_assert_int_eq(end_and_import(), -EPROTONOSUPPORT);
	ck_assert_contains(snapshot_failure(), "newer");
}

TEST(it_cannot_pass_for_a_set_up)
{
	scoped_frozen struct frozen frozen = { 0 };

	make_journal();
	begin("name", INFO("setup=1\0below=other\0box=mine\0files=99"));
	add_store();
	ck_assert_int_eq(end_and_import(), 0);
	ck_assert_int_eq(frozen_open_snapshot(&frozen, "name"), 0);
	ck_assert(!frozen.info.is_setup && !frozen.info.below && !frozen.info.box);
	ck_assert_int_eq(frozen.info.files, 1);
}

TEST(chunks_must_make_a_whole_store)
{
	static const struct chunk_header strays[] = {
		{ .type = CHUNK_FILE, .id = 2, .offset = 0 },
		{ .type = CHUNK_FILE, .id = 2, .offset = 1 << 20 },
		{ .type = CHUNK_FILE, .id = 3, .offset = 1ULL << 63 },
		{ .type = CHUNK_JOURNAL },
		{ .type = 99 },
	};

	make_journal();
	for (size_t i = 0; i < ARRAY_SIZE(strays); i++) {
		begin("name", INFO(""));
		add_store();
		add_chunk(strays[i], "x", 1);
		ck_assert_int_eq(end_and_import(), -EUCLEAN);
	}
	begin("name", INFO(""));
	add_journal();
	ck_assert_int_eq(end_and_import(), -EUCLEAN);
	begin("name", INFO(""));
	add(CHUNK_JOURNAL, "TURRETFS\2\0\0\0\0\0\0", sizeof(struct journal_header));
	ck_assert_int_eq(end_and_import(), -ENOLINK);
}

TEST(files_that_share_their_bytes_cannot_fill_the_disk)
{
	struct store *store = open_store(false);
	const struct store_node *first = add_file(store, "first", test_format("%60000s", ""));

	ck_assert_int_eq(store_flush(store), 0);
	for (int i = 0; i < 100; i++) {
		struct store_node *node = add_node(store, NULL, test_format("%d", i), S_IFREG);

		node->size = first->size;
		node->offset = first->offset;
		node->checksum = first->checksum;
	}
	ck_assert_int_eq(store_close(store), 0);
	ck_assert_int_eq(open_result(), 0);
	begin("name", INFO(""));
	add_journal();
	ck_assert_int_eq(end_and_import(), -EUCLEAN);
}
