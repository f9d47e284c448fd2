#include "host/session/terms.h"

#include <string.h>

#include "base/alloc.h"
#include "host/agents/agents.h"
#include "host/cli/report.h"
#include "host/policy/options.h"
#include "host/session/private.h"

void terms_add(struct text *terms, const char *name, const char *value, const char *origin)
{
	field_add(terms, "term", "%s%s%s", name, value ? "=" : "", value ?: "");
	field_add(terms, "origin", "%s", origin ?: "");
}

static void add_path(struct text *terms, const char *name, const char *path, const char *origin)
{
	scoped_free char *canonical = realpath(path, NULL);

	terms_add(terms, name, canonical ?: path, origin);
}

static const char *name_of(int key)
{
	static const struct option_spec options[] = { OPTIONS_POLICY, { 0 } };
	const struct option_spec *option = options;

	while (option->name && option->key != key)
		option++;
	return option->name;
}

static void add_directive(struct text *terms, const struct directive *directive)
{
	const char *name = name_of(directive->key);

	switch (directive->key) {
	case KEY_RO:
	case KEY_UPSTREAM_CA:
		add_path(terms, name, directive->value, directive->origin);
		break;
	case KEY_HIDE:
	case KEY_SHOW:
	case KEY_ALLOW:
	case KEY_DENY:
	case KEY_RESOLVE:
	case KEY_PUBLISH:
	case KEY_HOST_PORT:
	case KEY_SECRET:
	case KEY_SECRET_FILE:
	case KEY_SECRET_COMMAND:
	case KEY_SECRET_REFRESH:
		terms_add(terms, name, directive->value, directive->origin);
	}
}

/* What a later directive can undo is taken from the outcome. */
void terms_add_policy(struct text *terms, const struct policy *policy)
{
	scoped_free char *uid = string_format("%u", policy->uid);

	if (policy->agent)
		terms_add(terms, "profile", agents_name(policy->agent), NULL);
	for (size_t i = 0; i < policy->directives.count; i++)
		add_directive(terms, &policy->directives.items[i]);
	for (size_t i = 0; i < policy->read_only_count; i++)
		add_path(terms, "ro", policy->read_only[i], NULL);
	if (policy->network.allow_all)
		terms_add(terms, "allow-all", NULL, NULL);
	if (policy->other_user)
		terms_add(terms, "user", uid, NULL);
	if (policy->require_jail)
		terms_add(terms, "require-jail", NULL, NULL);
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		if (limit == LIMIT_TIMEOUT || !policy->limits.of[limit])
			continue;

		scoped_free char *value = limit_format(limit, policy->limits.of[limit]);

		terms_add(terms, limit_name(limit), value, NULL);
	}
}

/* Judging */

static const char *value_of(const char *term, const char *name)
{
	const size_t length = strlen(name);

	return !strncmp(term, name, length) && term[length] == '=' ? term + length + 1 : NULL;
}

static bool has_term(const struct text *terms, const char *term, const char *before)
{
	field_for_each(have, terms, "term")
	{
		if (have == before)
			break;
		if (!strcmp(have, term))
			return true;
	}
	return false;
}

static bool is_granted(const char *term, const struct keeper_options *granted)
{
	const char *host = value_of(term, "allow"), *denied = value_of(term, "deny");
	struct rule rule;

	if (has_term(&granted->terms, term, NULL))
		return true;
	if (denied && granted->network && rule_parse(denied, &rule))
		return network_denies(granted->network, &rule);
	return host && granted->network && rule_parse(host, &rule) &&
	       network_judge_rule(granted->network, &rule) == VERDICT_ALLOWED;
}

/* Whether a running box can be given it. Each such option has a command of its name. */
static bool can_be_added(const char *term)
{
	const char *host = value_of(term, "allow");

	return (host && *host != '@') || value_of(term, "deny") || value_of(term, "publish");
}

static void object_to(const char *term, const char *origin, const struct box *box, struct text *out)
{
	const int length = (int)strcspn(term, "=");
	const char *value = term + length + !!term[length];
	/* No message quotes more of a secret than its name. */
	scoped_free char *cut = string_format(
		"%.*s", (int)(strncmp(term, "secret", 6) ? strlen(value) : strcspn(value, ":@=")),
		value);

	text_printf(out, "\n  --%.*s%s%s", length, term, *cut ? " " : "", shown(cut));
	if (origin && *origin)
		text_printf(out, " (%s)", origin);
	if (can_be_added(term))
		text_printf(out, ": to grant it, turret %.*s --box %s %s", length, term, box->name,
			    shown(value));
}

/* The box has a placeholder there, which the value must not replace. */
static bool names_secret(const char *variable, const struct text *terms)
{
	const size_t length = strcspn(variable, "=");

	field_for_each(term, terms, "term")
	{
		const char *rule = value_of(term, "secret");

		if (rule && strcspn(rule, ":@") == length && !strncmp(rule, variable, length))
			return true;
	}
	return false;
}

bool terms_met(const struct text *request, const struct keeper_options *granted,
	       const struct box *box, struct text *objection)
{
	bool needs_restart = false;

	field_for_each(variable, request, "env")
	{
		if (!names_secret(variable, &granted->terms))
			continue;
		text_printf(objection, "%.*s is a secret of box %s, so --env cannot set it",
			    (int)strcspn(variable, "="), variable, box->name);
		return false;
	}
	field_for_each(term, request, "term")
	{
		if (is_granted(term, granted) || has_term(request, term, term))
			continue;
		if (!objection->length)
			text_printf(objection,
				    "box %s is running, and a command that joins it cannot change "
				    "its policy. It lacks:",
				    box->name);
		object_to(term, field_next(request, "origin", term), box, objection);
		needs_restart |= !can_be_added(term);
	}
	if (needs_restart)
		text_printf(objection,
			    "\nRun this again after 'turret stop --box %s', or in another box with "
			    "--box NAME",
			    box->name);
	return !objection->length;
}
