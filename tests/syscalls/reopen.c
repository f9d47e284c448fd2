/* Opening /proc/PID/fd/N opens the same object anew, with flags and a position of its own. */
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "tests/syscalls/privilege.h"

static char *link_of(int fd)
{
	return test_format("/proc/self/fd/%d", ck_assert_ok(fd));
}

static mode_t mode_of_link(int fd)
{
	struct stat status;

	ck_assert_ok(lstat(link_of(fd), &status));
	return status.st_mode & ALLPERMS;
}

TEST(the_link_shows_how_the_file_is_open)
{
	ck_assert_int_eq(mode_of_link(creat("file", 0600)), 0300);
	ck_assert_int_eq(mode_of_link(open("file", O_RDONLY)), 0500);
	ck_assert_int_eq(mode_of_link(open("file", O_RDWR)), 0700);
	ck_assert_int_eq(mode_of_link(open("file", O_PATH)), 0);
}

TEST(the_file_and_not_the_descriptor_decides_on_access)
{
	drop_caps();
	test_write_file("file", "text");

	const char *named = link_of(open("file", O_PATH));
	int writer = ck_assert_ok(open(named, O_WRONLY | O_APPEND));

	ck_assert_int_eq(write(writer, "s", 1), 1);
	ck_assert_file(link_of(writer), "texts");
	ck_assert_ok(truncate(named, 2));
	ck_assert_ok(chmod(named, 0400));
	ck_assert_errno(open(link_of(writer), O_WRONLY), EACCES);
	ck_assert_errno(open(named, O_RDONLY | O_NOFOLLOW), ELOOP);
	ck_assert_errno(open(named, O_RDONLY | O_CREAT | O_EXCL, 0600), EEXIST);
	ck_assert_errno(open(test_format("%s/", named), O_RDONLY), ENOTDIR);
	ck_assert_file("file", "te");
}

TEST(files_without_a_name)
{
	const int files[] = { memfd_create("memory", 0), open(".", O_TMPFILE | O_RDWR, 0600) };

	for (size_t i = 0; i < 2; i++) {
		ck_assert_int_eq(write(files[i], "first", 5), 5);
		test_write_file(link_of(files[i]), "new");
		ck_assert_file(link_of(files[i]), "new");
		ck_assert_int_eq(lseek(files[i], 0, SEEK_CUR), 5);
	}
	ck_assert_ok(linkat(AT_FDCWD, link_of(files[1]), AT_FDCWD, "named", AT_SYMLINK_FOLLOW));
	ck_assert_file("named", "new");
}

TEST(either_end_of_a_pipe_opens_the_other)
{
	int ends[2];
	char byte;

	ck_assert_ok(pipe(ends));

	int writer = ck_assert_ok(open(link_of(ends[0]), O_WRONLY));
	int reader = ck_assert_ok(open(link_of(ends[1]), O_RDONLY | O_NONBLOCK));

	close(ends[1]);
	ck_assert_errno(read(reader, &byte, 1), EAGAIN);
	ck_assert(!(fcntl(ends[0], F_GETFL) & O_NONBLOCK));
	ck_assert_int_eq(write(writer, "x", 1), 1);
	close(writer);
	ck_assert_file(link_of(ends[0]), "x");
}

TEST(terminals_devices_and_links)
{
	int master, slave;
	char byte;

	ck_assert_ok(openpty(&master, &slave, NULL, NULL, NULL));
	ck_assert_int_eq(write(open(link_of(slave), O_WRONLY | O_NOCTTY), "x", 1), 1);
	ck_assert_int_eq(read(master, &byte, 1), 1);
	ck_assert_int_eq(read(open(link_of(open("/dev/zero", O_WRONLY)), O_RDONLY), &byte, 1), 1);
	ck_assert_ok(symlink(".", "link"));
	ck_assert_errno(open(link_of(open("link", O_PATH | O_NOFOLLOW)), O_RDONLY), ELOOP);
}

TEST(sockets_and_event_files_cannot_be_opened)
{
	struct stat status;

	ck_assert_errno(open(link_of(socket(AF_UNIX, SOCK_STREAM, 0)), O_RDWR), ENXIO);
	ck_assert_ok(stat(link_of(socket(AF_UNIX, SOCK_STREAM, 0)), &status));
	ck_assert(S_ISSOCK(status.st_mode));
	ck_assert_int_eq(open(link_of(eventfd(0, 0)), O_RDWR), -1);
	ck_assert_int_eq(open(link_of(epoll_create1(0)), O_RDWR), -1);
}

TEST(those_of_another_process)
{
	int ends[2];

	ck_assert_ok(pipe(ends));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(read(ends[0], &(char){ 0 }, 1));
	close(ends[0]);
	close(ends[1]);
	test_write_file(test_format("/proc/%d/fd/%d", child, ends[1]), "x");
	ck_assert_exits(child, 1);
}
