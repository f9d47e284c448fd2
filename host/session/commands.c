/* host/session/commands.c - the commands that join a box, from the request to the status.
 * Each has a channel to the sentry, whose word is taken for its pid and status, and nothing else. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/limits/limits.h"
#include "host/network/hints.h"
#include "host/record/record.h"
#include "host/run/status.h"
#include "host/session/private.h"
#include "host/session/stand_in.h"
#include "host/session/terms.h"

/* So that the sentry's channel never fills. */
#define STARTING_MAX 32
/* How many detached commands that have ended can still be attached to. */
#define ENDED_KEPT 16
/* From SIGTERM to SIGKILL. */
#define GRACE_MS 2000

void (*keeper_command_ended)(void);

static struct list running, ended, last_words, waiting;
static size_t running_count, ended_count, starting_count;

size_t keeper_command_count(void)
{
	return running_count;
}

bool commands_waiting(void)
{
	return !list_empty(&waiting);
}

static void command_free(struct command *command)
{
	list_remove(&command->link);
	if (command->client)
		command->client->command = NULL;
	if (command->backlog)
		backlog_free(command->backlog);
	text_free(&command->args);
	free(command->folder);
	free(command);
}

/* Ending */

static void record_leave(const struct command *command)
{
	struct text *line = record_begin(SHARE_COMMANDS, "leave");

	if (!line)
		return;
	line_number(line, "pid", command->pid);
	line_number(line, "status", command->status);
	line_seconds(line, "duration", monotonic_now() - command->began);
	record_end();
}

static void keep_for_attach(struct command *command)
{
	backlog_close(command->backlog);
	list_append(&ended, &command->link);
	ended_count++;
	list_for_each(old, &ended, struct command, link) {
		if (ended_count > ENDED_KEPT && !backlog_has_readers(old->backlog)) {
			command_free(old);
			ended_count--;
		}
	}
}

static void tell_end(struct command *command)
{
	if (command->client && command->status < 0)
		client_tell(command->client, SESSION_GONE, 0, 0);
	else if (command->client)
		client_tell(command->client, SESSION_ENDED, command->status, command->timed_out);
	command_free(command);
}

/* A `status` of -1 says that it never ran. */
static void finish(struct command *command, int status)
{
	command->status = command->timed_out ? EXIT_TIMEOUT : status;
	watch_stop(&command->channel);
	list_remove(&command->link);
	starting_count -= !command->pid;
	if (!--running_count)
		stand_in_outlive(false);
	if (command->pid)
		record_leave(command);
	if (command->backlog && command->pid) {
		keep_for_attach(command);
		return;
	}
	if (command->client && command->timed_out) {
		scoped_free char *limit = limit_format(LIMIT_TIMEOUT, command->timeout);

		client_notice(command->client, TIMED_OUT, limit);
	}
	/* The last one returns when the box is at rest, and hears what there is to say of that. */
	if (keeper.ending || keeper_is_spent()) {
		list_append(&last_words, &command->link);
		return;
	}
	if (keeper_command_ended && command->client)
		keeper_command_ended();
	tell_end(command);
}

/* The sentry's messages */

static void record_join(const struct command *command)
{
	struct text *line = record_begin(SHARE_COMMANDS, "join");

	if (!line)
		return;
	line_number(line, "pid", command->pid);
	line_strings(line, "args", command->args.bytes, command->args.length);
	line_string(line, "folder", command->folder);
	record_end();
}

static void take_start(struct command *command, pid_t pid)
{
	command->pid = pid;
	starting_count--;
	if (command->client)
		client_tell(command->client, SESSION_STARTED, pid, 0);
	if (command->client && command->backlog)
		take(command->client)->command = NULL;
	record_join(command);
}

static void take_failure(struct command *command, const struct message *message)
{
	scoped_packet struct session_packet why = { .type = SESSION_NOTICE };
	int status = status_of_failure(message, command->args.bytes, command->folder, &why.body);

	if (command->client) {
		client_send(command->client, &why);
		client_tell(command->client, SESSION_STARTED, 0, 0);
	}
	finish(command, status);
}

static void take_terminal_news(struct command *command, const struct message *message)
{
	const bool wanted = message->type == MESSAGE_TERMINAL_WANTED;
	const struct session_packet news = {
		.type = wanted ? SESSION_TERMINAL_WANTED : SESSION_TERMINAL_KEYS,
		.value = { message->value[0] },
	};

	if (command->client && !command->backlog)
		client_send(command->client, &news);
	else if (wanted)
		message_send(command->channel.fd,
			     (struct message){ .type = MESSAGE_TERMINAL_TAKEN }, -1);
}

/* Returns whether the command is still there, and there may be more to take. */
static bool take_message(struct command *command)
{
	struct message message = { 0 };
	scoped_fd int unwanted = -1;
	int error = message_receive(command->channel.fd, &message, &unwanted, false);

	/* A sentry that dies takes the box with it, and commands_box_ended() follows. */
	if (error == -EPIPE)
		watch_stop(&command->channel);
	if (error == -EAGAIN || error == -EPIPE)
		return false;
	if (message.type == MESSAGE_STARTED && !command->pid && message.value[0] > 0) {
		take_start(command, message.value[0]);
		return true;
	}
	if (message.type == MESSAGE_TERMINAL_WANTED || message.type == MESSAGE_TERMINAL_KEYS) {
		take_terminal_news(command, &message);
		return true;
	}
	if (message.type == MESSAGE_EXEC_FAILED && !command->pid)
		take_failure(command, &message);
	else if (message.type == MESSAGE_EXITED && command->pid)
		finish(command, status_of_exit(message.value[0]));
	else
		finish(command, EXIT_TURRET);
	return false;
}

static void on_channel(struct watch *watch)
{
	take_message(container_of(watch, struct command, channel));
}

/* Starting */

static struct command *command_new(const struct session_packet *request)
{
	struct command *command = alloc(struct command);
	const int64_t timeout = field_integer(&request->body, "timeout", 0);

	field_for_each(arg, &request->body, "arg") text_add(&command->args, arg, strlen(arg) + 1);
	command->folder = string_copy(request_folder(request));
	command->status = -1;
	command->began = monotonic_now();
	command->timeout = timeout > 0 ? (uint64_t)timeout : keeper.options.timeout;
	command->deadline = NEVER;
	if (command->timeout && command->timeout < NEVER / MILLISECOND)
		command->deadline =
			nanos_add(command->began, (nanos)command->timeout * MILLISECOND);
	if (field_integer(&request->body, "detach", 0))
		command->backlog = backlog_new(command);
	return command;
}

static void start(struct client *client)
{
	struct command *command = command_new(&client->request);

	/* Once accepted, it must survive a kill of the run that began the box. */
	if (!running_count)
		stand_in_outlive(true);
	/* Ahead of the request, as a client that has not heard this would send it again. */
	client_tell(client, SESSION_ACCEPTED, 0, 0);

	int fd = request_send(&client->request, command->folder, command->backlog);
	int error = fd < 0 ? fd : watch_start(&command->channel, fd, on_channel);

	if (error == -EPIPE || error == -ECONNRESET)
		client_tell(client, SESSION_GONE, 0, 0);
	else if (error)
		client_refuse(client, "box %s cannot take the command: %s", keeper.box->name,
			      strerror(-error));
	session_packet_free(&client->request);
	if (error) {
		command_free(command);
		if (!running_count)
			stand_in_outlive(false);
		return;
	}
	client->command = command;
	command->client = client;
	list_append(&running, &command->link);
	starting_count++;
	running_count++;
	hints_forget();
	record_grant();
}

void commands_run(struct client *client)
{
	const struct text *fields = &client->request.body;
	scoped_text struct text objection = { 0 };

	if (client->command || !field_next(fields, "arg", NULL))
		client_refuse(client, "the request names no command, or a second one");
	else if (!terms_met(fields, &keeper.options, keeper.box, &objection))
		client_refuse(client, "%s", objection.bytes);
	else
		client_enqueue(client, &waiting);
}

/* While they run */

static void end_session(int channel_fd)
{
	const struct message order = { MESSAGE_SIGNAL, { SIGTERM, SIGNAL_TO_SESSION, GRACE_MS } };

	message_send(channel_fd, order, -1);
}

static void terminate(struct command *command)
{
	end_session(command->channel.fd);
	command->deadline = NEVER;
	command->terminating = true;
}

nanos commands_tick(void)
{
	const nanos now = monotonic_now();
	nanos due = NEVER;

	while (commands_waiting() && freeze_paused())
		client_refuse(client_dequeue(&waiting),
			      "box %s is paused; 'turret resume --box %s' lets it go on",
			      keeper.box->name, keeper.box->name);
	while (commands_waiting() && starting_count < STARTING_MAX && !keeper.ending &&
	       !freeze_active())
		start(client_dequeue(&waiting));
	list_for_each(command, &running, struct command, link) {
		if (now >= command->deadline) {
			command->timed_out = true;
			terminate(command);
		}
		due = min(due, command->deadline);
	}
	return due;
}

void commands_forward(struct client *client)
{
	const struct session_packet *request = &client->request;
	const struct command *command = client->command;
	struct message message = { MESSAGE_TERMINAL_TAKEN, { request->value[0] } };

	if (request->type == SESSION_SIGNAL)
		message.type = MESSAGE_SIGNAL;
	if (request->type == SESSION_RESIZE)
		message = (struct message){ MESSAGE_RESIZE,
					    { request->value[0], request->value[1] } };
	if (command && request->type != SESSION_INPUT)
		message_send(command->channel.fd, message, -1);
	else if (command && command->backlog)
		backlog_type(command->backlog, &request->body);
	session_packet_free(&client->request);
}

static struct command *find_in(const struct list *list, pid_t pid)
{
	struct command *found = NULL;

	list_for_each(command, list, struct command, link) {
		if (pid && command->pid == pid)
			found = command;
	}
	return found;
}

static struct command *latest_detached(const struct list *list, struct command *latest)
{
	list_for_each(command, list, struct command, link) {
		if (command->pid && command->backlog && (!latest || command->began > latest->began))
			latest = command;
	}
	return latest;
}

const struct command *commands_find(pid_t pid)
{
	return find_in(&running, pid);
}

void commands_attach(struct client *client)
{
	const pid_t pid = client->request.value[0];
	struct command *command = pid ? find_in(&running, pid) ?: find_in(&ended, pid)
				      : latest_detached(&running, latest_detached(&ended, NULL));
	const char *name = keeper.box->name;

	if (client->command || !command || !command->backlog) {
		client_refuse(client,
			      "box %s has no %sdetached command; 'turret ps --box %s' lists those "
			      "that 'turret run --detach' has started",
			      name, pid ? "such " : "", name);
		return;
	}
	client->command = command;
	backlog_attach(command->backlog, client);
	client_tell(client, SESSION_STARTED, command->pid, backlog_has_terminal(command->backlog));
}

void commands_end(struct client *client)
{
	const pid_t pid = client->request.value[0];
	struct command *command = find_in(&running, pid);

	if (!command && keeper.first_runs && pid == FIRST_PID) {
		end_session(keeper.channel_fd);
	} else if (!command && !find_in(&ended, pid)) {
		client_refuse(client,
			      "no command of box %s has the pid %d; see 'turret ps --box %s', and "
			      "end a child with 'turret run --box %s kill PID'",
			      keeper.box->name, pid, keeper.box->name, keeper.box->name);
		return;
	}
	if (command && !command->terminating)
		terminate(command);
	client_done(client, NULL);
}

void commands_forget(struct client *client)
{
	struct command *command = take(client->command);

	list_remove(&client->attached);
	if (!command || command->client != client)
		return;
	command->client = NULL;
	/* The sentry kills it, and still tells of its end. */
	if (command->channel.fd >= 0)
		shutdown(command->channel.fd, SHUT_WR);
}

void commands_describe_ended(struct text *body)
{
	list_for_each(command, &ended, struct command, link) {
		field_add(body, "ended", "%d %d %jd", command->pid, command->status,
			  (intmax_t)(monotonic_now() - command->began));
		for (size_t at = 0; at < command->args.length;
		     at += strlen(command->args.bytes + at) + 1)
			field_add(body, "arg", "%s", command->args.bytes + at);
	}
}

/* The box's end */

void commands_box_ended(int status)
{
	for (struct command *command; (command = list_first(&running, struct command, link));) {
		const size_t before = running_count;

		while (command->channel.fd >= 0 && take_message(command))
			;
		if (running_count == before)
			finish(command, command->pid || status == EXIT_TURRET ? status : -1);
	}
}

void commands_finish(void)
{
	list_for_each(command, &last_words, struct command, link)
		tell_end(command);
	list_for_each(command, &ended, struct command, link)
		command_free(command);
}
