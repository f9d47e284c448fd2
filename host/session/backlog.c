/* host/session/backlog.c - the streams of a detached command, kept for `turret attach`.
 * The command never waits for a reader. Only its latest output is kept, and a reader that falls
 * behind is told that it has missed some. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/session/private.h"

#define KEPT_BYTES  (256 * KIB)
#define PIECE_BYTES (32 * KIB)

/* Output of one stream, without a break. */
struct piece {
	struct list link;
	uint64_t start; /* among all of the command's output */
	int stream;
	struct text bytes;
};

struct source {
	struct watch pipe;
	struct backlog *backlog;
};

struct backlog {
	struct command *command;
	struct source sources[2]; /* standard output or the terminal, and standard error */
	int keyboard_fd;
	bool terminal, closed;
	struct list pieces, readers;
	uint64_t end;
	size_t size;
};

struct backlog *backlog_new(struct command *command)
{
	struct backlog *backlog = alloc(struct backlog);

	backlog->command = command;
	backlog->keyboard_fd = -1;
	for (int i = 0; i < 2; i++)
		backlog->sources[i] = (struct source){ { .fd = -1 }, backlog };
	return backlog;
}

static void drop_piece(struct backlog *backlog, struct piece *piece)
{
	backlog->size -= sizeof(*piece) + piece->bytes.length;
	list_remove(&piece->link);
	text_free(&piece->bytes);
	free(piece);
}

static void keep(struct backlog *backlog, int stream, const char *bytes, size_t length)
{
	struct piece *piece = list_last(&backlog->pieces, struct piece, link);

	if (!piece || piece->stream != stream || piece->bytes.length + length > PIECE_BYTES) {
		piece = alloc(struct piece);
		piece->start = backlog->end;
		piece->stream = stream;
		list_append(&backlog->pieces, &piece->link);
		backlog->size += sizeof(*piece);
	}
	text_add(&piece->bytes, bytes, length);
	backlog->end += length;
	backlog->size += length;
	list_for_each(oldest, &backlog->pieces, struct piece, link) {
		if (backlog->size <= KEPT_BYTES)
			break;
		drop_piece(backlog, oldest);
	}
}

/* False if there is nothing new for the reader, or it has no room. */
static bool send_output(struct backlog *backlog, struct client *reader)
{
	list_for_each(piece, &backlog->pieces, struct piece, link) {
		if (piece->start + piece->bytes.length <= reader->read_up_to)
			continue;

		const size_t seen = reader->read_up_to - min(reader->read_up_to, piece->start);
		const struct session_packet packet = {
			.type = SESSION_OUTPUT,
			.value = { piece->stream, reader->read_up_to < piece->start },
			.body = { piece->bytes.bytes + seen, piece->bytes.length - seen },
		};

		reader->read_up_to = piece->start + piece->bytes.length;
		return client_send(reader, &packet);
	}
	return false;
}

static void dismiss(struct backlog *backlog, struct client *reader)
{
	client_tell(reader, SESSION_ENDED, backlog->command->status, backlog->command->timed_out);
	list_remove(&reader->attached);
	reader->command = NULL;
}

static void answer(struct backlog *backlog, struct client *reader)
{
	if (!reader->reading)
		return;
	reader->reading = !send_output(backlog, reader);
	if (reader->reading && backlog->closed)
		dismiss(backlog, reader);
}

static void answer_all(struct backlog *backlog)
{
	list_for_each(reader, &backlog->readers, struct client, attached)
		answer(backlog, reader);
}

/* Returns whether there was any. */
static bool take_output(struct source *source)
{
	char chunk[PIECE_BYTES];
	ssize_t got = read(source->pipe.fd, chunk, sizeof(chunk));

	if (got > 0)
		keep(source->backlog, 1 + (int)(source - source->backlog->sources), chunk, got);
	else if (!got || errno != EAGAIN)
		watch_stop(&source->pipe);
	return got > 0;
}

static void on_output(struct watch *watch)
{
	struct source *source = container_of(watch, struct source, pipe);

	if (take_output(source))
		answer_all(source->backlog);
}

/* Each of these two returns the sentry's end, or a negative errno. */
static int open_source(struct source *source)
{
	int ends[2];

	if (pipe2(ends, O_NONBLOCK | O_CLOEXEC))
		return -errno;

	scoped_fd int far = ends[1];

	return watch_start(&source->pipe, ends[0], on_output) ?: take_fd(&far);
}

static int open_keyboard(struct backlog *backlog)
{
	const uint32_t echoed = 0;
	int ends[2];

	if (pipe2(ends, O_NONBLOCK | O_CLOEXEC))
		return -errno;
	backlog->keyboard_fd = ends[1];
	backlog_type(backlog, &(struct text){ (char *)&echoed, sizeof(echoed), 0 });
	return ends[0];
}

int backlog_connect(struct backlog *backlog, bool terminal, struct boot *command)
{
	scoped_fd int output = open_source(&backlog->sources[0]);
	scoped_fd int other = terminal ? open_keyboard(backlog) : open_source(&backlog->sources[1]);

	if (output < 0 || other < 0)
		return min(output, other);
	backlog->terminal = terminal;
	for (int i = 0; i < 3; i++)
		command->stdio[i] =
			(struct boot_stdio){ terminal ? STDIO_TERMINAL : STDIO_NULL, -1 };
	if (terminal) {
		command->terminal.output_fd = take_fd(&output);
		command->terminal.input_fd = take_fd(&other);
	} else {
		command->stdio[1] = (struct boot_stdio){ STDIO_PIPE, take_fd(&output) };
		command->stdio[2] = (struct boot_stdio){ STDIO_PIPE, take_fd(&other) };
	}
	return 0;
}

bool backlog_has_terminal(const struct backlog *backlog)
{
	return backlog->terminal;
}

void backlog_attach(struct backlog *backlog, struct client *client)
{
	client->read_up_to = 0;
	client->reading = false;
	list_append(&backlog->readers, &client->attached);
}

void backlog_read(struct client *client)
{
	if (!list_linked(&client->attached)) {
		client_refuse(client, "no command is attached");
		return;
	}
	client->reading = true;
	answer(client->command->backlog, client);
}

/* As at a terminal, what is typed beyond the room for it is lost. */
void backlog_type(struct backlog *backlog, const struct text *keys)
{
	if (backlog->keyboard_fd >= 0 &&
	    write(backlog->keyboard_fd, keys->bytes, keys->length) < 0 && errno == EPIPE)
		close(take_fd(&backlog->keyboard_fd));
}

static void close_streams(struct backlog *backlog)
{
	watch_stop(&backlog->sources[0].pipe);
	watch_stop(&backlog->sources[1].pipe);
	close_scoped(&backlog->keyboard_fd);
	backlog->keyboard_fd = -1;
}

void backlog_close(struct backlog *backlog)
{
	/* An honest sentry has left no more than a pipe holds. */
	for (int i = 0; i < 2; i++) {
		for (size_t taken = 0; taken < KEPT_BYTES && take_output(&backlog->sources[i]);)
			taken += PIECE_BYTES;
	}
	close_streams(backlog);
	backlog->closed = true;
	answer_all(backlog);
}

bool backlog_has_readers(const struct backlog *backlog)
{
	return !list_empty(&backlog->readers);
}

void backlog_free(struct backlog *backlog)
{
	list_for_each(reader, &backlog->readers, struct client, attached) {
		while (send_output(backlog, reader))
			;
		dismiss(backlog, reader);
	}
	list_for_each(piece, &backlog->pieces, struct piece, link)
		drop_piece(backlog, piece);
	close_streams(backlog);
	free(backlog);
}
