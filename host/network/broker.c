#include "host/network/broker.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/message.h"
#include "host/gateway/secrets/renewal.h"
#include "host/network/hints.h"
#include "host/network/launch.h"
#include "host/network/publish.h"
#include "host/record/network.h"

/* With this many messages waiting for a peer, nothing is read that could add to them. */
#define WAITING_MAX	 128
#define MESSAGES_A_ROUND 32

enum { POLL_SENTRY, POLL_GATEWAY, POLL_DIAGNOSTICS, POLL_LISTENERS, POLL_RENEWALS };

/* From the request until the gateway's LINK_FINISHED. */
struct connection {
	struct map_link by_id;
	uint64_t id;
	bool answered; /* the sentry has had its LINK_CONNECTED or LINK_INCOMING */
	bool made;
	struct in6_addr peer;
	uint16_t peer_port;
	struct recorded_connection recorded;
};

static const struct network *policy;
static struct link sentry = { .fd = -1 };
static struct gateway gateway = { .link.fd = -1, .diagnostics_fd = -1 };
static struct map connections;
static int channel, listeners = -1;
static bool linked;

void broker_prepare(const struct network *network, struct boot *boot)
{
	policy = network;
	for (size_t i = 0; i < network->published_count; i++) {
		const struct published_port *port = &network->published[i];
		int error = publish_listen(&listeners, port);

		if (error)
			die("--publish %u:%u: cannot listen on the host's port %u: %s", port->host,
			    port->box, port->host, strerror(-error));
	}
	memcpy(boot->host_ports, network->host_ports, sizeof(boot->host_ports));
	boot->host_port_count = network->host_port_count;
}

void broker_link_wanted(void)
{
	int ends[2];

	if (linked)
		return;
	linked = true;

	const struct message offer = { .type = MESSAGE_LINK };
	int error = link_make_pair(ends) ?: message_send(channel, offer, ends[1]);

	if (error && error != -EPIPE && error != -ECONNRESET)
		die("cannot give the box its network: %s", strerror(-error));
	sentry.fd = ends[0];
	close(ends[1]);
}

void broker_start(int channel_fd)
{
	channel = channel_fd;
	if (listeners >= 0)
		broker_link_wanted();
}

static void answer(enum link_type type, uint64_t id, int error)
{
	link_send(&sentry, &(struct link_message){ .type = type, .id = id, .error = error }, -1);
}

static struct connection *find_connection(uint64_t id)
{
	return map_find(&connections, hash_number(id), struct connection, by_id);
}

/* `last` is its LINK_FINISHED, if it has had one. */
static void forget(struct connection *connection, const struct link_message *last)
{
	if (connection->made)
		record_close(&connection->recorded, last);
	else if (!connection->answered)
		record_connect(&connection->recorded, ECANCELED);
	map_remove(&connections, &connection->by_id);
	free(connection);
}

/* Takes over `fd`. Returns 0 or an errno. */
static int hand_to_gateway(const struct link_message *request, int fd)
{
	struct recorded_connection recorded = { .to = request->to,
						.incoming = request->id & LINK_ID_INCOMING };
	int error = connections.count >= LINK_CONNECTIONS_MAX ? ENOBUFS : 0;

	if (error)
		hint("the box has %d connections, which is the most", LINK_CONNECTIONS_MAX);
	else if (!gateway.pid && !gateway_launch(&gateway, policy))
		error = ENETDOWN;
	if (error) {
		record_connect(&recorded, error);
		close_scoped(&fd);
		return error;
	}

	struct connection *connection = alloc(struct connection);

	connection->id = request->id;
	connection->recorded = recorded;
	connection->peer = request->peer;
	connection->peer_port = request->peer_port;
	map_insert(&connections, &connection->by_id, hash_number(connection->id));
	link_send(&gateway.link, request, fd);
	return 0;
}

/* Makes `to` the one spelling of what the sentry asked for. */
static bool admit(const struct target *asked, struct target *to)
{
	static const char *const reasons[] = {
		[VERDICT_UNLISTED] = "no rule allows it",
		[VERDICT_DENIED] = "a rule denies it",
		[VERDICT_NOT_PUBLIC] = "the address is not public",
	};
	const char *protocol = asked->port ? "tcp" : "dns";

	*to = (struct target){ .port = asked->port };
	if (!asked->name[0]) {
		to->address = asked->address;
	} else if (!name_normalize(asked->name, to->name)) {
		record_refusal(asked, protocol, "it is no host name");
		return false;
	}

	enum verdict verdict = network_judge(policy, to);

	if (verdict != VERDICT_ALLOWED) {
		hint_refusal(to, verdict);
		record_refusal(to, protocol, reasons[verdict]);
	}
	return verdict == VERDICT_ALLOWED;
}

static bool take_request(struct link_message *request)
{
	struct link_message checked = { .type = request->type, .id = request->id };
	int error;

	switch (request->type) {
	case LINK_ASK_NAME:
		request->to.port = 0;
		error = request->to.name[0] && admit(&request->to, &checked.to) ? 0 : EACCES;
		answer(LINK_NAME_ANSWER, request->id, error);
		return true;
	case LINK_CONNECT:
		if (request->id & LINK_ID_INCOMING || find_connection(request->id))
			return false;
		if (!request->to.port)
			error = ECONNREFUSED;
		else if (!admit(&request->to, &checked.to))
			error = EACCES;
		else
			error = hand_to_gateway(&checked, -1);
		if (error)
			answer(LINK_CONNECTED, request->id, error);
		return true;
	case LINK_CLOSE:
		checked.error = request->error ? ECONNRESET : 0;
		if (find_connection(request->id))
			link_send(&gateway.link, &checked, -1);
		return true;
	case LINK_DATAGRAM:
		hint("refused UDP to %s: only TCP leaves a box", target_format(&request->to).text);
		record_refusal(&request->to, "udp", "only TCP leaves a box");
		return true;
	default:
		return false;
	}
}

static bool has_room(void)
{
	return sentry.waiting < WAITING_MAX && gateway.link.waiting < WAITING_MAX;
}

/* Returns 0, or why there is no message. */
static int serve_sentry(void)
{
	struct link_message request;
	scoped_fd int unwanted = -1;
	int error = link_receive(&sentry, &request, &unwanted);

	return error || take_request(&request) ? error : -EPROTO;
}

/* Keeps the books. Returns whether the message is one for the sentry. */
static bool take_answer(struct link_message *message)
{
	struct connection *connection = find_connection(message->id);

	if (record_note(message) || !connection)
		return false;
	if (message->type == LINK_FINISHED) {
		forget(connection, message);
		return false;
	}
	if (message->type == LINK_ENDED)
		connection->recorded.error = message->error;
	else if (message->error == EACCES)
		record_refusal(&connection->recorded.to, "tcp",
			       "its address is not allowed, or the proxy refused");
	else
		record_connect(&connection->recorded, message->error);
	connection->made |= !message->error;
	connection->answered = true;
	message->peer = connection->peer;
	message->peer_port = connection->peer_port;
	return true;
}

static void take_last_answer(struct link_message *message)
{
	take_answer(message);
}

static void lose_gateway(void)
{
	int status = gateway_end(&gateway, take_last_answer);

	if (WIFSIGNALED(status))
		hint("the gateway was killed by signal %d (%s), so the box's connections were reset",
		     WTERMSIG(status), strsignal(WTERMSIG(status)));
	else
		hint("the gateway ended with status %d, so the box's connections were reset",
		     WEXITSTATUS(status));
	map_for_each(connection, &connections, struct connection, by_id) {
		if (connection->answered)
			answer(LINK_ENDED, connection->id, ECONNRESET);
		else if (!(connection->id & LINK_ID_INCOMING))
			answer(LINK_CONNECTED, connection->id, ENETDOWN);
		forget(connection, NULL);
	}
}

/* False if there is no message. */
static bool serve_gateway(void)
{
	struct link_message message;
	scoped_fd int fd = -1;
	int error = link_receive(&gateway.link, &message, &fd);

	if (error && error != -EAGAIN)
		lose_gateway();
	if (error)
		return false;
	if (take_answer(&message))
		link_send(&sentry, &message, take_fd(&fd));
	return true;
}

static void accept_client(void)
{
	static uint64_t count;
	struct link_message client = { .type = LINK_INCOMING, .id = LINK_ID_INCOMING | ++count };
	int fd = publish_accept(listeners, &client);

	if (fd >= 0)
		hand_to_gateway(&client, fd);
}

static void renew_secrets(void)
{
	if (!renewals_serve() || !gateway.pid)
		return;

	int fd = network_encode(policy);

	if (fd < 0)
		hint("cannot give the gateway a secret's new value: %s", strerror(-fd));
	else
		link_send(&gateway.link, &(struct link_message){ .type = LINK_SECRETS }, fd);
}

int broker_publish(const struct published_port *port)
{
	int error = publish_listen(&listeners, port);

	if (!error)
		broker_link_wanted();
	return error;
}

int broker_share(int listener_fd)
{
	int error = publish_share(&listeners, listener_fd);

	if (!error)
		broker_link_wanted();
	return error;
}

static void reset_if_denied(struct connection *connection)
{
	const struct link_message reset = { LINK_CLOSE, ECONNRESET, .id = connection->id };

	if (connection->recorded.incoming ||
	    network_judge(policy, &connection->recorded.to) != VERDICT_DENIED)
		return;
	link_send(&gateway.link, &reset, -1);
	if (connection->answered)
		answer(LINK_ENDED, connection->id, ECONNRESET);
	else
		answer(LINK_CONNECTED, connection->id, EACCES);
	connection->recorded.error = ECONNRESET;
}

int broker_rules_changed(void)
{
	if (!gateway.pid)
		return 0;
	map_for_each(connection, &connections, struct connection, by_id)
		reset_if_denied(connection);

	int fd = network_encode(policy);

	if (fd >= 0)
		link_send(&gateway.link, &(struct link_message){ .type = LINK_RULES }, fd);
	return min(fd, 0);
}

static struct pollfd watch(const struct link *link, bool read)
{
	short events = (short)((read ? POLLIN : 0) | (link->waiting ? POLLOUT : 0));

	return (struct pollfd){ events ? link->fd : -1, events, 0 };
}

void broker_before_poll(struct pollfd fds[BROKER_POLL_COUNT])
{
	fds[POLL_SENTRY] = watch(&sentry, has_room());
	fds[POLL_GATEWAY] = watch(&gateway.link, sentry.waiting < WAITING_MAX);
	fds[POLL_DIAGNOSTICS] = (struct pollfd){ gateway.diagnostics_fd, POLLIN, 0 };
	fds[POLL_LISTENERS] = (struct pollfd){ has_room() ? listeners : -1, POLLIN, 0 };
	fds[POLL_RENEWALS] = (struct pollfd){ renewals_fd(), POLLIN, 0 };
}

bool broker_after_poll(const struct pollfd fds[BROKER_POLL_COUNT])
{
	int error = 0;

	/* First, so that the user reads of a refusal before the program complains of it. */
	if (fds[POLL_DIAGNOSTICS].revents)
		gateway_show_diagnostics(&gateway);
	if (fds[POLL_GATEWAY].revents) {
		link_flush(&gateway.link);
		for (int i = 0; i < MESSAGES_A_ROUND && serve_gateway(); i++)
			;
	}
	if (fds[POLL_SENTRY].revents) {
		link_flush(&sentry);
		for (int i = 0; i < MESSAGES_A_ROUND && has_room() && !error; i++)
			error = serve_sentry();
	}
	if (fds[POLL_LISTENERS].revents)
		accept_client();
	if (fds[POLL_RENEWALS].revents)
		renew_secrets();
	return error != -EPROTO;
}

void broker_finish(void)
{
	/* Its last requests may be resets, or datagrams to tell of. */
	for (struct link_message request; sentry.fd >= 0;) {
		scoped_fd int unwanted = -1;

		if (link_receive(&sentry, &request, &unwanted))
			link_close(&sentry);
		else if (request.type != LINK_CONNECT)
			take_request(&request);
		else if (request.to.port)
			admit(&request.to, &(struct target){ 0 });
	}
	if (gateway.pid) {
		link_flush(&gateway.link);
		gateway_end(&gateway, take_last_answer);
	}
	map_for_each(connection, &connections, struct connection, by_id)
		forget(connection, NULL);
}
