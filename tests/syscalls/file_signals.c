/* Signals from files: F_SETSIG, leases and F_NOTIFY. */
#include <poll.h>

#include "tests/syscalls/files.h"
#include "tests/syscalls/waiting.h"

static sigset_t chosen;

static int signalling(int fd)
{
	sigaddset(&chosen, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &chosen, NULL);
	ck_assert_ok(fcntl(fd, F_SETSIG, SIGRTMIN));
	return fd;
}

static siginfo_t next_signal(void)
{
	siginfo_t info;

	ck_assert_ok(sigwaitinfo(&chosen, &info));
	return info;
}

static int count_signals(void)
{
	int count = 0;

	while (sigtimedwait(&chosen, NULL, &(struct timespec){ 0 }) > 0)
		count++;
	return count;
}

TEST(chosen_signal_names_the_descriptor)
{
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };
	int ends[2];

	ck_assert_ok(pipe(ends));
	ck_assert_errno(fcntl(ends[0], F_SETSIG, 65), EINVAL);
	ck_assert_int_eq(fcntl(signalling(ends[0]), F_GETSIG), SIGRTMIN);
	ck_assert_ok(fcntl(ends[0], F_SETOWN_EX, &owner));
	ck_assert_ok(fcntl(ends[0], F_SETFL, O_ASYNC));
	ck_assert_ok(write(ends[1], "x", 1));

	siginfo_t info = next_signal();

	ck_assert(info.si_code == POLL_IN && info.si_fd == ends[0] && (info.si_band & POLLIN));
	ck_assert_ok(fcntl(ends[0], F_GETOWN_EX, &owner));
	ck_assert(owner.type == F_OWNER_TID && owner.pid == gettid());
}

TEST(lease_needs_the_file_to_itself)
{
	int writer = open("file", O_WRONLY | O_CREAT, 0600), reader = open("file", O_RDONLY);

	ck_assert_errno(fcntl(reader, F_SETLEASE, F_RDLCK), EAGAIN);
	ck_assert_errno(fcntl(writer, F_SETLEASE, F_WRLCK), EAGAIN);
	ck_assert_errno(fcntl(reader, F_SETLEASE, F_UNLCK), EAGAIN);
	close(writer);
	ck_assert_ok(fcntl(signalling(reader), F_SETLEASE, F_RDLCK));
	close(ck_assert_ok(open("file", O_RDONLY)));
	ck_assert_int_eq(fcntl(reader, F_GETLEASE), F_RDLCK);
	ck_assert_errno(open("file", O_WRONLY | O_NONBLOCK), EWOULDBLOCK);
	ck_assert_int_eq(next_signal().si_fd, reader);
	close(reader);
	ck_assert_ok(open("file", O_WRONLY | O_NONBLOCK));
}

TEST(open_and_truncate_wait_for_the_holder)
{
	make_file("file");

	int fd = signalling(open("file", O_RDONLY));

	ck_assert_ok(fcntl(fd, F_SETLEASE, F_WRLCK));

	pid_t reader = in_child(ck_assert_ok(open("file", O_RDONLY)));

	ck_assert_int_eq(next_signal().si_code, POLL_MSG);
	ck_assert_int_eq(fcntl(fd, F_GETLEASE), F_RDLCK);
	ck_assert_ok(fcntl(fd, F_SETLEASE, F_RDLCK));
	ck_assert_exits(reader, 0);

	pid_t cutter = in_child(ck_assert_ok(truncate("file", 0)));

	next_signal();
	ck_assert_int_eq(stat_of_fd(fd).st_size, 4);
	ck_assert_ok(fcntl(fd, F_SETLEASE, F_UNLCK));
	ck_assert_exits(cutter, 0);
	ck_assert_int_eq(stat_of_fd(fd).st_size, 0);
}

TEST_IF(folder_signals_once_or_every_time, !access("/proc/sys/fs/dir-notify-enable", F_OK))
{
	int fd = signalling(open(".", O_RDONLY));

	ck_assert_ok(fcntl(fd, F_NOTIFY, DN_CREATE));
	make_file("one");
	make_folder("sub");
	ck_assert_int_eq(count_signals(), 1);
	ck_assert_ok(fcntl(fd, F_NOTIFY, DN_RENAME | DN_MULTISHOT));
	ck_assert_ok(rename("one", "two"));
	ck_assert_ok(rename("two", "three"));
	ck_assert_ok(rename("three", "sub/four"));
	ck_assert_int_eq(count_signals(), 2);
	ck_assert_errno(fcntl(open("sub/four", O_RDONLY), F_NOTIFY, DN_CREATE), ENOTDIR);
}
