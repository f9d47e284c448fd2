/* host/session/changes.c - `turret allow`, `deny` and `publish`, as the keeper carries them out.
 * A change lasts until the box stops, but see keeper_hand_denials_on(). */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/network/broker.h"
#include "host/session/private.h"

/* Those before it came with the policy. */
static size_t first_live_rule = SIZE_MAX;
/* A memfd of `struct rule`, which the keepers of one process share; or -1. */
static int denials_fd = -1;

static bool same_hosts(const struct rule *a, const struct rule *b)
{
	return !strcmp(a->name, b->name) && a->subdomains == b->subdomains && a->port == b->port &&
	       a->range.bits == b->range.bits &&
	       !memcmp(&a->range.base, &b->range.base, sizeof(a->range.base));
}

/* Of an `allow` and a `deny` in the same words, the later counts. */
static void add_rule(struct network *network, const struct rule *rule)
{
	first_live_rule = min(first_live_rule, network->rule_count);
	for (size_t i = first_live_rule; i < network->rule_count; i++) {
		if (same_hosts(&network->rules[i], rule)) {
			network->rules[i].deny = rule->deny;
			return;
		}
	}
	network_add_rule(network, rule);
}

bool network_denies(const struct network *network, const struct rule *rule)
{
	for (size_t i = 0; i < network->rule_count; i++) {
		if (network->rules[i].deny && same_hosts(&network->rules[i], rule))
			return true;
	}
	return false;
}

void keeper_hand_denials_on(void)
{
	denials_fd = memfd_create("denials", MFD_CLOEXEC);
	if (denials_fd < 0)
		die("cannot make a memory file: %m");
}

void denials_restore(struct network *network)
{
	struct rule rule;

	for (off_t at = 0; denials_fd >= 0 && pread(denials_fd, &rule, sizeof(rule), at) > 0;
	     at += sizeof(rule))
		add_rule(network, &rule);
}

static int denials_save(const struct network *network)
{
	scoped_text struct text rules = { 0 };

	if (denials_fd < 0)
		return 0;
	for (size_t i = first_live_rule; i < network->rule_count; i++) {
		if (network->rules[i].deny)
			text_add(&rules, &network->rules[i], sizeof(struct rule));
	}
	if (pwrite(denials_fd, text_string(&rules), rules.length, 0) != (ssize_t)rules.length ||
	    ftruncate(denials_fd, (off_t)rules.length))
		return -ENOMEM;
	return 0;
}

static void grant(const char *name, const char *value)
{
	scoped_free char *term = string_format("%s=%s", name, value);
	bool known = false;

	field_for_each(have, &keeper.options.terms, "term") known |= !strcmp(have, term);
	if (!known)
		field_add(&keeper.options.terms, "term", "%s", term);
	keeper_record(name, value);
}

static void change_rules(struct client *client, const char *name, bool deny)
{
	struct network *network = keeper.options.network;

	field_for_each(value, &client->request.body, name)
	{
		struct rule rule;

		if (!rule_parse(value, &rule))
			continue;
		rule.deny = deny;
		add_rule(network, &rule);
		/* An `allow` may take a denial back, so a join asks network_denies(). */
		(deny ? keeper_record : grant)(name, value);
		if (!deny && network_judge_rule(network, &rule) == VERDICT_DENIED)
			client_notice(client, "%s stays closed, as another rule denies it",
				      shown(value));
	}
}

/* A box that began without rules has not read the host's settings. */
static void take_proxies(struct network *network, const struct text *fields)
{
	if (network->proxies_read || !field_next(fields, "allow", NULL))
		return;
	network->proxies_read = true;
	text_add_string(&network->https_proxy, field_next(fields, "https_proxy", NULL) ?: "");
	text_add_string(&network->http_proxy, field_next(fields, "http_proxy", NULL) ?: "");
	text_add_string(&network->no_proxy, field_next(fields, "no_proxy", NULL) ?: "");
}

static bool publish(struct client *client, const char *value)
{
	struct published_port port;

	if (!published_port_parse(value, &port))
		return true;

	int error = broker_publish(&port);

	if (error)
		client_refuse(client, "cannot listen on the host's port %u: %s", port.host,
			      strerror(-error));
	else
		grant("publish", value);
	return !error;
}

void network_change(struct client *client)
{
	if (!keeper.options.network) {
		client_refuse(client, "the network of box %s cannot change", keeper.box->name);
		return;
	}
	field_for_each(value, &client->request.body, "publish")
	{
		if (!publish(client, value))
			return;
	}
	take_proxies(keeper.options.network, &client->request.body);
	change_rules(client, "deny", true);
	change_rules(client, "allow", false);

	int error = broker_rules_changed() ?: denials_save(keeper.options.network);

	if (error)
		client_refuse(client, "cannot pass the change on: %s; try again", strerror(-error));
	else
		client_done(client, NULL);
}
