/* host/terminal/streams.c - what the sentry gets for each standard stream.
 * Opening /proc/self/fd/N gives a description of our own, which can be non-blocking or read-only
 * while the user's stays as it is. Where that is refused, as after su, the stream is relayed. */
#include "host/terminal/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/ttydefaults.h>

#include "base/alloc.h"
#include "host/terminal/raw.h"

/* /dev/tty, /dev/console and /dev/ptmx, which may open another terminal each time. */
#define ALIAS_TERMINAL_MAJOR 5

static const char *const names[] = { "standard input", "standard output", "standard error" };

static int reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, flags | O_CLOEXEC | O_NOCTTY);
}

static int duplicate(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);

	if (copy < 0)
		die("cannot pass on %s: %s", names[fd], strerror(errno));
	return copy;
}

static int access_mode(int fd)
{
	return fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH);
}

static bool goes_usual_way(int number)
{
	int mode = access_mode(number);

	return mode == O_RDWR || mode == (number ? O_WRONLY : O_RDONLY);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int for_sentry(struct streams *streams, int fd)
{
	streams->sentry_fds[streams->sentry_fd_count++] = fd;
	return fd;
}

/* Sets `*sentry_fd` to the far end of the flow's pipe. */
static struct flow *add_flow(struct streams *streams, int user_fd, bool outward, int *sentry_fd)
{
	struct flow *flow = &streams->flows[streams->flow_count++];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		die("cannot make a pipe for the command's streams: %s", strerror(errno));
	flow->user_fd = user_fd;
	flow->outward = outward;
	flow->pipe_fd = ends[!outward];
	*sentry_fd = for_sentry(streams, ends[outward]);
	return flow;
}

static struct boot_stdio relay(struct streams *streams, int number, mode_t type)
{
	struct boot_stdio stream = { .kind = STDIO_PIPE };
	struct flow *flow = add_flow(streams, number, number > 0, &stream.fd);

	flow->name = names[number];
	if (S_ISSOCK(type))
		flow->access = FLOW_SOCKET;
	else if (!S_ISREG(type) && goes_usual_way(number))
		flow->access = FLOW_AFTER_POLL;
	return stream;
}

static bool has_hung_up(int fd)
{
	struct pollfd probe = { .fd = fd };

	return poll(&probe, 1, 0) > 0 && (probe.revents & POLLHUP);
}

/* -1 if it has to be relayed. */
static int hand_over_pipe(struct streams *streams, int number)
{
	scoped_fd int fd = reopen(number, (number ? O_WRONLY : O_RDONLY) | O_NONBLOCK);

	/* A named FIFO opened after its last writer has left would never poll as ended. */
	if (fd < 0 || (!number && has_hung_up(number) && !has_hung_up(fd)))
		return -1;
	streams->handed_on[number] = access_mode(number) != O_RDWR;
	return for_sentry(streams, take_fd(&fd));
}

/* -1 if it has to be relayed. */
static int hand_over_input_file(struct streams *streams)
{
	off_t offset = lseek(0, 0, SEEK_CUR);

	if (offset < 0)
		return -1;
	if (access_mode(0) == O_RDONLY)
		return for_sentry(streams, duplicate(0));
	streams->input_copy = reopen(0, O_RDONLY);
	if (streams->input_copy >= 0)
		lseek(streams->input_copy, offset, SEEK_SET);
	return streams->input_copy;
}

static struct boot_stdio prepare_plain(struct streams *streams, int number, const struct stat *st)
{
	int fd;

	if (S_ISFIFO(st->st_mode) && goes_usual_way(number) &&
	    (fd = hand_over_pipe(streams, number)) >= 0)
		return (struct boot_stdio){ STDIO_PIPE, fd };
	if (S_ISREG(st->st_mode) && !number && goes_usual_way(number) &&
	    (fd = hand_over_input_file(streams)) >= 0)
		return (struct boot_stdio){ STDIO_FILE, fd };
	return relay(streams, number, st->st_mode);
}

/* A non-blocking description for reading and writing, or -1. */
static int reopen_terminal(int number, const struct stat *st)
{
	if (major(st->st_rdev) != ALIAS_TERMINAL_MAJOR) {
		int fd = reopen(number, O_RDWR | O_NONBLOCK);

		if (fd >= 0)
			return fd;
	}
	if (tcgetsid(number) != getsid(0))
		return -1;
	return open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

/* A background job sees the modes of the shell's line editor, which `fg` would undo. */
static void undo_line_editor(struct termios *modes)
{
	if (modes->c_lflag & ICANON)
		return;
	modes->c_lflag |= ICANON | ECHO | ISIG | IEXTEN;
	modes->c_iflag = (modes->c_iflag | ICRNL) & ~INLCR;
	modes->c_cc[VLNEXT] = CLNEXT;
}

static void prepare_terminal(struct streams *streams, int number, const struct stat *st,
			     struct boot_terminal *terminal)
{
	int fd = reopen_terminal(number, st);
	enum flow_access access = fd < 0 ? FLOW_AFTER_POLL : FLOW_FREELY;

	if (fd < 0)
		fd = duplicate(number);
	tcgetattr(fd, &streams->modes);
	if (!terminal_in_foreground(fd))
		undo_line_editor(&streams->modes);
	terminal->modes = streams->modes;
	ioctl(fd, TIOCGWINSZ, &terminal->size);

	streams->keyboard = add_flow(streams, fd, false, &terminal->input_fd);
	streams->screen = add_flow(streams, fd, true, &terminal->output_fd);
	streams->keyboard->name = streams->screen->name = "the terminal";
	streams->keyboard->access = streams->screen->access = access;
}

/* The device behind a terminal under any of its names; 0 for what is no terminal. */
static unsigned terminal_device(int fd, const struct stat *st)
{
	unsigned device = st->st_rdev;

	if (!S_ISCHR(st->st_mode) || !isatty(fd))
		return 0;
	ioctl(fd, TIOCGDEV, &device);
	return device;
}

void streams_prepare(struct streams *streams, struct boot *boot)
{
	struct stat st[3] = { 0 };
	unsigned terminal = 0; /* the first one found; any other is just a stream */

	streams->input_copy = boot->terminal.input_fd = boot->terminal.output_fd = -1;
	for (int number = 0; number < 3; number++) {
		struct boot_stdio *stream = &boot->stdio[number];

		*stream = (struct boot_stdio){ STDIO_CLOSED, -1 };
		if (streams->closed[number] || fstat(number, &st[number]))
			continue;

		unsigned device = terminal_device(number, &st[number]);

		if (device && !terminal) {
			terminal = device;
			prepare_terminal(streams, number, &st[number], &boot->terminal);
		}
		if (device && device == terminal)
			stream->kind = STDIO_TERMINAL;
		else if (S_ISCHR(st[number].st_mode) && st[number].st_rdev == makedev(1, 3))
			stream->kind = STDIO_NULL;
		else if (number == 2 && same_file(&st[1], &st[2]))
			*stream = boot->stdio[1];
		else
			*stream = prepare_plain(streams, number, &st[number]);
	}
	streams->error_on_terminal = boot->stdio[2].kind == STDIO_TERMINAL;
}
