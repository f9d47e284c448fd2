/* tests/unit/held_paths.c - the names and the git settings that apply holds back. */
#include "base/alloc.h"
#include "host/review/gitconfig.h"
#include "host/review/patterns.h"
#include "tests/harness/test.h"

#define INITIAL "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n"

TEST(listed_names_match_at_any_depth_in_any_case)
{
	static const char *const held[] = {
		".vscode",
		"a/b/.VSCode",
		"x.code-workspace",
		".devcontainer.json",
		"lefthook.yml",
		"lefthook.yaml",
		"a/.GitHub/Workflows",
		".hg/hgrc",
		"web/node_modules",
		"Jenkinsfile",
		"mise.local.toml",
		"lib/x.pth",
		".eslintrc.js",
		".eslintrc.cjs",
		".bundle/config",
		".env",
		"opencode.jsonc",
		"rust-toolchain",
		".zshrc",
		".gitmodules",
		"g/gradle-wrapper.properties",
	};

	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		ck_assert_msg(pattern_reason(held[i], false), "%s is not held", held[i]);
}

TEST(other_names_do_not_match)
{
	static const char *const plain[] = {
		"vscode",   "a.vscode",	   ".env.example", ".github",	      "workflows",
		"config",   "a/workflows", "hgrc",	   ".eslintrc.json",  "x.github/workflows",
		"Makefile", ".gitignore",  "\xff",	   ".github/a/hooks",
	};

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		ck_assert_msg(!pattern_reason(plain[i], false), "%s is held", plain[i]);
}

TEST(a_link_on_the_way_to_a_listed_name_matches)
{
	ck_assert(pattern_reason("a/.github", true));
	ck_assert(pattern_reason(".bundle", true));
	ck_assert(!pattern_reason("docs", true));
}

TEST(git_folder_names)
{
	ck_assert(pattern_git_reason("hooks/pre-commit"));
	ck_assert(pattern_git_reason("HOOKS/x.sample/y"));
	ck_assert(pattern_git_reason("objects/info/alternates"));
	ck_assert(pattern_git_reason("refs/replace"));
	ck_assert(!pattern_git_reason("hooks"));
	ck_assert(!pattern_git_reason("hooks/pre-commit.sample"));
	ck_assert(!pattern_git_reason("refs/heads/hooks/commondir"));
	ck_assert(!pattern_git_reason("info/exclude"));
}

static bool config_held(const char *before, const char *after)
{
	scoped_text struct text old = { 0 }, new = { 0 };

	text_add_string(&old, before);
	text_add_string(&new, after);

	scoped_free char *reason = gitconfig_reason(&old, &new);

	return reason;
}

TEST(harmless_settings_pass)
{
	static const char *const harmless[] = {
		"[user]\n\tname = \"A # B\" ; note\n\temail=a@b\n",
		"[branch \"fix/a.b\"]\n\tremote = origin\n\tmerge = refs/heads/fix\n",
		"[remote \"o\"]\nurl = git@host:a/b.git\nfetch = +refs/heads/*:refs/remotes/o/*\n",
		"[Remote \"o\"] URL = https://host/a.git",
		"# [core]\n; pager = x\n",
	};

	ck_assert(!config_held("", INITIAL));
	ck_assert(!config_held(INITIAL, ""));
	ck_assert(!config_held("[alias]\nx = !a \\\n b\n", INITIAL "[alias]\n\tx=!a \\\n b\n"));
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		ck_assert_msg(!config_held(INITIAL, test_format(INITIAL "%s", harmless[i])),
			      "held: %s", harmless[i]);
}

TEST(other_settings_and_odd_syntax_are_held)
{
	static const char *const held[] = {
		"\tfsmonitor = ./x\n",
		"\tbare = true\n",
		"\tunknown\n",
		"[include]\npath = ../x\n",
		"[user] [core] pager = x\n",
		"[user]\nname = a # \\\n[core]\npager = x\n",
		"[user]\nname = a\\\\\n[core]\npager = x\n",
		"[user]\nname = a\r[core]\rpager = x\n",
		"[user]\nname = \"a\n",
		"[user]\nname = a\\",
		"[user",
		"[branch \"a",
		"[branch \"a\\\"b\"]\nremote = origin\n",
		"[branch.a]\nremote = origin\n",
		"[branch \"a\"]\nremote = ./planted\n",
		"[remote \"o\"]\nurl = ext::sh\n",
		"[remote \"o\"]\nurl = ssh://-oProxyCommand=x/y\n",
		"[remote \"o\"]\nurl = git@planted/a:b\n",
		"[remote \"o\"]\nfetch = +refs/heads/*:refs/replace/*\n",
		"[remote \"o.url\"]\nuploadpack = x\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		ck_assert_msg(config_held(INITIAL, test_format(INITIAL "%s", held[i])),
			      "passed: %s", held[i]);
}

TEST(removing_or_reordering_a_guarded_setting_is_held)
{
	ck_assert(config_held("[core]\nhooksPath = /dev/null\n", ""));
	ck_assert(config_held("[core]\npager = a\npager = b\n", "[core]\npager = b\npager = a\n"));
}
