#include "netstack/summary.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <string.h>

#include "netstack/netlink.h"
#include "netstack/tcp.h"
#include "netstack/udp.h"

struct inet_summary inet_summarize(struct inet_socket *self)
{
	struct socket *socket = &self->socket;
	struct inet_summary summary = { .inode = socket_inode_number(socket) };

	if (socket->type == SOCK_DGRAM) {
		summary.state = self->has_remote ? TCP_ESTABLISHED : TCP_CLOSE;
		summary.unread = udp_of(socket)->received.cost;
		return summary;
	}

	const struct tcp_socket *tcp = tcp_of(socket);

	summary.state = tcp->state;
	summary.unread = socket->listening ? tcp->pending_count : tcp->received.length;
	summary.unsent = socket->listening ? tcp->backlog : (size_t)tcp_queued(socket, true);
	return summary;
}

bool inet_is_listed(struct inet_socket *self, int family)
{
	struct socket *socket = &self->socket;

	if (socket->family != family)
		return false;
	return socket->type == SOCK_DGRAM ? self->holds_port : tcp_of(socket)->state != TCP_CLOSE;
}

static void copy_address(uint32_t words[4], const struct in6_addr *address, int family)
{
	if (family == AF_INET)
		words[0] = address->s6_addr32[3];
	else
		memcpy(words, address, sizeof(*address));
}

static void put_socket(struct netlink_call *call, const struct inet_socket *self,
		       struct inet_summary summary)
{
	const uint8_t v6_only = self->settings[SETTING_V6_ONLY];
	struct inet_diag_msg header = {
		.idiag_family = self->socket.family,
		.idiag_state = summary.state,
		.id = { .idiag_sport = htons(self->local.port),
			.idiag_dport = htons(self->remote.port),
			.idiag_cookie = { self->serial, self->serial >> 32 } },
		.idiag_rqueue = summary.unread,
		.idiag_wqueue = summary.unsent,
		.idiag_uid = self->owner,
		.idiag_inode = summary.inode,
	};

	copy_address(header.id.idiag_src, &self->local.address, header.idiag_family);
	copy_address(header.id.idiag_dst, &self->remote.address, header.idiag_family);
	netlink_begin(call, SOCK_DIAG_BY_FAMILY, &header, sizeof(header));
	if (header.idiag_family == AF_INET6 && !self->has_remote)
		netlink_put(call, INET_DIAG_SKV6ONLY, &v6_only, sizeof(v6_only));
}

/* ENOENT sends ss(8) to /proc/net. It applies its filter again itself, so that is not read. */
int netlink_diagnose(struct netlink_call *call)
{
	struct inet_diag_req_v2 asked;

	netlink_header(call, &asked, sizeof(asked));
	if (call->request.nlmsg_type != SOCK_DIAG_BY_FAMILY || !call->dump)
		return -EOPNOTSUPP;
	if ((asked.sdiag_family != AF_INET && asked.sdiag_family != AF_INET6) ||
	    (asked.sdiag_protocol != IPPROTO_TCP && asked.sdiag_protocol != IPPROTO_UDP))
		return -ENOENT;

	struct port_table *table =
		asked.sdiag_protocol == IPPROTO_TCP ? &call->stack->tcp : &call->stack->udp;

	list_for_each(self, &table->sockets, struct inet_socket, link) {
		struct inet_summary summary = inet_summarize(self);

		if (inet_is_listed(self, asked.sdiag_family) &&
		    asked.idiag_states >> summary.state & 1)
			put_socket(call, self, summary);
	}
	return 0;
}
