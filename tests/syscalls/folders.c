/* Reading folders. */
#include <dirent.h>

#include "tests/syscalls/files.h"

#define FILES 500

static void make_numbered_files(void)
{
	for (int i = 0; i < FILES; i++)
		ck_assert_ok(mknod(test_format("%d", i), 0644, 0));
}

static int count_rest(DIR *folder)
{
	int count = 0;

	while (readdir(folder))
		count++;
	return count;
}

TEST(entries_match_stat)
{
	int count = 0;

	make_folder("a");
	ck_assert_ok(chdir("a"));
	make_folder("folder");
	make_file(repeated('n', NAME_MAX));
	make_link("absent", "link");
	ck_assert_ok(mkfifo("fifo", 0644));

	DIR *folder = opendir(".");

	for (const struct dirent *entry; (entry = readdir(folder)); count++) {
		ck_assert_uint_eq(entry->d_ino, stat_of(entry->d_name).st_ino);
		ck_assert_uint_eq(entry->d_type, IFTODT(stat_of(entry->d_name).st_mode));
	}
	ck_assert_int_eq(count, 6);
}

TEST(old_layout_has_the_type_last)
{
	char records[512];
	int count = 0;

	make_file("12345");
	make_file("123456");

	long size = ck_assert_ok(syscall(SYS_getdents, open(".", O_RDONLY), records, 512));

	for (uint16_t at = 0, length; at < size; at += length, count++) {
		memcpy(&length, records + at + 16, sizeof(length));
		ck_assert_int_eq(records[at + length - 1],
				 IFTODT(stat_of(records + at + 18).st_mode));
	}
	ck_assert_int_eq(count, 4);
}

TEST(removing_while_reading_skips_nothing)
{
	struct dirent64 entry;
	int fd = ck_assert_ok(open(".", O_RDONLY)), removed = 0;

	make_numbered_files();
	while (ck_assert_ok(getdents64(fd, &entry, 24)))
		removed += entry.d_name[0] != '.' && !unlink(entry.d_name);
	ck_assert_int_eq(removed, FILES);
}

TEST(rewinding_shows_changes)
{
	DIR *folder = opendir(".");

	ck_assert_int_eq(count_rest(folder), 2);
	make_file("f");
	rewinddir(folder);
	ck_assert_int_eq(count_rest(folder), 3);
}

TEST(seeking_returns_to_an_entry)
{
	make_numbered_files();

	DIR *folder = opendir(".");

	for (int i = 0; i < 100; i++)
		ck_assert_ptr_nonnull(readdir(folder));

	long position = telldir(folder);
	char *name = test_format("%s", readdir(folder)->d_name);

	ck_assert_int_eq(count_rest(folder), FILES + 2 - 101);
	seekdir(folder, position);
	ck_assert_str_eq(readdir(folder)->d_name, name);
	ck_assert_errno(lseek(dirfd(folder), -1, SEEK_SET), EINVAL);
}

TEST(refusals)
{
	char records[256];

	make_folder("a");

	int fd = ck_assert_ok(open("a", O_RDONLY));

	ck_assert_errno(getdents64(fd, records, 23), EINVAL);
	ck_assert_errno(getdents64(fd, test_bad_pointer(), 256), EFAULT);
	ck_assert_errno(getdents64(creat("f", 0644), records, 256), ENOTDIR);
	ck_assert_errno(getdents64(open(".", O_PATH), records, 256), EBADF);
	ck_assert_ok(rmdir("a"));
	ck_assert_errno(getdents64(fd, records, 256), ENOENT);
}

TEST(fault_keeps_the_entries_that_did_not_fit)
{
	char records[256];
	int fd = ck_assert_ok(open(".", O_RDONLY));

	ck_assert_int_eq(getdents64(fd, test_before_bad_pointer(32), 256), 24);
	ck_assert_int_eq(getdents64(fd, records, 256), 24);
	ck_assert_int_eq(getdents64(fd, records, 256), 0);
}
