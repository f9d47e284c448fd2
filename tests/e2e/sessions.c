/* A box in the background: its life, and the orders that it takes from outside. */
#include <sys/stat.h>

#include "tests/e2e/gateway/fixture.h"
#include "tests/e2e/sessions.h"

#define SENTRY "$(pgrep -P " LISTED("keeper") " -x turret-sentry)"

/* Zombies are left to whoever has inherited them. */
static void await_end_of(const char *pids)
{
	shell_ok(UNTIL("! ps -o stat= -p '%s' | grep -qv Z"), pids);
}

static char *processes_of_box(void)
{
	return shell_ok("echo " LISTED("keeper") " $(pgrep -g " SENTRY ") | tr -d '\\n'");
}

TEST(start_and_stop)
{
	ck_assert_output("one\n", START "--box one | cat");
	ck_assert_contains(shell_fails(125, START "--box one"), "'turret stop --box one'");
	ck_assert_contains(shell_fails(125, "turret mcp --box one"), "'turret stop --box one'");
	ck_assert_contains(shell_fails(125, "turret rm --box one"), "'turret stop --box one'");
	shell_ok("turret run --box one --detach sh -c 'trap \"echo bye >f; exit\" TERM; touch up;"
		 "while :; do sleep 0.1; done'");
	shell_ok("turret run --box one sh -c '" UNTIL("test -e up") "'");

	const char *processes = processes_of_box();

	shell_ok("turret stop --box one");
	ck_assert_contains(shell_ok("turret ls"), "idle");
	ck_assert_output("bye\n", "turret run --box one cat f");
	await_end_of(processes);
	ck_assert_contains(shell_fails(0, "turret stop --box one"), "not running");
	ck_assert_contains(shell_fails(125, "turret ps --box one"), "turret start");
	ck_assert_contains(shell_fails(125, "turret stop --box none"), "no box none");
}

TEST(a_start_that_fails_says_why)
{
	ck_assert_contains(shell_fails(125, "turret start --lifetime soon"), "--lifetime");
	ck_assert_contains(shell_fails(125, START "--ro /no/such/folder"), "/no/such/folder");
	ck_assert_contains(shell_fails(125, "ulimit -n 256; " START), "ulimit -Hn");
	ck_assert_lacks(shell_ok("turret ls"), "busy");
}

TEST_STARTED(stop_ends_what_ignores_it, "")
{
	shell_fails(128 + 9,
		    "mkfifo ../out; turret run sh -c 'trap \"\" TERM; echo; sleep 50' >../out &"
		    "read x <../out; turret stop && wait $!");
}

TEST_STARTED(a_lifetime_ends_and_can_be_extended, "")
{
	ck_assert_output("1\n", "turret extend 2h; echo " LISTED("ends") " " LISTED(
					"started") " | awk '{ print ($1 - $2 >= 7200) }'");
	ck_assert_output("null\n", "turret extend none; echo " LISTED("ends") "; turret extend 3m");
	ck_assert_contains(shell_fails(128 + 15,
				       "mkfifo ../out; turret run sh -c 'echo; sleep 50' "
				       ">../out & read x <../out; turret extend 100ms; wait $!"),
			   "lifetime");
	ck_assert_contains(shell_ok("turret ls"), "idle");
}

TEST_STARTED(a_paused_box_stands_still, "")
{
	shell_ok("turret run --detach sh -c 'while :; do :; done'");
	shell_ok("turret run --detach sh -c 'while :; do echo >>ticks; sleep 0.01; done'");
	shell_ok(UNTIL("turret diff | grep -q ticks") "; turret pause && turret pause");
	ck_assert_contains(shell_ok("turret ls"), "paused");
	ck_assert_contains(shell_ok("turret ps"), "while :");
	ck_assert_contains(shell_fails(125, "turret run true"), "turret resume");
	shell_ok(UNTIL("! pgrep -g " SENTRY " -r R,S"));
	shell_ok("turret diff >../before; sleep 0.1; turret diff | cmp - ../before");
	ck_assert_contains(shell_ok("turret ls"), "paused");
	shell_ok("turret resume;" UNTIL("! turret diff | cmp -s - ../before") "; turret pause");
}

TEST_STARTED(only_the_owner_reaches_the_socket, "")
{
	ck_assert_output("600 700\n",
			 "cd $XDG_STATE_HOME/turret/boxes/*; stat -c %%a control . | xargs");
	ck_assert_output("", "turret run find / -xdev -name control -type s 2>/dev/null; true");
}

/* Even when the modes are opened up. */
TEST_IF(another_user_is_turned_away, geteuid() == 0)
{
	test_write_file("../ask.py", "import os, socket, struct\n"
				     "os.setuid(int(os.environ['AS']))\n"
				     "s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
				     "s.connect('control')\n"
				     "try:\n"
				     "    s.send(struct.pack('5I', 0, 0, 0, 0, 0))\n"
				     "    print('answered' if s.recv(99) else 'closed')\n"
				     "except OSError: print('closed')\n");
	shell_ok(START);
	ck_assert_output(
		"answered\nclosed\n",
		"ask=$PWD/../ask.py; cd $XDG_STATE_HOME/turret/boxes/*; chmod 777 . control;"
		"AS=0 python3 - <$ask; AS=65534 python3 - <$ask");
	shell_ok("turret stop");
}

TEST(killing_any_part_loses_nothing_that_a_command_finished)
{
	static const char *const victims[] = { LISTED("keeper"), SENTRY };

	for (size_t i = 0; i < 2; i++) {
		shell_ok(START "&& turret run sh -c 'echo kept >f%zu'", i);

		const char *processes = processes_of_box();

		shell_fails(
			125,
			"rm -f ../out; mkfifo ../out; turret run sh -c 'echo; sleep 50' >../out &"
			"read x <../out; kill -9 %s; wait $!",
			victims[i]);
		await_end_of(processes);
		ck_assert_output("kept\n", "turret run cat f%zu", i);
	}
}

TEST_STARTED(ls_has_figures, "")
{
	in_box("head -c 3000000 /dev/urandom >big; touch small");
	ck_assert_output("NAME STATE CHANGES WORKSPACE AGE MEMORY DISK\n",
			 "turret ls | sed q | xargs");
	ck_assert_output("\"busy\" 2 0\n",
			 "echo " LISTED("state") " " LISTED("changes") " " LISTED("commands"));
	shell_ok("test " LISTED("disk") " -ge 3000000 -a " LISTED("memory") " -gt 0");
	shell_ok("turret ls | grep -Eq ' [0-9]+s +[0-9.]+[KM] +[0-9.]+M$'");
}

TEST(prune_keeps_what_was_not_applied)
{
	shell_ok("turret run --box clean touch /tmp/f && turret run --box changed touch f && " START
		 "--box busy");
	ck_assert_contains(shell_ok("turret prune --dry-run"), "would remove clean");
	ck_assert_lacks(shell_ok("turret prune --older-than 1h"), "clean");
	ck_assert_contains(shell_ok("turret prune --json"), "\"removed\":[{\"name\":\"clean\"");
	ck_assert_contains(shell_ok("turret prune"), "kept changed: it has changes");
	ck_assert_contains(shell_ok("turret prune --force"), "removed changed");
	ck_assert_output("busy\n", "turret ls | awk 'NR > 1 { print $1 }'");
	shell_ok("turret stop --box busy");
}

/* The network */

#define ROUTED "--resolve a.test:80=127.0.0.1:$WEB --resolve a.test:22=127.0.0.1:$RAW "

TEST(allow_and_deny_change_a_live_box)
{
	servers_start();
	shell_ok("%s", net("echo page >../www/p; " START ROUTED));
	ck_assert_contains(shell_fails(6, "turret run curl -s a.test/p"), "a.test");
	ck_assert_output("page\n", "turret allow a.test && turret run curl -s a.test/p");
	shell_ok("turret run --allow a.test true");
	ck_assert_int_ne(shell("turret deny a.test && turret run curl -s a.test/p").status, 0);
	shell_ok("turret run --deny a.test true");
	ck_assert_output("page\n", "turret allow a.test && turret run curl -s a.test/p");
	ck_assert_contains(shell_fails(125, "turret run --deny a.test true"), "turret deny");
	ck_assert_contains(shell_fails(125, "turret allow 'a b'"), "a b");
	ck_assert_contains(shell_fails(125, "turret allow @npm"), "preset");
	shell_ok("turret stop");
	shell_fails(6, "turret run curl -s a.test/p");
}

TEST(deny_cuts_a_connection_off)
{
	servers_start();
	test_write_file("hold.py", "import socket\n"
				   "s = socket.create_connection(('a.test', 80))\n"
				   "print(flush=True)\n"
				   "try: s.recv(1)\n"
				   "except ConnectionResetError: print('reset')\n");
	ck_assert_output("reset\n", "%s",
			 net(START ROUTED "--allow a.test >&2; turret run python3 hold.py |"
					  "{ read x; turret deny a.test; cat; }; turret stop"));
}

TEST(allow_does_not_beat_the_policys_deny)
{
	servers_start();
	shell_ok("%s", net(START ROUTED "--deny a.test"));
	ck_assert_contains(shell_fails(0, "turret allow a.test"), "stays closed");
	ck_assert_int_ne(shell("turret run curl -s a.test").status, 0);
	shell_ok("turret stop");
}

TEST_STARTED(publish_opens_a_port_of_a_live_box, "")
{
	servers_start();
	shell_ok("echo inside >page; turret run --detach python3 -m http.server 8000");
	ck_assert_output("inside\n", "%s",
			 net("turret publish $FREE:8000;" UNTIL("curl -s 127.0.0.1:$FREE/page")));
	ck_assert_contains(shell_fails(125, "%s", net("turret publish $WEB:8000")), "in use");
}

/* Review */

TEST_STARTED(apply_works_on_a_live_box, "")
{
	shell_ok("mkdir old; echo 1 >old/f; echo 1 >gone");
	in_box("echo box >new; mv old moved; rm gone");
	ck_assert_contains(shell_ok("turret diff"), "+box\n");
	shell_ok("turret apply");
	ck_assert_str_eq(host_tree(), box_tree());
	ck_assert_output("", "turret diff");
	shell_ok("echo host >new;" UNTIL("turret run grep -q host new"));
	in_box("echo more >>moved/f");
	ck_assert_output("1\nmore\n", "turret apply >&2; cat moved/f");
	ck_assert_contains(shell_fails(125, "turret undo"), "turret stop");
	ck_assert_output("host\n", "turret stop; turret diff; turret run cat new");
}

/* A writer renames two files in step, and changes a third through a shared mapping. */
TEST_STARTED(a_live_apply_sees_one_moment, "")
{
	test_write_file("write.py", "import itertools, mmap, os\n"
				    "fd = os.open('mapped', os.O_RDWR | os.O_CREAT)\n"
				    "os.write(fd, bytes(1 << 20))\n"
				    "m = mmap.mmap(fd, 0)\n"
				    "for i in itertools.count(1):\n"
				    "    m[:8] = b'%08d' % i\n"
				    "    m[-8:] = b'%08d' % i\n"
				    "    for name in 'ab':\n"
				    "        with open('/tmp/next', 'w') as f: f.write(str(i))\n"
				    "        os.rename('/tmp/next', name)\n");
	shell_ok("turret run --detach python3 write.py;" UNTIL("turret run test -e b"));
	for (int i = 0; i < 5; i++)
		shell_ok(
			"turret apply; echo $(head -c 8 mapped) $(tail -c 8 mapped) $(cat a) $(cat b) |"
			"awk '{ print; exit !($1 >= $2 && $2 >= $3 && $3 >= $4 && $4 >= $1 - 1) }' >&2");
}

TEST(apply_holds_hooks_of_a_live_box)
{
	shell_ok("touch f; " GIT_INIT "; " START);
	in_box("echo x >.git/hooks/pre-commit; echo x >f");
	ck_assert_contains(shell_fails(1, "turret apply"), "pre-commit");
	ck_assert_output("x\n", "test ! -e .git/hooks/pre-commit && cat f");
	shell_ok("turret stop");
}
