/* sentry/stdio_terminal.c - the master of a command's terminal: two pipes to the relay.
 * Neither side is read unless the other has room. When the relay closes either, the terminal
 * hangs up. Host syscalls: read, write, close. */
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/loop.h"
#include "fs/tty/pty.h"
#include "sentry/stdio.h"

/* These two return false once the relay has gone. */

static bool pump_input(struct bridge *bridge)
{
	struct tty *tty = bridge->tty;
	uint8_t bytes[TTY_QUEUE_LIMIT];
	uint32_t echoed = 0;

	if (!bridge->may_read || !tty_queue_room(&tty->typed))
		return true;

	ssize_t got = bridge->has_count ? read(bridge->input.fd, bytes, tty_queue_room(&tty->typed))
					: read(bridge->input.fd, &echoed, sizeof(echoed));

	if (got <= 0) {
		bridge->may_read = false;
		return got && errno == EAGAIN;
	}
	if (bridge->has_count)
		tty_type(tty, bytes, got);
	else
		tty->echoed = echoed;
	bridge->has_count = true;
	work_queue(&bridge->pump);
	return true;
}

/* Each write is atomic and keeps a return with its newline, as the relay may have to drop it. */
static bool pump_output(struct bridge *bridge)
{
	struct tty *tty = bridge->tty;

	for (size_t length; (length = min(tty_output_length(tty), bridge->left));) {
		const uint8_t *bytes = tty_queue_front(&tty->output);

		if (length > PIPE_BUF)
			length = PIPE_BUF - (bytes[PIPE_BUF - 1] == '\r');
		if (write(bridge->output.fd, bytes, length) < 0)
			return errno == EAGAIN;
		bridge->left -= length;
		tty_output_taken(tty, length);
	}
	return true;
}

static void hang_up(struct bridge *bridge)
{
	struct tty *tty = take(bridge->tty);

	host_watch_stop(&bridge->input);
	host_watch_stop(&bridge->output);
	close(bridge->input.fd);
	close(bridge->output.fd);
	waiter_remove(&bridge->waiter);
	work_cancel(&bridge->pump);
	tty->wanted = tty->changed = NULL;
	tty_close_master(tty);
	if (bridge->closed)
		work_queue(bridge->closed);
}

static void pump(struct work *work)
{
	struct bridge *bridge = container_of(work, struct bridge, pump);

	if (bridge->closed) {
		if (!pump_output(bridge) || !bridge->left || !tty_output_length(bridge->tty))
			hang_up(bridge);
	} else if (!pump_input(bridge) || (!bridge->output_held && !pump_output(bridge))) {
		hang_up(bridge);
	}
}

static void input_changed(struct host_watch *watch, uint32_t events)
{
	struct bridge *bridge = container_of(watch, struct bridge, input);

	bridge->may_read = true;
	work_queue(&bridge->pump);
}

static void output_changed(struct host_watch *watch, uint32_t events)
{
	work_queue(&container_of(watch, struct bridge, output)->pump);
}

static void terminal_changed(struct waiter *waiter, uint32_t events)
{
	work_queue(&container_of(waiter, struct bridge, waiter)->pump);
}

static void terminal_wanted(struct tty *tty)
{
	struct bridge *bridge = tty->listener;

	bridge->output_held = bridge->is_far;
	message_send(bridge->channel_fd, (struct message){ .type = MESSAGE_TERMINAL_WANTED }, -1);
}

/* Full-screen programs restore the modes for a moment and then draw on, so the screen is a job's
 * until another has the foreground. */
static void note_who_draws(struct tty *tty)
{
	struct bridge *bridge = tty->listener;
	pid_t before = bridge->drawing_group;

	if (!(tty->modes.local & ICANON))
		bridge->drawing_group = tty->foreground;
	else if (tty->foreground != before)
		bridge->drawing_group = 0;
	if (!before != !bridge->drawing_group)
		message_send(bridge->channel_fd,
			     (struct message){ MESSAGE_TERMINAL_KEYS, { !before } }, -1);
}

static struct tty_modes modes_from_host(const struct termios *host)
{
	struct tty_modes modes = { .input = host->c_iflag,
				   .output = host->c_oflag,
				   .control = host->c_cflag,
				   .local = host->c_lflag };

	memcpy(modes.chars, host->c_cc, sizeof(modes.chars));
	return modes;
}

struct file *bridge_open(struct bridge *bridge, struct task *t,
			 const struct boot_terminal *terminal)
{
	struct tty *tty = tty_new(task_creds(t)->uid.fs);
	struct file *file;

	if (!tty)
		return NULL;
	tty_set_modes(tty, modes_from_host(&terminal->modes));
	tty->size = terminal->size;
	tty->locked = false;
	tty->wanted = terminal_wanted;
	tty->changed = note_who_draws;
	tty->listener = bridge;

	bridge->tty = tty;
	bridge->left = SIZE_MAX;
	bridge->input = (struct host_watch){ .fd = terminal->input_fd, .ready = input_changed };
	bridge->output = (struct host_watch){ .fd = terminal->output_fd, .ready = output_changed };
	bridge->waiter = (struct waiter){ .events = POLLIN | POLLOUT, .wake = terminal_changed };
	bridge->pump.run = pump;
	wait_queue_add(&tty->master_waiters, &bridge->waiter);
	if (host_watch_start(&bridge->input, POLLIN) ||
	    host_watch_start(&bridge->output, POLLOUT) || tty_open_peer(t, tty, O_RDWR, &file))
		die("cannot set up the box's terminal");
	return file;
}

void bridge_release_output(struct bridge *bridge)
{
	bridge->output_held = false;
	if (bridge->tty)
		work_queue(&bridge->pump);
}

void bridge_close(struct bridge *bridge, struct work *closed)
{
	bridge->closed = closed;
	if (bridge->tty)
		bridge->left = tty_output_length(bridge->tty);
	work_queue(bridge->tty ? &bridge->pump : closed);
}

void bridge_finish(struct bridge *bridge, int patience)
{
	while (bridge->tty && pump_output(bridge) && bridge->left &&
	       tty_output_length(bridge->tty)) {
		if (!host_poll(bridge->output.fd, POLLOUT, patience) && patience >= 0)
			return;
	}
}
