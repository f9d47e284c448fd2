#include "host/gateway/connection.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/map.h"
#include "host/gateway/dial.h"
#include "host/gateway/name_check.h"
#include "host/gateway/notes.h"
#include "host/gateway/pump.h"
#include "host/gateway/secrets/secrets.h"

#define ROOMY_CONNECTIONS 16
#define ROOMY_BYTES	  (512 * KIB)

struct connection {
	struct map_link by_id;
	uint64_t id;
	struct target target;
	struct dial *dial; /* until the server is connected; from then on `pump` runs */
	struct pump pump;
};

static const struct network *policy;
static struct link *host;
static struct map connections;

void connections_start(const struct network *network, struct link *link)
{
	policy = network;
	host = link;
}

size_t connection_count(void)
{
	return connections.count;
}

static void tell(const struct connection *connection, enum link_type type, int error, int fd)
{
	const struct link_message message = {
		.type = type,
		.error = error,
		.id = connection->id,
		.sent = connection->pump.server.written,
		.received = connection->pump.box.written,
		.to = connection->target,
	};

	link_send(host, &message, fd);
}

static void finish(struct connection *connection)
{
	tell(connection, LINK_FINISHED, 0, -1);
	map_remove(&connections, &connection->by_id);
	free(connection);
}

static void pump_ended(struct pump *pump, int error)
{
	tell(container_of(pump, struct connection, pump), LINK_ENDED, error, -1);
}

static void pump_objected(struct pump *pump, const char *words)
{
	note_send(LINK_REFUSED, &container_of(pump, struct connection, pump)->target, words);
}

static void pump_finished(struct pump *pump)
{
	finish(container_of(pump, struct connection, pump));
}

static struct filter *choose_filter(struct connection *connection, const struct proxy *proxy)
{
	struct target *target = &connection->target;

	if (connection->id & LINK_ID_INCOMING)
		return NULL;

	struct filter *filter = proxy ? NULL : secrets_filter(target);

	if (filter || network_passes(policy, target))
		return filter;
	if (!network_is_host_port(policy, target))
		return name_check_filter(policy, target, proxy ? proxy->authorization : NULL);
	/* The box resolves this name by itself, and a secret may be for it. */
	*target = (struct target){ "localhost", .port = target->port };
	return secrets_filter(target);
}

/* Roomy buffers spare the sentry and the gateway most of their waking each other. */
static int make_stream(int ends[2])
{
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends))
		return errno;
	for (int i = 0; i < 2 && connections.count <= ROOMY_CONNECTIONS; i++)
		setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){ ROOMY_BYTES }, sizeof(int));
	return 0;
}

static void connected(void *owner, int fd, const struct proxy *proxy)
{
	struct connection *connection = owner;
	bool incoming = connection->id & LINK_ID_INCOMING;
	int ends[2], error = fd < 0 ? -fd : make_stream(ends);

	if (error) {
		engine_close(fd);
		if (!incoming)
			tell(connection, LINK_CONNECTED, error == EMFILE ? ENOBUFS : error, -1);
		finish(connection);
		return;
	}
	tell(connection, incoming ? LINK_INCOMING : LINK_CONNECTED, 0, ends[1]);
	connection->pump.ended = pump_ended;
	connection->pump.objected = pump_objected;
	connection->pump.finished = pump_finished;
	pump_start(&connection->pump, ends[0], fd, choose_filter(connection, proxy));
}

static void open_connection(const struct link_message *message, int fd)
{
	struct connection *connection = alloc(struct connection);

	connection->id = message->id;
	connection->target = message->to;
	map_insert(&connections, &connection->by_id, hash_number(message->id));
	if (message->type == LINK_CONNECT) {
		dial_start(&connection->dial, policy, &connection->target, connected, connection);
		return;
	}
	socket_tune(fd);
	connected(connection, fd < 0 ? -EMFILE : fd, NULL);
}

static void close_connection(struct connection *connection, bool reset)
{
	if (!connection->dial) {
		pump_box_closed(&connection->pump, reset);
		return;
	}
	dial_cancel(connection->dial);
	finish(connection);
}

void connections_take(const struct link_message *message, int fd)
{
	struct connection *connection =
		map_find(&connections, hash_number(message->id), struct connection, by_id);

	if (message->type != LINK_CLOSE)
		open_connection(message, fd);
	else if (connection)
		close_connection(connection, message->error);
}

void connections_close_all(void)
{
	map_for_each(connection, &connections, struct connection, by_id)
		close_connection(connection, false);
}
