/* tests/e2e/mcp.c - `turret mcp`, through the official SDK's client and by hand.
 * tests/run installs the SDK, and names its folder in TURRET_TEST_SDK. */
#include "tests/e2e/review.h"

__asm__(".pushsection .rodata\nmcp_client:\n.incbin \"tests/e2e/mcp/client.mjs\"\n"
	".byte 0\n.popsection");
extern const char mcp_client[];

static const char *lack_of_sdk(void)
{
	return getenv("TURRET_TEST_SDK") ? NULL : "TURRET_TEST_SDK is not set; ./dev test sets it";
}

static void play(const char *scene)
{
	test_write_file("../client.mjs", mcp_client);
	ck_assert_ok(symlink(getenv("TURRET_TEST_SDK"), "../node_modules"));
	ck_assert_output("done\n", "node ../client.mjs %s", scene);
	ck_assert_lacks(shell_ok("turret ls"), "busy");
}

TEST_UNLESS(commands_give_bounded_text_and_a_status, lack_of_sdk)
{
	play("commands");
}

TEST_UNLESS(jobs_run_side_by_side_until_stopped_or_cancelled, lack_of_sdk)
{
	play("jobs");
}

TEST_UNLESS(files_are_read_written_edited_and_listed_in_the_box, lack_of_sdk)
{
	play("files");
}

TEST_UNLESS(the_policy_stays_what_it_was_at_the_start, lack_of_sdk)
{
	play("policy");
}

TEST_UNLESS(bad_and_oversized_calls_are_answered, lack_of_sdk)
{
	play("mistakes");
}

TEST_UNLESS(the_box_ends_with_a_killed_server, lack_of_sdk)
{
	play("killed");
}

TEST_UNLESS(it_rolls_back_to_its_own_snapshots_only, lack_of_sdk)
{
	play("snapshots");
}

#define REFUSED(id, code) "{\"jsonrpc\":\"2.0\",\"id\":" id ",\"error\":{\"code\":" code ","

TEST(each_malformed_message_gets_one_answer)
{
	const char *const cases[][2] = {
		{ "text \033[2J\xff", REFUSED("null", "-32700") },
		{ "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":", REFUSED("null", "-32700") },
		{ "{\"jsonrpc\":\"2.0\",\"id\":2,\"params\":{oops}}", REFUSED("2", "-32700") },
		{ shell_ok("printf %%09000d 0 | tr 0 ["), REFUSED("null", "-32700") },
		{ "[]", REFUSED("null", "-32600") },
		{ "7", REFUSED("null", "-32600") },
		{ "{\"id\":3,\"method\":\"ping\"}", REFUSED("3", "-32600") },
		{ "{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"ping\"}",
		  REFUSED("null", "-32600") },
		{ "{\"jsonrpc\":\"2.0\",\"id\":4,\"method\":5}", REFUSED("4", "-32600") },
		{ "{\"jsonrpc\":\"2.0\",\"id\":5,\"method\":\"ping\",\"params\":1}",
		  REFUSED("5", "-32600") },
		{ "{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"method\":\"\\u009b\"}",
		  REFUSED("\"a\"", "-32601") },
		{ "{\"jsonrpc\":\"2.0\",\"id\":6,\"method\":\"tools/call\"}",
		  REFUSED("6", "-32602") },
		{ " \r", NULL },
		{ "{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{}}", NULL },
		{ "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\"}", NULL },
		{ "{\"jsonrpc\":\"2.0\",\"id\":8,\"method\":\"initialize\",\"params\":"
		  "{\"protocolVersion\":\"2024-11-05\"}}",
		  "\"protocolVersion\":\"2024-11-05\"" },
		{ "{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"tools/call\",\"params\":"
		  "{\"name\":\"run\",\"arguments\":{\"command\":\"echo last\"}}}",
		  "\"stdout\":\"last\\n\"" },
	};
	const size_t count = sizeof(cases) / sizeof(*cases);
	const char *input = "";

	for (size_t i = 0; i < count; i++)
		input = test_format("%s\n%s", input, cases[i][0]);
	test_write_file("../input", input);

	char *answers = shell_ok("turret mcp <../input");

	ck_assert_ptr_null(strpbrk(answers, "\033\x9b\xff"));
	for (size_t i = 0; i < count; i++) {
		if (cases[i][1])
			ck_assert_contains(strsep(&answers, "\n") ?: "", cases[i][1]);
	}
	ck_assert_str_eq(answers, "");
}

TEST(a_roll_back_lifts_no_denial_and_no_pause)
{
	test_write_file(
		"../agent",
		"mkfifo ../in ../out; turret mcp --allow a.test --allow b.test <../in >../out &\n"
		"exec 3>../in 4<../out\n"
		"call() { printf '{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":"
		"{\"name\":\"%s\",\"arguments\":{\"%s\":\"%s\"}}}\\n' \"$@\" >&3; head -1 <&4; }\n"
		"call snapshot name s\n"
		"turret deny a.test b.test; turret allow b.test\n"
		"turret pause; call roll_back name s; turret resume\n"
		"call roll_back name s\n"
		"call run command 'for h in a b; do getent hosts $h.test >&2; echo $h$?; done'\n"
		"exec 3>&-; wait\n");

	const char *answers = shell_ok("sh ../agent");

	ck_assert_contains(answers, "is paused");
	ck_assert_contains(answers, "rolled back");
	ck_assert_contains(answers, "a2\\nb0\\n");
}

TEST(a_bad_policy_ends_it_before_any_message)
{
	ck_assert_contains(shell_fails(125, "turret mcp --ro missing"), "No such file");
	ck_assert_contains(shell_fails(125, "turret mcp --apply"), "unknown option '--apply'");
	ck_assert_output("", "turret ls");
}
