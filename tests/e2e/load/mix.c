/* tests/e2e/load/mix.c - operations that each leave the box as they found it.
 * They draw their names from a small set, as the cache of names may grow up to its bound. */
#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/e2e/load/load.h"

#define NAME_COUNT 32

static char name[16], other[16], data[80 * KIB];

static void write_and_remove(size_t length)
{
	int fd = must(open(name, O_RDWR | O_CREAT | O_EXCL, 0644));

	must(write(fd, data, length));
	must(rename(name, other));
	must(unlink(other));
	must(pread(fd, data, length, 0));
	close(fd);
}

static void small_file(void)
{
	write_and_remove(100);
}

static void large_file(void)
{
	write_and_remove(sizeof(data));
}

static void folder_and_links(void)
{
	int folder = (must(mkdir(name, 0755)), must(open(name, O_RDONLY)));

	must(symlinkat("..", folder, "l"));
	must(linkat(folder, "l", AT_FDCWD, other, 0));
	must(getdents64(folder, data, KIB));
	must(unlinkat(folder, "l", 0) | unlink(other) | rmdir(name));
	close(folder);
}

static void read_whole(const char *path)
{
	int fd = must(open(path, O_RDONLY));

	must(read(fd, data, 4 * KIB));
	close(fd);
}

static void system_files(void)
{
	read_whole("/bin/sh");
	read_whole("/proc/self/cmdline");
	if (!access(name, F_OK))
		errx(LOAD_FAILED, "%s is still there", name);
}

static void process_status(void)
{
	read_whole("/proc/self/status");
}

static void locks_and_watches(void)
{
	int watcher = must(inotify_init()), fd;

	must(inotify_add_watch(watcher, "/dev/shm", IN_ALL_EVENTS));
	fd = must(open("/dev/shm/file", O_RDWR | O_CREAT, 0644));
	must(flock(fd, LOCK_EX) | lockf(fd, F_LOCK, 10) | unlink("/dev/shm/file"));
	close(fd);
	close(watcher);
}

static void map_and_drop(int fd)
{
	must(ftruncate(fd, PAGE_BYTES));

	char *page = must(mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_SHARED, fd, 0));

	*page = 1;
	munmap(page, PAGE_BYTES);
	close(fd);
}

static void mapped_files(void)
{
	map_and_drop(must(memfd_create(name, 0)));
	map_and_drop(must(open(".", O_RDWR | O_TMPFILE, 0600)));
}

/* Half of what is written is left unread. */
static void talk_and_close(int from, int to)
{
	must(write(from, "ab\n", 3));
	must(poll(&(struct pollfd){ to, POLLIN, 0 }, 1, -1));
	must(read(to, data, 1));
	close(from);
	close(to);
}

static void pipe_ends(void)
{
	int ends[2];

	must(pipe(ends));
	talk_and_close(ends[1], ends[0]);
}

static void terminal(void)
{
	int master = must(open("/dev/ptmx", O_RDWR | O_NOCTTY));

	must(unlockpt(master));
	talk_and_close(master, must(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY)));
}

/* The socket is sent through itself, so only a collection of cycles frees it. */
static void descriptor_in_flight(void)
{
	union {
		struct cmsghdr header;
		int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	control.words[CMSG_LEN(0) / sizeof(int)] = ends[1];
	must(sendmsg(ends[0],
		     &(struct msghdr){ .msg_control = &control, .msg_controllen = sizeof(control) },
		     0));
	close(ends[0]);
	close(ends[1]);
}

static void over_loopback(int type)
{
	struct sockaddr_in at = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int server = must(socket(AF_INET, type, 0)), client = must(socket(AF_INET, type, 0));

	must(bind(server, (struct sockaddr *)&at, sizeof(at)));
	must(getsockname(server, (struct sockaddr *)&at, &(socklen_t){ sizeof(at) }));
	if (type == SOCK_STREAM)
		must(listen(server, 1));
	must(connect(client, (struct sockaddr *)&at, sizeof(at)));
	talk_and_close(client,
		       must(type == SOCK_STREAM ? accept(server, NULL, NULL) : dup(server)));
	close(server);
}

static void tcp(void)
{
	over_loopback(SOCK_STREAM);
}

static void udp(void)
{
	over_loopback(SOCK_DGRAM);
}

static void events(void)
{
	int epoll = must(epoll_create1(0)), counter = must(eventfd(1, 0));
	int timer = must(timerfd_create(CLOCK_MONOTONIC, 0));
	struct epoll_event event = { .events = EPOLLIN };

	must(timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = 100 }, NULL));
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &event));
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event));
	must(epoll_wait(epoll, &event, 1, -1));
	close(counter);
	close(epoll);
	close(timer);
}

static void do_nothing(int signal)
{
}

static void signals_and_timers(void)
{
	timer_t timer;

	signal(SIGRTMIN, do_nothing);
	must(sigqueue(getpid(), SIGRTMIN, (union sigval){ 0 }));
	must(timer_create(CLOCK_MONOTONIC, NULL, &timer));
	must(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = 100 }, NULL));
	must(timer_delete(timer));
}

static void *end_thread(void *unused)
{
	return NULL;
}

static void thread(void)
{
	pthread_t id;

	if (pthread_create(&id, NULL, end_thread, NULL) || pthread_join(id, NULL))
		errx(LOAD_FAILED, "cannot run a thread");
}

static void killed_child(void)
{
	pid_t pid = must(fork());

	if (!pid) {
		setsid();
		pause();
	}
	must(kill(pid, SIGKILL) | waitpid(pid, NULL, 0));
}

/* The slow ones come seldom. */
static const struct {
	void (*run)(void);
	int share;
} operations[] = {
	{ small_file, 40 },
	{ large_file, 2 },
	{ folder_and_links, 20 },
	{ system_files, 20 },
	{ process_status, 2 },
	{ locks_and_watches, 20 },
	{ mapped_files, 2 },
	{ pipe_ends, 30 },
	{ terminal, 10 },
	{ descriptor_in_flight, 10 },
	{ tcp, 20 },
	{ udp, 20 },
	{ events, 20 },
	{ signals_and_timers, 20 },
	{ thread, 2 },
	{ killed_child, 1 },
	{ spawn_and_wait, 1 },
};

void load_mix(long count)
{
	static unsigned state = 1;
	static bool warm;
	int shares = 0;

	/* The sentry remembers the names of the last 8,192 mapped files. A long warm-up fills that. */
	for (long i = 0; !warm && i < count / 20; i++)
		mapped_files();
	warm = true;
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		shares += operations[i].share;
	while (count--) {
		int lot = rand_r(&state) % shares, i = 0;

		while ((lot -= operations[i].share) >= 0)
			i++;
		snprintf(name, sizeof(name), "a%d", rand_r(&state) % NAME_COUNT);
		snprintf(other, sizeof(other), "b%d", rand_r(&state) % NAME_COUNT);
		operations[i].run();
	}
}
