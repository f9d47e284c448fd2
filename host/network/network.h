/* host/network/network.h - a run's network policy.
 * The host side builds it from the command line and the user's own set-up, and gives the gateway a
 * copy in anonymous memory. No part of it but the host ports reaches the sentry. */
#pragma once

#include "base/boot.h"
#include "base/text.h"
#include "host/network/address.h"

/* What --allow and --deny take. */
struct rule {
	char name[LINK_NAME_BYTES]; /* normalized; empty for `range` */
	bool subdomains;	    /* written "*.name" */
	struct range range;
	uint16_t port; /* 0 allows 80 and 443, and denies all */
	bool deny;
	bool mirror; /* from the user's own configuration: the name may have a private address */
};

/* --resolve */
struct route {
	struct target from, to;
};

struct published_port {
	uint16_t host, box;
};

struct network {
	struct rule *rules;
	size_t rule_count;
	bool allow_all;
	/* For containers: what passes unchecked, whatever the rules say. */
	enum { PASSES_NOTHING, PASSES_LOOPBACK, PASSES_ALL } passes;
	unsigned presets; /* asked for; see presets/presets.h */
	struct route *routes;
	size_t route_count;
	uint16_t host_ports[HOST_PORTS_MAX];
	size_t host_port_count;
	struct published_port *published;
	size_t published_count;

	bool proxies_read;
	struct text https_proxy, http_proxy, no_proxy; /* as in the environment */
	struct text upstream_ca;		       /* PEM, of every --upstream-ca */
	struct text secrets;			       /* opaque to all but host/gateway/secrets/ */
};

/* False unless `text` is NAME, *.NAME, ADDRESS or ADDRESS/BITS, each with an optional :PORT. */
bool rule_parse(const char *text, struct rule *rule);
void network_add_rule(struct network *network, const struct rule *rule);
/* False unless `text` is HOSTPORT:BOXPORT. */
bool published_port_parse(const char *text, struct published_port *port);
/* Allows one host, on 80 and 443 if its port is 0. */
void network_allow(struct network *network, const struct target *target);
/* Dies beyond HOST_PORTS_MAX. */
void network_add_host_port(struct network *network, uint16_t port);

enum verdict {
	VERDICT_ALLOWED,
	VERDICT_UNLISTED,
	VERDICT_DENIED,	    /* by --deny */
	VERDICT_NOT_PUBLIC, /* and no rule names the address */
};

/* Whether the box may try `target`, whose name is normalized. A port of 0 asks about any port. */
enum verdict network_judge(const struct network *network, const struct target *target);
/* The same for all that `rule` names; for a range or *.name, as far as one rule covers it. */
enum verdict network_judge_rule(const struct network *network, const struct rule *rule);
/* Whether an allowed `target` may be reached at the `address` that a resolver gave for it. */
enum verdict network_judge_address(const struct network *network, const struct target *target,
				   const struct in6_addr *address);
/* Where --resolve sends `target`, or NULL. */
const struct target *network_route(const struct network *network, const struct target *target);
bool network_passes(const struct network *network, const struct target *target);
bool network_is_host_port(const struct network *network, const struct target *target);

/* A new memfd, or a negative errno. */
int network_encode(const struct network *network);
/* Dies on failure. */
void network_decode(int fd, struct network *network);
void network_free(struct network *network);
