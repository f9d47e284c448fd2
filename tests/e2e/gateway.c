/* What the network's options open, and what they leave closed. */
#include "tests/e2e/gateway/fixture.h"

#define CURL "curl -sS --cacert cert.pem "

TEST(closed_by_default)
{
	servers_start();

	const char *hints = net_expect(0, "no such name\nno such name\nECONNREFUSED\n",
				       "box $CLIENT reach a.test:22 A.test:80 127.0.0.1:$RAW");

	ck_assert_str_eq(hints, "turret: refused a.test; --allow a.test would open it (add :PORT for "
				"other than 80 and 443)\n");
}

TEST_ENGINES(allow_opens_http_and_https)
{
	servers_start();
	ck_assert_str_eq(net_expect(0, "hello\nhello\nhello\n",
				    "cp ../cert.pem .; box --allow a.test " CURL
				    "a.test/page a.test/page https://a.test/page"),
			 "");
	net_expect(0, "hello\n", "box --allow a.test --upstream-ca ../cert.pem curl -sS https://a.test/page");
}

TEST_ENGINES(ports_wildcards_and_deny)
{
	servers_start();
	ck_assert_contains(net_expect(0, "EACCES\n", "box --allow a.test $CLIENT reach a.test:22"),
			   "turret: refused a.test:22; --allow a.test:22 would open it\n");
	ck_assert_str_eq(net_expect(0, "connected\nno such name\n",
				    "box --deny b.test --allow '*.test:22' $CLIENT reach a.test:22 b.test:22"),
			 "turret: refused b.test: --deny covers it\n");
	net_expect(0, "connected\nECONNREFUSED\nEACCES\n",
		   "box --allow-all --deny b.test:22 $CLIENT reach a.test:22 a.test:9 b.test:22");
	ck_assert_contains(net_expect(0, "EACCES\n", "box --allow-all --deny 127.0.0.0/8 $CLIENT reach a.test:22"),
			   "--deny covers its address 127.0.0.1");
}

/* The route keeps even a wrong verdict on this machine. */
TEST_ENGINES(an_address_must_be_named)
{
	const char *route = "--resolve 192.0.2.7:22=127.0.0.1:$RAW $CLIENT reach 192.0.2.7:22";

	servers_start();
	ck_assert_contains(net_expect(0, "EACCES\n", "box --allow-all %s", route),
			   "the address is reserved; --allow 192.0.2.7:22 would open it");
	net_expect(0, "connected\n", "box --allow 192.0.2.0/24:22 %s", route);
}

TEST_ENGINES(server_name_and_host_must_match)
{
	servers_start();
	ck_assert_contains(net_expect(35, "", "cp ../cert.pem .; box --allow '*.test' " CURL
					      "--connect-to b.test:443:a.test:443 https://b.test/page"),
			   "turret: refused a connection to a.test:443: its TLS hello is for b.test\n");
	ck_assert_contains(net_expect(0, "hello\nturret: refused a request to a.test:80: it is for the host 'b.test'\n",
				      "box --allow a.test curl -sS a.test/page --next -H Host:b.test a.test/page"),
			   "it is for the host 'b.test'");
	ck_assert_file("../log", "GET a.test /page\n");
}

TEST_ENGINES(host_port_shows_one_port)
{
	servers_start();
	net_expect(0, "connected\nconnected\nECONNREFUSED\nECONNREFUSED\n",
		   "box --host-port $RAW --host-port $DEAD $CLIENT reach 127.0.0.1:$RAW localhost:$RAW "
		   "127.0.0.1:$DEAD 127.0.0.1:$WEB");
}

TEST_ENGINES(publish_shows_a_server)
{
	servers_start();
	net_expect(0, "from the box\nrefused\n",
		   "mkfifo ../go; box --publish $FREE:3000 $CLIENT serve 3000 <../go | { exec 3>../go; read x; "
		   "curl -sS 127.0.0.1:$FREE; echo >&3; cat; }; curl -s 127.0.0.1:$FREE || echo refused");
	net_expect(0, "reset\n",
		   "box --publish $FREE:3000 sh -c 'echo; read x' <../go | { exec 3>../go; read x; "
		   "curl -s 127.0.0.1:$FREE; case $? in 7|55|56) echo reset; esac; echo >&3; }");
	ck_assert_contains(net_expect(125, "", "box --publish $WEB:80 true"), "Address already in use");
}

TEST_ENGINES(the_hosts_proxies_are_used)
{
	const char *run = "export HTTPS_PROXY=http://me:p%40ss@127.0.0.1:$PROXY http_proxy=127.0.0.1:$PROXY; "
			  "turret run --rm --allow-all";

	servers_start();
	net_expect(0, "hello\nproxy\n", "cp ../cert.pem .; %s " CURL "https://a.test/page a.test/page", run);
	servers_expect("proxy CONNECT a.test:443 HTTP/1.1 Proxy-Authorization: Basic bWU6cEBzcw==\n");
	servers_expect("proxy GET http://a.test/page HTTP/1.1\n");
	ck_assert_contains(net_expect(0, "connected\nEACCES\n", "%s $CLIENT reach a.test:22 a.test:9", run),
			   "answered with status 403 for a.test:9");
	ck_assert_contains(net_expect(0, "ECONNREFUSED\n",
				      "HTTPS_PROXY=127.0.0.1:$DEAD turret run --rm --allow-all $CLIENT reach a.test:22"),
			   "cannot reach the proxy 127.0.0.1:");
	net_expect(0, "", "%s sh -c '! env | grep -i proxy'", run);
}

TEST(bad_options_are_explained)
{
	static const char *const cases[][2] = {
		{ "--allow https://a.test/x", "write --allow a.test:443" },
		{ "--allow '*'", "--allow-all" },
		{ "--allow a.test,b.test", "takes one NAME" },
		{ "--allow @gems", "only @apt, @crates" },
		{ "--deny a.test:0", "--deny takes" },
		{ "--resolve a.test:80:127.0.0.1", "HOST:PORT=ADDRESS:PORT" },
		{ "--resolve a.test:80=b.test:80", "HOST:PORT=ADDRESS:PORT" },
		{ "--publish 80", "HOSTPORT:BOXPORT" },
		{ "--host-port 65536", "from 1 to 65535" },
		{ "--upstream-ca missing", "No such file" },
		{ "--upstream-ca /etc/passwd", "no PEM certificate" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		ck_assert_contains(shell_fails(125, "turret run %s -- true", cases[i][0]), cases[i][1]);

	const char *message = shell_fails(125, "HTTPS_PROXY=socks5://me:secret@p.test turret run --allow a.test true");

	ck_assert_contains(message, "HTTPS_PROXY must be http://");
	ck_assert_ptr_null(strstr(message, "secret"));
	shell_ok("HTTPS_PROXY=socks5://p.test turret run --rm true");
	ck_assert_output("", "turret ls");
}
