/* `turret doctor`, and hosts that lack something. */
#include <sys/syscall.h>

#include "tests/e2e/gateway/fixture.h"
#include "tests/e2e/walls.h"

#define WARNING "turret: without Landlock the second wall is weaker; see 'turret doctor'\n"
#define REFUSAL "turret: the jail is required, and Landlock is not available; see 'turret doctor'\n"

#define NO_LANDLOCK "test-without landlock "

static bool has_landlock(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, 1) > 0;
}

static const char *text_at(json_t *report, const char *path)
{
	return json_string_value(json_at(report, path)) ?: "(null)";
}

static bool is_ok(json_t *report, const char *finding)
{
	return json_is_true(json_at(json_at(report, finding), "ok"));
}

static void write_policy(const char *text)
{
	shell_ok("mkdir -p ~/.config/turret && echo '%s' >~/.config/turret/policy.json", text);
}

TEST(it_reports_the_walls_of_a_real_box_and_leaves_nothing)
{
	/* It must not fetch the user's secrets for its trial. */
	write_policy(test_format("{\"secrets\": {\"rules\": [\"KEY@a.test\"], "
				 "\"commands\": [\"KEY=touch %s/fetched\"]}}",
				 test_root()));

	json_t *report = doctor_report("", 0);

	ck_assert_int_eq(json_integer_value(json_at(report, "version")), 1);
	ck_assert_str_eq(text_at(report, "platform"), text_at(report, "surface.platform"));
	ck_assert(is_ok(report, "walls.guest_calls") && is_ok(report, "walls.sentry_calls") &&
		  is_ok(report, "walls.privileges") && is_ok(report, "features.process_vm"));
	ck_assert_int_eq(is_ok(report, "walls.sentry_files"), has_landlock());
	ck_assert(json_is_null(json_at(report, "walls.guest_calls.mend")));
	ck_assert_int_eq(json_array_size(json_at(report, "oci_surface.requests")), 7);
	ck_assert_errno(access("../fetched", F_OK), ENOENT);
	ck_assert_output("", "turret ls; find \"$XDG_STATE_HOME\" -type f");

	const char *text = shell_ok("turret doctor");

	ck_assert_contains(text, "  up    guest_calls ");
	ck_assert_contains(text, "\nBoxes run here, on the ");
	ck_assert_contains(shell_fails(125, "turret doctor --jsno"), "--jsno");
}

TEST(it_says_how_to_mend_what_is_missing)
{
	json_t *report = doctor_report("test-without landlock-boot,io_uring,sync-wake-up", 0);

	ck_assert(!is_ok(report, "walls.sentry_files") && !is_ok(report, "walls.sentry_signals"));
	ck_assert(is_ok(report, "walls.sentry_calls"));
	ck_assert(!is_ok(report, "features.io_uring") && !is_ok(report, "features.sync_wake_up"));
	ck_assert_contains(text_at(report, "features.landlock.mend"), "lsm=");
	shell_fails(1, NO_LANDLOCK "turret doctor --require-jail");
	ck_assert_contains(shell_ok(NO_LANDLOCK "turret doctor"), "to mend: use Linux 5.13");
}

TEST(it_says_why_no_box_can_run)
{
	/* The leak check of a sanitized build needs ptrace. */
	json_t *report =
		doctor_report("ASAN_OPTIONS=detect_leaks=0 test-without listener,ptrace", 1);

	ck_assert(json_is_null(json_at(report, "platform")));
	ck_assert(!is_ok(report, "platforms.seccomp") && !is_ok(report, "walls.guest_calls"));
	ck_assert_contains(text_at(report, "features.notification.detail"), "holds the listener");
	ck_assert(!is_ok(report, "features.ptrace"));

	report = doctor_report("test-without process-vm", 1);
	ck_assert(json_is_null(json_at(report, "platform")));
	ck_assert_contains(text_at(report, "platforms.seccomp.detail"), "process_vm_readv");

	report = doctor_report("touch file; XDG_STATE_HOME=$PWD/file", 1);
	ck_assert_contains(text_at(report, "platforms.seccomp.detail"), "/file/turret");
}

/* The installed sentry's filter is changed to give EPERM for ENOSYS. */
TEST(it_does_not_vouch_for_other_filters_than_its_own)
{
	shell_ok(
		"mkdir ../other && cd ../other && for name in '' -doctor -stub -sentry; do "
		"cp %s/turret$name . || exit; done && python3 -c \""
		"code = open('turret-sentry', 'rb').read(); "
		"ret = bytes([6, 0, 0, 0, 38, 0, 5, 0]); assert ret in code; "
		"open('turret-sentry', 'wb').write(code.replace(ret, ret[:4] + bytes([1, 0, 5, 0])))\"",
		shell_quote(plain_folder()));
	ck_assert(!is_ok(json_loads(shell("../other/turret doctor --json").out, 0, NULL),
			 "walls.sentry_calls"));
}

TEST(without_landlock_a_run_warns_in_one_line)
{
	struct shell_result result = shell(NO_LANDLOCK "turret run --rm echo hello");

	ck_assert_int_eq(result.status, 0);
	ck_assert_str_eq(result.out, "hello\n");
	ck_assert_str_eq(result.err, WARNING);
}

TEST(require_jail_refuses_before_there_is_a_box)
{
	ck_assert_str_eq(shell_fails(125, NO_LANDLOCK "turret run --require-jail true"), REFUSAL);
	write_policy("{\"requireJail\": true, \"profiles\": {\"lax\": {\"requireJail\": false}}}");
	ck_assert_str_eq(shell_fails(125, NO_LANDLOCK "turret run true"), REFUSAL);
	ck_assert_output("", "turret ls");
	shell_ok("turret policy | grep 'Landlock *required .*policy.json:1'");
	shell_ok(NO_LANDLOCK "turret run --profile lax true");
	shell_fails(125, NO_LANDLOCK "turret run --profile lax --require-jail true");
}

TEST_IF(require_jail_is_silent_where_there_is_landlock, has_landlock())
{
	ck_assert_output("", "turret run --rm --require-jail true 2>&1");
	shell_ok("turret doctor --require-jail");
}

#define COMMIT "git -c user.name=T -c user.email=t@example.org commit -q --allow-empty -m"

TEST(the_git_reader_warns_once_or_refuses_as_a_run_does)
{
	shell_ok("git init -q && " COMMIT " one && turret run --lane off " COMMIT " two");
	write_policy("{\"requireJail\": true}");
	ck_assert_str_eq(shell_fails(125, NO_LANDLOCK "turret apply"), REFUSAL);
	ck_assert_output("one\n", "git log --format=%%s");

	write_policy("{}");
	ck_assert_output(WARNING, NO_LANDLOCK "turret apply 2>&1 | grep Landlock");
	ck_assert_output(WARNING, NO_LANDLOCK "turret run --lane off --apply " COMMIT
					      " three 2>&1 | grep Landlock");
	ck_assert_output("three\ntwo\none\n", "git log --format=%%s");
}

TEST(the_rewriter_needs_no_landlock)
{
	shell_ok(NO_LANDLOCK
		 "turret run --rm sh -c true && "
		 "until find \"$XDG_CACHE_HOME\" -name 'v*' | grep .; do sleep 0.02; done");
}

TEST(the_gateway_works_without_io_uring_and_without_landlock)
{
	static const char fetch[] = "turret run --rm --lane off $ROUTES --allow a.test "
				    "sh -c 'curl -sS a.test/page; curl -s b.test/page || echo no'";

	servers_start();
	net_expect(0, "hello\nno\n", "test-without io_uring %s", fetch);

	const char *said = net_expect(0, "hello\nno\n", NO_LANDLOCK "%s", fetch);

	ck_assert_msg(!strncmp(said, WARNING, strlen(WARNING)) &&
			      !strstr(said + strlen(WARNING), "Landlock"),
		      "%s", said);
}
