/* host/network/presets/npm.c - @npm. The box gets a ~/.npmrc, which pnpm, bun and yarn 1 read too. */
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "host/box/folders.h"
#include "host/network/presets/private.h"

#define PUBLIC_REGISTRY "registry.npmjs.org"

/* Under `npm run` and npx, these variables repeat the workspace's .npmrc. */
static const char *npm_variable(const char *name)
{
	scoped_free char *start = string_format("npm_config_%s=", name);
	bool under_npm = getenv("npm_execpath");

	for (char **entry = environ; *entry; entry++) {
		if (!strncasecmp(*entry, start, strlen(start)) && (*entry)[strlen(start)] &&
		    !(under_npm && **entry == 'n'))
			return *entry + strlen(start);
	}
	return NULL;
}

/* The folder above the bin that holds node. */
static char *find_prefix(void)
{
	scoped_free char *search = string_copy(getenv("PATH") ?: "");

	for (char *rest = search, *folder; (folder = strsep(&rest, ":"));) {
		scoped_free char *node = path_join(folder, "node");

		if (folder[0] == '/' && !access(node, X_OK))
			return path_parent(folder);
	}
	return NULL;
}

static void load(const struct preset_context *context, struct settings *settings)
{
	const char *global = npm_variable("globalconfig"), *user = npm_variable("userconfig");
	scoped_free char *prefix = find_prefix();

	preset_load(context, context->etc, "npmrc", settings_parse_npmrc, settings);
	preset_load(context, global ?: npm_variable("prefix") ?: prefix, global ? NULL : "etc/npmrc",
		    settings_parse_npmrc, settings);
	preset_load(context, user ?: context->home, user ? NULL : ".npmrc", settings_parse_npmrc,
		    settings);
	if (npm_variable("registry"))
		settings_set(settings, "registry", npm_variable("registry"), "npm_config_registry");
}

static void add_basic(struct preset_context *context, const struct setting *setting,
		      const struct url *scope, const char *pair, struct text *npmrc)
{
	const char *colon = strchr(pair, ':');
	scoped_free char *placeholder =
		colon ? preset_secret(context, setting, "npm password", scope, colon + 1) : NULL;

	if (!placeholder)
		return;

	scoped_free char *place = url_format(scope);
	scoped_free char *stand_in = string_format("%.*s:%s", (int)(colon - pair), pair, placeholder);

	text_printf(npmrc, "%s:_auth=", strchr(place, '/'));
	base64_encode(npmrc, stand_in, strlen(stand_in));
	text_add_string(npmrc, "\n");
}

static void add_token(struct preset_context *context, const struct setting *setting,
		      const struct url *scope, struct text *npmrc)
{
	scoped_free char *placeholder =
		preset_secret(context, setting, "npm token", scope, setting->value);

	if (placeholder)
		text_printf(npmrc, "%s=%s\n", setting->key, placeholder);
}

/* `setting` may be "//HOST/PATH/:_authToken" or the like, for the host of `registry`. */
static void add_credential(struct preset_context *context, const struct settings *settings,
			   const struct setting *setting, const struct url *registry,
			   struct text *npmrc)
{
	const char *field = strrchr(setting->key, ':');

	if (strncmp(setting->key, "//", 2) != 0 || !field || field[1] != '_' || !*setting->value)
		return;

	int length = (int)(field++ - setting->key);
	scoped_free char *place = string_format("http%s:%.*s", registry->https ? "s" : "", length, setting->key);
	const struct setting *user = settings_find(settings, "%.*s:username", length, setting->key);
	scoped_text struct text pair = { 0 };
	scoped_url struct url scope = { 0 };

	if (!url_parse(place, &scope) || !target_same_host(&scope.target, &registry->target) ||
	    scope.target.port != registry->target.port)
		return;
	if (!strcmp(field, "_password") && user)
		text_printf(&pair, "%s:", user->value);
	if (!strcmp(field, "_authToken"))
		add_token(context, setting, &scope, npmrc);
	else if ((pair.length || !strcmp(field, "_auth")) && base64_decode(&pair, setting->value))
		add_basic(context, setting, &scope, text_string(&pair), npmrc);
}

static void add_registry(struct preset_context *context, const struct settings *settings,
			 const struct setting *setting, struct settings *hosts_done,
			 struct text *npmrc)
{
	scoped_url struct url url = { 0 };

	if (!preset_allow_mirror(context, setting, setting->value, &url))
		return;

	scoped_free char *plain = url_format(&url);
	struct target_text host = target_format(&url.target);

	text_printf(npmrc, "%s=%s\n", setting->key, plain);
	if (!strcmp(url.target.name, PUBLIC_REGISTRY)) {
		/* It is nobody's mirror, so it may have no private address. */
		context->network->rules[context->network->rule_count - 1].mirror = false;
		preset_allow(context, "registry.yarnpkg.com");
	}
	if (url.password) {
		scoped_free char *pair = string_format("%s:%s", url.user, url.password);

		add_basic(context, setting, &url, pair, npmrc);
	}
	if (settings_find(hosts_done, "%s", host.text))
		return;
	settings_set(hosts_done, host.text, "done", "");
	settings_for_each(credential, settings)
		add_credential(context, settings, credential, &url, npmrc);
}

static bool names_registry(const struct setting *setting)
{
	const char *field = setting->key[0] == '@' ? strchr(setting->key, ':') : NULL;

	return *setting->value && !strcmp(field ? field + 1 : setting->key, "registry");
}

void preset_npm(struct preset_context *context)
{
	scoped_settings struct settings settings = { 0 }, hosts_done = { 0 };
	scoped_free char *path = path_join(context->box_home, ".npmrc");
	scoped_text struct text npmrc = { 0 };

	load(context, &settings);
	if (!settings_find(&settings, "registry"))
		settings_set(&settings, "registry", "https://" PUBLIC_REGISTRY "/", "npm's default");
	settings_for_each(setting, &settings) {
		if (names_registry(setting))
			add_registry(context, &settings, setting, &hosts_done, &npmrc);
	}
	view_file(context->view, path, text_string(&npmrc), VIEW_OWNED);
}
