/* host/session/request.c - turns a SESSION_RUN into the messages that start a command.
 * session_run() writes the fields. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/policy/environment.h"
#include "host/session/private.h"

const char *request_folder(const struct session_packet *request)
{
	const char *folder = field_next(&request->body, "folder", NULL) ?: keeper.box->workspace;

	for (char **variable = keeper.boot->envp; !folder && *variable; variable++) {
		if (!strncmp(*variable, "HOME=", strlen("HOME=")))
			folder = *variable + strlen("HOME=");
	}
	return folder ?: "/";
}

static unsigned next_number(const char **list)
{
	return strtoul(*list, (char **)list, 10);
}

static int descriptor_at(const struct session_packet *request, unsigned place)
{
	return place < request->fd_count ? request->fds[place] : -1;
}

static void read_terminal(const struct session_packet *request, const char *list,
			  struct boot_terminal *terminal)
{
	terminal->input_fd = descriptor_at(request, next_number(&list));
	terminal->output_fd = descriptor_at(request, next_number(&list));
	terminal->size.ws_row = next_number(&list);
	terminal->size.ws_col = next_number(&list);
	terminal->size.ws_xpixel = next_number(&list);
	terminal->size.ws_ypixel = next_number(&list);
	terminal->modes.c_iflag = next_number(&list);
	terminal->modes.c_oflag = next_number(&list);
	terminal->modes.c_cflag = next_number(&list);
	terminal->modes.c_lflag = next_number(&list);
	for (size_t i = 0; i < NCCS; i++)
		terminal->modes.c_cc[i] = next_number(&list);
}

static bool read_streams(const struct session_packet *request, struct boot *command)
{
	const char *field = NULL;

	for (struct boot_stdio *at = command->stdio; at < command->stdio + 3; at++) {
		field = field_next(&request->body, "stream", field);
		if (!field)
			return false;

		const char *place = field + strcspn(field, " ");

		*at = (struct boot_stdio){ STDIO_CLOSED, -1 };
		if (!strcmp(field, "null"))
			at->kind = STDIO_NULL;
		else if (!strcmp(field, "terminal"))
			at->kind = STDIO_TERMINAL;
		else if (*place)
			*at = (struct boot_stdio){ field[0] == 'f' ? STDIO_FILE : STDIO_PIPE,
						   descriptor_at(request, next_number(&place)) };
		if ((at->kind == STDIO_PIPE && at->fd < 0) ||
		    (at->kind == STDIO_FILE && (at->fd < 0 || at != command->stdio)) ||
		    (at->kind == STDIO_TERMINAL &&
		     min(command->terminal.input_fd, command->terminal.output_fd) < 0))
			return false;
	}
	return true;
}

static char **read_arguments(const struct text *fields)
{
	size_t count = 0;

	field_for_each(arg, fields, "arg") count++;

	char **argv = alloc_zeroed((count + 1) * sizeof(char *)), **next = argv;

	field_for_each(arg, fields, "arg") *next++ = (char *)arg;
	return argv;
}

static void read_environment(const struct text *fields, const char *folder, struct environment *env)
{
	for (char **variable = keeper.boot->envp; *variable; variable++)
		environment_add_option(env, *variable);
	environment_set(env, "PWD", folder);
	field_for_each(variable, fields, "env")
	{
		/* A bare name would be one of the keeper's own. */
		if (strchr(variable, '='))
			environment_add_option(env, variable);
	}
}

/* Sends each descriptor once, and puts its place in its stead. With `owned`, it closes them. */
static int send_streams(int channel, struct boot *command, bool owned)
{
	int *const fds[STREAMS_MAX] = { &command->stdio[0].fd, &command->stdio[1].fd,
					&command->stdio[2].fd, &command->terminal.input_fd,
					&command->terminal.output_fd };
	int sent[STREAMS_MAX], count = 0, error = 0;

	for (size_t i = 0; i < STREAMS_MAX; i++) {
		int place = 0;

		if (*fds[i] < 0)
			continue;
		while (place < count && sent[place] != *fds[i])
			place++;
		if (place == count) {
			sent[count++] = *fds[i];
			error = error
					?: message_send(
						   channel,
						   (struct message){ MESSAGE_STREAM, { place } },
						   *fds[i]);
		}
		*fds[i] = place;
	}
	while (owned && count)
		close(sent[--count]);
	return error;
}

static int send_command(int channel, const struct text *fields, struct boot *command)
{
	scoped(environment_free) struct environment env = { 0 };
	scoped_free char **argv = read_arguments(fields);

	read_environment(fields, command->cwd, &env);
	command->argv = argv;
	command->envp = env.entries;
	command->umask = field_integer(fields, "umask", keeper.boot->umask) & 0777;
	command->ignored_signals = field_integer(fields, "ignored", 0);
	if (keeper.options.container)
		keeper.options.container->amend(fields, command);

	scoped_fd int fd = boot_encode(command);

	return fd < 0 ? fd : message_send(channel, (struct message){ .type = MESSAGE_COMMAND }, fd);
}

int request_send(const struct session_packet *request, const char *folder, struct backlog *backlog)
{
	const char *terminal = field_next(&request->body, "terminal", NULL);
	struct boot command = { .cwd = (char *)folder, .terminal = { -1, -1 } };
	int ends[2];

	if (terminal)
		read_terminal(request, terminal, &command.terminal);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends))
		return -errno;

	scoped_fd int own = ends[0], far = ends[1];
	int error = backlog			      ? backlog_connect(backlog, terminal, &command)
		    : read_streams(request, &command) ? 0
						      : -EINVAL;

	error = error ?: send_streams(own, &command, backlog);
	error = error ?: send_command(own, &request->body, &command);
	error = error
			?: message_send(keeper.channel_fd, (struct message){ .type = MESSAGE_JOIN },
					far);
	return error ?: take_fd(&own);
}
