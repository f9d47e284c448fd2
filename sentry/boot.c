/* sentry/boot.c - brings a box up and down, and listens to the host side meanwhile. */
#include "sentry/boot.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/handover.h"
#include "base/landlock.h"
#include "fs/audit.h"
#include "netstack/shared.h"
#include "netstack/stack.h"
#include "sentry/command.h"
#include "sentry/container.h"
#include "sentry/jail.h"
#include "sentry/joins.h"
#include "sentry/limits.h"
#include "sentry/run.h"
#include "sentry/usage.h"

#define DESCRIPTORS_EXPECTED 1024
#define HEAP_EXPECTED	     (60 * KIB)
#define END_CHECK_INTERVAL   (2 * MILLISECOND)

static const struct boot *boot;
static struct host_watch channel;
static struct net_stack *net;
static bool leads_group;

static struct stdio first_stdio;
static pid_t first_pid; /* while the first command runs */
static struct message first_verdict = { MESSAGE_EXITED, { SIGKILL } };
static nanos end_time = NEVER; /* after MESSAGE_END */

#ifdef TURRET_SANITIZED
/* The leak check needs ptrace, which the jail denies. */
const char *__asan_default_options(void); /* NOLINT(*reserved-identifier,cert-dcl*) */
const char *__asan_default_options(void)  /* NOLINT(*reserved-identifier,cert-dcl*) */
{
	return "detect_leaks=0:exitcode=125";
}

const char *__tsan_default_options(void); /* NOLINT(*reserved-identifier,cert-dcl*) */
const char *__tsan_default_options(void)  /* NOLINT(*reserved-identifier,cert-dcl*) */
{
	return "halt_on_error=1:exitcode=125";
}
#endif

void host_send(struct message message, int fd)
{
	message_send(boot->channel_fd, message, fd);
}

struct message host_ask(struct message request)
{
	struct message answer;
	scoped_fd int fd = -1;

	if (message_send(boot->reply_fd, request, -1) ||
	    message_receive(boot->reply_fd, &answer, &fd, true))
		return (struct message){ 0 };
	return answer;
}

int host_open(struct message request)
{
	int fd = -1;

	if (message_send(boot->reply_fd, request, -1) ||
	    message_receive(boot->reply_fd, &request, &fd, true))
		return -EIO;
	return fd >= 0 ? fd : -(request.value[0] ? request.value[0] : EIO);
}

int host_open_proc(pid_t host_pid, pid_t host_tid, enum host_proc_file file)
{
	return host_open((struct message){ MESSAGE_OPEN_PROC, { host_pid, file, host_tid } });
}

/* The kernel lock is never let go again, so nothing else runs. */
static no_return void shut_down(void)
{
	platform_stop();
	stdio_finish(&first_stdio, -1);

	int error = mounts_finish();

	if (error)
		die("cannot save the box's last changes: %s", strerror(-error));
	joins_finish();
	host_send(first_verdict, -1);
	/* The host side may be gone, and a guest may have hidden a child from platform_stop(). */
	if (leads_group)
		kill(0, SIGKILL);
	_exit(0);
}

static void on_first_closed(struct work *work)
{
	mounts_flush();
	host_send((struct message){ MESSAGE_FIRST_EXITED, { first_verdict.value[0] } }, -1);
}

void command_exited(pid_t pid, int status)
{
	static struct work first_closed = { .run = on_first_closed };

	if (pid != first_pid) {
		join_exited(pid, status);
		return;
	}
	first_pid = 0;
	first_verdict.value[0] = status;
	if (end_time != NEVER)
		return;
	if (!joins_running() || boot->container.present)
		shut_down();
	stdio_close(&first_stdio, &first_closed);
}

static void end_when_empty(struct timer *timer)
{
	if (root_pids()->processes.count == 1 || monotonic_now() >= end_time)
		shut_down();
	timer_start(timer, monotonic_now() + END_CHECK_INTERVAL);
}

static void begin_end(nanos grace)
{
	static struct timer timer = { .fire = end_when_empty };

	end_time = min(end_time, monotonic_now() + grace);
	if (!grace)
		shut_down();
	map_for_each(p, &root_pids()->processes, struct process, link) {
		if (p->pid == INIT_PID)
			continue;
		signal_pid(p->pid, SIGTERM);
		signal_pid(p->pid, SIGCONT);
	}
	end_when_empty(&timer);
}

/* Keeps the kernel lock until it is told to thaw, so no call is served meanwhile. */
static void stand_still(struct message order)
{
	scoped_fd int processes = processes_describe();

	for (int fd = -1; order.type != MESSAGE_THAW;) {
		int error = order.type == MESSAGE_APPLIED ? mounts_take_applied(fd)
			    : order.value[0]		  ? mounts_prepare_apply()
							  : 0;
		const struct message answer = { MESSAGE_FROZEN, { -(error ?: mounts_flush()) } };

		close_scoped(&fd);
		if (message_send(boot->reply_fd, answer, max(processes, -1)) ||
		    message_receive(boot->reply_fd, &order, &fd, true))
			shut_down();
	}
}

static void send_processes(void)
{
	scoped_fd int processes = processes_describe();

	host_send((struct message){ .type = MESSAGE_PROCESSES }, max(processes, -1));
}

static void pass_signal_on(const struct message *message)
{
	const int signal = message->value[0], whom = message->value[1];

	if (whom == SIGNAL_TO_SESSION) {
		session_take_signal(first_pid, message);
	} else if (whom == SIGNAL_TO_ALL) {
		map_for_each(p, &root_pids()->processes, struct process, link) {
			if (p->pid != INIT_PID)
				signal_pid(p->pid, signal);
		}
	} else if (whom == SIGNAL_TO_COMMAND || !stdio_signal(&first_stdio, signal)) {
		signal_pid(first_pid, signal);
	}
}

static void take_message(const struct message *message, int *fd)
{
	const int value = message->value[0];

	switch (message->type) {
	case MESSAGE_RESIZE:
		stdio_resize(&first_stdio, message);
		break;
	case MESSAGE_TELL_BIRTH:
		limits_await_birth(message);
		break;
	case MESSAGE_LINK:
		uplink_attach(&net->uplink, take_fd(fd));
		break;
	case MESSAGE_SIGNAL:
		if (first_pid && signal_valid(value))
			pass_signal_on(message);
		break;
	case MESSAGE_JOIN:
		if (*fd >= 0)
			join_accept(take_fd(fd));
		break;
	case MESSAGE_END:
		begin_end(value * MILLISECOND);
		break;
	case MESSAGE_FREEZE:
		stand_still(*message);
		break;
	case MESSAGE_PROCESSES:
		send_processes();
		break;
	}
}

static void on_channel(struct host_watch *watch, uint32_t events)
{
	for (;;) {
		struct message message;
		scoped_fd int fd = -1;
		int error = message_receive(watch->fd, &message, &fd, false);

		if (error == -EAGAIN)
			return;
		if (error)
			shut_down();
		take_message(&message, &fd);
	}
}

static void want_rewrite(int fd)
{
	host_send((struct message){ .type = MESSAGE_REWRITE }, fd);
}

static void want_link(void)
{
	host_send((struct message){ .type = MESSAGE_LINK_WANTED }, -1);
}

/* One call is cheaper than a fault for each page. */
static void fault_in_heap(void)
{
	scoped_free char *heap = alloc_bytes(HEAP_EXPECTED);

	madvise((void *)page_down((uintptr_t)heap), HEAP_EXPECTED, MADV_POPULATE_WRITE);
}

static void prepare_process(void)
{
	const struct rlimit no_core = { 0, 0 };
	struct rlimit files;

	leads_group = getpgrp() == getpid();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Nearly all allocation happens under one lock anyway. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TOP_PAD, MIB);
	fault_in_heap();
	command_inherit_limits();
	/* A guest's crash would otherwise dump its memory on the host. */
	setrlimit(RLIMIT_CORE, &no_core);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

/* Growing the table once there are threads stalls for milliseconds. */
static void grow_descriptor_table(void)
{
	scoped_fd int high = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, DESCRIPTORS_EXPECTED - 1);
}

/* The stub starts up on another processor while a throwaway's filesystems are made. */
static struct fs_context *start_platform(void)
{
	static const struct platform_client client = {
		.event = task_on_event,
		.lost = task_on_lost,
		.space_born = limits_on_birth,
		.space_ended = usage_on_space_end,
		.want_rewrite = want_rewrite,
		.count_host_processes = host_count_processes,
		.count_host_threads = host_count_threads,
	};
	const struct platform_options options = {
		&client,	boot->stub_fd, boot->lane, boot->lane_cache_fd,
		boot->platform, boot->spread,
	};

	jail_confine_files(boot);
	platform_spawn(&options);
	grow_descriptor_table();
	jail_confine_calls();

	/* An earlier sentry has written a kept store, and could use it to take this one over. By
	 * then there must be no child that still lacks its filter. */
	if (!boot->throwaway)
		platform_start();
	kernel_lock();

	struct fs_context *fs = mounts_build(boot);

	audit_start(boot);
	kernel_unlock();
	if (boot->throwaway)
		platform_start();
	return fs;
}

static void start_first_command(void)
{
	first_stdio.bridge.channel_fd = boot->channel_fd;
	first_pid = COMMAND_PID;

	struct message outcome = command_start(boot, &first_stdio);

	if (outcome.type == MESSAGE_EXEC_FAILED) {
		first_verdict = outcome;
		shut_down();
	}
}

const struct boot *sentry_await_boot(void)
{
	/* What Turret's own parent left open must not reach a box. */
	close_all_now();
	prepare_process();
	loop_init();
	boot = handover_receive(BOOT_FD);
	close(BOOT_FD);
	close(STDOUT_FILENO);
	return boot;
}

void sentry_main(const struct syscall_table *table)
{
	trail_start(boot->trail_fd, boot->channel_fd, boot->reply_fd);
	limits_init(boot->limits, boot->channel_fd);
	host_facts_gather();
	run_init(table, boot->strace);

	struct fs_context *fs = start_platform();

	kernel_lock();
	net = net_stack_new(boot->host_ports, boot->host_port_count, want_link);
	if (boot->container.present)
		shared_network_start(&boot->container);
	channel = (struct host_watch){ boot->channel_fd, on_channel };
	if (host_watch_start(&channel, POLLIN))
		die("cannot listen to the host side");
	commands_init(boot, fs, net);
	if (boot->argv[0])
		start_first_command();
	else
		host_send((struct message){ .type = MESSAGE_READY }, -1);
	kernel_unlock();
	loop_run();
}
