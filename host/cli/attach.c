/* `turret attach`. Output comes a piece for each SESSION_READ, so a slow reader holds nobody up. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "host/cli/commands.h"
#include "host/cli/control.h"
#include "host/cli/report.h"
#include "host/terminal/raw.h"

#define DETACH_KEY 0x1d /* Ctrl-] */
#define GOES_ON	   (-1)

static const struct command_spec command = {
	.name = "attach",
	.operands = "[PID]",
	.about =
		"Prints the kept output of a command from 'turret run --detach', follows it, and exits\n"
		"with its status. Without a pid it means the latest. Ctrl-C leaves it running. If it\n"
		"was started at a terminal, your keys go to it, and Ctrl-] leaves it running.",
	.options = (const struct option_spec[]){ OPTION_BOX, OPTION_WORKSPACE, { 0 } },
};

struct attachment {
	const char *box_name;
	int session;
	pid_t pid;
	bool interactive;
};

static void send_request(const struct attachment *to, enum session_type type, uint32_t value)
{
	session_send(to->session,
		     &(struct session_packet){ .type = type, .value = { (int)value } });
}

static void send_size(const struct attachment *to, unsigned more_rows)
{
	struct winsize size;

	if (!ioctl(STDIN_FILENO, TIOCGWINSZ, &size))
		send_request(to, SESSION_RESIZE,
			     (uint16_t)(size.ws_row + more_rows) | (uint32_t)size.ws_col << 16);
}

static void write_output(int fd, const struct text *output)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };

	for (size_t done = 0; done < output->length;) {
		ssize_t written = write(fd, output->bytes + done, output->length - done);

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			die("cannot write the command's output: %m");
		if (written < 0)
			poll(&room, 1, -1);
		done += max(written, 0);
	}
}

/* Each of these two returns the status to exit with, or GOES_ON. */
static int take_answer(const struct attachment *to)
{
	scoped_packet struct session_packet answer = { 0 };
	int error = session_answer(to->session, &answer, NULL);

	if (error)
		raw_leave();
	if (error)
		session_die(to->box_name, error);
	if (answer.type == SESSION_ENDED)
		return answer.value[0];
	if (answer.type != SESSION_OUTPUT)
		return GOES_ON;
	if (answer.value[1] && !to->interactive)
		notice("some output is missing here, as only the latest is kept");
	write_output(answer.value[0] == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO,
		     &answer.body);
	send_request(to, SESSION_READ, 0);
	return GOES_ON;
}

static int take_keys(const struct attachment *to)
{
	char keys[4 * KIB];
	const ssize_t got = max(read(STDIN_FILENO, keys, sizeof(keys)), 0);
	const char *last = memchr(keys, DETACH_KEY, got);
	const size_t length = last ? last - keys : got;

	session_send(to->session,
		     &(struct session_packet){ SESSION_INPUT, .body = { keys, length } });
	if (got && !last)
		return GOES_ON;
	raw_leave();
	notice("command %d runs on in box %s", to->pid, to->box_name);
	return 0;
}

static int watch_size(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int follow(const struct attachment *to)
{
	struct pollfd fds[] = {
		{ to->session, POLLIN, 0 },
		{ to->interactive ? STDIN_FILENO : -1, POLLIN, 0 },
		{ to->interactive ? watch_size() : -1, POLLIN, 0 },
	};
	struct signalfd_siginfo info;
	int status = GOES_ON;

	/* A change of size has a full-screen program draw again. */
	if (to->interactive) {
		send_size(to, 1);
		send_size(to, 0);
	}
	send_request(to, SESSION_READ, 0);
	while (status == GOES_ON) {
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
			continue;
		if (fds[2].revents && read(fds[2].fd, &info, sizeof(info)) > 0)
			send_size(to, 0);
		if (fds[1].revents)
			status = take_keys(to);
		if (fds[0].revents && status == GOES_ON)
			status = take_answer(to);
	}
	raw_leave();
	return status;
}

int command_attach(char **words)
{
	static struct options parser;
	scoped_packet struct session_packet packet = { .type = SESSION_ATTACH };

	parser = (struct options){ .command = &command, .rest = words };
	options_next(&parser);
	if (parser.operand_count > 1)
		usage_error(&command, "name one pid at most");
	packet.value[0] = parser.operand_count ? control_pid(&parser, parser.operands[0]) : 0;

	struct attachment to = { .box_name = control_box_name(&parser) };

	to.session = control_ask(to.box_name, &packet);
	to.pid = packet.value[0];
	to.interactive = packet.value[1] && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
			 terminal_in_foreground(STDIN_FILENO) && raw_enter(STDIN_FILENO);
	return follow(&to);
}
