#include "host/network/network.h"

#include <arpa/nameser.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"

bool rule_parse(const char *text, struct rule *rule)
{
	const char *slash = strchr(text, '/');
	struct target target;

	*rule = (struct rule){ .subdomains = !strncmp(text, "*.", 2), .range.bits = 128 };
	if (slash) {
		scoped_free char *range = string_copy(text);
		char *colon = strchr(range + (slash - text), ':');

		if (colon)
			*colon = '\0';
		return range_parse(range, &rule->range) &&
		       (!colon || port_parse(colon + 1, &rule->port));
	}
	if (!target_parse(rule->subdomains ? text + 2 : text, &target))
		return false;
	memcpy(rule->name, target.name, sizeof(rule->name));
	rule->range.base = target.address;
	rule->port = target.port;
	return rule->name[0] || !rule->subdomains;
}

void network_add_rule(struct network *network, const struct rule *rule)
{
	network->rules = alloc_array(network->rules, network->rule_count + 1, sizeof(*rule));
	network->rules[network->rule_count++] = *rule;
}

bool published_port_parse(const char *text, struct published_port *port)
{
	scoped_free char *host = string_copy(text);
	char *box = host;

	strsep(&box, ":");
	return port_parse(host, &port->host) && box && port_parse(box, &port->box);
}

void network_allow(struct network *network, const struct target *target)
{
	struct rule rule = { .range = { target->address, 128 }, .port = target->port };

	memcpy(rule.name, target->name, sizeof(rule.name));
	network_add_rule(network, &rule);
}

static bool has_host_port(const struct network *network, uint16_t port)
{
	for (size_t i = 0; i < network->host_port_count; i++) {
		if (network->host_ports[i] == port)
			return true;
	}
	return false;
}

void network_add_host_port(struct network *network, uint16_t port)
{
	if (has_host_port(network, port))
		return;
	if (network->host_port_count == HOST_PORTS_MAX)
		die("a box can have at most %d host ports", HOST_PORTS_MAX);
	network->host_ports[network->host_port_count++] = port;
}

static bool covers_port(const struct rule *rule, uint16_t port)
{
	if (!port)
		return !rule->deny || !rule->port;
	if (rule->port)
		return rule->port == port;
	return rule->deny || port == 80 || port == 443;
}

static bool covers_name(const struct rule *rule, const char *name)
{
	return rule->subdomains ? name_is_under(name, rule->name) : !strcmp(name, rule->name);
}

static bool covers_address(const struct rule *rule, const struct in6_addr *address)
{
	struct in6_addr inner = address_unwrap(address);

	return !rule->name[0] &&
	       (range_holds(&rule->range, address) || range_holds(&rule->range, &inner));
}

static bool covers(const struct rule *rule, const struct target *target)
{
	return covers_port(rule, target->port) &&
	       (target->name[0] ? covers_name(rule, target->name)
				: covers_address(rule, &target->address));
}

static bool has_rule(const struct network *network, const struct target *target, bool deny)
{
	for (size_t i = 0; i < network->rule_count; i++) {
		if (network->rules[i].deny == deny && covers(&network->rules[i], target))
			return true;
	}
	return false;
}

bool network_is_host_port(const struct network *network, const struct target *target)
{
	return !target->name[0] && address_is_loopback(&target->address) &&
	       has_host_port(network, target->port);
}

/* A name server on the loopback would carry any name out. */
bool network_passes(const struct network *network, const struct target *target)
{
	return !target->name[0] &&
	       (network->passes == PASSES_ALL ||
		(network->passes == PASSES_LOOPBACK && address_is_loopback(&target->address) &&
		 target->port != NS_DEFAULTPORT));
}

enum verdict network_judge(const struct network *network, const struct target *target)
{
	if (network_passes(network, target))
		return VERDICT_ALLOWED;
	if (has_rule(network, target, true))
		return VERDICT_DENIED;
	if (has_rule(network, target, false) || network_is_host_port(network, target))
		return VERDICT_ALLOWED;
	if (!network->allow_all)
		return VERDICT_UNLISTED;
	return target->name[0] || !address_kind(&target->address) ? VERDICT_ALLOWED
								  : VERDICT_NOT_PUBLIC;
}

static enum verdict judge_on_port(const struct network *network, const struct rule *rule,
				  uint16_t port)
{
	struct target target = { .address = rule->range.base, .port = port };

	/* No rule can name this, so only one for all subdomains covers it. */
	snprintf(target.name, sizeof(target.name), "%s%.*s", rule->subdomains ? "*." : "",
		 LINK_NAME_BYTES - 3, rule->name);

	const enum verdict verdict = network_judge(network, &target);

	return verdict == VERDICT_ALLOWED && rule->range.bits < 128 ? VERDICT_UNLISTED : verdict;
}

enum verdict network_judge_rule(const struct network *network, const struct rule *rule)
{
	if (rule->port)
		return judge_on_port(network, rule, rule->port);
	return judge_on_port(network, rule, 443) ?: judge_on_port(network, rule, 80);
}

/* A mirror may be on this machine or in the user's network, but is never a cloud's own service. */
static bool mirror_may_be(const char *kind)
{
	return !strcmp(kind, "private") || !strcmp(kind, "loopback");
}

enum verdict network_judge_address(const struct network *network, const struct target *target,
				   const struct in6_addr *address)
{
	const struct target literal = { .address = *address, .port = target->port };
	const char *kind = address_kind(address);

	if (network_passes(network, target))
		return VERDICT_ALLOWED;
	if (has_rule(network, &literal, true))
		return VERDICT_DENIED;
	if (!kind || has_rule(network, &literal, false))
		return VERDICT_ALLOWED;
	for (size_t i = 0; i < network->rule_count && mirror_may_be(kind); i++) {
		if (network->rules[i].mirror && covers(&network->rules[i], target))
			return VERDICT_ALLOWED;
	}
	return VERDICT_NOT_PUBLIC;
}

const struct target *network_route(const struct network *network, const struct target *target)
{
	for (size_t i = network->route_count; i--;) {
		const struct route *route = &network->routes[i];

		if (route->from.port == target->port && target_same_host(&route->from, target))
			return &route->to;
	}
	return NULL;
}

/* clang-format off */
#define TEXTS(network) { &(network)->https_proxy, &(network)->http_proxy, &(network)->no_proxy, \
			 &(network)->upstream_ca, &(network)->secrets }
/* clang-format on */

static bool put(int fd, const void *bytes, size_t length)
{
	errno = ENOSPC;
	return !length || write(fd, bytes, length) == (ssize_t)length;
}

/* The record is the struct itself, then what its pointers lead to. Both ends are of one build. */
int network_encode(const struct network *network)
{
	const struct text *texts[] = TEXTS(network);
	const size_t size = sizeof(*network) + sizeof(struct rule) + sizeof(struct link_message);
	scoped_fd int fd = memfd_create("turret-network", MFD_CLOEXEC);
	bool whole = fd >= 0 && put(fd, &size, sizeof(size)) &&
		     put(fd, network, sizeof(*network)) &&
		     put(fd, network->rules, network->rule_count * sizeof(struct rule)) &&
		     put(fd, network->routes, network->route_count * sizeof(struct route));

	for (size_t i = 0; whole && i < ARRAY_SIZE(texts); i++)
		whole = put(fd, texts[i]->bytes, texts[i]->length);
	return whole && !lseek(fd, 0, SEEK_SET) ? take_fd(&fd) : -errno;
}

/* A NUL follows what it returns. */
static void *get(int fd, size_t length)
{
	void *bytes = alloc_zeroed(length + 1);

	if (read(fd, bytes, length) != (ssize_t)length)
		die("turret-gateway is part of `turret run` and does not run by itself");
	return bytes;
}

void network_decode(int fd, struct network *network)
{
	struct text *texts[] = TEXTS(network);
	scoped_free size_t *size =
		get(lseek(fd, 0, SEEK_END) > 0 && !lseek(fd, 0, SEEK_SET) ? fd : -1, sizeof(*size));

	if (*size != sizeof(*network) + sizeof(struct rule) + sizeof(struct link_message))
		die("turret and turret-gateway are of different builds; install Turret again");

	scoped_free struct network *copy = get(fd, sizeof(*copy));

	*network = *copy;
	network->published = NULL;
	network->published_count = 0;
	network->rules = get(fd, network->rule_count * sizeof(struct rule));
	network->routes = get(fd, network->route_count * sizeof(struct route));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		texts[i]->bytes = get(fd, texts[i]->length);
		texts[i]->capacity = texts[i]->length + 1;
	}
}

void network_free(struct network *network)
{
	struct text *texts[] = TEXTS(network);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		text_free(texts[i]);
	free(network->rules);
	free(network->routes);
	free(network->published);
}
