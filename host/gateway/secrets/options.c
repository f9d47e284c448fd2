#include "host/gateway/secrets/options.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/gateway/secrets/path.h"
#include "host/gateway/secrets/renewal.h"
#include "host/gateway/secrets/source.h"
#include "host/gateway/secrets/trust.h"

#define RULE_FORM "NAME[:METHOD,...]@HOST[:PORT][/PATH]"
/* A shorter value turns up in other text by chance. */
#define DISTINCT_VALUE_MIN 8
/* A name this long with a digit in it is more likely a key, as after "--secret $KEY@host". */
#define KEY_LIKE_MIN	    16
#define REFRESH_SECONDS_MAX (365 * 24 * 3600)

static const char *const known_methods[] = {
	"GET",	 "HEAD", "POST", "PUT",	   "PATCH",    "DELETE",    "OPTIONS", "COPY",
	"MKCOL", "MOVE", "LOCK", "UNLOCK", "PROPFIND", "PROPPATCH", "REPORT",
};

static bool is_variable_name(const char *name)
{
	const char *at = name;

	while (isalnum((uint8_t)*at) || *at == '_')
		at++;
	return *name && !*at && !isdigit((uint8_t)*name);
}

static bool could_be_value(const char *name)
{
	bool in_words = strchr(name, '_') && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");

	return secret_looks_like_key(name) ||
	       (strlen(name) >= KEY_LIKE_MIN && strpbrk(name, "0123456789") && !in_words);
}

static const char *quoted_name(const struct named_secret *secret)
{
	return could_be_value(secret->name) ? "NAME" : secret->name;
}

static struct named_secret *find(const struct secret_options *options, const char *name,
				 size_t length)
{
	for (size_t i = 0; i < options->count; i++) {
		if (!strncmp(options->secrets[i].name, name, length) &&
		    !options->secrets[i].name[length])
			return &options->secrets[i];
	}
	return NULL;
}

/* The secret that the first `length` bytes of `word` name, or NULL if they are no name. */
static struct named_secret *find_or_add(struct secret_options *options, const char *word,
					size_t length)
{
	scoped_free char *name = string_format("%.*s", (int)length, word);

	if (!is_variable_name(name))
		return NULL;
	if (!find(options, word, length)) {
		options->secrets = alloc_array(options->secrets, options->count + 1,
					       sizeof(*options->secrets));
		options->secrets[options->count++] = (struct named_secret){ .name = take(name) };
	}
	return find(options, word, length);
}

static bool is_known_method(const char *method)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_methods); i++) {
		if (!strcmp(method, known_methods[i]))
			return true;
	}
	return false;
}

static char *parse_methods(const struct options *parser, const char *list, size_t length)
{
	char *methods = string_format("%.*s", (int)length, list);

	for (char *at = methods; *at; at++)
		*at = (char)toupper((uint8_t)*at);

	scoped_free char *copy = string_copy(methods);

	for (char *rest = copy, *method; (method = strsep(&rest, ","));) {
		if (!is_known_method(method))
			usage_error(parser->command,
				    "--secret takes methods such as GET,HEAD between ':' and '@', "
				    "and never TRACE or CONNECT");
	}
	return methods;
}

static bool is_rule_path(const char *path)
{
	for (const char *at = path; *at; at++) {
		if (!isgraph((uint8_t)*at) || *at == '?' || *at == '*')
			return false;
	}
	return !*path || path_is_plain(path);
}

static void parse_place(const struct options *parser, const char *place, struct secret_rule *rule)
{
	scoped_free char *host = string_format("%.*s", (int)strcspn(place, "/"), place);

	rule->path = place + strlen(host);
	if (strstr(place, "://"))
		usage_error(parser->command, "--secret takes a host without https:// after '@'");
	if (!target_parse(host, &rule->target))
		usage_error(parser->command,
			    "--secret takes one host after '@', without '*', and a port from 1 to "
			    "65535 if any");
	if (!is_rule_path(rule->path))
		usage_error(parser->command,
			    "--secret takes a path as a URL has it, which stands for all under it, "
			    "without '*', '?', '#', ';', '//' or dot segments");
}

static void take_rule(struct secret_options *options, const struct options *parser)
{
	const char *word = parser->value, *at = strchr(word, '@');
	size_t length = strcspn(word, ":@");
	struct named_secret *secret = at ? find_or_add(options, word, length) : NULL;

	if (!secret)
		usage_error(parser->command,
			    "--secret takes " RULE_FORM ", where NAME is a variable's name and not "
			    "its value");

	struct secret_rule rule = { .name = secret->name };

	if (word[length] == ':')
		rule.methods = parse_methods(parser, word + length + 1, at - word - length - 1);
	parse_place(parser, at + 1, &rule);
	secret->has_rule = true;
	options->rules = alloc_array(options->rules, options->rule_count + 1, sizeof(rule));
	options->rules[options->rule_count++] = rule;
}

static void take_source(struct secret_options *options, const struct options *parser, bool is_file)
{
	const char *word = parser->value, *equals = strchr(word, '=');
	struct named_secret *secret =
		equals && equals[1] ? find_or_add(options, word, equals - word) : NULL;

	if (!secret)
		usage_error(parser->command, "%s",
			    is_file ? "--secret-file takes NAME=FILE"
				    : "--secret-command takes NAME=COMMAND");
	if (secret->file || secret->command)
		usage_error(parser->command,
			    "%s has more than one --secret-file or --secret-command",
			    quoted_name(secret));
	*(is_file ? &secret->file : &secret->command) = equals + 1;
}

static void take_refresh(struct secret_options *options, const struct options *parser)
{
	const char *word = parser->value, *equals = strchr(word, '=');
	char *end = NULL;
	unsigned long seconds =
		equals && isdigit((uint8_t)equals[1]) ? strtoul(equals + 1, &end, 10) : 0;
	struct named_secret *secret = seconds && seconds <= REFRESH_SECONDS_MAX && !*end
					      ? find_or_add(options, word, equals - word)
					      : NULL;

	if (!secret)
		usage_error(parser->command,
			    "--secret-refresh takes NAME=SECONDS, from 1 second to a year");
	secret->refresh_seconds = seconds;
}

void secrets_set_helper(struct secret_options *options, const char *name, char **argv,
			const char *file, unsigned seconds)
{
	struct named_secret *secret = find_or_add(options, name, strlen(name));

	secret->helper = argv;
	secret->file = file;
	secret->refresh_seconds = seconds;
}

void secrets_take_option(struct secret_options *options, const struct options *parser, int key)
{
	if (key == KEY_SECRET)
		take_rule(options, parser);
	else if (key == KEY_SECRET_FILE || key == KEY_SECRET_COMMAND)
		take_source(options, parser, key == KEY_SECRET_FILE);
	else if (key == KEY_SECRET_REFRESH)
		take_refresh(options, parser);
}

static bool can_be_read_again(const struct named_secret *secret)
{
	struct stat status;

	return secret->command ||
	       (secret->file && (stat(secret->file, &status) || S_ISREG(status.st_mode)));
}

static void check_names(const struct secret_options *options, const char *const *variables,
			size_t variable_count)
{
	for (size_t i = 0; i < variable_count; i++) {
		const struct named_secret *secret =
			find(options, variables[i], strcspn(variables[i], "="));

		if (secret)
			die("%s is a secret, so the box gets a placeholder in it; leave out its --env",
			    quoted_name(secret));
	}
	for (size_t i = 0; i < options->count; i++) {
		const char *name = quoted_name(&options->secrets[i]);

		if (options->secrets[i].refresh_seconds && !can_be_read_again(&options->secrets[i]))
			die("--secret-refresh needs a --secret-command for %s, or a --secret-file "
			    "that is no pipe",
			    name);
		if (!options->secrets[i].has_rule)
			die("%s has a value but nowhere to go; add --secret %s@HOST", name, name);
	}
}

static void load_value(struct named_secret *secret, struct network *network)
{
	const char *name = quoted_name(secret);

	if (secret->refresh_seconds)
		renewal_add(secret, network);
	if (secret->helper)
		secret->value = secret_from_helper(name, secret->helper, network);
	else if (secret->file)
		secret->value = secret_from_file(name, secret->file);
	else if (secret->command)
		secret->value = secret_from_command(name, secret->command);
	else if (getenv(secret->name))
		secret->value = secret_from_variable(name, getenv(secret->name));
	else if (could_be_value(secret->name))
		die("--secret names a variable that is not set, and that looks like a key; write "
		    "the name without '$'");
	else
		die("--secret: %s is not set; export it, or use --secret-file or --secret-command",
		    name);
	if (strlen(secret->value) < DISTINCT_VALUE_MIN)
		notice("%s is so short that other text in responses may be taken for it and replaced",
		       name);
}

void secrets_load(struct secret_options *options, struct network *network,
		  const char *const *variables, size_t variable_count)
{
	check_names(options, variables, variable_count);
	for (size_t i = 0; i < options->count; i++)
		load_value(&options->secrets[i], network);
	for (size_t i = 0; i < options->rule_count; i++) {
		struct secret_rule *rule = &options->rules[i];
		struct named_secret *secret = find(options, rule->name, strlen(rule->name));

		rule->value = secret->value;
		free(secret->placeholder);
		secret->placeholder = secret_add(network, rule);
		network_allow(network, &rule->target);
	}
}

static void hide_file(const struct named_secret *secret, struct view *view)
{
	scoped_free char *path = realpath(secret->file, NULL);
	const struct view_entry *cover = path ? view_cover(view, path) : NULL;
	struct stat status;

	if (!cover || cover->kind != VIEW_GRAFT || stat(path, &status))
		return;
	if (!(cover->flags & VIEW_WORLD_ONLY) || status.st_mode & S_IROTH)
		notice("%s holds %s and is hidden from the box; it is safer outside what a box sees",
		       shown(path), quoted_name(secret));
	view_hide(view, path);
}

void secrets_furnish(const struct secret_options *options, struct network *network,
		     struct view *view)
{
	for (size_t i = 0; i < options->count; i++) {
		if (options->secrets[i].file)
			hide_file(&options->secrets[i], view);
	}
	trust_add_files(network, view);
}

void secrets_set_variables(const struct secret_options *options, const struct network *network,
			   struct environment *env)
{
	trust_set_variables(network, env);
	for (size_t i = 0; i < options->count; i++)
		environment_set(env, options->secrets[i].name, options->secrets[i].placeholder);
}

static void check_absent(const struct named_secret *secret, const struct boot *boot)
{
	for (char **word = boot->argv; *word; word++) {
		if (strstr(*word, secret->value))
			die("the command holds the value of %s; put it in single quotes, as in "
			    "sh -c '... $%s ...', so that the box expands it",
			    quoted_name(secret), quoted_name(secret));
	}
	for (char **entry = boot->envp; *entry; entry++) {
		const char *equals = strchr(*entry, '=');

		if (strstr(equals, secret->value) && strcmp(equals + 1, secret->placeholder) != 0) {
			scoped_free char *name =
				string_format("%.*s", (int)(equals - *entry), *entry);

			die("the box's variable %s would hold the value of %s; leave it out, or make "
			    "it a --secret too",
			    shown(name), quoted_name(secret));
		}
	}
}

void secrets_finish(const struct secret_options *options, const struct boot *boot)
{
	for (size_t i = 0; i < options->count; i++) {
		const struct named_secret *secret = &options->secrets[i];
		char *inherited = getenv(secret->name);

		if (strlen(secret->value) >= DISTINCT_VALUE_MIN)
			check_absent(secret, boot);
		/* In place, as /proc shows the bytes that the process started with. */
		if (inherited)
			explicit_bzero(inherited, strlen(inherited));
		unsetenv(secret->name);
	}
}
