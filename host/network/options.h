/* host/network/options.h - the network's options, for commands that run a box. */
#pragma once

#include "host/cli/options.h"
#include "host/network/network.h"

enum {
	KEY_ALLOW = 0x200,
	KEY_DENY,
	KEY_ALLOW_ALL,
	KEY_RESOLVE,
	KEY_UPSTREAM_CA,
	KEY_PUBLISH,
	KEY_HOST_PORT,
};

/* clang-format off */
#define OPTIONS_NETWORK \
	{ KEY_ALLOW, "allow", "HOST[:PORT]", "open a name, *.name, address, range or @preset" }, \
	{ KEY_DENY, "deny", "HOST[:PORT]", "close one, whatever else allows it" }, \
	{ KEY_ALLOW_ALL, "allow-all", NULL, "open every public address" }, \
	{ KEY_RESOLVE, "resolve", "FROM=TO", "send an allowed HOST:PORT to ADDRESS:PORT" }, \
	{ KEY_UPSTREAM_CA, "upstream-ca", "FILE", "also trust the authorities in this PEM file" }, \
	{ KEY_PUBLISH, "publish", "HOST:BOX", "show port BOX as port HOST of the host's loopback" }, \
	{ KEY_HOST_PORT, "host-port", "PORT", "show a port of the host's loopback on the box's" }
/* clang-format on */

/* Takes the option that `parser` has just returned, if it is one of those. */
void network_take_option(struct network *network, const struct options *parser, int key);
/* Once all rules are in: reads the host's proxy settings if anything is allowed. Dies on one that
 * it cannot follow. */
void network_read_proxies(struct network *network);
