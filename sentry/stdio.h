/* sentry/stdio.h - a command's standard streams and terminal. */
#pragma once

#include "base/boot.h"
#include "base/loop.h"
#include "base/message.h"
#include "fs/file.h"

struct bridge {
	/* The owner's to fill in. */
	int channel_fd; /* for the MESSAGE_TERMINAL_ kind */
	/* Those take longer to the relay than output does, so a prompt has to wait for an answer. */
	bool is_far;

	struct tty *tty; /* NULL if there is none, or no longer */
	struct host_watch input, output;
	bool may_read;	/* the input pipe has not been found empty since it last changed */
	bool has_count; /* the count that opens the input has been read: see base/boot.h */
	bool output_held;
	size_t left; /* of the output that is still to go out */
	pid_t drawing_group;
	struct waiter waiter;
	struct work pump, *closed;
};

/* Start from a zeroed one. */
struct stdio {
	pid_t group;
	struct file *input_file; /* standard input, if that is a regular file */
	struct inode *pipes[3];
	struct bridge bridge;
};

/* Gives `t`, which leads its session, descriptors 0 to 2 and its terminal. Takes over the host's
 * descriptors even if it fails, with a negative errno. */
must_check int stdio_attach(struct stdio *stdio, struct task *t, const struct boot *boot);
/* Takes a MESSAGE_RESIZE. */
void stdio_resize(struct stdio *stdio, const struct message *message);
/* Returns false if the signal is not for a terminal to deal with. */
bool stdio_signal(struct stdio *stdio, int signal);
/* The command has ended and the box runs on. To the processes that it leaves, its pipes become
 * like /dev/null and its terminal hangs up. Queues `closed` once its output is all out. */
void stdio_close(struct stdio *stdio, struct work *closed);
/* The box is ending: sends out what the terminal still holds. Gives up when the relay takes nothing
 * for `patience` milliseconds, unless that is -1. */
void stdio_finish(struct stdio *stdio, int patience);

/* stdio_host.c: guest files over the host's descriptors, which they take over. */
struct file *host_pipe_file(int fd, int access_mode, const struct creds *owner);
void host_pipe_cut(struct inode *inode);
struct file *host_regular_file(int fd, const struct creds *owner);
/* Moves the host's offset to where the guest stopped reading `file`. */
void host_regular_file_finish(struct file *file);

/* stdio_terminal.c. The terminal becomes that of `t`'s session; NULL if the box has too many. */
struct file *bridge_open(struct bridge *bridge, struct task *t,
			 const struct boot_terminal *terminal);
/* Takes a MESSAGE_TERMINAL_TAKEN. */
void bridge_release_output(struct bridge *bridge);
void bridge_close(struct bridge *bridge, struct work *closed);
void bridge_finish(struct bridge *bridge, int patience);
