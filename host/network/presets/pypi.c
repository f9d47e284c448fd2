/* host/network/presets/pypi.c - @pypi. The box gets variables, for pip and for uv. */
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/network/presets/private.h"

struct option {
	const char *name, *pip_variable, *uv_variable;
};

static const struct option index_url = { "index-url", "PIP_INDEX_URL", "UV_INDEX_URL" };
static const struct option extra_index_url = { "extra-index-url", "PIP_EXTRA_INDEX_URL",
					       "UV_EXTRA_INDEX_URL" };
static const struct option trusted_host = { "trusted-host", "PIP_TRUSTED_HOST", "UV_INSECURE_HOST" };

/* In pip's order. */
static void load(const struct preset_context *context, struct settings *settings)
{
	const char *named = path_from_environment("PIP_CONFIG_FILE");
	scoped_free char *config_home = preset_config_home(context);

	if (named && !strcmp(named, "/dev/null"))
		return;
	preset_load(context, context->etc, "xdg/pip/pip.conf", settings_parse_pip, settings);
	preset_load(context, context->etc, "pip.conf", settings_parse_pip, settings);
	if (!named || access(named, F_OK)) {
		preset_load(context, context->home, ".pip/pip.conf", settings_parse_pip, settings);
		preset_load(context, config_home, "pip/pip.conf", settings_parse_pip, settings);
	}
	preset_load(context, getenv("VIRTUAL_ENV"), "pip.conf", settings_parse_pip, settings);
	preset_load(context, named, NULL, settings_parse_pip, settings);
}

static const struct setting *choose(struct settings *settings, const struct option *option)
{
	settings_take_variable(settings, option->name, option->uv_variable);
	if (option == &index_url)
		settings_take_variable(settings, option->name, "UV_DEFAULT_INDEX");
	settings_take_variable(settings, option->name, option->pip_variable);

	const struct setting *setting = settings_find(settings, "%s", option->name);

	setting = setting ?: settings_find(settings, "install.%s", option->name);
	return setting ?: settings_find(settings, "global.%s", option->name);
}

static void give(struct preset_context *context, const struct option *option, const char *value)
{
	environment_set(&context->variables, option->pip_variable, value);
	environment_set(&context->variables, option->uv_variable, value);
}

static void allow_public_index(struct preset_context *context)
{
	preset_allow(context, "pypi.org");
	preset_allow(context, "files.pythonhosted.org");
}

static void add_indexes(struct preset_context *context, const struct option *option,
			const struct setting *setting)
{
	scoped_free char *words = string_copy(setting->value);
	scoped_text struct text urls = { 0 };

	for (char *rest = words, *word; (word = strsep(&rest, " \t\n"));) {
		scoped_url struct url url = { 0 };

		if (*word == '#' || *word == ';')
			break;
		if (!*word)
			continue;

		bool remote = preset_allow_mirror(context, setting, word, &url);
		scoped_free char *for_box = remote ? preset_url_for_box(context, setting, &url) : NULL;

		text_printf(&urls, "%s%s", urls.length ? " " : "", for_box ?: word);
		if (!strcmp(url.target.name, "pypi.org") || !strcmp(url.target.name, "pypi.python.org"))
			allow_public_index(context);
	}
	give(context, option, text_string(&urls));
}

void preset_pypi(struct preset_context *context)
{
	scoped_settings struct settings settings = { 0 };
	const struct setting *setting;

	load(context, &settings);
	setting = choose(&settings, &index_url);
	if (setting)
		add_indexes(context, &index_url, setting);
	else
		allow_public_index(context);
	setting = choose(&settings, &extra_index_url);
	if (setting)
		add_indexes(context, &extra_index_url, setting);
	setting = choose(&settings, &trusted_host);
	if (setting)
		give(context, &trusted_host, setting->value);
}
