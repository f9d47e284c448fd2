#include "netstack/datagram.h"

#include "base/alloc.h"
#include "base/limits.h"

#define BUDGET bounded(256 * MIB, 2)

static size_t total_cost;

static size_t cost(const struct datagram *datagram)
{
	return sizeof(*datagram) + datagram->length;
}

struct datagram *datagram_new(size_t length)
{
	struct datagram *datagram = alloc_bytes(sizeof(*datagram) + length);

	*datagram = (struct datagram){ .length = length };
	return datagram;
}

struct datagram *datagram_copy(const struct datagram *datagram)
{
	return alloc_copy(datagram, cost(datagram));
}

bool datagram_enqueue(struct datagram_queue *queue, struct datagram *datagram, size_t limit)
{
	if (queue->cost >= limit || total_cost >= BUDGET) {
		free(datagram);
		return false;
	}
	list_append(&queue->datagrams, &datagram->link);
	queue->cost += cost(datagram);
	total_cost += cost(datagram);
	return true;
}

struct datagram *datagram_first(const struct datagram_queue *queue)
{
	return list_first(&queue->datagrams, struct datagram, link);
}

static void drop(struct datagram_queue *queue, struct datagram *datagram)
{
	list_remove(&datagram->link);
	queue->cost -= cost(datagram);
	total_cost -= cost(datagram);
	free(datagram);
}

ssize_t datagram_receive(struct datagram_queue *queue, struct socket_message *message, int flags)
{
	struct datagram *datagram = datagram_first(queue);
	size_t whole = datagram->length, fits = min(whole, message->io.left);
	bool copied = io_copy_out(&message->io, datagram->bytes, fits) == (ssize_t)fits;

	message->truncated = fits < whole;
	if (!(flags & MSG_PEEK))
		drop(queue, datagram);
	if (!copied)
		return -EFAULT;
	return (ssize_t)(flags & MSG_TRUNC ? whole : fits);
}

void datagram_purge(struct datagram_queue *queue)
{
	list_for_each(datagram, &queue->datagrams, struct datagram, link)
		drop(queue, datagram);
}
