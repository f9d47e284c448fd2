/* fs/tty/output.c - the way from slave to master: output processing, echo and flow control. */
#include <string.h>

#include "fs/tty/pty.h"

enum { TAB_WIDTH = 8 };

void tty_queue_add(struct tty_queue *queue, const void *bytes, size_t length)
{
	if (length > TTY_QUEUE_BYTES - queue->length)
		return;
	if (queue->start + queue->length + length > TTY_QUEUE_BYTES) {
		memmove(queue->bytes, tty_queue_front(queue), queue->length);
		queue->start = 0;
	}
	memcpy(tty_queue_front(queue) + queue->length, bytes, length);
	queue->length += length;
}

void tty_queue_drop(struct tty_queue *queue, size_t length)
{
	queue->length -= length;
	queue->start = queue->length ? queue->start + length : 0;
}

static void put(struct tty *tty, uint8_t c)
{
	tty_queue_add(&tty->output, &c, 1);
}

static void put_newline(struct tty *tty)
{
	if (tty->modes.output & (ONLRET | ONLCR))
		tty->column = 0;
	tty->line_column = tty->column;
	if (tty->modes.output & ONLCR)
		put(tty, '\r');
	put(tty, '\n');
}

static void put_return(struct tty *tty)
{
	uint32_t flags = tty->modes.output;

	if ((flags & ONOCR) && !tty->column)
		return;
	if (!(flags & OCRNL) || (flags & ONLRET))
		tty->line_column = tty->column = 0;
	put(tty, flags & OCRNL ? '\n' : '\r');
}

static void put_tab(struct tty *tty)
{
	unsigned width = TAB_WIDTH - tty->column % TAB_WIDTH;

	tty->column += width;
	if ((tty->modes.output & TABDLY) == XTABS)
		tty_queue_add(&tty->output, "        ", width);
	else
		put(tty, '\t');
}

static void put_processed(struct tty *tty, uint8_t c)
{
	if (c == '\n') {
		put_newline(tty);
	} else if (c == '\r') {
		put_return(tty);
	} else if (c == '\t') {
		put_tab(tty);
	} else {
		if (c == '\b' && tty->column)
			tty->column--;
		if (!tty_is_control(c) && !tty_is_continuation(tty, c))
			tty->column++;
		if ((tty->modes.output & OLCUC) && c >= 'a' && c <= 'z')
			c -= 'a' - 'A';
		put(tty, c);
	}
}

bool tty_output_has_room(const struct tty *tty)
{
	return !tty->stopped && tty_queue_room(&tty->output);
}

/* Returns how many of `bytes` it took. */
static size_t put_some(struct tty *tty, const uint8_t *bytes, size_t length)
{
	size_t done = 0;

	if (!(tty->modes.output & OPOST)) {
		tty_queue_add(&tty->output, bytes, length);
		return length;
	}
	while (done < length && tty_queue_room(&tty->output))
		put_processed(tty, bytes[done++]);
	return done;
}

ssize_t tty_write(struct tty *tty, struct io *io)
{
	uint8_t bytes[TTY_QUEUE_LIMIT];
	struct io ahead = *io;

	if (!io->left)
		return 0;
	if (!tty_output_has_room(tty))
		return -EAGAIN;

	ssize_t got = io_copy_in(&ahead, bytes, tty_queue_room(&tty->output));

	if (got < 0)
		return got;

	size_t done = put_some(tty, bytes, got);

	io_skip(io, done);
	wake_up(&tty->master_waiters, POLLIN | POLLRDNORM);
	return (ssize_t)done;
}

void tty_echo(struct tty *tty, uint8_t c)
{
	size_t before = tty->output.length;

	if (!tty->held_echo)
		tty->shown_column = tty->column;
	if (tty->modes.output & OPOST)
		put_processed(tty, c);
	else
		put(tty, c);
	if (tty->echoed)
		tty->output.length = before;
	tty->held_echo += tty->output.length - before;
}

void tty_release_echo(struct tty *tty)
{
	if (tty->stopped || !tty->held_echo)
		return;
	tty->held_echo = 0;
	wake_up(&tty->master_waiters, POLLIN | POLLRDNORM);
}

void tty_send_urgent(struct tty *tty, uint8_t c)
{
	if (tty->output.length == TTY_QUEUE_BYTES)
		return;
	put(tty, c);

	uint8_t *place = tty_queue_front(&tty->output) + tty_output_length(tty) - 1;

	memmove(place + 1, place, tty->held_echo);
	*place = c;
	wake_up(&tty->master_waiters, POLLIN | POLLRDNORM);
}

size_t tty_output_length(const struct tty *tty)
{
	return tty->output.length - tty->held_echo;
}

void tty_output_taken(struct tty *tty, size_t length)
{
	tty_queue_drop(&tty->output, length);
	if (tty_output_has_room(tty))
		wake_up(&tty->slave_waiters, POLLOUT | POLLWRNORM);
}

/* On Linux the first line buffer's worth has reached the master, and no flush takes it back. */
void tty_flush_output(struct tty *tty)
{
	tty->output.length = min(tty_output_length(tty), (size_t)TTY_LINE_BYTES - 1);
	if (tty->held_echo)
		tty->column = tty->shown_column;
	tty->held_echo = 0;
	tty_report(tty, TIOCPKT_FLUSHWRITE, 0);
	wake_up(&tty->slave_waiters, POLLOUT | POLLWRNORM);
}

void tty_stop_output(struct tty *tty)
{
	if (tty->stopped)
		return;
	tty->stopped = true;
	tty_report(tty, TIOCPKT_STOP, TIOCPKT_START);
}

void tty_start_output(struct tty *tty)
{
	if (!tty->stopped || tty->suspended)
		return;
	tty->stopped = false;
	tty_release_echo(tty);
	tty_report(tty, TIOCPKT_START, TIOCPKT_STOP);
	wake_up(&tty->slave_waiters, POLLOUT | POLLWRNORM);
}
