/* platform/launch.c - chooses the platform, starts the first stub, and takes its facts.
 * The choice is made by trying: a start that finds no listener to be had ends before it executes
 * the stub, and another is made for ptrace. */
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
#include "base/processor.h"
#include "platform/ops.h"

#define STACK_ROOM_MAX GIB

struct platform_options platform;
struct box_words *box_words;
const struct platform_ops *platform_ops;

static struct platform_layout layout;
static struct host_watch child_watch;
static pid_t first_stub;
static int stub_socket;
static volatile int listen_error; /* set by the vfork child */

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

/* Out of the way of those that the stub expects. */
static int copy_high(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, STUB_LISTENER_FD + 1);
}

/* In a vfork child. */
static no_return void execute_stub(int slots_fd, int socket_fd)
{
	char *const argv[] = { "turret-stub", platform_ops == &ptrace_ops ? "ptrace" : NULL, NULL };
	int stub = copy_high(platform.stub_fd), socket = copy_high(socket_fd);
	int slots = copy_high(slots_fd);

	close(STUB_LISTENER_FD);
	if (platform_ops->try_host && (listen_error = -platform_ops->try_host()))
		_exit(1);
	if (dup2(slots, STUB_SLOTS_FD) >= 0 && dup2(socket, STUB_SOCKET_FD) >= 0)
		syscall(SYS_execveat, stub, "", argv, argv + 2, AT_EMPTY_PATH);
	_exit(errno);
}

static void spawn_stub(const struct platform_ops *ops, int slots_fd, int socket_fd)
{
	platform_ops = ops;

	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): fork would copy the page tables */
	pid_t pid = vfork();

	if (!pid)
		execute_stub(slots_fd, socket_fd); /* NOLINT(clang-analyzer-unix.Vfork) */
	if (pid < 0)
		die("cannot start the first stub: %s", strerror(errno));
	first_stub = pid;
}

static const char *why_no_listener(void)
{
	if (listen_error == EBUSY)
		return "a parent process holds the seccomp listener already";
	if (listen_error == ENOTTY)
		return "seccomp cannot lend descriptors here, as it does from Linux 5.9 on";
	if (listen_error == EMFILE || listen_error == ENOMEM)
		return strerror(listen_error);
	return "the host has no seccomp user notification, or refuses it";
}

void platform_unusable(const char *reason)
{
	if (platform.kind == PLATFORM_AUTO)
		die("no platform works here: %s, and %s; run Turret where one of the two is allowed",
		    why_no_listener(), reason);

	bool on_ptrace = platform.kind == PLATFORM_PTRACE;

	die("cannot use the %s platform: %s; try --platform %s", on_ptrace ? "ptrace" : "seccomp",
	    reason, on_ptrace ? "seccomp" : "ptrace");
}

static void choose_and_spawn(int slots_fd, int socket_fd)
{
	spawn_stub(platform.kind == PLATFORM_PTRACE ? &ptrace_ops : &seccomp_ops, slots_fd,
		   socket_fd);
	if (!listen_error)
		return;
	if (platform.kind != PLATFORM_AUTO)
		platform_unusable(why_no_listener());
	waitpid(first_stub, NULL, 0);
	spawn_stub(&ptrace_ops, slots_fd, socket_fd);
}

void platform_spawn(const struct platform_options *options)
{
	scoped_fd int slots_fd = slots_init();
	struct context *template = template_prepare();
	int pair[2];

	platform = *options;
	box_words = (struct box_words *)template->slot->data;
	workers_init();
	watch_children();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		die("cannot make a socket pair: %s", strerror(errno));
	choose_and_spawn(slots_fd, pair[1]);
	/* On ptrace it forks the lender unasked, which could inherit a passing set of processors. */
	if (platform.spread && platform_ops == &seccomp_ops)
		start_elsewhere(first_stub);
	close(pair[1]);
	stub_socket = pair[0];

	kernel_lock();
	platform_ops->prepare(template, stub_socket);
	context_run_orders(template);
	template_started(first_stub);
	kernel_unlock();
}

enum platform_kind platform_kind(void)
{
	return platform_ops->kind;
}

static no_return void explain_failed_start(const siginfo_t *info)
{
	if (info->si_code != CLD_EXITED && info->si_status == SIGILL)
		die("this processor lacks XSAVE, which Turret needs");
	if (info->si_code != CLD_EXITED)
		die("the first stub died of signal %d", info->si_status);
	if (info->si_status == EBADF)
		die("the limit on open files is too low; Turret needs `ulimit -Hn` of %d or more",
		    STUB_FD_LIMIT);
	if (info->si_status == ENOMEM)
		die("cannot set aside memory for guests; check `ulimit -d` and `ulimit -v`");
	if (info->si_status == EAGAIN)
		die("cannot start a process; check `ulimit -u`");
	die("the first stub cannot start: %s; `turret doctor` says what this host lacks",
	    strerror(info->si_status));
}

void check_start(void)
{
	siginfo_t info = { 0 };

	if (!waitid(P_ALL, 0, &info, WEXITED | WNOHANG) && info.si_pid)
		explain_failed_start(&info);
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

	while (packet_receive(stub_socket, &facts, sizeof(facts), &listener, true))
		check_start();
	check_copies(first_stub);
	lay_out(&facts);
	platform_ops->start(stub_socket, listener);
}

const struct platform_layout *platform_layout(void)
{
	return &layout;
}

bool platform_reserves(uint64_t address, uint64_t length)
{
	return address < STUB_END && (address >= STUB_START || length > STUB_START - address);
}
