/* tests/walls/scribble.c - a guest that writes over slots and stubs while they are in use, that
 * changes a call's arguments while the sentry has it, and that hides a child from the sentry. */
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/stub/slot.h"
#include "tests/walls/hostile.h"

#define SLOTS_IN_USE	 24
#define WORKERS		 3
#define WORKER_STEPS	 200
#define WRITES_PER_BURST 12
#define BURSTS		 40
#define STUB_PAGES	 4

static uint64_t random_state = 1;

static uint64_t random_below(uint64_t bound)
{
	random_state = random_state * 6364136223846793005 + 1442695040888963407;
	return (random_state >> 33) % bound;
}

/* Small numbers are the ones that mean something: kinds, counts, calls and descriptors. */
static void spoil(volatile char *start, size_t length)
{
	static const uint32_t edges[] = { 0, 1, -1U, INT32_MAX, SLOT_BYTES, SLOT_WINDOW_BYTES };
	volatile char *at = start + random_below(length / 4) * 4;

	switch (random_below(4)) {
	case 0:
		at[random_below(4)] = (char)random_below(256);
		break;
	case 1:
		*(volatile uint32_t *)at = edges[random_below(ARRAY_SIZE(edges))];
		break;
	case 2:
		*(volatile uint32_t *)at = random_below(20);
		break;
	default:
		++*(volatile uint32_t *)at;
	}
}

static void spoil_slot(struct slot *slot)
{
	switch (random_below(6)) {
	case 0:
		spoil((char *)&slot->request, sizeof(slot->request));
		break;
	case 1:
		slot->request.kind = random_below(REQUEST_BROKEN + 1);
		__atomic_add_fetch(&slot->request.count, 1, __ATOMIC_SEQ_CST);
		__atomic_add_fetch(&slot->bell, 1, __ATOMIC_SEQ_CST);
		syscall(SYS_futex, &slot->bell, FUTEX_WAKE, 1);
		break;
	case 2:
		spoil((char *)&slot->reply, sizeof(slot->reply));
		break;
	case 3:
		spoil((char *)slot->windows, 2 * sizeof(*slot->windows));
		break;
	case 4:
		spoil((char *)slot, offsetof(struct slot, orders[4]));
		break;
	default:
		spoil(slot->data, 256);
	}
}

static struct slot *own_slot(void)
{
	struct slot *slot;

	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(slot) : "i"(THREAD_SLOT));
	return slot;
}

/* Its code, or its stack and the registers saved above that. */
static void spoil_own_stub(void)
{
	char *thread;

	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
	if (random_below(2))
		spoil(thread, 256);
	else if (!mprotect((void *)STUB_IMAGE, STUB_PAGES * PAGE_BYTES,
			   PROT_READ | PROT_WRITE | PROT_EXEC))
		spoil((char *)STUB_IMAGE, STUB_PAGES * PAGE_BYTES);
}

static void do_nothing(int signal)
{
}

static void *make_a_call(void *unused)
{
	return (void *)(long)access("/", F_OK);
}

/* One of each way in which a stub and the sentry work together. */
static void work_once(int file)
{
	char *argv[] = { "true", NULL }, buffer[512] = "";
	pthread_t thread;
	pid_t child = 0;

	switch (random_below(8)) {
	case 0:
		if (!(child = fork()))
			_exit(0);
		break;
	case 1:
		posix_spawn(&child, "/bin/true", NULL, NULL, argv, argv + 1);
		break;
	case 2:
		if (!pthread_create(&thread, NULL, make_a_call, NULL))
			pthread_join(thread, NULL);
		break;
	case 3:
		raise(SIGUSR1);
		break;
	case 4:
		munmap(mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, file, 0), PAGE_BYTES);
		break;
	case 5:
		poll(NULL, 0, 1);
		break;
	default:
		if (pwrite(file, buffer, sizeof(buffer), 0) > 0 &&
		    pread(file, buffer, sizeof(buffer), 0) > 0)
			stat("/tmp", &(struct stat){ 0 });
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

/* A session of its own keeps a forged kill(0) from the scribbler. */
static no_return void work(bool spoils_stub)
{
	int file = open("/tmp/scribbled", O_RDWR | O_CREAT, 0600);

	setsid();
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	signal(SIGUSR1, do_nothing);
	for (int step = 0; step < WORKER_STEPS; step++) {
		if (spoils_stub)
			spoil_own_stub();
		work_once(file);
	}
	_exit(0);
}

/* The words are the number of rounds and the first slot to spoil; slot 0 is the template's. This
 * process spares its own, so it must always be able to kill and reap the others. */
int scribble(char **words)
{
	long rounds = strtol(words[0], NULL, 10), first = strtol(words[1], NULL, 10);

	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < WORKERS; i++) {
			random_state = round * WORKERS + i + 1;
			if (!fork())
				work(i == 0);
		}
		for (int burst = 0; burst < BURSTS; burst++) {
			for (int i = 0; i < WRITES_PER_BURST; i++) {
				uint64_t number = first + random_below(SLOTS_IN_USE);
				struct slot *slot = (void *)(STUB_SLOTS + number * SLOT_BYTES);

				if (slot != own_slot())
					spoil_slot(slot);
			}
			usleep(100);
		}
		kill(-1, SIGKILL);
		while (wait(NULL) > 0)
			continue;
	}
	return HOSTILE_DONE;
}

/* All that the raced calls point at. It is shared, so that a child's execve is raced too. */
struct arena {
	char path[256];
	char *argv[3];
	struct iovec pieces[2];
	struct msghdr message;
	struct cmsghdr control;
	int passed_fds[2];
	struct pollfd polled[2];
	char data[256];
};

struct racer {
	struct arena *arena, sound;
	const char *paths[3];
	char *page; /* comes and goes */
	volatile bool over;
};

static void *keep_changing(void *argument)
{
	struct racer *racer = argument;
	struct arena *arena = racer->arena;

	for (unsigned turn = 0; !racer->over; turn++) {
		*arena = racer->sound;
		strcpy(arena->path, racer->paths[random_below(ARRAY_SIZE(racer->paths))]);
		if (turn % 2)
			spoil((char *)arena->argv,
			      offsetof(struct arena, data) - offsetof(struct arena, argv));
		if (turn % 64 == 0)
			mprotect(racer->page, PAGE_BYTES, turn % 128 ? PROT_READ | PROT_WRITE : 0);
		if (turn % 1024 == 0)
			sched_yield();
	}
	return NULL;
}

/* A spoiled pointer may still lead into this process, so nothing here has the sentry write
 * through one. Returns whether the open file was read. */
static bool race_once(const struct racer *racer, const int sockets[2], bool execute)
{
	struct arena *arena = racer->arena;
	int file = open(arena->path, O_RDONLY);
	char text[4 * KIB] = "";
	bool seen = file >= 0 && read(file, text, sizeof(text) - 1) > 0;

	if (strstr(text, "secret"))
		errx(1, "a secret was read");
	if (file >= 0 && pread(file, racer->page, PAGE_BYTES, 0) >= 0)
		fstat(file, (struct stat *)racer->page);
	close(file);
	if (writev(sockets[0], arena->pieces, 2) + sendmsg(sockets[0], &arena->message, 0) > -2)
		poll(arena->polled, 2, 0);
	while (recv(sockets[1], text, sizeof(text), 0) >= 0)
		continue;
	if (execute && !fork())
		_exit(execv("/bin/true", arena->argv));
	if (execute)
		wait(NULL);
	return seen;
}

/* The words are the number of rounds and the path of a file that the box does not have. The
 * workspace has a file "open", and a ".env". */
int race(char **words)
{
	struct arena *arena = mmap(NULL, sizeof(*arena), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	static struct racer racer;
	long rounds = strtol(words[0], NULL, 10), reads = 0;
	pthread_t thread;
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, sockets))
		err(1, "socketpair");
	racer = (struct racer){
		.arena = arena,
		.paths = { "open", ".env", words[1] },
		.page = mmap(NULL, PAGE_BYTES, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		.sound = {
			.argv = { "true", arena->path },
			.pieces = { { arena->data, 100 }, { arena->path, 100 } },
			.message = { NULL, 0, arena->pieces, 2, &arena->control,
				     CMSG_SPACE(sizeof(arena->passed_fds)) },
			.control = { CMSG_LEN(sizeof(arena->passed_fds)), SOL_SOCKET, SCM_RIGHTS },
			.polled = { { sockets[0], POLLOUT }, { sockets[1], POLLIN } },
		},
	};
	if (pthread_create(&thread, NULL, keep_changing, &racer))
		errx(1, "cannot start a thread");
	for (long round = 0; round < rounds || !reads; round++)
		reads += race_once(&racer, sockets, round % 64 == 0);
	racer.over = true;
	pthread_join(thread, NULL);
	return HOSTILE_DONE;
}

static void sleep_for_ever(void)
{
	static uint32_t word;

	for (;;) {
		register long timeout __asm__("r10") = 0;
		long result = SYS_futex;

		__asm__ volatile("syscall"
				 : "+a"(result)
				 : "D"(&word), "S"(FUTEX_WAIT), "d"(0), "r"(timeout)
				 : "rcx", "r11", "memory");
	}
}

/* The word is the address of the stub's thread_main(). The child never gets to tell the sentry its
 * pid, nor to ask for its own death with the sentry's. */
int hide_child(char **words)
{
	stub_divert(strtoull(words[0], NULL, 16), sleep_for_ever);
	if (fork() < 0)
		err(1, "fork");
	puts("hidden");
	fflush(stdout);
	getchar();
	return HOSTILE_DONE;
}
