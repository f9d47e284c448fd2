/* Runs of calls on one descriptor, which a box delegates to its stub: nothing may show that.
 * Check writes to a file at each assertion, so these tests keep theirs for the end. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <termios.h>

#include "tests/syscalls/actor.h"

#define LOCK_BYTES 16

static int fd;
static long seen;

static long result_of(long result)
{
	return result < 0 ? -errno : result;
}

static const char *make_file(size_t size)
{
	char *bytes = test_alloc(size + 1);

	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)(i * 7 + i / 251);
	test_write_bytes("file", bytes, size);
	return bytes;
}

/* One random call, against a model of the file. */
static bool step_agrees(const char *bytes, long size, long *position, unsigned *seed)
{
	static char buffer[2048];
	const long count = rand_r(seed) % sizeof(buffer), offset = rand_r(seed) % (size + 9) - 4;
	const int choice = rand_r(seed) % 5;
	const long from = choice ? *position : offset;
	const long left = from >= size ? 0 : size - from, expected = count < left ? count : left;
	struct stat status;

	if (choice == 4)
		return !fstat(fd, &status) && status.st_size == size;
	if (choice >= 2) {
		const long wanted = offset + (choice == 2 ? 0 : *position - size / 2);
		const long got = choice == 2 ? lseek(fd, offset, SEEK_SET)
					     : lseek(fd, offset - size / 2, SEEK_CUR);

		*position = wanted < 0 ? *position : wanted;
		return result_of(got) == (wanted < 0 ? -EINVAL : wanted);
	}

	const long got = choice ? read(fd, buffer, count) : pread(fd, buffer, count, offset);

	if (from < 0)
		return result_of(got) == -EINVAL;
	*position += choice ? expected : 0;
	return got == expected && (!got || !memcmp(buffer, bytes + from, got));
}

static void check_random_calls(const char *path, const char *bytes, long size, unsigned seed)
{
	for (int round = 0; round < 100; round++) {
		long position = 0;
		bool right = true;

		fd = open(path, O_RDONLY);
		for (int step = 0; step < round % 8; step++)
			right &= step_agrees(bytes, size, &position, &seed);

		const int copy = dup(fd);

		right &= lseek(copy, 0, SEEK_CUR) == position && !close(copy) && !close(fd);
		ck_assert_msg(right, "round %d on %s of %ld bytes", round, path, size);
	}
}

TEST(random_reads_and_seeks_agree_with_a_model)
{
	static const long sizes[] = { 0, 1, 1000, 1024, 5000, 32767, 32768, 70000 };
	static const char *const host_files[] = { "/etc/passwd", "/bin/sh" };

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		check_random_calls("file", make_file(sizes[i]), sizes[i], i);
	for (size_t i = 0; i < 2; i++) {
		size_t size;
		const int source = ck_assert_ok(open(host_files[i], O_RDONLY));

		/* After another call, what follows is read the ordinary way. */
		ck_assert_ok(fcntl(source, F_GETFL));

		const char *bytes = test_read_fd(source, &size);

		check_random_calls(host_files[i], bytes, (long)size, i);
	}
}

TEST(a_closed_descriptor_is_closed_and_free)
{
	char byte;

	make_file(10);
	fd = open("file", O_RDONLY);

	const long results[] = { result_of(close(fd)), result_of(read(fd, &byte, 1)),
				 result_of(close(fd)), dup(STDERR_FILENO) };

	ck_assert_int_eq(results[0], 0);
	ck_assert_int_eq(results[1], -EBADF);
	ck_assert_int_eq(results[2], -EBADF);
	ck_assert_int_eq(results[3], fd);
}

TEST(bad_arguments_still_fail)
{
	struct termios modes;

	make_file(10);
	fd = open("file", O_RDONLY);

	const long as_terminal = result_of(ioctl(fd, TCGETS, &modes));
	const long unreadable = result_of(read(fd, test_bad_pointer(), 5));

	ck_assert_int_eq(as_terminal, -ENOTTY);
	ck_assert_int_eq(unreadable, -EFAULT);
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 0);
	ck_assert_errno(read(open(".", O_RDONLY), &modes, 1), EISDIR);
	ck_assert_errno(read(open("file", O_PATH), &modes, 1), EBADF);
	ck_assert_errno(lseek(open("file", O_PATH), 0, SEEK_CUR), EBADF);
}

static void see_position(void)
{
	seen = result_of(lseek(fd, 0, SEEK_CUR));
}

TEST(another_thread_sees_the_position_and_the_close)
{
	char bytes[4];

	make_file(10);
	for (int closes = 0; closes < 2; closes++) {
		const pthread_t actor = start_actor(see_position);

		fd = open("file", O_RDONLY);

		const bool right = read(fd, bytes, 4) == 4 && (!closes || !close(fd));

		let_act();
		end_actor(actor);
		ck_assert(right);
		ck_assert_int_eq(seen, closes ? -EBADF : 4);
	}
}

static long second_listing_after(void (*action)(void))
{
	const pthread_t actor = start_actor(action);
	char records[512];

	fd = open(".", O_RDONLY);

	const long first = getdents64(fd, records, sizeof(records));

	let_act();

	const long second = getdents64(fd, records, sizeof(records));

	end_actor(actor);
	ck_assert_int_gt(first, 0);
	return second;
}

static void do_nothing(void)
{
}

static void rewind_folder(void)
{
	lseek(fd, 0, SEEK_SET);
}

TEST(a_listing_ends_unless_another_thread_rewinds_it)
{
	ck_assert_int_eq(second_listing_after(do_nothing), 0);
	ck_assert_int_gt(second_listing_after(rewind_folder), 0);
}

static void overwrite(void)
{
	seen = write(open("file", O_WRONLY), "new", 3);
}

TEST(a_change_after_the_open_is_read)
{
	char bytes[4] = "";

	test_write_file("file", "old");

	const pthread_t actor = start_actor(overwrite);

	fd = open("file", O_RDONLY);
	let_act();
	seen += read(fd, bytes, 3);
	end_actor(actor);
	ck_assert_int_eq(seen, 6);
	ck_assert_str_eq(bytes, "new");
}

TEST(a_change_through_a_mapping_is_read)
{
	char bytes[4] = "";

	test_write_file("file", "old");
	fd = ck_assert_ok(open("file", O_RDWR));

	char *mapped = mmap(NULL, 3, PROT_WRITE, MAP_SHARED, fd, 0);

	ck_assert_ptr_ne(mapped, MAP_FAILED);
	ck_assert_ok(close(fd));
	fd = open("file", O_RDONLY);
	*mapped = 'O';
	ck_assert_int_eq(read(fd, bytes, 3), 3);
	ck_assert_str_eq(bytes, "Old");
}

TEST(a_read_counts_even_if_the_reader_is_killed)
{
	char bytes[20];

	make_file(10);
	fd = ck_assert_ok(open("file", O_RDONLY));

	const pid_t child = ck_assert_ok(fork());

	if (!child) {
		signal(SIGILL, SIG_DFL);
		if (read(fd, bytes, sizeof(bytes)) == 10 && lseek(fd, 3, SEEK_SET) == 3)
			__builtin_trap();
		_exit(1);
	}
	ck_assert_killed(child, SIGILL);
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 3);
}

static int set_lock(int on, int command, int type, off_t start, off_t length)
{
	struct flock lock = { .l_type = (short)type, .l_start = start, .l_len = length };

	return (int)result_of(fcntl(on, command, &lock));
}

/* Each of these waits in a call, and then says so without one. */
static int awaited;
static atomic_bool woken;

static void *await_event(void *unused)
{
	woken = poll(&(struct pollfd){ awaited, POLLIN, 0 }, 1, -1) == 1;
	return NULL;
}

static void *await_flock(void *unused)
{
	woken = !flock(awaited, LOCK_EX);
	return NULL;
}

static void *await_first_byte(void *unused)
{
	woken = !set_lock(awaited, F_OFD_SETLKW, F_WRLCK, 0, 1);
	return NULL;
}

/* A wake-up that was put off would never come, and the test's time would run out. */
static void check_wakes(void *(*wait)(void *), bool (*action)(void))
{
	pthread_t thread;

	woken = false;
	ck_assert_int_eq(pthread_create(&thread, NULL, wait, NULL), 0);
	usleep(50000);

	const bool done = action();

	while (done && !woken)
		sched_yield();
	ck_assert(done);
	pthread_join(thread, NULL);
}

static bool open_and_read(void)
{
	char byte;

	return read(open("file", O_RDONLY), &byte, 1) == 1;
}

static bool open_and_close(void)
{
	return !close(open("file", O_RDONLY));
}

static bool read_and_close(void)
{
	char bytes[20];

	return read(fd, bytes, sizeof(bytes)) == 10 && !close(fd);
}

static bool lock_and_unlock_first_byte(void)
{
	return !set_lock(fd, F_SETLK, F_WRLCK, 5, 1) && !set_lock(fd, F_SETLK, F_UNLCK, 0, 1);
}

TEST(a_watcher_hears_of_the_read_and_the_close)
{
	make_file(10);
	for (int closes = 0; closes < 2; closes++) {
		awaited = ck_assert_ok(inotify_init());
		ck_assert_ok(inotify_add_watch(awaited, "file", closes ? IN_CLOSE : IN_ACCESS));
		check_wakes(await_event, closes ? open_and_close : open_and_read);
	}
}

TEST(a_waiter_gets_the_lock_that_a_close_or_an_unlock_frees)
{
	make_file(10);
	awaited = ck_assert_ok(open("file", O_RDWR));
	fd = ck_assert_ok(open("file", O_RDONLY));
	ck_assert_ok(flock(fd, LOCK_EX));
	check_wakes(await_flock, read_and_close);

	fd = ck_assert_ok(open("file", O_RDWR));
	for (int closes = 0; closes < 2; closes++) {
		ck_assert_int_eq(set_lock(awaited, F_OFD_SETLK, F_UNLCK, 0, 0), 0);
		ck_assert_int_eq(set_lock(fd, F_SETLK, F_WRLCK, 0, 1), 0);
		check_wakes(await_first_byte, closes ? open_and_close : lock_and_unlock_first_byte);
	}
}

static int type_held_at(int other, off_t at)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = at, .l_len = 1 };

	ck_assert_ok(fcntl(other, F_OFD_GETLK, &lock));
	return lock.l_type;
}

TEST(runs_of_random_locks_agree_with_a_model)
{
	static const int types[] = { F_RDLCK, F_WRLCK, F_UNLCK };
	int model[LOCK_BYTES];
	unsigned seed = 1;

	make_file(0);
	fd = ck_assert_ok(open("file", O_RDWR));

	const int other = ck_assert_ok(open("file", O_RDWR));

	for (int at = 0; at < LOCK_BYTES; at++)
		model[at] = F_UNLCK;
	for (int round = 0; round < 30; round++) {
		int failed = 0;

		for (int step = 0; step < round; step++) {
			const int type = types[rand_r(&seed) % 3], length = rand_r(&seed) % 5;
			const int start = rand_r(&seed) % (LOCK_BYTES - 4);

			failed |= set_lock(fd, step % 2 ? F_SETLK : F_SETLKW, type, start, length);
			for (int at = start; at < (length ? start + length : LOCK_BYTES); at++)
				model[at] = type;
		}
		ck_assert_int_eq(failed, 0);
		for (int at = 0; at < LOCK_BYTES; at++)
			ck_assert_int_eq(type_held_at(other, at), model[at]);
	}
}

static void lock_second_byte(void)
{
	seen = set_lock(open("file", O_RDWR), F_OFD_SETLK, F_WRLCK, 1, 1);
}

TEST(a_lock_after_a_lock_still_fails_where_it_should)
{
	make_file(0);
	fd = ck_assert_ok(open("file", O_RDWR));

	const pthread_t actor = start_actor(lock_second_byte);
	const int results[] = {
		set_lock(fd, F_SETLK, F_WRLCK, 0, 1), set_lock(fd, F_SETLK, F_WRLCK, -1, 1),
		set_lock(fd, F_SETLK, F_WRLCK, 0, 1), set_lock(fd, F_SETLK, 9, 0, 1),
		set_lock(fd, F_SETLK, F_WRLCK, 0, 1), set_lock(fd, F_SETLK, F_WRLCK, 9, INT64_MAX),
		set_lock(fd, F_SETLK, F_WRLCK, 0, 1),
	};

	let_act();

	const int taken = set_lock(fd, F_SETLK, F_WRLCK, 1, 1);
	const int beside = set_lock(fd, F_SETLK, F_WRLCK, 2, 1);
	const int still_taken = set_lock(fd, F_SETLK, F_WRLCK, 1, 1);

	end_actor(actor);
	ck_assert_mem_eq(results, ((int[]){ 0, -EINVAL, 0, -EINVAL, 0, -EOVERFLOW, 0 }),
			 sizeof(results));
	ck_assert_int_eq(seen | beside, 0);
	ck_assert_int_eq(taken, -EAGAIN);
	ck_assert_int_eq(still_taken, -EAGAIN);
}
