/* What a run leaves in the record. */
#include "tests/e2e/record.h"

#include <linux/capability.h>
#include <sys/prctl.h>

#define RUN	    "turret run --lane off "
#define FILE_EVENTS "created linked changed mapped removed renamed exchanged mode owner times"

TEST(programs_with_arguments_parents_folders_and_ends)
{
	shell_fails(3, "mkdir sub; " RUN "sh -c 'cd sub; /bin/false \"a b\" \"\"; "
		       "/bin/sh -c \"kill \\$\\$\"; exit 3'");
	ck_assert_contains(recorded("exec"),
			   "\nexec 3 /usr/bin/false W/sub 2 ['/bin/false', 'a b', '']\n");
	ck_assert_recorded("fork exit end",
			   "fork 3 2\nexit 3 1\nfork 4 2\nexit 4 15\nexit 2 3\nend 3\n");
	ck_assert_contains(recorded("run"), "run 1 ['sh', '-c', 'cd sub; ");
	ck_assert_output("1\n", "grep -c '\"pid\":4,\"signal\":15,\"duration\":' " RECORD_PATH);
}

TEST(a_command_that_does_not_start)
{
	shell_fails(127, RUN "no-such-command");
	ck_assert_recorded("exec end", "end 127 the command could not be started\n");
}

TEST(long_arguments_are_cut_and_say_so)
{
	run_python("os.execv('/bin/true', ['true', 'x' * 100000])");
	ck_assert_contains(recorded("exec"), "xxx'] 50854\n");
}

TEST(files_also_outside_and_also_if_undone)
{
	shell_ok("umask 022; for f in old mapped cut marked; do echo text >$f; done");
	run_python(
		"import ctypes, mmap\n"
		"os.umask(0o22)\n"
		"with open('/tmp/new', 'w', buffering=1) as f: f.write('1\\n'); f.write('2\\n')\n"
		"os.chmod('/tmp/new', 0o600); os.utime('/tmp/new', (1, 1))\n"
		"os.chmod('/tmp/new', 0o700); os.unlink('/tmp/new')\n"
		"for _ in 1, 2:\n"
		"  with open('old', 'a', buffering=1) as f: f.write('1\\n'); f.write('2\\n')\n"
		"open('marked', 'r+').close(); open('/dev/null', 'w').write('x')\n"
		"os.write(os.memfd_create('m'), b'x')\n"
		"os.chmod('marked', 0o640); os.utime('marked', (1, 1)); os.truncate('cut', 1)\n"
		"mmap.mmap(os.open('mapped', os.O_RDWR), 0)[0] = 65\n"
		"os.mkdir('d'); os.symlink('../old', 'd/s'); os.link('old', 'd/h')\n"
		"os.mkfifo('/dev/shm/f'); os.rename('d', 'e')\n"
		"assert not ctypes.CDLL(None).renameat2(-100, b'cut', -100, b'old', 2)\n"
		"os.chdir('e'); os.unlink('s')\n");
	ck_assert_recorded(FILE_EVENTS, "created 2 /tmp/new file 0644\n"
					"mode 2 /tmp/new 0700\n"
					"removed 2 /tmp/new\n"
					"changed 2 W/old\n"
					"changed 2 W/old\n"
					"mode 2 W/marked 0640\n"
					"times 2 W/marked\n"
					"changed 2 W/cut\n"
					"mapped 2 W/mapped\n"
					"created 2 W/d folder 0755\n"
					"created 2 W/d/s link ../old\n"
					"linked 2 W/d/h W/old\n"
					"created 2 /dev/shm/f fifo 0644\n"
					"renamed 2 W/d W/e\n"
					"exchanged 2 W/cut W/old\n"
					"removed 2 W/e/s\n");
}

TEST(each_process_that_writes_and_each_way_to_write)
{
	shell_ok("echo text | tee a b c d; " RUN "--user 0 sh -ec "
		 "'/bin/echo x >a; fallocate -l 9 b; cat a >>c; chown 5:6 d'");
	ck_assert_recorded(FILE_EVENTS, "changed 2 W/a\nchanged 3 W/a\nchanged 4 W/b\n"
					"changed 5 W/c\nowner 6 W/d 5 6\n");
}

TEST(a_chroot_and_a_deep_folder_do_not_hide_a_path)
{
	test_write_file("script.py",
			"import os\nos.mkdir('jail'); os.chroot('jail'); os.chdir('/')\n"
			"for _ in range(50): os.mkdir('d' * 200); os.chdir('d' * 200)\n"
			"os.mkdir('last')\n");
	shell_ok(RUN "--user 0 python3 -IS script.py");

	const char *lines = recorded("created");

	ck_assert_contains(lines, "\ncreated 2 W/jail/ddd");
	ck_assert_contains(lines, "\ncreated 2 .../ddd");
	ck_assert_contains(lines, "ddd/last folder");
}

TEST(credential_paths_however_they_are_missed)
{
	shell_ok(RUN
		 "sh -c 'cat ~/.ssh/id_rsa ~/.ssh/id_rsa; cat ~/.ssh//./id_rsa; cd; "
		 "ls .config/gh/hosts.yml .sshx /tmp/.ssh; mkdir .aws; ln -s ~/.aws/a/b /tmp/l; "
		 "cat /tmp/l /home/other/.netrc; rm /var/run/docker.sock; true'");

	const char *lines = recorded("credential");

	ck_assert_contains(lines, "credential 3 H/.ssh/id_rsa\ncredential 4 H/.ssh/id_rsa\n"
				  "credential 5 H/.config/gh/hosts.yml\ncredential 8 H/.aws/a/b\n"
				  "credential 8 /home/other/.netrc\n");
	ck_assert_contains(lines, "/run/docker.sock\n");
}

TEST(the_box_cannot_see_its_record_and_the_attempt_is_in_it)
{
	ck_assert_output("hidden W/state/turret/boxes/b/record.jsonl\n",
			 "export XDG_STATE_HOME=$PWD/state; " RUN "--box b true; ! " RUN
			 "--box b cat state/turret/boxes/b/record.jsonl && "
			 "turret log --box b --follow | awk '$3 == \"hidden\" { print $3, $4 }' | "
			 "sed \"s,$PWD,W,\"");
}

TEST(secrets_in_the_workspace_count_when_asked_for_and_not_when_listed)
{
	shell_ok("echo KEY=made-up >.env; mkdir private; "
		 "echo //npm.test/:_authToken=made-up-token >.npmrc; " RUN
		 "--hide private sh -c 'ls -a; cat .env; cat .env .npmrc private/a/b; true'");
	ck_assert_recorded("hidden masked", "hidden 4 W/.env\nhidden 5 W/.env\nmasked 5 W/.npmrc\n"
					    "hidden 5 W/private/a/b\n");
}

TEST(unsupported_calls_and_limits)
{
	run_python("import ctypes, resource\n"
		   "for number in 999, 999, 246: ctypes.CDLL(None).syscall(number, 0, 0, 0, 0)\n"
		   "resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))\n"
		   "for _ in range(3):\n"
		   "  try: os.dup(0)\n"
		   "  except OSError: pass\n");
	ck_assert_contains(recorded("unsupported"),
			   "unsupported 2 999 ENOSYS\nunsupported 2 kexec_load ENOSYS\n");
	ck_assert_recorded("limit", "limit 2 fcntl EMFILE\n");
}

TEST(any_name_survives)
{
	run_python("os.mkdir(b'\\xff\\xef\\xbf\\xbd\\xc3\\xa9\"\\\\\\n\\x1b[2J')");
	ck_assert_output("1\n", "grep -cF '/\xef\xbf\xbd"
				"ff\xef\xbf\xbd"
				"ef\xef\xbf\xbd"
				"bf\xef\xbf\xbd"
				"bd\xc3\xa9\\\"\\\\\\n\\u001b[2J\"' " RECORD_PATH);
	ck_assert_contains(shell_ok("turret log"),
			   "    \\xff\xef\xbf\xbd\xc3\xa9\"\\\\\\n\\x1b[2J  [created]\n");
}

TEST(a_flood_is_counted_and_drowns_nothing_else)
{
	run_python("os.makedirs('/tmp/deep' + ('/' + 'd' * 250) * 15)\n"
		   "here = os.getcwd(); os.chdir('/tmp/deep' + ('/' + 'd' * 250) * 15)\n"
		   "for i in range(4000): os.mkdir(str(i)); os.rmdir(str(i))\n"
		   "os.mkdir(here + '/after')\n");
	ck_assert_output(
		"4017 4000 True\n",
		"python3 -IS -c 'import collections, json, sys\n"
		"all = collections.Counter()\n"
		"for e in map(json.loads, open(sys.argv[1])):\n"
		"  all[e.get(\"of\", e[\"event\"])] += e.get(\"count\", 1)\n"
		"  if \"of\" in e: under = e[\"under\"]\n"
		"print(all[\"created\"], all[\"removed\"], under.endswith(\"ddd\"))' " RECORD_PATH);
	shell_ok("test $(stat -c %%s " RECORD_PATH ") -lt 17500000");

	const char *log = shell_ok("turret log");

	ck_assert_contains(log, "  Gaps in the record\n    flood of '");
	ck_assert_contains(log, "  Files in the workspace\n    after  [created]\n");
}

TEST(a_killed_sentry_loses_nothing)
{
	shell_fails(125,
		    "mkfifo ../out; " RUN "sh -c 'mkdir last; echo; exec sleep 50' >../out & "
		    "read x <../out; kill -9 $(pgrep -P $(pgrep -P $!) -x turret-sentry); wait $!");
	ck_assert_contains(recorded("created"), "W/last");
	ck_assert_recorded("end", "end 125 the sentry ended before the command did\n");
}

TEST(a_torn_line_spoils_only_itself)
{
	shell_ok(RUN "true; truncate -s -9 " RECORD_PATH);
	ck_assert_contains(shell_ok("turret log"), "true  [cut off]\n");
	shell_ok(RUN "true again");
	ck_assert_recorded("end", "end 0\n");
	ck_assert_str_eq(shell("turret log --json").err,
			 "turret: skipped 1 damaged line of the record\n");
}

TEST(a_record_that_cannot_grow_is_reported)
{
	shell_ok(RUN "true; truncate -s 9G " RECORD_PATH);
	ck_assert_contains(shell_fails(0, "ulimit -f 8000000; " RUN "true"),
			   "of this run's events, which could not be written: File too large\n");
}

TEST(the_record_goes_with_its_box)
{
	shell_ok(RUN "--rm true");
	ck_assert_contains(shell_fails(0, "turret log"), "only with --record FILE");
	ck_assert_output("", RUN "true; turret rm; find \"$XDG_STATE_HOME\" -type f");
}

TEST(a_file_keeps_the_record_of_any_box)
{
	shell_ok(RUN "--rm --apply --record ../kept mkdir one; " RUN "--record=../kept mkdir two");

	const char *log = shell_ok("cd / && turret log --record %s/kept", test_root());

	ck_assert_contains(log, "mkdir one  [status 0");
	ck_assert_contains(log, "mkdir two  [status 0");
	ck_assert_output("",
			 "turret log --json >../own; turret log --follow --json --record ../kept "
			 "| cmp - ../own");
	ck_assert_output("", "cat ../kept | turret log --json --record /dev/stdin | cmp - ../kept");
	shell_ok("turret report --record ../kept -o ../page.html");
	ck_assert_contains(test_read_file("../page.html"), "mkdir one");
}

TEST(a_box_can_neither_see_nor_replace_that_file)
{
	const char *said =
		shell_fails(1, RUN "--rm --apply --trust . --record 'kept[1]' sh -c "
				   "'! test -e kept??? && touch work && echo forged >\"kept[1]\"'");

	ck_assert_contains(said, "not applied: kept[1]");
	ck_assert_output("1\n", "test -f work && turret log --record kept??? | grep -c '^Run'");
	ck_assert_ptr_null(strstr(test_read_file("kept[1]"), "\nforged"));
	ck_assert_output("other\n", "mkdir ../shown; touch ../shown/other; " RUN
				    "--rm --ro ../shown --record ../shown/kept ls ../shown");
}

TEST(a_file_in_use_can_be_followed_but_not_shared)
{
	struct shell_result result =
		shell("mkfifo ../in ../out; " RUN
		      "--rm --record ../kept sh -c 'echo; read x; mkdir late' "
		      "<../in >../out & exec 3>../in; read x <../out; "
		      "until test -s ../kept; do sleep 0.01; done; turret log --record ../kept; "
		      "turret log --follow --record ../kept 3>&- & " RUN
		      "--rm --record ../kept true; echo >&3; wait");

	ck_assert_contains(result.out, "[running]\n");
	ck_assert_contains(result.out, "/late (folder)\n");
	ck_assert_contains(result.err, "another run is writing to it");
}

TEST(a_file_that_is_no_record_is_left_alone)
{
	shell_ok("echo mine >text; ln -s nowhere link; mkfifo pipe");
	ck_assert_contains(shell_fails(125, RUN "--record text true"), "holds something else");
	ck_assert_contains(shell_fails(125, RUN "--record link true"), "it is a link");
	ck_assert_contains(shell_fails(125, RUN "--record pipe true"), "it is a pipe");
	ck_assert_contains(shell_fails(125, RUN "--record . true"), "it is a folder");
	ck_assert_contains(shell_fails(125, RUN "--record no/file true"), "No such file");
	ck_assert_contains(shell_fails(125, RUN "--no-record true"), "needs --rm");
	ck_assert_contains(shell_fails(125, "turret log --record text"), "text is not a record");
	ck_assert_contains(shell_fails(125, "turret log --record gone"), "No such file");
	ck_assert_contains(shell_fails(125, "turret log --record text --box b"), "cannot go with");
	ck_assert_output("mine\n", "turret ls; cat text; ! test -e nowhere");
}

static char *rings_mapped(const char *option)
{
	return shell("mkfifo ../in ../out; " RUN "--rm %s sh -c 'echo; read x' <../in >../out & "
		     "exec 3>../in; read x <../out; grep -c turret-trail /proc/$!/maps; "
		     "echo >&3; wait; rm ../in ../out",
		     option)
		.out;
}

/* The benchmark counts on this difference. */
TEST_IF(a_throwaway_box_is_recorded_unless_that_is_switched_off,
	!geteuid() && prctl(PR_CAPBSET_READ, CAP_SYS_PTRACE) > 0)
{
	ck_assert_str_eq(rings_mapped(""), "1\n");
	ck_assert_str_eq(rings_mapped("--no-record"), "0\n");
}
