/* platform/stub/lender.c - on the ptrace platform, the process that takes files in for guests.
 *
 * It shares their descriptor table and nothing else, and has a filter of its own, so that theirs
 * needs no room for a socket call. A request is a place and a descriptor; the answer is the number
 * that the descriptor got, or a negative errno. It ends with the sentry's end of the socket. */
#include <asm/errno.h>
#include <sys/socket.h>

#include "platform/stub/stub.h"

struct fd_control {
	struct cmsghdr header;
	int fd;
};

#define FD_CONTROL_LENGTH CMSG_LEN(sizeof(int))

/* The descriptor that each place was last given, plus one. */
static int held[LOAN_PLACES];

long send_packet(int socket, const void *bytes, size_t size, int fd)
{
	struct fd_control control = { { FD_CONTROL_LENGTH, SOL_SOCKET, SCM_RIGHTS }, fd };
	struct iovec body = { (void *)bytes, size };
	const struct msghdr message = {
		NULL, 0, &body, 1, &control, fd < 0 ? 0 : sizeof(control), 0
	};

	return host_call(__NR_sendmsg, socket, (uint64_t)&message, MSG_NOSIGNAL, 0);
}

/* The descriptor, or -1 if the table had no room for it. */
static int receive_request(uint32_t *place)
{
	struct fd_control control = { .fd = -1 };
	struct iovec body = { place, sizeof(*place) };
	struct msghdr message = { NULL, 0, &body, 1, &control, FD_CONTROL_LENGTH, 0 };
	long length;

	do
		length = host_call(__NR_recvmsg, LENDER_FD, (uint64_t)&message, 0, 0);
	while (length == -EINTR);
	if (length != sizeof(*place) || *place >= LOAN_PLACES)
		exit_thread();
	return control.fd;
}

static void keep(uint32_t place, int fd)
{
	/* The number was free, so a stub has closed what had it before. */
	for (size_t i = 0; i < LOAN_PLACES; i++) {
		if (held[i] == fd + 1)
			held[i] = 0;
	}
	if (held[place])
		host_call(__NR_close, held[place] - 1, 0, 0, 0);
	held[place] = fd + 1;
}

void lender_serve(int32_t pid)
{
	for (int32_t answer = pid; send_packet(LENDER_FD, &answer, sizeof(answer), -1) > 0;) {
		uint32_t place = 0;

		answer = receive_request(&place);
		if (answer < 0)
			answer = -EMFILE;
		else
			keep(place, answer);
	}
	exit_thread();
}
