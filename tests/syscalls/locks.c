/* POSIX record locks, open file description locks and flock. */
#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/syscalls/files.h"

static int open_file(void)
{
	return ck_assert_ok(open("f", O_CREAT | O_RDWR, 0644));
}

static int lock(int fd, int command, short type, off_t start, off_t length)
{
	return fcntl(fd, command, &(struct flock){ type, SEEK_SET, start, length, 0 });
}

/* The lock that keeps `fd` from writing at `offset`, as "TYPE START LENGTH". */
static char *lock_at(int fd, off_t offset)
{
	struct flock found = { F_WRLCK, SEEK_SET, offset, 1, 0 };

	ck_assert_ok(fcntl(fd, F_OFD_GETLK, &found));
	if (found.l_type == F_UNLCK)
		return "none";
	return test_format("%c %ld %ld", found.l_type == F_RDLCK ? 'r' : 'w', found.l_start,
			   found.l_len);
}

static void assert_still_waiting(pid_t child)
{
	usleep(30000);
	ck_assert_int_eq(waitpid(child, NULL, WNOHANG), 0);
}

TEST(ranges_split_and_merge)
{
	int fd = open_file();

	ck_assert_ok(lock(fd, F_SETLK, F_WRLCK, 10, 30));
	ck_assert_ok(lock(fd, F_SETLK, F_RDLCK, 20, 5));
	ck_assert_ok(lock(fd, F_SETLK, F_UNLCK, 30, 5));
	ck_assert_str_eq(lock_at(fd, 10), "w 10 10");
	ck_assert_str_eq(lock_at(fd, 20), "r 20 5");
	ck_assert_str_eq(lock_at(fd, 25), "w 25 5");
	ck_assert_str_eq(lock_at(fd, 30), "none");
	ck_assert_ok(lock(fd, F_SETLK, F_WRLCK, 20, 15));
	ck_assert_ok(lock(fd, F_SETLK, F_WRLCK, 40, 0));
	ck_assert_str_eq(lock_at(fd, LONG_MAX), "w 10 0");
}

TEST(random_locks_match_a_model)
{
	enum { SIZE = 24 };
	char model[SIZE + 1];
	unsigned seed = 1;
	int fd = open_file();

	memset(model, F_UNLCK, sizeof(model));
	for (int step = 0; step < 2000; step++) {
		int start = rand_r(&seed) % SIZE, length = rand_r(&seed) % (SIZE - start) / 2 + 1;
		short type = (short)(rand_r(&seed) % 3);
		int first = rand_r(&seed) % SIZE, end = first;

		ck_assert_ok(lock(fd, F_SETLK, type, start, length));
		memset(model + start, type, length);

		const char *seen = lock_at(fd, first);

		if (model[first] == F_UNLCK) {
			ck_assert_str_eq(seen, "none");
			continue;
		}
		while (first && model[first - 1] == model[end])
			first--;
		while (model[end] == model[first])
			end++;
		ck_assert_str_eq(seen, test_format("%c %d %d", model[first] == F_RDLCK ? 'r' : 'w',
						   first, end - first));
	}
}

TEST(relative_ranges)
{
	int fd = open_file();

	ck_assert_ok(ftruncate(fd, 100));
	ck_assert_ok(lseek(fd, 50, SEEK_SET));
	ck_assert_ok(fcntl(fd, F_SETLK, &(struct flock){ F_WRLCK, SEEK_CUR, -10, -5, 0 }));
	ck_assert_ok(fcntl(fd, F_SETLK, &(struct flock){ F_RDLCK, SEEK_END, -1, 2, 0 }));
	ck_assert_str_eq(lock_at(fd, 39), "w 35 5");
	ck_assert_str_eq(lock_at(fd, 100), "r 99 2");
}

TEST(bad_requests)
{
	int fd = open_file();

	ck_assert_errno(lock(fd, F_SETLK, 7, 0, 0), EINVAL);
	ck_assert_errno(lock(fd, F_GETLK, F_UNLCK, 0, 0), EINVAL);
	ck_assert_errno(lock(fd, F_SETLK, F_WRLCK, -1, 1), EINVAL);
	ck_assert_errno(lock(fd, F_SETLK, F_WRLCK, 1, LONG_MIN), EINVAL);
	ck_assert_errno(lock(fd, F_SETLK, F_WRLCK, LONG_MAX, 2), EOVERFLOW);
	ck_assert_errno(fcntl(fd, F_SETLK, &(struct flock){ .l_whence = 3 }), EINVAL);
	ck_assert_errno(fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_pid = 1 }), EINVAL);
	ck_assert_errno(fcntl(fd, F_SETLK, test_bad_pointer()), EFAULT);
	ck_assert_errno(lock(open("f", O_RDONLY), F_SETLK, F_WRLCK, 0, 0), EBADF);
	ck_assert_errno(lock(open("f", O_WRONLY), F_SETLK, F_RDLCK, 0, 0), EBADF);
	ck_assert_errno(flock(fd, 0), EINVAL);
	ck_assert_errno(flock(fd, LOCK_SH | LOCK_EX), EINVAL);
	ck_assert_errno(flock(open("f", O_PATH), LOCK_SH), EBADF);
}

TEST(posix_locks_belong_to_the_process)
{
	int fd = open_file();

	ck_assert_ok(lock(fd, F_SETLK, F_RDLCK, 0, 10));
	ck_assert_ok(lock(open_file(), F_SETLK, F_WRLCK, 5, 5));

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		struct flock found = { .l_type = F_RDLCK };

		ck_assert_ok(fcntl(fd, F_GETLK, &found));
		ck_assert_int_eq(found.l_pid, getppid());
		ck_assert_ok(lock(fd, F_SETLK, F_RDLCK, 0, 5));
		ck_assert_errno(lock(fd, F_SETLK, F_RDLCK, 0, 6), EAGAIN);
		_exit(0);
	}
	ck_assert_exits(child, 0);
	ck_assert_ok(lock(fd, F_SETLK, F_WRLCK, 0, 5));
	ck_assert_ok(close(open("f", O_PATH)));
	ck_assert_str_eq(lock_at(fd, 0), "w 0 10");
	ck_assert_ok(close(open_file()));
	ck_assert_str_eq(lock_at(fd, 0), "none");
}

TEST(description_locks_go_with_the_last_descriptor)
{
	int fd = open_file(), copy = dup(fd), other = open_file();
	struct flock found = { .l_type = F_RDLCK };

	ck_assert_ok(lock(fd, F_OFD_SETLK, F_WRLCK, 0, 0));
	ck_assert_ok(lock(copy, F_OFD_SETLK, F_WRLCK, 0, 0));
	ck_assert_errno(lock(fd, F_SETLK, F_RDLCK, 0, 0), EAGAIN);
	ck_assert_ok(fcntl(other, F_GETLK, &found));
	ck_assert_int_eq(found.l_pid, -1);
	ck_assert_ok(close(fd));
	ck_assert_errno(lock(other, F_OFD_SETLK, F_RDLCK, 0, 0), EAGAIN);
	ck_assert_ok(close(copy));
	ck_assert_ok(lock(other, F_OFD_SETLK, F_RDLCK, 0, 0));
}

TEST(flock_is_apart_from_record_locks)
{
	int first = open_file(), second = open("f", O_RDONLY), third = open_file();

	ck_assert_ok(lock(third, F_OFD_SETLK, F_WRLCK, 0, 0));
	ck_assert_ok(flock(first, LOCK_SH) ?: flock(second, LOCK_SH));
	ck_assert_errno(flock(first, LOCK_EX | LOCK_NB), EWOULDBLOCK);
	ck_assert_ok(flock(second, LOCK_EX | LOCK_NB)); /* the failed conversion let go */
	ck_assert_errno(flock(third, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	ck_assert_ok(close(second));
	ck_assert_ok(flock(third, LOCK_EX | LOCK_NB));
	ck_assert_ok(flock(open(".", O_RDONLY), LOCK_EX));
}

TEST(locks_follow_the_file_not_the_name)
{
	int fd = open_file();

	ck_assert_ok(flock(fd, LOCK_EX));
	ck_assert_ok(link("f", "g") ?: unlink("f"));
	ck_assert_errno(flock(open("g", O_RDONLY), LOCK_SH | LOCK_NB), EWOULDBLOCK);
	ck_assert_ok(flock(open_file(), LOCK_EX | LOCK_NB));
}

TEST(waiting_ends_with_a_downgrade)
{
	int fd = open_file();

	ck_assert_ok(lock(fd, F_SETLK, F_WRLCK, 0, 10) ?: flock(fd, LOCK_EX));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(lock(fd, F_SETLKW, F_RDLCK, 0, 5) || flock(open_file(), LOCK_SH));
	assert_still_waiting(child);
	ck_assert_ok(lock(fd, F_SETLK, F_RDLCK, 0, 5));
	assert_still_waiting(child);
	ck_assert_ok(flock(fd, LOCK_SH));
	ck_assert_exits(child, 0);
}

static void ignore(int signal)
{
}

TEST(signal_interrupts_a_wait)
{
	struct itimerval often = { { 0, 10000 }, { 0, 10000 } };
	int holder = open_file(), fd = open_file();

	ck_assert_ok(lock(holder, F_OFD_SETLK, F_WRLCK, 0, 0) ?: flock(holder, LOCK_EX));
	ck_assert_ok(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL));
	ck_assert_ok(setitimer(ITIMER_REAL, &often, NULL));
	ck_assert_errno(lock(fd, F_SETLKW, F_WRLCK, 0, 0), EINTR);
	ck_assert_errno(lock(fd, F_OFD_SETLKW, F_WRLCK, 0, 0), EINTR);
	ck_assert_errno(flock(fd, LOCK_EX), EINTR);
}

TEST(one_process_of_a_ring_is_told_of_the_deadlock)
{
	enum { RING = 3 };
	int fd = open_file(), refused = 0, locked[2];
	pid_t children[RING];
	char byte;

	ck_assert_ok(pipe(locked));
	for (int i = 0; i < RING; i++) {
		children[i] = ck_assert_ok(fork());
		if (children[i])
			continue;
		ck_assert_ok(lock(fd, F_SETLK, F_WRLCK, i, 1));
		close(locked[1]);
		ck_assert_int_eq(read(locked[0], &byte, 1), 0);
		_exit(lock(fd, F_SETLKW, F_WRLCK, (i + 1) % RING, 1) ? errno : 0);
	}
	close(locked[1]);
	for (int i = 0; i < RING; i++)
		refused += WEXITSTATUS(test_wait(children[i]));
	ck_assert_int_eq(refused, EDEADLK);
}
