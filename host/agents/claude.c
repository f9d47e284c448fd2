/* host/agents/claude.c - the profile for Claude Code. */
#include <string.h>

#include "host/agents/private.h"
#include "host/agents/scrub.h"
#include "host/box/folders.h"

#define HOST	       "api.anthropic.com"
#define FOLDER_SETTING "CLAUDE_CONFIG_DIR"
#define STATE_FILE     ".claude.json"
/* It knows a key that the user has approved by this many of its last characters. */
#define KEY_TAIL 20

/* Elsewhere on the host, a subscription's token can make API keys. */
#define TOKEN_KEY                                                                             \
	{                                                                                     \
		"CLAUDE_CODE_OAUTH_TOKEN", { "@" HOST "/v1", ":GET,HEAD@" HOST "/api" }, true \
	}

static json_t *pick(const json_t *from, const char *const *names)
{
	json_t *picked = json_object();

	for (; *names; names++) {
		if (json_object_get(from, *names))
			json_object_set(picked, *names, json_object_get(from, *names));
	}
	scrub_json(picked);
	return picked;
}

/* The file mixes settings with an account, keys and the history of every project. */
static void add_state(const struct furnishing *furnishing)
{
	static const char *const general[] = {
		"theme",
		"editorMode",
		"autoCompactEnabled",
		"preferredNotifChannel",
		"verbose",
		"mcpServers",
		"bypassPermissionsModeAccepted",
		NULL,
	};
	static const char *const of_project[] = {
		"hasTrustDialogAccepted", "allowedTools",	    "mcpServers",
		"enabledMcpjsonServers",  "disabledMcpjsonServers", NULL,
	};
	bool moved = path_from_environment(FOLDER_SETTING);
	const char *workspace = furnishing->policy->workspace;
	const char *key = furnishing_placeholder(furnishing, "ANTHROPIC_API_KEY");
	json_t *own = furnishing_read_json(
		furnishing, moved ? furnishing->host_folder : home_folder(), STATE_FILE);
	json_t *project = json_object_get(json_object_get(own, "projects"), workspace ?: "");
	json_t *state = pick(own, general);

	if (project)
		json_set_path(state, "projects",
			      json_pack("{so}", workspace, pick(project, of_project)));
	/* The first steps are a login, which needs a browser. */
	json_set_path(state, "hasCompletedOnboarding", json_true());
	if (key)
		json_set_path(state, "customApiKeyResponses",
			      json_pack("{s[s]s[]}", "approved", strchr(key, '\0') - KEY_TAIL,
					"rejected"));
	furnishing_put_json(furnishing, moved ? furnishing->box_folder : furnishing->box_home,
			    STATE_FILE, state, VIEW_OWNED);
	json_decref(own);
}

static void furnish(const struct furnishing *furnishing)
{
	furnishing_copy_json(furnishing, "settings.json");
	add_state(furnishing);
	/* Managed settings outrank a project's. The sandbox needs namespaces. */
	furnishing_put_json(
		furnishing, "/etc/claude-code/managed-settings.d", "zz-turret.json",
		json_pack("{s{sbsb}}", "sandbox", "enabled", false, "failIfUnavailable", false),
		VIEW_READ_ONLY);
}

const struct agent agent_claude = {
	.name = "claude",
	.folder = ".claude",
	.folder_variable = FOLDER_SETTING,
	.base_url_variable = "ANTHROPIC_BASE_URL",
	.host = HOST,
	.keys = {
		{ "ANTHROPIC_API_KEY", { "@" HOST }, true },
		{ "ANTHROPIC_AUTH_TOKEN", { "@" HOST }, true },
		TOKEN_KEY,
	},
	.variables = (const char *const[]){
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"ANTHROPIC_MODEL", NULL,
	},
	.parts = (const char *const[]){
		"CLAUDE.md", "keybindings.json", "agents", "commands", "hooks", "output-styles",
		"rules", "skills", "plugins/installed_plugins.json", "plugins/known_marketplaces.json",
		"plugins/cache", "plugins/marketplaces", NULL,
	},
	.login_file = ".credentials.json",
	.login_key = TOKEN_KEY,
	.furnish = furnish,
};
