/* `turret log` and `turret report`. */
#include "tests/e2e/record.h"

#define RUN	"turret run --lane off "
#define NO_TIME " | sed -E 's/[0-9.]+ m?s([],])/T\\1/; s/, [0-9-]+ [0-9:]+:/:/; /Unsupported/,$d'"

TEST(trouble_comes_first_and_then_the_tree)
{
	test_write_file("job", "echo x >.envrc\n(sh -c 'cat /etc/ssl/private/k; exit 0'; :)\n"
			       "exec sleep 0\n");
	shell_ok(RUN "true; " RUN "sh job");

	const char *log = shell_ok("turret log" NO_TIME);

	ck_assert_ptr_eq(strstr(log, "Held files\n  .envrc  ["), log);
	ck_assert_contains(log, "\n\nRun 2: sh job  [status 0 after T]\n"
				"  Failed commands\n"
				"    cat /etc/ssl/private/k  [status 1]\n"
				"  Refused\n"
				"    credential path /etc/ssl/private/k  [cat]\n"
				"  Processes\n"
				"    sh job  [replaced, T, 1 file event]\n"
				"    |- sh -c 'cat /etc/ssl/private/k; exit 0'  [status 0, T]\n"
				"    |  `- cat /etc/ssl/private/k  [status 1, T]\n"
				"    `- sleep 0  [status 0, T]\n"
				"  Files in the workspace\n"
				"    .envrc  [created]\n");
	ck_assert_contains(shell_ok("turret log"), "\nRun 1, ");
}

TEST(routine_work_does_not_bury_the_rest)
{
	shell_ok(
		"echo _authToken=made-up >.npmrc; " RUN
		"sh -c 'cat .npmrc; mkdir node_modules; cd node_modules; touch $(seq 30) ../mine'");

	const char *log = shell_ok("turret log");

	ck_assert_ptr_null(strstr(log, "Refused"));
	ck_assert_contains(log, "  Files read without their secrets\n");
	ck_assert_contains(log,
			   "\n    node_modules/  [30 file events; created]\n    mine  [created]\n");
}

/* The second folder is made only after an idle spell, and is seen while the box still waits. */
TEST(a_busy_box_can_be_read_and_followed)
{
	const char *out = shell_ok(
		RUN
		"mkdir earlier; mkfifo ../in ../out; " RUN
		"sh -c 'mkdir one; echo; read x; mkdir two; read x; mkdir three' <../in >../out & "
		"exec 3>../in; read x <../out; turret log --follow >../followed 3>&- & "
		"until grep -q /one ../followed; do sleep 0.02; done; turret log; sleep 0.3; echo >&3; "
		"until grep -q /two ../followed; do sleep 0.02; done; echo >&3; wait");
	const char *followed = test_read_file("../followed");

	ck_assert_contains(out, "[running]\n");
	ck_assert_contains(followed, "/three (folder)\n");
	ck_assert_contains(followed, " end         status 0 after ");
	ck_assert_ptr_null(strstr(followed, "earlier"));
}

TEST(odd_lines_are_survived_and_a_later_version_is_refused)
{
	test_write_file("../odd",
			"[]\n{\"event\":\"exit\",\"pid\":7,\"signal\":-1,\"time\":1e300}\n"
			"{\"event\":\"exec\",\"pid\":7,\"parent\":7,\"args\":[1,null]}\n"
			"{\"event\":\"exec\",\"pid\":7,\"args\":7,\"time\":-1e300}\n"
			"{\"event\":\"renamed\"}\n{\"event\":\"flood\"}\n{\"event\":\"close\"}\n"
			"{\"event\":\"limit\"}\n{\"event\":\"secret\"}\n{\"event\":\"new\"}\n");
	shell_ok(RUN "true; cat ../odd | tee -a " RECORD_PATH);
	ck_assert_contains(shell_ok("turret log"), ": (unknown)  [cut off]\n");
	shell_ok("turret log --follow && turret report -o ../page.html");
	shell_ok("echo '{\"event\":\"run\",\"version\":2}' | tee -a " RECORD_PATH);
	ck_assert_contains(shell_fails(125, "turret log"), "newer Turret");
}

TEST(guest_text_stays_text_in_the_page)
{
	test_write_file("../check.py",
			"import html.parser, sys\n"
			"class Page(html.parser.HTMLParser):\n"
			"  def handle_starttag(self, tag, attributes):\n"
			"    assert tag not in ('img', 'script', 'a', 'link'), tag\n"
			"    assert not any(key.startswith('on') for key, _ in attributes)\n"
			"  def handle_data(self, data): print(data)\n"
			"Page().feed(open(sys.argv[1], encoding='utf-8').read())\n");
	run_python("evil = b'\"\\' onclick=x><img src=x>&amp;\\xff\\x1b\\xe2\\x80\\xae'\n"
		   "os.mkdir(evil); os.chdir(evil)\n"
		   "open('.envrc', 'wb').write(b'</span></pre><script>x</script>\\x1b\\xff\\n')\n"
		   "open('binary', 'wb').write(bytes(9)); os.access(b'/run/secrets/' + evil, 0)\n"
		   "os.spawnv(os.P_WAIT, '/bin/false', [evil, evil])\n");

	const char *text =
		shell_ok("turret report -o ../page.html && python3 -IS ../check.py ../page.html");
	const char *page = test_read_file("../page.html");
	const char *const parts[] = {
		"Summary\n",
		"Timeline\n",
		"Process tree\n",
		"Network\n",
		"Held and flagged files\n",
		"\n+</span></pre><script>x</script>\\x1b\\xff\n",
		"\ncredential path /run/secrets/\"' onclick=x><img src=x>&amp;\\xff\\x1b\\xe2\\x80\\xae\n",
	};

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
		ck_assert_msg(strstr(text, parts[i]), "the page lacks %s", parts[i]);
	ck_assert(strstr(page, "Content-Security-Policy\" content=\"default-src 'none';"));
	ck_assert(!strchr(page, '\x1b'));
}

TEST(report_says_what_is_wrong)
{
	ck_assert_contains(shell_fails(125, "turret report"), "turret report -o report.html");
	ck_assert_contains(shell_fails(125, "turret report -o page.html"), "nothing has run");
	ck_assert_contains(shell_fails(125, RUN "true; turret report -o no/page.html"),
			   "cannot write no/page.html: No such file");
	ck_assert_contains(shell_fails(125, "turret log >/dev/full"), "No space left");
}
