#include "fs/sigio.h"

#include "base/alloc.h"
#include "fs/watch.h"

struct file_owner {
	struct file_watch watch;
	struct file *file;
	struct signal_target target;
	int signal, fd;
};

void sigio_send(const struct file *file, int signal)
{
	const siginfo_t info = { .si_signo = signal, .si_code = SI_KERNEL };

	if (file->owner)
		signal_target_send(&file->owner->target, &info);
}

/* These have codes of their own, which a reason would be mistaken for. */
static bool has_own_codes(int signal)
{
	return signal == SIGILL || signal == SIGFPE || signal == SIGSEGV || signal == SIGBUS ||
	       signal == SIGTRAP || signal == SIGCHLD || signal == SIGSYS;
}

void sigio_announce(const struct file *file, int reason)
{
	static const long bands[] = { [POLL_IN] = POLLIN | POLLRDNORM,
				      [POLL_OUT] = POLLOUT | POLLWRNORM | POLLWRBAND,
				      [POLL_MSG] = POLLIN | POLLRDNORM | POLLMSG };
	siginfo_t info = { .si_signo = sigio_signal(file) };

	if (!info.si_signo) {
		sigio_send(file, SIGIO);
		return;
	}
	info.si_code = has_own_codes(info.si_signo) ? SI_SIGIO : reason;
	info.si_band = bands[reason];
	info.si_fd = file->owner->fd;
	signal_target_send(&file->owner->target, &info);
}

static void notify(struct file_watch *watch)
{
	const struct file *file = container_of(watch, struct file_owner, watch)->file;

	sigio_announce(file, file_readable(file) ? POLL_IN : POLL_OUT);
}

static struct file_owner *owner_of(struct file *file)
{
	if (!file->owner) {
		file->owner = alloc(struct file_owner);
		file->owner->watch.notify = notify;
		file->owner->file = file;
	}
	return file->owner;
}

struct f_owner_ex sigio_owner(const struct file *file)
{
	struct f_owner_ex owner =
		file->owner ? file->owner->target.owner : (struct f_owner_ex){ 0 };

	if (!signal_target_exists(owner))
		owner.pid = 0;
	return owner;
}

void sigio_set_owner(struct task *t, struct file *file, struct f_owner_ex owner)
{
	const struct id_set *uid = &task_creds(t)->uid;

	owner_of(file)->target = (struct signal_target){ owner, uid->real, uid->effective };
}

void sigio_claim(struct task *t, struct file *file, int fd)
{
	if (!sigio_owner(file).pid)
		sigio_set_owner(t, file, (struct f_owner_ex){ F_OWNER_PID, task_pid(t) });
	owner_of(file)->fd = fd;
}

int sigio_signal(const struct file *file)
{
	return file->owner ? file->owner->signal : 0;
}

void sigio_set_signal(struct file *file, int signal)
{
	owner_of(file)->signal = signal;
}

void sigio_enable(struct task *t, struct file *file, int fd, bool enable)
{
	if (!file->ops->poll || (!enable && !file->owner)) {
		file->flags &= ~O_ASYNC;
		return;
	}

	struct file_watch *watch = &owner_of(file)->watch;

	file_watch_stop(watch);
	file->flags &= ~O_ASYNC;
	if (!enable)
		return;
	file->flags |= O_ASYNC;
	file->owner->fd = fd;
	/* A socket announces room after every read by its peer, which is no reason for a signal. */
	watch->events = poll_wake_mask(file_readable(file) ? POLLIN : POLLOUT);
	file_watch_start(t, watch, file);
}

void sigio_file_released(struct file *file)
{
	if (!file->owner)
		return;
	file_watch_stop(&file->owner->watch);
	free(take(file->owner));
}
