/* Each packet carries the next of the packed boot's bytes, and the next of the descriptors that it
 * names, each of them once. */
#include "base/handover.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"

#define FDS_PER_PACKET	 64
#define BYTES_PER_PACKET (16 * KIB)
/* A user may have only as many descriptors in flight as in one process. */
#define SEND_TRIES	   1000
#define RETRY_MICROSECONDS 5000

union fd_batch {
	struct cmsghdr header;
	char space[CMSG_SPACE(FDS_PER_PACKET * sizeof(int))];
};

struct fd_list {
	int *fds;
	size_t count;
};

static void fd_list_free(struct fd_list *list)
{
	free(list->fds);
}

static void fd_list_add(struct fd_list *list, const int *fds, size_t count)
{
	list->fds = alloc_array(list->fds, list->count + count, sizeof(int));
	memcpy(list->fds + list->count, fds, count * sizeof(int));
	list->count += count;
}

/* Adds `fd` if it is new. */
static size_t place_of(struct fd_list *list, int fd)
{
	size_t place = 0;

	while (place < list->count && list->fds[place] != fd)
		place++;
	if (place == list->count)
		fd_list_add(list, &fd, 1);
	return place;
}

/* The fields that name a descriptor, and then NULL. */
static int **fields_of(struct boot *boot)
{
	int *const fixed[] = {
		&boot->channel_fd,
		&boot->reply_fd,
		&boot->stub_fd,
		&boot->store_fd,
		&boot->lock_fd,
		&boot->live_fd,
		&boot->lane_cache_fd,
		&boot->trail_fd,
		&boot->base_fd,
		&boot->stdio[0].fd,
		&boot->stdio[1].fd,
		&boot->stdio[2].fd,
		&boot->terminal.input_fd,
		&boot->terminal.output_fd,
		&boot->container.request_fd,
		&boot->container.datagram_fd,
	};
	const size_t most = ARRAY_SIZE(fixed) + boot->view_count;
	int **fields = alloc_zeroed((most + 1) * sizeof(int *)), **next = fields;

	for (size_t i = 0; i < most; i++) {
		int *field =
			i < ARRAY_SIZE(fixed) ? fixed[i] : &boot->view[i - ARRAY_SIZE(fixed)].fd;

		if (*field > STDERR_FILENO)
			*next++ = field;
	}
	return fields;
}

static int send_packet(int socket, bool last, struct iovec bytes, const int *fds, size_t count)
{
	union fd_batch control = { .space = { 0 } };
	const struct msghdr packet = {
		.msg_iov = (struct iovec[]){ { &last, sizeof(last) }, bytes },
		.msg_iovlen = 2,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(count * sizeof(int)),
	};

	control.header.cmsg_len = packet.msg_controllen;
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
	for (int tries = 1; TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) < 0;
	     tries++) {
		if (errno != ETOOMANYREFS || tries == SEND_TRIES)
			return -errno;
		usleep(RETRY_MICROSECONDS);
	}
	return 0;
}

int handover_send(int socket, struct boot *boot)
{
	scoped(fd_list_free) struct fd_list list = { alloc(int), 0 };
	scoped_free int **fields = fields_of(boot);
	scoped_text struct text record = { 0 };
	int error = 0;

	boot_pack(boot, &record);
	for (int **field = fields; *field; field++)
		place_of(&list, **field);
	for (size_t byte = 0, fd = 0, last = false; !error && !last;) {
		const struct iovec bytes = { record.bytes + byte,
					     min(record.length - byte, BYTES_PER_PACKET) };
		const size_t count = min(list.count - fd, FDS_PER_PACKET + 0UL);

		byte += bytes.iov_len;
		last = byte == record.length && fd + count == list.count;
		error = send_packet(socket, last, bytes, list.fds + fd, count);
		fd += count;
	}
	return error;
}

/* Returns whether it was the last. */
static bool receive_packet(int socket, struct text *record, struct fd_list *received)
{
	union fd_batch control;
	char bytes[1 + BYTES_PER_PACKET];
	struct msghdr packet = {
		.msg_iov = &(struct iovec){ bytes, sizeof(bytes) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	const ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC));

	if (!length)
		_exit(0);
	if (length < 0)
		die("turret-sentry is part of `turret run` and does not run by itself");
	if (packet.msg_flags & MSG_CTRUNC)
		die("the box needs more open files than `ulimit -Hn` allows");
	text_add(record, bytes + 1, length - 1);
	if (packet.msg_controllen)
		fd_list_add(received, (const int *)CMSG_DATA(&control.header),
			    (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
	return bytes[0];
}

struct boot *handover_receive(int socket)
{
	scoped(fd_list_free) struct fd_list sent = { 0 };
	scoped(fd_list_free) struct fd_list received = { 0 };
	struct text record = { 0 };

	while (!receive_packet(socket, &record, &received))
		continue;

	struct boot *boot = boot_unpack(record.bytes, record.length);
	scoped_free int **fields = fields_of(boot);

	for (int **field = fields; *field; field++) {
		const size_t place = place_of(&sent, **field);

		if (place >= received.count)
			die("the sentry was sent too few descriptors; install Turret again");
		**field = received.fds[place];
	}
	return boot;
}
