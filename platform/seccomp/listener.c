/* platform/seccomp/listener.c - the seccomp platform. Its notifications are a doorbell or a clone.
 *
 * Each is answered at once, since the kernel walks a list of those that are not. A doorbell only
 * says "look at this slot", so it does no harm when a signal makes it ring twice. The exception is
 * the lender, a second thread in the template: it stays in its first notification for good, as the
 * way to add descriptors.
 *
 * This needs nothing newer than Linux 5.9. Before 6.11, RECV does not return when the last guest
 * has gone, so only a thread that nobody waits for may block in it.
 *
 * Host syscalls: ioctl (RECV, SEND, ADDFD, SET_FLAGS). */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/ops.h"
#include "platform/seccomp/filters.h"
#include "platform/seccomp/notify.h"

static int listener = -1;
static struct context *lender;
static bool lender_waiting;
static uint64_t lender_notification;

static int add_fd(int to_listener, int host_fd, int guest_fd)
{
	struct seccomp_notif_addfd addition = {
		.id = lender_notification,
		.flags = SECCOMP_ADDFD_FLAG_SETFD,
		.srcfd = host_fd,
		.newfd = guest_fd,
	};

	return ioctl(to_listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
}

static int lend(int host_fd, int place)
{
	if (add_fd(listener, host_fd, place) >= 0)
		return place;
	/* Being stopped or frozen takes the lender out of its notification. It then makes another. */
	return errno == ENOENT || errno == ESRCH ? -EAGAIN : -ENOMEM;
}

static void judge_clone(const struct seccomp_notif *call, struct seccomp_notif_resp *answer)
{
	if (clone_consent((pid_t)call->pid, call->data.args[0], call->data.args[2]))
		answer->flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		answer->error = -EINTR;
}

/* Linux 6.6 and later then run each side on the processor that the other leaves. */
static void take_turns(bool on)
{
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, on ? SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP : 0);
}

/* False if it is to stay unanswered. */
static bool answer_doorbell(const struct seccomp_notif *call, struct seccomp_notif_resp *answer)
{
	struct context *context = context_at(call->data.args[1]);

	if (!context || !context_identify(context, (pid_t)call->pid, call->data.args[2])) {
		answer->error = -ENOSYS;
		return true;
	}
	if (context == lender) {
		lender_notification = call->id;
		lender_waiting = true;
		return false;
	}
	context_answer_ring(context);
	return true;
}

static void receive_one(void)
{
	struct seccomp_notif call = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) {
		/* ENOENT: the caller was kicked or killed meanwhile. */
		if (errno != EINTR && errno != ENOENT)
			die("cannot receive from guests: %s", strerror(errno));
		/* Once the last guest is gone, RECV fails at once for ever. The lock is held by then. */
		kernel_lock();
		kernel_unlock();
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

/* Under no filter, nothing can hold or refuse a listener. And a kernel that knows this flag, and so
 * gets as far as the missing program, is newer than ADDFD. */
static bool listener_is_certain(void)
{
	return !prctl(PR_GET_SECCOMP) &&
	       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
		       SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		       NULL) &&
	       errno == EFAULT;
}

/* The stub makes the listener while the sentry goes on, unless the sentry's jail has to wait for
 * the outcome. It is then made here. */
static int try_host(void)
{
	const struct sock_fprog program = { ARRAY_SIZE(notify_filter),
					    (struct sock_filter *)notify_filter };

	if (listener_is_certain())
		return 0;

	int fd = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			      SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);

	if (fd < 0 || dup2(fd, STUB_LISTENER_FD) < 0 || fcntl(STUB_LISTENER_FD, F_SETFD, 0))
		return -errno;
	/* A kernel that knows the request goes on to look for its notification. */
	return add_fd(fd, fd, 0) < 0 && errno == ENOENT ? 0 : -ENOTTY;
}

static void prepare(struct context *template, int stub_socket)
{
	lender = context_clone(template, CLONE_KIND_THREAD, NULL);
}

static void start(int stub_socket, int listener_fd)
{
	if (listener_fd < 0)
		die("cannot take the seccomp listener over; check `ulimit -Hn`");
	close(stub_socket);
	listener = listener_fd;
	while (!lender_waiting || spare_awaits_consent()) {
		/* The first process is forked while its program is looked for, so not in turns. */
		take_turns(!lender->may_exist);
		if (host_poll(listener, POLLIN, CHILD_CHECK_MILLISECONDS) & POLLIN)
			receive_one();
		else
			check_start();
	}
	take_turns(true);
	if (!start_thread(receive, NULL))
		die("cannot start a thread; check `ulimit -u`");
}

const struct platform_ops seccomp_ops = {
	.kind = PLATFORM_SECCOMP,
	.try_host = try_host,
	.prepare = prepare,
	.start = start,
	.lend = lend,
};
