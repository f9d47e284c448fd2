#include "host/review/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/box/scratch.h"

#define DEFAULT_PAGER "command -v less > /dev/null && exec less; exec cat"

static const char *const escapes[] = {
	[PLAIN] = "",	      [BOLD] = "\033[1m",    [RED] = "\033[31m",
	[GREEN] = "\033[32m", [YELLOW] = "\033[33m", [CYAN] = "\033[36m",
};

static bool on_terminal, coloured;
static pid_t pager;
static const char *pager_command; /* once one is due */
static int real_output = -1;	  /* while output is held back */

static void wait_for_pager(void)
{
	fflush(stdout);
	close(STDOUT_FILENO);
	TEMP_FAILURE_RETRY(waitpid(pager, NULL, 0));
}

static void start_pager(const char *command)
{
	char *const argv[] = { "sh", "-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return;
	/* As git does: show colours, keep the screen, and end at once if all fits on it. */
	setenv("LESS", "FRX", 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (!posix_spawn(&pager, "/bin/sh", &actions, NULL, argv, environ)) {
		dup2(ends[1], STDOUT_FILENO);
		/* The terminal is the pager's until that ends. */
		signal(SIGPIPE, SIG_IGN);
		signal(SIGINT, SIG_IGN);
		before_dying = wait_for_pager;
	}
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	close(ends[1]);
}

void output_hold_back(void)
{
	scoped_free char *folder = state_path("");
	scoped_fd int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	/* Not every file system has files without a name. */
	if (fd < 0)
		fd = memfd_create("diff", MFD_CLOEXEC);
	real_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0 || real_output < 0 || dup2(fd, STDOUT_FILENO) < 0)
		die("cannot set the diff aside: %m");
}

static void send_held_back(void)
{
	const bool whole = !fflush(stdout) && !ferror(stdout);
	scoped_fd int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	char chunk[64 * KIB];
	off_t done = 0;

	if (!whole || fd < 0 || dup2(real_output, STDOUT_FILENO) < 0)
		die("cannot set the diff aside: %m");
	if (pager_command)
		start_pager(pager_command);
	for (ssize_t got; !ferror(stdout) && (got = pread(fd, chunk, sizeof(chunk), done)) > 0;)
		done += (off_t)fwrite(chunk, 1, got, stdout);
}

void output_open(void)
{
	const char *terminal = getenv("TERM") ?: "dumb", *no_colour = getenv("NO_COLOR") ?: "";
	const char *command = getenv("PAGER") ?: DEFAULT_PAGER;

	on_terminal = isatty(real_output >= 0 ? real_output : STDOUT_FILENO);
	if (!on_terminal || !strcmp(terminal, "dumb"))
		return;
	coloured = !no_colour[0];
	pager_command = command[0] ? command : NULL;
	if (pager_command && real_output < 0)
		start_pager(pager_command);
}

void output_close(void)
{
	if (real_output >= 0)
		send_held_back();
	if (pager) {
		before_dying = NULL;
		wait_for_pager();
	} else if (fflush(stdout) || ferror(stdout)) {
		die("cannot write to standard output: %m");
	}
}

void output_printf(enum colour colour, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs(coloured ? escapes[colour] : "", stdout);
	vprintf(format, args);
	fputs(coloured && colour != PLAIN ? "\033[m" : "", stdout);
	va_end(args);
}

/* Tabs and backslashes are most of what escaping would spoil, and drive nothing. */
static void print_line(enum colour colour, const char *line, size_t length)
{
	scoped_text struct text visible = { 0 };

	for (size_t start = 0, at = 0; at <= length; at++) {
		if (at < length && line[at] != '\t' && line[at] != '\\')
			continue;
		text_add_visible(&visible, line + start, at - start);
		text_add(&visible, line + at, at < length);
		start = at + 1;
	}
	output_printf(colour, "%s", visible.bytes);
	putchar('\n');
}

void output_patch(const struct text *patch)
{
	const char *end = text_string(patch) + patch->length;
	bool in_hunk = false;

	if (!on_terminal) {
		fwrite(text_string(patch), 1, patch->length, stdout);
		return;
	}
	for (const char *line = text_string(patch), *stop; line < end; line = stop + 1) {
		enum colour colour = line[0] == '+' ? GREEN : line[0] == '-' ? RED : PLAIN;

		stop = memchr(line, '\n', end - line) ?: end;
		in_hunk = line[0] == '@' || (in_hunk && line[0] != 'd');
		print_line(!in_hunk ? BOLD : line[0] == '@' ? CYAN : colour, line, stop - line);
	}
}
