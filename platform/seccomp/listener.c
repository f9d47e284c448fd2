/* platform/seccomp/listener.c - receives the two notifications there are: a doorbell, and a clone.
 *
 * Each is answered at once, since the kernel walks a list of those that are not. A doorbell only
 * says "look at this slot", so it does no harm when a signal makes it ring twice.
 *
 * Host syscalls: ioctl (RECV, SEND, ADDFD, SET_FLAGS), poll. */
#include "platform/seccomp/listener.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/context.h"
#include "platform/seccomp/notify.h"

static int listener = -1;
static bool lender_waiting;
static uint64_t lender_notification;

int install_guest_fd(int host_fd, int guest_fd)
{
	struct seccomp_notif_addfd addition = {
		.id = lender_notification,
		.flags = SECCOMP_ADDFD_FLAG_SETFD,
		.srcfd = host_fd,
		.newfd = guest_fd,
	};

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition) >= 0)
		return 0;
	/* Being stopped or frozen takes the lender out of its notification. It then makes another. */
	return errno == ENOENT || errno == ESRCH ? -EAGAIN : -ENOMEM;
}

/* Lets through the very clone that was ordered, once. Its arguments are registers, which nothing
 * can change meanwhile. */
static void judge_clone(const struct seccomp_notif *call, struct seccomp_notif_resp *answer)
{
	const struct context *parent = context_at(call->data.args[2]);
	struct context *child = parent ? parent->child : NULL;

	if (child && !parent->held && parent->host_tid == (pid_t)call->pid && child->space &&
	    child->cookie == parent->child_cookie && !child->may_exist &&
	    call->data.args[0] == parent->child_flags) {
		child->may_exist = true;
		answer->flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	} else {
		/* Also for a clone that a late kick has restarted: the sentry orders another. */
		answer->error = -EINTR;
	}
}

/* False if it is to stay unanswered. */
static bool answer_doorbell(const struct seccomp_notif *call, struct seccomp_notif_resp *answer)
{
	struct context *context = context_at(call->data.args[1]);

	if (!context || !context_identify(context, (pid_t)call->pid, call->data.args[2])) {
		answer->error = -ENOSYS;
		return true;
	}
	if (is_lender(context)) {
		lender_notification = call->id;
		lender_waiting = true;
		return false;
	}
	context_take_request(context);
	if (!is_template(context))
		worker_attach(context);
	return true;
}

static void receive_one(void)
{
	struct seccomp_notif call = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) {
		/* ENOENT: the caller was kicked or killed meanwhile. */
		if (errno != EINTR && errno != ENOENT)
			die("cannot receive from guests: %s", strerror(errno));
		return;
	}

	struct seccomp_notif_resp answer = { .id = call.id };
	bool answered = true;

	kernel_lock();
	if (call.data.nr == SYS_clone)
		judge_clone(&call, &answer);
	else
		answered = answer_doorbell(&call, &answer);
	kernel_unlock();
	if (answered)
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

static void *receive(void *unused)
{
	for (;;)
		receive_one();
	return NULL;
}

void listener_start(int listener_fd)
{
	listener = listener_fd;
	/* Linux 6.6 and later then run each side on the processor that the other leaves. */
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
	while (!lender_waiting) {
		struct pollfd wait = { .fd = listener, .events = POLLIN };

		if (poll(&wait, 1, -1) > 0 && !(wait.revents & POLLIN))
			die("the first stub ended as it started");
		receive_one();
	}
	if (!start_thread(receive, NULL))
		die("cannot start a thread; check `ulimit -u`");
}
