/* tests/unit/parcel.c - parcels that no honest courier sends. */
#include <fcntl.h>

#include "host/copy/stage.h"
#include "store/store.h"
#include "tests/harness/test.h"

static FILE *stream;

static void put(enum parcel_kind kind, const char *bytes, int64_t number)
{
	const struct parcel_item item = { kind, 0755, number, .length = strlen(bytes) };

	ck_assert_int_eq(parcel_put(stream, item, bytes), 0);
}

static void begin_folder(void)
{
	stream = tmpfile();
	ck_assert_ptr_nonnull(stream);
	put(PARCEL_FOLDER, "-", 0);
}

static int stage(void)
{
	static struct parcel_reader parcel;
	struct names skipped = { 0 };
	struct staging staging = { .parcel = &parcel, .skipped = &skipped };
	char folder[] = "store-XXXXXX", here[4096];
	const int fd = ck_assert_ok(open(mkdtemp(folder), O_RDONLY | O_DIRECTORY));

	put(PARCEL_END, "", 0);
	rewind(parcel.stream = stream);
	ck_assert_int_eq(store_open(fd, &(struct store_options){ 0 }, &staging.store), 0);

	const int error =
		parcel_next(&parcel)
			?: stage_tree(&staging, test_format("%s/copy", getcwd(here, sizeof(here))));

	ck_assert_int_eq(store_close(staging.store), 0);
	text_free(&staging.path);
	fclose(stream);
	return error;
}

TEST(only_a_plain_name_is_taken)
{
	static const char *const names[] = { "plain", "", ".", "..", "../up", "a/b", "/absolute" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		begin_folder();
		put(PARCEL_FILE, names[i], 0);
		put(PARCEL_END, "", 0);
		ck_assert_int_eq(stage(), i ? -EPROTO : 0);
	}
}

TEST(a_name_cannot_come_twice)
{
	begin_folder();
	ck_assert_int_eq(parcel_put(stream,
				    (struct parcel_item){ .kind = PARCEL_LINK, .length = 3 },
				    "a\0/"),
			 0);
	put(PARCEL_FOLDER, "a", 0);
	put(PARCEL_END, "", 0);
	ck_assert_int_eq(stage(), -EPROTO);
}

TEST(malformed_items_are_refused)
{
	static const struct parcel_item items[] = {
		{ .kind = 99, .length = 1 },
		{ .kind = PARCEL_DATA, .length = 1 },
		{ .kind = PARCEL_LINK, .length = 1 },
		{ .kind = PARCEL_FAILED, .length = 1 },
		{ .kind = PARCEL_FILE, .length = UINT64_MAX },
		{ .kind = PARCEL_FILE, .length = 1, .mode = S_IFBLK },
		{ .kind = PARCEL_FILE, .length = 1, .number = -1 },
		{ .kind = PARCEL_FILE, .length = 1, .mtime.tv_nsec = -1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		begin_folder();
		fwrite(&items[i], sizeof(*items), 1, stream);
		fputc('a', stream);
		ck_assert_int_eq(stage(), -EPROTO);
	}
}

TEST(a_parcel_must_end_and_has_a_greatest_depth)
{
	begin_folder();
	put(PARCEL_FOLDER, "open", 0);
	ck_assert_int_eq(stage(), -EPIPE);

	begin_folder();
	for (int i = 0; i < 5000; i++)
		put(PARCEL_FOLDER, "d", 0);
	ck_assert_int_eq(stage(), -ECANCELED);
}
