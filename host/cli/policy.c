/* host/cli/policy.c - `turret policy`.
 * It builds the very view that a run would, but fetches no secret and makes no box. Unlike a run,
 * it searches the whole workspace. It prints no variable's value. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/screen/screen.h"
#include "host/box/folders.h"
#include "host/cli/commands.h"
#include "host/cli/json.h"
#include "host/cli/report.h"
#include "host/policy/file.h"
#include "host/policy/options.h"

#define BUILT_IN  "built in"
#define DEPTH_MAX 64

static const struct command_spec command = {
	.name = "policy",
	.about =
		"Prints what 'turret run' with the same options would see and reach here, and where\n"
		"each rule comes from. It starts nothing.",
	.options =
		(const struct option_spec[]){
			OPTION_JSON, OPTION_BOX, OPTION_WORKSPACE, OPTIONS_POLICY, { 0 } },
};

#define for_each_directive(at, policy)                          \
	for (struct directive *at = (policy)->directives.items; \
	     at && at < (policy)->directives.items + (policy)->directives.count; at++)

/* With --json, the object so far. */
static struct text json;

static void print_heading(const char *key, const char *title)
{
	static bool rows_open;

	if (!json.length) {
		printf("\n%s\n", title);
		return;
	}
	if (rows_open)
		json_close(&json, ']');
	json_open(&json, key, '[');
	rows_open = true;
}

static void print_row(const char *kind, const char *what, const char *origin)
{
	if (!json.length) {
		printf("  %-14s %-40s  %s\n", kind, shown(what), origin);
		return;
	}
	json_open(&json, NULL, '{');
	json_text(&json, "kind", kind);
	json_text(&json, "value", what);
	json_text(&json, "origin", origin);
	json_close(&json, '}');
}

static const char *origin_of(const struct directive *directive)
{
	return directive->origin ?: "command line";
}

static const char *read_only_origin(const struct policy *policy, const char *path)
{
	const char *origin = "the workspace's .git";

	for_each_directive(at, policy) {
		bool shows = at->key == KEY_RO || at->key == KEY_DENY_WRITE;
		scoped_free char *target = shows ? realpath(at->value, NULL) : NULL;

		if (target && !strcmp(target, path))
			origin = origin_of(at);
	}
	return origin;
}

static const char *graft_origin(const struct policy *policy, const struct view_entry *entry)
{
	if (entry->flags & VIEW_ROOT)
		return shown(policy->root.path);
	if (entry->flags & VIEW_GIT)
		return "the workspace's git folder";
	if (entry->flags & VIEW_READ_ONLY)
		return read_only_origin(policy, entry->path);
	if (entry->flags & VIEW_WORKSPACE)
		return "the workspace";
	if (!(entry->flags & VIEW_SCREENED))
		return BUILT_IN;
	return policy->agent ? "the profile, or a toolchain on PATH" : "a toolchain on PATH";
}

static const char *hidden_origin(const struct policy *policy, const char *path)
{
	const char *origin = BUILT_IN;

	for_each_directive(at, policy) {
		if (at->key == KEY_HIDE && path_within(path, at->value))
			origin = origin_of(at);
	}
	return origin;
}

static void print_view(const struct policy *policy, const struct boot *boot)
{
	print_heading("files", "Files (writes stay in the box)");
	for (const struct view_entry *at = boot->view; at < boot->view + boot->view_count; at++) {
		const char *kind = at->flags & VIEW_READ_ONLY	 ? "read-only"
				   : at->flags & VIEW_WORLD_ONLY ? "public"
								 : "visible";

		if (at->kind == VIEW_GRAFT)
			print_row(kind, at->path, graft_origin(policy, at));
		else if (at->kind == VIEW_HIDDEN)
			print_row("hidden", at->path, hidden_origin(policy, at->path));
		else if (at->kind != VIEW_LINK)
			print_row(at->kind == VIEW_FILE ? "made up" : "private", at->path,
				  BUILT_IN);
	}
	for_each_directive(at, policy) {
		if (at->key == KEY_HIDE || at->key == KEY_SHOW)
			print_row(at->key == KEY_HIDE ? "hide" : "show", at->value, origin_of(at));
	}
}

/* The last rule that would hide the file by itself. */
static const char *secret_origin(const struct policy *policy, const struct suspect *file)
{
	struct suspect by_rule = *file;
	const char *origin = BUILT_IN;

	by_rule.rules_only = true;
	for_each_directive(at, policy) {
		scoped_free char *rule =
			at->key == KEY_HIDE ? string_format("%c%s", RULE_HIDE, at->value) : NULL;
		struct screen alone = { .rules = (char *[]){ rule, NULL } };

		if (screen_lookup(&alone, &by_rule) != SCREEN_SHOWN)
			origin = origin_of(at);
	}
	return origin;
}

/* Returns how many it printed. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static size_t print_secrets(const struct policy *policy, struct screen *screen, const char *folder,
			    int depth)
{
	scoped_fd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	scoped_free struct dirent **entries = NULL;
	int count = fd < 0 ? 0 : scandirat(fd, ".", &entries, NULL, alphasort);
	size_t printed = 0;

	for (int i = 0; i < count; free(entries[i++])) {
		const char *name = entries[i]->d_name;
		scoped_free char *path = path_join(folder, name);
		struct stat status;
		struct suspect file = { .path = path, .status = &status, .folder_fd = fd };

		if (!strcmp(name, ".") || !strcmp(name, "..") ||
		    fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW))
			continue;

		bool hidden = screen_lookup(screen, &file) == SCREEN_HIDDEN;

		if (hidden || (S_ISREG(status.st_mode) && screen_examine(screen, &file, true))) {
			print_row(hidden ? "hidden" : "masked", path, secret_origin(policy, &file));
			printed++;
		} else if (S_ISDIR(status.st_mode) && depth < DEPTH_MAX) {
			printed += print_secrets(policy, screen, path, depth + 1);
		}
	}
	return printed;
}

static void print_workspace(const struct policy *policy, const struct boot *boot)
{
	scoped_fd int fd = open(policy->workspace, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct screen screen = { .workspace = policy->workspace,
				 .workspace_fd = fd,
				 .rules = boot->screen_rules };

	print_heading("kept_out", "Kept from the box in the workspace");

	size_t printed = print_secrets(policy, &screen, policy->workspace, 0);

	if (policy->worktree.common)
		printed += print_secrets(policy, &screen, policy->worktree.common, 0);
	if (!printed && !json.length)
		puts("  nothing");
	screen_free(&screen);
}

static void print_environment(const struct policy *policy, const struct boot *boot)
{
	scoped_free char *uid = string_format("%u", boot->uid);
	const char *origin = "your own";

	for_each_directive(at, policy)
		origin = at->key == KEY_USER ? origin_of(at) : origin;
	print_heading("environment", "User and environment");
	print_row("uid", uid, origin);
	for (char **entry = boot->envp; *entry; entry++) {
		size_t length = strcspn(*entry, "=");
		scoped_free char *name = string_format("%.*s", (int)length, *entry);

		origin = BUILT_IN;
		for_each_directive(at, policy) {
			if (at->key == KEY_ENV && strcspn(at->value, "=") == length &&
			    !strncmp(at->value, name, length))
				origin = origin_of(at);
		}
		print_row("variable", name, origin);
	}
}

static const char *option_name(int key)
{
	const struct option_spec *option = command.options;

	while (option->name && option->key != key)
		option++;
	return option->name;
}

/* The rules from `first_added` on are the presets'. */
static void print_network(const struct policy *policy, size_t first_added)
{
	const struct network *network = &policy->network;
	bool any = false;

	print_heading("network", "Network");
	for_each_directive(at, policy) {
		if (at->key >= KEY_RO || (at->key == KEY_ALLOW_ALL && !network->allow_all))
			continue;

		/* A command line may have a key in it. */
		const char *value = at->value ?: "every public address";
		size_t length = at->key == KEY_SECRET_COMMAND ? strcspn(value, "=") : strlen(value);
		scoped_free char *what = string_format("%.*s", (int)length, value);

		print_row(option_name(at->key), what, origin_of(at));
		any = true;
	}
	for (size_t i = first_added; i < network->rule_count; i++) {
		const struct rule *rule = &network->rules[i];
		struct target target = { .address = rule->range.base, .port = rule->port };

		memcpy(target.name, rule->name, sizeof(target.name));

		scoped_free char *host = string_format("%s%s", rule->subdomains ? "*." : "",
						       target_format(&target).text);

		print_row("allow", host, rule->mirror ? "a preset, from your set-up" : "a preset");
	}
	if (!any && !json.length)
		puts("  none");
}

static void print_limits(const struct policy *policy)
{
	print_heading("limits", "Limits");
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		scoped_free char *value = limit_format(limit, limit_value(&policy->limits, limit));
		const char *origin = BUILT_IN;

		for_each_directive(at, policy)
			origin = at->key == KEY_LIMIT + (int)limit ? origin_of(at) : origin;
		print_row(limit_name(limit), value, origin);
	}
}

static void print_jail(const struct policy *policy)
{
	const char *origin = BUILT_IN;

	for_each_directive(at, policy) {
		if (at->key == KEY_REQUIRE_JAIL || at->key == KEY_JAIL_OPTIONAL)
			origin = origin_of(at);
	}
	print_heading("jail", "Jail");
	print_row("Landlock", policy->require_jail ? "required" : "where the host has it", origin);
}

static void print_sources(const struct policy *policy)
{
	scoped_text struct text paths = { 0 };

	if (!json.length) {
		printf("Workspace: %s\n", shown(policy->workspace ?: "none"));
		for (size_t i = 0; i < policy->file_count; i++)
			printf("Policy file: %s\n", shown(policy->files[i].path));
		return;
	}
	for (size_t i = 0; i < policy->file_count; i++)
		text_add(&paths, policy->files[i].path, strlen(policy->files[i].path) + 1);
	json_text(&json, "workspace", policy->workspace);
	line_strings(&json, "policy_files", paths.bytes, paths.length);
}

int command_policy(char **words)
{
	/* Static, as the process ends with all of it in use. */
	static struct options parser;
	static struct policy policy;
	static struct boot boot;

	parser = (struct options){ .command = &command, .rest = words };
	for (int key; (key = options_next(&parser));) {
		if (key != KEY_AS_JSON)
			directives_add(&policy.directives, key, parser.value, NULL);
		else if (!json.length)
			json_begin(&json);
	}
	policy.workspace = box_workspace_for_run(&parser.box);

	scoped_free char *box_name = box_name_for_run(&parser.box, policy.workspace);

	policy.origin = box_folder(box_name);
	policy_read_files(&policy);
	for_each_directive(at, &policy)
		policy_take(&policy, &command, at);

	size_t listed = policy.network.rule_count;

	policy.secrets = (struct secret_options){ 0 };
	boot.argv = parser.operands;
	policy_apply(&policy, &boot);
	print_sources(&policy);
	print_view(&policy, &boot);
	if (policy.workspace)
		print_workspace(&policy, &boot);
	print_environment(&policy, &boot);
	print_limits(&policy);
	print_jail(&policy);
	print_network(&policy, listed);
	if (json.length) {
		json_close(&json, ']');
		json_print(&json);
	}
	return 0;
}
