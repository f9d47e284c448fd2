/* sentry/stdio.c - a command's standard streams, and the signals of the user's terminal. */
#include "sentry/stdio.h"

#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "fs/tty/pty.h"

static struct file *open_stream(struct stdio *stdio, struct task *t, const struct boot *boot,
				int number)
{
	const struct boot_stdio *stream = &boot->stdio[number];
	const int mode = number ? O_WRONLY : O_RDONLY;
	struct file *file = NULL;

	switch (stream->kind) {
	case STDIO_CLOSED:
		break;
	case STDIO_NULL:
		return vfs_open(t, AT_FDCWD, "/dev/null", mode, 0, &file) ? NULL : file;
	case STDIO_PIPE:
		file = host_pipe_file(stream->fd, mode, task_creds(t));
		stdio->pipes[number] = inode_get(file->inode);
		break;
	case STDIO_FILE:
		stdio->input_file = host_regular_file(stream->fd, task_creds(t));
		return file_get(stdio->input_file);
	case STDIO_TERMINAL:
		file = bridge_open(&stdio->bridge, t, &boot->terminal);
		if (!file) {
			close(boot->terminal.input_fd);
			close(boot->terminal.output_fd);
		}
	}
	return file;
}

/* The first of the streams that are one open file with stream `number`. */
static int first_alike(const struct boot *boot, int number)
{
	const struct boot_stdio *stream = &boot->stdio[number];

	for (int i = 0; i < number && stream->kind != STDIO_NULL; i++) {
		if (boot->stdio[i].kind == stream->kind && boot->stdio[i].fd == stream->fd)
			return i;
	}
	return number;
}

int stdio_attach(struct stdio *stdio, struct task *t, const struct boot *boot)
{
	int error = 0;

	stdio->group = task_pgid(t);
	for (int number = 0; number < 3; number++) {
		if (boot->stdio[number].kind == STDIO_CLOSED)
			continue;

		int first = first_alike(boot, number);
		scoped_file struct file *file =
			first < number ? fd_get(t, first) : open_stream(stdio, t, boot, number);

		if (!file || fd_install_at(t, file, number, false) < 0)
			error = -ENFILE;
	}
	return error;
}

void stdio_resize(struct stdio *stdio, const struct message *message)
{
	uint32_t cells = message->value[0], pixels = message->value[1];
	struct winsize size = { .ws_row = cells & 0xffff,
				.ws_col = cells >> 16,
				.ws_ypixel = pixels & 0xffff,
				.ws_xpixel = pixels >> 16 };

	if (stdio->bridge.tty)
		tty_resize(stdio->bridge.tty, size);
}

bool stdio_signal(struct stdio *stdio, int signal)
{
	struct tty *tty = stdio->bridge.tty;

	switch (signal) {
	case SIGINT:
	case SIGQUIT:
		if (!tty || !tty->foreground)
			return false;
		tty_signal_foreground(tty, signal);
		return true;
	case SIGTSTP:
		/* The command's shell is outside the box, so in here its group is an orphan, which
		 * SIGTSTP would not stop. */
		signal_pgid(stdio->group, SIGSTOP);
		return true;
	case SIGCONT:
		signal_pgid(stdio->group, SIGCONT);
		return true;
	default:
		return false;
	}
}

static void finish_input(struct stdio *stdio)
{
	if (!stdio->input_file)
		return;
	host_regular_file_finish(stdio->input_file);
	file_put(take(stdio->input_file));
}

void stdio_close(struct stdio *stdio, struct work *closed)
{
	finish_input(stdio);
	for (int number = 0; number < 3; number++) {
		if (!stdio->pipes[number])
			continue;
		host_pipe_cut(stdio->pipes[number]);
		inode_put(take(stdio->pipes[number]));
	}
	bridge_close(&stdio->bridge, closed);
}

void stdio_finish(struct stdio *stdio, int patience)
{
	finish_input(stdio);
	bridge_finish(&stdio->bridge, patience);
}
