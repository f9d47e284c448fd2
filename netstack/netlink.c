#include "netstack/netlink.h"

#include <linux/rtnetlink.h>
#include <string.h>

#include "base/alloc.h"

/* Clients read into a page, and no message is longer than the rest of that. */
#define BATCH_BYTES	(3 * KIB)
#define LONGEST_REQUEST (64 * KIB)
#define FIRST_SPARE_ID	(-4096U)

struct netlink_socket {
	struct socket socket;
	struct net_stack *stack;
	struct map_link port_link;
	uint32_t port, groups; /* port 0 until it is bound */
	struct datagram_queue received;
	bool short_errors, extended_errors;
};

static const struct socket_ops netlink_ops;

static struct netlink_socket *netlink_of(struct socket *socket)
{
	return container_of(socket, struct netlink_socket, socket);
}

int netlink_create(struct task *t, int type, int protocol, struct socket **made)
{
	if (type != SOCK_RAW && type != SOCK_DGRAM)
		return -ESOCKTNOSUPPORT;
	if (protocol != NETLINK_ROUTE && protocol != NETLINK_SOCK_DIAG &&
	    protocol != NETLINK_KOBJECT_UEVENT)
		return -EPROTONOSUPPORT;

	struct netlink_socket *self = alloc(struct netlink_socket);

	socket_init(&self->socket, &netlink_ops, AF_NETLINK, type);
	self->socket.protocol = protocol;
	self->stack = task_net(t);
	*made = &self->socket;
	return 0;
}

static bool take_port(struct netlink_socket *self, uint32_t port)
{
	uint64_t hash = hash_number((uint64_t)self->socket.protocol << 32 | port);

	if (!port || map_match(&self->stack->netlink_ports, NULL, hash))
		return false;
	map_insert(&self->stack->netlink_ports, &self->port_link, hash);
	self->port = port;
	return true;
}

static void bind_if_due(struct task *t, struct netlink_socket *self)
{
	if (self->port || take_port(self, task_pid(t)))
		return;
	while (!take_port(self, FIRST_SPARE_ID - self->stack->spare_netlink_ports++))
		;
}

static bool is_address(const struct socket_address *address)
{
	return address->length >= sizeof(address->netlink) && address->family == AF_NETLINK;
}

static int netlink_bind(struct task *t, struct socket *socket, const struct socket_address *address)
{
	struct netlink_socket *self = netlink_of(socket);
	uint32_t port = address->netlink.nl_pid;

	if (!is_address(address) || (self->port && port != self->port))
		return -EINVAL;
	if (port && !self->port && !take_port(self, port))
		return -EADDRINUSE;
	bind_if_due(t, self);
	self->groups = address->netlink.nl_groups;
	return 0;
}

static int check_destination(const struct socket_address *address)
{
	if (!is_address(address))
		return -EINVAL;
	return address->netlink.nl_pid || address->netlink.nl_groups ? -EPERM : 0;
}

static int netlink_connect(struct task *t, struct socket *socket,
			   const struct socket_address *address)
{
	if (address->length >= sizeof(address->family) && address->family == AF_UNSPEC)
		return 0;

	int err = check_destination(address);

	if (!err)
		bind_if_due(t, netlink_of(socket));
	return err;
}

static int netlink_name(struct socket *socket, enum socket_end end, struct socket_address *address)
{
	address->length = sizeof(address->netlink);
	address->netlink = (struct sockaddr_nl){ .nl_family = AF_NETLINK };
	if (end == END_OWN) {
		address->netlink.nl_pid = netlink_of(socket)->port;
		address->netlink.nl_groups = netlink_of(socket)->groups;
	}
	return 0;
}

void netlink_header(const struct netlink_call *call, void *header, size_t size)
{
	memset(header, 0, size);
	memcpy(header, call->body, min(size, call->body_length));
}

bool netlink_attribute(const struct netlink_call *call, size_t header_size, int type, void *value,
		       size_t size)
{
	struct nlattr attribute;

	for (size_t at = NLMSG_ALIGN(header_size); at + sizeof(attribute) <= call->body_length;
	     at += NLA_ALIGN(attribute.nla_len)) {
		memcpy(&attribute, call->body + at, sizeof(attribute));
		if (attribute.nla_len < sizeof(attribute) ||
		    attribute.nla_len > call->body_length - at)
			return false;
		if (attribute.nla_type == type) {
			memcpy(value, call->body + at + sizeof(attribute),
			       min(size, attribute.nla_len - sizeof(attribute)));
			return true;
		}
	}
	return false;
}

/* A reply is never cut short by the receive buffer: that only bars the next request. */
static void deliver(struct netlink_socket *self, const void *bytes, size_t length)
{
	struct datagram *datagram = datagram_new(length);

	memcpy(datagram->bytes, bytes, length);
	if (!datagram_enqueue(&self->received, datagram, SIZE_MAX))
		self->socket.error = ENOBUFS;
	wake_up(&self->socket.waiters, POLLIN);
}

int netlink_check(const struct file *file)
{
	const struct socket *socket = file_socket(file);

	return !socket ? -ENOTSOCK : socket->ops == &netlink_ops ? 0 : -EINVAL;
}

void netlink_deliver(struct file *file, const void *bytes, size_t length)
{
	deliver(netlink_of(file_socket(file)), bytes, length);
}

static void flush(struct netlink_call *call)
{
	if (call->batch.length)
		deliver(call->socket, call->batch.bytes, call->batch.length);
	call->batch.length = 0;
}

static void extend(struct netlink_call *call, const void *bytes, size_t size)
{
	static const char padding[NLMSG_ALIGNTO];
	struct text *batch = &call->batch;

	text_add(batch, bytes, size);
	text_add(batch, padding, NLMSG_ALIGN(size) - size);
	memcpy(batch->bytes + call->last, &(uint32_t){ batch->length - call->last },
	       sizeof(uint32_t));
}

static void begin(struct netlink_call *call, int type, int flags, const void *header, size_t size)
{
	const struct nlmsghdr reply = { 0, type, flags, call->request.nlmsg_seq,
					call->socket->port };

	if (call->batch.length >= BATCH_BYTES || type == NLMSG_DONE || type == NLMSG_ERROR)
		flush(call);
	call->last = call->batch.length;
	extend(call, &reply, sizeof(reply));
	extend(call, header, size);
}

void netlink_begin(struct netlink_call *call, int type, const void *header, size_t size)
{
	begin(call, type, call->dump ? NLM_F_MULTI : 0, header, size);
}

void netlink_put(struct netlink_call *call, int type, const void *value, size_t size)
{
	extend(call, &(struct nlattr){ NLA_HDRLEN + size, type }, NLA_HDRLEN);
	extend(call, value, size);
}

void netlink_put_number(struct netlink_call *call, int type, uint32_t number)
{
	netlink_put(call, type, &number, sizeof(number));
}

static void acknowledge(struct netlink_call *call, int error)
{
	bool quote = error && !call->socket->short_errors;

	begin(call, NLMSG_ERROR, quote ? 0 : NLM_F_CAPPED,
	      &(struct nlmsgerr){ error, call->request }, sizeof(struct nlmsgerr));
	if (quote)
		extend(call, call->body, call->body_length);
}

static int dispatch(struct netlink_call *call)
{
	int protocol = call->socket->socket.protocol;

	if (protocol == NETLINK_ROUTE)
		return netlink_route(call);
	return protocol == NETLINK_SOCK_DIAG ? netlink_diagnose(call) : -EPERM;
}

static void serve(struct netlink_call *call)
{
	const struct nlmsghdr *request = &call->request;
	bool asks = request->nlmsg_flags & NLM_F_REQUEST && request->nlmsg_type >= NLMSG_MIN_TYPE;
	int error = 0;

	call->dump = asks && request->nlmsg_flags & NLM_F_DUMP;
	if (asks)
		error = dispatch(call);
	if (call->dump && !error)
		netlink_begin(call, NLMSG_DONE, &error, sizeof(error));
	else if (error || request->nlmsg_flags & NLM_F_ACK)
		acknowledge(call, error);
	flush(call);
}

static void serve_all(struct netlink_socket *self, const char *bytes, size_t length)
{
	struct netlink_call call = { .stack = self->stack, .socket = self };
	const struct nlmsghdr *request = &call.request;

	for (size_t at = 0; at + NLMSG_HDRLEN <= length; at += NLMSG_ALIGN(request->nlmsg_len)) {
		memcpy(&call.request, bytes + at, NLMSG_HDRLEN);
		if (request->nlmsg_len < NLMSG_HDRLEN || request->nlmsg_len > length - at)
			break;
		if (self->socket.error ||
		    self->received.cost >= (size_t)self->socket.receive_buffer) {
			self->socket.error = ENOBUFS;
			wake_up(&self->socket.waiters, POLLERR);
			break;
		}
		call.body = bytes + at + NLMSG_HDRLEN;
		call.body_length = request->nlmsg_len - NLMSG_HDRLEN;
		serve(&call);
	}
	text_free(&call.batch);
}

static ssize_t netlink_send(struct socket *socket, struct socket_message *message, int flags)
{
	size_t length = message->io.left;
	int err = message->address.length ? check_destination(&message->address) : 0;

	if (flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (!length)
		return -ENODATA;
	if (err || length > LONGEST_REQUEST)
		return err ? err : -EMSGSIZE;

	scoped_free char *bytes = alloc_bytes(length);

	if (io_copy_in(&message->io, bytes, length) != (ssize_t)length)
		return -EFAULT;
	bind_if_due(message->io.task, netlink_of(socket));
	serve_all(netlink_of(socket), bytes, length);
	return (ssize_t)length;
}

static ssize_t netlink_receive(struct socket *socket, struct socket_message *message, int flags)
{
	struct datagram_queue *queue = &netlink_of(socket)->received;

	if (flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (socket->error)
		return socket_take_error(socket);
	if (!datagram_first(queue))
		return -EAGAIN;
	netlink_name(socket, END_PEER, &message->address);
	message->has_sender = socket_switch(socket, SO_PASSCRED);
	return datagram_receive(queue, message, flags);
}

static int netlink_shutdown(struct socket *socket, bool reading, bool writing)
{
	return -EOPNOTSUPP;
}

static uint32_t netlink_poll(struct socket *socket)
{
	return POLLOUT | POLLWRBAND | (datagram_first(&netlink_of(socket)->received) ? POLLIN : 0);
}

static long netlink_queued(struct socket *socket, bool sent)
{
	return -ENOTTY;
}

static bool *switch_of(struct netlink_socket *self, int level, int option)
{
	if (level == SOL_NETLINK && option == NETLINK_CAP_ACK)
		return &self->short_errors;
	return level == SOL_NETLINK && option == NETLINK_EXT_ACK ? &self->extended_errors : NULL;
}

static int netlink_get_option(struct socket *socket, int level, int option,
			      struct option_value *value)
{
	const bool *on = switch_of(netlink_of(socket), level, option);

	if (!on)
		return -ENOPROTOOPT;
	value->length = sizeof(value->number);
	value->number = *on;
	return 0;
}

static int set_membership(struct netlink_socket *self, unsigned group, bool join)
{
	uint32_t bit = group && group <= 32 ? 1U << (group - 1) : 0;

	if (!group || group > RTNLGRP_MAX)
		return -EINVAL;
	self->groups = join ? self->groups | bit : self->groups & ~bit;
	return 0;
}

static int netlink_set_option(struct socket *socket, int level, int option,
			      const struct option_value *value)
{
	bool *on = switch_of(netlink_of(socket), level, option);

	if (level == SOL_NETLINK &&
	    (option == NETLINK_ADD_MEMBERSHIP || option == NETLINK_DROP_MEMBERSHIP))
		return set_membership(netlink_of(socket), value->number,
				      option == NETLINK_ADD_MEMBERSHIP);
	if (!on)
		return -ENOPROTOOPT;
	*on = value->number;
	return 0;
}

static void netlink_close(struct socket *socket)
{
	struct netlink_socket *self = netlink_of(socket);

	if (self->port)
		map_remove(&self->stack->netlink_ports, &self->port_link);
	datagram_purge(&self->received);
	free(self);
}

static const struct socket_ops netlink_ops = {
	.bind = netlink_bind,
	.connect = netlink_connect,
	.listen = socket_no_listen,
	.accept = socket_no_accept,
	.name = netlink_name,
	.shutdown = netlink_shutdown,
	.send = netlink_send,
	.receive = netlink_receive,
	.poll = netlink_poll,
	.queued = netlink_queued,
	.get_option = netlink_get_option,
	.set_option = netlink_set_option,
	.close = netlink_close,
};
