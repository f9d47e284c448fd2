#include "host/oci/annotation.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/network/options.h"
#include "host/oci/inside.h"
#include "host/oci/log.h"
#include "host/oci/namespaces.h"
#include "host/record/record.h"

#define BLANKS		 " \t\r\n"
#define RECORDS_OF_ROOT	 "/var/log/turret"
#define RESOLVER_FILE	 "/etc/resolv.conf"
#define RESOLVER_MAX	 (64 * KIB)
#define ENGINE_OF_IMAGES "io.container.manager"
#define CONTAINER_TYPE	 "io.kubernetes.cri.container-type"

enum { KEY_RECORD = 1, KEY_CLOSED };

static const struct command_spec run_command = { .name = "run" };

static const struct option_spec known[] = {
	{ KEY_ALLOW, "allow", "HOST", NULL },	    { KEY_DENY, "deny", "HOST", NULL },
	{ KEY_ALLOW_ALL, "allow-all", NULL, NULL }, { KEY_RESOLVE, "resolve", "FROM=TO", NULL },
	{ KEY_SECRET, "secret", "RULE", NULL },	    { KEY_CLOSED, "allow-none", NULL, NULL },
	{ KEY_RECORD, "record", NULL, NULL },
};

/* Reading */

static char *next_word(char **rest)
{
	*rest += strspn(*rest, BLANKS);

	char *word = *rest;

	*rest += strcspn(*rest, BLANKS);
	if (**rest)
		*(*rest)++ = '\0';
	return *word ? word : NULL;
}

static const struct option_spec *find_option(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(known) && !strncmp(word, "--", 2); i++) {
		if (!strcmp(word + 2, known[i].name))
			return &known[i];
	}
	die("it takes --allow, --deny, --allow-all, --allow-none, --resolve, --secret and "
	    "--record, not '%s'",
	    shown(word));
}

static const char *find_variable(const struct environment *env, const char *name, size_t length)
{
	for (size_t i = 0; i < env->count; i++) {
		if (!strncmp(env->entries[i], name, length) && env->entries[i][length] == '=')
			return env->entries[i] + length + 1;
	}
	return NULL;
}

/* A pod's annotations reach all of its containers, and not each has every key. */
static bool has_secret(const struct environment *env, const char *rule)
{
	if (!strchr(rule, '@') || find_variable(env, rule, strcspn(rule, ":@")))
		return true;
	not_honoured("the --secret for %s (the container has no such variable)",
		     shown(strchr(rule, '@') + 1));
	return false;
}

static void take_option(struct annotated_policy *policy, const struct environment *env, char *word,
			char **rest)
{
	char *value = word;
	const struct option_spec *option = find_option(strsep(&value, "="));
	const struct options parser = {
		.command = &run_command,
		.value = option->value ? value ?: next_word(rest) : value,
	};

	if (!parser.value != !option->value)
		die("--%s takes %s", option->name, option->value ?: "no value");
	if (option->key == KEY_ALLOW && parser.value && parser.value[0] == '@')
		die("presets follow the host's settings, so name the registry's hosts instead");
	policy->record |= option->key == KEY_RECORD;
	policy->closed |= option->key != KEY_RECORD;
	network_take_option(&policy->network, &parser, option->key);
	if (option->key == KEY_SECRET && parser.value && has_secret(env, parser.value))
		secrets_take_option(&policy->secrets, &parser, option->key);
}

void annotation_read(json_t *annotations, bool trusted, const struct environment *env,
		     struct annotated_policy *policy)
{
	const char *words = json_string_value(json_object_get(annotations, POLICY_ANNOTATION));
	const char *type = json_string_value(json_object_get(annotations, CONTAINER_TYPE));
	const char *key;
	json_t *value;

	json_object_foreach(annotations, key, value) {
		if (!strncmp(key, "turret.", strlen("turret.")) &&
		    strcmp(key, POLICY_ANNOTATION) != 0)
			die("Turret's one annotation is " POLICY_ANNOTATION ", not %s", shown(key));
	}
	if (!words)
		return;
	dying_context = "the annotation " POLICY_ANNOTATION;
	if (!trusted && json_object_get(annotations, ENGINE_OF_IMAGES))
		die("this engine also takes annotations from images; if it is your own, add "
		    "--runtime-flag trust-annotations");
	for (char *rest = document_keep(string_copy(words)), *word; (word = next_word(&rest));)
		take_option(policy, env, word, &rest);
	/* That only holds a pod's namespaces. */
	policy->record &= !type || strcmp(type, "sandbox") != 0;
}

/* Applying */

static const char *keep_in_state(const struct state *state, const char *name, const char *content)
{
	char *path = document_keep(path_join(state->folder, name));
	scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd < 0 || fchmod(fd, 0644) || dprintf(fd, "%s", content) < 0)
		die("cannot write %s: %m", shown(path));
	return path;
}

/* The gateway is to ask the name servers that the engine has chosen. The container must not change
 * those, for this run or the next. */
static void adopt_resolver(const struct state *state, struct mounts *mounts)
{
	struct mount_spec *given = mounts_find(mounts, RESOLVER_FILE);
	scoped_text struct text content = { 0 };

	if (!given || !given->source)
		return;
	given->entry.flags |= VIEW_READ_ONLY;
	if (file_read_whole(AT_FDCWD, given->source, RESOLVER_MAX, &content) || !mounts_unshare() ||
	    mount(keep_in_state(state, "resolv.conf", text_string(&content)), RESOLVER_FILE, NULL,
		  MS_BIND, NULL))
		warn_of("allowed names are resolved by the host's " RESOLVER_FILE
			", as the container's cannot be mounted over it");
}

static void load_secrets(struct annotated_policy *policy, const struct environment *env)
{
	struct secret_options *options = &policy->secrets;

	for (struct named_secret *at = options->secrets; at < options->secrets + options->count;
	     at++) {
		const int fd = memfd_create("secret", MFD_CLOEXEC);

		if (fd < 0 || dprintf(fd, "%s", find_variable(env, at->name, strlen(at->name))) < 0)
			die("cannot hold a secret in memory: %m");
		at->file = document_keep(string_copy(path_of_fd(fd).text));
	}
	secrets_load(options, &policy->network, NULL, 0);
}

/* The bundle has the host's authorities, which are the ones that the gateway trusts. */
static void mount_authority(struct annotated_policy *policy, const struct state *state,
			    struct mounts *mounts)
{
	scoped_view struct view view = { 0 };

	view_graft(&view, "/etc", open("/etc", O_PATH | O_CLOEXEC), 0);
	secrets_furnish(&policy->secrets, &policy->network, &view);
	for (const struct view_entry *at = view.entries; at < view.entries + view.count; at++) {
		if (at->kind == VIEW_FILE && path_within(at->path, "/run"))
			mounts_add_volume(mounts, document_keep(string_copy(at->path)),
					  keep_in_state(state, basename(at->path), at->text),
					  VIEW_READ_ONLY);
	}
}

static void open_record(const struct state *state)
{
	scoped_free char *folder = !access("/var/log", W_OK) || !state_folder()
					   ? string_copy(RECORDS_OF_ROOT)
					   : path_join(state_folder(), "containers");
	scoped_free char *path = string_format("%s/%s.jsonl", folder, state->id);
	scoped_fd int fd = folder_open_or_make(folder);

	if (fd < 0)
		die("cannot make %s for the record: %s", shown(folder), strerror(-fd));
	record_keep_in(path);
}

void annotation_apply(struct annotated_policy *policy, const struct state *state,
		      struct mounts *mounts, struct environment *env)
{
	if (policy->closed)
		adopt_resolver(state, mounts);
	if (policy->secrets.count) {
		load_secrets(policy, env);
		mount_authority(policy, state, mounts);
		secrets_set_variables(&policy->secrets, &policy->network, &policy->variables);
	}
	for (size_t i = 0; i < policy->variables.count; i++)
		environment_add_option(env, policy->variables.entries[i]);
	if (policy->record)
		open_record(state);
	else
		record_switch_off();
}
