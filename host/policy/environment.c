#include "host/policy/environment.h"

#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/image/system.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* clang-format off */
static const char *const harmless[] = {
	"PATH", "TERM", "COLORTERM", "NO_COLOR", "TZ", "LANG", "LANGUAGE",
	/* By name: ssh passes on any LC_*, so people carry other things in them. */
	"LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT",
	"LC_MESSAGES", "LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
	"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "CONDA_DEFAULT_ENV",
};

static const char *const toolchain_paths[] = {
	"PYENV_ROOT", "RBENV_ROOT", "CARGO_HOME", "RUSTUP_HOME", "GOROOT", "GOPATH", "NVM_DIR",
	"NVM_BIN", "VOLTA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV", "UV_PYTHON_INSTALL_DIR", "JAVA_HOME",
};
/* clang-format on */

void environment_set(struct environment *env, const char *name, const char *value)
{
	char *entry = string_format("%s=%s", name, value);
	size_t length = strlen(name) + 1;

	for (size_t i = 0; i < env->count; i++) {
		if (!strncmp(env->entries[i], entry, length)) {
			free(env->entries[i]);
			env->entries[i] = entry;
			return;
		}
	}
	env->entries = alloc_array(env->entries, env->count + 2, sizeof(char *));
	env->entries[env->count++] = entry;
	env->entries[env->count] = NULL;
}

void environment_pass(struct environment *env, const char *name)
{
	const char *value = getenv(name);

	if (value)
		environment_set(env, name, value);
}

void environment_add_option(struct environment *env, const char *option)
{
	scoped_free char *name = string_copy(option);
	char *equals = strchr(name, '=');

	if (equals) {
		*equals = '\0';
		environment_set(env, name, equals + 1);
	} else {
		environment_pass(env, name);
	}
}

void environment_free(struct environment *env)
{
	while (env->count)
		free(env->entries[--env->count]);
	free(take(env->entries));
}

bool environment_leads_into_view(const struct view *view, const char *path)
{
	const struct view_entry *cover = view_cover(view, path);

	return view_has_under(view, path) ||
	       (cover && (cover->kind == VIEW_GRAFT || cover->kind == VIEW_LINK));
}

/* The host's folders, locales and versions mean nothing on another system. */
static bool fits_any_system(const char *name)
{
	return strstr(name, "TERM") || !strncmp(name, "GIT_", strlen("GIT_")) ||
	       !strcmp(name, "NO_COLOR") || !strcmp(name, "TZ");
}

void environment_pass_defaults(struct environment *env, const struct view *view)
{
	const char *shell = path_from_environment("SHELL");

	environment_set(env, "PATH", DEFAULT_PATH);
	environment_set(env, "SHELL",
			shell && environment_leads_into_view(view, shell) ? shell : "/bin/sh");
	if (view->root)
		system_set_variables(view->root, env);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++) {
		if (!view->root || fits_any_system(harmless[i]))
			environment_pass(env, harmless[i]);
	}
	for (size_t i = 0; !view->root && i < ARRAY_SIZE(toolchain_paths); i++) {
		const char *path = path_from_environment(toolchain_paths[i]);

		if (path && environment_leads_into_view(view, path))
			environment_set(env, toolchain_paths[i], path);
	}
}
