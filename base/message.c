/* Host syscalls: sendmsg, recvmsg, close. */
#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* CMSG_LEN, not CMSG_SPACE: the padding would be room for a second descriptor. */
#define ONE_FD_LENGTH CMSG_LEN(sizeof(int))

union one_fd {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

int packet_send(int channel, const void *bytes, size_t size, int fd)
{
	union one_fd control = { .space = { 0 } };
	struct iovec body = { (void *)bytes, size };
	struct msghdr packet = { .msg_iov = &body, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = ONE_FD_LENGTH;
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		packet.msg_control = &control;
		packet.msg_controllen = ONE_FD_LENGTH;
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int message_send(int channel, struct message message, int fd)
{
	return packet_send(channel, &message, sizeof(message), fd);
}

int packet_receive(int channel, void *bytes, size_t size, int *fd, bool wait)
{
	union one_fd control = { .space = { 0 } };
	struct iovec body = { bytes, size };
	struct msghdr packet = {
		.msg_iov = &body,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = ONE_FD_LENGTH,
	};
	int flags = MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT);
	ssize_t length;

	*fd = -1;
	/* A peer that left messages unread gives one ECONNRESET ahead of those it sent. */
	do
		length = recvmsg(channel, &packet, flags);
	while (length < 0 && (errno == EINTR || errno == ECONNRESET));
	if (length < 0)
		return -errno;
	if (packet.msg_controllen >= ONE_FD_LENGTH && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	if ((size_t)length == size && !(packet.msg_flags & MSG_TRUNC))
		return 0;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	return length ? -EPROTO : -EPIPE;
}

int message_receive(int channel, struct message *message, int *fd, bool wait)
{
	return packet_receive(channel, message, sizeof(*message), fd, wait);
}
