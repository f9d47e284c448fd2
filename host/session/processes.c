/* host/session/processes.c - the list of a box's processes, which is the sentry's word. */
#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/screen/mask.h"
#include "host/session/private.h"

#define LIST_MAX_BYTES (8 * MIB)

static struct list askers;
static int frozen_fd = -1;
static bool asked;

static const char *kind_of(pid_t pid)
{
	const struct command *command = commands_find(pid);

	if (command)
		return command->backlog ? "detached" : "command";
	return keeper.first_runs && pid == FIRST_PID ? "command" : "child";
}

static void describe(struct text *body, const struct process_entry *entry, const char *args)
{
	field_add(body, "process", "%d %d %c %s %jd", entry->pid, entry->parent,
		  entry->state < 0x80 && isalpha((int)entry->state) ? (char)entry->state : '?',
		  kind_of(entry->pid), (intmax_t)entry->age);
	for (size_t at = 0, length; at < entry->args_length; at += length + 1) {
		length = strnlen(args + at, entry->args_length - at);
		field_add(body, "arg", "%.*s", (int)length, args + at);
	}
}

static void answer_all(int fd)
{
	scoped_text struct text list = { 0 }, body = { 0 };
	struct process_entry entry;

	if (list_empty(&askers))
		return;
	/* Only a memfd has seals to ask about, and reading one never waits. */
	if (fcntl(fd, F_GET_SEALS) < 0 || mask_read(fd, LIST_MAX_BYTES, &list))
		list.length = 0;
	for (size_t at = 0; list.length - at >= sizeof(entry); at += entry.args_length) {
		memcpy(&entry, list.bytes + at, sizeof(entry));
		at += sizeof(entry);
		if (entry.args_length > list.length - at || body.length > LIST_MAX_BYTES)
			break;
		describe(&body, &entry, list.bytes + at);
	}
	commands_describe_ended(&body);
	for (struct client *client; (client = client_dequeue(&askers));)
		client_done(client, &body);
}

void processes_request(struct client *client)
{
	client_enqueue(client, &askers);
	if (frozen_fd >= 0)
		answer_all(frozen_fd);
	else if (!asked)
		asked = !message_send(keeper.channel_fd,
				      (struct message){ .type = MESSAGE_PROCESSES }, -1);
}

bool processes_take_answer(int fd)
{
	const bool was_due = asked;

	asked = false;
	answer_all(fd);
	close_scoped(&fd);
	return was_due;
}

void processes_stand_in(int fd)
{
	close_scoped(&frozen_fd);
	frozen_fd = fd;
	if (fd >= 0)
		answer_all(fd);
}
