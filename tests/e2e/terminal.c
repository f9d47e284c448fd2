/* A box on a user's terminal. Each test types into a shell in a tmux server of its own. */
#include <signal.h>
#include <spawn.h>

#include "tests/e2e/sessions.h"

#define TMUX	 "tmux -S ../tmux "
#define RUN	 "turret run --rm -- "
#define RUN_BASH RUN "env PS1=box: bash --norc"

enum { CHECK_MS = 30, CHECKS = 600 };

static const char *screen(void)
{
	return shell_ok(TMUX "capture-pane -p");
}

static void await_success(const char *command)
{
	for (int i = 0; shell("%s", command).status; i++) {
		ck_assert_msg(i < CHECKS, "never true: %s\n%s", command, screen());
		usleep(CHECK_MS * 1000);
	}
}

/* `line` is an extended regular expression for a whole line. */
static void await_line(const char *line)
{
	await_success(test_format(TMUX "capture-pane -p | grep -Eqx -- %s", shell_quote(line)));
}

static void await_prompt(const char *prompt)
{
	await_success(
		test_format(TMUX "capture-pane -p | grep . | tail -1 | grep -qx '%s'", prompt));
}

static void await_raw(void)
{
	await_success("stty -a -F $(cat ../tty) | grep -q -- -opost");
}

static void press(const char *keys)
{
	shell_ok(TMUX "send-keys %s", keys);
}

static void type(const char *line)
{
	press(test_format("-l -- %s \\; send-keys Enter", shell_quote(line)));
}

/* The server stays in the test's process group, and so ends with it. */
static void start_terminal(const char *program)
{
	char *argv[] = { "tmux", "-D", "-u", "-f", "/dev/null", "-S", "../tmux", NULL };
	pid_t server;

	ck_assert_int_eq(posix_spawnp(&server, "tmux", NULL, NULL, argv, shell_environment()), 0);
	for (int i = 0; shell(TMUX "-N list-commands").status; i++) {
		ck_assert_int_lt(i, CHECKS);
		usleep(CHECK_MS * 1000);
	}
	shell_ok(TMUX "new-session -d -x 100 -y 40 env PS1=host: TERM=screen HISTFILE= %s",
		 program);
	await_prompt("host:");
	type("tty > ../tty; stty -g > ../modes; echo started");
	await_line("started");
}

static void start_bash(void)
{
	start_terminal("bash --norc");
}

/* Unlike bash, dash never repairs the terminal's modes itself. */
static void start_dash(void)
{
	start_terminal("dash");
}

static void await_restored(void)
{
	await_success("stty -g -F $(cat ../tty) | cmp - ../modes");
}

/* Returns the pid of `turret`. */
static pid_t start_raw_box(void)
{
	type("sh -c 'echo $$ > ../pid; exec " RUN "cat'");
	await_raw();
	return (pid_t)strtol(test_read_file("../pid"), NULL, 10);
}

TEST(bash_controls_its_jobs)
{
	start_bash();
	type(RUN_BASH);
	await_prompt("box:");
	type("sh -c 'echo sleeping; exec sleep 100'");
	await_line("sleeping");
	press("C-c");
	await_prompt("box:");
	type("echo status $?");
	await_line("status 130");

	/* A line that comes while bash still has the terminal raw would never end. */
	type("echo reading; sed s/^/got-/");
	await_line("reading");
	type("one");
	await_line("got-one");
	press("C-z");
	await_line(".*Stopped +sed.*");
	type("fg");
	await_line("sed s.*");
	type("two");
	await_line("got-two");
	press("C-d");
	await_prompt("box:");

	type("set -b; cat &");
	await_line(".*Stopped +cat");
	type("kill -9 %1; exit 7");
	await_prompt("host:");
	type("echo status $?");
	await_line("status 7");
}

TEST(size_and_modes_come_along)
{
	start_bash();
	type("stty erase ^H; " RUN "sh -c 'tty; stty size; stty | grep -o \"erase = ..\"'");
	await_line("/dev/pts/0");
	await_line("40 100");
	await_line("erase = \\^H");
	type(RUN "sh -c 'trap \"stty size\" WINCH; echo ready; sleep 100 & wait'");
	await_line("ready");
	shell_ok(TMUX "resize-window -x 90 -y 30");
	await_line("30 90");
}

TEST(a_full_screen_editor_works)
{
	start_dash();
	type("turret run -- nano note");
	await_line(".*GNU nano.*note.*");
	type("first line");
	await_line("first line");
	shell_ok(TMUX "resize-window -x 60 -y 20");
	await_success(TMUX "capture-pane -p | sed -n 20p | grep -q Exit");
	press("Up End BSpace BSpace BSpace BSpace é C-s C-x");
	await_line(".*turret diff.*");
	await_restored();
	ck_assert_output("first é\n", "turret run -- head -1 note");
}

TEST(every_end_restores_the_terminal)
{
	static const int signals[] = { SIGTERM, SIGHUP, SIGXCPU, SIGKILL };

	start_dash();
	type("ulimit -c 0");
	start_raw_box();
	press("C-d");
	await_restored();
	for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++) {
		ck_assert_ok(kill(start_raw_box(), signals[i]));
		await_restored();
	}
	shell_ok("kill -9 $(pgrep -P %d -x turret-sentry)", start_raw_box());
	await_restored();
}

TEST(a_stop_gives_the_terminal_back)
{
	start_dash();
	ck_assert_ok(kill(start_raw_box(), SIGTSTP));
	await_line(".*Stopped.*");
	await_restored();
	type("fg");
	await_raw();
	press("C-c");
	await_restored();
}

TEST(keys_reach_a_command_that_never_reads)
{
	start_bash();
	type(RUN "sh -c 'while :; do echo >&3; echo ticking; sleep 0.1; done 3>&2' 2> ../ticks");
	await_line("ticking");
	press("C-z");
	await_line(".*Stopped.*");
	shell_ok("sleep 0.3; cp ../ticks ../before; sleep 0.5; cmp ../ticks ../before");
	type("fg");
	await_success("! cmp ../ticks ../before");
	press("C-c");
	await_prompt(".*host:");
	type("echo status $?");
	await_line("status 130");
}

TEST(typing_ahead_survives)
{
	start_dash();
	type(RUN "sh -c 'echo ready; sleep 1'");
	await_line(".*ready");
	type("echo $((6 * 7))");
	await_line("(host:)?42");

	type(RUN "sh -c 'echo set; sleep 1; wc -c'");
	await_line(".*set");
	type("once");
	press("C-d");
	await_line("5");
	ck_assert_output("1\n", TMUX "capture-pane -p | grep -c once");
}

TEST(a_background_box_waits_for_fg)
{
	start_bash();
	type(RUN "sh -c 'echo ready; read x; echo got $x' &");
	await_line(".*ready");
	type("echo $((6 * 7))");
	await_line("42");
	type("fg");
	await_raw();
	type("it");
	await_line("it");
	await_line("got it");
}

TEST(terminal_and_other_streams_mix)
{
	start_bash();
	type("echo piped | " RUN "sh -c 'read x < /dev/tty; echo $x $(cat) >&2; echo $x' > ../out");
	await_raw();
	type("typed");
	await_line("typed piped");
	await_prompt("host:");
	ck_assert_file("../out", "typed\n");

	type(RUN "sh -c 'seq 1000; sleep 100' | less");
	await_line("39");
	press("Space");
	await_line("78");
}

TEST(a_closed_terminal_hangs_the_box_up)
{
	start_dash();

	pid_t turret = start_raw_box();

	shell_ok(TMUX "kill-session");
	shell_ok("while ps -o stat= -p %d | grep -qv Z; do sleep 0.05; done", turret);
}

/* Whether or not the terminal is raw, it gets one return for each newline, and every byte. */
TEST(output_is_processed_once)
{
	test_write_file("drive.py", "import os, pty, sys\n"
				    "pid, fd = pty.fork()\n"
				    "if not pid: os.execvp(sys.argv[1], sys.argv[1:])\n"
				    "try:\n"
				    "    while data := os.read(fd, 1000): os.write(1, data)\n"
				    "except OSError: pass\n");
	shell_ok("seq 100000 | sed 's/$/\\r/' > expected");
	shell_ok("python3 drive.py " RUN "seq 100000 | cmp - expected");
	shell_ok("python3 drive.py " RUN "sh -c 'stty -echo; seq 100000' | cmp - expected");
}

#define REFUSAL "turret: refused unlisted.example.*"

/* The program also lets go of the modes for a moment, as agents do between two drawings. */
TEST(notices_wait_for_a_program_that_reads_keys)
{
	start_bash();
	type(RUN_BASH);
	await_prompt("box:");
	type("sh -c 'stty -icanon; getent hosts unlisted.example; stty icanon; echo drawn; read x'");
	await_line("drawn");
	ck_assert_ptr_null(strstr(screen(), "refused"));
	press("Enter");
	await_prompt("box:");
	type("cat");
	await_line(REFUSAL);
}

TEST(notices_wait_for_the_end_of_the_alternate_screen)
{
	test_write_file("draw",
			"printf '\\033[?25;1049hready\\n'; read x; getent hosts unlisted.example\n"
			"echo drawn; read x; printf '\\033[?1049l'; read x");
	start_bash();
	type(RUN "sh draw");
	await_line(" *ready");
	press("Enter");
	await_line("drawn");
	ck_assert_ptr_null(strstr(screen(), "refused"));
	press("Enter");
	await_line(REFUSAL);
}

TEST(what_a_live_run_holds_back_is_told_after_a_full_screen_program)
{
	shell_ok("git init -q");
	test_write_file("draw",
			"stty -icanon; echo x >.git/hooks/pre-commit; echo x >plain; read x");
	start_bash();
	type("turret run --live -- sh draw");
	await_success("test -e plain");
	ck_assert_ptr_null(strstr(screen(), "pre-commit"));
	press("Enter");
	await_line(".*pre-commit.*");
}

/* A box that is kept, and then one that is joined. */
TEST(a_stop_and_every_end_give_the_terminal_back_in_a_session)
{
	start_dash();
	for (int joined = 0; joined < 2; joined++) {
		if (joined)
			shell_ok(START);
		type("clear; turret run cat");
		await_raw();
		type("typed");
		await_success(TMUX "capture-pane -p | grep -cx typed | grep -x 2");
		shell_ok("pkill -TSTP -P $(" TMUX "display -p '#{pane_pid}')");
		await_line(".*Stopped.*");
		await_restored();
		type("fg");
		await_raw();
		press("C-c");
		await_restored();
		type("turret run cat");
		await_raw();
		shell_ok("pkill -KILL -P $(" TMUX "display -p '#{pane_pid}')");
		await_restored();
		shell_ok("turret stop");
	}
}

TEST(a_joined_shell_has_a_terminal_of_its_own)
{
	shell_ok(START);
	start_bash();
	type("turret run env PS1=box: bash --norc");
	await_prompt("box:");
	type("sh -c 'echo sleeping; exec sleep 100'");
	await_line("sleeping");
	press("C-c");
	await_prompt("box:");
	shell_ok(TMUX "resize-window -x 90 -y 30");
	type("until stty size | grep '^30'; do sleep 0.1; done; exit 7");
	await_line("30 90");
	await_prompt("host:");
	type("echo status $?");
	await_line("status 7");
	shell_ok("turret stop");
}

TEST(a_detached_shell_can_be_attached_left_and_attached_again)
{
	shell_ok(START);
	start_dash();
	type("turret run --detach env PS1=box: bash --norc && turret attach");
	await_prompt("box:");
	type("kept=42; echo set");
	await_line("set");
	press("C-]");
	await_line(".*runs on in box.*");
	await_restored();
	type("turret attach; echo status $?");
	await_raw();
	type("exit $kept");
	await_line("status 42");
	await_restored();
	shell_ok("turret stop");
}
