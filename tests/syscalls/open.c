#include <linux/openat2.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "tests/syscalls/files.h"

#define LARGEFILE 0100000

static long open_how(struct open_how how)
{
	return syscall(SYS_openat2, AT_FDCWD, ".", &how, sizeof(how));
}

TEST(create_applies_the_umask)
{
	ck_assert_uint_eq(umask(0177027), 022);
	ck_assert_uint_eq(umask(027), 027);
	ck_assert_ok(syscall(SYS_open, "f", O_CREAT | O_WRONLY, S_IFDIR | 0777));
	ck_assert_uint_eq(stat_of("f").st_mode, S_IFREG | 0750);
	ck_assert_uint_eq(stat_of("f").st_uid, geteuid());
	ck_assert_ok(open("f", O_CREAT | O_WRONLY, 0600));
	ck_assert_uint_eq(mode_of("f"), 0750);
}

TEST(creator_may_write_whatever_the_mode)
{
	become_ordinary();
	ck_assert_int_eq(write(open("f", O_CREAT | O_RDWR, 0), "x", 1), 1);
	ck_assert_errno(open("f", O_CREAT | O_RDWR, 0), EACCES);
}

TEST(exclusive_creation)
{
	make_link("absent", "dangling");
	ck_assert_ok(open("f", O_CREAT | O_EXCL, 0644));
	ck_assert_errno(open("f", O_CREAT | O_EXCL, 0644), EEXIST);
	ck_assert_errno(open("dangling", O_CREAT | O_EXCL, 0644), EEXIST);
	ck_assert_errno(open(".", O_CREAT | O_EXCL, 0644), EEXIST);
	ck_assert_ok(open("f", O_EXCL));
}

TEST(create_through_dangling_links)
{
	make_folder("a");
	make_link("a/second", "first");
	make_link("target", "a/second");
	make_link("absent/", "slash");
	ck_assert_errno(open("first", O_CREAT | O_NOFOLLOW, 0644), ELOOP);
	ck_assert_ok(open("first", O_CREAT, 0644));
	ck_assert(S_ISREG(stat_of("a/target").st_mode));
	ck_assert_errno(open("slash", O_CREAT, 0644), EISDIR);
}

TEST(folders_open_for_reading_only)
{
	char byte;

	make_file("f");
	ck_assert_errno(read(open(".", O_RDONLY), &byte, 1), EISDIR);
	ck_assert_errno(open(".", O_WRONLY), EISDIR);
	ck_assert_errno(open(".", O_TRUNC), EISDIR);
	ck_assert_errno(open(".", O_CREAT, 0644), EISDIR);
	ck_assert_errno(open("new/", O_CREAT, 0644), EISDIR);
	ck_assert_errno(open("f/", O_CREAT, 0644), EISDIR);
	ck_assert_errno(open("f", O_DIRECTORY), ENOTDIR);
	ck_assert_errno(open("absent/f", O_CREAT, 0644), ENOENT);
}

TEST(nofollow_is_for_the_last_name)
{
	make_file("f");
	make_link(".", "l");
	ck_assert_errno(open("l", O_NOFOLLOW), ELOOP);
	ck_assert_errno(open("l", O_NOFOLLOW | O_DIRECTORY), ENOTDIR);
	ck_assert_ok(open("l/", O_NOFOLLOW));
	ck_assert_ok(open("l/f", O_NOFOLLOW));
}

TEST(truncating)
{
	make_file("f");
	make_file("g");
	ck_assert_ok(utimensat(AT_FDCWD, "f", (struct timespec[2]){ 0 }, 0));
	ck_assert_ok(syscall(SYS_creat, "f", 0600));
	ck_assert_ok(open("g", O_RDONLY | O_TRUNC));
	ck_assert_int_eq(stat_of("f").st_size + stat_of("g").st_size, 0);
	ck_assert_int_gt(stat_of("f").st_mtime, 0);
	ck_assert_ok(open("/dev/null", O_WRONLY | O_TRUNC | O_CREAT, 0644));
}

TEST(flags_that_stay)
{
	int kept = O_RDWR | O_APPEND | O_NONBLOCK | O_SYNC | O_NOFOLLOW;
	int fd =
		open("f", kept | O_CREAT | O_EXCL | O_TRUNC | O_NOCTTY | O_CLOEXEC | 1 << 30, 0644);

	ck_assert_int_eq(fcntl(fd, F_GETFL), kept | LARGEFILE);
	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ck_assert_int_eq(fcntl(open("f", O_RDONLY), F_GETFD), 0);
}

TEST(access_mode_three_allows_nothing)
{
	int fd = ck_assert_ok(open("f", O_CREAT | O_ACCMODE, 0644));
	char byte = 0;

	ck_assert_errno(read(fd, &byte, 1), EBADF);
	ck_assert_errno(write(fd, &byte, 1), EBADF);
}

TEST(path_descriptors)
{
	char text[8] = "";

	make_file("f");
	make_link("f", "l");

	int file = ck_assert_ok(open("l", O_PATH | O_RDWR | O_TRUNC));
	int link = ck_assert_ok(open("l", O_PATH | O_NOFOLLOW));

	ck_assert_int_eq(fcntl(file, F_GETFL), O_PATH);
	ck_assert_int_eq(stat_of_fd(file).st_size, 1);
	ck_assert_errno(read(file, text, 1), EBADF);
	ck_assert_errno(fchmod(file, 0600), EBADF);
	ck_assert_errno(ftruncate(file, 0), EBADF);
	ck_assert_errno(fsync(file), EBADF);
	ck_assert_file(fd_link(file), "f");
	ck_assert(S_ISLNK(stat_of_fd(link).st_mode));
	ck_assert_int_eq(readlinkat(link, "", text, sizeof(text)), 1);
	ck_assert_errno(open(fd_link(link), O_RDONLY), ELOOP);
	ck_assert_errno(open("new", O_PATH | O_CREAT, 0644), ENOENT);
}

TEST(unnamed_file_can_be_linked_once)
{
	int fd = ck_assert_ok(open(".", O_TMPFILE | O_RDWR, 0666));

	ck_assert_int_eq(write(fd, "text", 4), 4);
	ck_assert_uint_eq(stat_of_fd(fd).st_nlink, 0);
	ck_assert_contains(link_text(fd_link(fd)), " (deleted)");
	ck_assert_ok(linkat(AT_FDCWD, fd_link(fd), AT_FDCWD, "f", AT_SYMLINK_FOLLOW));
	ck_assert_file("f", "text");
	ck_assert_uint_eq(mode_of("f"), 0644);
	ck_assert_uint_eq(stat_of_fd(fd).st_nlink, 1);
	ck_assert_ok(unlink("f"));
	ck_assert_errno(linkat(AT_FDCWD, fd_link(fd), AT_FDCWD, "f", AT_SYMLINK_FOLLOW), ENOENT);
}

TEST(unnamed_file_refusals)
{
	int fd = ck_assert_ok(open(".", O_TMPFILE | O_WRONLY | O_EXCL, 0600));

	make_file("f");
	ck_assert_errno(linkat(AT_FDCWD, fd_link(fd), AT_FDCWD, "g", AT_SYMLINK_FOLLOW), ENOENT);
	ck_assert_errno(open(".", O_TMPFILE | O_RDONLY, 0600), EINVAL);
	ck_assert_errno(open(".", O_TMPFILE | O_RDWR | O_CREAT, 0600), EINVAL);
	ck_assert_errno(open(".", (O_TMPFILE & ~O_DIRECTORY) | O_RDWR, 0600), EINVAL);
	ck_assert_errno(open("f", O_TMPFILE | O_RDWR, 0600), ENOTDIR);
}

TEST(reopening_objects_without_a_name)
{
	int ends[2];
	char byte;

	ck_assert_ok(pipe(ends));
	ck_assert_int_eq(write(open(fd_link(ends[1]), O_WRONLY | O_CREAT | O_TRUNC, 0), "x", 1), 1);
	ck_assert_int_eq(read(ends[0], &byte, 1), 1);
	ck_assert_int_eq(open(fd_link(eventfd(0, 0)), O_RDONLY), -1);
	ck_assert_int_eq(errno, geteuid() ? EACCES : ENXIO);
	ck_assert_ok(mknod("socket", S_IFSOCK | 0600, 0));
	ck_assert_errno(open("socket", O_RDONLY), ENXIO);
}

TEST(nothing_happens_without_a_free_descriptor)
{
	make_file("f");

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 });
		_exit(creat("new", 0644) < 0 && creat("f", 0644) < 0 ? errno : 0);
	}
	ck_assert_exits(child, EMFILE);
	ck_assert_errno(access("new", F_OK), ENOENT);
	ck_assert_file("f", "f");
}

TEST(openat2_is_strict)
{
	ck_assert_ok(open_how((struct open_how){ .flags = O_PATH | O_DIRECTORY }));
	ck_assert_errno(open_how((struct open_how){ .flags = 1ULL << 60 }), EINVAL);
	ck_assert_errno(open_how((struct open_how){ .flags = O_PATH | O_RDWR }), EINVAL);
	ck_assert_errno(open_how((struct open_how){ .mode = 0600 }), EINVAL);
	ck_assert_errno(open_how((struct open_how){ .flags = O_CREAT, .mode = 010000 }), EINVAL);
	ck_assert_errno(open_how((struct open_how){ .resolve = 1ULL << 40 }), EINVAL);
	ck_assert_errno(open_how((struct open_how){ .resolve = RESOLVE_BENEATH | RESOLVE_IN_ROOT }),
			EINVAL);
	ck_assert_errno(open_how((struct open_how){ .flags = O_TRUNC, .resolve = RESOLVE_CACHED }),
			EAGAIN);
}

TEST(openat2_sizes)
{
	char *how = test_alloc(8192);

	ck_assert_ok(syscall(SYS_openat2, AT_FDCWD, ".", how, 4096));
	ck_assert_errno(syscall(SYS_openat2, AT_FDCWD, ".", how, 23), EINVAL);
	ck_assert_errno(syscall(SYS_openat2, AT_FDCWD, ".", how, 4097), E2BIG);
	how[30] = 1;
	ck_assert_errno(syscall(SYS_openat2, AT_FDCWD, ".", how, 32), E2BIG);
	ck_assert_errno(syscall(SYS_openat2, AT_FDCWD, ".", test_bad_pointer(), 24), EFAULT);
}

TEST(syncing)
{
	int file = ck_assert_ok(creat("f", 0644)), ends[2];

	ck_assert_ok(pipe(ends));
	ck_assert_ok(fsync(file));
	ck_assert_ok(fdatasync(file));
	ck_assert_ok(fsync(open(".", O_RDONLY)));
	ck_assert_ok(syncfs(ends[0]));
	ck_assert_errno(fsync(ends[0]), EINVAL);
	ck_assert_errno(fsync(open("/dev/null", O_WRONLY)), EINVAL);
	ck_assert_errno(fdatasync(-1), EBADF);
	ck_assert_errno(syncfs(-1), EBADF);
}
