/* The built-in profiles, with a shell script that stands in for each agent. The real ones are in
 * tests/conformance/parts/agents, whose server this shares. */
#include <time.h>

#include "tests/harness/shell.h"

#define KEY	     "sk-ant-api03-made-up-7Qx2Lw9Zr4Tb8Nc1Vd6Hs3"
#define WITH_KEY     "ANTHROPIC_API_KEY=" KEY
#define CLAUDE_LOGIN "../home/.claude/.credentials.json"
#define ASK(header, path) \
	"curl -sS -o /dev/null -H \"" header "\" -d {} https://api.anthropic.com" path

__asm__(".pushsection .rodata\nmodel_py:\n.incbin \"tests/conformance/agents/model.py\"\n"
	".byte 0\n.popsection");
extern const char model_py[];

static const char *routes = "";

static void put(const char *path, const char *text)
{
	shell_ok("mkdir -p \"$(dirname %s)\"", path);
	test_write_file(path, text);
}

static void start_model(void)
{
	put("../model/model.py", model_py);

	long port = strtol(shell_ok("cd ../model; mkfifo port\n"
				    "(sleep 60 | python3 model.py claude . >port) >log 2>&1 &\n"
				    "head -n 1 port"),
			   NULL, 10);

	routes = test_format("--upstream-ca ../model/ca.pem "
			     "--resolve api.anthropic.com:443=127.0.0.1:%1$ld "
			     "--resolve api.openai.com:443=127.0.0.1:%1$ld "
			     "--resolve platform.claude.com:443=127.0.0.1:%1$ld",
			     port);
}

/* Installed as npm would, in a folder that no rule for toolchains knows. */
static char *command(const char *variables, const char *options, const char *agent,
		     const char *script)
{
	put("../npm/node_modules/agent/main", "#!/bin/sh -e\neval \"$1\"\n");
	shell_ok("cd ../npm; chmod +x node_modules/agent/main; mkdir -p links\n"
		 "ln -sf ../node_modules/agent/main links/%s",
		 agent);
	return test_format("PATH=%s/npm/links:$PATH %s turret run %s %s -- %s %s", test_root(),
			   variables, routes, options, agent, shell_quote(script));
}

#define run(status, ...) shell_expect(__FILE__, __LINE__, status, command(__VA_ARGS__))

static void put_login(const char *refresh_token, const char *expiry)
{
	put(CLAUDE_LOGIN,
	    test_format("{ \"other\": 1, \"claudeAiOauth\": { \"refreshToken\": \"%s\","
			"\"accessToken\": \"made-up-access-0\", \"expiresAt\": %s } }",
			refresh_token, expiry));
}

TEST(the_command_picks_a_profile_and_the_server_gets_the_key)
{
	static const char script[] =
		"echo $ANTHROPIC_API_KEY; [ $(id -u) != 0 ]; touch file ~/.claude/file\n" ASK(
			"x-api-key: $ANTHROPIC_API_KEY", "/v1/messages");

	start_model();

	struct shell_result first = run(0, WITH_KEY, "", "claude", script);

	ck_assert_contains(first.err,
			   "turret: profile claude: api.anthropic.com, ANTHROPIC_API_KEY "
			   "as a secret, your settings without credentials, ");
	ck_assert_contains(first.err, "its own sandbox off; --profile none does without\n");
	ck_assert_contains(first.out, "sk-ant-api03-turret");
	ck_assert_file("../model/seen", "POST api.anthropic.com/v1/messages " KEY "\n");

	/* It has been approved for the agent, and outlives the key. */
	const char *second =
		run(0, WITH_KEY "2", "--rm", "claude",
		    "echo $ANTHROPIC_API_KEY\n"
		    "grep -q \"$(printf %s $ANTHROPIC_API_KEY | tail -c 20)\" ~/.claude.json")
			.out;

	ck_assert_str_eq(second, first.out);
}

TEST(a_profile_can_be_named_turned_off_and_added_to)
{
	const char *show = "echo ${ANTHROPIC_API_KEY:+key} $(id -u) $DISABLE_AUTOUPDATER";
	struct shell_result off =
		run(0, WITH_KEY, "--profile none --ro ../npm --user 7", "claude", show);

	ck_assert_str_eq(off.out, "7\n");
	ck_assert_str_eq(off.err, "");
	ck_assert_output("key 0 1\n",
			 WITH_KEY " turret run --profile claude --user 0 -- sh -c '%s'", show);
	put("../home/.config/turret/policy.json",
	    "{ \"profiles\": { \"claude\": { \"user\": 8, \"environment\": [\"DISABLE_AUTOUPDATER=0\"] }}}");

	struct shell_result keyless = run(0, "", "", "claude", show);

	ck_assert_str_eq(keyless.out, "8 0\n");
	ck_assert_contains(keyless.err, "no key (set ANTHROPIC_API_KEY or use --subscription)");
	ck_assert_contains(shell_ok(WITH_KEY " turret policy --profile claude | grep secret"),
			   "ANTHROPIC_API_KEY@api.anthropic.com");
	ck_assert_contains(run(125, "", "--profile codex --profile gemini", "claude", "").err,
			   "only one of");
}

TEST(the_key_follows_a_base_url_but_only_over_https)
{
	start_model();
	run(0, WITH_KEY " ANTHROPIC_BASE_URL=https://api.openai.com/x", "", "claude",
	    "curl -sS -H \"x-api-key: $ANTHROPIC_API_KEY\" $ANTHROPIC_BASE_URL\n"
	    "! getent hosts api.anthropic.com");
	ck_assert_file("../model/seen", "GET api.openai.com/x " KEY "\n");
	ck_assert_contains(run(0, WITH_KEY " ANTHROPIC_BASE_URL=http://model.test", "", "claude",
			       "[ -z \"$ANTHROPIC_API_KEY\" ]")
				   .err,
			   "ANTHROPIC_API_KEY stays outside");
	ck_assert_contains(run(125, "ANTHROPIC_BASE_URL=ftp://a", "", "claude", "").err,
			   "ANTHROPIC_BASE_URL must be");
}

TEST(the_set_up_comes_without_credentials_or_history)
{
	put("../home/dotfiles/settings.json",
	    "\xef\xbb\xbf{ \"model\": \"mine\", // as Gemini CLI allows\n"
	    "\"env\": { \"A_TOKEN\": \"made-up\" }, \"model\": \"mine\" }");
	put("../home/dotfiles/greet/SKILL.md", "mine");
	put("../home/.claude/CLAUDE.md", "mine");
	put("../home/.claude/skills/.env", "made-up");
	put("../home/.claude/projects/old.jsonl", "made-up");
	put("../home/.ssh/config", "made-up");
	put("../home/.claude.json",
	    "{ \"theme\": \"mine\", \"primaryApiKey\": \"made-up\", \"history\": \"made-up \\ud83d\" }");
	put("../home/.codex/config.toml", "model = 'mine'\napi_key = 'made-up'\n");
	put("../home/.codex/auth.json", "made-up");
	put("../home/.gemini/oauth_creds.json", "made-up");
	put("../home/.gemini/GEMINI.md", "mine");
	put_login("made-up", "1");
	shell_ok(
		"cd ~/.claude; ln -s ../dotfiles/settings.json .; ln -s ~/dotfiles/greet ~/.ssh skills");

	const char *look = "cd; grep -Rls -e mine -e made-up . | sort; ! grep -Rqs made-up .";
	const char *claude = run(0, "", "--rm", "claude", look).out;
	const char *codex = run(0, "", "--rm", "codex", look).out;
	const char *gemini = run(0, "", "--rm", "gemini", look).out;

	ck_assert_str_eq(claude, "./.claude.json\n./.claude/CLAUDE.md\n./.claude/settings.json\n"
				 "./.claude/skills/greet/SKILL.md\n./dotfiles/greet/SKILL.md\n");
	ck_assert_str_eq(codex, "./.codex/config.toml\n");
	ck_assert_str_eq(gemini, "./.gemini/GEMINI.md\n");
	run(0, "CODEX_HOME=$HOME/.gemini/absent OPENAI_API_KEY=" KEY, "--rm", "codex",
	    "grep -q $OPENAI_API_KEY $CODEX_HOME/auth.json; touch $CODEX_HOME/new");
}

TEST(codex_is_not_asked_for_its_sandbox)
{
	ck_assert_output("-s danger-full-access --sandbox=danger-full-access -- -s x\n",
			 "%s -s read-only --sandbox=workspace-write -- -s x",
			 command("", "", "codex", "shift; echo \"$@\""));
}

TEST(settings_that_are_broken_or_in_the_workspace)
{
	put("../home/.claude/settings.json", "{\n\"model\" 1 }");
	ck_assert_contains(run(125, "", "", "claude", "").err,
			   "/.claude/settings.json:2: not JSON");
	put("settings.json", "{ \"model\": 1 }");
	shell_ok("ln -sf \"$PWD/settings.json\" ~/.claude");
	ck_assert_contains(run(0, "", "", "claude", "[ ! -e ~/.claude/settings.json ]").err,
			   "leads into the workspace");
}

TEST(a_subscription_is_refreshed_outside_and_saved)
{
	start_model();
	put_login("made-up-refresh-0", "1000");
	run(0, WITH_KEY, "--subscription", "claude",
	    "[ -z \"$ANTHROPIC_API_KEY\" ]; [ ! -e ~/.claude/.credentials.json ]\n" ASK(
		    "Authorization: Bearer $CLAUDE_CODE_OAUTH_TOKEN",
		    "/v1/messages") "\n" ASK("Authorization: Bearer $CLAUDE_CODE_OAUTH_TOKEN",
					     "/api/create_api_key"));
	ck_assert_contains(
		test_read_file("../model/seen"),
		"POST platform.claude.com/v1/oauth/token -\n"
		"POST api.anthropic.com/v1/messages sk-ant-oat01-made-up-for-the-tests-access-1\n"
		"POST api.anthropic.com/api/create_api_key sk-ant-oat01-turret");
	ck_assert_contains(test_read_file(CLAUDE_LOGIN), "made-up-refresh-1");
	ck_assert_contains(test_read_file(CLAUDE_LOGIN), "\"other\": 1");
	ck_assert_output("600\n", "stat -c %%a " CLAUDE_LOGIN);

	/* A refusal leaves the login as it was, and counts only once the token has expired. */
	put_login("made-up-refresh-0", test_format("%ld000", time(NULL) + 100));
	run(0, "", "--subscription", "claude", "");
	put_login("made-up-refresh-0", "1000");
	ck_assert_contains(run(125, "", "--subscription", "claude", "").err,
			   "gave no new token (status 400); log in with claude outside a box");
	ck_assert_output(".credentials.json\n", "ls -A ~/.claude");

	/* Without --upstream-ca the server is a stranger, and gets no refresh token. */
	routes = strstr(routes, "--resolve");
	put_login("made-up-refresh-1", "1000");
	ck_assert_contains(run(125, "", "--subscription", "claude", "").err, "certificate");
}

TEST(a_refresh_goes_through_the_proxy)
{
	start_model();
	put_login("made-up-refresh-0", "1000");
	put("../proxy.py",
	    "import select, socket, sys\n"
	    "listener = socket.create_server(('127.0.0.1', 0))\n"
	    "print(listener.getsockname()[1], flush=True)\n"
	    "client = listener.accept()[0]\n"
	    "print(client.recv(999).split()[:2], file=sys.stderr, flush=True)\n"
	    "server = socket.create_connection(('127.0.0.1', sys.argv[1]))\n"
	    "client.sendall(b'HTTP/1.1 200 OK\\r\\n\\r\\n')\n"
	    "while data := (ready := select.select([client, server], [], [])[0][0]).recv(9999):\n"
	    "    (server if ready is client else client).sendall(data)\n");

	long port = strtol(shell_ok("cd ..; mkfifo port\npython3 proxy.py %s >port 2>asked &\n"
				    "head -n 1 port",
				    strrchr(routes, ':') + 1),
			   NULL, 10);

	routes = "--upstream-ca ../model/ca.pem";
	run(0, test_format("HTTPS_PROXY=http://127.0.0.1:%ld", port), "--subscription", "claude",
	    "");
	ck_assert_file("../asked", "[b'CONNECT', b'platform.claude.com:443']\n");
	ck_assert_contains(test_read_file(CLAUDE_LOGIN), "made-up-refresh-1");
}

TEST(a_subscription_that_cannot_work_says_why)
{
	ck_assert_contains(run(125, "", "--subscription", "codex", "").err,
			   "auth.json: No such file or directory; log in with codex");
	ck_assert_contains(run(125, "", "--subscription", "gemini", "").err, "--secret-refresh");
	ck_assert_contains(shell_fails(125, "turret run --subscription -- true"),
			   "needs an agent's");
	put("../home/.config/turret/policy.json", "{ \"secrets\": { \"subscription\": true } }");
	shell_ok("turret run -- true");
}

TEST(logins_in_a_repository_of_dot_files_are_hidden)
{
	put(".claude/.credentials.json", "login");
	put(".codex/auth.json", "login");
	put(".gemini/oauth_creds.json", "login");
	put("source/auth.json", "no login");
	ck_assert_output("./source/auth.json\n", "turret run -- grep -rl login .");
}
