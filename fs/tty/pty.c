/* fs/tty/pty.c - the life of a pseudoterminal, and the open files at its two ends. */
#include "fs/tty/pty.h"

#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"

enum { READABLE = POLLIN | POLLRDNORM, WRITABLE = POLLOUT | POLLWRNORM };

struct tty *tty_new(uid_t owner)
{
	scoped_free struct tty *tty = alloc(struct tty);

	tty->refs = 1;
	tty->modes = tty_default_modes;
	tty->locked = true;
	return devpts_add(tty, owner) ? take(tty) : NULL;
}

void tty_put(struct tty *tty)
{
	if (--tty->refs)
		return;
	wait_queue_destroy(&tty->slave_waiters);
	wait_queue_destroy(&tty->master_waiters);
	devpts_remove(tty);
	free(tty);
}

void tty_close_master(struct tty *tty)
{
	tty->hung_up = true;
	devpts_unlink(tty);
	if (tty->session) {
		signal_pid(tty->session, SIGHUP);
		signal_pid(tty->session, SIGCONT);
	}
	wake_up(&tty->slave_waiters, WAKE_ANY);
	tty_put(tty);
}

void tty_note_wanted(struct tty *tty)
{
	if (tty->wanted)
		take(tty->wanted)(tty);
}

void tty_report(struct tty *tty, uint8_t set, uint8_t clear)
{
	if (!tty->packet_mode)
		return;
	tty->packet_status = (tty->packet_status & ~clear) | set;
	wake_up(&tty->master_waiters, READABLE | POLLPRI);
}

/* The master */

static ssize_t read_packet_header(struct tty *tty, struct io *io)
{
	ssize_t copied = io_copy_out(io, &tty->packet_status, 1);

	tty->packet_status = TIOCPKT_DATA;
	return copied;
}

static ssize_t master_read(struct file *file, struct io *io, off_t *position)
{
	struct tty *tty = file->data;

	if (!io->left)
		return 0;
	if (tty->packet_mode && tty->packet_status)
		return read_packet_header(tty, io);
	if (!tty_output_length(tty))
		return tty->slaves_gone ? -EIO : -EAGAIN;

	ssize_t header = tty->packet_mode ? read_packet_header(tty, io) : 0;

	if (header < 0)
		return header;

	ssize_t copied = io_copy_out(io, tty_queue_front(&tty->output), tty_output_length(tty));

	if (copied < 0)
		return copied;
	tty_output_taken(tty, copied);
	return header + copied;
}

static size_t master_room(const struct tty *tty)
{
	return tty->master_stopped ? 0 : tty_queue_room(&tty->typed);
}

static ssize_t master_write(struct file *file, struct io *io, off_t *position)
{
	struct tty *tty = file->data;
	uint8_t bytes[TTY_QUEUE_LIMIT];
	ssize_t done = 0;

	while (io->left) {
		ssize_t got = master_room(tty) ? io_copy_in(io, bytes, master_room(tty)) : -EAGAIN;

		if (got < 0)
			return done ? done : got;
		tty_type(tty, bytes, got);
		done += got;
	}
	return done;
}

static uint32_t master_poll(struct file *file, struct poll_table *table)
{
	struct tty *tty = file->data;
	uint32_t events = tty->slaves_gone ? POLLHUP : 0;

	poll_wait(table, &tty->master_waiters);
	if (tty->packet_mode && tty->packet_status)
		events |= READABLE | POLLPRI;
	if (tty_output_length(tty))
		events |= READABLE;
	return master_room(tty) ? events | WRITABLE : events;
}

static long master_ioctl(struct task *t, struct file *file, unsigned request, uint64_t arg)
{
	return tty_ioctl(t, file, true, request, arg);
}

static void master_release(struct file *file)
{
	tty_close_master(file->data);
}

static const struct file_ops master_ops = {
	.read = master_read,
	.write = master_write,
	.poll = master_poll,
	.ioctl = master_ioctl,
	.release = master_release,
};

int pty_open_master(struct task *t, struct file *file)
{
	file->data = tty_new(task_creds(t)->uid.fs);
	if (!file->data)
		return -ENOSPC;
	file->ops = &master_ops;
	return 0;
}

/* The slave */

static ssize_t slave_read(struct file *file, struct io *io, off_t *position)
{
	struct tty *tty = file->data;

	if (tty->hung_up)
		return call_state(io->task)->resumed ? -EIO : 0;

	long err = tty_check_foreground(io->task, tty, SIGTTIN);

	if (err)
		return err;
	tty_note_wanted(tty);
	return tty_read(tty, io, !(file->flags & O_NONBLOCK));
}

static ssize_t slave_write(struct file *file, struct io *io, off_t *position)
{
	struct tty *tty = file->data;

	if (tty->hung_up)
		return -EIO;

	long err = tty->modes.local & TOSTOP ? tty_check_foreground(io->task, tty, SIGTTOU) : 0;

	return err ? err : tty_write(tty, io);
}

static uint32_t slave_poll(struct file *file, struct poll_table *table)
{
	struct tty *tty = file->data;

	poll_wait(table, &tty->slave_waiters);
	if (tty->hung_up)
		return READABLE | WRITABLE | POLLERR | POLLHUP;
	if (table && (table->events & READABLE))
		tty_note_wanted(tty);
	return (tty_input_ready(tty) ? READABLE : 0) | (tty_output_has_room(tty) ? WRITABLE : 0);
}

static long slave_ioctl(struct task *t, struct file *file, unsigned request, uint64_t arg)
{
	return tty_ioctl(t, file, false, request, arg);
}

static void slave_release(struct file *file)
{
	struct tty *tty = file->data;

	if (!--tty->slaves) {
		tty->slaves_gone = true;
		wake_up(&tty->master_waiters, WAKE_ANY);
	}
	tty_put(tty);
}

static const struct file_ops slave_ops = {
	.read = slave_read,
	.write = slave_write,
	.poll = slave_poll,
	.ioctl = slave_ioctl,
	.release = slave_release,
};

static int attach_slave(struct task *t, struct tty *tty, struct file *file)
{
	if (tty->locked || tty->hung_up)
		return -EIO;
	if (tty->exclusive && !creds_capable(task_creds(t), CAP_SYS_ADMIN))
		return -EBUSY;
	tty->refs++;
	tty->slaves++;
	tty->slaves_gone = false;
	file->ops = &slave_ops;
	file->data = tty;
	return 0;
}

int pty_open_slave(struct task *t, struct inode *inode, struct file *file)
{
	struct tty *tty = devpts_find(inode);
	int err = tty ? attach_slave(t, tty, file) : -EIO;

	if (!err && !(file->flags & O_NOCTTY) && file_readable(file))
		tty_offer(t, tty);
	return err;
}

int tty_open_controlling(struct task *t, struct file *file)
{
	struct tty *tty = tty_controlling(t);

	return tty ? attach_slave(t, tty, file) : -ENXIO;
}

int tty_open_peer(struct task *t, struct tty *tty, int flags, struct file **opened)
{
	char name[32];

	snprintf(name, sizeof(name), "/dev/pts/%u", tty->index);

	scoped_path struct path path = path_anonymous(tty->inode, name);
	scoped_file struct file *file = file_new(&path, flags);
	int err = pty_open_slave(t, tty->inode, file);

	if (err)
		return err;
	file->flags &= ~O_NOCTTY;
	*opened = take(file);
	return 0;
}
