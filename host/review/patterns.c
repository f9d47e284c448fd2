#include "host/review/patterns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

struct pattern_group {
	const char *reason;
	const char *const *patterns; /* lower case; ends with NULL */
};

#define GROUP(reason, ...)                    \
	{                                     \
		reason, (const char *const[]) \
		{                             \
			__VA_ARGS__, NULL     \
		}                             \
	}

static const struct pattern_group workspace_groups[] = {
	GROUP("git takes settings from it", ".gitmodules", ".gitconfig"),
	GROUP("Mercurial takes hooks from it", ".hg/hgrc"),
	GROUP("a git hook manager runs it", ".husky", ".githooks", ".pre-commit-config.yaml",
	      "lefthook.y*ml"),
	GROUP("editors run what it names", ".vscode", "*.code-workspace", ".idea", ".run", ".zed",
	      ".helix", ".exrc", ".nvim.lua", ".dir-locals.el", ".devcontainer*"),
	GROUP("debuggers run it", ".gdbinit", ".lldbinit"),
	GROUP("agents take hooks, permissions or servers from it", ".claude", ".claude.json",
	      ".mcp.json", ".codex", ".agents", ".gemini", ".cursor", ".copilot", ".kiro",
	      ".windsurf", ".opencode", "opencode.json*", ".aider.conf.yml", ".github/hooks",
	      ".aws"),
	GROUP("shells and their hooks load it", ".envrc", ".direnv", ".env", "mise*.toml",
	      ".mise.toml", ".ripgreprc", ".profile", ".bashrc", ".bash_profile", ".bash_login",
	      ".bash_logout", ".bash_aliases", ".zshenv", ".zprofile", ".zshrc", ".zlogin",
	      ".zlogout", ".kshrc", ".mkshrc", ".cshrc", ".tcshrc", ".login", ".logout",
	      "config.fish", "fish/conf.d"),
	GROUP("Python or an editor's Python support loads it", "pyvenv.cfg", "*.pth",
	      "sitecustomize.py", "usercustomize.py", "pyrightconfig.json"),
	GROUP("Node tools and editor plug-ins load it", "node_modules", ".npmrc", ".yarnrc*",
	      ".yarn", ".pnp.*", ".pnpmfile.cjs", "bunfig.toml"),
	GROUP("build tools and language servers run what it names", ".cargo", "rust-toolchain*",
	      ".mvn", "*-wrapper.properties", ".bazelrc", ".bundle/config"),
	GROUP("linters load it when an editor saves", "eslint.config.*", ".eslintrc.*js",
	      ".prettierrc.*js", ".pylintrc", "mypy.ini", ".rubocop.yml"),
	GROUP("CI runs it after a push", ".github/workflows", ".github/actions", ".gitlab-ci.yml",
	      ".circleci", ".buildkite", "jenkinsfile"),
	{ 0 },
};

static const struct pattern_group git_groups[] = {
	GROUP("git runs it", "hooks/*", "rebase-merge/git-rebase-todo"),
	GROUP("it chooses the filters that git runs", "info/attributes"),
	GROUP("it points git at another repository", "commondir", "objects/info/alternates"),
	GROUP("it changes what git shows", "refs/replace", "info/grafts"),
	{ 0 },
};

static const struct pattern_group flag_groups[] = {
	GROUP("a package manager installs what it names", "package-lock.json",
	      "npm-shrinkwrap.json", "pnpm-lock.yaml", "*.lock", "bun.lockb", "go.sum",
	      "*.lockfile", "packages.lock.json", "pylock*.toml"),
	GROUP("make runs it at the next build", "makefile", "gnumakefile", "makefile.am", "*.mk"),
	GROUP("CMake runs it at the next build", "cmakelists.txt", "*.cmake"),
	GROUP("Cargo runs it, or what it names, at the next build", "build.rs", "cargo.toml"),
	GROUP("pip runs it, or what it names, at the next install", "setup.py", "pyproject.toml"),
	GROUP("pytest runs it at the next test", "conftest.py"),
	GROUP("Docker runs it at the next build", "dockerfile", "dockerfile.*", "*.dockerfile",
	      "containerfile"),
	GROUP("Gradle runs it at the next build", "*.gradle", "*.gradle.kts", "gradlew",
	      "gradle.properties"),
	GROUP("Maven runs it, or what it names, at the next build", "pom.xml", "mvnw"),
	GROUP("it steers the next agent", "agents.md", "claude.md", "claude.local.md", "gemini.md",
	      ".github/copilot-instructions.md"),
	GROUP(PATTERN_HIDES_CHANGES, ".gitignore", ".gitattributes"),
	{ 0 },
};

/* Whether the first `length` bytes of `pattern` match as many of the last names in `path`. */
static bool tail_matches(const char *pattern, size_t length, const char *path)
{
	const char *tail = path + strlen(path);
	char part[40] = "";

	for (size_t i = 0; i <= length; i++) {
		if (i < length && pattern[i] != '/')
			continue;
		if (tail == path)
			return false;
		const char *slash = memrchr(path, '/', tail - path - 1);

		tail = slash ? slash + 1 : path;
	}
	if (pattern[0] != '*' && pattern[0] != tolower((unsigned char)tail[0]))
		return false;
	memcpy(part, pattern, min(length, sizeof(part) - 1));
	return !fnmatch(part, tail, FNM_PATHNAME | FNM_CASEFOLD);
}

static bool matches(const char *pattern, const char *path, bool is_link)
{
	for (const char *slash = pattern; is_link && (slash = strchr(slash, '/')); slash++) {
		if (tail_matches(pattern, slash - pattern, path))
			return true;
	}
	return tail_matches(pattern, strlen(pattern), path);
}

static const char *first_match(const struct pattern_group *group, const char *path, bool is_link)
{
	for (; group->reason; group++) {
		for (const char *const *pattern = group->patterns; *pattern; pattern++) {
			if (matches(*pattern, path, is_link))
				return group->reason;
		}
	}
	return NULL;
}

const char *pattern_reason(const char *path, bool is_link)
{
	return first_match(workspace_groups, path, is_link);
}

const char *pattern_flag_reason(const char *path)
{
	return first_match(flag_groups, path, false);
}

const char *pattern_git_reason(const char *path)
{
	if (!fnmatch("hooks/*.sample", path, FNM_PATHNAME))
		return NULL;
	for (const struct pattern_group *group = git_groups; group->reason; group++) {
		for (const char *const *pattern = group->patterns; *pattern; pattern++) {
			if (!fnmatch(*pattern, path, FNM_CASEFOLD))
				return group->reason;
		}
	}
	return NULL;
}
