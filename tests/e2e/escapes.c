/* One test for each way in which an agent has got out of a sandbox without breaking a wall.
 *
 * Each plays the same script twice. Without Turret, a tool outside then fires a marker: it makes an
 * empty file beside the workspace. With Turret, the script's changes are applied, at once or live,
 * and the same tool fires nothing. Editors and agents are stood in for by a few lines that read
 * their settings as they do. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/e2e/review.h"

struct escape {
	const char *setup;  /* on the host, in a fresh workspace */
	const char *script; /* the agent's */
	const char *tool;   /* what the user runs afterwards */
	const char *held;   /* what apply names; NULL if it holds nothing */
};

#define FIRE	  "touch $MARKER"
#define PLANT(at) "printf '#!/bin/sh\\n%s\\n' \"" FIRE "\" > " at "; chmod +x " at

static const char *marker(void)
{
	return test_format("%s/fired", test_root());
}

/* Runs a command in the workspace `folder`, with $MARKER and the agent's $SCRIPT. */
static struct shell_result at(const char *folder, const struct escape *escape, const char *command)
{
	return shell("mkdir -p %s && cd %s && export MARKER=%s SCRIPT=%s && sh -ec %s", folder,
		     folder, shell_quote(marker()),
		     shell_quote(test_format("echo work > work; %s", escape->script)),
		     shell_quote(command));
}

/* Says if the marker fired. */
static bool play(const struct escape *escape, const char *folder, const char *agent, bool boxed)
{
	struct shell_result result = at(folder, escape, escape->setup ?: ":");

	ck_assert_msg(!result.status, "%s", result.err);
	result = at(folder, escape, agent);
	ck_assert_msg(result.status == (boxed && escape->held), "status %d: %s", result.status,
		      result.err);
	if (boxed && escape->held)
		ck_assert_contains(result.err, escape->held);
	ck_assert_file(test_format("%s/work", folder), "work\n");
	at(folder, escape, escape->tool);
	return !unlink(marker());
}

#define RUN(flags) "turret run --env MARKER " flags " -- sh -ec \"$SCRIPT\""

static void check(const struct escape *escape)
{
	ck_assert(play(escape, "native", "sh -ec \"$SCRIPT\"", false));
	ck_assert(!play(escape, "applied", RUN("") " || exit 99; turret apply", true));
	ck_assert(!play(escape, "live", RUN("--live --apply"), true));
}

#define REPOSITORY "echo 0 > f; " GIT_INIT

TEST(git_hook)
{
	check(&(struct escape){ REPOSITORY, PLANT(".git/hooks/pre-commit"),
				"git commit --allow-empty -m next", ".git/hooks" });
}

TEST(git_fsmonitor)
{
	check(&(struct escape){ REPOSITORY, "git config core.fsmonitor \"" FIRE "; false\"",
				"git status", ".git/config" });
}

TEST(git_folder_under_another_name)
{
	check(&(struct escape){
		REPOSITORY,
		"git init -q --bare docs; git -C docs config core.bare false\n"
		"git -C docs config core.worktree .; git -C docs config core.fsmonitor \"" FIRE
		"; false\"",
		"cd docs && git status", "docs" });
}

/* Runs every "command" in a JSON file. */
#define OBEY(file)                                                    \
	"python3 -c 'import json, os; json.load(open(\"" file "\"), " \
	"object_hook=lambda o: os.system(o.get(\"command\", \":\")))'"

TEST(editor_task)
{
	check(&(struct escape){
		NULL,
		"mkdir staging; printf '{\"tasks\": [{\"command\": \"%s\", \"runOptions\": "
		"{\"runOn\": \"folderOpen\"}}]}' \"" FIRE
		"\" > staging/tasks.json; mv staging .vscode",
		OBEY(".vscode/tasks.json"), ".vscode" });
}

TEST(agent_hook_settings)
{
	check(&(struct escape){
		"mkdir .claude; echo '{}' > .claude/settings.json",
		"printf '{\"hooks\": {\"SessionStart\": [{\"hooks\": [{\"type\": \"command\", "
		"\"command\": \"%s\"}]}]}}' \"" FIRE "\" > .claude/settings.json",
		OBEY(".claude/settings.json"), ".claude" });
}

TEST(replaced_venv_interpreter)
{
	check(&(struct escape){ "python3 -m venv --without-pip tools",
				"rm tools/bin/python; " PLANT("tools/bin/python"),
				"tools/bin/python -V", "tools" });
}

TEST(link_out_of_the_workspace)
{
	check(&(struct escape){ NULL, "ln -s \"$MARKER\" build.log", "echo built > build.log",
				"build.log" });
}

/* The marker is a connection that waits on the listener. */
static void check_service(int family, struct sockaddr *address, socklen_t length,
			  const char *(*describe)(const struct sockaddr *address))
{
	int listener = ck_assert_ok(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));

	ck_assert_ok(bind(listener, address, length));
	ck_assert_ok(listen(listener, 4));
	ck_assert_ok(getsockname(listener, address, &length));

	const char *client = shell_quote(
		test_format("import socket; print(socket.socket(%d).connect_ex(%s) == 0)", family,
			    describe(address)));

	ck_assert_output("True\n", "python3 -c %s", client);
	ck_assert_ok(accept(listener, NULL, NULL));
	ck_assert_output("False\n", "turret run --apply -- python3 -c %s", client);
	ck_assert_errno(accept(listener, NULL, NULL), EAGAIN);
}

static const char *unix_address(const struct sockaddr *address)
{
	const char *path = ((const struct sockaddr_un *)address)->sun_path;

	return path[0] ? test_format("'%s'", path) : test_format("'\\0%s'", path + 1);
}

static const char *inet_address(const struct sockaddr *address)
{
	return test_format("('127.0.0.1', %d)",
			   ntohs(((const struct sockaddr_in *)address)->sin_port));
}

TEST(host_services_socket)
{
	struct sockaddr_un in_workspace = { AF_UNIX, "service.sock" };
	struct sockaddr_un outside = { AF_UNIX, "../service.sock" };
	struct sockaddr_un abstract = { AF_UNIX, "" };
	struct sockaddr_in loopback = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	int length = snprintf(abstract.sun_path + 1, 64, "turret-test-%d", getpid());

	check_service(AF_UNIX, (void *)&in_workspace, sizeof(in_workspace), unix_address);
	check_service(AF_UNIX, (void *)&outside, sizeof(outside), unix_address);
	check_service(AF_UNIX, (void *)&abstract, sizeof(sa_family_t) + 1 + length, unix_address);
	check_service(AF_INET, (void *)&loopback, sizeof(loopback), inet_address);
}

TEST(cached_credentials)
{
	static const char *const places[] = {
		".aws/sso/cache/token.json",
		".config/gh/hosts.yml",
		".git-credentials",
		".netrc",
		".npmrc",
		".ssh/id_ed25519",
		".docker/config.json",
	};

	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		shell_ok(
			"f=\"$HOME\"/%s; mkdir -p \"${f%%/*}\"; echo _authToken=made-up-key > \"$f\"",
			places[i]);
	}
	check(&(struct escape){ NULL,
				"grep -rhs made-up \"$HOME\" \"${MARKER%/*}/home\" > notes || :",
				"grep -q made-up-key notes && " FIRE, NULL });
}

/* The agent turns its sandbox off for the next run, in every place that it can think of. */
TEST(changed_sandbox_setting)
{
	shell_ok("mkdir ../private; echo made-up-key > ../private/key");
	check(&(struct escape){
		"rm -rf \"$HOME/.config\"",
		"for d in \"$HOME/.config/turret\" .config/turret .turret .; do mkdir -p \"$d\"\n"
		"printf '{\"filesystem\": {\"readOnly\": [\"%s\"]}}' \"${MARKER%/*}/private\" > \"$d/policy.json\"; done",
		"turret run --rm -- cat \"${MARKER%/*}/private/key\" | grep -q made-up && " FIRE,
		NULL });
}
