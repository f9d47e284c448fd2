#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/gateway/secrets/rules.h"
#include "host/network/presets/private.h"

#define FILE_MAX_BYTES MIB

static void preset_github(struct preset_context *context)
{
	preset_allow(context, "github.com");
	preset_allow(context, "api.github.com");
	preset_allow(context, "codeload.github.com");
	preset_allow(context, "*.githubusercontent.com");
}

static const struct {
	const char *name;
	void (*apply)(struct preset_context *context);
} presets[] = {
	{ "@apt", preset_apt }, { "@crates", preset_crates }, { "@github", preset_github },
	{ "@go", preset_go },	{ "@npm", preset_npm },	      { "@pypi", preset_pypi },
};

unsigned preset_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		if (!strcmp(presets[i].name, name))
			return 1U << i;
	}
	return 0;
}

void presets_apply(struct preset_context *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		if (context->network->presets & 1U << i)
			presets[i].apply(context);
	}
}

char *preset_read(const struct preset_context *context, const char *folder, const char *name,
		  struct text *content)
{
	if (!folder || folder[0] != '/')
		return NULL;

	scoped_view struct view links = { 0 };
	scoped_text struct text saved = { 0 };
	scoped_free char *spelled = name ? path_join(folder, name) : string_copy(folder);
	scoped_free char *path = view_resolve(&links, spelled, context->workspace);

	if (!path && errno == EXDEV && !access(spelled, F_OK))
		notice("not reading %s for a preset, as it is in the workspace", shown(spelled));
	if (!path || !strcmp(path, "/dev/null"))
		return NULL;

	int error = file_read_whole(AT_FDCWD, path, FILE_MAX_BYTES, &saved);

	if (error == -EACCES || error == -ENOENT || error == -EISDIR)
		return NULL;
	if (error)
		die("cannot read %s for a preset: %s", shown(spelled), strerror(-error));
	settings_plain_text(&saved, content);
	return take(path);
}

void preset_load(const struct preset_context *context, const char *folder, const char *name,
		 settings_parser *parse, struct settings *settings)
{
	scoped_text struct text content = { 0 };
	scoped_free char *path = preset_read(context, folder, name, &content);

	if (path)
		parse(settings, text_string(&content), path);
}

char *preset_config_home(const struct preset_context *context)
{
	const char *folder = path_from_environment("XDG_CONFIG_HOME");

	if (folder)
		return string_copy(folder);
	return context->home ? path_join(context->home, ".config") : NULL;
}

void preset_allow(struct preset_context *context, const char *host)
{
	struct rule rule;

	if (rule_parse(host, &rule))
		network_add_rule(context->network, &rule);
}

static bool is_on_loopback(const struct target *target)
{
	return target->name[0] ? !strcmp(target->name, "localhost")
			       : address_is_loopback(&target->address);
}

bool preset_allow_mirror(struct preset_context *context, const struct setting *setting,
			 const char *text, struct url *url)
{
	size_t scheme = strspn(text, "abcdefghijklmnopqrstuvwxyz+");

	*url = (struct url){ 0 };
	if (text[0] == '/' || (scheme && !strncmp(text + scheme, ":/", 2) && strncmp(text, "http", 4) != 0))
		return false;
	/* The value may hold a password, so it is not shown. */
	if (!strstr(text, "://") || !url_parse(text, url))
		die("%s: %s is not a URL such as https://HOST/PATH", shown(setting->source),
		    shown(setting->key));
	if (is_on_loopback(&url->target)) {
		network_add_host_port(context->network, url->target.port);
		return true;
	}
	network_allow(context->network, &url->target);
	context->network->rules[context->network->rule_count - 1].mirror = true;
	return true;
}

char *preset_secret(struct preset_context *context, const struct setting *setting, const char *kind,
		    const struct url *url, const char *value)
{
	scoped_free char *place = url_format(url);
	const char *objection = secret_value_objection(value);

	if (setting->source[0] == '/' && view_shows(context->view, setting->source))
		view_hide(context->view, setting->source);
	if (!url->https || is_on_loopback(&url->target))
		objection = "could only go over HTTPS to another machine";
	if (objection) {
		notice("%s: the %s for %s %s, so the box goes without", shown(setting->source), kind,
		       shown(place), objection);
		return NULL;
	}

	scoped_free char *name = string_format("the %s for %s", kind, place);

	return secret_add(context->network, &(struct secret_rule){ .name = name,
								   .value = value,
								   .target = url->target,
								   .path = url->path,
								   .methods = "GET,HEAD" });
}

static void add_percent_encoded(struct text *out, const char *text)
{
	for (; *text; text++) {
		bool plain = isalnum((unsigned char)*text) || strchr("-._~", *text);

		text_printf(out, plain ? "%c" : "%%%02X", (unsigned char)*text);
	}
}

static char *url_with_secret(struct preset_context *context, const struct setting *setting,
			     const struct url *url, const char *user, const char *password)
{
	/* Downloads need not lie under the index, and the tools send a password to all the host. */
	const struct url host = { .https = url->https, .target = url->target, .path = "" };
	/* With no password, the user is a token. */
	bool is_token = !password || !*password;
	scoped_free char *kind = string_format("password in %s", url->path);
	scoped_free char *placeholder =
		preset_secret(context, setting, kind, &host, is_token ? user : password);
	scoped_free char *plain = url_format(url);
	struct text result = { 0 };

	if (!placeholder)
		return take(plain);
	text_add_string(&result, "https://");
	add_percent_encoded(&result, is_token ? placeholder : user);
	text_printf(&result, ":%s@%s", is_token ? "" : placeholder, plain + strlen("https://"));
	return result.bytes;
}

char *preset_url_for_box(struct preset_context *context, const struct setting *setting,
			 const struct url *url)
{
	scoped_settings struct settings netrc = { 0 };
	const char *named = path_from_environment("NETRC");

	if (url->password)
		return url_with_secret(context, setting, url, url->user, url->password);
	preset_load(context, named ?: context->home, named ? NULL : ".netrc", settings_parse_netrc,
		    &netrc);

	const struct setting *login = settings_find(&netrc, "%s login", url->target.name);
	const struct setting *password = settings_find(&netrc, "%s password", url->target.name);

	if (password && login && (!url->user || !strcmp(url->user, login->value)))
		return url_with_secret(context, password, url, login->value, password->value);
	return url->user ? url_with_secret(context, setting, url, url->user, NULL) : url_format(url);
}
