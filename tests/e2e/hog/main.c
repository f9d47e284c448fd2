/* test-hog - takes too much of one thing, for the tests of limits. Each way has a bound of its own,
 * so that a limit which fails does no harm. To run only in a box. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/e2e/hog/bounds.h"

#define MIB	     (1024 * 1024L)
#define WAIT_SECONDS 30

static char *fill(long mib, int flags, int fd, off_t offset)
{
	char *memory = mmap(NULL, mib * MIB, PROT_READ | PROT_WRITE, flags, fd, offset);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	for (long at = 0; at < mib * MIB; at += 4096)
		memory[at] = 1;
	return memory;
}

static int await_death(void)
{
	sleep(WAIT_SECONDS);
	errx(1, "nobody has killed me");
}

static int private_memory(long mib)
{
	fill(mib, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return await_death();
}

static int shared_memory(long mib)
{
	fill(mib, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	return await_death();
}

/* A piece at a time, so that little is ever mapped. */
static int fill_by_mapping(int fd, long mib)
{
	if (ftruncate(fd, mib * MIB))
		err(1, "ftruncate");
	for (long i = 0; i < mib; i++)
		munmap(fill(1, MAP_SHARED, fd, i * MIB), MIB);
	return await_death();
}

static int mapped_memfd(long mib)
{
	return fill_by_mapping(memfd_create("hog", 0), mib);
}

static int mapped_file(long mib)
{
	return fill_by_mapping(open("mapped", O_RDWR | O_CREAT, 0600), mib);
}

/* The sentry hears nothing of a futex. */
static void wait_on_the_host(long milliseconds)
{
	const struct timespec time = { milliseconds / 1000, milliseconds % 1000 * 1000000 };
	int word = 0;

	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &time);
}

static int after_rest(long mib)
{
	wait_on_the_host(500);
	fill(mib, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	wait_on_the_host(WAIT_SECONDS * 1000L);
	return 1;
}

/* Only a process that was not there during the rest works. */
static int child_after_rest(long mib)
{
	int status;

	wait_on_the_host(500);
	if (!fork())
		_exit(private_memory(mib));
	wait(&status);
	return !WIFSIGNALED(status);
}

/* Ten processes that each seem to have it all, beside a terabyte that is never touched. */
static int thrifty(long mib)
{
	int status, failed = 0;

	if (mmap(NULL, MIB * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		err(1, "mmap");
	fill(mib, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < 9; i++) {
		if (!fork())
			_exit(usleep(300 * 1000));
	}
	while (wait(&status) > 0)
		failed |= status;
	return !!failed;
}

static int spin(long milliseconds)
{
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
		for (volatile int i = 0; i < 100000; i++)
			;
	}
	return 0;
}

static void *rest(void *unused)
{
	sleep(WAIT_SECONDS);
	return NULL;
}

/* These two print how many they got. */
static int threads(long most)
{
	pthread_t thread;
	int error = 0, made = 0;

	while (made < most && !(error = pthread_create(&thread, NULL, rest, NULL)))
		made++;
	printf("%d %s\n", made, strerrorname_np(error));
	return 0;
}

static int zombies(long most)
{
	int made = 0;
	pid_t pid = 1;

	while (made < most && (pid = fork()) > 0)
		made++;
	if (!pid)
		_exit(0);
	printf("%d %s\n", made, strerrorname_np(errno));
	while (wait(NULL) > 0)
		;
	return fork() < 0;
}

/* Each process goes on trying until it has had so many children. */
static int bomb(long generations)
{
	for (time_t end = time(NULL) + WAIT_SECONDS; generations && time(NULL) < end;) {
		if (fork() >= 0)
			generations--;
		else
			usleep(20 * 1000);
	}
	return await_death();
}

static int missing_names(long count)
{
	for (long i = 0; i < count; i++) {
		char name[256];

		snprintf(name, sizeof(name), "/dev/shm/%0240ld", i);
		if (!access(name, F_OK) || errno != ENOENT)
			err(1, "access");
	}
	return usleep(50 * 1000);
}

static int depth(long most)
{
	int made = 0;

	while (made < most && !mkdir("d", 0700) && !chdir("d"))
		made++;
	printf("%s\n", made > 4000 ? strerrorname_np(errno) : "too few");
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(long amount);
	} ways[] = {
		{ "private", private_memory },
		{ "shared", shared_memory },
		{ "mapped-memfd", mapped_memfd },
		{ "mapped-file", mapped_file },
		{ "after-rest", after_rest },
		{ "child-after-rest", child_after_rest },
		{ "thrifty", thrifty },
		{ "spin", spin },
		{ "threads", threads },
		{ "zombies", zombies },
		{ "bomb", bomb },
		{ "missing-names", missing_names },
		{ "depth", depth },
	};

	setvbuf(stdout, NULL, _IONBF, 0);
	if (argc == 3 && !strcmp(argv[1], "bound"))
		return try_bound(argv[2]);
	for (size_t i = 0; argc == 3 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (!strcmp(argv[1], ways[i].name))
			return ways[i].run(strtol(argv[2], NULL, 10));
	}
	errx(2, "usage: test-hog WAY AMOUNT, or test-hog bound RESOURCE");
}
