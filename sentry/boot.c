/* sentry/boot.c - brings a box up and down, and listens to the host side meanwhile. */
#include "sentry/boot.h"

#include <malloc.h>
#include <string.h>

#include "base/alloc.h"
#include "fs/audit.h"
#include "netstack/stack.h"
#include "sentry/command.h"
#include "sentry/jail.h"
#include "sentry/limits.h"
#include "sentry/run.h"
#include "sentry/usage.h"

#define DESCRIPTORS_EXPECTED 1024

static const struct boot *boot;
static struct host_watch channel;
static struct net_stack *net;
static bool leads_group;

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

int host_open_proc(pid_t host_pid, pid_t host_tid, enum host_proc_file file)
{
	struct message message = { MESSAGE_OPEN_PROC, { host_pid, file, host_tid } };
	int fd = -1;

	if (message_send(boot->reply_fd, message, -1) ||
	    message_receive(boot->reply_fd, &message, &fd, true))
		return -EIO;
	return fd >= 0 ? fd : -(message.value[0] ? message.value[0] : EIO);
}

/* The kernel lock is never let go again, so nothing else runs. */
static no_return void shut_down(struct message last)
{
	platform_stop();
	stdio_finish();

	int error = mounts_finish();

	if (error)
		die("cannot save the box's last changes: %s", strerror(-error));
	host_send(last, -1);
	/* The host side may be gone, and a guest may have hidden a child from platform_stop(). */
	if (leads_group)
		kill(0, SIGKILL);
	_exit(0);
}

void command_exited(int status)
{
	shut_down((struct message){ MESSAGE_EXITED, { status } });
}

static void take_message(const struct message *message, int *fd)
{
	int signal = message->value[0];

	if (message->type == MESSAGE_RESIZE)
		stdio_resize(message);
	else if (message->type == MESSAGE_TELL_BIRTH)
		limits_await_birth(message);
	else if (message->type == MESSAGE_LINK)
		uplink_attach(&net->uplink, take_fd(fd));
	else if (message->type == MESSAGE_SIGNAL && signal_valid(signal) && !stdio_signal(signal))
		signal_pid(COMMAND_PID, signal);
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
			command_exited(SIGKILL);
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

static void prepare_process(void)
{
	const struct rlimit no_core = { 0, 0 };
	struct rlimit files;

	leads_group = getpgrp() == getpid();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* All allocation happens under one lock anyway. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TOP_PAD, MIB);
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
	const struct platform_options options = { &client, boot->stub_fd, boot->lane,
						  boot->lane_cache_fd, boot->platform };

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

void sentry_main(const struct syscall_table *table)
{
	boot = boot_decode(BOOT_FD);
	close(BOOT_FD);
	trail_start(boot->trail_fd, boot->channel_fd, boot->reply_fd);
	limits_init(boot->limits, boot->channel_fd);
	prepare_process();
	loop_init();
	host_facts_gather();
	run_init(table, boot->strace);

	struct fs_context *fs = start_platform();

	kernel_lock();
	net = net_stack_new(boot->host_ports, boot->host_port_count, want_link);
	channel = (struct host_watch){ boot->channel_fd, on_channel };
	if (host_watch_start(&channel, POLLIN))
		die("cannot listen to the host side");

	int error = command_start(boot, fs, net);

	if (error)
		shut_down((struct message){ MESSAGE_EXEC_FAILED, { -error } });
	kernel_unlock();
	loop_run();
}
