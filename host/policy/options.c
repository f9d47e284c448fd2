#include "host/policy/options.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/screen/screen.h"
#include "host/agents/agents.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/policy/file.h"
#include "host/policy/hiding.h"

void directives_add(struct directives *list, int key, const char *value, const char *origin)
{
	list->items = alloc_array(list->items, list->count + 1, sizeof(struct directive));
	list->items[list->count++] = (struct directive){ key, value, origin };
}

static void add_all(struct directives *list, const struct directives *more)
{
	for (const struct directive *at = more->items; at && at < more->items + more->count; at++)
		directives_add(list, at->key, at->value, at->origin);
}

/* On the command line, a path starts at the current folder. */
static char *absolute(const char *path)
{
	return path[0] == '/' ? string_copy(path) : path_join(current_folder() ?: "/", path);
}

/* Files */

static void read_file(struct policy *policy, const char *path, bool optional)
{
	struct policy_file file;

	if (!policy_file_read(path, optional, policy->workspace, &file))
		return;

	scoped_free char *whole = absolute(path);

	hiding_guard(&policy->guarded, whole, policy->workspace);
	policy->files = alloc_array(policy->files, policy->file_count + 1, sizeof(file));
	policy->files[policy->file_count++] = file;
}

static void add_profile(const struct policy *policy, const char *name, struct directives *list)
{
	scoped_text struct text known = { 0 };
	bool found = agents_know_profile(name);

	for (size_t i = 0; i < policy->file_count; i++) {
		for (const struct profile *at = policy->files[i].profiles; at; at = at->next) {
			text_printf(&known, "%s%s", known.length ? ", " : "", shown(at->name));
			if (!strcmp(at->name, name)) {
				add_all(list, &at->directives);
				found = true;
			}
		}
	}
	if (!found && known.length)
		die("there is no profile '%s'; the profiles are: %s", shown(name), known.bytes);
	if (!found)
		die("there is no profile '%s'; define it under \"profiles\" in %s/" POLICY_FILE_NAME
		    " or in a --policy file",
		    shown(name), shown(config_folder() ?: "$XDG_CONFIG_HOME/turret"));
}

void policy_read_files(struct policy *policy)
{
	const struct directives flags = policy->directives;
	struct directives all = { 0 };
	scoped_free char *own =
		config_folder() ? path_join(config_folder(), POLICY_FILE_NAME) : NULL;

	if (own)
		read_file(policy, own, true);
	for (size_t i = 0; i < flags.count; i++) {
		if (flags.items[i].key == KEY_POLICY)
			read_file(policy, flags.items[i].value, false);
	}
	for (size_t i = 0; i < policy->file_count; i++)
		add_all(&all, &policy->files[i].directives);

	const char *picked = agents_choose(policy, &flags);

	if (picked)
		add_profile(policy, picked, &all);
	for (size_t i = 0; i < flags.count; i++) {
		if (flags.items[i].key == KEY_PROFILE)
			add_profile(policy, flags.items[i].value, &all);
	}
	add_all(&all, &flags);
	free(flags.items);
	policy->directives = all;
	agents_add_directives(policy);
}

bool policy_file_requires_jail(void)
{
	/* Static, as what a file holds lasts as long as the process. */
	static struct policy policy;

	policy_read_files(&policy);
	for (size_t i = policy.directives.count; i-- > 0;) {
		int key = policy.directives.items[i].key;

		if (key == KEY_REQUIRE_JAIL || key == KEY_JAIL_OPTIONAL)
			return key == KEY_REQUIRE_JAIL;
	}
	return false;
}

/* Values */

static uid_t parse_uid(const struct command_spec *command, const char *value)
{
	char *end;
	unsigned long uid = strtoul(value, &end, 10);

	if (!isdigit((unsigned char)value[0]) || *end || uid >= (uid_t)-1)
		usage_error(command, "--user takes a number from 0 to %u, not '%s'", (uid_t)-2,
			    shown(value));
	return uid;
}

static void append(const char ***list, size_t *count, const char *value)
{
	*list = alloc_array(*list, *count + 1, sizeof(char *));
	(*list)[(*count)++] = value;
}

static void take_read_only(struct policy *policy, const struct directive *directive)
{
	scoped_free char *path = absolute(directive->value);

	if (directive->key == KEY_DENY_WRITE) {
		scoped_free char *target = realpath(path, NULL);

		if (!target || !policy->workspace || !path_within(target, policy->workspace))
			return;
	}
	if (directive->origin && access(path, F_OK))
		die("cannot show %s: %m", shown(path));
	hiding_guard_links(&policy->guarded, path, policy->workspace);
	append(&policy->read_only, &policy->read_only_count, directive->value);
}

static void take_screen_rule(struct policy *policy, const struct command_spec *command,
			     struct directive *directive)
{
	bool hide = directive->key == KEY_HIDE;
	const char *option = hide ? "--hide" : "--show";
	scoped_free char *path = absolute(directive->value);

	if (!directive->value[0])
		usage_error(command, "%s takes a path, and this one is empty", option);
	if (!directive->origin && !strpbrk(path, "*?[") && access(path, F_OK) && errno == ENOENT)
		notice("%s '%s': there is no such file yet", option, shown(directive->value));
	directive->value = hiding_add_rule(&policy->screen_rules, &policy->guarded,
					   hide ? RULE_HIDE : RULE_SHOW, path, policy->workspace);
}

static void take_root(struct policy *policy, const struct command_spec *command,
		      const struct directive *directive)
{
	struct root_choice *choice = &policy->root_choice;
	scoped_free char *path = absolute(directive->value);

	if (choice->folder || choice->archive)
		usage_error(command, "a box has one system, so give one --image or one --rootfs");
	*(directive->key == KEY_IMAGE ? &choice->archive : &choice->folder) = directive->value;
	hiding_guard_links(&policy->guarded, path, policy->workspace);
}

void policy_protect(struct policy *policy, const char *file, bool secret)
{
	scoped_free char *path = absolute(file);
	scoped_free char *target = path_canonical(path);
	struct stat status;

	hiding_guard(&policy->guarded, path, policy->workspace);
	if (secret && (stat(target, &status) || !S_ISDIR(status.st_mode)))
		hiding_add_rule(&policy->screen_rules, &policy->guarded, RULE_HIDE, target,
				policy->workspace);
}

void policy_take(struct policy *policy, const struct command_spec *command,
		 struct directive *directive)
{
	const char *value = directive->value;
	const struct options parser = { .command = command, .value = value };
	int key = directive->key;

	dying_context = directive->origin;
	switch (key) {
	case KEY_RO:
	case KEY_DENY_WRITE:
		take_read_only(policy, directive);
		break;
	case KEY_HIDE:
	case KEY_SHOW:
		take_screen_rule(policy, command, directive);
		break;
	case KEY_ENV:
		if (!*value || *value == '=')
			usage_error(command, "--env takes NAME or NAME=VALUE, and NAME is empty");
		append(&policy->variables, &policy->variable_count, value);
		break;
	case KEY_ROOTFS:
	case KEY_IMAGE:
		take_root(policy, command, directive);
		break;
	case KEY_USER:
		policy->other_user = true;
		policy->uid = parse_uid(command, value);
		break;
	case KEY_REQUIRE_JAIL:
	case KEY_JAIL_OPTIONAL:
		policy->require_jail = key == KEY_REQUIRE_JAIL;
		break;
	case KEY_ALLOW_LISTED:
		policy->network.allow_all = false;
		break;
	default:
		limits_take_option(&policy->limits, &parser, key);
		secrets_take_option(&policy->secrets, &parser, key);
		network_take_option(&policy->network, &parser, key);
	}
	if (key == KEY_UPSTREAM_CA || key == KEY_SECRET_FILE)
		policy_protect(policy, key == KEY_SECRET_FILE ? strchr(value, '=') + 1 : value,
			       key == KEY_SECRET_FILE);
	dying_context = NULL;
}
