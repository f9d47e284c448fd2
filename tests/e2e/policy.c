#include "tests/e2e/review.h"

#define RUN	 "turret run --rm "
#define OWN_FILE "~/.config/turret/policy.json"

static void write_own_policy(const char *text)
{
	shell_ok("mkdir -p ~/.config/turret && printf %%s %s >" OWN_FILE, shell_quote(text));
}

/* What a run says of a faulty file. */
static char *complaint(const char *text)
{
	test_write_file("../p.json", text);

	char *said = shell_fails(125, "turret run --policy ../p.json -- touch ran");

	ck_assert_output("", "turret ls");
	return said;
}

TEST(files_profiles_and_flags_add_up_in_order)
{
	write_own_policy(
		"{\"version\": 1, \"environment\": [\"A=own\", \"B=own\", \"C=own\"],"
		"\"profiles\": {\"ci\": {\"environment\": [\"C=ci\", \"D=ci\"], \"user\": 7}}}");
	test_write_file("../p.json",
			"{\"environment\": [\"B=file\", \"C=file\"],"
			"\"filesystem\": {\"hide\": [\"data\"], \"readOnly\": [\"~/lib\"]}}");
	shell_ok("mkdir data ~/lib && touch ~/lib/a");
	ck_assert_output("own file ci flag 7 a\n",
			 RUN "--env D=flag --profile ci --policy ../p.json "
			     "sh -c 'echo $A $B $C $D $(id -u) $(ls; ls ~/lib)'");
	ck_assert_output("own\n", RUN "printenv C");
	ck_assert_contains(shell_fails(125, RUN "--profile cj true"), "the profiles are: ci");
	ck_assert_output("pipe\n", "echo '{\"environment\": [\"A=pipe\"]}' | " RUN
				   "--policy /dev/stdin printenv A");
}

TEST(nothing_is_picked_up_from_the_workspace)
{
	shell_ok("mkdir -p turret .turret .config/turret && echo '{\"environment\": [\"A=1\"]}' | "
		 "tee policy.json turret.json .turret/policy.json turret/policy.json "
		 ".config/turret/policy.json .srt-settings.json");
	shell_fails(1, "XDG_CONFIG_HOME=. " RUN "printenv A");
}

TEST(a_box_cannot_change_its_next_policy)
{
	shell_ok("mkdir conf && echo {} | tee conf/p.json own.json && ln -s conf current && "
		 "mkdir -p ~/.config/turret && ln -s \"$PWD/own.json\" " OWN_FILE);
	shell_ok("turret run --policy current/p.json -- sh -ec %s",
		 shell_quote("mkdir -p new ~/.config/turret; echo '{\"user\": 7}' | "
			     "tee conf/p.json own.json new/p.json " OWN_FILE
			     "; ln -sfn new current"));
	in_box("true");
	ck_assert_contains(shell_fails(1, "turret apply"), "policy");
	ck_assert_output(shell_ok("id -u"), "turret run --policy current/p.json id -u");

	shell_ok("mkdir -p dot/turret && echo {} >dot/turret/policy.json");
	shell_fails(1, "export XDG_CONFIG_HOME=$PWD/dot; turret run -- sh -c "
		       "'mkdir dot/turret; cp new/p.json dot/turret/policy.json'; "
		       "turret apply --trust dot");
	ck_assert_file("dot/turret/policy.json", "{}\n");
}

TEST(a_mistake_gets_its_line_and_nothing_starts)
{
	static const char *const cases[][2] = {
		{ "{\"environment\": [\n\"A\"],\n/* \n */ \"network\": {\n\"alow\": []}}",
		  "p.json:5: unknown key \"alow\"; the nearest valid one is \"allow\"\n" },
		{ "{\"hide\": []}", "\"hide\", inside \"filesystem\"" },
		{ "{\"profiles\": {\"unused\": {\n\"usr\": 0}}}", ":2: unknown key \"usr\"" },
		{ "{\"network\": {\"allowedDomain\": []}}", "is \"allowedDomains\"" },
		{ "{\"network\":\n{\"allow\": \"a.test\"}}", ":2: network.allow takes a list" },
		{ "{\"network\": {\"allow\": [\"a.test\",\n\"https://b.test\"]}}", "p.json:2: " },
		{ "{\"filesystem\": {\"readOnly\": [\n\"/nowhere\"]}}",
		  ":2: cannot show /nowhere" },
		{ "{\"secrets\": {\"rules\": [\n\"KEY\"]}}", "p.json:2: --secret takes" },
		{ "{\"new\": 1, \"version\": 2}", "use a newer Turret" },
		{ "{\"user\": 1,\n\"user\": 2}", ":2: not JSON: duplicate" },
		{ "{\"user\": 1\n\"version\": 1}", "a comma may be missing" },
		{ "{'user': 1}", "straight double quotes" },
		{ "{\xe2\x80\x9cuser\xe2\x80\x9d: 1}", "straight double quotes" },
		{ "{\"environment\": [\"A=\xe9\"]}", "not in UTF-8" },
		{ "{\"environment\": [,]}", ":1: not JSON" },
		{ "{\n/* user", ":2: this comment has no end" },
		{ "```json\n{}\n```", "take out the lines" },
		{ "{\"user\": 0.5}", "not a fraction" },
		{ "[]", "a policy takes an object" },
		{ "{\"\\u001b[2J\": 1}", "unknown key \"\\" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		ck_assert_contains(complaint(cases[i][0]), cases[i][1]);
	ck_assert_contains(shell_fails(125, RUN "--policy missing true"), "No such file");
}

TEST(a_file_works_as_people_save_it)
{
	static const char *const savers[] = {
		"cat",
		"sed 's/$/\\r/'",
		"tr '\\n' '\\r'",
		"(printf '\\357\\273\\277'; cat)",
		"iconv -f UTF-8 -t UTF-16",
		"iconv -f UTF-8 -t UTF-16LE",
		"iconv -f UTF-8 -t UTF-16BE",
	};

	test_write_file("../p.json", "// mine\n{ # too\n\"environment\": [ /* , ] */\n"
				     "\"A=\xc3\xa9\xf0\x9f\x94\x91 //#\\\",]\",\n],\n}\n");
	for (size_t i = 0; i < sizeof(savers) / sizeof(savers[0]); i++)
		ck_assert_output("\xc3\xa9\xf0\x9f\x94\x91 //#\",]\n",
				 "%s <../p.json >../q.json && " RUN "--policy ../q.json printenv A",
				 savers[i]);
	ck_assert_contains(shell_fails(0, ": >../q.json && " RUN "--policy ../q.json true"),
			   "is empty");
	test_write_file("../q.json", "{\"version\": 1.0, \"user\": 7.0}");
	ck_assert_output("7\n", RUN "--policy ../q.json id -u");
	ck_assert_contains(shell_fails(125, "iconv -f UTF-8 -t UTF-32 ../p.json >../q.json; " RUN
					    "--policy ../q.json true"),
			   "UTF-32");
}

TEST(sandbox_runtime_settings_are_accepted)
{
	test_write_file(
		"../srt.json",
		"{\"network\": {\"allowedDomains\": [\"a.test\", \"*.b.test\"],\n"
		"\"deniedDomains\": [\"c.b.test\"], \"allowLocalBinding\": true},\n"
		"\"filesystem\": {\"denyRead\": [\"~\", \"~/.ssh\", \"./data\"],\n"
		"\"allowWrite\": [\".\"], \"denyWrite\": [\"fixed\", \"missing\"]},\n"
		"\"credentials\": {\"files\": [{\"path\": \"token\", \"mode\": \"deny\"}]},\n"
		"\"ignoreViolations\": {\"*\": [\"/usr/bin\"]}}");
	shell_ok("touch data fixed token");

	struct shell_result run = shell(RUN "--policy ../srt.json sh -c 'ls; ! touch fixed ~/a'");

	ck_assert_int_eq(run.status, 0);
	ck_assert_str_eq(run.out, "fixed\n");
	ck_assert_contains(run.err, ":2: network.allowLocalBinding has no meaning here");
	ck_assert_contains(run.err, ":4: filesystem.allowWrite has no meaning here");
	ck_assert_contains(run.err, ":6: ignoreViolations has no meaning here");
	ck_assert_output("allow a.test\nallow *.b.test\ndeny c.b.test\n",
			 "turret policy --policy ../srt.json | awk '/\\.test/ { print $1, $2 }'");
}

TEST(policy_prints_json)
{
	write_own_policy("{\"network\": {\"allow\": [\"a.test\"]}}");
	test_write_file("../show.py", "import json, sys\n"
				      "p = json.load(sys.stdin)\n"
				      "print(p['version'], len(p['policy_files']), list(p)[3:])\n"
				      "for row in p['network'] + p['kept_out']:\n"
				      "    print(*(row[key].split('/')[-1] for key in row))\n");
	ck_assert_output("1 1 ['files', 'kept_out', 'environment', 'limits', 'jail', 'network']\n"
			 "allow a.test policy.json:1\nhidden .env.\"x built in\n",
			 "echo A=madeup >'.env.\"x'; turret policy --json | python3 ../show.py");
}

TEST(policy_prints_each_rule_with_its_origin)
{
	write_own_policy(
		"{\"network\": {\"allow\": [\"a.test\"], \"allowAll\": true},\n"
		"\"profiles\": {\"p\": {\"filesystem\": {\"hide\": [\"**/*.db\"]},\n"
		"\"network\": {\"allowAll\": false},\n"
		"\"secrets\": {\"rules\": [\"K@api.test\"], \"commands\": [\"K=touch ran\"]}}}}");
	shell_ok("mkdir a ../lib && touch a/x.db && echo A=madeup >a/.env");

	char *out =
		shell_ok("V=madeup turret policy --profile p --ro ../lib --env V --allow @github"
			 " | sed \"s|$PWD/||; s|$HOME/.config/turret/||\" | tr -s ' '");

	ck_assert_contains(out, " allow a.test policy.json:1\n");
	ck_assert_contains(out, " allow api.github.com a preset\n");
	ck_assert_contains(out, " secret K@api.test policy.json:4 (profile p)\n");
	ck_assert_contains(out, " hidden a/x.db policy.json:2 (profile p)\n");
	ck_assert_contains(out, " hidden a/.env built in\n");
	ck_assert_contains(out, "/lib command line\n");
	ck_assert_contains(out, " public /usr built in\n");
	ck_assert_contains(out, " variable V command line\n");
	ck_assert_lacks(out, "madeup");
	ck_assert_lacks(out, "allow-all");
	ck_assert_output("a\n", "ls; turret ls");
}
