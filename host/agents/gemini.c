/* host/agents/gemini.c - the profile for Gemini CLI. */
#include "host/agents/private.h"
#include "host/agents/scrub.h"

#define HOST	      "generativelanguage.googleapis.com"
#define SYSTEM_FOLDER "/etc/gemini-cli"
#define TOKEN	      "GOOGLE_CLOUD_ACCESS_TOKEN"

/* These outrank the user's and a project's. The host's own stay. */
static void add_system_settings(const struct furnishing *furnishing)
{
	json_t *settings = furnishing_read_json(furnishing, SYSTEM_FOLDER, "settings.json");

	scrub_json(settings);
	json_set_path(settings, "tools.sandbox", json_false());
	json_set_path(settings, "security.toolSandboxing", json_false());
	json_set_path(settings, "general.enableAutoUpdate", json_false());
	json_set_path(settings, "general.enableAutoUpdateNotification", json_false());
	json_set_path(settings, "privacy.usageStatisticsEnabled", json_false());
	if (furnishing_placeholder(furnishing, "GEMINI_API_KEY"))
		json_set_path(settings, "security.auth.selectedType",
			      json_string("gemini-api-key"));
	else if (furnishing_placeholder(furnishing, TOKEN))
		json_set_path(settings, "security.auth.selectedType",
			      json_string("oauth-personal"));
	furnishing_put_json(furnishing, SYSTEM_FOLDER, "settings.json", settings, VIEW_READ_ONLY);
}

static void furnish(const struct furnishing *furnishing)
{
	furnishing_copy_json(furnishing, "settings.json");
	add_system_settings(furnishing);
}

const struct agent agent_gemini = {
	.name = "gemini",
	.folder = ".gemini",
	.base_url_variable = "GOOGLE_GEMINI_BASE_URL",
	.host = HOST,
	.keys = {
		{ "GEMINI_API_KEY", { "@" HOST }, true },
		{ TOKEN, { "@cloudcode-pa.googleapis.com" }, false },
	},
	.variables = (const char *const[]){
		/* The second has it take the token from the environment, if it is to log in. */
		"GEMINI_SANDBOX=false", "GOOGLE_GENAI_USE_GCA=1", "GEMINI_MODEL",
		"GOOGLE_CLOUD_PROJECT", NULL,
	},
	.parts = (const char *const[]){
		"GEMINI.md", "keybindings.json", "trustedFolders.json", "agents", "commands",
		"extensions", "policies", "skills", NULL,
	},
	.furnish = furnish,
};
