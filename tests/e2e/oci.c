/* turret-oci by itself, as any user: bundles, files and a container's life. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/e2e/oci/fixture.h"

#define PLAIN	      ((struct bundle){ 0 })
#define STATUS_OF(id) OCI "state " id " | sed -n 's/.*\"status\": \"\\(.*\\)\",/\\1/p'"
#define BIND(source, path, options)                                     \
	"{ \"source\": \"" source "\", \"destination\": \"" path "\", " \
	"\"options\": [\"rbind\"" options "] }"

static void await(const char *condition)
{
	shell_ok("until %s; do sleep 0.02; done", condition);
}

/* All of Turret's processes stay in the test's folder, or in root/. */
#define PROCESSES                                                                   \
	"for p in /proc/[0-9]*; do [ ! $p/cwd -ef . ] && [ ! $p/cwd -ef root ] || " \
	"grep -sx 'turret-\\(oci\\|sentry\\|stub\\)' $p/comm; done"

static void assert_nothing_left(void)
{
	ck_assert_output("", "ls -A state 2>/dev/null; " PROCESSES "; true");
}

/* Those that were not ended in good order go a moment later. */
static void await_no_process(void)
{
	await("[ -z \"$(" PROCESSES ")\" ]");
}

TEST(a_bundle_says_who_runs_what_and_where)
{
	bundle_make("echo $PWD $HOME $WORD $(hostname) $(id -u):$(id -G) $(umask) $(ulimit -n) "
		    "$(ulimit -Hs); grep -e CapBnd -e NoNew /proc/self/status; cat; exit 9",
		    (struct bundle){
			    .process = "\"cwd\": \"/made/here\", \"env\": [\"WORD=a=b\"],"
				       "\"user\": { \"uid\": 7, \"gid\": 8, \"umask\": 63,"
				       "  \"additionalGids\": [9] }, \"noNewPrivileges\": true,"
				       "\"capabilities\": { \"bounding\": [\"CAP_KILL\"] },"
				       "\"rlimits\": [{ \"type\": \"RLIMIT_NOFILE\", \"soft\": 99,"
				       "  \"hard\": 99 }, { \"type\": \"RLIMIT_STACK\","
				       "  \"soft\": 8388608, \"hard\": 18446744073709551615 }]",
			    .top = "\"hostname\": \"inside\"" });
	shell_ok("echo seven:x:7:8::/home/seven:/bin/sh >>root/etc/passwd");

	const struct shell_result run = shell("echo input | " OCI "run one");

	ck_assert_str_eq(run.err, "");
	ck_assert_str_eq(run.out, "/made/here /home/seven a=b inside 7:8 9 0077 99 unlimited\n"
				  "CapBnd:\t0000000000000020\nNoNewPrivs:\t1\ninput\n");
	ck_assert_int_eq(run.status, 9);
	assert_nothing_left();
}

TEST(the_root_and_volumes_write_through)
{
	shell_ok("mkdir data && echo old >data/old && echo single >single");
	bundle_make("set -e; echo root >/file; cd /data; mkdir -p a/b; echo one >a/b/one; "
		    "echo two >>a/b/one; mv a c; ln c/b/one hard; ln -s c/b/one soft; mkfifo fifo; "
		    "chmod 640 hard; touch -d 2001-02-03 hard; cat soft old /etc/single; rm old; "
		    "echo long >short; truncate -s 2 short; echo changed >/etc/single; "
		    "cp /bin/busybox ./echo; ./echo ran; rm echo; echo gone >/scratch/file",
		    (struct bundle){
			    .mounts = BIND("data", "/data", "") "," //
			    BIND("single", "/etc/single",
				 "") "," //
				     "{ \"destination\": \"/scratch\", \"type\": \"tmpfs\" }" });
	ck_assert_output("one\ntwo\nold\nsingle\nran\n", OCI "run one");
	ck_assert_output("c\nfifo\nhard\nshort\nsoft\n", "ls data root/scratch/* 2>&- | sed 1d");
	ck_assert_output(
		"640 2 2001-02-03\nc/b/one\nfifo\n",
		"cd data; stat -c '%%a %%h %%.10y' c/b/one; readlink soft; stat -c %%F fifo");
	ck_assert_output("root\nchanged\nlo", "cat root/file single data/short");
}

/* The root trusts its cached names the longest. GNU mv -n asks for RENAME_NOREPLACE. */
TEST(a_name_that_another_has_just_made_or_removed_is_not_mistaken)
{
	bundle_make("echo mine >/mine; ls /made /taken /gone 2>&-; : >/looked; read go; "
		    "echo more >>/made; echo anew >>/gone; /usr/bin/mv -n /mine /taken; true",
		    (struct bundle){ .mounts = BIND("/usr", "/usr", ", \"ro\"") });
	shell_ok("ln -s usr/lib usr/lib64 root; echo old >root/gone");
	ck_assert_output("/gone\n",
			 "{ until [ -e root/looked ]; do sleep 0.01; done; rm root/gone; "
			 "echo theirs | tee root/made >root/taken; echo; } | " OCI "run one");
	ck_assert_output("theirs\nmore\nanew\ntheirs\nmine\n", "cd root; cat made gone taken mine");
}

/* A moved file looks the same as a new one that has got the number of a removed one. */
TEST(an_old_name_does_not_lead_to_the_file_under_a_new_one)
{
	bundle_make("cat /old; : >/looked; read go; cat /new; echo more >>/old", PLAIN);
	test_write_file("root/old", "first\n");
	ck_assert_output("first\nfirst\n", "{ until [ -e root/looked ]; do sleep 0.01; done; "
					   "mv root/old root/new; echo; } | " OCI "run one");
	ck_assert_file("root/new", "first\n");
	ck_assert_file("root/old", "more\n");
}

TEST(two_containers_append_to_one_file_and_lose_nothing)
{
	bundle_make("mktemp /readyXXXXXX; "
		    "for try in $(seq 3000); do [ -e /go ] || sleep 0.01; done; i=0; "
		    "while [ $((i += 1)) -le 5000 ]; do echo line; done >>/log",
		    PLAIN);
	shell_ok(OCI
		 "run one & " OCI "run two & "
		 "until [ $(ls root | grep -c ready) = 2 ]; do sleep 0.01; done; : >root/go; wait");
	ck_assert_output("10000\n", "grep -cx line root/log");
}

TEST(containers_that_start_together_make_the_same_mount_points)
{
	bundle_make("echo ran", (struct bundle){ .mounts = BIND("data", "/a/b/c/d/e/f", "") });
	ck_assert_output("40\n",
			 "mkdir data; for round in $(seq 10); do rm -rf root/a; "
			 "for id in a b c d; do " OCI "run $id & done; wait; done | grep -cx ran");
}

TEST(what_is_read_only_or_masked_stays_so)
{
	shell_ok("mkdir -p data/kept data/hidden && echo secret | tee data/key >data/hidden/key && "
		 "cp /bin/busybox data/true");
	bundle_make(
		"for file in /new /ro/new /data/kept/new /data/new; do "
		"touch $file 2>&1 && echo made $file; done; cat /data/key; ls /data/hidden; "
		"/ro/true; echo $?; grep -c ' ro,' /proc/mounts",
		(struct bundle){ .mounts = BIND("data", "/data", "") "," //
				 BIND("data", "/ro", ", \"ro\", \"noexec\""),
				 .linux_part = "\"readonlyPaths\": [\"/data/kept\", \"/data/no\"],"
					       "\"maskedPaths\": [\"/data/key\", \"/absent\","
					       "  \"/data/hidden\"]",
				 .top = "\"root\": { \"path\": \"root\", \"readonly\": true }" });
	ck_assert_output("touch: /new: Read-only file system\n"
			 "touch: /ro/new: Read-only file system\n"
			 "touch: /data/kept/new: Read-only file system\nmade /data/new\n126\n1\n",
			 OCI "run one");
}

TEST(links_in_an_image_lead_nowhere_outside_it)
{
	bundle_make("echo inside >/way/file; cat /way/volume/own",
		    (struct bundle){ .mounts = BIND("data", "/way/volume", "") });
	shell_ok("mkdir outside data && echo own >data/own && ln -s \"$PWD/outside\" root/way");
	ck_assert_output("own\n", OCI "run one");
	ck_assert_output("inside\n", "ls -A outside; cat \"root$PWD/outside/file\"");
}

TEST(a_container_goes_through_its_states)
{
	bundle_make("trap 'echo got-usr1' USR1; echo began; while :; do sleep 30 & wait; done",
		    PLAIN);
	shell_ok(OCI "create --pid-file pid one >out");
	ck_assert_output("created\n", STATUS_OF("one") "; cat out");
	ck_assert_contains(shell_ok(OCI "state one"),
			   test_format("\"pid\": %s,", test_read_file("pid")));
	ck_assert_contains(shell_fails(1, OCI "create one"), "container one already exists");
	shell_ok(OCI "start one");
	await("grep -q began out");
	ck_assert_contains(shell_fails(1, OCI "start one"), "it is running, not created");
	ck_assert_contains(shell_fails(1, OCI "delete one"), "use --force");
	ck_assert_contains(shell_ok(OCI "ps one"), "      2       1 sh /script\n");
	ck_assert_contains(shell_ok(OCI "ps --format json one"), test_read_file("pid"));

	shell_ok(OCI "pause one && " OCI "kill one USR1");
	ck_assert_output("paused\nbegan\n", STATUS_OF("one") "; cat out");
	shell_ok(OCI "resume one");
	await("grep -q got-usr1 out");
	ck_assert_output("one\n", OCI "list -q");
	shell_ok(OCI "pause one && " OCI "kill one 9");
	ck_assert_output("stopped\n", STATUS_OF("one"));
	ck_assert_contains(shell_fails(1, OCI "kill one"), "container not running");
	shell_ok(OCI "delete one");
	ck_assert_contains(shell_fails(1, OCI "state one"), "container one does not exist");
	assert_nothing_left();
}

TEST(exec_joins_with_a_user_of_its_own)
{
	bundle_make("sleep 30", PLAIN);
	test_write_file("process.json", "{ \"args\": [\"sh\", \"-c\", \"echo $A $PWD $(id -u)\"],"
					"\"cwd\": \"/tmp\", \"env\": [\"A=b\", \"PATH=/bin\"],"
					"\"user\": { \"uid\": 12 } }");
	shell_ok(OCI "run --detach one");
	ck_assert_output("b /tmp 12\n", OCI "exec --process process.json one");
	ck_assert_output("in\nc 3\n4\n", "echo in | " OCI "exec -e A=c -u 3 one "
					 "sh -c 'cat; echo $A $(id -u); exit 4'; echo $?");
	ck_assert_contains(shell_fails(255, OCI "exec one absent"), "executable file not found");
	shell_ok(OCI "exec --detach --pid-file pid one sleep 31 && kill -KILL $(cat pid)");
	await("! " OCI "ps one | grep -q 'sleep 31'");
	shell_ok(OCI "delete --force one");
	assert_nothing_left();
}

TEST(a_signal_to_the_pid_of_an_exec_reaches_its_command)
{
	bundle_make("sleep 30", PLAIN);
	shell_ok(OCI "run --detach one && mkfifo said");
	for (int round = 0; round < 10; round++) {
		shell_fails(3, OCI "exec --pid-file pid one sh -c 'trap \"exit 3\" TERM; echo up; "
				   "sleep 31 & wait' >said & read word <said; read pid <pid; "
				   "kill $pid; wait $!");
	}
	shell_ok(OCI "delete --force one");
}

TEST(a_kill_between_create_and_start_leaves_nothing_behind)
{
	const char *const kills[] = { OCI "kill one KILL", OCI "kill one",
				      "kill -KILL $(cat pid)" };

	bundle_make("touch /tmp/ran", PLAIN);
	for (size_t i = 0; i < sizeof(kills) / sizeof(*kills); i++) {
		shell_ok(OCI "create --pid-file pid one && %s", kills[i]);
		await(STATUS_OF("one") " | grep -q stopped");
		ck_assert_contains(shell_fails(1, OCI "start one"),
				   "cannot start container one: it is stopped, not created");
		shell_ok(OCI "delete one");
	}
	await_no_process();
	assert_nothing_left();
	ck_assert_errno(access("root/tmp/ran", F_OK), ENOENT);
}

TEST(delete_clears_up_after_a_create_that_was_killed)
{
	bundle_make("true", PLAIN);
	for (int delay = 1; delay <= 12; delay++)
		shell_ok("timeout --foreground -s KILL 0.%03d " OCI "create one; " OCI
			 "delete --force one",
			 delay);
	await_no_process();
	assert_nothing_left();
}

/* The next to connect to it waits. */
static void make_full_socket(const char *path)
{
	struct sockaddr_un address = { AF_UNIX, "" };
	const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const int first = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	ck_assert_ok(bind(listener, (struct sockaddr *)&address, sizeof(address)));
	ck_assert_ok(listen(listener, 0));
	ck_assert_ok(connect(first, (struct sockaddr *)&address, sizeof(address)));
}

TEST(delete_ends_what_a_killed_create_has_left_waiting)
{
	bundle_make("true", (struct bundle){ .process = "\"terminal\": true" });
	make_full_socket("console");
	shell_ok(OCI "create --console-socket console one >/dev/null 2>&1 & "
		     "until [ -S state/one/control ]; do sleep 0.02; done; kill -KILL $!");
	shell_ok(OCI "delete --force one");
	await_no_process();
	assert_nothing_left();
}

TEST(a_bad_bundle_is_named_and_leaves_nothing_behind)
{
	static const struct {
		struct bundle bundle;
		const char *error;
	} cases[] = {
		{ { .top = "oops" }, "config.json:6: not valid JSON" },
		{ { .top = "\"ociVersion\": \"2.0\"" }, "ociVersion is 2.0" },
		{ { .top = "\"root\": { \"path\": \"no\" }" }, "/no: No such file or directory" },
		{ { .top = "\"process\": 3" }, "process must be an object" },
		{ { .top = "\"annotations\": { \"turret.policy\": \"--secret-file A=/etc/a\" }" },
		  "the annotation turret.policy: it takes --allow" },
		{ { .top = "\"annotations\": { \"turret.allow\": \"a\" }" }, "not turret.allow" },
		{ { .process = "\"args\": []" }, "process.args names no command" },
		{ { .process = "\"args\": [\"absent\"]" }, "executable file not found in $PATH" },
		{ { .process = "\"args\": [\"/script\"]" }, "'/script': Permission denied" },
		{ { .process = "\"cwd\": \"/script\"" }, "cannot enter /script" },
		{ { .process = "\"user\": { \"uid\": -1 }" }, "process.user.uid must be a whole" },
		{ { .process = "\"terminal\": true" }, "needs --console-socket" },
		{ { .mounts = BIND("absent", "/a", "") }, "absent on /a: No such file" },
		{ { .mounts = BIND(".", "/script", "") }, "cannot mount on /script: Not a dir" },
		{ { .mounts = "{ \"destination\": \"/a\", \"type\": \"nfs\" }" }, "of type 'nfs'" },
		{ { .linux_part = "\"namespaces\": [{ \"type\": \"user\" }]" },
		  "'user' namespace" },
		{ { .linux_part =
			    "\"namespaces\": [{ \"type\": \"network\", \"path\": \"/no\" }]" },
		  "cannot join the network namespace /no" },
		{ { .linux_part = "\"cgroupsPath\": \"/a/../..\"" }, "without '..'" },
	};

	ck_assert_contains(shell_fails(1, OCI "create one"), "config.json: No such file");
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		bundle_make("true", cases[i].bundle);
		ck_assert_contains(shell_fails(1, OCI "create one"), cases[i].error);
		ck_assert_output("", "ls -A state 2>&- || true");
	}
	bundle_make("true", PLAIN);
	ck_assert_contains(shell_fails(1, OCI "create --pid-file no/pid one"),
			   "the pid file no/pid");
	ck_assert_contains(shell_fails(1, OCI "create ../one"), "is no container id");
	ck_assert_contains(shell_fails(1, OCI "create --nonsense one"),
			   "unknown option '--nonsense'");
	assert_nothing_left();
}

TEST(what_is_not_honoured_is_logged)
{
	bundle_make("true",
		    (struct bundle){
			    .process = "\"apparmorProfile\": \"some\", \"selinuxLabel\": \"\"",
			    .mounts = "{ \"destination\": \"/a\", \"type\": \"tmpfs\","
				      "  \"options\": [\"size=1m\"] }",
			    .linux_part = "\"seccomp\": { \"defaultAction\": \"SCMP_ACT_LOG\" }",
			    .top = "\"later\": 1" });
	ck_assert_str_eq(shell_fails(0, "turret-oci --root state run one"),
			 "turret-oci: warning: not honoured: size=1m on /a, later, "
			 "process.apparmorProfile, linux.seccomp\n");
	ck_assert_str_eq(shell_fails(0, OCI "--log-format json run one"), "");
	shell_fails(1, OCI "--log-format json start one");
	ck_assert_output("warning not honoured: size=1m on /a\nerror container one does not exis\n",
			 "python3 -c 'import json\nfor line in map(json.loads, open(\"log\")): "
			 "print(line[\"level\"], line[\"msg\"][:27])'");
}

#define HOOK(stage, script)                                                                        \
	"\"" stage "\": [{ \"path\": \"/bin/sh\", \"timeout\": 1, \"env\": [\"STAGE=" stage "\"]," \
	"\"args\": [\"sh\", \"-c\", \"" script "\"] }]"
#define NOTE "echo $STAGE $(grep -o 'status[^,]*' | tr -dc a-z:) >>hooks"

TEST(hooks_run_in_their_order_with_the_state)
{
	bundle_make("true",
		    (struct bundle){ .top = "\"hooks\": {" HOOK("poststop", NOTE) ","	    //
				     HOOK("poststart", NOTE) "," HOOK("prestart", NOTE) "," //
				     HOOK("createContainer", NOTE) ","			    //
				     HOOK("createRuntime", NOTE) "}" });
	shell_ok(OCI "run one");
	ck_assert_file("hooks", "prestart status:creating\ncreateRuntime status:creating\n"
				"createContainer status:creating\npoststart status:running\n"
				"poststop status:stopped\n");

	bundle_make("true", (struct bundle){ .top = "\"hooks\": {" //
					     HOOK("createRuntime", "echo no way; exit 3") "}" });
	ck_assert_contains(shell_fails(1, OCI "create one"),
			   "the createRuntime hook /bin/sh ended with status 3: no way");
	bundle_make("true",
		    (struct bundle){ .top = "\"hooks\": {" HOOK("prestart", "sleep 9") "}" });
	ck_assert_contains(shell_fails(1, OCI "create one"), "did not end within 1 s");
	assert_nothing_left();
}

TEST(limits_hold_without_a_cgroup)
{
	bundle_make("dd if=/dev/zero of=/dev/null bs=200M count=500; echo $?; "
		    "for i in 1 2 3 4 5 6; do sleep 9 & done",
		    (struct bundle){ .linux_part = "\"resources\": { \"pids\": { \"limit\": 4 },"
						   "\"memory\": { \"limit\": 67108864 } }" });

	const struct shell_result run = shell(OCI "run one");

	ck_assert_str_eq(run.out, "137\n");
	ck_assert_contains(run.err, "can't fork");
}

TEST(the_state_of_a_later_release_is_left_alone)
{
	shell_ok("mkdir -p state/one && echo '{ \"version\": 2 }' >state/one/state.json");
	ck_assert_contains(shell_fails(1, OCI "delete --force one"), "made by a later Turret");
	test_write_file(
		"state/one/state.json",
		"{\"version\":1,\"status\":\"running\",\"pid\":1,\"birth\":-5,"
		"\"bundle\":\"/b\",\"rootfs\":\"/b/r\",\"created\":\"2026-01-01T00:00:00Z\"}");
	ck_assert_output("ID   PID      STATUS    BUNDLE\none  0        stopped   /b\n",
			 OCI "list");
	shell_ok(OCI "delete one");
	assert_nothing_left();
}

TEST(features_lists_what_is_supported)
{
	ck_assert_output("1.0.0 True False\n",
			 OCI "features | python3 -c 'import json, sys; f = json.load(sys.stdin); "
			     "print(f[\"ociVersionMin\"], \"rro\" in f[\"mountOptions\"], "
			     "f[\"linux\"][\"seccomp\"][\"enabled\"])'");
}

TEST_UNLESS(the_cgroup_is_made_updated_and_removed, apart_obstacle)
{
	bundle_make("sleep 30",
		    (struct bundle){ .linux_part = "\"cgroupsPath\": \"/box\", \"resources\": {"
						   "\"memory\": { \"limit\": 67108864 } }" });
	scripts_unpack();
	test_write_file("steps",
			"set -e; cd=/sys/fs/cgroup/memory/box file=memory.limit_in_bytes\n"
			"[ -d /sys/fs/cgroup/memory ] || cd=/sys/fs/cgroup/box file=memory.max\n" //
			OCI "run -d --pid-file pid one; grep -cx $(cat pid) $cd/cgroup.procs\n"
			"cat $cd/$file; echo '{\"memory\": {\"limit\": 134217728}}' | " //
			OCI "update --resources - one; cat $cd/$file\n"			//
			OCI "delete -f one; find /sys/fs/cgroup -name box");
	ck_assert_output("1\n67108864\n134217728\n", "sh apart.sh sh steps");
}
