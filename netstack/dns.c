#include "netstack/dns.h"

#include <string.h>

#include "base/alloc.h"
#include "base/box_network.h"
#include "netstack/dns_packet.h"
#include "netstack/shared.h"
#include "netstack/udp.h"

#define LOOKUPS_MAX 8192
/* Over TCP. Real ones stay under 512 bytes. */
#define LONGEST_QUERY 1024

/* Part of a transport's own struct. */
struct lookup {
	struct net_stack *stack;
	struct exchange exchange;
	struct dns_query query;
	/* Called once for each query that deserves it, and perhaps before resolve() returns. */
	void (*reply)(struct lookup *lookup, const struct dns_answer *answer);
};

bool dns_is_server(const struct endpoint *endpoint)
{
	if (endpoint->port != NS_DEFAULTPORT)
		return false;
	if (network_is_shared())
		return shared_names_checked();
	return ip_is_v4(&endpoint->address) && ip_to_v4(&endpoint->address) == BOX_ROUTER;
}

static void reply_code(struct lookup *lookup, int code)
{
	lookup->reply(lookup, &(struct dns_answer){ .code = code });
}

/* `v6` may be NULL. */
static void reply_address(struct lookup *lookup, uint32_t v4, const struct in6_addr *v6)
{
	struct dns_answer answer = { .type = ns_t_a, .length = sizeof(v4) };

	memcpy(answer.data, &(uint32_t){ htonl(v4) }, sizeof(v4));
	if (lookup->query.type == ns_t_aaaa) {
		answer = (struct dns_answer){ .type = v6 ? ns_t_aaaa : 0, .length = sizeof(*v6) };
		if (v6)
			memcpy(answer.data, v6, sizeof(*v6));
	}
	lookup->reply(lookup, &answer);
}

static void reply_name(struct lookup *lookup)
{
	struct dns_answer answer = { .code = ns_r_nxdomain };
	uint32_t address;

	if (dns_reverse_address(lookup->query.name, &address)) {
		const char *name = address == INADDR_LOOPBACK ? "localhost"
				   : address == BOX_ADDRESS
					   ? BOX_HOST_NAME
					   : names_find(&lookup->stack->names, address);

		if (name) {
			answer = (struct dns_answer){ .type = ns_t_ptr };
			dns_answer_name(&answer, name);
		}
	}
	lookup->reply(lookup, &answer);
}

/* An allowed name gets no IPv6 address: the gateway picks the family, and a second address would
 * only make clients race two connections to one place. */
static void on_verdict(struct exchange *exchange, const struct link_message *message, int *fd)
{
	struct lookup *lookup = container_of(exchange, struct lookup, exchange);
	struct net_stack *stack = lookup->stack;

	uplink_end(&stack->uplink, exchange);
	stack->lookups--;
	if (message->error)
		reply_code(lookup, message->error == EACCES ? ns_r_nxdomain : ns_r_servfail);
	else
		reply_address(lookup, names_address(&stack->names, lookup->query.name), NULL);
}

static void ask_host(struct lookup *lookup)
{
	struct net_stack *stack = lookup->stack;
	struct target target = { .port = 0 };

	memcpy(target.name, lookup->query.name, sizeof(lookup->query.name));
	lookup->exchange.answer = on_verdict;
	if (stack->lookups >= LOOKUPS_MAX ||
	    uplink_begin(&stack->uplink, &lookup->exchange, LINK_ASK_NAME, &target))
		reply_code(lookup, ns_r_servfail);
	else
		stack->lookups++;
}

/* RFC 6761 gives all names under it to the loopback. */
static bool is_localhost(const char *name)
{
	const char *dot = strrchr(name, '.');

	return !strcmp(dot ? dot + 1 : name, "localhost");
}

/* False if no reply will come. */
static bool resolve(struct lookup *lookup, const void *packet, size_t length)
{
	const struct dns_query *query = &lookup->query;
	int code = dns_parse(packet, length, &lookup->query);

	if (code < 0)
		return false;
	if (code || query->class != ns_c_in)
		reply_code(lookup, code ? code : ns_r_refused);
	else if (!query->name[0])
		reply_code(lookup, ns_r_nxdomain);
	else if (query->type == ns_t_ptr)
		reply_name(lookup);
	else if (query->type != ns_t_a && query->type != ns_t_aaaa && query->type != ns_t_any)
		reply_code(lookup, ns_r_noerror); /* no name has other records */
	else if (is_localhost(query->name))
		reply_address(lookup, INADDR_LOOPBACK, &in6addr_loopback);
	else if (!strcmp(query->name, BOX_HOST_NAME))
		reply_address(lookup, BOX_ADDRESS, NULL);
	else
		ask_host(lookup);
	return true;
}

struct datagram_lookup {
	struct lookup lookup;
	struct endpoint client, server;
};

static void reply_by_datagram(struct lookup *lookup, const struct dns_answer *answer)
{
	struct datagram_lookup *self = container_of(lookup, struct datagram_lookup, lookup);
	struct datagram *reply = datagram_new(DNS_REPLY_BYTES);

	reply->length = dns_format(&lookup->query, answer, true, (uint8_t *)reply->bytes);
	reply->from = self->server;
	reply->to = self->client;
	reply->hops = DEFAULT_HOPS;
	if (!udp_deliver(lookup->stack, reply))
		free(reply);
	free(self);
}

void dns_serve_datagram(struct net_stack *stack, const struct datagram *datagram)
{
	struct datagram_lookup *self = alloc(struct datagram_lookup);

	self->lookup.stack = stack;
	self->lookup.reply = reply_by_datagram;
	self->client = datagram->from;
	self->server = datagram->to;
	if (!resolve(&self->lookup, datagram->bytes, datagram->length))
		free(self);
}

/* Answers one query at a time, each behind its length in two bytes. */
struct stream_lookup {
	struct lookup lookup;
	struct socket *socket;
	struct waiter waiter;
	struct work work;
	bool resolving;
	uint8_t in[NS_INT16SZ + LONGEST_QUERY], out[NS_INT16SZ + DNS_REPLY_BYTES];
	size_t in_length;
	struct io unsent;
};

static void reply_by_stream(struct lookup *lookup, const struct dns_answer *answer)
{
	struct stream_lookup *self = container_of(lookup, struct stream_lookup, lookup);
	size_t length = dns_format(&lookup->query, answer, false, self->out + NS_INT16SZ);

	self->out[0] = length >> 8;
	self->out[1] = length;
	self->unsent = io_local(NULL, self->out, NS_INT16SZ + length);
	self->resolving = false;
	work_queue(&self->work);
}

/* Positive after any progress, -EAGAIN to wait, and otherwise the connection is over. */
static ssize_t step(struct stream_lookup *self)
{
	struct socket *socket = self->socket;
	struct socket_message message = { .io = self->unsent };
	size_t length = self->in_length < NS_INT16SZ ? 0 : self->in[0] << 8 | self->in[1];
	ssize_t moved;

	if (self->resolving)
		return -EAGAIN;
	if (self->unsent.left) {
		moved = socket->ops->send(socket, &message, MSG_DONTWAIT);
		self->unsent = message.io;
		return moved;
	}
	if (length > LONGEST_QUERY)
		return -EMSGSIZE;
	if (self->in_length == NS_INT16SZ + length) {
		self->in_length = 0;
		self->resolving = true;
		return resolve(&self->lookup, self->in + NS_INT16SZ, length);
	}
	message.io =
		io_local(NULL, self->in + self->in_length, NS_INT16SZ + length - self->in_length);
	moved = socket->ops->receive(socket, &message, MSG_DONTWAIT);
	self->in_length += max(moved, 0L);
	return moved;
}

static void serve(struct work *work)
{
	struct stream_lookup *self = container_of(work, struct stream_lookup, work);
	ssize_t result;

	while ((result = step(self)) > 0)
		;
	if (result == -EAGAIN)
		return;
	waiter_remove(&self->waiter);
	work_cancel(work);
	self->socket->ops->close(self->socket);
	free(self);
}

static void on_stream_change(struct waiter *waiter, uint32_t events)
{
	work_queue(&container_of(waiter, struct stream_lookup, waiter)->work);
}

void dns_serve_stream(struct net_stack *stack, struct socket *socket)
{
	struct stream_lookup *self = alloc(struct stream_lookup);

	self->lookup.stack = stack;
	self->lookup.reply = reply_by_stream;
	self->socket = socket;
	self->waiter = (struct waiter){ .events = WAKE_ANY, .wake = on_stream_change };
	self->work.run = serve;
	wait_queue_add(&socket->waiters, &self->waiter);
}
