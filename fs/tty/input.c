/* fs/tty/input.c - what typing does: signals, flow control, line editing and echo.
 * It follows Linux's n_tty. While `line` is full, bytes wait unprocessed in `typed`. */
#include <signal.h>
#include <string.h>

#include "fs/tty/pty.h"

enum erase_unit { ERASE_CHARACTER, ERASE_WORD, ERASE_LINE };

static bool has_input(const struct tty *tty, uint32_t flags)
{
	return (tty->modes.input & flags) == flags;
}

static bool has_local(const struct tty *tty, uint32_t flags)
{
	return (tty->modes.local & flags) == flags;
}

static bool is_char(const struct tty *tty, uint8_t c, int which)
{
	return c != _POSIX_VDISABLE && c == tty->modes.chars[which];
}

static bool is_extended_char(const struct tty *tty, uint8_t c, int which)
{
	return has_local(tty, IEXTEN) && is_char(tty, c, which);
}

static uint8_t byte_at(const struct tty *tty, size_t position)
{
	return tty->line.bytes[position % TTY_LINE_BYTES];
}

static void store(struct tty *tty, uint8_t c, bool ends_line)
{
	struct tty_line *line = &tty->line;

	line->bytes[line->head % TTY_LINE_BYTES] = c;
	line->ends_line[line->head % TTY_LINE_BYTES] = ends_line;
	line->head++;
	if (ends_line)
		line->editable = line->head;
}

/* Echo */

static void echo_string(struct tty *tty, const char *string)
{
	while (*string)
		tty_echo(tty, *string++);
}

static void echo_visibly(struct tty *tty, uint8_t c)
{
	if (has_local(tty, ECHOCTL) && tty_is_control(c) && c != '\t') {
		tty_echo(tty, '^');
		c ^= 0x40;
	}
	tty_echo(tty, c);
}

static void finish_erasing(struct tty *tty)
{
	if (tty->line.erasing)
		tty_echo(tty, '/');
	tty->line.erasing = false;
}

static void echo_typed(struct tty *tty, uint8_t c)
{
	if (!has_local(tty, ECHO))
		return;
	if (tty->line.editable == tty->line.head)
		tty->line_column = tty->column;
	echo_visibly(tty, c);
}

static void reprint(struct tty *tty, uint8_t c)
{
	finish_erasing(tty);
	echo_visibly(tty, c);
	tty_echo(tty, '\n');
	for (size_t at = tty->line.editable; at != tty->line.head; at++)
		echo_visibly(tty, byte_at(tty, at));
}

/* Erasing */

/* For any but a tab. */
static unsigned echo_width(const struct tty *tty, uint8_t c)
{
	if (tty_is_control(c))
		return has_local(tty, ECHOCTL) ? 2 : 0;
	return !tty_is_continuation(tty, c);
}

/* Moves back over a tab that followed what is now the end of the line. */
static void unecho_tab(struct tty *tty)
{
	size_t at = tty->line.head;
	unsigned column = 0;

	for (; at != tty->line.editable && byte_at(tty, at - 1) != '\t'; at--)
		column += echo_width(tty, byte_at(tty, at - 1));
	if (at == tty->line.editable)
		column += tty->line_column;
	for (unsigned left = 8 - column % 8; left; left--)
		tty_echo(tty, '\b');
}

/* Shows that the character from the line's head up to `end` is gone. */
static void unecho(struct tty *tty, size_t end, enum erase_unit unit)
{
	uint8_t c = byte_at(tty, tty->line.head);

	if (has_local(tty, ECHOPRT)) {
		if (!tty->line.erasing)
			tty_echo(tty, '\\');
		tty->line.erasing = true;
		for (size_t at = tty->line.head; at != end; at++)
			echo_visibly(tty, byte_at(tty, at));
	} else if (unit == ERASE_CHARACTER && !has_local(tty, ECHOE)) {
		echo_visibly(tty, tty->modes.chars[VERASE]);
	} else if (c == '\t') {
		unecho_tab(tty);
	} else {
		for (unsigned left = echo_width(tty, c); left; left--)
			echo_string(tty, "\b \b");
	}
}

/* Linux counts the letters of Latin-1, and so most first bytes of UTF-8. */
static bool is_word_byte(uint8_t c)
{
	uint8_t lower = c | 0x20;

	return c == '_' || (c >= '0' && c <= '9') || (lower >= 'a' && lower <= 'z') ||
	       (c >= 0xc0 && c != 0xd7 && c != 0xf7);
}

static void erase(struct tty *tty, enum erase_unit unit)
{
	struct tty_line *line = &tty->line;
	bool in_word = false;

	while (line->head != line->editable) {
		size_t end = line->head, start = end - 1;

		while (start != line->editable && tty_is_continuation(tty, byte_at(tty, start)))
			start--;

		uint8_t c = byte_at(tty, start);

		if (tty_is_continuation(tty, c) ||
		    (unit == ERASE_WORD && in_word && !is_word_byte(c)))
			break;
		in_word = is_word_byte(c);
		line->head = start;
		if (has_local(tty, ECHO))
			unecho(tty, end, unit);
		if (unit == ERASE_CHARACTER)
			break;
	}
	if (line->head == line->editable && has_local(tty, ECHO))
		finish_erasing(tty);
}

static void kill_line(struct tty *tty, uint8_t c)
{
	if (has_local(tty, ECHO | ECHOK | ECHOKE | ECHOE)) {
		erase(tty, ERASE_LINE);
		return;
	}
	if (tty->line.head != tty->line.editable && has_local(tty, ECHO)) {
		finish_erasing(tty);
		echo_visibly(tty, c);
		if (has_local(tty, ECHOK))
			tty_echo(tty, '\n');
	}
	tty->line.head = tty->line.editable;
}

/* Special characters. Each of these returns whether `c` was one of its own. */

static bool take_editing(struct tty *tty, uint8_t c)
{
	if (is_char(tty, c, VERASE)) {
		erase(tty, ERASE_CHARACTER);
	} else if (is_extended_char(tty, c, VWERASE)) {
		erase(tty, ERASE_WORD);
	} else if (is_char(tty, c, VKILL)) {
		kill_line(tty, c);
	} else if (is_extended_char(tty, c, VLNEXT)) {
		tty->line.quoting = true;
		if (has_local(tty, ECHO))
			finish_erasing(tty);
		if (has_local(tty, ECHO | ECHOCTL))
			echo_string(tty, "^\b");
	} else if (is_extended_char(tty, c, VREPRINT) && has_local(tty, ECHO)) {
		reprint(tty, c);
	} else {
		return false;
	}
	return true;
}

static bool take_line_end(struct tty *tty, uint8_t c)
{
	if (c == '\n') {
		if (tty->modes.local & (ECHO | ECHONL))
			tty_echo(tty, c);
	} else if (is_char(tty, c, VEOF)) {
		c = '\0';
	} else if (is_char(tty, c, VEOL) || is_extended_char(tty, c, VEOL2)) {
		echo_typed(tty, c);
	} else {
		return false;
	}
	store(tty, c, true);
	return true;
}

static bool take_flow_control(struct tty *tty, uint8_t c, bool obey)
{
	bool start = is_char(tty, c, VSTART);

	if (!has_input(tty, IXON) || !(start || is_char(tty, c, VSTOP)))
		return false;
	if (obey && start)
		tty_start_output(tty);
	else if (obey)
		tty_stop_output(tty);
	return true;
}

static void empty_line(struct tty *tty)
{
	struct tty_line *line = &tty->line;

	line->tail = line->editable = line->head;
	line->quoting = line->erasing = false;
	tty_report(tty, TIOCPKT_FLUSHREAD, 0);
}

static bool take_signal(struct tty *tty, uint8_t c)
{
	if (!has_local(tty, ISIG))
		return false;
	if (is_char(tty, c, VINTR))
		tty_signal_foreground(tty, SIGINT);
	else if (is_char(tty, c, VQUIT))
		tty_signal_foreground(tty, SIGQUIT);
	else if (is_char(tty, c, VSUSP))
		tty_signal_foreground(tty, SIGTSTP);
	else
		return false;

	if (!has_local(tty, NOFLSH)) {
		tty_flush_output(tty);
		empty_line(tty);
	}
	if (has_input(tty, IXON))
		tty_start_output(tty);
	if (has_local(tty, ECHO))
		echo_visibly(tty, c);
	return true;
}

static void receive(struct tty *tty, uint8_t c)
{
	bool quoted = tty->line.quoting;

	tty->line.quoting = false;
	if (has_input(tty, ISTRIP))
		c &= 0x7f;
	if (has_input(tty, IUCLC) && has_local(tty, IEXTEN) && c >= 'A' && c <= 'Z')
		c += 'a' - 'A';
	if (has_local(tty, EXTPROC)) {
		store(tty, c, false);
		return;
	}
	if (!quoted && (take_flow_control(tty, c, !tty->scanned) || take_signal(tty, c)))
		return;
	if (has_input(tty, IXON | IXANY))
		tty_start_output(tty);

	bool from_return = !quoted && c == '\r' && has_input(tty, ICRNL);

	if (!quoted && c == '\r' && has_input(tty, IGNCR))
		return;
	if (from_return)
		c = '\n';
	else if (!quoted && c == '\n' && has_input(tty, INLCR))
		c = '\r';
	if (!quoted && tty_canonical(tty) && (take_editing(tty, c) || take_line_end(tty, c)))
		return;

	if (has_local(tty, ECHO))
		finish_erasing(tty);
	if (from_return && has_local(tty, ECHO))
		tty_echo(tty, c);
	else
		echo_typed(tty, c);
	store(tty, c, false);
}

/* One overlong line cannot be waited out, so its last byte keeps giving way to the next. */
static bool make_room(struct tty *tty)
{
	struct tty_line *line = &tty->line;
	size_t used = line->head - line->tail;

	if (used < TTY_LINE_BYTES - 1)
		return true;
	if (!tty_canonical(tty) || line->editable != line->tail)
		return false;
	if (used == TTY_LINE_BYTES)
		line->head--;
	return true;
}

void tty_process_input(struct tty *tty)
{
	struct tty_queue *typed = &tty->typed;
	size_t waiting = typed->length;

	while (typed->length && make_room(tty)) {
		receive(tty, *tty_queue_front(typed));
		tty_queue_drop(typed, 1);
		tty->scanned -= tty->scanned > 0;
		tty->echoed -= tty->echoed > 0;
	}
	/* A program that is not reading may well be waiting for VSTART. */
	for (; tty->scanned < typed->length; tty->scanned++)
		take_flow_control(tty, tty_queue_front(typed)[tty->scanned], true);
	if (typed->length == waiting)
		return;

	tty->line.last_arrival = monotonic_now();
	tty_release_echo(tty);
	if (!tty_canonical(tty) || tty->line.editable != tty->line.tail)
		wake_up(&tty->slave_waiters, POLLIN | POLLRDNORM);
	wake_up(&tty->master_waiters, POLLOUT | POLLWRNORM);
}

void tty_type(struct tty *tty, const void *bytes, size_t length)
{
	tty_queue_add(&tty->typed, bytes, length);
	tty_process_input(tty);
}

void tty_flush_typed(struct tty *tty)
{
	tty_queue_drop(&tty->typed, tty->typed.length);
	tty->scanned = tty->echoed = 0;
	wake_up(&tty->master_waiters, POLLOUT | POLLWRNORM);
}

void tty_flush_input(struct tty *tty)
{
	tty_flush_typed(tty);
	empty_line(tty);
}

/* What is waiting loses its line ends, and in canonical mode becomes one finished line. */
void tty_reframe_input(struct tty *tty)
{
	struct tty_line *line = &tty->line;

	memset(line->ends_line, 0, sizeof(line->ends_line));
	line->quoting = line->erasing = false;
	line->editable = line->tail;
	if (tty_canonical(tty) && line->head != line->tail) {
		line->ends_line[(line->head - 1) % TTY_LINE_BYTES] = true;
		line->editable = line->head;
	}
}
