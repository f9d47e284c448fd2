/* Who may do what to a file. Tests that need two users run as root only. */
#include "tests/syscalls/files.h"

static void set_up(const char *path, uid_t uid, gid_t gid, mode_t mode)
{
	ck_assert_ok(chown(path, uid, gid));
	ck_assert_ok(chmod(path, mode));
}

TEST(owner_bits)
{
	become_ordinary();
	make_file("f");
	ck_assert_ok(chmod("f", 0477));
	ck_assert_ok(open("f", O_RDONLY));
	ck_assert_errno(open("f", O_WRONLY), EACCES);
	ck_assert_errno(open("f", O_RDONLY | O_TRUNC), EACCES);
	ck_assert_errno(truncate("f", 0), EACCES);
	ck_assert_errno(access("f", X_OK), EACCES);
	ck_assert_ok(chmod("f", 0));
	ck_assert_errno(open("f", O_RDONLY), EACCES);
	ck_assert_ok(open("f", O_PATH));
	ck_assert_ok(unlink("f"));
}

TEST(searching_a_folder)
{
	become_ordinary();
	make_folder("a");
	make_file("a/f");
	ck_assert_ok(chmod("a", 0600));
	ck_assert_errno(access("a/f", F_OK), EACCES);
	ck_assert_errno(access("a/absent", F_OK), EACCES);
	ck_assert_errno(access("a/.", F_OK), EACCES);
	ck_assert_errno(chdir("a"), EACCES);
	ck_assert_ok(open("a/", O_RDONLY));
	ck_assert_ok(chmod("a", 0100));
	ck_assert_file("a/f", "a/f");
	ck_assert_errno(open("a", O_RDONLY), EACCES);
	ck_assert_ok(chmod("a", 0700));
}

TEST(changing_a_folder)
{
	become_ordinary();
	make_folder("a");
	make_folder("b");
	make_file("a/f");
	make_file("g");
	ck_assert_ok(chmod("a", 0500));
	ck_assert_errno(creat("a/new", 0644), EACCES);
	ck_assert_errno(open("a", O_TMPFILE | O_RDWR, 0600), EACCES);
	ck_assert_errno(mkdir("a/f", 0755), EEXIST);
	ck_assert_errno(link("g", "a/new"), EACCES);
	ck_assert_errno(unlink("a/f"), EACCES);
	ck_assert_errno(unlink("a/absent"), ENOENT);
	ck_assert_errno(rename("a/f", "new"), EACCES);
	ck_assert_errno(rename("g", "a/new"), EACCES);
	ck_assert_errno(rename("a", "b/a"), EACCES);
	ck_assert_ok(creat("a/f", 0644));
	ck_assert_ok(rename("a", "c"));
	ck_assert_ok(chmod("c", 0700));
}

TEST(owner_cannot_give_a_file_away)
{
	become_ordinary();
	make_file("f");
	ck_assert_ok(chown("f", geteuid(), getegid()));
	ck_assert_errno(chown("f", OTHER_ID, -1), EPERM);
	ck_assert_errno(chown("f", -1, OTHER_ID), EPERM);
	ck_assert_errno(chroot("."), EPERM);
}

TEST(changes_clear_set_id_bits)
{
	become_ordinary();

	int fd = ck_assert_ok(creat("f", 06755));

	ck_assert_uint_eq(mode_of("f"), 06755);
	ck_assert_int_eq(write(fd, "x", 1), 1);
	ck_assert_uint_eq(mode_of("f"), 0755);
	ck_assert_ok(fchmod(fd, 06755) ?: ftruncate(fd, 0));
	ck_assert_uint_eq(mode_of("f"), 0755);
	ck_assert_ok(fchmod(fd, 06644) ?: fchown(fd, -1, -1));
	ck_assert_uint_eq(mode_of("f"), 02644);
}

TEST(access_arguments)
{
	make_link("absent", "l");
	ck_assert_errno(access(".", 8), EINVAL);
	ck_assert_errno(syscall(SYS_faccessat2, AT_FDCWD, ".", F_OK, 1), EINVAL);
	ck_assert_errno(syscall(SYS_faccessat, AT_FDCWD, "l", F_OK), ENOENT);
	ck_assert_ok(syscall(SYS_faccessat2, AT_FDCWD, "l", F_OK, AT_SYMLINK_NOFOLLOW));
	ck_assert_ok(syscall(SYS_faccessat2, AT_FDCWD, "", R_OK | X_OK, AT_EMPTY_PATH));
}

TEST_IF(root_needs_one_execute_bit, geteuid() == 0)
{
	make_file("f");
	make_folder("a");
	set_up("f", OTHER_ID, OTHER_ID, 0);
	set_up("a", OTHER_ID, OTHER_ID, 0);
	ck_assert_ok(access("a", R_OK | W_OK | X_OK));
	ck_assert_ok(access("f", R_OK | W_OK));
	ck_assert_errno(access("f", X_OK), EACCES);
	ck_assert_ok(chmod("f", 0010));
	ck_assert_ok(access("f", X_OK));
}

TEST_IF(access_goes_by_the_real_user, geteuid() == 0)
{
	make_file("f");
	ck_assert_ok(chmod(".", 0755));
	ck_assert_ok(setresuid(ORDINARY_ID, 0, 0));
	ck_assert_errno(access("f", W_OK), EACCES);
	ck_assert_ok(faccessat(AT_FDCWD, "f", W_OK, AT_EACCESS));
	ck_assert_ok(chmod("f", 0));
	ck_assert_ok(setresuid(0, ORDINARY_ID, 0));
	ck_assert_ok(access("f", W_OK));
	ck_assert_errno(open("f", O_WRONLY), EACCES);
}

TEST_IF(group_bits_come_before_others, geteuid() == 0)
{
	make_file("shared");
	make_file("barred");
	make_file("mine");
	set_up("shared", 0, OTHER_ID, 0060);
	set_up("barred", 0, OTHER_ID, 0006);
	set_up("mine", ORDINARY_ID, 0, 0644);
	ck_assert_ok(chmod(".", 0755));
	ck_assert_ok(setgroups(1, (gid_t[]){ OTHER_ID }));
	ck_assert_ok(setgid(ORDINARY_ID) ?: setuid(ORDINARY_ID));
	ck_assert_ok(open("shared", O_RDWR));
	ck_assert_errno(open("barred", O_RDONLY), EACCES);
	ck_assert_ok(chmod("mine", 02755));
	ck_assert_uint_eq(mode_of("mine"), 0755);
	ck_assert_ok(chown("mine", -1, OTHER_ID));
}

TEST_IF(only_the_owner_sets_attributes, geteuid() == 0)
{
	make_file("writable");
	make_file("readable");
	ck_assert_ok(chmod("writable", 0666));
	become_ordinary();
	ck_assert_errno(chmod("writable", 0666), EPERM);
	ck_assert_errno(chown("writable", 0, -1), EPERM);
	ck_assert_errno(open("writable", O_RDONLY | O_NOATIME), EPERM);
	ck_assert_errno(utimensat(AT_FDCWD, "writable", (struct timespec[2]){ 0 }, 0), EPERM);
	ck_assert_ok(utimensat(AT_FDCWD, "writable", NULL, 0));
	ck_assert_errno(utimensat(AT_FDCWD, "readable", NULL, 0), EACCES);
}

TEST_IF(sticky_folder, geteuid() == 0)
{
	make_folder("a");
	make_file("a/theirs");
	make_folder("own");
	make_file("own/theirs");
	set_up("a", 0, 0, 01777);
	set_up("own", ORDINARY_ID, 0, 01777);
	become_ordinary();
	make_file("a/mine");
	ck_assert_errno(unlink("a/theirs"), EPERM);
	ck_assert_errno(rename("a/theirs", "a/new"), EPERM);
	ck_assert_errno(rename("a/mine", "a/theirs"), EPERM);
	ck_assert_ok(unlink("a/mine"));
	ck_assert_ok(unlink("own/theirs"));
}

TEST_IF(set_gid_folder, geteuid() == 0)
{
	make_folder("a");
	set_up("a", 0, OTHER_ID, 02777);
	become_ordinary();
	make_folder("a/b");
	ck_assert_ok(creat("a/f", 02755));
	ck_assert_uint_eq(stat_of("a/b").st_gid, OTHER_ID);
	ck_assert_uint_eq(mode_of("a/b"), 02755);
	ck_assert_uint_eq(stat_of("a/f").st_gid, OTHER_ID);
	ck_assert_uint_eq(mode_of("a/f"), 0755);
}
