#include "host/record/network.h"

#include <errno.h>

#include "host/network/address.h"
#include "host/record/record.h"

static void add_target(struct text *line, const struct target *to)
{
	line_string(line, "host", to->name[0] ? to->name : address_format(&to->address).text);
	if (to->port)
		line_number(line, "port", to->port);
}

void record_refusal(const struct target *to, const char *protocol, const char *reason)
{
	struct text *line = record_begin(SHARE_REFUSALS, "refused");

	if (!line)
		return;
	add_target(line, to);
	line_string(line, "protocol", protocol);
	line_string(line, "reason", reason);
	record_end();
}

static struct text *begin(const char *event, const struct recorded_connection *connection)
{
	struct text *line = record_begin(SHARE_CONNECTIONS, event);

	if (line) {
		line_number(line, "id", connection->number);
		line_string(line, "direction", connection->incoming ? "in" : "out");
		add_target(line, &connection->to);
	}
	return line;
}

void record_connect(struct recorded_connection *connection, int error)
{
	static uint64_t count;

	connection->number = ++count;
	connection->since = monotonic_now();

	struct text *line = begin("connect", connection);

	if (!line)
		return;
	if (error)
		line_errno(line, "error", error);
	record_end();
}

void record_close(const struct recorded_connection *connection, const struct link_message *last)
{
	struct text *line = begin("close", connection);
	int error = last ? connection->error : ECONNABORTED;

	if (!line)
		return;
	if (last) {
		line_number(line, "sent", last->sent);
		line_number(line, "received", last->received);
	}
	line_seconds(line, "duration", monotonic_now() - connection->since);
	if (error)
		line_errno(line, "error", error);
	record_end();
}

bool record_note(struct link_message *message)
{
	struct text *line = NULL;

	message->words[sizeof(message->words) - 1] = '\0';
	switch (message->type) {
	case LINK_REFUSED:
		record_refusal(&message->to, "tcp", message->words);
		return true;
	case LINK_SECRET_USED:
		line = record_begin(SHARE_SECRETS, "secret");
		if (line) {
			line_string(line, "name", message->words);
			add_target(line, &message->to);
			record_end();
		}
		return true;
	case LINK_NOTES_LOST:
		line = record_begin(SHARE_SECRETS, "lost");
		if (line) {
			line_number(line, "count", message->sent);
			line_errno(line, "error", ENOBUFS);
			record_end();
		}
		return true;
	default:
		return false;
	}
}
