/* bench/probe.c - the benchmark's program for single calls and for growth.
 *   probe call NAME        repeats a call, and prints the nanoseconds that one takes to stderr
 *   probe hold KIND COUNT  makes that many of a kind, prints the nanoseconds that it took, and keeps
 *                          them until its input ends */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLING_NANOS 50e6

static int there[2], back[2], events, watches;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static long must(long result)
{
	if (result < 0)
		err(1, "a call fails");
	return result;
}

static void call_getppid(int n)
{
	must(syscall(SYS_getppid));
}

static void call_stat(int n)
{
	must(stat("/usr/include/stdio.h", &(struct stat){ 0 }));
}

static void call_open(int n)
{
	close((int)must(open("/usr/include/stdio.h", O_RDONLY)));
}

static void call_relay(int n)
{
	char byte = 0;

	if (!n && !must(pipe(there)) && !must(pipe(back)) && !must(fork())) {
		close(there[1]);
		while (must(read(there[0], &byte, 1)))
			must(write(back[1], &byte, 1));
		_exit(0);
	}
	must(write(there[1], &byte, 1));
	must(read(back[0], &byte, 1));
}

static void call_fork(int n)
{
	if (!must(fork()))
		_exit(0);
	must(wait(NULL));
}

static const char *new_file(int n)
{
	static char name[32];

	snprintf(name, sizeof(name), "/tmp/probe-%d", n);
	close((int)must(creat(name, 0600)));
	return name;
}

static void hold_files(int n)
{
	must(stat(new_file(n), &(struct stat){ 0 }));
}

static void hold_watches(int n)
{
	if (!n)
		watches = (int)must(inotify_init());
	must(inotify_add_watch(watches, new_file(n), IN_ALL_EVENTS));
}

static void hold_descriptors(int n)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (!n)
		events = (int)must(epoll_create1(0));
	must(epoll_ctl(events, EPOLL_CTL_ADD, (int)must(eventfd(0, 0)), &event));
}

static void await_end(void)
{
	must(read(STDIN_FILENO, &(char){ 0 }, 1));
}

static void hold_processes(int n)
{
	if (!must(fork())) {
		await_end();
		_exit(0);
	}
}

static const struct action {
	const char *name;
	void (*once)(int n);
} actions[] = {
	{ "getppid", call_getppid },	 { "stat", call_stat },
	{ "open", call_open },		 { "relay", call_relay },
	{ "fork", call_fork },		 { "files", hold_files },
	{ "watches", hold_watches },	 { "descriptors", hold_descriptors },
	{ "processes", hold_processes }, { 0 },
};

static void call(const struct action *action)
{
	int count = 0;

	action->once(0);

	double start = now();

	while (now() - start < CALLING_NANOS) {
		for (int i = 0; i < 100; i++)
			action->once(++count);
	}
	fprintf(stderr, "%.1f\n", (now() - start) / count);
}

static void hold(const struct action *action, int count)
{
	struct rlimit files;

	must(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &files));

	double start = now();

	for (int n = 0; n < count; n++)
		action->once(n);
	dprintf(STDOUT_FILENO, "%.0f\n", now() - start);
	await_end();
}

int main(int argc, char **argv)
{
	const struct action *action = actions;

	while (argc > 2 && action->name && strcmp(action->name, argv[2]) != 0)
		action++;
	if (argc < 3 || !action->name)
		errx(2, "usage: probe call NAME, or probe hold KIND COUNT");
	if (argc == 3)
		call(action);
	else
		hold(action, (int)strtol(argv[3], NULL, 10));
	return 0;
}
