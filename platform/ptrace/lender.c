/* platform/ptrace/lender.c - hands descriptors to the process that puts them in the guests' table.
 *
 * The far end of the socket is in that table too, and so outlives the lender. Its death is found
 * by looking, whenever an answer is late.
 *
 * Host syscalls: setsockopt at start; then sendmsg, recvmsg, waitid. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/message.h"
#include "platform/ptrace/ptrace.h"

static int lender_socket = -1;
static pid_t lender;

void lender_check_event(const siginfo_t *info)
{
	if (info->si_pid == lender)
		die("the process that lends files to guests was ended from outside");
}

static void check_lender(void)
{
	siginfo_t info = { 0 };

	if (!waitid(P_PID, lender, &info, WEXITED | WNOHANG | WNOWAIT))
		lender_check_event(&info);
}

static int32_t receive_number(void (*check)(void))
{
	for (;;) {
		int32_t number;
		scoped_fd int stray = -1;
		int error = packet_receive(lender_socket, &number, sizeof(number), &stray, true);

		if (!error)
			return number;
		check();
		/* A closed socket comes a moment before the end of those that held it. */
		if (error != -EAGAIN && error != -EPIPE)
			die("cannot lend files to guests: %s", strerror(-error));
	}
}

void lender_prepare(int socket)
{
	const struct timeval patience = { .tv_usec = CHILD_CHECK_MILLISECONDS * 1000L };

	if (setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		die("cannot set up the socket to guests: %s", strerror(errno));
}

void lender_start(int socket)
{
	lender_socket = socket;
	lender = receive_number(check_start);
}

int lender_lend(int host_fd, int place)
{
	const int32_t request = place;

	if (packet_send(lender_socket, &request, sizeof(request), host_fd))
		return -ENOMEM;

	int32_t number = receive_number(check_lender);

	return number < 0 ? -ENOMEM : number;
}
