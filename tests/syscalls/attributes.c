/* Asking for and changing a file's attributes. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <time.h>
#include <utime.h>

#include "tests/syscalls/files.h"

#define SYS_FCHMODAT2 452

TEST(stat_calls_agree)
{
	struct stat by_name, other;

	make_file("file");
	make_link("file", "l");
	ck_assert_ok(syscall(SYS_stat, "l", &by_name));
	ck_assert_uint_eq(by_name.st_mode, S_IFREG | 0644);
	ck_assert_int_eq(by_name.st_size, 4);
	ck_assert_uint_eq(by_name.st_nlink, 1);
	ck_assert_int_le(labs(by_name.st_mtime - time(NULL)), TEST_DEFAULT_SECONDS);
	ck_assert_ok(syscall(SYS_lstat, "file", &other));
	ck_assert_mem_eq(&by_name, &other, sizeof(other));
	ck_assert_ok(syscall(SYS_fstat, open("file", O_RDONLY), &other));
	ck_assert_mem_eq(&by_name, &other, sizeof(other));
	ck_assert_ok(fstatat(open("file", O_PATH), "", &other, AT_EMPTY_PATH));
	ck_assert_mem_eq(&by_name, &other, sizeof(other));
	ck_assert_ok(fstatat(AT_FDCWD, "", &other, AT_EMPTY_PATH));
	ck_assert_uint_eq(other.st_ino, stat_of(".").st_ino);
}

TEST(stat_refusals)
{
	struct stat status;

	ck_assert_errno(stat(".", test_before_bad_pointer(sizeof(status) - 1)), EFAULT);
	ck_assert_errno(stat("absent", test_bad_pointer()), ENOENT);
	ck_assert_errno(fstatat(AT_FDCWD, ".", &status, 1), EINVAL);
	ck_assert_errno(fstatat(AT_FDCWD, "", &status, 0), ENOENT);
	ck_assert_errno(syscall(SYS_fstat, AT_FDCWD, &status), EBADF);
}

TEST(statx_matches_stat)
{
	struct stat plain = stat_of("/dev/null");
	struct statx x, root;

	ck_assert_ok(statx(AT_FDCWD, "/dev/null", 0, STATX_BASIC_STATS, &x));
	ck_assert_uint_eq(x.stx_mask & STATX_BASIC_STATS, STATX_BASIC_STATS);
	ck_assert_uint_eq(x.stx_ino, plain.st_ino);
	ck_assert_uint_eq(x.stx_mode, plain.st_mode);
	ck_assert_uint_eq(makedev(x.stx_dev_major, x.stx_dev_minor), plain.st_dev);
	ck_assert_uint_eq(makedev(x.stx_rdev_major, x.stx_rdev_minor), makedev(1, 3));
	ck_assert_ok(statx(AT_FDCWD, "/proc", 0, STATX_MNT_ID, &root));
	ck_assert(root.stx_attributes & STATX_ATTR_MOUNT_ROOT);
	ck_assert_uint_ne(root.stx_mnt_id, x.stx_mnt_id);
	ck_assert_errno(statx(AT_FDCWD, ".", 0, STATX__RESERVED, &x), EINVAL);
	ck_assert_errno(statx(AT_FDCWD, ".", AT_STATX_SYNC_TYPE, 0, &x), EINVAL);
	ck_assert_errno(statx(AT_FDCWD, ".", 0, 0, test_bad_pointer()), EFAULT);
}

TEST(statfs_describes_the_filesystem)
{
	struct statfs by_name, by_fd;

	ck_assert_ok(statfs(".", &by_name));
	ck_assert_ok(fstatfs(open(".", O_PATH), &by_fd));
	ck_assert_int_eq(by_name.f_type, by_fd.f_type);
	ck_assert_int_eq(by_name.f_namelen, NAME_MAX);
	ck_assert_uint_gt(by_name.f_bavail, 0);
	ck_assert_uint_ge(by_name.f_blocks, by_name.f_bfree);
	ck_assert_errno(statfs("absent", &by_name), ENOENT);
	ck_assert_errno(statfs(".", test_bad_pointer()), EFAULT);
	ck_assert_errno(fstatfs(-1, &by_fd), EBADF);
}

TEST(chmod_calls)
{
	make_file("f");
	make_link("f", "l");
	ck_assert_ok(chmod("l", S_IFDIR | 07777));
	ck_assert_uint_eq(stat_of("f").st_mode, S_IFREG | 07777);
	ck_assert_ok(fchmod(open("f", O_RDONLY), 0600));
	ck_assert_uint_eq(mode_of("f"), 0600);
	ck_assert_ok(fchmodat(open(".", O_PATH), "f", 0640, 0));
	ck_assert_uint_eq(mode_of("f"), 0640);
	ck_assert_errno(chmod("absent", 0), ENOENT);
}

TEST_IF(fchmodat2_flags, syscall(SYS_FCHMODAT2, -1, "", 0, 0) < 0 && errno != ENOSYS)
{
	make_file("f");
	make_link("f", "l");
	ck_assert_ok(syscall(SYS_FCHMODAT2, open("f", O_PATH), "", 0600, AT_EMPTY_PATH));
	ck_assert_uint_eq(mode_of("f"), 0600);
	ck_assert_errno(syscall(SYS_FCHMODAT2, AT_FDCWD, "l", 0, AT_SYMLINK_NOFOLLOW), EOPNOTSUPP);
	ck_assert_errno(syscall(SYS_FCHMODAT2, AT_FDCWD, "f", 0, 1), EINVAL);
}

TEST_IF(chown_calls, geteuid() == 0)
{
	make_file("f");
	make_link("f", "l");
	ck_assert_ok(chown("l", 1, 2));
	ck_assert_ok(lchown("l", 3, -1));
	ck_assert_ok(fchown(open("f", O_RDONLY), -1, 4));
	ck_assert_uint_eq(stat_of("f").st_uid, 1);
	ck_assert_uint_eq(stat_of("f").st_gid, 4);
	ck_assert_uint_eq(stat_of("l").st_uid, 3);
	ck_assert_ok(fchownat(open("f", O_PATH), "", 5, -1, AT_EMPTY_PATH));
	ck_assert_uint_eq(stat_of("f").st_uid, 5);
	ck_assert_errno(fchownat(AT_FDCWD, "f", 0, 0, 1), EINVAL);
}

TEST(utimensat_sets_each_time)
{
	struct timespec times[2] = { { 1, 2 }, { -3, 999999999 } };

	make_file("f");
	make_link("f", "l");
	ck_assert_ok(utimensat(AT_FDCWD, "l", times, 0));
	ck_assert_int_eq(stat_of("f").st_mtime, -3);
	ck_assert_int_eq(stat_of("f").st_mtim.tv_nsec, 999999999);
	ck_assert_int_gt(stat_of("l").st_mtime, 0);
	ck_assert_ok(utimensat(AT_FDCWD, "l", times, AT_SYMLINK_NOFOLLOW));
	ck_assert_int_eq(stat_of("l").st_mtime, -3);
	times[0].tv_nsec = UTIME_OMIT;
	times[1].tv_nsec = UTIME_NOW;
	ck_assert_ok(futimens(open("f", O_RDONLY), times));
	ck_assert_int_eq(stat_of("f").st_atim.tv_nsec, 2);
	ck_assert_int_gt(stat_of("f").st_mtime, 0);
}

TEST(utimensat_refusals)
{
	struct timespec omit[2] = { { 0, UTIME_OMIT }, { 0, UTIME_OMIT } };
	struct timespec bad[2] = { { 0, 1000000000 } };

	ck_assert_ok(utimensat(AT_FDCWD, "absent", omit, 0));
	ck_assert_errno(utimensat(AT_FDCWD, ".", bad, 0), EINVAL);
	ck_assert_errno(utimensat(AT_FDCWD, ".", NULL, 1), EINVAL);
	ck_assert_errno(utimensat(AT_FDCWD, ".", test_bad_pointer(), 0), EFAULT);
	ck_assert_errno(syscall(SYS_utimensat, AT_FDCWD, NULL, NULL, 0), EFAULT);
	ck_assert_errno(futimens(open(".", O_PATH), NULL), EBADF);
}

TEST(older_time_calls)
{
	struct timeval times[2] = { { 1, 2 }, { 3, 4 } };

	make_file("f");
	ck_assert_ok(syscall(SYS_utime, "f", &(struct utimbuf){ 7, 8 }));
	ck_assert_int_eq(stat_of("f").st_atime, 7);
	ck_assert_int_eq(stat_of("f").st_mtime, 8);
	ck_assert_ok(syscall(SYS_utimes, "f", times));
	ck_assert_int_eq(stat_of("f").st_mtim.tv_nsec, 4000);
	ck_assert_ok(syscall(SYS_futimesat, open("f", O_RDONLY), NULL, NULL));
	ck_assert_int_gt(stat_of("f").st_mtime, 8);
	times[1].tv_usec = LONG_MAX;
	ck_assert_errno(syscall(SYS_utimes, "f", times), EINVAL);
}

TEST(truncate_shrinks_and_grows)
{
	char bytes[8];

	test_write_file("f", "abcdef");
	ck_assert_ok(truncate("f", 2));
	ck_assert_ok(ftruncate(open("f", O_WRONLY | O_APPEND), 4));
	ck_assert_int_eq(read(open("f", O_RDONLY), bytes, sizeof(bytes)), 4);
	ck_assert_mem_eq(bytes, "ab\0\0", 4);
	ck_assert_errno(truncate("f", -1), EINVAL);
	ck_assert_errno(truncate(".", 0), EISDIR);
	ck_assert_errno(truncate("/dev/null", 0), EINVAL);
	ck_assert_errno(ftruncate(open("f", O_RDONLY), 0), EINVAL);
	ck_assert_errno(ftruncate(-1, 0), EBADF);
}

TEST(truncate_obeys_the_size_limit)
{
	test_write_file("f", "0123456789");

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, 4 });
		signal(SIGXFSZ, SIG_IGN);
		if (truncate("f", 8) || !truncate("f", 9) || errno != EFBIG)
			_exit(1);
		signal(SIGXFSZ, SIG_DFL);
		_exit(truncate("f", 9));
	}
	ck_assert_killed(child, SIGXFSZ);
	ck_assert_file("f", "01234567");
}

/* Linux's /proc is a filesystem without extended attributes. */
TEST(extended_attributes_are_unsupported)
{
	char value[8];

	ck_assert_errno(getxattr("/proc/uptime", "user.x", value, sizeof(value)), EOPNOTSUPP);
	ck_assert_errno(setxattr("/proc/self/comm", "user.x", "v", 1, 0), EOPNOTSUPP);
	ck_assert_errno(removexattr("/proc/self/comm", "user.x"), EOPNOTSUPP);
	ck_assert_int_eq(flistxattr(open("/proc/uptime", O_RDONLY), value, sizeof(value)), 0);
	ck_assert_errno(lgetxattr("absent", "user.x", value, sizeof(value)), ENOENT);
	ck_assert_errno(listxattr("absent", value, sizeof(value)), ENOENT);
	ck_assert_errno(fgetxattr(-1, "user.x", value, sizeof(value)), EBADF);
	ck_assert_errno(getxattr(".", "", value, sizeof(value)), ERANGE);
	ck_assert_errno(setxattr(".", "user.x", "v", 1, 4), EINVAL);
}
