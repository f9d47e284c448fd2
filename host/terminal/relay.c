/* host/terminal/relay.c - runs the flows between the user's streams and a box.
 *
 * The user's terminal is left alone, and unread, until a guest wants the box's and this job is in
 * the foreground. Until then it makes the signals and keeps what is typed. After that it is raw,
 * and the box's line discipline does everything. */
#include "host/terminal/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "host/cli/report.h"
#include "host/terminal/notices.h"
#include "host/terminal/raw.h"
#include "host/terminal/streams.h"

/* A shell sends no signal when it brings a running job to the foreground, so we have to look. */
#define FOREGROUND_CHECK_MS 100
/* The most that a terminal returns as one line. */
#define LINE_BYTES 4096

#define POLL_HELPER RELAY_FLOWS_MAX

static struct streams streams;
static int channel = -1, helper_errors = -1;
static bool running, suspended;
static bool wanted, ever_raw, output_lost;
static bool
	screen_converted; /* what waits to be shown is fit only for a terminal that is not raw */

void (*relay_sender)(struct message message);
void (*relay_suspender)(void);
void (*relay_listener)(const char *lines, size_t length);

void relay_reserve_streams(void)
{
	for (int fd = 0; fd < 3; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			continue;
		streams.closed[fd] = true;
		if (open("/", O_PATH) != fd)
			exit(EXIT_TURRET);
	}
}

void relay_prepare(struct boot *boot)
{
	static struct boot prepared;
	static bool done;

	if (!done)
		streams_prepare(&streams, &prepared);
	done = true;
	memcpy(boot->stdio, prepared.stdio, sizeof(boot->stdio));
	boot->terminal = prepared.terminal;
}

/* So that the other end of a pipe notices when the command closes it. */
static void let_go_of_pipes(void)
{
	if (!streams.handed_on[0] && !streams.handed_on[1])
		return;

	scoped_fd int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = 0; fd < 2 && null >= 0; fd++) {
		if (streams.handed_on[fd])
			dup2(null, fd);
	}
}

static void release_notices(void);

static void stop_holding(void)
{
	running = false;
	release_notices();
}

void relay_start(int channel_fd)
{
	running = true;
	notice_printer = relay_print;
	if (streams.screen)
		atexit(stop_holding);
	channel = channel_fd;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	while (streams.sentry_fd_count)
		close(streams.sentry_fds[--streams.sentry_fd_count]);
	let_go_of_pipes();
}

static void send_message(enum message_type type, uint32_t first, uint32_t second)
{
	struct message message = { .type = type, .value = { (int32_t)first, (int32_t)second } };

	if (relay_sender)
		relay_sender(message);
	else
		message_send(channel, message, -1);
}

static void send_size(void)
{
	struct winsize size;

	if (streams.screen && !ioctl(streams.screen->user_fd, TIOCGWINSZ, &size))
		send_message(MESSAGE_RESIZE, size.ws_row | (uint32_t)size.ws_col << 16,
			     size.ws_ypixel | (uint32_t)size.ws_xpixel << 16);
}

/* Taking the terminal */

/* Raw mode would turn an end of file that was typed ahead into a NUL, so finished lines are read
 * first, and each such end is typed again. */
static void read_finished_lines(struct flow *keyboard, const struct termios *modes)
{
	struct pollfd input = { .fd = keyboard->user_fd, .events = POLLIN };

	while (keyboard->length + LINE_BYTES < FLOW_BYTES && poll(&input, 1, 0) > 0 &&
	       input.revents == POLLIN) {
		char *line = keyboard->bytes + keyboard->length;
		ssize_t got = read(input.fd, line, LINE_BYTES);

		if (got < 0)
			return;
		if (!got || line[got - 1] != '\n')
			line[got++] = (char)modes->c_cc[VEOF];
		keyboard->length += got;
	}
}

/* Opens the input as struct boot_terminal describes, with what was typed ahead. */
static void take_terminal_first(struct flow *keyboard)
{
	struct termios modes = { 0 };
	uint32_t echoed = 0;
	int unfinished = 0;

	tcgetattr(keyboard->user_fd, &modes);
	keyboard->length = sizeof(echoed);
	if (modes.c_lflag & ICANON)
		read_finished_lines(keyboard, &modes);
	wanted = raw_enter(keyboard->user_fd);
	ioctl(keyboard->user_fd, FIONREAD, &unfinished);
	if (modes.c_lflag & ECHO)
		echoed = keyboard->length - sizeof(echoed) + unfinished;
	memcpy(keyboard->bytes, &echoed, sizeof(echoed));
	ever_raw = true;
}

/* Makes the terminal raw if it should be, and gives it up if another job has it. */
static void settle_terminal(void)
{
	struct flow *keyboard = streams.keyboard;

	if (!wanted || suspended)
		return;
	if (keyboard->pipe_fd < 0 || !terminal_in_foreground(keyboard->user_fd)) {
		raw_leave();
		return;
	}
	if (screen_converted && streams.screen->length)
		return;
	if (ever_raw)
		wanted = raw_enter(keyboard->user_fd);
	else
		take_terminal_first(keyboard);
	send_size();
}

void relay_terminal_wanted(void)
{
	if (wanted || ever_raw || !streams.keyboard)
		return;
	wanted = true;
	settle_terminal();
}

/* Signals */

static void stop_self(void)
{
	sigset_t stop, old;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	raise(SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, &old); /* stops here, unless no shell could continue us */
	sigprocmask(SIG_SETMASK, &old, NULL);
}

static void stop_job(void)
{
	raw_leave();
	send_message(MESSAGE_SIGNAL, SIGTSTP, 0);
	suspended = true;
	(relay_suspender ?: stop_self)();
}

static void continue_job(void)
{
	if (suspended)
		send_message(MESSAGE_SIGNAL, SIGCONT, 0);
	suspended = false;
	settle_terminal();
}

bool relay_signal(int signal)
{
	if (signal != SIGWINCH && signal != SIGCONT && signal != SIGTSTP)
		return false;
	if (signal == SIGTSTP)
		stop_job();
	if (signal == SIGCONT || (signal == SIGTSTP && !relay_suspender))
		continue_job();
	send_size();
	return true;
}

/* Moving bytes */

/* A terminal that is not raw adds its own return to each newline, so the box's has to go. */
static void undo_output_processing(struct flow *screen)
{
	size_t kept = 0;

	if (screen_converted || raw_active() ||
	    (streams.modes.c_oflag & (OPOST | ONLCR)) != (OPOST | ONLCR))
		return;
	screen_converted = true;
	for (size_t i = 0; i < screen->length; i++) {
		if (screen->bytes[i] == '\n' && i && screen->bytes[i - 1] == '\r')
			kept--;
		screen->bytes[kept++] = screen->bytes[i];
	}
	screen->length = kept;
}

/* A reader that has left and a terminal that has hung up are ends, not failures. */
static void report_failure(struct flow *flow)
{
	int error = flow->error;
	bool terminal = flow == streams.keyboard || flow == streams.screen;

	flow->error = 0;
	if (!error || error == EPIPE || error == ECONNRESET || (terminal && error == EIO))
		return;

	scoped_free char *line =
		string_format("turret: cannot %s %s: %s\n", flow->outward ? "write to" : "read",
			      flow->name, strerror(error));

	relay_print(line, strlen(line));
	output_lost |= flow->outward;
}

static void fill(struct flow *flow)
{
	bool new_screen_bytes = flow == streams.screen && !flow->length;

	flow_fill(flow);
	if (new_screen_bytes) {
		screen_converted = false;
		notices_watch_screen(flow->bytes, flow->length);
	}
}

static void drain(struct flow *flow)
{
	if (flow == streams.screen)
		undo_output_processing(flow);
	flow_drain(flow);
	report_failure(flow);
}

static bool is_readable(int fd)
{
	struct pollfd probe = { .fd = fd, .events = POLLIN };

	return poll(&probe, 1, 0) > 0 && probe.revents & POLLIN;
}

static bool message_waiting(void)
{
	return is_readable(channel);
}

/* Waits for the helper if it has nothing to say. */
static void print_helper_errors(void)
{
	static struct text pending;
	char chunk[4 * KIB];
	ssize_t got = TEMP_FAILURE_RETRY(read(helper_errors, chunk, sizeof(chunk)));

	text_add(&pending, chunk, max(got, 0));

	const char *last = memrchr(pending.bytes, '\n', pending.length);
	size_t whole = got <= 0 ? pending.length : last ? (size_t)(last + 1 - pending.bytes) : 0;

	relay_print(pending.bytes, whole);
	pending.length -= whole;
	memmove(pending.bytes, pending.bytes + whole, pending.length);
	if (got <= 0)
		close(take_fd(&helper_errors));
}

int relay_open_helper_errors(void)
{
	int ends[2];

	if (!isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC))
		return fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	helper_errors = ends[0];
	return ends[1];
}

void relay_drain_helper_errors(void)
{
	while (helper_errors >= 0)
		print_helper_errors();
}

static void step(struct flow *flow)
{
	bool was_empty = !flow->length;

	if (flow == streams.keyboard && was_empty && !terminal_in_foreground(flow->user_fd))
		raw_leave();
	if (flow == streams.keyboard && was_empty && !raw_active())
		return;
	fill(flow);
	/* A password prompt must not overtake the message that turns echo off. */
	if (flow == streams.screen && was_empty && !wanted && message_waiting())
		return;
	drain(flow);
}

int relay_before_poll(struct pollfd fds[RELAY_POLL_COUNT])
{
	if (!raw_active())
		settle_terminal();
	release_notices();
	fds[POLL_HELPER] = (struct pollfd){ helper_errors, POLLIN, 0 };
	for (size_t i = 0; i < RELAY_FLOWS_MAX; i++) {
		const struct flow *flow = &streams.flows[i];
		bool idle = i >= streams.flow_count ||
			    (flow == streams.keyboard && !flow->length && !raw_active());

		fds[i] = idle ? (struct pollfd){ .fd = -1 } : flow_poll(flow);
	}
	if (!wanted || suspended || raw_active() || streams.keyboard->pipe_fd < 0)
		return -1;
	return FOREGROUND_CHECK_MS;
}

void relay_after_poll(const struct pollfd fds[RELAY_POLL_COUNT])
{
	for (size_t i = 0; i < streams.flow_count; i++) {
		if (fds[i].revents)
			step(&streams.flows[i]);
	}
	if (fds[POLL_HELPER].revents)
		print_helper_errors();
}

static void write_error_stream(const char *bytes, size_t length)
{
	struct pollfd room = { .fd = 2, .events = POLLOUT };

	while (length) {
		ssize_t written = write(2, bytes, length);

		if (written >= 0) {
			bytes += written;
			length -= written;
		} else if (errno == EAGAIN) {
			poll(&room, 1, -1);
		} else if (errno != EINTR) {
			return;
		}
	}
}

void relay_print_now(const char *lines, size_t length)
{
	scoped_text struct text returned = { 0 };

	if (!raw_active() || !streams.error_on_terminal) {
		write_error_stream(lines, length);
		return;
	}
	for (size_t i = 0; i < length; i++) {
		if (lines[i] == '\n')
			text_add_string(&returned, "\r");
		text_add(&returned, &lines[i], 1);
	}
	write_error_stream(returned.bytes, returned.length);
}

static bool holds_notices(void)
{
	return running && streams.error_on_terminal && notices_screen_taken();
}

/* They follow what the program wrote as it gave the screen up. */
static void release_notices(void)
{
	if (!notices_waiting() || holds_notices() ||
	    (running &&
	     (streams.screen->length || is_readable(streams.screen->pipe_fd) || message_waiting())))
		return;

	scoped_text struct text lines = notices_take();

	relay_print_now(lines.bytes, lines.length);
}

void relay_set_key_by_key(bool key_by_key)
{
	notices_set_key_by_key(key_by_key && streams.screen);
}

void relay_print(const char *lines, size_t length)
{
	if (relay_listener && length)
		relay_listener(lines, length);
	/* A message that waits may be the one that takes the screen. */
	if (holds_notices() || notices_waiting() ||
	    (running && streams.error_on_terminal && streams.screen && message_waiting()))
		notices_hold(lines, length);
	else
		relay_print_now(lines, length);
}

/* With the sentry gone, an empty pipe is an ended one. Returns whether any flow has more. */
static bool drain_some(struct pollfd fds[RELAY_POLL_COUNT])
{
	bool more = false;

	for (size_t i = 0; i < streams.flow_count; i++) {
		struct flow *flow = &streams.flows[i];

		if (flow->outward)
			fill(flow);
		if (!flow->outward || !flow->length)
			flow_end(flow, 0);
		drain(flow);
		fds[i] = flow_poll(flow);
		if (flow->pipe_fd >= 0 && !flow->length)
			fds[i] = (struct pollfd){ .fd = flow->user_fd, .events = POLLOUT };
		more |= flow->pipe_fd >= 0;
	}
	return more;
}

bool relay_finish(void)
{
	struct pollfd fds[RELAY_POLL_COUNT];

	while (drain_some(fds))
		poll(fds, streams.flow_count, -1);
	wanted = false;
	raw_leave();
	stop_holding();
	if (streams.input_copy > 0)
		lseek(0, lseek(streams.input_copy, 0, SEEK_CUR), SEEK_SET);
	if (streams.screen)
		close(streams.screen->user_fd);
	streams.input_copy = -1;
	streams.screen = streams.keyboard = NULL;
	return !output_lost;
}
