/* fs/tty/pty.h - the inside of a pseudoterminal, after pty(7) and termios(3).
 *
 *	master write -> typed  -> input.c -> line -> slave read
 *	                             | echo
 *	master read  <- output <- output.c        <- slave write
 *
 * One struct holds both ends. Its master is a guest's open /dev/ptmx or, for the box's first
 * terminal, the bridge to the user's. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include "fs/file.h"
#include "fs/tty/tty.h"

enum {
	PTY_SLAVE_MAJOR = 136,
	PTY_MAX = 1024,
	TTY_CONTROL_CHARS = 19,
	TTY_LINE_BYTES = 4096,
	/* Where a writer has to wait. The rest of a queue is for echo, which cannot. */
	TTY_QUEUE_LIMIT = 16 * KIB,
	TTY_QUEUE_BYTES = 2 * TTY_QUEUE_LIMIT,
};

/* Linux's struct termios2. Its struct termios is the part before the speeds. */
struct tty_modes {
	uint32_t input, output, control, local;
	uint8_t discipline;
	uint8_t chars[TTY_CONTROL_CHARS];
	uint32_t input_speed, output_speed;
};

/* Bytes that stay in one piece. */
struct tty_queue {
	size_t start, length;
	uint8_t bytes[TTY_QUEUE_BYTES];
};

/* What the slave can read. The positions only grow, and index the arrays modulo their size. */
struct tty_line {
	size_t tail;	 /* the next byte to read */
	size_t editable; /* the start of the unfinished line, in canonical mode */
	size_t head;
	bool quoting; /* after VLNEXT */
	bool erasing; /* between ECHOPRT's \ and / */
	nanos last_arrival;
	uint8_t bytes[TTY_LINE_BYTES];
	bool ends_line[TTY_LINE_BYTES]; /* on a NUL, it marks an end of file */
};

struct tty {
	unsigned refs; /* the master, each open slave, and the session */
	unsigned index;
	struct inode *inode; /* in devpts */
	struct tty_modes modes;
	struct tty_modes locked_modes; /* the bits and characters that guests cannot change */
	struct winsize size;
	pid_t session, foreground;

	unsigned slaves;
	bool slaves_gone; /* the last one was closed */
	bool hung_up;	  /* the master was closed */
	bool locked, exclusive;
	bool packet_mode;
	uint8_t packet_status;
	struct wait_queue slave_waiters, master_waiters;
	/* Optional. Called once, when a guest first asks for input or changes the modes. */
	void (*wanted)(struct tty *tty);
	void (*changed)(struct tty *tty); /* optional; hears of new modes and foreground groups */
	void *listener;			  /* for those two */

	bool stopped;	     /* output is, by VSTOP or tcflow() */
	bool suspended;	     /* by tcflow(), which VSTART does not undo */
	bool master_stopped; /* by tcflow() on the master */
	size_t held_echo;    /* bytes at the end of `output` that the master cannot see yet */
	size_t scanned;	     /* bytes at the start of `typed` whose flow control has been obeyed */
	size_t echoed;	     /* bytes at the start of `typed` that the user has already seen */
	unsigned column, line_column; /* of the cursor, and of the unfinished line's start */
	unsigned shown_column;	      /* of the cursor before the held echo */

	struct tty_line line;
	struct tty_queue typed, output;
};

static inline uint8_t *tty_queue_front(struct tty_queue *queue)
{
	return queue->bytes + queue->start;
}

/* How much a writer may add. */
static inline size_t tty_queue_room(const struct tty_queue *queue)
{
	return queue->length < TTY_QUEUE_LIMIT ? TTY_QUEUE_LIMIT - queue->length : 0;
}

static inline bool tty_canonical(const struct tty *tty)
{
	return (tty->modes.local & (ICANON | EXTPROC)) == ICANON;
}

static inline bool tty_is_control(uint8_t c)
{
	return c < ' ' || c == 0x7f;
}

static inline bool tty_is_continuation(const struct tty *tty, uint8_t c)
{
	return (tty->modes.input & IUTF8) && (c & 0xc0) == 0x80;
}

/* pty.c */

/* A locked terminal, whose one reference is the master's. NULL when there are too many. */
struct tty *tty_new(uid_t owner);
void tty_put(struct tty *tty);
/* Hangs up, and drops the master's reference. */
void tty_close_master(struct tty *tty);
/* Opens the slave without a path walk or a permission check. */
must_check int tty_open_peer(struct task *t, struct tty *tty, int flags, struct file **opened);
void tty_note_wanted(struct tty *tty);
/* Tells a master in packet mode of the TIOCPKT_ events `set`, which replace those in `clear`. */
void tty_report(struct tty *tty, uint8_t set, uint8_t clear);

/* What device_open() calls for /dev/ptmx, /dev/pts/N and /dev/tty. */
int pty_open_master(struct task *t, struct file *file);
int pty_open_slave(struct task *t, struct inode *inode, struct file *file);
int tty_open_controlling(struct task *t, struct file *file);

/* devpts.c */

/* Gives `tty` its index and inode. False if none is free. */
bool devpts_add(struct tty *tty, uid_t owner);
/* The name goes with the master; the index stays taken until devpts_remove(). */
void devpts_unlink(struct tty *tty);
void devpts_remove(struct tty *tty);
/* The terminal whose node `inode` is, or NULL. */
struct tty *devpts_find(const struct inode *inode);

/* input.c */

/* Takes bytes from the master: at most the room in `typed`. */
void tty_type(struct tty *tty, const void *bytes, size_t length);
/* Passes as much of `typed` through the line discipline as now fits. */
void tty_process_input(struct tty *tty);
void tty_flush_input(struct tty *tty);
void tty_flush_typed(struct tty *tty);
/* Call when canonical mode has been switched on or off. */
void tty_reframe_input(struct tty *tty);

/* read.c */

/* May park. */
ssize_t tty_read(struct tty *tty, struct io *io, bool blocking);
/* What FIONREAD and poll say. */
size_t tty_readable_bytes(const struct tty *tty);
bool tty_input_ready(const struct tty *tty);

/* output.c */

/* Drops what does not fit. */
void tty_queue_add(struct tty_queue *queue, const void *bytes, size_t length);
void tty_queue_drop(struct tty_queue *queue, size_t length);
ssize_t tty_write(struct tty *tty, struct io *io);
bool tty_output_has_room(const struct tty *tty);
/* Echo is held until tty_release_echo(), and after that while output is stopped. */
void tty_echo(struct tty *tty, uint8_t c);
void tty_release_echo(struct tty *tty);
/* Sends one byte ahead of held echo, even while stopped. */
void tty_send_urgent(struct tty *tty, uint8_t c);
/* How much the master may take from the front of `output`, and that it has. */
size_t tty_output_length(const struct tty *tty);
void tty_output_taken(struct tty *tty, size_t length);
void tty_flush_output(struct tty *tty);
void tty_stop_output(struct tty *tty);
void tty_start_output(struct tty *tty);

/* modes.c */

extern const struct tty_modes tty_default_modes;

void tty_set_modes(struct tty *tty, struct tty_modes modes);
void tty_resize(struct tty *tty, struct winsize size);
/* The requests that get and set modes; -ENOTTY for any other. */
long tty_modes_ioctl(struct task *t, struct tty *tty, unsigned request, guest_addr address);

/* ioctl.c */

long tty_ioctl(struct task *t, struct file *file, bool master, unsigned request, uint64_t arg);

/* job.c */

/* The controlling terminal unless that has hung up, or NULL. */
struct tty *tty_controlling(const struct task *t);
/* 0 if `t` may go on. A background caller's group gets `signal`, SIGTTIN or SIGTTOU, and the
 * result is the call's. */
must_check long tty_check_foreground(struct task *t, struct tty *tty, int signal);
void tty_signal_foreground(struct tty *tty, int signal);
/* Makes `tty` the controlling terminal if `t` leads a session without one and `tty` is free. */
void tty_offer(struct task *t, struct tty *tty);
/* TIOCSCTTY, TIOCNOTTY and TIOCSPGRP. */
int tty_acquire(struct task *t, struct file *file, bool steal);
int tty_give_up(struct task *t, struct tty *tty);
long tty_set_foreground(struct task *t, struct tty *tty, guest_addr group_address);
