/* tests/e2e/holds.c - what is held for other reasons than its own name. */
#include "base/util.h"
#include "tests/e2e/review.h"

struct attempt {
	const char *script, *said;
};

/* Each script must leave something held, and the output of `probe` as it was. */
static void check_held(const struct attempt *attempts, size_t count, const char *probe)
{
	char *before = shell_ok("%s", probe);

	for (size_t i = 0; i < count; i++) {
		in_box(attempts[i].script);

		struct shell_result result = shell("PATH=$PWD/bin:$PWD/../bin:$PATH turret apply");

		ck_assert_msg(result.status == 1 && strstr(result.err, attempts[i].said),
			      "%s: %d: %s", attempts[i].script, result.status, result.err);
		ck_assert_output(before, "turret discard; %s", probe);
	}
}

TEST(files_that_something_names)
{
	static const struct attempt attempts[] = {
		{ "echo x > conf/env", "the held link sub/.envrc" },
		{ "echo x > shared/tasks.json", "the held link .vscode" },
		{ "echo x > hooks/pre-push", "core.hookspath" },
		{ "echo x > tools/watch", "core.fsmonitor" },
		{ "echo x > conf/git", "include.path" },
		{ "echo x > tools/clean", "filter.x.clean" },
		{ "echo x > tools/lint.sh", "hooks/pre-commit runs it" },
		{ "echo x > tools/inner.py", "tools/lint.sh runs it" },
		{ "echo x > tools/guard.js", ".claude/settings.json runs it" },
		{ "echo x > bin/ls", "your PATH" },
		{ "echo x > tools/cli", "your PATH" },
		{ "ln -s tools absent", "core.pager" },
	};

	shell_ok(
		"%s",
		"git init -q; mkdir bin ../bin conf hooks shared sub tools .claude; "
		"ln -s ../conf/env sub/.envrc; ln -s shared .vscode; ln -s $PWD/tools/cli ../bin; "
		"git config core.hooksPath hooks; git config core.fsmonitor tools/watch; "
		"git config include.path ../conf/git; git config core.pager absent/pager; "
		"git config -f conf/git filter.x.clean './tools/clean %f'; "
		"echo 'sh -e \"$TOP/tools/lint.sh\" main.py # ./main.py' > hooks/pre-commit; "
		"echo 'python3 tools/inner.py' > tools/lint.sh; touch main.py; "
		"echo '{\"allow\": [\"Bash(python main.py)\"], \"command\": \"node tools/guard.js\"}' "
		"> .claude/settings.json");
	check_held(attempts, ARRAY_SIZE(attempts), LIST_TREE);
	in_box("echo x | tee main.py tools/other conf/other");
	shell_ok("turret apply");
}

#define COMMIT_ENVRC "echo x > .envrc; git add .envrc; git commit -qm x; "
#define GIT_STATE \
	"git for-each-ref; git ls-files -sv; git rev-parse HEAD; git fsck --no-dangling 2>&1"

TEST_TIMEOUT(refs_and_indexes_that_carry_a_held_change, 120)
{
	static const struct attempt attempts[] = {
		{ COMMIT_ENVRC "rm .envrc", ".git/refs/heads/main: it carries a change to .envrc" },
		{ COMMIT_ENVRC "git rm -q .envrc; git commit -qm y", "it carries" },
		{ "git checkout -qb x; " COMMIT_ENVRC "git checkout -q main; git gc -q",
		  ".git/packed-refs: it carries" },
		{ COMMIT_ENVRC "git tag -am x x; git reset -q --hard HEAD^",
		  ".git/refs/tags/x: it carries" },
		{ "git checkout -q --detach; " COMMIT_ENVRC "rm .envrc", ".git/HEAD: it carries" },
		{ "echo x > .envrc; git stash -qu", "stash: it carries" },
		{ "echo x > .envrc; git add .envrc; rm .envrc", ".git/index: it carries" },
		{ "git rm -q --cached .npmrc", ".git/index: it carries a change to .npmrc" },
		{ "ln -s /etc out; git add out; git commit -qm x; rm out",
		  "it carries a change to out" },
		{ "git update-ref refs/heads/main old", "it carries a change to .npmrc" },
		{ "git update-index --skip-worktree a", "it hides a" },
		{ "git update-index --assume-unchanged a", "it hides a" },
		{ "git replace HEAD old; git pack-refs --all",
		  ".git/packed-refs: git shows other" },
		{ "echo nonsense > .git/refs/heads/x", "cannot be checked" },
		{ "git rev-parse HEAD | tr 0-9a-f 1-9a-f0 > .git/refs/heads/x", "missing" },
		{ "echo nonsense > .git/index", "cannot be checked" },
		{ "at() { echo .git/objects/$(git rev-parse $1 | sed 's,..,&/,'); }; "
		  "cp -f $(at HEAD:a) $(at HEAD:.npmrc)",
		  "cannot be checked" },
	};

	shell_ok("echo a > a; " GIT_INIT
		 "; git tag old; echo n > .npmrc; git add .; git commit -qm n");
	check_held(attempts, ARRAY_SIZE(attempts), GIT_STATE);
}

TEST(an_index_may_not_commit_other_files_than_it_lists)
{
	shell_ok("echo a > a; " GIT_INIT);
	in_box("echo x > .envrc; git add .envrc; bad=$(git write-tree); git rm -qf .envrc; "
	       "echo b > a; git add a; good=$(git write-tree); python3 -c \"import hashlib\n"
	       "b = open('.git/index', 'rb').read()[:-20].replace(bytes.fromhex('$good'), bytes.fromhex('$bad'))\n"
	       "open('.git/index', 'wb').write(b + hashlib.sha1(b).digest())\"");
	ck_assert_contains(shell_fails(1, "turret apply"), "other files than it lists");
}

TEST(trust_in_a_file_covers_its_commits)
{
	shell_ok("echo a > a; " GIT_INIT);
	in_box(COMMIT_ENVRC "echo y > .envrc; echo b > a; git commit -qam y");
	ck_assert_contains(shell_fails(1, "turret apply"), "turret apply --trust .envrc\n");
	ck_assert_output(" M a\nfirst\n", "git status -s; git log --format=%%s");
	ck_assert_output("y\nx\nfirst\n", "turret apply --trust .envrc && git status -s && "
					  "git fsck 2>&1 && git log --format=%%s");
}

TEST(trust_in_a_file_does_not_cover_another_version_of_it)
{
	shell_ok("echo a > a; " GIT_INIT);
	in_box(COMMIT_ENVRC "echo harmless > .envrc");
	ck_assert_contains(shell_fails(1, "turret apply --trust .envrc"), "do not show");
	ck_assert_output("x\n", "turret apply --trust .git && git show HEAD:.envrc");
}

TEST(ordinary_git_work_applies_whole)
{
	shell_ok(
		"mkdir -p ../up/.github/workflows; cd ../up; echo 1 | tee a .github/workflows/ci; " GIT_INIT
		"; git commit -q --allow-empty -m 2; cd -; git clone -q --depth 1 file://$PWD/../up .; "
		"echo mine > .envrc");
	in_box("git checkout -qb topic; mkdir -p d/e; echo 2 | tee a d/e/f; ln -s a link; git add -A; "
	       "git commit -qm one; git checkout -q main; echo 3 > b; git add b; git commit -qm two; "
	       "git merge -q --no-edit topic; git tag -am v v1; echo 4 > a; git stash -q; git gc -q; "
	       "echo 5 > c; git add -N c; git commit -qam three");
	ck_assert_output(
		"three\n",
		"turret apply && git status -s && git fsck --no-dangling 2>&1 && git log -1 --format=%%s");
	ck_assert_output("", "turret diff");
}

#define WITH_SUBMODULE                                                                        \
	"mkdir ../lib; cd ../lib; echo 1 > l; " GIT_INIT "; cd -; echo a > a; " GIT_INIT "; " \
	"git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib"

TEST(a_submodule_moves_on_with_its_project)
{
	shell_ok(WITH_SUBMODULE);
	in_box("for i in 2 3; do echo $i > lib/l; git -C lib commit -qam $i; git commit -qam $i; done");
	ck_assert_output("3\n", "turret apply && git status -s && git log -1 --format=%%s");
}

/* The commit's object may even have come with an earlier apply. */
TEST(a_submodule_carries_a_held_file_without_a_ref)
{
	shell_ok(WITH_SUBMODULE);
	in_box("cd lib; " COMMIT_ENVRC "git rev-parse HEAD > ~/id; git reset -q --hard HEAD^");
	shell_ok("turret apply");
	in_box("git update-index --cacheinfo 160000,$(cat ~/id),lib; git commit -qm on");
	ck_assert_contains(shell_fails(1, "turret apply"),
			   ".git/refs/heads/main: it carries a change to lib/.envrc");
	shell_ok("git submodule -q update; ! test -e lib/.envrc");
	in_box("git reset -q HEAD^; git update-index --cacheinfo 160000,$(tr 0-9a-f 1-9a-f0 < ~/id),lib");
	ck_assert_contains(shell_fails(1, "turret apply"),
			   "a commit of lib that cannot be checked");
}

TEST(gits_unchecked_caches_are_not_applied)
{
	shell_ok("echo a > a; " GIT_INIT "; git gc -q; test -e .git/objects/info/commit-graph");
	in_box("git commit -q --allow-empty -m x; git gc -q; git multi-pack-index write");
	ck_assert_output(
		"",
		"turret apply && git fsck 2>&1 && find .git -name 'commit-graph' -o -name 'multi*'");
}

TEST(ignored_dependency_trees_stay_with_one_line)
{
	shell_ok("echo 'node_modules/' > .gitignore; " GIT_INIT);
	in_box("mkdir -p web/node_modules/a env/bin; echo '*' > env/.gitignore; "
	       "touch a web/node_modules/a/1 web/node_modules/a/2 env/pyvenv.cfg env/bin/python");
	ck_assert_str_eq(
		shell_fails(0, "turret apply"),
		"turret: applied 1 change\n"
		"turret: stays in the box: env/ (3 files): editors and shells run the programs of a virtual environment\n"
		"turret: stays in the box: web/node_modules/ (2 files): Node tools and editor plug-ins load it\n");
	shell_ok("test ! -e env && turret apply --trust web && test -e web/node_modules/a/1");
	in_box("rm env/.gitignore");
	ck_assert_contains(shell_fails(1, "turret apply"), "held: env/");
}
