/* platform/seccomp/launch.c - starts the first stub, and takes its listener and its facts. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/message.h"
#include "platform/context.h"
#include "platform/seccomp/listener.h"

#define STACK_ROOM_MAX GIB

struct platform_options platform;

static struct platform_layout layout;
static struct host_watch child_watch;
static pid_t first_stub;
static int stub_socket;

static void on_child_signal(struct host_watch *watch, uint32_t events)
{
	struct signalfd_siginfo info;

	if (read(watch->fd, &info, sizeof(info)) == sizeof(info))
		spaces_reap();
}

static void watch_children(void)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	child_watch.fd = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	child_watch.ready = on_child_signal;
	if (child_watch.fd < 0 || host_watch_start(&child_watch, POLLIN))
		die("cannot watch guests: %s", strerror(errno));
}

/* In a vfork child. The stub closes whatever else it inherits before it takes any order. */
static no_return void execute_stub(int slots_fd, int socket_fd)
{
	static char *const argv[] = { "turret-stub", NULL };
	int stub = fcntl(platform.stub_fd, F_DUPFD_CLOEXEC, STUB_SOCKET_FD + 1);
	int socket = fcntl(socket_fd, F_DUPFD_CLOEXEC, STUB_SOCKET_FD + 1);
	int slots = fcntl(slots_fd, F_DUPFD_CLOEXEC, STUB_SOCKET_FD + 1);

	if (dup2(slots, STUB_SLOTS_FD) >= 0 && dup2(socket, STUB_SOCKET_FD) >= 0)
		syscall(SYS_execveat, stub, "", argv, argv + 1, AT_EMPTY_PATH);
	_exit(errno);
}

void platform_spawn(const struct platform_options *options)
{
	scoped_fd int slots_fd = slots_init();
	int pair[2];

	platform = *options;
	workers_init();
	watch_children();
	template_prepare();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		die("cannot make a socket pair: %s", strerror(errno));

	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): fork would copy the page tables */
	pid_t pid = vfork();

	if (!pid)
		execute_stub(slots_fd, pair[1]); /* NOLINT(clang-analyzer-unix.Vfork) */
	if (pid < 0)
		die("cannot start the first stub: %s", strerror(errno));
	close(pair[1]);
	stub_socket = pair[0];
	first_stub = pid;
	template_started(pid);
}

static no_return void explain_failed_start(void)
{
	siginfo_t info = { 0 };

	waitid(P_PID, first_stub, &info, WEXITED);
	if (info.si_code != CLD_EXITED && info.si_status == SIGILL)
		die("this processor lacks XSAVE, which Turret needs");
	if (info.si_code != CLD_EXITED)
		die("the first stub died of signal %d", info.si_status);
	if (info.si_status == EBUSY)
		die("a parent process holds the seccomp listener already; run Turret outside of it");
	die("the first stub cannot start: %s; Turret needs Linux 5.9 or later, with seccomp",
	    strerror(info.si_status));
}

static void lay_out(const struct stub_facts *facts)
{
	uint64_t floor = facts->mmap_top + PAGE_BYTES;

	if (facts->vdso_end < facts->stack_top)
		floor = max(floor, facts->vdso_end);
	layout.vdso = facts->vdso;
	layout.stack_top = facts->stack_top;
	layout.stack_room = min(facts->stack_top - floor - MIB, STACK_ROOM_MAX);
	layout.mmap_top = facts->vdso ? min(facts->mmap_top, facts->vdso_start) : facts->mmap_top;
	layout.fpu_frame_size = facts->fpu_frame_size;
}

void platform_start(void)
{
	struct stub_facts facts;
	int listener;

	if (packet_receive(stub_socket, &facts, sizeof(facts), &listener, true) || listener < 0)
		explain_failed_start();
	close(stub_socket);
	lay_out(&facts);
	listener_start(listener);
}

const struct platform_layout *platform_layout(void)
{
	return &layout;
}

bool platform_reserves(uint64_t address, uint64_t length)
{
	return address < STUB_END && (address >= STUB_START || length > STUB_START - address);
}
