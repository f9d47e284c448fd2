#include "host/session/client.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/scratch.h"
#include "host/cli/report.h"
#include "host/terminal/relay.h"

static struct text refusal;

void (*session_waiter)(int session);

int session_connect(const char *box_name)
{
	scoped_free char *boxes = state_path("boxes");
	scoped_free char *folder = path_join(boxes, box_name);
	int fd = session_socket_connect(folder);

	return fd == -ENOENT || fd == -ECONNREFUSED || fd == -ENOTDIR ? -ESRCH : fd;
}

const char *session_refusal(void)
{
	return text_string(&refusal);
}

void session_die(const char *box_name, int error)
{
	if (error == -ECANCELED)
		die("%s", session_refusal());
	if (error == -ESRCH)
		die("box %s is not running; 'turret start --box %s' starts it", box_name, box_name);
	if (error == -EPIPE)
		die("the keeper of box %s has died, and the box with it; its files are kept",
		    box_name);
	if (error == -EPROTONOSUPPORT)
		die("box %s was started by another release of Turret; stop it with that one",
		    box_name);
	if (error == -EPERM)
		die("box %s is being run by another user", box_name);
	if (error == -EAGAIN)
		die("box %s does not answer; its keeper, a 'turret' process, may be stopped",
		    box_name);
	die("cannot reach box %s: %s", box_name, strerror(-error));
}

static int receive(int session, struct session_packet *packet)
{
	if (session_waiter)
		session_waiter(session);
	return session_receive(session, packet);
}

int session_answer(int session, struct session_packet *packet, struct text *notices)
{
	int error;

	while (!(error = receive(session, packet)) && packet->type == SESSION_NOTICE) {
		if (notices)
			text_add(notices, packet->body.bytes, packet->body.length);
		else
			relay_print(packet->body.bytes, packet->body.length);
	}
	if (error || packet->type != SESSION_REFUSED)
		return error ?: packet->type == SESSION_GONE ? -ESRCH : 0;
	text_free(&refusal);
	refusal = packet->body;
	packet->body = (struct text){ 0 };
	return -ECANCELED;
}

int session_ask(int session, struct session_packet *packet)
{
	int error = session_send(session, packet);

	/* The descriptors are the caller's, and a keeper that has hung up may have said why. */
	packet->fd_count = 0;
	if (!error || error == -EPIPE || error == -ECONNRESET)
		error = session_answer(session, packet, NULL);
	return error == -EPIPE ? -ESRCH : error;
}

int session_freeze(int session)
{
	scoped_packet struct session_packet packet = { .type = SESSION_FREEZE };

	return session_ask(session, &packet);
}

int session_freeze_for_apply(int session)
{
	scoped_packet struct session_packet packet = { .type = SESSION_FREEZE, .value = { true } };

	return session_ask(session, &packet);
}

void session_add_applied(struct text *fields, const char *path, const struct store_stamp *host)
{
	field_add(fields, "applied", "%lu %lu %u %ld %ld %ld %ld %ld %ld %ld %s", host->dev,
		  host->ino, host->mode, host->size, host->mtime.tv_sec, host->mtime.tv_nsec,
		  host->ctime.tv_sec, host->ctime.tv_nsec, host->taken.tv_sec, host->taken.tv_nsec,
		  path);
}

int session_stop(int session)
{
	scoped_packet struct session_packet packet = { .type = SESSION_STOP };
	int error = session_ask(session, &packet);

	while (!error)
		error = session_answer(session, &packet, NULL);
	return error == -EPIPE || error == -ESRCH ? 0 : error;
}

/* Returns its place among the packet's descriptors. */
static size_t add_descriptor(struct session_packet *packet, int fd)
{
	if (fd < 0)
		return SESSION_FDS_MAX;
	for (size_t i = 0; i < packet->fd_count; i++) {
		if (packet->fds[i] == fd)
			return i;
	}
	packet->fds[packet->fd_count] = fd;
	return packet->fd_count++;
}

static void add_terminal(struct session_packet *packet, const struct boot_terminal *terminal)
{
	const struct termios *modes = &terminal->modes;
	const struct winsize *size = &terminal->size;
	const unsigned numbers[] = {
		add_descriptor(packet, terminal->input_fd),
		add_descriptor(packet, terminal->output_fd),
		size->ws_row,
		size->ws_col,
		size->ws_xpixel,
		size->ws_ypixel,
		modes->c_iflag,
		modes->c_oflag,
		modes->c_cflag,
		modes->c_lflag,
	};
	scoped_text struct text list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		text_printf(&list, "%u ", numbers[i]);
	for (size_t i = 0; i < NCCS; i++)
		text_printf(&list, "%u ", modes->c_cc[i]);
	field_add(&packet->body, "terminal", "%s", list.bytes);
}

static void add_streams(struct session_packet *packet, const struct session_command *command)
{
	static const char *const kinds[] = {
		[STDIO_CLOSED] = "closed", [STDIO_NULL] = "null",	  [STDIO_PIPE] = "pipe",
		[STDIO_FILE] = "file",	   [STDIO_TERMINAL] = "terminal",
	};
	bool has_terminal = false;

	for (const struct boot_stdio *at = command->stdio; at < command->stdio + 3; at++) {
		if (at->kind == STDIO_PIPE || at->kind == STDIO_FILE)
			field_add(&packet->body, "stream", "%s %zu", kinds[at->kind],
				  add_descriptor(packet, at->fd));
		else
			field_add(&packet->body, "stream", "%s", kinds[at->kind]);
		has_terminal |= at->kind == STDIO_TERMINAL;
	}
	if (has_terminal)
		add_terminal(packet, command->terminal);
}

int session_run(int session, const struct session_command *command)
{
	scoped_packet struct session_packet packet = { .type = SESSION_RUN };
	struct text *body = &packet.body;

	for (char *const *arg = command->argv; *arg; arg++)
		field_add(body, "arg", "%s", *arg);
	for (char *const *variable = command->variables; variable && *variable; variable++)
		field_add(body, "env", "%s", *variable);
	if (command->folder)
		field_add(body, "folder", "%s", command->folder);
	if (command->timeout)
		field_add(body, "timeout", "%jd",
			  (intmax_t)min(command->timeout, (uint64_t)INT64_MAX));
	if (command->detach)
		field_add(body, "detach", "1");
	add_streams(&packet, command);
	text_add(body, text_string(&command->fields), command->fields.length);

	int error =
		session_ask(session, &packet) ?: session_answer(session, &packet, command->notices);

	return error ?: packet.type == SESSION_STARTED ? packet.value[0] : -EPROTO;
}

int session_wait(int session, struct text *notices, bool *timed_out)
{
	scoped_packet struct session_packet packet = { 0 };
	int error;

	do
		error = session_answer(session, &packet, notices);
	while (!error && packet.type != SESSION_ENDED);
	if (timed_out)
		*timed_out = !error && packet.value[1];
	return error ?: packet.value[0];
}

int session_signal(int session, int signal)
{
	return session_send(
		session, &(struct session_packet){ .type = SESSION_SIGNAL, .value = { signal } });
}
