/* host/network/presets/go.c - @go. The box gets variables. */
#include <string.h>

#include "base/alloc.h"
#include "host/network/presets/private.h"

static const char *const passed_on[] = { "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY" };

static void add_proxy(struct preset_context *context, const struct setting *setting,
		      const char *word, struct text *list)
{
	/* Go takes a word with a dot, a colon or a slash for a URL, and https for its scheme. */
	bool bare = !strstr(word, ":/") && word[0] != '/';
	scoped_free char *whole = string_format("%s%s", bare ? "https://" : "", word);
	scoped_url struct url url = { 0 };
	bool remote = strpbrk(word, ".:/") && preset_allow_mirror(context, setting, whole, &url);
	scoped_free char *for_box = remote ? preset_url_for_box(context, setting, &url) : NULL;

	text_add_string(list, for_box ?: word);
}

static void add_proxies(struct preset_context *context, const struct setting *setting)
{
	scoped_text struct text list = { 0 };

	for (const char *next = setting->value; *next;) {
		int length = (int)strcspn(next, ",|");
		scoped_free char *word = string_format("%.*s", length, next);

		add_proxy(context, setting, string_trim(word), &list);
		next += length;
		if (*next)
			text_add(&list, next++, 1);
	}
	environment_set(&context->variables, "GOPROXY", text_string(&list));
}

/* "NAME", "NAME+KEY" or "NAME+KEY URL". */
static void allow_checksum_database(struct preset_context *context, const struct setting *setting)
{
	const char *value = setting ? setting->value : "sum.golang.org", *space = strrchr(value, ' ');
	scoped_free char *name = string_format("%.*s", (int)strcspn(value, "+/"), value);
	scoped_url struct url url = { 0 };

	if (space)
		preset_allow_mirror(context, setting, space + 1, &url);
	else if (strcmp(name, "off") != 0)
		preset_allow(context, name);
}

void preset_go(struct preset_context *context)
{
	scoped_settings struct settings settings = { 0 };
	scoped_free char *config_home = preset_config_home(context);
	const char *named = *(getenv("GOENV") ?: "") ? getenv("GOENV") : NULL;

	preset_load(context, named ?: config_home, named ? NULL : "go/env", settings_parse_variables,
		    &settings);
	settings_take_variable(&settings, "GOPROXY", "GOPROXY");
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++) {
		settings_take_variable(&settings, passed_on[i], passed_on[i]);

		const struct setting *setting = settings_find(&settings, "%s", passed_on[i]);

		if (setting)
			environment_set(&context->variables, passed_on[i], setting->value);
	}

	const struct setting *proxies = settings_find(&settings, "GOPROXY");

	if (proxies)
		add_proxies(context, proxies);
	else
		preset_allow(context, "proxy.golang.org");
	allow_checksum_database(context, settings_find(&settings, "GOSUMDB"));
}
