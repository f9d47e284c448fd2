/* fs/tty/job.c - controlling terminals and job control, after credentials(7).
 * A terminal that hangs up stays with its session, unusable, so that the last foreground group
 * can still be sent SIGHUP when the leader exits. */
#include <signal.h>

#include "fs/tty/pty.h"

struct tty *tty_controlling(const struct task *t)
{
	struct tty *tty = task_tty(t);

	return tty && !tty->hung_up ? tty : NULL;
}

dev_t tty_device(const struct tty *tty)
{
	return tty->hung_up ? 0 : tty->inode->attr.rdev;
}

pid_t tty_foreground(const struct tty *tty)
{
	return tty->hung_up ? 0 : tty->foreground;
}

/* The group may have gone, and its number have passed to another session. */
void tty_signal_foreground(struct tty *tty, int signal)
{
	if (tty->foreground && pgid_session(tty->foreground) == tty->session)
		signal_pgid(tty->foreground, signal);
}

long tty_check_foreground(struct task *t, struct tty *tty, int signal)
{
	pid_t group = task_pgid(t);

	if (task_tty(t) != tty || group == tty->foreground)
		return 0;
	if (task_blocks_or_ignores(t, signal))
		return signal == SIGTTIN ? -EIO : 0;
	if (pgid_orphaned(group))
		return -EIO;
	signal_pgid(group, signal);
	return task_park(t, -ERESTARTSYS);
}

static bool leads_session(const struct task *t)
{
	return task_pid(t) == task_sid(t);
}

static void leave_session(struct tty *tty)
{
	session_clear_tty(tty->session);
	tty->session = tty->foreground = 0;
	tty_put(tty);
}

static void join_session(struct task *t, struct tty *tty)
{
	if (task_tty(t))
		leave_session(task_tty(t));
	tty->refs++;
	tty->session = task_sid(t);
	tty->foreground = task_pgid(t);
	task_set_tty(t, tty);
}

void tty_offer(struct task *t, struct tty *tty)
{
	if (leads_session(t) && !tty_controlling(t) && !tty->session)
		join_session(t, tty);
}

int tty_acquire(struct task *t, struct file *file, bool steal)
{
	struct tty *tty = file->data;
	bool admin = creds_capable(task_creds(t), CAP_SYS_ADMIN);

	if (leads_session(t) && task_sid(t) == tty->session)
		return 0;
	if (!leads_session(t) || tty_controlling(t))
		return -EPERM;
	if (!admin && (tty->session || !file_readable(file)))
		return -EPERM;
	if (tty->session) {
		if (!steal)
			return -EPERM;
		leave_session(tty);
	}
	join_session(t, tty);
	return 0;
}

int tty_give_up(struct task *t, struct tty *tty)
{
	if (task_tty(t) != tty)
		return -ENOTTY;
	if (!leads_session(t)) {
		task_clear_tty(t);
		return 0;
	}
	tty_signal_foreground(tty, SIGHUP);
	tty_signal_foreground(tty, SIGCONT);
	leave_session(tty);
	return 0;
}

void tty_session_ended(struct tty *tty)
{
	tty_signal_foreground(tty, SIGHUP);
	if (tty->hung_up)
		tty_signal_foreground(tty, SIGCONT);
	leave_session(tty);
}

long tty_set_foreground(struct task *t, struct tty *tty, guest_addr group_address)
{
	long err = tty_check_foreground(t, tty, SIGTTOU);
	pid_t group;

	if (err)
		return err == -EIO ? -ENOTTY : err;
	if (copy_from_guest(t, &group, group_address, sizeof(group)))
		return -EFAULT;
	if (group < 0)
		return -EINVAL;
	if (task_tty(t) != tty)
		return -ENOTTY;

	pid_t session = group ? pgid_session(group) : 0;

	if (session != tty->session)
		return session ? -EPERM : -ESRCH;
	tty->foreground = group;
	if (tty->changed)
		tty->changed(tty);
	return 0;
}
