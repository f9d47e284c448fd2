/* netstack/uplink.h - the sentry's end of base/link.h: pairs answers with requests.
 * It knows nothing of sockets. Runs under the kernel lock. */
#pragma once

#include "base/link.h"
#include "base/loop.h"
#include "base/map.h"

/* A question, or a connection for as long as it lasts. Part of its user's own struct. */
struct exchange {
	struct map_link link;
	uint64_t id;
	/* May take `*fd`, and end the exchange. If the link breaks, a LINK_ENDED with ENETDOWN
	 * comes, and must end it. */
	void (*answer)(struct exchange *exchange, const struct link_message *message, int *fd);
};

struct uplink {
	struct link link;
	struct host_watch watch;
	struct map exchanges;
	uint64_t last_id;
	bool broken;
	void (*want)(void); /* NULL once the link has been asked for, or has come */
	void (*incoming)(struct uplink *uplink, const struct link_message *message, int *fd);
	const uint16_t *host_ports;
	size_t host_port_count;
	struct target last_refused;
};

/* Takes over the descriptor of a MESSAGE_LINK, which is -1 if it was lost. */
void uplink_attach(struct uplink *uplink, int fd);
bool uplink_has_host_port(const struct uplink *uplink, uint16_t port);

/* Sends a request. Returns 0, -ENETDOWN or -ENOBUFS. */
must_check int uplink_begin(struct uplink *uplink, struct exchange *exchange, enum link_type type,
			    const struct target *to);
/* Starts an exchange for a LINK_INCOMING. */
void uplink_adopt(struct uplink *uplink, struct exchange *exchange, uint64_t id);
void uplink_end(struct uplink *uplink, struct exchange *exchange);
/* Sends LINK_CLOSE. */
void uplink_close(struct uplink *uplink, uint64_t id, int error);
/* Sends LINK_DATAGRAM, unless it would repeat the last one. */
void uplink_report_datagram(struct uplink *uplink, const struct target *to);
