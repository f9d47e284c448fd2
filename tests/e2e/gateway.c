/* What the network's options open, and what they leave closed. */
#include "tests/e2e/gateway/fixture.h"

#define CURL "curl -sS --cacert cert.pem "

TEST(closed_by_default)
{
	servers_start();

	const char *hints = net_expect(0, "no such name\nno such name\nECONNREFUSED\n",
				       "box $CLIENT reach a.test:22 A.test:80 127.0.0.1:$RAW");

	ck_assert_str_eq(hints,
			 "turret: refused a.test; --allow a.test would open it (add :PORT for "
			 "other than 80 and 443)\n");
}

TEST_ENGINES(allow_opens_http_and_https)
{
	servers_start();
	ck_assert_str_eq(net_expect(0, "hello\nhello\nhello\n",
				    "cp ../cert.pem .; box --allow a.test " CURL
				    "a.test/page a.test/page https://a.test/page"),
			 "");
	net_expect(0, "hello\n",
		   "box --allow a.test --upstream-ca ../cert.pem curl -sS https://a.test/page");
}

TEST(node_fetches_without_proxy_settings)
{
	servers_start();
	net_expect(
		0, "hello\n",
		"box --allow a.test --upstream-ca ../cert.pem node -e "
		"'fetch(\"https://a.test/page\").then(r => r.text()).then(t => process.stdout.write(t))'");
}

TEST_IF(ssh_connects_without_proxy_settings, !access("/usr/bin/ssh", X_OK))
{
	servers_start();
	ck_assert_contains(net_expect(255, "", "box --allow a.test:22 ssh -v -F none a.test"),
			   "remote software version test");
}

TEST_IF(java_connects_without_proxy_settings, test_is_full() && !access("/usr/bin/javac", X_OK))
{
	servers_start();
	test_write_file(
		"Get.java",
		"class Get { public static void main(String[] urls) throws Exception {\n"
		"java.net.URI.create(urls[0]).toURL().openStream().transferTo(System.out); } }\n");
	net_expect(0, "hello\n", "box --allow a.test java Get.java http://a.test/page");
}

TEST_ENGINES(ports_wildcards_and_deny)
{
	servers_start();
	ck_assert_contains(net_expect(0, "EACCES\n", "box --allow a.test $CLIENT reach a.test:22"),
			   "turret: refused a.test:22; --allow a.test:22 would open it\n");
	ck_assert_str_eq(
		net_expect(
			0, "connected\nno such name\n",
			"box --deny b.test --allow '*.test:22' $CLIENT reach a.test:22 b.test:22"),
		"turret: refused b.test: --deny covers it\n");
	net_expect(0, "connected\nECONNREFUSED\nEACCES\n",
		   "box --allow-all --deny b.test:22 $CLIENT reach a.test:22 a.test:9 b.test:22");
	ck_assert_contains(net_expect(0, "EACCES\n",
				      "box --allow-all --deny 127.0.0.0/8 $CLIENT reach a.test:22"),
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
	ck_assert_contains(
		net_expect(35, "",
			   "cp ../cert.pem .; box --allow '*.test' " CURL
			   "--connect-to b.test:443:a.test:443 https://b.test/page"),
		"turret: refused a connection to a.test:443: its TLS hello is for b.test\n");
	ck_assert_contains(
		net_expect(
			0,
			"hello\nturret: refused a request to a.test:80: it is for the host 'b.test'\n",
			"box --allow a.test curl -sS a.test/page --next -H Host:b.test a.test/page"),
		"it is for the host 'b.test'");
	ck_assert_file("../log", "GET a.test /page None\n");
}

TEST_ENGINES(host_port_shows_one_port)
{
	servers_start();
	net_expect(
		0, "connected\nconnected\nECONNREFUSED\nECONNREFUSED\n",
		"box --host-port $RAW --host-port $DEAD $CLIENT reach 127.0.0.1:$RAW localhost:$RAW "
		"127.0.0.1:$DEAD 127.0.0.1:$WEB");
}

TEST_ENGINES(publish_shows_a_server)
{
	servers_start();
	net_expect(
		0, "from the box\nrefused\n",
		"mkfifo ../go; box --publish $FREE:3000 $CLIENT serve 3000 <../go | { exec 3>../go; read x; "
		"curl -sS 127.0.0.1:$FREE; echo >&3; cat; }; curl -s 127.0.0.1:$FREE || echo refused");
	net_expect(0, "reset\n",
		   "box --publish $FREE:3000 sh -c 'echo; read x' <../go | { exec 3>../go; read x; "
		   "curl -s 127.0.0.1:$FREE; case $? in 7|55|56) echo reset; esac; echo >&3; }");
	ck_assert_contains(net_expect(125, "", "box --publish $WEB:80 true"),
			   "Address already in use");
}

TEST_IF(a_browser_loads_a_published_page, test_is_full() && !access("/usr/bin/chromium", X_OK))
{
	servers_start();
	test_write_file("index.html", "<p id=p></p><script>fetch('word').then(r => r.text())"
				      ".then(t => p.textContent = t)</script>");
	test_write_file("word", "loaded");
	net_expect(
		0, "<p id=\"p\">loaded\n",
		"mkfifo ../go; box --publish $FREE:3000 sh -c 'python3 -um http.server 3000 & read x' <../go | "
		"{ exec 3>../go; read x; chromium %s --headless --disable-gpu --disable-quic --no-first-run "
		"--disable-background-networking --disable-component-update --disable-sync "
		"--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE localhost' --user-data-dir=../profile "
		"--virtual-time-budget=5000 --dump-dom http://localhost:$FREE/ | grep -o '<p id=\"p\">[a-z]*'; "
		"echo >&3; }",
		geteuid() ? "" : "--no-sandbox");
}

TEST_ENGINES(the_hosts_proxies_are_used)
{
	const char *run =
		"export HTTPS_PROXY=http://me:p%40ss@127.0.0.1:$PROXY http_proxy=127.0.0.1:$PROXY; "
		"turret run --rm --allow-all";

	servers_start();
	net_expect(0, "hello\nproxy\n",
		   "cp ../cert.pem .; %s " CURL "https://a.test/page a.test/page", run);
	servers_expect(
		"proxy CONNECT a.test:443 HTTP/1.1 Proxy-Authorization: Basic bWU6cEBzcw==\n");
	servers_expect("proxy GET http://a.test/page HTTP/1.1\n");
	ck_assert_contains(
		net_expect(0, "connected\nEACCES\n", "%s $CLIENT reach a.test:22 a.test:9", run),
		"answered with status 403 for a.test:9");
	ck_assert_contains(
		net_expect(
			0, "ECONNREFUSED\n",
			"HTTPS_PROXY=127.0.0.1:$DEAD turret run --rm --allow-all $CLIENT reach a.test:22"),
		"cannot reach the proxy 127.0.0.1:");
	net_expect(0, "", "%s sh -c '! env | grep -i proxy'", run);
}

TEST(a_preset_opens_a_mirror_on_localhost_with_its_password)
{
	servers_start();
	net_expect(0, "hello\n",
		   "export PIP_INDEX_URL=https://me:made-up-1234@localhost:$TLS; "
		   "box --allow @pypi --upstream-ca ../cert.pem "
		   "sh -c '! env | grep made-up && curl -sS $PIP_INDEX_URL/page'");
	servers_expect("/page Basic bWU6bWFkZS11cC0xMjM0\n");
}

TEST(a_damaged_authority_is_refused)
{
	servers_start();
	net_expect(0, "", "sed 's/$/\\r/' ../cert.pem >dos.pem; box --upstream-ca dos.pem true");
	ck_assert_contains(
		net_expect(125, "", "sed 3d ../cert.pem >bad.pem; box --upstream-ca bad.pem true"),
		"is damaged");
}

TEST(bad_options_are_explained)
{
	static const char *const cases[][2] = {
		{ "--allow https://a.test/x", "write --allow a.test:443" },
		{ "--allow '*'", "--allow-all" },
		{ "--allow a.test,b.test", "takes one NAME" },
		{ "--allow @gems", "only @apt, @crates" },
		{ "--deny --rm", "not '--rm'" },
		{ "--deny a.test:0", "--deny takes" },
		{ "--resolve a.test:80:127.0.0.1", "HOST:PORT=ADDRESS:PORT" },
		{ "--resolve a.test:80=b.test:80", "HOST:PORT=ADDRESS:PORT" },
		{ "--publish 80", "HOSTPORT:BOXPORT" },
		{ "--host-port 65536", "from 1 to 65535" },
		{ "--upstream-ca missing", "No such file" },
		{ "--upstream-ca /etc/passwd", "no PEM certificate" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		ck_assert_contains(shell_fails(125, "turret run %s -- true", cases[i][0]),
				   cases[i][1]);

	const char *message = shell_fails(
		125, "HTTPS_PROXY=socks5://me:secret@p.test turret run --allow a.test true");

	ck_assert_contains(message, "HTTPS_PROXY must be http://");
	ck_assert_ptr_null(strstr(message, "secret"));
	shell_ok("HTTPS_PROXY=socks5://p.test turret run --rm true");
	ck_assert_output("", "turret ls");
}
