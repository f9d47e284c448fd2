/* Calls that go through a folder in order, which a box answers ahead: nothing may show that. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/syscalls/actor.h"

#define FILES 60

static const char *names[FILES];

/* File N has N bytes, in "one", and 100 more in "two". */
static void make_folders(void)
{
	static const char bytes[FILES + 100];

	ck_assert_ok(mkdir("one", 0755));
	ck_assert_ok(mkdir("two", 0755));
	for (int i = 0; i < FILES; i++) {
		names[i] = test_format("f%02d", i);
		test_write_bytes(test_format("one/%s", names[i]), bytes, i);
		test_write_bytes(test_format("two/%s", names[i]), bytes, i + 100);
	}
	ck_assert_ok(chdir("one"));
}

/* Check writes to a file at each assertion, so these keep theirs for the end. */
static long size_at(int folder, const char *name)
{
	struct stat st;

	return fstatat(folder, name, &st, 0) ? -errno : st.st_size;
}

static bool get_under_way(int folder)
{
	bool right = true;

	for (int i = 0; i < 10; i++)
		right &= size_at(folder, names[i]) == i;
	return right;
}

static int folder_fd, file_fd;

static long size_after(void (*action)(void), int folder)
{
	pthread_t actor = start_actor(action);
	bool right = get_under_way(folder);

	let_act();

	long size = size_at(folder, names[10]);

	end_actor(actor);
	ck_assert(right);
	return size;
}

static void truncate_next(void)
{
	ck_assert_ok(truncate("f10", 7));
}

static void unlink_next(void)
{
	ck_assert_ok(unlink("f10"));
}

static void change_folder(void)
{
	ck_assert_ok(chdir("../two"));
}

static void replace_descriptor(void)
{
	ck_assert_ok(dup2(open("../two", O_RDONLY), folder_fd));
}

TEST(another_threads_truncate_shows)
{
	make_folders();
	ck_assert_int_eq(size_after(truncate_next, AT_FDCWD), 7);
}

TEST(another_threads_unlink_shows)
{
	make_folders();
	ck_assert_int_eq(size_after(unlink_next, AT_FDCWD), -ENOENT);
}

TEST(another_threads_chdir_shows)
{
	make_folders();
	ck_assert_int_eq(size_after(change_folder, AT_FDCWD), 110);
}

TEST(another_threads_dup2_shows)
{
	make_folders();
	folder_fd = ck_assert_ok(open(".", O_RDONLY));
	ck_assert_int_eq(size_after(replace_descriptor, folder_fd), 110);
}

static void rewind_file(void)
{
	ck_assert_ok(lseek(file_fd, 0, SEEK_SET));
}

static void append_to_file(void)
{
	ck_assert_ok(write(open("f10", O_WRONLY | O_APPEND), "abc", 3));
}

static long second_read_after(void (*action)(void))
{
	pthread_t actor = start_actor(action);
	char bytes[100];

	file_fd = open("f10", O_RDONLY);

	long first = read(file_fd, bytes, sizeof(bytes));

	let_act();

	long second = read(file_fd, bytes, sizeof(bytes));

	end_actor(actor);
	ck_assert_int_eq(first, 10);
	return second;
}

TEST(the_end_of_a_file_can_move)
{
	make_folders();
	ck_assert_int_eq(second_read_after(rewind_file), 10);
	ck_assert_int_eq(second_read_after(append_to_file), 3);
}

TEST(fstat_after_open_sees_another_threads_change)
{
	make_folders();

	pthread_t actor = start_actor(truncate_next);
	int fd = open("f10", O_RDONLY);
	struct stat st = { 0 };

	let_act();
	fstat(fd, &st);
	end_actor(actor);
	ck_assert_int_eq(st.st_size, 7);
}

static long result_of(long result)
{
	return result < 0 ? -errno : result;
}

#define ck_assert_under_way(call, expected)            \
	do {                                           \
		bool right = get_under_way(AT_FDCWD);  \
		long result = result_of(call);         \
		ck_assert(right);                      \
		ck_assert_int_eq(result, expected);    \
		ck_assert_ok(stat("../two/f00", &st)); \
	} while (0)

TEST(bad_arguments_still_fail)
{
	void *bad = test_bad_pointer();
	struct statx extended;
	struct stat st;

	make_folders();
	ck_assert_under_way(syscall(SYS_stat, "f10", bad), -EFAULT);
	ck_assert_under_way(syscall(SYS_stat, bad, &st), -EFAULT);
	ck_assert_under_way(syscall(SYS_newfstatat, AT_FDCWD, "f10", &st, 1), -EINVAL);
	ck_assert_under_way(syscall(SYS_newfstatat, 900, "f10", &st, 0), -EBADF);
	ck_assert_under_way(stat("f10/", &st), -ENOTDIR);
	ck_assert_under_way(stat("f1", &st), -ENOENT);
	ck_assert_under_way(stat("f100", &st), -ENOENT);
	ck_assert_under_way(stat("", &st), -ENOENT);
	ck_assert_under_way(statx(AT_FDCWD, "f10", 0, STATX__RESERVED, &extended), -EINVAL);
	ck_assert_errno(fstatat(open("f10", O_RDONLY), "", &st, 0), ENOENT);
}

TEST(links_on_the_way_lead_where_they_do)
{
	long sizes[FILES], link_size = 0;
	struct stat st;

	make_folders();
	for (int i = 5; i < 20; i++) {
		ck_assert_ok(unlink(names[i]));
		ck_assert_ok(symlink(test_format("../two/%s", names[i]), names[i]));
	}
	for (int i = 0; i < FILES; i++) {
		if (i == 19 && !lstat(names[i], &st))
			link_size = st.st_size;
		sizes[i] = size_at(AT_FDCWD, names[i]);
	}
	ck_assert_int_eq(link_size, strlen("../two/f19"));
	for (int i = 0; i < FILES; i++)
		ck_assert_int_eq(sizes[i], i >= 5 && i < 20 ? i + 100 : i);
}

TEST(statx_in_order_gives_what_it_gives_alone)
{
	static struct statx in_order[FILES], alone;
	const char *paths[FILES];

	make_folders();
	for (int i = 0; i < FILES; i++)
		paths[i] = test_format("../two/%s", names[i]);
	for (int i = 0; i < FILES; i++)
		statx(AT_FDCWD, paths[i], 0, STATX_BASIC_STATS, &in_order[i]);
	for (int i = FILES - 1; i >= 0; i--) {
		ck_assert_ok(statx(AT_FDCWD, paths[i], 0, STATX_BASIC_STATS, &alone));
		ck_assert_mem_eq(&in_order[i], &alone, sizeof(alone));
	}
}

#define TREE_FOLDERS 4
#define TREE_FILES   20

static const char *folders[TREE_FOLDERS], *tree[TREE_FOLDERS][TREE_FILES];

/* File N of folder M has 100 * M + N bytes. */
static void make_tree(void)
{
	static const char bytes[100 * TREE_FOLDERS];

	for (int m = 0; m < TREE_FOLDERS; m++) {
		folders[m] = test_format("d%d", m);
		ck_assert_ok(mkdir(folders[m], 0755));
		for (int i = 0; i < TREE_FILES; i++) {
			const int n = i * 7 % TREE_FILES; /* so that no listing is sorted */

			tree[m][n] = test_format("d%d/f%02d", m, n);
			test_write_bytes(tree[m][n], bytes, 100 * m + n);
		}
	}
}

/* Looks at each folder and then at its files, as git does, and stops before those of d3. */
static bool reach_last_folder(void)
{
	bool right = true;

	for (int m = 0; m < TREE_FOLDERS; m++) {
		right &= size_at(AT_FDCWD, folders[m]) >= 0;
		for (int n = 0; m < TREE_FOLDERS - 1 && n < TREE_FILES; n++)
			right &= size_at(AT_FDCWD, tree[m][n]) == 100 * m + n;
	}
	return right;
}

static long first_size_after(void (*action)(void))
{
	pthread_t actor = start_actor(action);
	bool right = reach_last_folder();

	let_act();

	long size = size_at(AT_FDCWD, "d3/f00");

	end_actor(actor);
	ck_assert(right);
	return size;
}

static void do_nothing(void)
{
}

static void exchange_folders(void)
{
	ck_assert_ok(renameat2(AT_FDCWD, "d1", AT_FDCWD, "d3", RENAME_EXCHANGE));
}

TEST(a_folder_may_change_between_its_stat_and_its_files)
{
	make_tree();
	ck_assert_int_eq(first_size_after(do_nothing), 300);
	ck_assert_int_eq(first_size_after(exchange_folders), 100);
}

TEST(a_folder_that_can_be_read_and_not_searched_shows_no_file)
{
	make_tree();
	ck_assert_ok(chmod("d3", 0644));
	ck_assert_int_eq(first_size_after(do_nothing), geteuid() ? -EACCES : 300);
	ck_assert_ok(chmod("d3", 0755));
}

TEST(statx_after_that_of_a_folder_gives_what_it_gives_alone)
{
	static struct statx in_order[TREE_FOLDERS][TREE_FILES], alone;

	make_tree();
	for (int m = 0; m < TREE_FOLDERS; m++) {
		statx(AT_FDCWD, folders[m], 0, STATX_BASIC_STATS, &alone);
		for (int n = 0; n < TREE_FILES; n++)
			statx(AT_FDCWD, tree[m][n], 0, STATX_BASIC_STATS, &in_order[m][n]);
	}
	for (int n = 0; n < TREE_FILES; n++) {
		for (int m = 0; m < TREE_FOLDERS; m++) {
			ck_assert_ok(statx(AT_FDCWD, tree[m][n], 0, STATX_BASIC_STATS, &alone));
			ck_assert_mem_eq(&in_order[m][n], &alone, sizeof(alone));
		}
	}
}
