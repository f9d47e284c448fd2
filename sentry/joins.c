/* Host syscalls: recvmsg, sendmsg, close. */
#include "sentry/joins.h"

#include <string.h>

#include "base/alloc.h"
#include "base/screen/mask.h"
#include "sentry/boot.h"
#include "sentry/command.h"
#include "sentry/remote.h"

/* One terminal that nobody reads must not keep the box from ending. */
#define LAST_OUTPUT_PATIENCE_MS 200
#define ARGS_SHOWN_BYTES	KIB

struct join {
	struct list link;
	pid_t pid; /* 0 once it has exited */
	struct message last;
	struct host_watch channel;
	struct stdio stdio;
	struct work closed;
};

struct ending_session {
	struct timer grace;
	pid_t sid;
};

static struct list joins;

static void signal_session(pid_t sid, int signal)
{
	map_for_each(p, &root_pids()->processes, struct process, link) {
		if (p->group->session->sid == sid)
			signal_pid(p->pid, signal);
	}
}

static void on_grace_over(struct timer *timer)
{
	struct ending_session *ending = container_of(timer, struct ending_session, grace);

	signal_session(ending->sid, SIGKILL);
	free(ending);
}

void session_take_signal(pid_t sid, const struct message *message)
{
	signal_session(sid, message->value[0]);
	if (!message->value[2])
		return;

	struct ending_session *ending = alloc(struct ending_session);

	*ending = (struct ending_session){ { .fire = on_grace_over }, sid };
	timer_start(&ending->grace, monotonic_now() + message->value[2] * MILLISECOND);
	signal_session(sid, SIGCONT);
}

static void take_message(struct join *join, const struct message *message)
{
	const int signal = message->value[0];

	if (message->type == MESSAGE_RESIZE)
		stdio_resize(&join->stdio, message);
	if (message->type == MESSAGE_TERMINAL_TAKEN)
		bridge_release_output(&join->stdio.bridge);
	if (message->type != MESSAGE_SIGNAL || !signal_valid(signal) || !join->pid)
		return;
	if (message->value[1] == SIGNAL_TO_SESSION)
		session_take_signal(join->pid, message);
	else if (!stdio_signal(&join->stdio, signal))
		signal_pid(join->pid, signal);
}

static void on_channel(struct host_watch *watch, uint32_t events)
{
	struct join *join = container_of(watch, struct join, channel);
	struct message message;
	int error, none;

	while (!(error = message_receive(watch->fd, &message, &none, false)))
		take_message(join, &message);
	if (error != -EAGAIN && join->pid)
		signal_session(join->pid, SIGKILL);
}

static void on_closed(struct work *work)
{
	struct join *join = container_of(work, struct join, closed);

	/* So that whoever hears of the end finds its changes. A failure is tried again later. */
	mounts_flush();
	message_send(join->channel.fd, join->last, -1);
	host_watch_stop(&join->channel);
	close(join->channel.fd);
	list_remove(&join->link);
	free(join);
}

/* NULL if a descriptor was lost on the way, for want of room. */
static struct boot *receive_command(int channel_fd, int streams[STREAMS_MAX])
{
	for (;;) {
		struct message message;
		scoped_fd int fd = -1;

		if (message_receive(channel_fd, &message, &fd, false) || fd < 0)
			return NULL;
		if (message.type == MESSAGE_COMMAND)
			return boot_decode(fd);
		streams[message.value[0]] = take_fd(&fd);
	}
}

static void name_streams(struct boot *command, const int streams[STREAMS_MAX])
{
	int *const places[] = { &command->stdio[0].fd, &command->stdio[1].fd, &command->stdio[2].fd,
				&command->terminal.input_fd, &command->terminal.output_fd };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (*places[i] >= 0)
			*places[i] = streams[*places[i]];
	}
}

void join_accept(int channel_fd)
{
	int streams[STREAMS_MAX] = { -1, -1, -1, -1, -1 };
	struct boot *command = receive_command(channel_fd, streams);
	struct join *join = alloc(struct join);

	join->channel = (struct host_watch){ channel_fd, on_channel };
	join->stdio.bridge = (struct bridge){ .channel_fd = channel_fd, .is_far = true };
	join->closed.run = on_closed;
	join->last = (struct message){ MESSAGE_EXEC_FAILED, { ENFILE, EXEC_RESOURCES } };
	list_append(&joins, &join->link);
	if (command && !host_watch_start(&join->channel, POLLIN)) {
		name_streams(command, streams);
		join->last = command_start(command, &join->stdio);
	}
	if (command)
		boot_free(command);
	for (int i = 0; i < STREAMS_MAX && !join->stdio.group; i++)
		close_scoped(&streams[i]);
	if (join->last.type == MESSAGE_EXEC_FAILED) {
		stdio_close(&join->stdio, &join->closed);
		return;
	}
	join->pid = join->last.value[0];
	message_send(channel_fd, join->last, -1);
	join->last = (struct message){ MESSAGE_EXITED, { SIGKILL } };
}

void join_exited(pid_t pid, int status)
{
	list_for_each(join, &joins, struct join, link) {
		if (join->pid != pid)
			continue;
		join->pid = 0;
		join->last.value[0] = status;
		stdio_close(&join->stdio, &join->closed);
	}
}

bool joins_running(void)
{
	return !list_empty(&joins);
}

void joins_finish(void)
{
	list_for_each(join, &joins, struct join, link) {
		stdio_finish(&join->stdio, LAST_OUTPUT_PATIENCE_MS);
		message_send(join->channel.fd, join->last, -1);
	}
}

static void describe(struct text *out, struct process *p)
{
	char args[ARGS_SHOWN_BYTES];
	const struct memory *memory = p->memory;
	size_t length = memory ? min(memory->args_end - memory->args_start, sizeof(args)) : 0;

	if (length)
		length = remote_read(p, args, guest_addr_of(memory->args_start), length,
				     REMOTE_PLAINLY);
	if (!length) {
		length = strlen(process_name(p)) + 1;
		memcpy(args, process_name(p), length);
	}

	const struct process_entry entry = {
		.pid = p->pid,
		.parent = p->parent->pid,
		.age = clock_now(CLOCK_BOOTTIME) - p->started,
		.state = process_leader(p) ? task_state_letter(process_leader(p)) : 'Z',
		.args_length = length,
	};

	text_add(out, &entry, sizeof(entry));
	text_add(out, args, length);
}

int processes_describe(void)
{
	scoped_text struct text entries = { 0 };

	map_for_each(p, &root_pids()->processes, struct process, link) {
		if (p->pid != INIT_PID)
			describe(&entries, p);
	}
	return mask_memfd(&entries, (off_t)entries.length);
}
