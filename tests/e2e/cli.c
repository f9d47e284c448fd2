#include "tests/harness/shell.h"

TEST(help_and_version)
{
	static const char *const commands[] = { "run", "diff", "apply", "discard", "ls", "rm" };

	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		ck_assert_contains(shell_ok("turret --help"), commands[i]);
		ck_assert_contains(shell_ok("turret %s --help", commands[i]), "--box NAME");
		ck_assert_contains(shell_ok("turret help %s", commands[i]), "Usage: turret");
	}
	ck_assert_contains(shell_ok("turret --version"), "turret 0.");
	ck_assert_contains(shell_fails(125, "turret --help >/dev/full"), "No space");
}

TEST(bad_usage_names_its_cause_and_makes_no_box)
{
	static const char *const cases[][2] = {
		{ "", "Usage:" },
		{ "make", "turret run -- make" },
		{ "--box a run", "a command comes first" },
		{ "run", "name a command" },
		{ "run --rm --", "name a command" },
		{ "run --work . -- true", "unknown option '--work'" },
		{ "run --box", "--box needs a value" },
		{ "run --ro -- true", "--ro needs a value" },
		{ "run --rm=yes true", "takes no value" },
		{ "run --rm --box a true", "cannot go with --box" },
		{ "run --box ../a true", "cannot name a box" },
		{ "run --box '' true", "cannot name a box" },
		{ "run --box=-a --workspace . true", "cannot name a box" },
		{ "run --box $(printf %065d 0) true", "cannot name a box" },
		{ "run --user root true", "--user takes a number" },
		{ "run --user -1 true", "--user takes a number" },
		{ "run --user 4294967295 true", "--user takes a number" },
		{ "run --env =a true", "NAME is empty" },
		{ "run --lane maybe true", "on or off" },
		{ "run --workspace missing true", "No such file" },
		{ "run --workspace /etc/passwd true", "not a folder" },
		{ "run --ro missing true", "No such file" },
		{ "run --ro '' true", "No such file" },
		{ "run --ro / true", "of its own" },
		{ "run --ro /proc/self true", "of its own" },
		{ "ls a", "unexpected argument" },
		{ "rm a", "unexpected argument" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		ck_assert_contains(shell_fails(125, "turret %s", cases[i][0]), cases[i][1]);
	ck_assert_output("", "turret ls");
}

TEST(messages_cannot_drive_a_terminal)
{
	ck_assert_ptr_null(strchr(shell_fails(125, "turret '\033[2J'"), '\033'));
	ck_assert_ptr_null(strchr(shell_fails(125, "turret run --ro '\033[2J' true"), '\033'));
	ck_assert_ptr_null(strchr(shell_fails(127, "turret run --rm '\033[2J'"), '\033'));
	shell_ok("mkdir '\033[2J' && turret run --workspace '\033[2J' true");
	ck_assert_ptr_null(strchr(shell_ok("turret ls"), '\033'));
}

TEST(the_status_is_the_commands)
{
	ck_assert_str_eq(shell_fails(0, "turret run -- true"), "");
	ck_assert_str_eq(shell_fails(42, "turret run -- sh -c 'exit 42'"), "");
	ck_assert_str_eq(shell_fails(125, "turret run -- sh -c 'exit 125'"), "");
	shell_fails(137, "turret run -- sh -c 'kill -KILL $$'");
	shell_fails(139, "turret run --lane off -- sh -c 'kill -SEGV $$'");
}

TEST(a_command_that_cannot_start)
{
	test_write_file("plain", "echo\n");
	ck_assert_contains(shell_fails(127, "turret run -- missing"), "missing: command not found");
	ck_assert_contains(shell_fails(127, "turret run -- ./missing"), "No such file");
	ck_assert_contains(shell_fails(126, "turret run -- ./plain"), "Permission denied");
	shell_fails(126, "turret run -- /usr");
	ck_assert_contains(shell_fails(127, "cp /bin/true ~/tool && turret run -- ~/tool"), "--ro");
}

TEST(arguments_arrive_exactly)
{
	ck_assert_output("[][a b][--rm][--][-h]", "turret run printf '[%%s]' '' 'a b' --rm -- -h");
	ck_assert_output("50000\n", "turret run -- sh -c 'echo $#' sh $(seq 50000)");
}

TEST(strace_goes_to_standard_error)
{
	struct shell_result result = shell("turret run --strace -- echo hello");

	ck_assert_str_eq(result.out, "hello\n");
	ck_assert_contains(result.err, "write(1");
	ck_assert_contains(result.err, "exit_group(0");
}

TEST(a_missing_helper_is_named)
{
	shell_ok("cp \"$(command -v turret)\" alone && : >turret-stub && : >turret-sentry");
	ck_assert_contains(shell_fails(125, "./alone run --rm true"), "cannot start");
}
