/* netstack/unix.h - Unix domain sockets, after unix(7).
 *
 * A send goes straight to the receiver: its bytes into that socket's ring, and a packet that says
 * how many they are and what came with them. Streams merge packets that differ in nothing else.
 * A sender stops once the receiver holds as much as the sender's SO_SNDBUF.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "base/map.h"
#include "fs/ring.h"
#include "netstack/socket.h"

/* Shared by a listener and its connections, and by a sender and its packets. */
struct unix_name {
	unsigned refs;
	struct socket_address address;
};

struct unix_socket {
	struct socket socket;
	struct net_stack *stack;
	struct list link; /* in stack->unix_sockets */
	unsigned refs;	  /* one until it is closed, and one for each socket whose peer it is */
	bool closed, reading_shut, writing_shut;
	struct unix_socket *peer;

	struct unix_name *name;
	struct inode *node;	   /* that it is bound to */
	struct map_link name_link; /* if `owns_abstract_name` */
	bool owns_abstract_name;

	struct ring bytes;
	struct list packets;
	size_t packet_count;
	struct wait_queue room;	  /* for those who found its queue or its backlog full */
	struct waiter room_relay; /* on a full peer's `room`, to pass the news on to pollers */

	/* A listener's connections that nobody has accepted yet, and their side of that. */
	struct list pending;
	size_t pending_count, backlog;
	struct unix_socket *listener;
	struct list pending_link;
};

static inline struct unix_socket *unix_of(struct socket *socket)
{
	return container_of(socket, struct unix_socket, socket);
}

/* netstack/unix.c */

must_check int unix_create(struct task *t, int type, int protocol, struct socket **made);
/* Changes a datagram socket's peer, which may be NULL. It may close other sockets. */
void unix_repoint(struct unix_socket *self, struct unix_socket *peer);

/* netstack/unix_name.c */

/* These take NULL. */
struct unix_name *unix_name_get(struct unix_name *name);
void unix_name_put(struct unix_name *name);

int unix_bind(struct task *t, struct socket *socket, const struct socket_address *address);
/* Gives a name to a socket that passes credentials and has none. */
must_check int unix_autobind_if_due(struct unix_socket *self);
void unix_unbind(struct unix_socket *self);
/* The open socket of the same type that is bound to `address`. Borrowed. Other calls may run
 * during the lookup. */
must_check int unix_find(struct task *t, const struct unix_socket *self,
			 const struct socket_address *address, struct unix_socket **found);

/* netstack/unix_queue.c */

ssize_t unix_send(struct socket *socket, struct socket_message *message, int flags);
ssize_t unix_receive(struct socket *socket, struct socket_message *message, int flags);
long unix_queued(struct socket *socket, bool sent);
/* Whether poll reports room. If not, the socket is woken once there is some. */
bool unix_watch_room(struct unix_socket *self);
/* Makes a connection that was just accepted the holder of the rights in its queue. */
void unix_adopt_rights(struct unix_socket *self);
/* Drops all that waits to be read. It may close other sockets. */
void unix_purge(struct unix_socket *self);
