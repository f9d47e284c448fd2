/* Nothing here waits on the sentry: it may be stuck, or hostile. Its messages are taken one a
 * round, so that a flood of them starves neither signals nor the relay. */
#include "host/run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/message.h"
#include "host/box/folders.h"
#include "host/box/from.h"
#include "host/cli/report.h"
#include "host/lane/cache.h"
#include "host/limits/limits.h"
#include "host/network/broker.h"
#include "host/record/record.h"
#include "host/run/diagnostics.h"
#include "host/run/hidden.h"
#include "host/run/proc.h"
#include "host/run/spawn.h"
#include "host/run/status.h"
#include "host/run/watches.h"
#include "host/session/keeper.h"
#include "host/session/stand_in.h"
#include "host/terminal/relay.h"

enum { POLL_SIGNALS, POLL_CHANNEL, POLL_REQUESTS, POLL_DIAGNOSTICS, POLL_KEEPER, POLL_CONTAINER };
enum { POLL_BROKER = POLL_CONTAINER + 1 };
enum { POLL_LIMITS = POLL_BROKER + BROKER_POLL_COUNT };
enum { POLL_RELAY = POLL_LIMITS + LIMITS_POLL_COUNT };

struct run {
	pid_t sentry;
	int signal_fd, channel_fd, request_fd, diagnostics_fd;
	struct text diagnostics;
	bool sentry_spoke;
	struct lane_cache lane;
	char *rewriter;
	const struct box *box;
	struct watches watches;
	const struct boot *boot;
	const struct limits *limits;
	const struct run_container *container;
	struct hidden_files hidden;

	bool stays;	  /* see run_options */
	int first_status; /* once the box has outlived its first command; -1 before */
	bool over;
	bool broke_protocol;
	struct message verdict; /* MESSAGE_EXITED or MESSAGE_EXEC_FAILED, once one has come */
};

static struct run *current;

static void close_fd(int *fd)
{
	close_scoped(fd);
	*fd = -1;
}

/* Returns this side's end, which never blocks. */
static int make_channel(int *sentry_end)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ||
	    fcntl(ends[0], F_SETFL, O_NONBLOCK))
		die("cannot make a socket pair: %m");
	*sentry_end = ends[1];
	return ends[0];
}

static void leave_out_streams(struct boot *boot)
{
	for (int i = 0; i < 3; i++)
		boot->stdio[i] = (struct boot_stdio){ STDIO_CLOSED, -1 };
	boot->terminal.input_fd = boot->terminal.output_fd = -1;
}

static void report_troubles(void)
{
	hidden_report(&current->hidden);
	limits_report();
}

static void pass_base(const struct box *box, struct boot *boot)
{
	const struct store_base base = box_from_open(box);

	if (base.folder_fd < 0)
		die("cannot open the snapshot that the box stands on: %s; 'turret rm' drops the box",
		    strerror(-base.folder_fd));
	boot->base_fd = base.folder_fd;
	boot->base_moved_from = base.moved_from;
	boot->base_moved_to = base.moved_to;
}

static void start(struct run *run, const struct box *box, struct boot *boot)
{
	scoped_free char *stub = helper_require("turret-stub");

	boot->stub_fd = open(stub, O_RDONLY | O_CLOEXEC);
	if (boot->stub_fd < 0)
		die("cannot open %s: %m", shown(stub));
	run->channel_fd = make_channel(&boot->channel_fd);
	run->request_fd = make_channel(&boot->reply_fd);
	run->lane.folder_fd = run->container ? run->container->lane_fd : -1;
	if (boot->lane && run->lane.folder_fd < 0)
		lane_cache_open(&run->lane);
	boot->lane_cache_fd = run->lane.folder_fd;
	boot->store_fd = box->store_fd;
	pass_base(box, boot);
	boot->lock_fd = box->fd;
	boot->throwaway = box->throwaway;
	record_prepare(box, boot);

	run->signal_fd = signals_take(boot);
	if (boot->argv[0])
		relay_prepare(boot);
	else
		leave_out_streams(boot);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) || prctl(PR_SET_DUMPABLE, 0))
		die("cannot set up the host side: %m");
	limits_prepare(run->limits, boot);
	run->sentry = sentry_spawn(boot, &run->diagnostics_fd);

	limits_start(run->sentry, run->channel_fd);
	relay_start(run->channel_fd);
	relay_suspender = stand_in_waits() ? stand_in_suspend : NULL;
	broker_start(run->channel_fd);
	keeper_start(boot, run->channel_fd, run->request_fd);
	keeper_command_ended = report_troubles;
	close_fd(&boot->channel_fd);
	close_fd(&boot->reply_fd);
	close_fd(&boot->live_fd);
	if (run->container) {
		close_fd(&boot->container.request_fd);
		close_fd(&boot->container.datagram_fd);
	}
	record_start(box, boot);
}

static bool first_runs(const struct run *run)
{
	return run->boot->argv[0] && run->first_status < 0;
}

static void signal_first(const struct run *run, int number)
{
	message_send(run->channel_fd, (struct message){ MESSAGE_SIGNAL, { number } }, -1);
}

static void obey_signal(struct run *run, int number)
{
	if (first_runs(run) && !relay_signal(number))
		signal_first(run, number);
	else if (!first_runs(run) && signal_ends_turret(number))
		keeper_stop();
}

/* The stand-in was killed, and commands that have joined are not to suffer for it. */
static void lose_user(struct run *run)
{
	run->stays = false;
	if (first_runs(run))
		signal_first(run, SIGKILL);
	else
		stand_in_release(EXIT_TURRET);
}

static void take_signal(struct run *run)
{
	struct signalfd_siginfo info;

	if (read(run->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;

	const int number = stand_in_signal(&info);

	if (info.ssi_signo == SIGCHLD)
		run->over |= sentry_has_died(run->sentry);
	else if (stand_in_waits() && !stand_in_present())
		lose_user(run);
	else if (number && !signal_is_taken(number))
		raise(number);
	else if (number)
		obey_signal(run, number);
}

/* From here on the box runs in the background. */
static void leave_user(struct run *run, int status)
{
	run->first_status = status;
	if (!run->stays)
		stand_in_release(status);
}

static void outlive_first(struct run *run, int wait_status)
{
	const bool delivered = relay_finish();

	hidden_report(&run->hidden);

	const int by_limit = limits_first_ended();
	const int status = by_limit >= 0 ? by_limit : status_of_exit(wait_status);

	keeper_first_ended();
	if (run->stays && keeper_command_count())
		notice("waiting for the commands that have joined box %s; 'turret stop --box %s' "
		       "ends them",
		       run->box->name, run->box->name);
	leave_user(run, !status && !delivered ? EXIT_TURRET : status);
}

/* False if there is none now. */
static bool receive(struct run *run, int channel, struct message *message, int *fd)
{
	int error = message_receive(channel, message, fd, false);

	run->broke_protocol |= error == -EPROTO;
	run->over |= error && error != -EAGAIN;
	return !error;
}

static bool take_message(struct run *run)
{
	struct message message;
	scoped_fd int fd = -1;

	if (!receive(run, run->channel_fd, &message, &fd))
		return false;
	switch (message.type) {
	case MESSAGE_EXITED:
	case MESSAGE_EXEC_FAILED:
		run->verdict = message;
		run->over = true;
		break;
	case MESSAGE_READY:
		if (!run->boot->argv[0] && run->first_status < 0 && !run->over) {
			hidden_report(&run->hidden);
			leave_user(run, 0);
		}
		break;
	case MESSAGE_FIRST_EXITED:
		if (first_runs(run))
			outlive_first(run, message.value[0]);
		break;
	case MESSAGE_PROCESSES:
		if (!keeper_take_message(&message, take_fd(&fd)))
			run->broke_protocol = run->over = true;
		break;
	case MESSAGE_REWRITE:
		if (run->lane.folder_fd < 0)
			break;
		if (!run->rewriter)
			run->rewriter = helper_find("turret-rewrite");
		lane_cache_request(&run->lane, take_fd(&fd));
		break;
	case MESSAGE_LINK_WANTED:
		broker_link_wanted();
		break;
	case MESSAGE_SECRET_MET:
		hidden_note(&run->hidden, run->boot, fd);
		break;
	case MESSAGE_TRAIL:
		if (!record_drain())
			run->broke_protocol = run->over = true;
		break;
	case MESSAGE_LIMIT_REACHED:
	case MESSAGE_BORN:
		if (!limits_take_message(&message))
			run->broke_protocol = run->over = true;
		break;
	case MESSAGE_TERMINAL_WANTED:
		if (!run->over)
			relay_terminal_wanted();
		break;
	case MESSAGE_TERMINAL_KEYS:
		relay_set_key_by_key(message.value[0]);
		break;
	default:
		run->broke_protocol = run->over = true;
	}
	return true;
}

static void answer_watch(struct run *run, int folder_fd)
{
	int number = watches_add(&run->watches, run->box->workspace, folder_fd);

	message_send(run->request_fd, (struct message){ MESSAGE_WATCHING, { number } },
		     number ? run->watches.fd : -1);
}

static void answer_courier(const struct run *run)
{
	scoped_free char *path = helper_find("turret-courier");
	scoped_fd int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	message_send(run->request_fd, (struct message){ .type = MESSAGE_COURIER }, fd);
}

static void answer_request(struct run *run)
{
	struct message request;
	scoped_fd int sent_fd = -1;

	if (!receive(run, run->request_fd, &request, &sent_fd))
		return;
	if (request.type == MESSAGE_WATCH) {
		answer_watch(run, sent_fd);
		return;
	}
	if (request.type == MESSAGE_COURIER) {
		answer_courier(run);
		return;
	}
	if (request.type == MESSAGE_UNWATCH) {
		watches_remove(&run->watches, request.value[0]);
		return;
	}
	if (request.type == MESSAGE_TRAIL && record_drain()) {
		message_send(run->request_fd, request, -1);
		return;
	}
	if (request.type == MESSAGE_MEMORY_USED) {
		message_send(run->request_fd, limits_memory_used(), -1);
		return;
	}
	if (request.type == MESSAGE_FROZEN && keeper_take_message(&request, take_fd(&sent_fd)))
		return;
	if (request.type != MESSAGE_OPEN_PROC) {
		run->broke_protocol = run->over = true;
		return;
	}

	scoped_fd int fd =
		guest_proc_open(run->sentry, request.value[0], request.value[2], request.value[1]);
	struct message answer = { MESSAGE_PROC_OPENED, { fd < 0 ? -fd : 0 } };

	message_send(run->request_fd, answer, max(fd, -1));
}

/* Call only when the pipe is ready, or nobody is left to write to it. */
static void show_diagnostics(struct run *run)
{
	char chunk[16 * KIB];
	scoped_text struct text lines = { 0 };
	ssize_t got = read(run->diagnostics_fd, chunk, sizeof(chunk));

	if (got > 0)
		text_add(&run->diagnostics, chunk, got);
	else
		close_fd(&run->diagnostics_fd);
	diagnostics_convert(&run->diagnostics, got <= 0, &lines);
	if (lines.length) {
		(run->boot->strace ? relay_print_now : relay_print)(lines.bytes, lines.length);
		run->sentry_spoke = true;
	}
}

/* Of two timeouts for poll. */
static int sooner(int a, int b)
{
	return a < 0 || b < 0 ? max(a, b) : min(a, b);
}

static void serve_round(struct run *run)
{
	struct pollfd fds[POLL_RELAY + RELAY_POLL_COUNT] = {
		[POLL_SIGNALS] = { run->signal_fd, POLLIN, 0 },
		[POLL_CHANNEL] = { run->channel_fd, POLLIN, 0 },
		[POLL_REQUESTS] = { run->request_fd, POLLIN, 0 },
		[POLL_DIAGNOSTICS] = { run->diagnostics_fd, POLLIN, 0 },
		[POLL_CONTAINER] = { run->container ? run->container->fd : -1, POLLIN, 0 },
	};
	int timeout = sooner(relay_before_poll(fds + POLL_RELAY), lane_cache_timeout(&run->lane));

	timeout = sooner(timeout, keeper_before_poll(fds + POLL_KEEPER));
	timeout = sooner(timeout, limits_before_poll(fds + POLL_LIMITS));
	broker_before_poll(fds + POLL_BROKER);
	if (poll(fds, ARRAY_SIZE(fds), sooner(timeout, record_timeout())) < 0) {
		if (errno != EINTR)
			die("cannot wait for the box: %m");
		return;
	}
	if (!broker_after_poll(fds + POLL_BROKER) || !record_tick())
		run->broke_protocol = run->over = true;
	if (run->container && fds[POLL_CONTAINER].revents && !run->container->serve())
		run->broke_protocol = run->over = true;
	run->over |= !limits_after_poll(fds + POLL_LIMITS);
	relay_after_poll(fds + POLL_RELAY);
	if (fds[POLL_DIAGNOSTICS].revents)
		show_diagnostics(run);
	if (fds[POLL_CHANNEL].revents)
		take_message(run);
	if (fds[POLL_REQUESTS].revents)
		answer_request(run);
	if (fds[POLL_SIGNALS].revents)
		take_signal(run);
	if (!run->over)
		keeper_after_poll(fds + POLL_KEEPER);
	lane_cache_tick(&run->lane, run->rewriter);
}

static int report_exec_failure(const struct run *run)
{
	scoped_text struct text lines = { 0 };
	int status = status_of_failure(&run->verdict, run->boot->argv[0], run->boot->cwd, &lines);

	relay_print(lines.bytes, lines.length);
	return status;
}

static void report_sentry_failure(const struct run *run, int status)
{
	if (run->broke_protocol)
		notice("the box's sentry sent a malformed message, so the box was stopped");
	else if (WIFSIGNALED(status))
		notice("the box's sentry was killed by signal %d (%s), and the command with it",
		       WTERMSIG(status), strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) != EXIT_TURRET || !run->sentry_spoke)
		notice("the box's sentry ended with status %d before the command did",
		       WEXITSTATUS(status));
}

static int conclude(const struct run *run, int sentry_status)
{
	const int by_limit = limits_finish(run->verdict.type);

	if (by_limit >= 0)
		return by_limit;
	if (run->verdict.type && run->first_status >= 0)
		return run->first_status;
	if (run->verdict.type == MESSAGE_EXITED)
		return status_of_exit(run->verdict.value[0]);
	if (run->verdict.type == MESSAGE_EXEC_FAILED && run->boot->argv[0])
		return report_exec_failure(run);
	report_sentry_failure(run, sentry_status);
	/* As engines expect of a container that its cgroup's memory limit has ended. */
	if (run->container && !run->broke_protocol && WIFSIGNALED(sentry_status))
		return status_of_exit(sentry_status);
	return EXIT_TURRET;
}

static const char *failure_of(const struct run *run)
{
	if (run->verdict.type == MESSAGE_EXEC_FAILED)
		return "the command could not be started";
	return run->verdict.type ? NULL : "the sentry ended before the command did";
}

int run_in_box(const struct box *box, struct boot *boot, const struct run_options *options)
{
	static struct run run;

	run = (struct run){ .box = box, .boot = boot, .first_status = -1 };
	run.limits = options->limits;
	run.container = options->container;
	run.stays = options->stays;
	current = &run;
	start(&run, box, boot);
	/* While the sentry starts up. */
	hidden_find(&run.hidden, boot);
	while (!run.over)
		serve_round(&run);

	int sentry_status = sentry_destroy(run.sentry);

	signals_release(run.signal_fd);
	while (!run.verdict.type && !run.broke_protocol && take_message(&run))
		;
	while (run.diagnostics_fd >= 0)
		show_diagnostics(&run);

	/* Ahead of a wait for the output's reader, which the user may cut short. */
	record_flush();

	bool delivered = relay_finish();

	broker_finish();
	if (boot->lane)
		lane_cache_close(&run.lane, run.container ? NULL : run.rewriter);
	free(run.rewriter);
	watches_close(&run.watches);
	hidden_report(&run.hidden);

	int status = conclude(&run, sentry_status);

	if (!status && !delivered)
		status = EXIT_TURRET;
	keeper_box_ended(run.verdict.type ? EXIT_SIGNAL_BASE + SIGKILL : EXIT_TURRET);
	record_finish(status, failure_of(&run));
	return status;
}
