/* fs/tty/ioctl.c - the requests of ioctl_tty(2). Most mean the same on master and slave. */
#include <signal.h>

#include "fs/tty/pty.h"

static int put_int(struct task *t, guest_addr address, int value)
{
	return copy_to_guest(t, address, &value, sizeof(value));
}

static int set_flag(struct task *t, guest_addr address, bool *flag)
{
	int value;

	if (copy_from_guest(t, &value, address, sizeof(value)))
		return -EFAULT;
	*flag = value;
	return 0;
}

static int set_size(struct task *t, struct tty *tty, guest_addr address)
{
	struct winsize size;

	if (copy_from_guest(t, &size, address, sizeof(size)))
		return -EFAULT;
	tty_resize(tty, size);
	return 0;
}

static int set_discipline(struct task *t, guest_addr address)
{
	bool other;
	int err = set_flag(t, address, &other);

	return err ? err : other ? -EINVAL : 0;
}

static int flush(struct tty *tty, bool master, uint64_t which)
{
	if (which > TCIOFLUSH)
		return -EINVAL;
	if (which != TCOFLUSH) {
		if (master)
			tty_output_taken(tty, tty_output_length(tty));
		else
			tty_flush_input(tty);
	}
	if (which != TCIFLUSH) {
		if (master)
			tty_flush_typed(tty);
		else
			tty_flush_output(tty);
	}
	return 0;
}

/* The master's input is the slave's output, and the other way round. */
static void send_to_peer(struct tty *tty, bool master, uint8_t c)
{
	if (!master)
		tty_send_urgent(tty, c);
	else if (tty_queue_room(&tty->typed))
		tty_type(tty, &c, 1);
}

static int control_flow(struct tty *tty, bool master, uint64_t action)
{
	if (action == TCIOFF || action == TCION) {
		uint8_t c = tty->modes.chars[action == TCIOFF ? VSTOP : VSTART];

		if (c != _POSIX_VDISABLE)
			send_to_peer(tty, master, c);
	} else if (action != TCOOFF && action != TCOON) {
		return -EINVAL;
	} else if (master) {
		tty->master_stopped = action == TCOOFF;
		wake_up(&tty->master_waiters, POLLOUT | POLLWRNORM);
	} else if (action == TCOOFF) {
		tty->suspended = true;
		tty_stop_output(tty);
	} else if (tty->suspended) {
		tty->suspended = false;
		tty_start_output(tty);
	}
	return 0;
}

/* As on a Linux with dev.tty.legacy_tiocsti off. It never reaches the user's terminal. */
static int fake_input(struct task *t, struct tty *tty, bool master, guest_addr address)
{
	uint8_t c;

	if (!creds_capable(task_creds(t), CAP_SYS_ADMIN))
		return -EIO;
	if (copy_from_guest(t, &c, address, 1))
		return -EFAULT;
	send_to_peer(tty, !master, c);
	return 0;
}

static int open_peer(struct task *t, struct tty *tty, int flags)
{
	scoped_file struct file *file = NULL;
	int err = tty_open_peer(t, tty, flags & (O_ACCMODE | O_NONBLOCK | O_NOCTTY), &file);

	return err ? err : fd_install(t, file, flags & O_CLOEXEC);
}

static long master_ioctl(struct task *t, struct tty *tty, unsigned request, uint64_t arg)
{
	guest_addr address = guest_addr_of(arg);

	switch (request) {
	case TIOCGPTN:
		return put_int(t, address, (int)tty->index);
	case TIOCGPTLCK:
		return put_int(t, address, tty->locked);
	case TIOCSPTLCK:
		return set_flag(t, address, &tty->locked);
	case TIOCGPTPEER:
		return open_peer(t, tty, (int)arg);
	case TIOCGPKT:
		return put_int(t, address, tty->packet_mode);
	case TIOCPKT:
		if (!tty->packet_mode)
			tty->packet_status = 0;
		return set_flag(t, address, &tty->packet_mode);
	case TIOCSIG:
		if (arg != SIGINT && arg != SIGQUIT && arg != SIGTSTP)
			return -EINVAL;
		tty_signal_foreground(tty, (int)arg);
		return 0;
	default:
		return -ENOTTY;
	}
}

/* The requests that a background process may not make. */
static long foreground_ioctl(struct task *t, struct tty *tty, bool master, unsigned request,
			     uint64_t arg)
{
	long err = master ? 0 : tty_check_foreground(t, tty, SIGTTOU);

	if (err)
		return err;
	switch (request) {
	case TCFLSH:
		return flush(tty, master, arg);
	case TCXONC:
		return control_flow(tty, master, arg);
	case TIOCSETD:
		return set_discipline(t, guest_addr_of(arg));
	default:
		return 0; /* a pty has no output to drain and no line to send a break on */
	}
}

long tty_ioctl(struct task *t, struct file *file, bool master, unsigned request, uint64_t arg)
{
	struct tty *tty = file->data;
	guest_addr address = guest_addr_of(arg);
	bool sees_session = master || task_tty(t) == tty;

	if (tty->hung_up)
		return request == TIOCSPGRP ? -ENOTTY : -EIO;

	switch (request) {
	case TIOCGWINSZ:
		return copy_to_guest(t, address, &tty->size, sizeof(tty->size));
	case TIOCSWINSZ:
		return set_size(t, tty, address);
	case TIOCSCTTY:
		return tty_acquire(t, file, (int)arg == 1);
	case TIOCNOTTY:
		return master ? -ENOTTY : tty_give_up(t, tty);
	case TIOCSPGRP:
		return tty_set_foreground(t, tty, address);
	case TIOCGPGRP:
		return sees_session ? put_int(t, address, tty->foreground) : -ENOTTY;
	case TIOCGSID:
		return sees_session && tty->session ? put_int(t, address, tty->session) : -ENOTTY;
	case FIONREAD:
		tty_note_wanted(tty);
		return put_int(t, address,
			       (int)(master ? tty_output_length(tty) : tty_readable_bytes(tty)));
	case TIOCOUTQ: /* written is sent */
	case TIOCGETD: /* N_TTY */
		return put_int(t, address, 0);
	case TIOCGDEV:
		return put_int(t, address, (int)tty_device(tty));
	case TIOCEXCL:
	case TIOCNXCL:
		tty->exclusive = request == TIOCEXCL;
		return 0;
	case TIOCGEXCL:
		return put_int(t, address, tty->exclusive);
	case TIOCCONS: /* a box has no console */
	case TIOCVHANGUP:
		return -EPERM;
	case TIOCSTI:
		return fake_input(t, tty, master, address);
	case TCFLSH:
	case TCXONC:
	case TIOCSETD:
	case TCSBRK:
	case TCSBRKP:
	case TIOCSBRK:
	case TIOCCBRK:
		return foreground_ioctl(t, tty, master, request, arg);
	default:
		break;
	}

	long result = tty_modes_ioctl(t, tty, request, address);

	if (result != -ENOTTY)
		return result;
	if (master)
		return master_ioctl(t, tty, request, arg);
	return request == TIOCGPTPEER ? -EIO : -ENOTTY;
}
