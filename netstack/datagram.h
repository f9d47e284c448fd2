/* netstack/datagram.h - a queue of received datagrams, for UDP and netlink.
 * All queues share one budget. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "netstack/address.h"
#include "netstack/socket.h"

struct datagram {
	struct list link;
	struct endpoint from, to;
	uint8_t hops, class;
	size_t length;
	char bytes[];
};

/* A zeroed queue is empty. */
struct datagram_queue {
	struct list datagrams;
	size_t cost;
};

/* Zeroed, but for its bytes. It is freed with free(). */
struct datagram *datagram_new(size_t length);
struct datagram *datagram_copy(const struct datagram *datagram);
/* Takes the datagram over. False if it was dropped, since the queue costs `limit` already. */
bool datagram_enqueue(struct datagram_queue *queue, struct datagram *datagram, size_t limit);
struct datagram *datagram_first(const struct datagram_queue *queue);
/* Gives the bytes of the first one, which must exist, as recv(2) with `flags` does. */
ssize_t datagram_receive(struct datagram_queue *queue, struct socket_message *message, int flags);
void datagram_purge(struct datagram_queue *queue);
