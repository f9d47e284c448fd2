/* host/agents/codex.c - the profile for Codex. */
#include <string.h>

#include "base/alloc.h"
#include "host/agents/private.h"
#include "host/agents/scrub.h"
#include "host/box/folders.h"

#define HOST		"api.openai.com"
#define SYSTEM_SETTINGS "/etc/codex/config.toml"
#define NO_SANDBOX	"danger-full-access"
#define LOGIN_FILE	"auth.json"
#define LOGIN_SECRET	"CODEX_SUBSCRIPTION_TOKEN"

/* Its sandbox needs namespaces, and a box has no keyring. */
static const char *const forced_settings[] = {
	"sandbox_mode = \"" NO_SANDBOX "\"",
	"cli_auth_credentials_store = \"file\"",
	"check_for_update_on_startup = false",
};

/* These would ask hosts that the box does not reach. The user's own settings outrank them. */
static const char quiet_defaults[] =
	"analytics.enabled = false\n"
	"features = { api_key_model_discovery = false, apps = false, plugins = false }\n";

static bool is_forced(const char *line)
{
	line += strspn(line, " \t");
	for (size_t i = 0; i < ARRAY_SIZE(forced_settings); i++) {
		size_t length = strcspn(forced_settings[i], " ");

		if (!strncmp(line, forced_settings[i], length) && line[length] &&
		    strchr(" \t=", line[length]))
			return true;
	}
	return false;
}

/* This file outranks the user's and a project's settings. The host's own lines stay. */
static void add_managed_settings(const struct furnishing *furnishing)
{
	scoped_text struct text saved = { 0 }, own = { 0 }, merged = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(forced_settings); i++)
		text_printf(&merged, "%s\n", forced_settings[i]);
	furnishing_read(furnishing, "/etc/codex", "managed_config.toml", &saved);
	scrub_toml(text_string(&saved), &own);
	for (char *rest = own.bytes, *line; (line = strsep(&rest, "\n"));) {
		if (!is_forced(line))
			text_printf(&merged, "%s\n", line);
	}
	view_file(furnishing->view, "/etc/codex/managed_config.toml", merged.bytes, VIEW_READ_ONLY);
}

/* It takes a base URL from its settings. A JSON string is a TOML one too. */
static void add_defaults(const struct furnishing *furnishing)
{
	scoped_text struct text defaults = { 0 };
	json_t *url = json_string(agent_base_url(furnishing->policy));
	scoped_free char *quoted = json_dumps(url, JSON_ENCODE_ANY);

	text_add_string(&defaults, quiet_defaults);
	if (quoted)
		text_printf(&defaults, "openai_base_url = %s\n", quoted);
	view_file(furnishing->view, SYSTEM_SETTINGS, defaults.bytes, VIEW_READ_ONLY);
	json_decref(url);
}

static void add_settings(const struct furnishing *furnishing)
{
	scoped_text struct text saved = { 0 }, clean = { 0 };
	scoped_free char *path = path_join(furnishing->box_folder, "config.toml");

	if (!furnishing_read(furnishing, furnishing->host_folder, "config.toml", &saved))
		return;
	scrub_toml(text_string(&saved), &clean);
	view_file(furnishing->view, path, clean.bytes, VIEW_OWNED);
}

/* It reads the plan and the account from the identity token, so the box gets that one's claims,
 * without the signature that makes it a credential. The date keeps it from refreshing by itself. */
static json_t *subscription_login(const struct furnishing *furnishing, const char *placeholder)
{
	json_t *own = furnishing_read_json(furnishing, furnishing->host_folder, LOGIN_FILE);
	json_t *tokens = json_object_get(own, "tokens");
	const char *identity = json_string_value(json_object_get(tokens, "id_token")) ?: "";
	const char *signature = strrchr(identity, '.') ?: identity;
	scoped_free char *claims =
		string_format("%.*s.unsigned", (int)(signature - identity), identity);
	json_t *login = json_pack("{ss s{sssssssO?} ss}", "auth_mode", "chatgpt", "tokens",
				  "id_token", claims, "access_token", placeholder, "refresh_token",
				  "", "account_id", json_object_get(tokens, "account_id"),
				  "last_refresh", "2999-01-01T00:00:00Z");

	json_decref(own);
	return login;
}

/* Its full-screen interface takes no key from the environment. */
static void add_login(const struct furnishing *furnishing)
{
	const char *token = furnishing_placeholder(furnishing, LOGIN_SECRET);
	const char *key = furnishing_placeholder(furnishing, "CODEX_API_KEY")
				  ?: furnishing_placeholder(furnishing, "OPENAI_API_KEY");

	if (token || key)
		furnishing_put_json(
			furnishing, furnishing->box_folder, LOGIN_FILE,
			token ? subscription_login(furnishing, token)
			      : json_pack("{ssss}", "auth_mode", "apikey", "OPENAI_API_KEY", key),
			VIEW_OWNED | VIEW_READ_ONLY);
}

static void furnish(const struct furnishing *furnishing)
{
	add_settings(furnishing);
	add_managed_settings(furnishing);
	add_login(furnishing);
	if (access(SYSTEM_SETTINGS, F_OK))
		add_defaults(furnishing);
}

/* Asked for a mode that the managed settings do not allow, it would fall back to read-only. */
static void adjust_arguments(char **arguments)
{
	for (char **at = arguments; *at && strcmp(*at, "--") != 0; at++) {
		if (at[1] && (!strcmp(*at, "--sandbox") || !strcmp(*at, "-s")))
			*++at = NO_SANDBOX;
		else if (!strncmp(*at, "--sandbox=", strlen("--sandbox=")))
			*at = "--sandbox=" NO_SANDBOX;
	}
}

const struct agent agent_codex = {
	.name = "codex",
	.folder = ".codex",
	.folder_variable = "CODEX_HOME",
	.base_url_variable = "OPENAI_BASE_URL",
	.host = HOST,
	.keys = {
		{ "OPENAI_API_KEY", { "@" HOST }, true },
		{ "CODEX_API_KEY", { "@" HOST }, true },
	},
	.variables = (const char *const[]){ NULL },
	.parts = (const char *const[]){
		"AGENTS.md", "AGENTS.override.md", "packages", "prompts", "rules", "skills", NULL,
	},
	.login_file = LOGIN_FILE,
	/* The rest of that site has the user's conversations. */
	.login_key = { LOGIN_SECRET,
		       { "@chatgpt.com/backend-api/codex", ":GET@chatgpt.com/backend-api/wham" } },
	.furnish = furnish,
	.adjust_arguments = adjust_arguments,
};
