/* Making, removing and moving names. */
#include "tests/syscalls/files.h"

static int rename_with(const char *from, const char *to, unsigned flags)
{
	return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}

TEST(mkdir_cases)
{
	make_file("f");
	make_link("absent", "dangling");
	ck_assert_ok(mkdir("a//", 07777));
	ck_assert_uint_eq(stat_of("a").st_mode, S_IFDIR | 01755);
	ck_assert_ok(mkdirat(open("a", O_PATH), "b", 0700));
	ck_assert_uint_eq(mode_of("a/b"), 0700);
	ck_assert_errno(mkdir("a", 0755), EEXIST);
	ck_assert_errno(mkdir("a/..", 0755), EEXIST);
	ck_assert_errno(mkdir("/", 0755), EEXIST);
	ck_assert_errno(mkdir("dangling/", 0755), EEXIST);
	ck_assert_errno(mkdir("f/", 0755), EEXIST);
	ck_assert_errno(mkdir("f/x", 0755), ENOTDIR);
	ck_assert_errno(mkdir("absent/.", 0755), ENOENT);
	ck_assert_errno(mkdir(test_bad_pointer(), 0755), EFAULT);
}

TEST(mknod_cases)
{
	ck_assert_ok(syscall(SYS_mknod, "f", 0666, 0));
	ck_assert_ok(mknod("fifo", S_IFIFO | 0666, 0x103));
	ck_assert_uint_eq(stat_of("f").st_mode, S_IFREG | 0644);
	ck_assert_uint_eq(stat_of("fifo").st_mode, S_IFIFO | 0644);
	ck_assert_uint_eq(stat_of("fifo").st_rdev, 0);
	ck_assert_errno(mknod("x", S_IFDIR | 0755, 0), EPERM);
	ck_assert_errno(mknod("x", S_IFLNK | 0755, 0), EINVAL);
	ck_assert_errno(mknod("x/", S_IFIFO | 0644, 0), ENOENT);
	become_ordinary();
	ck_assert_errno(mknod("x", S_IFCHR | 0644, 0x103), EPERM);
}

TEST(rmdir_cases)
{
	make_folder("a");
	make_folder("a/b");
	make_file("f");
	make_link("a/b", "l");
	ck_assert_errno(rmdir("a"), ENOTEMPTY);
	ck_assert_errno(rmdir("a/b/."), EINVAL);
	ck_assert_errno(rmdir("a/b/.."), ENOTEMPTY);
	ck_assert_errno(rmdir("/"), EBUSY);
	ck_assert_errno(rmdir("f"), ENOTDIR);
	ck_assert_errno(rmdir("l/"), ENOTDIR);
	ck_assert_errno(rmdir("absent"), ENOENT);
	ck_assert_errno(unlinkat(AT_FDCWD, "a/b", AT_REMOVEDIR | 1), EINVAL);
	ck_assert_ok(unlinkat(AT_FDCWD, "a/b/", AT_REMOVEDIR));
	ck_assert_ok(rmdir("a"));
	ck_assert_errno(access("a", F_OK), ENOENT);
}

TEST(unlink_cases)
{
	make_folder("a");
	make_file("f");
	make_link("a", "l");

	int fd = ck_assert_ok(open("f", O_RDONLY));

	ck_assert_errno(unlink("a"), EISDIR);
	ck_assert_errno(unlink("a/"), EISDIR);
	ck_assert_errno(unlink("."), EISDIR);
	ck_assert_errno(unlink("f/"), ENOTDIR);
	ck_assert_errno(unlink("l/"), ENOTDIR);
	ck_assert_ok(unlink("l") ?: unlink("f"));
	ck_assert_errno(unlink("f"), ENOENT);
	ck_assert_uint_eq(stat_of_fd(fd).st_nlink, 0);
	ck_assert_str_eq(test_read_fd(fd, NULL), "f");
}

TEST(symlink_and_readlink)
{
	char text[8] = "";

	make_link("target", "l");
	make_link(repeated('t', 1000), "long");
	ck_assert_uint_eq(stat_of("l").st_mode, S_IFLNK | 0777);
	ck_assert_int_eq(stat_of("long").st_size, 1000);
	ck_assert_int_eq(readlink("l", text, 3), 3);
	ck_assert_str_eq(text, "tar");
	ck_assert_errno(syscall(SYS_readlink, "l", text, 0), EINVAL);
	ck_assert_errno(readlink(".", text, 8), EINVAL);
	ck_assert_errno(readlink("", text, 8), ENOENT);
	ck_assert_errno(readlink("l", test_bad_pointer(), 8), EFAULT);
	ck_assert_errno(symlink("x", "l"), EEXIST);
	ck_assert_errno(symlink("", "new"), ENOENT);
	ck_assert_errno(symlink("x", "new/"), ENOENT);
	ck_assert_errno(symlink(repeated('t', PATH_MAX), "new"), ENAMETOOLONG);
}

TEST(hard_links)
{
	make_file("f");
	make_link("f", "l");
	ck_assert_ok(link("f", "g"));
	ck_assert_ok(link("l", "same_link"));
	ck_assert_ok(linkat(AT_FDCWD, "l", AT_FDCWD, "followed", AT_SYMLINK_FOLLOW));
	ck_assert_uint_eq(stat_of("f").st_nlink, 3);
	ck_assert_uint_eq(stat_of("followed").st_ino, stat_of("f").st_ino);
	ck_assert_uint_eq(stat_of("same_link").st_ino, stat_of("l").st_ino);
	test_write_file("g", "changed");
	ck_assert_file("f", "changed");
	ck_assert_errno(link("f", "g"), EEXIST);
	ck_assert_errno(link(".", "x"), EPERM);
	ck_assert_errno(link("absent", "x"), ENOENT);
	ck_assert_errno(link("/dev/null", "x"), EXDEV);
	ck_assert_errno(linkat(AT_FDCWD, "f", AT_FDCWD, "x", AT_SYMLINK_NOFOLLOW), EINVAL);
}

TEST_IF(link_by_descriptor, geteuid() == 0)
{
	make_file("f");
	ck_assert_ok(linkat(open("f", O_PATH), "", AT_FDCWD, "g", AT_EMPTY_PATH));
	ck_assert_file("g", "f");
}

TEST(rename_replaces)
{
	make_file("f");
	make_file("g");
	make_folder("a");
	make_file("a/x");
	make_folder("empty");

	int replaced = ck_assert_ok(open("g", O_RDONLY));

	ck_assert_ok(rename("f", "g"));
	ck_assert_file("g", "f");
	ck_assert_errno(access("f", F_OK), ENOENT);
	ck_assert_uint_eq(stat_of_fd(replaced).st_nlink, 0);
	ck_assert_errno(access("empty/x", F_OK), ENOENT);
	ck_assert_ok(rename("a/", "empty/"));
	ck_assert_file("empty/x", "a/x");
	ck_assert_errno(access("a/x", F_OK), ENOENT);
}

TEST(rename_onto_the_same_file_does_nothing)
{
	make_file("f");
	ck_assert_ok(link("f", "g"));
	ck_assert_ok(rename("f", "f"));
	ck_assert_ok(rename("f", "g"));
	ck_assert_uint_eq(stat_of("f").st_nlink, 2);
}

TEST(rename_refusals)
{
	make_folder("a");
	make_folder("a/b");
	make_folder("c");
	make_file("a/f");
	ck_assert_errno(rename("a", "a/b/x"), EINVAL);
	ck_assert_errno(rename("a/b", "a"), ENOTEMPTY);
	ck_assert_errno(rename("a/f", "a"), ENOTEMPTY);
	ck_assert_errno(rename("c", "a"), ENOTEMPTY);
	ck_assert_errno(rename("c", "a/f"), ENOTDIR);
	ck_assert_errno(rename("a/f", "c"), EISDIR);
	ck_assert_errno(rename("a/f/", "x"), ENOTDIR);
	ck_assert_errno(rename("a/f", "x/"), ENOTDIR);
	ck_assert_errno(rename("c/.", "x"), EBUSY);
	ck_assert_errno(rename("c", "a/.."), EBUSY);
	ck_assert_errno(rename("absent", "x"), ENOENT);
	ck_assert_errno(rename("a/f", "/proc/x"), EXDEV);
	ck_assert_errno(rename("a/f", test_bad_pointer()), EFAULT);
}

TEST(rename_without_replacing)
{
	make_file("f");
	make_file("g");
	ck_assert_errno(rename_with("f", "g", RENAME_NOREPLACE), EEXIST);
	ck_assert_errno(rename_with("f", ".", RENAME_NOREPLACE), EEXIST);
	ck_assert_errno(rename_with("f", "h", RENAME_NOREPLACE | RENAME_EXCHANGE), EINVAL);
	ck_assert_errno(rename_with("f", "h", 1 << 20), EINVAL);
	ck_assert_ok(rename_with("f", "h", RENAME_NOREPLACE));
	ck_assert_file("h", "f");
}

TEST(rename_exchanges)
{
	make_folder("a");
	make_folder("a/b");
	make_file("a/b/x");
	make_file("f");

	int folder = ck_assert_ok(open("a/b", O_PATH));

	ck_assert_errno(rename_with("f", "absent", RENAME_EXCHANGE), ENOENT);
	ck_assert_errno(rename_with("a/b", "a", RENAME_EXCHANGE), EINVAL);
	ck_assert_errno(rename_with("a", "f/", RENAME_EXCHANGE), ENOTDIR);
	ck_assert_ok(rename_with("f", "a/b", RENAME_EXCHANGE));
	ck_assert_file("a/b", "f");
	ck_assert_file("f/x", "a/b/x");
	ck_assert_str_eq(link_text(fd_link(folder)), test_format("%s/f", working_folder()));
}

TEST(changes_stamp_the_folder)
{
	static const struct timespec epoch[2];

	make_folder("a");
	ck_assert_ok(utimensat(AT_FDCWD, "a", epoch, 0));
	make_file("a/f");
	ck_assert_int_gt(stat_of("a").st_mtime, 0);
	ck_assert_ok(utimensat(AT_FDCWD, "a", epoch, 0));
	ck_assert_ok(unlink("a/f"));
	ck_assert_int_gt(stat_of("a").st_mtime, 0);
}
