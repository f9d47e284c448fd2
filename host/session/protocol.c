#include "host/session/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/alloc.h"

#define BODY_MAX_BYTES (16 * MIB)

struct header {
	uint32_t version, type;
	int32_t value[2];
	uint32_t body_length;
};

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE((1 + SESSION_FDS_MAX) * sizeof(int))];
};

static int body_file(const struct text *body)
{
	scoped_fd int fd = memfd_create("turret-session", MFD_CLOEXEC);

	errno = fd < 0 ? errno : ENOSPC;
	if (fd < 0 || write(fd, body->bytes, body->length) != (ssize_t)body->length)
		return -errno;
	return take_fd(&fd);
}

int session_send(int socket, const struct session_packet *packet)
{
	if (packet->body.length > BODY_MAX_BYTES)
		return -E2BIG;

	struct header header = { SESSION_VERSION,
				 packet->type,
				 { packet->value[0], packet->value[1] },
				 packet->body.length };
	scoped_fd int body = header.body_length ? body_file(&packet->body) : -1;
	union rights rights = { .space = { 0 } };
	struct iovec part = { &header, sizeof(header) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	int fds[1 + SESSION_FDS_MAX];
	size_t count = 0;

	if (header.body_length && body < 0)
		return body;
	if (header.body_length)
		fds[count++] = body;
	for (size_t i = 0; i < packet->fd_count; i++)
		fds[count++] = packet->fds[i];
	if (count) {
		rights.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

static bool read_body(struct text *body, int fd, size_t length)
{
	if (length > BODY_MAX_BYTES)
		return false;
	*body = (struct text){ alloc_zeroed(length + 1), length, length + 1 };
	return pread(fd, body->bytes, length, 0) == (ssize_t)length;
}

/* Returns the body's descriptor, or -1. */
static int take_rights(struct session_packet *packet, const union rights *rights, bool has_body)
{
	int fds[1 + SESSION_FDS_MAX], body = -1;
	size_t count = (rights->header.cmsg_len - CMSG_LEN(0)) / sizeof(int);

	memcpy(fds, CMSG_DATA(&rights->header), count * sizeof(int));
	for (size_t i = 0; i < count; i++) {
		if (has_body && !i)
			body = fds[i];
		else if (packet->fd_count < SESSION_FDS_MAX)
			packet->fds[packet->fd_count++] = fds[i];
		else
			close(fds[i]);
	}
	return body;
}

int session_receive(int socket, struct session_packet *packet)
{
	struct header header = { 0 };
	union rights rights = { .space = { 0 } };
	struct iovec part = { &header, sizeof(header) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };
	ssize_t length;

	session_packet_free(packet);
	/* A peer that left packets unread gives one ECONNRESET ahead of those it sent. */
	do
		length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	while (length < 0 && (errno == EINTR || errno == ECONNRESET));
	if (length < 0)
		return -errno;

	scoped_fd int body = rights.header.cmsg_type == SCM_RIGHTS
				     ? take_rights(packet, &rights, header.body_length)
				     : -1;

	if (!length)
		return -EPIPE;
	if (header.version != SESSION_VERSION)
		return -EPROTONOSUPPORT;
	if (length != sizeof(header) || message.msg_flags & MSG_CTRUNC ||
	    (header.body_length && !read_body(&packet->body, body, header.body_length)))
		return -EPROTO;
	packet->type = header.type;
	memcpy(packet->value, header.value, sizeof(packet->value));
	return 0;
}

void session_packet_free(struct session_packet *packet)
{
	text_free(&packet->body);
	while (packet->fd_count)
		close(packet->fds[--packet->fd_count]);
	*packet = (struct session_packet){ 0 };
}

/* Fields */

void field_add(struct text *body, const char *name, const char *format, ...)
{
	scoped_free char *value = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&value, format, args) < 0)
		die("out of memory");
	va_end(args);
	text_printf(body, "%s=", name);
	text_add(body, value, strlen(value) + 1);
}

const char *field_next(const struct text *body, const char *name, const char *previous)
{
	const char *start = text_string(body), *end = start + body->length;
	const size_t length = strlen(name);

	for (const char *at = previous ? previous + strlen(previous) + 1 : start; at < end;
	     at += strlen(at) + 1) {
		if (!strncmp(at, name, length) && at[length] == '=')
			return at + length + 1;
	}
	return NULL;
}

int64_t field_integer(const struct text *body, const char *name, int64_t otherwise)
{
	const char *value = field_next(body, name, NULL);

	return value ? strtoll(value, NULL, 10) : otherwise;
}

/* The socket */

/* An address holds 107 bytes, so a longer path goes by way of `*folder_fd`. */
static struct sockaddr_un address_in(const char *folder, int *folder_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t room = sizeof(address.sun_path);

	if ((size_t)snprintf(address.sun_path, room, "%s/" SESSION_SOCKET, folder) >= room) {
		*folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
		snprintf(address.sun_path, room, "/proc/self/fd/%d/" SESSION_SOCKET, *folder_fd);
	}
	return address;
}

bool session_peer_is_owner(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

int session_socket_connect(const char *folder)
{
	scoped_fd int folder_fd = -1;
	const struct sockaddr_un address = address_in(folder, &folder_fd);
	scoped_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return -errno;
	return session_peer_is_owner(fd) ? take_fd(&fd) : -EPERM;
}

int session_socket_listen(const char *folder)
{
	scoped_fd int folder_fd = -1;
	const struct sockaddr_un address = address_in(folder, &folder_fd);
	scoped_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	unlink(address.sun_path);
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    chmod(address.sun_path, 0600) || listen(fd, SOMAXCONN))
		return -errno;
	return take_fd(&fd);
}
