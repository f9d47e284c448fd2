/* host/network/presets/crates.c - @crates. The box gets a config.toml in its cargo home. */
#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/network/presets/private.h"

#define VARIABLE_START "CARGO_REGISTRIES_"

/* CARGO_REGISTRIES_MY_OWN_INDEX sets registries.my-own.index, or my_own if a file has that. */
static void take_variable(struct settings *settings, const char *entry)
{
	scoped_free char *variable = string_format("%.*s", (int)strcspn(entry, "="), entry);
	scoped_free char *name = string_copy(variable + strlen(VARIABLE_START));
	char *field = strrchr(name, '_');

	if (!field)
		return;
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	*field++ = '\0';
	if (!settings_find(settings, "registries.%s.index", name)) {
		for (char *letter = name; (letter = strchr(letter, '_'));)
			*letter = '-';
	}

	scoped_free char *key = string_format("registries.%s.%s", name, field);

	settings_take_variable(settings, key, variable);
}

static void load(const struct preset_context *context, const char *folder, struct settings *settings)
{
	static const char *const files[] = { "config.toml", "config", "credentials.toml",
					     "credentials" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		preset_load(context, folder, files[i], settings_parse_toml, settings);
	for (char **entry = environ; *entry; entry++) {
		if (!strncmp(*entry, VARIABLE_START, strlen(VARIABLE_START)))
			take_variable(settings, *entry);
	}
}

static void add_quoted(struct text *config, const char *text)
{
	text_add_string(config, "\"");
	for (; *text; text++)
		text_printf(config, strchr("\"\\\n", *text) ? "\\u%04x" : "%c", *text);
	text_add_string(config, "\"");
}

static void add_line(struct text *config, const char *table, const char *name, const char *field,
		     const char *value)
{
	text_printf(config, "%s.", table);
	add_quoted(config, name);
	text_printf(config, ".%s = ", field);
	add_quoted(config, value);
	text_add_string(config, "\n");
}

/* NAME if the key is TABLE.NAME.FIELD, else NULL. */
static char *name_in(const struct setting *setting, const char *table, const char *field)
{
	const char *first = strchr(setting->key, '.'), *last = strrchr(setting->key, '.');

	if (first == last || !*setting->value || (size_t)(first - setting->key) != strlen(table) ||
	    strncmp(setting->key, table, strlen(table)) != 0 || strcmp(last + 1, field) != 0)
		return NULL;
	return string_format("%.*s", (int)(last - first - 1), first + 1);
}

static void add_token(struct preset_context *context, const struct setting *token, const char *name,
		      const struct url *url, struct text *config)
{
	/* Cargo sends the whole value, which may start with a scheme such as Bearer. */
	const char *space = strrchr(token->value, ' '), *value = space ? space + 1 : token->value;
	const struct url host = { .https = url->https, .target = url->target, .path = "" };
	scoped_free char *kind = string_format("cargo token of %s", name);
	scoped_free char *placeholder = preset_secret(context, token, kind, &host, value);

	if (!placeholder)
		return;

	scoped_free char *whole =
		string_format("%.*s%s", (int)(value - token->value), token->value, placeholder);

	add_line(config, "registries", name, "token", whole);
	add_line(config, "registries", name, "credential-provider", "cargo:token");
}

static void add_registry(struct preset_context *context, const struct settings *settings,
			 const struct setting *setting, const char *table, const char *field,
			 struct text *config)
{
	scoped_free char *name = name_in(setting, table, field);
	size_t sparse = strncmp(setting->value, "sparse+", strlen("sparse+")) ? 0 : strlen("sparse+");
	scoped_url struct url url = { 0 };

	if (!name)
		return;
	if (!preset_allow_mirror(context, setting, setting->value + sparse, &url)) {
		add_line(config, table, name, field, setting->value);
		return;
	}

	const struct setting *token = settings_find(settings, "%s.%s.token", table, name);
	scoped_free char *plain = url.user ? preset_url_for_box(context, setting, &url) : url_format(&url);
	scoped_free char *index = string_format("%s%s", sparse ? "sparse+" : "", plain);

	add_line(config, table, name, field, index);
	if (token)
		add_token(context, token, name, &url, config);
}

void preset_crates(struct preset_context *context)
{
	const char *named = path_from_environment("CARGO_HOME");
	scoped_free char *usual = context->home ? path_join(context->home, ".cargo") : NULL;
	scoped_settings struct settings settings = { 0 };
	scoped_text struct text config = { 0 };

	load(context, named ?: usual, &settings);
	settings_for_each(setting, &settings) {
		scoped_free char *replaced = name_in(setting, "source", "replace-with");

		if (replaced)
			add_line(&config, "source", replaced, "replace-with", setting->value);
		add_registry(context, &settings, setting, "source", "registry", &config);
		add_registry(context, &settings, setting, "registries", "index", &config);
	}
	if (!settings_find(&settings, "source.crates-io.replace-with")) {
		preset_allow(context, "crates.io");
		preset_allow(context, "index.crates.io");
		preset_allow(context, "static.crates.io");
	}
	if (!config.length)
		return;

	bool shared = named && environment_leads_into_view(context->view, named) &&
		      !(context->workspace && path_within(named, context->workspace));
	scoped_free char *folder = shared ? path_canonical(named) : path_join(context->box_home, ".cargo");
	scoped_free char *path = path_join(folder, "config.toml");

	view_file(context->view, path, config.bytes, VIEW_OWNED);
	environment_set(&context->variables, "CARGO_HOME", folder);
}
