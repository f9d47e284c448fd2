/* netstack/socket.h - what all sockets have in common, and what a protocol gives.
 * A protocol never waits: it gives -EAGAIN, and this layer parks the call on the socket's queue.
 * To be woken by another queue too, it names that with task_wait_on() first.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/text.h"
#include "fs/file.h"
#include "netstack/rights.h"

struct socket;

struct socket_address {
	socklen_t length; /* 0 for none */
	union {
		sa_family_t family;
		struct sockaddr_un local;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_nl netlink;
		struct sockaddr_storage storage;
	};
};

/* What one send gives, or one receive gets. */
struct socket_message {
	struct io io;
	struct socket_address address;
	struct rights *rights; /* owned; a send that delivers them takes them */
	struct ucred sender;
	bool has_sender;
	bool truncated;
	int flags;	     /* other MSG_* that a receive reports */
	struct text control; /* ancillary data of other levels than SOL_SOCKET */
};

static inline void socket_message_free(struct socket_message *message)
{
	rights_free(take(message->rights));
	text_free(&message->control);
}
#define scoped_socket_message scoped(socket_message_free)

/* Of the longest, TCP_INFO. */
#define OPTION_BYTES 256

/* The value of an option. */
struct option_value {
	socklen_t length;
	union {
		char bytes[OPTION_BYTES];
		int number;
		struct timeval time;
		struct linger linger;
		struct ucred ucred;
	};
};

enum socket_end {
	END_OWN,
	END_PEER,
	END_CALLER, /* the peer as accept(2) names it, even if the connection is over */
};

/* `flags` are MSG_*, with MSG_DONTWAIT for a non-blocking file. */
struct socket_ops {
	int (*bind)(struct task *t, struct socket *socket, const struct socket_address *address);
	int (*connect)(struct task *t, struct socket *socket, const struct socket_address *address);
	int (*listen)(struct task *t, struct socket *socket, unsigned backlog);
	/* Gives a socket that has no file yet. */
	int (*accept)(struct socket *socket, int flags, struct socket **accepted);
	int (*name)(struct socket *socket, enum socket_end end, struct socket_address *address);
	int (*shutdown)(struct socket *socket, bool reading, bool writing);
	/* Return the bytes moved; a receive with MSG_TRUNC, the whole length of its datagram. */
	ssize_t (*send)(struct socket *socket, struct socket_message *message, int flags);
	ssize_t (*receive)(struct socket *socket, struct socket_message *message, int flags);
	uint32_t (*poll)(struct socket *socket);
	/* The bytes that wait to be read here, or were sent and wait at the peer. */
	long (*queued)(struct socket *socket, bool sent);
	/* Optional: joins two new sockets, for socketpair. */
	void (*pair)(struct task *t, struct socket *first, struct socket *second);
	/* Optional: for SIOCATMARK. */
	bool (*at_mark)(struct socket *socket);
	/* Optional: the options of other levels than SOL_SOCKET. */
	int (*get_option)(struct socket *socket, int level, int option, struct option_value *value);
	int (*set_option)(struct socket *socket, int level, int option,
			  const struct option_value *value);
	/* The socket's file is gone. */
	void (*close)(struct socket *socket);
};

/* Part of a protocol's own struct. */
struct socket {
	const struct socket_ops *ops;
	int family, type, protocol;
	struct wait_queue waiters;
	int error; /* positive; cleared when reported */
	bool listening;
	struct rights_holder holder;

	/* Options of SOL_SOCKET. The timeouts are in the file. */
	uint64_t switches; /* bit N for option N, of those that are on or off */
	int send_buffer, receive_buffer, priority, low_mark;
	struct linger linger;
	struct ucred peer;
};

/* For protocols. `socket` must be zeroed. */
void socket_init(struct socket *socket, const struct socket_ops *ops, int family, int type);
/* Gives a new connection its listener's family and options. */
void socket_inherit(struct socket *socket, const struct socket *listener);
/* The operations of a protocol without connections. */
int socket_no_listen(struct task *t, struct socket *socket, unsigned backlog);
int socket_no_accept(struct socket *socket, int flags, struct socket **accepted);

/* SO_RCVLOWAT, as far as the receive buffer can meet it. */
static inline size_t socket_low_mark(const struct socket *socket)
{
	return min(socket->low_mark, socket->receive_buffer / 2);
}

static inline bool socket_switch(const struct socket *socket, int option)
{
	return socket->switches >> option & 1;
}

/* 0 until it has been accepted. */
static inline uint64_t socket_inode_number(const struct socket *socket)
{
	return socket->holder.file ? socket->holder.file->inode->attr.ino : 0;
}

/* The pending error as a negative errno, or 0. */
static inline int socket_take_error(struct socket *socket)
{
	int error = socket->error;

	socket->error = 0;
	return -error;
}

/* `flags` may have SOCK_NONBLOCK. The caller owns the files. */
must_check int socket_create(struct task *t, int family, int type, int protocol, int flags,
			     struct file **file);
/* NULL for any other kind of file. */
struct socket *file_socket(const struct file *file);

/* These may park. A stream counts its progress in call_state.done. */
must_check long socket_connect(struct task *t, struct file *file,
			       const struct socket_address *address);
must_check long socket_accept(struct task *t, struct file *file, int flags, struct file **accepted);
must_check long socket_send(struct file *file, struct socket_message *message, int flags);
must_check long socket_receive(struct file *file, struct socket_message *message, int flags);

must_check int socket_get_option(struct file *file, int level, int option,
				 struct option_value *value);
must_check int socket_set_option(struct task *t, struct file *file, int level, int option,
				 const struct option_value *value);
