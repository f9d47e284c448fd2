/* host/agents/agents.c - picks a profile, and turns it into options. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/agents/private.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/network/url.h"
#include "host/policy/options.h"

/* Agents refuse to skip their prompts as root. */
#define ORDINARY_UID "1000"
/* How often turret-subscription looks at the login, which the agent outside may also refresh. */
#define LOGIN_LOOK_SECONDS 10

static const struct agent *const agents[] = { &agent_claude, &agent_codex, &agent_gemini };

/* For the announcement. */
static struct text key_names;
static struct target_text key_host;
static bool changed_user;

static const struct agent *find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(agents); i++) {
		if (!strcmp(agents[i]->name, name))
			return agents[i];
	}
	return NULL;
}

bool agents_know_profile(const char *name)
{
	return find(name) || !strcmp(name, PROFILE_NONE);
}

const char *agents_choose(struct policy *policy, const struct directives *flags)
{
	bool named = false;

	for (size_t i = 0; i < flags->count; i++) {
		const struct directive *flag = &flags->items[i];

		if (flag->key != KEY_PROFILE || !agents_know_profile(flag->value))
			continue;
		if (named && policy->agent != find(flag->value))
			die("--profile takes only one of " PROFILE_NONE ", " AGENT_NAMES);
		policy->agent = find(flag->value);
		named = true;
	}
	if (named || !policy->command)
		return NULL;
	policy->agent = find(basename(policy->command));
	return policy->agent ? policy->agent->name : NULL;
}

bool agent_is_command(const struct policy *policy)
{
	return policy->command && find(basename(policy->command)) == policy->agent;
}

void agents_adjust_command(const struct policy *policy, char **argv)
{
	if (policy->agent && policy->agent->adjust_arguments && agent_is_command(policy))
		policy->agent->adjust_arguments(argv + 1);
}

char *agent_folder(const struct agent *agent)
{
	const char *moved =
		agent->folder_variable ? path_from_environment(agent->folder_variable) : NULL;

	if (moved)
		return string_copy(moved);
	return home_folder() ? path_join(home_folder(), agent->folder) : NULL;
}

/* The last directive with `key`; with a `name`, the last whose value starts with that variable. */
static const struct directive *mention(const struct policy *policy, int key, const char *name)
{
	size_t length = name ? strcspn(name, "=") : 0;

	for (size_t i = policy->directives.count; i--;) {
		const struct directive *at = &policy->directives.items[i];

		if (at->key == key && (!name || (strcspn(at->value, "=:@") == length &&
						 !strncmp(at->value, name, length))))
			return at;
	}
	return NULL;
}

static void add(struct policy *policy, int key, const char *value)
{
	directives_add(&policy->directives, key, value,
		       string_format("profile %s", policy->agent->name));
}

static void add_variable(struct policy *policy, const char *variable)
{
	if (!mention(policy, KEY_ENV, variable))
		add(policy, KEY_ENV, variable);
}

const char *agent_base_url(const struct policy *policy)
{
	const char *name = policy->agent->base_url_variable;
	const struct directive *set = mention(policy, KEY_ENV, name);
	const char *value =
		set && strchr(set->value, '=') ? strchr(set->value, '=') + 1 : getenv(name);

	return value && *value ? value : NULL;
}

enum api { API_PROVIDER, API_MOVED, API_UNFIT_FOR_KEYS };

/* `place` may go on with a path. */
static void set_key_host(const char *place)
{
	snprintf(key_host.text, sizeof(key_host.text), "%.*s", (int)strcspn(place, "/"), place);
}

/* Puts the API's host into `key_host`, and opens it if it is not the provider's. */
static enum api open_api(struct policy *policy)
{
	const char *name = policy->agent->base_url_variable, *text = agent_base_url(policy);
	scoped_url struct url url = { 0 };

	if (!text) {
		set_key_host(policy->agent->host);
		return API_PROVIDER;
	}
	if (!url_parse(text, &url) || url.user)
		die("%s must be an http or https URL without a user or password; unset it, or use "
		    "--profile " PROFILE_NONE,
		    name);
	add_variable(policy, name);
	key_host = target_format(&url.target);

	bool local = url.target.name[0] ? !strcmp(url.target.name, "localhost")
					: address_is_loopback(&url.target.address);

	if (local)
		add(policy, KEY_HOST_PORT, string_format("%u", url.target.port));
	else
		add(policy, KEY_ALLOW, string_copy(key_host.text));
	return url.https && !local ? API_MOVED : API_UNFIT_FOR_KEYS;
}

static void note_key(const char *words)
{
	text_printf(&key_names, "%s%s", key_names.length ? " and " : "", words);
}

static void add_rules(struct policy *policy, const struct agent_key *key, enum api api)
{
	if (api == API_MOVED && key->follows_base_url) {
		add(policy, KEY_SECRET, string_format("%s@%s", key->name, key_host.text));
		return;
	}
	if (api == API_PROVIDER && !key_names.length)
		set_key_host(strchr(key->places[0], '@') + 1);
	for (size_t i = 0; i < ARRAY_SIZE(key->places) && key->places[i]; i++)
		add(policy, KEY_SECRET, string_format("%s%s", key->name, key->places[i]));
}

static void add_key(struct policy *policy, const struct agent_key *key, enum api api)
{
	const char *value = getenv(key->name);
	bool has_value = (value && *value) || mention(policy, KEY_SECRET_FILE, key->name) ||
			 mention(policy, KEY_SECRET_COMMAND, key->name);

	if (!has_value || mention(policy, KEY_ENV, key->name))
		return;
	if (!mention(policy, KEY_SECRET, key->name)) {
		if (api == API_UNFIT_FOR_KEYS && key->follows_base_url) {
			notice("%s stays outside, as a secret goes only over HTTPS and not to "
			       "localhost; --env %s would hand it to the box",
			       key->name, key->name);
			return;
		}
		add_rules(policy, key, api);
	}
	note_key(key->name);
}

static void add_subscription(struct policy *policy, enum api api)
{
	const struct agent *agent = policy->agent;
	scoped_free char *folder = agent_folder(agent);

	if (!agent->login_file)
		die("--subscription cannot refresh %s's login; give it a token with "
		    "--secret-command and --secret-refresh, as docs/agents.md shows",
		    agent->name);
	if (!folder)
		die("--subscription: there is no home folder to find %s's login in", agent->name);

	char *file = path_join(folder, agent->login_file);
	scoped_free char *target = path_canonical(file);
	char *argv[] = { helper_require("turret-subscription"), (char *)agent->name, file, NULL };

	if (policy->workspace && path_within(target, policy->workspace))
		die("--subscription: %s lies in the workspace; move it, or use another workspace",
		    shown(target));
	add_rules(policy, &agent->login_key, api);
	secrets_set_helper(&policy->secrets, agent->login_key.name, alloc_copy(argv, sizeof(argv)),
			   file, LOGIN_LOOK_SECONDS);
	note_key("your subscription's token");
}

void agents_add_directives(struct policy *policy)
{
	const struct agent *agent = policy->agent;
	const struct directive *subscription = mention(policy, KEY_SUBSCRIPTION, NULL);
	const struct directive *undone = mention(policy, KEY_NO_SUBSCRIPTION, NULL);
	bool subscribed = subscription && (!undone || undone < subscription);

	/* In a policy file it is a wish for the runs that have an agent. */
	if (!agent && subscribed && !subscription->origin)
		die("--subscription needs an agent's profile, as in 'turret run --subscription -- "
		    "claude'");
	if (!agent)
		return;

	enum api api = open_api(policy);

	if (subscribed)
		add_subscription(policy, api);
	for (size_t i = 0; !subscribed && i < ARRAY_SIZE(agent->keys) && agent->keys[i].name; i++)
		add_key(policy, &agent->keys[i], api);
	if (api == API_PROVIDER)
		add(policy, KEY_ALLOW, string_format("%s:443", key_host.text));
	for (const char *const *variable = agent->variables; *variable; variable++)
		add_variable(policy, *variable);
	if (agent->folder_variable && path_from_environment(agent->folder_variable))
		add_variable(policy, agent->folder_variable);
	changed_user = !geteuid() && !mention(policy, KEY_USER, NULL);
	if (changed_user)
		add(policy, KEY_USER, ORDINARY_UID);
}

void agents_announce(const struct policy *policy)
{
	const struct agent *agent = policy->agent;

	if (!agent)
		return;

	scoped_free char *keys =
		key_names.length ? string_format("%s as a secret", key_names.bytes)
				 : string_format("no key (set %s%s)", agent->keys[0].name,
						 agent->login_file ? " or use --subscription" : "");

	notice("profile %s: %s, %s, your settings without credentials, %sits own sandbox off; "
	       "--profile " PROFILE_NONE " does without",
	       agent->name, key_host.text, keys, changed_user ? "uid " ORDINARY_UID ", " : "");
}

const char *agents_name(const struct agent *agent)
{
	return agent->name;
}
