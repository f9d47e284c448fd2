#include "host/gateway/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/gateway/engine.h"
#include "host/gateway/resolver.h"

#define ATTEMPTS_AT_ONCE 3

struct attempt {
	struct op op; /* the slot is in use while this is active */
	struct dial *dial;
};

struct dial {
	struct dial **handle; /* NULL once it is over; it is freed with its last attempt */
	dial_done *done;
	void *owner;
	const struct network *network;
	const struct target *target;
	const struct proxy *proxy;

	struct lookup lookup;
	struct addresses addresses;
	uint16_t port;
	size_t tried;
	int error; /* the most telling one so far */
	struct attempt attempts[ATTEMPTS_AT_ONCE];
	struct alarm next_address, give_up;
	struct tunnel *tunnel; /* once the proxy is connected */
};

void socket_tune(int fd)
{
	/* The sentry has gathered the guest's writes already. A peer that has vanished without a
	 * word is noticed after two minutes. */
	static const struct {
		int level, name, value;
	} options[] = {
		{ IPPROTO_TCP, TCP_NODELAY, 1 },    { IPPROTO_TCP, TCP_KEEPIDLE, 60 },
		{ IPPROTO_TCP, TCP_KEEPINTVL, 10 }, { IPPROTO_TCP, TCP_KEEPCNT, 6 },
		{ SOL_SOCKET, SO_KEEPALIVE, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

static struct attempt *find_attempt(struct dial *dial, bool active)
{
	for (int i = 0; i < ATTEMPTS_AT_ONCE; i++) {
		if (dial->attempts[i].op.active == active)
			return &dial->attempts[i];
	}
	return NULL;
}

static void stop_trying(struct dial *dial)
{
	alarm_stop(&dial->next_address);
	for (int i = 0; i < ATTEMPTS_AT_ONCE; i++)
		op_cancel(&dial->attempts[i].op);
}

static void free_if_idle(struct dial *dial)
{
	if (dial->handle || find_attempt(dial, true))
		return;
	tunnel_free(dial->tunnel);
	free(dial);
}

void dial_cancel(struct dial *dial)
{
	*dial->handle = NULL;
	dial->handle = NULL;
	lookup_cancel(&dial->lookup);
	alarm_stop(&dial->give_up);
	stop_trying(dial);
	free_if_idle(dial);
}

static void finish(struct dial *dial, int fd)
{
	const struct proxy *proxy = dial->tunnel ? NULL : dial->proxy;
	dial_done *done = dial->done;
	void *owner = dial->owner;

	if (fd < 0 && proxy)
		notice("cannot reach the proxy %s that %s names: %s",
		       target_format(&proxy->url.target).text, proxy->variable, strerror(-fd));
	dial_cancel(dial);
	done(owner, fd, proxy);
}

static int open_socket(const struct in6_addr *address, uint16_t port)
{
	union socket_address to;
	socklen_t length = address_to_socket(address, port, &to);
	scoped_fd int fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return errno == EAFNOSUPPORT ? -ENETUNREACH : -errno;
	socket_tune(fd);
	return !connect(fd, &to.any, length) || errno == EINPROGRESS ? take_fd(&fd) : -errno;
}

/* That this machine has no IPv6 says nothing about the server. */
static void note_error(struct dial *dial, int error)
{
	if (!dial->error || (error != ENETUNREACH && error != EADDRNOTAVAIL))
		dial->error = error;
}

static void try_next(struct dial *dial)
{
	struct attempt *attempt = find_attempt(dial, false);

	while (attempt && dial->tried < dial->addresses.count) {
		int fd = open_socket(&dial->addresses.list[dial->tried++], dial->port);

		if (fd >= 0) {
			op_poll(&attempt->op, fd, POLLOUT);
			alarm_start(&dial->next_address, DELAY_NEXT_ADDRESS);
			return;
		}
		note_error(dial, -fd);
	}
	if (!find_attempt(dial, true))
		finish(dial, -dial->error);
}

static void advance_tunnel(struct dial *dial, struct op *op)
{
	int result = tunnel_advance(dial->tunnel, op->fd);

	if (result == -EAGAIN) {
		op_poll(op, op->fd, POLLIN);
		return;
	}
	if (result)
		engine_close(op->fd);
	finish(dial, result ?: op->fd);
}

static void attempt_done(struct op *op, ssize_t events)
{
	struct dial *dial = container_of(op, struct attempt, op)->dial;
	int error = events < 0 ? (int)-events : 0;

	if (op->cancelled) {
		engine_close(op->fd);
		free_if_idle(dial);
		return;
	}
	if (!error && !dial->tunnel && events & (POLLERR | POLLHUP)) {
		getsockopt(op->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
		error = error ?: ECONNRESET;
	}
	if (error) {
		engine_close(op->fd);
		note_error(dial, error);
		try_next(dial);
	} else if (dial->proxy && dial->proxy->tunnels) {
		stop_trying(dial);
		dial->tried = dial->addresses.count;
		dial->tunnel = dial->tunnel ?: tunnel_new(dial->proxy, dial->target);
		advance_tunnel(dial, op);
	} else {
		finish(dial, op->fd);
	}
}

static void next_address_due(struct alarm *alarm)
{
	try_next(container_of(alarm, struct dial, next_address));
}

static void give_up(struct alarm *alarm)
{
	finish(container_of(alarm, struct dial, give_up), -ETIMEDOUT);
}

static void explain_refusal(const struct dial *dial, const struct in6_addr *address)
{
	const struct target literal = { .address = *address, .port = dial->target->port };

	if (network_judge_address(dial->network, dial->target, address) == VERDICT_DENIED)
		notice("refused %s: --deny covers its address %s", target_format(dial->target).text,
		       address_format(address).text);
	else
		notice("refused %s: its address is %s; --allow %s would open it",
		       target_format(dial->target).text, address_kind(address),
		       target_format(&literal).text);
}

/* Moves the first address of the other family to second place, in case one family is broken. */
static void alternate_families(struct addresses *addresses)
{
	struct in6_addr *list = addresses->list;

	for (size_t i = 1; i < addresses->count; i++) {
		struct in6_addr other = list[i];

		if (IN6_IS_ADDR_V4MAPPED(&other) != IN6_IS_ADDR_V4MAPPED(&list[0])) {
			list[i] = list[1];
			list[1] = other;
			return;
		}
	}
}

/* `named` addresses are the user's own choice, which only --deny overrules. */
static void try_addresses(struct dial *dial, const struct addresses *found, bool named)
{
	for (size_t i = 0; i < found->count; i++) {
		enum verdict verdict =
			network_judge_address(dial->network, dial->target, &found->list[i]);

		if (dial->proxy || verdict == VERDICT_ALLOWED ||
		    (named && verdict != VERDICT_DENIED))
			dial->addresses.list[dial->addresses.count++] = found->list[i];
	}
	if (!dial->addresses.count) {
		explain_refusal(dial, &found->list[0]);
		finish(dial, -EACCES);
		return;
	}
	alternate_families(&dial->addresses);
	try_next(dial);
}

static void resolved(struct lookup *lookup, const struct addresses *found)
{
	struct dial *dial = container_of(lookup, struct dial, lookup);

	if (found->count) {
		try_addresses(dial, found, false);
		return;
	}
	if (!dial->proxy)
		notice("cannot resolve %s: %s", dial->target->name, gai_strerror(found->error));
	finish(dial, -EHOSTUNREACH);
}

static void choose_way(struct dial *dial)
{
	static const struct addresses loopback = {
		{ { .s6_addr = { [10] = 0xff, 0xff, 127, 0, 0, 1 } }, IN6ADDR_LOOPBACK_INIT },
		.count = 2,
	};
	const struct target *to = network_route(dial->network, dial->target);

	if (network_is_host_port(dial->network, dial->target)) {
		dial->port = dial->target->port;
		try_addresses(dial, &loopback, true);
		return;
	}
	if (!to) {
		dial->proxy = proxy_for(dial->target);
		to = dial->proxy ? &dial->proxy->url.target : dial->target;
	}
	dial->port = to->port;
	if (to->name[0])
		lookup_start(&dial->lookup, to->name);
	else
		try_addresses(dial, &(struct addresses){ { to->address }, .count = 1 },
			      to != dial->target);
}

void dial_start(struct dial **handle, const struct network *network, const struct target *target,
		dial_done *done, void *owner)
{
	struct dial *dial = *handle = alloc(struct dial);

	*dial = (struct dial){
		.handle = handle,
		.done = done,
		.owner = owner,
		.network = network,
		.target = target,
		.lookup.done = resolved,
		.next_address.ring = next_address_due,
		.give_up.ring = give_up,
	};
	for (int i = 0; i < ATTEMPTS_AT_ONCE; i++)
		dial->attempts[i] = (struct attempt){ .op.done = attempt_done, .dial = dial };
	alarm_start(&dial->give_up, DELAY_GIVE_UP);
	choose_way(dial);
}
