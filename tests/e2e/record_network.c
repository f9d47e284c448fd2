/* Connections and secrets in the record. */
#include "tests/e2e/gateway/fixture.h"
#include "tests/e2e/record.h"

#define RUN   "turret run --lane off $ROUTES "
#define TOKEN "made-up-4Hd8Kq1Zt6Wm3Yb9Xc2"

TEST_ENGINES(connections_have_their_bytes_also_at_the_end_of_a_run)
{
	servers_start();
	test_write_file("script.py", "import socket\n"
				     "try: socket.create_connection(('a.test', 9))\n"
				     "except OSError: pass\n"
				     "peer = socket.create_connection(('a.test', 80))\n"
				     "peer.sendall(b'GET /page HTTP/1.0\\r\\nHost: a.test\\r\\n\\r\\n')\n"
				     "print(len(peer.makefile('rb').read()), end='', flush=True)\n"
				     "import os; os._exit(0)\n");

	const char *received =
		shell_ok("%s", net(RUN "--allow a.test --allow a.test:9 python3 -IS script.py"));

	ck_assert_recorded("connect close refused",
			   test_format("connect 1 out a.test 9 ECONNREFUSED\nconnect 2 out a.test 80\n"
				       "close 2 out a.test 80 36 %s\n",
				       received));
	ck_assert_contains(shell_ok("turret log"), "    a.test:80  [1 connection, sent 36 B, received ");
}

TEST(refusals_by_the_broker_and_by_the_gateway)
{
	servers_start();
	shell_ok("%s", net(RUN "--allow a.test $CLIENT reach a.test:22 b.test:80; " RUN
			   "--allow a.test curl -s -H 'Host: b.test' a.test; " RUN
			   "--allow a.test python3 -IS -c 'import socket; "
			   "socket.socket(type=socket.SOCK_DGRAM).sendto(b\"x\", (\"a.test\", 9))'; true"));

	const char *lines = recorded("refused");

	ck_assert_contains(lines, "refused a.test 22 tcp no rule allows it\n"
				  "refused b.test dns no rule allows it\n");
	ck_assert_contains(lines, "refused a.test 80 tcp refused a request to a.test:80: ");
	ck_assert_contains(lines, "refused a.test 9 udp only TCP leaves a box\n");
}

TEST(each_use_of_a_secret_and_never_its_value)
{
	servers_start();
	shell_ok("%s", net("KEY=" TOKEN " " RUN "--upstream-ca ../cert.pem --secret KEY@a.test/page "
			   "sh -c 'curl -s -H \"Authorization: Bearer $KEY\" "
			   "https://a.test/page https://a.test/page https://a.test/other'"));
	ck_assert_recorded("secret", "secret KEY a.test 443\nsecret KEY a.test 443\n");
	ck_assert_contains(recorded("refused"), "tcp kept KEY out of a GET to a.test:443: ");
	ck_assert_contains(shell_ok("turret log"), "    KEY for a.test:443  [2 times]\n");
	shell_fails(1, "grep -r " TOKEN " \"$XDG_STATE_HOME\"");
}
