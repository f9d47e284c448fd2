#include "netstack/socket.h"

#include <linux/magic.h>
#include <linux/sockios.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "fs/transfer.h"
#include "netstack/inet.h"
#include "netstack/netlink.h"
#include "netstack/unix.h"

/* Linux's net.core.wmem_default and rmem_default. */
#define DEFAULT_BUFFER 212992

void socket_init(struct socket *socket, const struct socket_ops *ops, int family, int type)
{
	socket->ops = ops;
	socket->family = family;
	socket->type = type;
	socket->send_buffer = socket->receive_buffer = DEFAULT_BUFFER;
	socket->low_mark = 1;
	socket->peer.uid = socket->peer.gid = -1;
}

void socket_inherit(struct socket *socket, const struct socket *listener)
{
	socket->family = listener->family;
	socket->switches = listener->switches;
	socket->send_buffer = listener->send_buffer;
	socket->receive_buffer = listener->receive_buffer;
	socket->low_mark = listener->low_mark;
	socket->linger = listener->linger;
}

int socket_no_listen(struct task *t, struct socket *socket, unsigned backlog)
{
	return -EOPNOTSUPP;
}

int socket_no_accept(struct socket *socket, int flags, struct socket **accepted)
{
	return -EOPNOTSUPP;
}

static int with_file_flags(const struct file *file, int flags)
{
	return file->flags & O_NONBLOCK ? flags | MSG_DONTWAIT : flags;
}

static long park_if_blocking(struct task *t, struct file *file, uint32_t events, int flags,
			     long result)
{
	if (result != -EAGAIN || with_file_flags(file, flags) & MSG_DONTWAIT)
		return result;
	return file_park(t, file, events);
}

static ssize_t try_send(struct file *file, struct socket_message *message, int flags)
{
	struct socket *socket = file->data;
	struct task *t = message->io.task;
	ssize_t sent = socket->ops->send(socket, message, with_file_flags(file, flags));

	if (sent == -EPIPE && socket->type == SOCK_STREAM && !(flags & MSG_NOSIGNAL) &&
	    !call_state(t)->done)
		task_raise(t, SIGPIPE);
	return sent;
}

static ssize_t try_receive(struct file *file, struct socket_message *message, int flags)
{
	struct socket *socket = file->data;

	return socket->ops->receive(socket, message, with_file_flags(file, flags));
}

long socket_send(struct file *file, struct socket_message *message, int flags)
{
	struct task *t = message->io.task;
	struct call_state *state = call_state(t);
	long result;

	if (state->done) {
		io_skip(&message->io, state->done);
		rights_free(take(message->rights)); /* they went with the first byte */
	}
	while ((result = try_send(file, message, flags)) > 0) {
		state->done += result;
		if (!message->io.left)
			break;
	}
	result = park_if_blocking(t, file, POLLOUT, flags, result);
	return progress_or(state->done, result);
}

long socket_receive(struct file *file, struct socket_message *message, int flags)
{
	const struct socket *socket = file->data;
	struct task *t = message->io.task;
	struct call_state *state = call_state(t);
	bool whole = socket->type == SOCK_STREAM && flags & MSG_WAITALL &&
		     !(flags & (MSG_PEEK | MSG_OOB));
	long result;

	io_skip(&message->io, state->done);
	while ((result = try_receive(file, message, flags)) > 0) {
		state->done += result;
		if (!whole || !message->io.left || message->rights)
			break;
	}
	if (!(flags & MSG_ERRQUEUE))
		result = park_if_blocking(t, file, POLLIN, flags, result);
	return progress_or(state->done, result);
}

static ssize_t socket_read(struct file *file, struct io *io, off_t *position)
{
	scoped_socket_message struct socket_message message = { .io = *io };
	ssize_t got = io->left ? try_receive(file, &message, 0) : 0;

	*io = message.io;
	return got;
}

static ssize_t socket_write(struct file *file, struct io *io, off_t *position)
{
	struct socket_message message = { .io = *io };
	ssize_t sent = try_send(file, &message, 0);

	*io = message.io;
	return sent;
}

static uint32_t socket_poll(struct file *file, struct poll_table *table)
{
	struct socket *socket = file->data;

	poll_wait(table, &socket->waiters);
	return socket->ops->poll(socket) | (socket->error ? POLLERR : 0);
}

static long socket_ioctl(struct task *t, struct file *file, unsigned request, uint64_t arg)
{
	struct socket *socket = file->data;
	int number;

	if (request == SIOCINQ || request == SIOCOUTQ)
		number = (int)socket->ops->queued(socket, request == SIOCOUTQ);
	else if (request == SIOCATMARK && socket->ops->at_mark)
		number = socket->ops->at_mark(socket);
	else
		return interface_ioctl(t, request, guest_addr_of(arg));
	return number < 0 ? number : copy_to_guest(t, guest_addr_of(arg), &number, sizeof(number));
}

static void socket_stranded(struct file *file)
{
	rights_suspect(&file_socket(file)->holder);
}

static void socket_release(struct file *file)
{
	struct socket *socket = file->data;

	rights_holder_closed(&socket->holder);
	wait_queue_destroy(&socket->waiters);
	socket->ops->close(socket);
}

static const struct file_ops socket_file_ops = {
	.read = socket_read,
	.write = socket_write,
	.poll = socket_poll,
	.ioctl = socket_ioctl,
	.stranded = socket_stranded,
	.release = socket_release,
};

struct socket *file_socket(const struct file *file)
{
	return file->ops == &socket_file_ops ? file->data : NULL;
}

static struct file *socket_file_new(struct task *t, struct socket *socket, int flags)
{
	static struct filesystem sockfs = { .type = "sockfs", .magic = SOCKFS_MAGIC };
	static const struct inode_ops ops = { .set_attr = pseudo_inode_set_attr };
	struct inode *inode = pseudo_inode_new(t, &sockfs, &ops, S_IFSOCK | 0777);
	struct file *file = file_new_pseudo(inode, "socket", O_RDWR | (flags & SOCK_NONBLOCK));

	inode_put(inode);
	file->ops = &socket_file_ops;
	file->data = socket;
	socket->holder.file = file;
	return file;
}

int socket_create(struct task *t, int family, int type, int protocol, int flags, struct file **file)
{
	struct socket *socket;

	if (family < 0 || family >= AF_MAX)
		return -EAFNOSUPPORT;
	if (type > SOCK_PACKET)
		return -EINVAL;

	int err = -EAFNOSUPPORT;

	if (family == AF_UNIX)
		err = unix_create(t, type, protocol, &socket);
	else if (family == AF_INET || family == AF_INET6)
		err = inet_create(t, family, type, protocol, &socket);
	else if (family == AF_NETLINK)
		err = netlink_create(t, type, protocol, &socket);
	if (!err)
		*file = socket_file_new(t, socket, flags);
	return err;
}

long socket_connect(struct task *t, struct file *file, const struct socket_address *address)
{
	struct socket *socket = file->data;
	long result =
		park_if_blocking(t, file, POLLOUT, 0, socket->ops->connect(t, socket, address));

	/* TCP goes on trying after its caller's time is up. */
	return result == -EAGAIN && socket->protocol == IPPROTO_TCP ? -EINPROGRESS : result;
}

long socket_accept(struct task *t, struct file *file, int flags, struct file **accepted)
{
	struct socket *socket = file->data, *connection;
	int err = socket->ops->accept(socket, with_file_flags(file, 0), &connection);

	if (err)
		return park_if_blocking(t, file, POLLIN, 0, err);
	*accepted = socket_file_new(t, connection, flags);
	if (socket->protocol == IPPROTO_TCP) {
		(*accepted)->read_timeout = file->read_timeout;
		(*accepted)->write_timeout = file->write_timeout;
	}
	return 0;
}
