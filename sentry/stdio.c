/* sentry/stdio.c - the command's standard streams, and the signals of the user's terminal. */
#include "sentry/stdio.h"

#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "fs/tty/pty.h"
#include "sentry/boot.h"

static struct file *input_file; /* standard input, if that is a regular file */
static pid_t command_group;

static struct file *open_stream(struct task *t, const struct boot *boot, int number)
{
	const struct boot_stdio *stream = &boot->stdio[number];
	struct file *file = NULL;

	switch (stream->kind) {
	case STDIO_CLOSED:
		break;
	case STDIO_NULL:
		if (vfs_open(t, AT_FDCWD, "/dev/null", number ? O_WRONLY : O_RDONLY, 0, &file))
			die("cannot open the box's /dev/null");
		break;
	case STDIO_PIPE:
		return host_pipe_file(stream->fd, number ? O_WRONLY : O_RDONLY, task_creds(t));
	case STDIO_FILE:
		input_file = host_regular_file(stream->fd, task_creds(t));
		return file_get(input_file);
	case STDIO_TERMINAL:
		return bridge_open(t, &boot->terminal);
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

void stdio_attach(struct task *t, const struct boot *boot)
{
	command_group = task_pgid(t);
	for (int number = 0; number < 3; number++) {
		int first = first_alike(boot, number);
		scoped_file struct file *file =
			first < number ? fd_get(t, first) : open_stream(t, boot, number);
		int result = file ? fd_install_at(t, file, number, false) : 0;

		if (result < 0)
			die("cannot give the command descriptor %d: %s", number, strerror(-result));
	}
}

void stdio_resize(const struct message *message)
{
	uint32_t cells = message->value[0], pixels = message->value[1];
	struct winsize size = { .ws_row = cells & 0xffff,
				.ws_col = cells >> 16,
				.ws_ypixel = pixels & 0xffff,
				.ws_xpixel = pixels >> 16 };

	if (bridge_terminal())
		tty_resize(bridge_terminal(), size);
}

bool stdio_signal(int signal)
{
	struct tty *tty = bridge_terminal();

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
		signal_pgid(command_group, SIGSTOP);
		return true;
	case SIGCONT:
		signal_pgid(command_group, SIGCONT);
		return true;
	default:
		return false;
	}
}

void stdio_finish(void)
{
	if (input_file)
		host_regular_file_finish(input_file);
	bridge_finish();
}
