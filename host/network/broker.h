/* host/network/broker.h - the host side's end of the link; see base/link.h.
 * It answers for names and refuses by itself, so a closed box never starts a gateway. It knows
 * every connection, so when a gateway dies each is reset, and the next starts a new one.
 * A process has one broker. The functions are listed in the order of their use. */
#pragma once

#include <poll.h>

#include "host/network/network.h"

/* Opens the published ports or dies, and fills in the host ports. `network` must last. */
void broker_prepare(const struct network *network, struct boot *boot);
/* The sentry runs. `channel` stays the caller's. */
void broker_start(int channel);
/* Takes a MESSAGE_LINK_WANTED. */
void broker_link_wanted(void);

#define BROKER_POLL_COUNT 5

/* Call around each poll. The second returns false if the sentry has broken the protocol. */
void broker_before_poll(struct pollfd fds[BROKER_POLL_COUNT]);
must_check bool broker_after_poll(const struct pollfd fds[BROKER_POLL_COUNT]);

/* While the box runs. Each returns 0 or a negative errno. The second follows a change to the
 * network's rules, and resets the connections that they now deny. */
must_check int broker_publish(const struct published_port *port);
must_check int broker_rules_changed(void);

/* A container's listener, whose clients keep their addresses. It stays the caller's, to close at
 * any time. Returns 0 or a negative errno. */
must_check int broker_share(int listener_fd);

/* Call once the sentry has gone. */
void broker_finish(void);
