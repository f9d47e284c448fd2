#include "host/session/join.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/policy/environment.h"
#include "host/run/spawn.h"
#include "host/session/client.h"
#include "host/terminal/relay.h"

#define GOES_ON (-2)
/* How long a signal waits for a keeper that has accepted a command, and then says no more. */
#define PATIENCE_MS 2000

enum { POLL_SESSION, POLL_SIGNALS, POLL_RELAY };

static int session, signal_fd;
static bool keeper_has_spoken;

static void send_to_keeper(struct message message)
{
	session_send(session, &(struct session_packet){
				      .type = message.type == MESSAGE_RESIZE ? SESSION_RESIZE
									     : SESSION_SIGNAL,
				      .value = { message.value[0], message.value[1] } });
}

/* A detached command gets a terminal like the user's, if it is typed at one. */
static void describe_own_terminal(struct boot *boot)
{
	const bool has_one =
		isatty(STDOUT_FILENO) && !tcgetattr(STDIN_FILENO, &boot->terminal.modes);

	ioctl(STDIN_FILENO, TIOCGWINSZ, &boot->terminal.size);
	boot->terminal.input_fd = boot->terminal.output_fd = -1;
	for (int i = 0; i < 3; i++)
		boot->stdio[i] = (struct boot_stdio){ has_one ? STDIO_TERMINAL : STDIO_NULL, -1 };
}

static void gather_variables(const struct policy *policy, struct environment *env)
{
	environment_pass(env, "TERM");
	environment_pass(env, "COLORTERM");
	for (size_t i = 0; i < policy->variable_count; i++)
		environment_add_option(env, policy->variables[i]);
}

static int ask_to_run(const struct join *join, const struct boot *boot)
{
	const struct policy *policy = join->policy;
	const char *here = current_folder();
	const mode_t mask = umask(0);
	scoped(environment_free) struct environment env = { 0 };
	struct session_command command = {
		.argv = join->argv,
		.timeout = policy->limits.of[LIMIT_TIMEOUT],
		.detach = join->detach,
		.stdio = { boot->stdio[0], boot->stdio[1], boot->stdio[2] },
		.terminal = &boot->terminal,
	};

	umask(mask);
	gather_variables(policy, &env);
	command.variables = env.entries;
	if (here && policy->workspace && path_within(here, policy->workspace))
		command.folder = here;
	field_add(&command.fields, "umask", "%u", mask);
	field_add(&command.fields, "ignored", "%" PRIu64, boot->ignored_signals);
	text_add(&command.fields, text_string(join->terms), join->terms->length);

	int pid = session_run(session, &command);

	text_free(&command.fields);
	return pid;
}

static int take_answer(const char *box_name)
{
	scoped_packet struct session_packet packet = { 0 };

	if (session_receive(session, &packet)) {
		notice("the keeper of box %s has died, and the command with it", box_name);
		return EXIT_TURRET;
	}
	if (packet.type == SESSION_NOTICE)
		relay_print(packet.body.bytes, packet.body.length);
	if (packet.type == SESSION_TERMINAL_KEYS)
		relay_set_key_by_key(packet.value[0]);
	if (packet.type == SESSION_TERMINAL_WANTED) {
		relay_terminal_wanted();
		session_send(session, &(struct session_packet){ .type = SESSION_TERMINAL_TAKEN });
	}
	return packet.type == SESSION_ENDED ? packet.value[0] & 0xff : GOES_ON;
}

static void take_signal(void)
{
	struct signalfd_siginfo info;

	if (read(signal_fd, &info, sizeof(info)) == sizeof(info) && info.ssi_signo != SIGCHLD &&
	    !relay_signal((int)info.ssi_signo))
		session_signal(session, (int)info.ssi_signo);
}

static void let_signals_act(void)
{
	session_waiter = NULL;
	signals_give_back(signal_fd);
}

/* Until the keeper has spoken the command has not begun, and a signal calls it off. */
static void await_keeper(int connection)
{
	struct pollfd fds[] = {
		[POLL_SESSION] = { connection, POLLIN, 0 },
		[POLL_SIGNALS] = { signal_fd, POLLIN, 0 },
	};

	while (!fds[POLL_SESSION].revents) {
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 ||
		    poll(fds + POLL_SESSION, 1, keeper_has_spoken ? PATIENCE_MS : 0))
			continue;
		signals_give_back(signal_fd);
		fds[POLL_SIGNALS].fd = signal_fd = signals_take(&(struct boot){ 0 });
	}
	keeper_has_spoken = true;
}

void join_hold_signals(void)
{
	keeper_has_spoken = false;
	signal_fd = signals_take(&(struct boot){ 0 });
	session_waiter = await_keeper;
}

int join_attend(int connection, const char *box_name)
{
	int status = GOES_ON;

	session = connection;
	session_waiter = NULL;
	relay_sender = send_to_keeper;
	relay_start(session);
	while (status == GOES_ON) {
		struct pollfd fds[POLL_RELAY + RELAY_POLL_COUNT] = {
			[POLL_SESSION] = { session, POLLIN, 0 },
			[POLL_SIGNALS] = { signal_fd, POLLIN, 0 },
		};

		if (poll(fds, ARRAY_SIZE(fds), relay_before_poll(fds + POLL_RELAY)) < 0)
			continue;
		relay_after_poll(fds + POLL_RELAY);
		if (fds[POLL_SESSION].revents)
			status = take_answer(box_name);
		if (fds[POLL_SIGNALS].revents)
			take_signal();
	}
	signals_release(signal_fd);
	return relay_finish() || status ? status : EXIT_TURRET;
}

static int await_failure(void)
{
	scoped_text struct text notices = { 0 };
	int status = session_wait(session, &notices, NULL);

	relay_print(notices.bytes, notices.length);
	return status < 0 ? EXIT_TURRET : status;
}

int join_box(int connection, struct join *join)
{
	scoped_fd int own = session = connection;
	struct boot boot = { .ignored_signals = signals_ignored() };

	if (join->detach) {
		describe_own_terminal(&boot);
	} else {
		relay_prepare(&boot);
		join_hold_signals();
	}
	join->pid = ask_to_run(join, &boot);
	if (join->pid <= 0 && !join->detach)
		let_signals_act();
	if (join->pid == -ESRCH)
		return JOIN_TOO_LATE;
	if (join->pid < 0)
		session_die(join->box_name, join->pid);
	if (!join->pid)
		return await_failure();
	return join->detach ? 0 : join_attend(session, join->box_name);
}
