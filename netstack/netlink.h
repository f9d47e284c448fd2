/* netstack/netlink.h - netlink sockets, after netlink(7). They talk to the kernel alone, which
 * answers at once and in full. Nothing that they describe can change, so their multicast groups
 * stay silent. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "netstack/datagram.h"
#include "netstack/stack.h"

/* One request, and the reply that is being written. */
struct netlink_call {
	struct net_stack *stack;
	struct nlmsghdr request;
	const char *body;
	size_t body_length;
	bool dump;

	struct netlink_socket *socket;
	struct text batch; /* the messages of the next datagram */
	size_t last;	   /* where the newest of them starts */
};

must_check int netlink_create(struct task *t, int type, int protocol, struct socket **made);
/* For mq_notify: 0 if the file is a netlink socket, which can then be given a message. */
must_check int netlink_check(const struct file *file);
void netlink_deliver(struct file *file, const void *bytes, size_t length);

/* Copies the request's fixed header. What is missing of it reads as zeroes. */
void netlink_header(const struct netlink_call *call, void *header, size_t size);
/* Copies at most `size` bytes of an attribute behind a header of `header_size`, if it is there. */
bool netlink_attribute(const struct netlink_call *call, size_t header_size, int type, void *value,
		       size_t size);

/* Starts a message of the reply, and adds attributes to it. */
void netlink_begin(struct netlink_call *call, int type, const void *header, size_t size);
void netlink_put(struct netlink_call *call, int type, const void *value, size_t size);
void netlink_put_number(struct netlink_call *call, int type, uint32_t number);

/* The protocols. Each returns 0 or a negative errno. */
int netlink_route(struct netlink_call *call);
int netlink_diagnose(struct netlink_call *call);
