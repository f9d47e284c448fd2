/* Host syscalls: those of base/link.c. */
#include "netstack/uplink.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/alloc.h"

/* A request is refused while this many messages wait for room. Each may yet add a LINK_CLOSE. */
#define WAITING_MAX (2UL * LINK_CONNECTIONS_MAX)

static void break_link(struct uplink *uplink)
{
	const struct link_message ended = { .type = LINK_ENDED, .error = ENETDOWN };
	int none = -1;

	if (uplink->link.fd >= 0)
		host_watch_stop(&uplink->watch);
	link_close(&uplink->link);
	uplink->broken = true;
	map_for_each(exchange, &uplink->exchanges, struct exchange, link)
		exchange->answer(exchange, &ended, &none);
}

static void dispatch(struct uplink *uplink, const struct link_message *message, int *fd)
{
	struct exchange *exchange =
		map_find(&uplink->exchanges, hash_number(message->id), struct exchange, link);

	if (exchange)
		exchange->answer(exchange, message, fd);
	else if (message->type == LINK_INCOMING)
		uplink->incoming(uplink, message, fd);
}

static void on_link(struct host_watch *watch, uint32_t events)
{
	struct uplink *uplink = container_of(watch, struct uplink, watch);
	int error;

	link_flush(&uplink->link);
	do {
		struct link_message message;
		scoped_fd int fd = -1;

		error = link_receive(&uplink->link, &message, &fd);
		if (!error)
			dispatch(uplink, &message, &fd);
	} while (!error);
	if (error != -EAGAIN)
		break_link(uplink);
}

void uplink_attach(struct uplink *uplink, int fd)
{
	uplink->want = NULL;
	uplink->link.fd = fd;
	uplink->watch = (struct host_watch){ fd, on_link };
	if (fd < 0 || host_watch_start(&uplink->watch, POLLIN | POLLOUT))
		break_link(uplink);
	else
		link_flush(&uplink->link);
}

bool uplink_has_host_port(const struct uplink *uplink, uint16_t port)
{
	for (size_t i = 0; i < uplink->host_port_count; i++) {
		if (uplink->host_ports[i] == port)
			return true;
	}
	return false;
}

static int request(struct uplink *uplink, enum link_type type, uint64_t id, const struct target *to)
{
	if (uplink->broken)
		return -ENETDOWN;
	if (uplink->link.waiting >= WAITING_MAX)
		return -ENOBUFS;
	if (uplink->want)
		take(uplink->want)();
	link_send(&uplink->link, &(struct link_message){ .type = type, .id = id, .to = *to }, -1);
	return 0;
}

void uplink_adopt(struct uplink *uplink, struct exchange *exchange, uint64_t id)
{
	exchange->id = id;
	map_insert(&uplink->exchanges, &exchange->link, hash_number(id));
}

int uplink_begin(struct uplink *uplink, struct exchange *exchange, enum link_type type,
		 const struct target *to)
{
	int err = request(uplink, type, ++uplink->last_id, to);

	if (!err)
		uplink_adopt(uplink, exchange, uplink->last_id);
	return err;
}

void uplink_end(struct uplink *uplink, struct exchange *exchange)
{
	map_remove(&uplink->exchanges, &exchange->link);
}

void uplink_close(struct uplink *uplink, uint64_t id, int error)
{
	const struct link_message message = { .type = LINK_CLOSE, .error = error, .id = id };

	if (!uplink->broken)
		link_send(&uplink->link, &message, -1);
}

void uplink_report_datagram(struct uplink *uplink, const struct target *to)
{
	const struct target *last = &uplink->last_refused;

	if (to->port == last->port && IN6_ARE_ADDR_EQUAL(&to->address, &last->address) &&
	    !strcmp(to->name, last->name))
		return;
	uplink->last_refused = *to;
	request(uplink, LINK_DATAGRAM, 0, to);
}
