#include "tests/e2e/hog/bounds.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <sys/xattr.h>

#define HOLDERS_MAX 600
#define STEPS_MAX   200000
#define BATCH	    256

static char bytes[64 * 1024];

/* Each of these takes one more, or returns a negative number with errno set. `step` counts from 0
 * in each process. */

static long open_files(long step)
{
	return eventfd(0, 0);
}

static long descriptors(long step)
{
	errno = EMFILE;
	return step ? -1 : dup2(0, getdtablesize() < 16384 ? getdtablesize() - 1 : 16383);
}

static long epoll_items(long step)
{
	static int epoll, watched[BATCH];

	if (step < BATCH)
		watched[step] = eventfd(0, 0);
	if (step % BATCH == 0)
		epoll = epoll_create1(0);
	return epoll_ctl(epoll, EPOLL_CTL_ADD, watched[step % BATCH], &(struct epoll_event){ 0 });
}

static long wait_on_many(int milliseconds)
{
	struct pollfd entries[1000];
	int fd = eventfd(0, 0);

	for (int i = 0; i < 1000; i++)
		entries[i] = (struct pollfd){ fd, POLLIN, 0 };
	return poll(entries, 1000, milliseconds);
}

static void *wait_for_good(void *unused)
{
	wait_on_many(-1);
	return NULL;
}

static long poll_waits(long step)
{
	pthread_t thread;

	if (wait_on_many(1) < 0)
		return -1;
	errno = pthread_create(&thread, NULL, wait_for_good, NULL);
	return -errno;
}

static long pipe_buffers(long step)
{
	int ends[2];

	return pipe2(ends, O_NONBLOCK) ?: write(ends[1], bytes, sizeof(bytes));
}

static long unix_buffers(long step)
{
	int ends[2];

	return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ?: write(ends[1], bytes, sizeof(bytes));
}

/* On a new pair of sockets whenever one is full. */
static long send_packet(const struct msghdr *message)
{
	static int ends[2];

	if (ends[0]) {
		long sent = sendmsg(ends[0], message, MSG_DONTWAIT);

		if (sent >= 0 || errno != EAGAIN)
			return sent;
	}
	return socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) ?: sendmsg(ends[0], message, 0);
}

static long unix_packets(long step)
{
	return send_packet(&(struct msghdr){ 0 });
}

static long in_flight(long step)
{
	/* Descriptor 0, many times. */
	struct {
		struct cmsghdr head;
	} *control = calloc(1, CMSG_SPACE(64 * sizeof(int)));

	control->head = (struct cmsghdr){ CMSG_LEN(64 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	return send_packet(&(struct msghdr){ .msg_control = control,
					     .msg_controllen = control->head.cmsg_len });
}

static long unix_sockets(long step)
{
	return socket(AF_UNIX, SOCK_STREAM, 0);
}

static long inet_sockets(long step)
{
	return socket(AF_INET, SOCK_STREAM, 0);
}

static int bind_loopback(int type, struct sockaddr_in *address)
{
	int fd = socket(AF_INET, type, 0);

	*address = (struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	if (bind(fd, address, sizeof(*address)) ||
	    getsockname(fd, address, &(socklen_t){ sizeof(*address) }))
		err(1, "bind");
	return fd;
}

static long tcp_buffers(long step)
{
	static struct sockaddr_in address;
	static int listener;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (!step && listen(listener = bind_loopback(SOCK_STREAM, &address), 1))
		return -1;
	if (connect(fd, &address, sizeof(address)) || accept(listener, NULL, NULL) < 0)
		return -1;
	return send(fd, bytes, sizeof(bytes), MSG_DONTWAIT);
}

/* One that does not fit is dropped in silence. */
static long datagrams(long step)
{
	struct sockaddr_in address;
	int fd = bind_loopback(SOCK_DGRAM, &address);

	if (sendto(fd, bytes, 32768, 0, &address, sizeof(address)) < 0)
		return -1;
	return recv(fd, bytes, 1, MSG_PEEK | MSG_DONTWAIT);
}

static char *file_numbered(long number)
{
	static char name[64];

	snprintf(name, sizeof(name), "/dev/shm/%ld", number);
	mknod(name, S_IFREG | 0600, 0);
	return name;
}

static long watches(long step)
{
	static int instance;

	if (step % 1024 == 0)
		instance = inotify_init();
	return inotify_add_watch(instance, file_numbered(step % 1024), IN_DELETE_SELF);
}

static long inotify_instances(long step)
{
	return inotify_init();
}

static long timers(long step)
{
	int id;

	return syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &id);
}

static long signals(long step)
{
	sigset_t all;

	sigfillset(&all);
	if (!step)
		sigprocmask(SIG_BLOCK, &all, NULL);
	return sigqueue(getpid(), SIGRTMIN, (union sigval){ 0 });
}

static long locks(long step)
{
	static int fd;

	if (step % BATCH == 0)
		fd = memfd_create("locked", 0);
	return fcntl(fd, F_SETLK, &(struct flock){ F_WRLCK, SEEK_SET, step % BATCH * 2, 1, 0 });
}

static long ptys(long step)
{
	return open("/dev/ptmx", O_RDWR | O_NOCTTY);
}

static long tmpfs_names(long step)
{
	char name[64];

	snprintf(name, sizeof(name), "/dev/shm/%d-%ld", getpid(), step);
	return mknod(name, S_IFREG | 0600, 0);
}

static long memfd_bytes(long step)
{
	return write(memfd_create("bytes", 0), bytes, sizeof(bytes));
}

static long mapped_memfds(long step)
{
	int fd = memfd_create("mapped", 0);

	if (fd < 0)
		return -1;
	return mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED ? -1 : 0;
}

static long listings(long step)
{
	for (long i = 0; !step && i < 1024; i++)
		file_numbered(i);
	return syscall(SYS_getdents64, open("/dev/shm", O_RDONLY), bytes, 64);
}

static long proc_text(long step)
{
	int fd = open("/proc/cpuinfo", O_RDONLY);

	return fd < 0 ? -1 : read(fd, bytes, 1);
}

/* Makes a chain of folders, and removes all of it but for a descriptor of the deepest. */
static long pinned_names(long step)
{
	int depth = 0, error;

	if (chdir("/dev/shm"))
		return -1;
	for (errno = 0; depth < BATCH && !mkdir("d", 0700) && !chdir("d");)
		depth++;
	error = errno;
	if (!error && open(".", O_PATH) < 0)
		return -1;
	while (depth-- && !chdir("..") && !rmdir("d"))
		;
	errno = error;
	return -error;
}

static long groups(long step)
{
	static gid_t list[NGROUPS_MAX];

	errno = EMFILE;
	return step ? -1 : setgroups(NGROUPS_MAX, list);
}

static long messages(long step)
{
	bytes[0] = 1;
	return msgsnd(msgget(IPC_PRIVATE, 0600), bytes, 8192, IPC_NOWAIT);
}

static long attachments(long step)
{
	static int id;

	if (!step) {
		id = shmget(IPC_PRIVATE, 4096, 0600);
		shmat(id, NULL, 0);
		return shmctl(id, IPC_RMID, NULL);
	}
	return shmat(id, NULL, 0) == (void *)-1 ? -1 : 0;
}

static long locked_ranges(long step)
{
	static char *area;
	const size_t size = STEPS_MAX * 8192L;

	if (!step) {
		area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		return mlock2(area, size, MLOCK_ONFAULT);
	}
	return munlock(area + step * 8192, 4096);
}

static long call_filters(long step)
{
	static struct sock_filter steps[BPF_MAXINSNS];

	for (int i = 0; i < BPF_MAXINSNS; i++)
		steps[i] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ BPF_MAXINSNS, steps });
}

static long aio_events(long step)
{
	return syscall(SYS_io_setup, 8, &(long){ 0 });
}

static long xattrs(long step)
{
	return fsetxattr(memfd_create("file", 0), "user.a", bytes, 4000, 0);
}

#define RESOURCE(name)      \
	{                   \
#name, name \
	}

static const struct resource {
	const char *name;
	long (*take)(long step);
} resources[] = {
	RESOURCE(open_files),
	RESOURCE(descriptors),
	RESOURCE(epoll_items),
	RESOURCE(poll_waits),
	RESOURCE(pipe_buffers),
	RESOURCE(unix_buffers),
	RESOURCE(unix_packets),
	RESOURCE(in_flight),
	RESOURCE(unix_sockets),
	RESOURCE(inet_sockets),
	RESOURCE(tcp_buffers),
	RESOURCE(datagrams),
	RESOURCE(watches),
	RESOURCE(timers),
	RESOURCE(inotify_instances),
	RESOURCE(signals),
	RESOURCE(locks),
	RESOURCE(ptys),
	RESOURCE(tmpfs_names),
	RESOURCE(memfd_bytes),
	RESOURCE(mapped_memfds),
	RESOURCE(listings),
	RESOURCE(proc_text),
	RESOURCE(pinned_names),
	RESOURCE(groups),
	RESOURCE(messages),
	RESOURCE(aio_events),
	RESOURCE(xattrs),
	RESOURCE(attachments),
	RESOURCE(locked_ranges),
	RESOURCE(call_filters),
	{ 0 },
};

struct outcome {
	pid_t pid;
	long steps;
	int error;
};

static struct outcome start_holder(const struct resource *resource, long most)
{
	static struct outcome *shared;
	sigset_t done;

	shared = shared
			 ?: mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sigemptyset(&done);
	sigaddset(&done, SIGUSR1);
	sigprocmask(SIG_BLOCK, &done, NULL);

	pid_t pid = fork();

	if (!pid) {
		for (shared->steps = 0; shared->steps < most && resource->take(shared->steps) >= 0;)
			shared->steps++;
		shared->error = errno;
		kill(getppid(), SIGUSR1);
		_exit(pause());
	}
	if (pid < 0 || sigtimedwait(&done, NULL, &(struct timespec){ 50, 0 }) < 0)
		err(1, "a holder");
	return (struct outcome){ pid, shared->steps, shared->error };
}

static void end_holders(const struct outcome *holders, int count)
{
	for (int i = 0; i < count; i++) {
		kill(holders[i].pid, SIGKILL);
		waitpid(holders[i].pid, NULL, 0);
	}
	for (int i = 0, id; (id = msgctl(i, MSG_STAT, &(struct msqid_ds){ 0 })) >= 0; i++)
		msgctl(id, IPC_RMID, NULL);
	if (system("find /dev/shm -mindepth 1 -delete")) /* NOLINT(cert-env33-c) */
		errx(1, "cannot empty /dev/shm");
}

int try_bound(const char *name)
{
	static struct outcome holders[HOLDERS_MAX];
	const struct resource *resource = resources;
	struct rlimit files;
	int count = 0;

	while (resource->name && strcmp(resource->name, name) != 0)
		resource++;
	if (!resource->name || getrlimit(RLIMIT_NOFILE, &files))
		errx(2, "there is no such resource");
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	do {
		if (count == HOLDERS_MAX)
			errx(1, "only each process is bounded");
		holders[count] = start_holder(resource, STEPS_MAX);
		if (holders[count++].steps == STEPS_MAX)
			errx(1, "there is no bound");
	} while (holders[count - 1].steps > holders[0].steps / 16);

	const struct outcome last = start_holder(resource, STEPS_MAX);
	const long some = holders[0].steps / 8 + 1;

	kill(last.pid, SIGKILL);
	waitpid(last.pid, NULL, 0);
	end_holders(holders, count);
	if (start_holder(resource, some).steps < some)
		errx(1, "it is not to be had again; the first got %ld", holders[0].steps);
	puts(strerrorname_np(last.error));
	return 0;
}
