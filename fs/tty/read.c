/* fs/tty/read.c - reading from the slave: by lines, or as VMIN and VTIME say.
 * A read that waits for more leaves what has come in the buffer, so it keeps no state. */
#include "fs/tty/pty.h"

static bool is_end_of_file(const struct tty_line *line, size_t position)
{
	return line->ends_line[position % TTY_LINE_BYTES] &&
	       !line->bytes[position % TTY_LINE_BYTES];
}

size_t tty_readable_bytes(const struct tty *tty)
{
	const struct tty_line *line = &tty->line;
	size_t count = 0;

	if (!tty_canonical(tty))
		return line->head - line->tail;
	for (size_t at = line->tail; at != line->editable; at++)
		count += !is_end_of_file(line, at);
	return count;
}

bool tty_input_ready(const struct tty *tty)
{
	const uint8_t *chars = tty->modes.chars;

	if (tty_canonical(tty))
		return tty->line.editable != tty->line.tail;
	return tty_readable_bytes(tty) >= (chars[VMIN] && !chars[VTIME] ? chars[VMIN] : 1U);
}

static ssize_t take_bytes(struct tty_line *line, struct io *io, size_t length)
{
	uint8_t bytes[TTY_LINE_BYTES];

	for (size_t i = 0; i < length; i++)
		bytes[i] = line->bytes[(line->tail + i) % TTY_LINE_BYTES];

	ssize_t copied = io_copy_out(io, bytes, length);

	if (copied > 0)
		line->tail += copied;
	return copied;
}

static ssize_t take_line(struct tty_line *line, struct io *io)
{
	size_t last = line->tail;

	while (!line->ends_line[last % TTY_LINE_BYTES])
		last++;

	bool end_of_file = is_end_of_file(line, last);
	ssize_t copied = take_bytes(line, io, last - line->tail + !end_of_file);

	if (end_of_file && line->tail == last)
		line->tail++;
	return copied;
}

/* When a read outside canonical mode returns with what there is: 0 for now, or NEVER. */
static nanos raw_deadline(struct tty *tty, struct io *io)
{
	size_t minimum = tty->modes.chars[VMIN], have = tty_readable_bytes(tty);
	nanos timeout = tty->modes.chars[VTIME] * SECOND / 10;

	if (have && (have >= min(minimum, io->left) || task_signal_pending(io->task)))
		return 0;
	if (!timeout)
		return minimum ? NEVER : 0;

	nanos deadline = call_deadline(io->task, timeout);

	if (minimum)
		deadline = have ? max(deadline, tty->line.last_arrival + timeout) : NEVER;
	return deadline > monotonic_now() ? deadline : 0;
}

static ssize_t wait_for_input(struct tty *tty, struct task *t, nanos deadline)
{
	task_wait_on(t, &tty->slave_waiters, POLLIN);
	if (deadline != NEVER)
		task_wait_until(t, deadline);
	return task_park(t, -ERESTARTSYS);
}

ssize_t tty_read(struct tty *tty, struct io *io, bool blocking)
{
	ssize_t copied;

	if (!io->left)
		return 0;
	if (tty_canonical(tty)) {
		if (!tty_input_ready(tty))
			return blocking ? wait_for_input(tty, io->task, NEVER) : -EAGAIN;
		copied = take_line(&tty->line, io);
	} else {
		nanos deadline = raw_deadline(tty, io);
		size_t have = tty_readable_bytes(tty);

		if (deadline && blocking)
			return wait_for_input(tty, io->task, deadline);
		if (deadline && !have)
			return -EAGAIN;
		copied = take_bytes(&tty->line, io, have);
	}
	tty_process_input(tty);
	return copied;
}
