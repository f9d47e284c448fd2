/* A box's own network, as servers, resolvers and tools see it. */
#include "tests/harness/shell.h"
#include "tests/syscalls/inet.h"

#define ALLOW "--allow allowed.test --resolve allowed.test:80=127.0.0.1:%d"

/* No request is sent before all are connected, and the servers answer none before all have come. */
static const char hundred_clients[] =
	"import socket, sys\n"
	"port = int(sys.stdin.readline())\n"
	"clients = [socket.create_connection(('localhost', port)) for _ in range(100)]\n"
	"for i, c in enumerate(clients): c.sendall(b'GET /%d HTTP/1.0\\r\\n\\r\\n' % i)\n"
	"print(sum(c.makefile('rb').read().endswith(b'\\n' + b'/%d' % i * 20000)\n"
	"          for i, c in enumerate(clients)))\n";

static void check_server(const char *command)
{
	test_write_file("clients.py", hundred_clients);
	ck_assert_output("100\n", "turret run --rm -- sh -c '%s | python3 clients.py'", command);
}

/* Runs a script with allowed.test leading to a listener of this test, which is returned. */
static int start_with_allowed_name(const char *script, pid_t *child)
{
	int listener = listening_on("127.0.0.1", 8);
	char *command =
		test_format("exec turret run --rm " ALLOW " -- python3 script.py >../out 2>&1",
			    port_of(listener));

	test_write_file("script.py", script);
	*child = in_child(!execle("/bin/sh", "sh", "-c", command, NULL, shell_environment()));
	return listener;
}

static char *with_allowed_name(const char *command)
{
	return shell_ok("turret run --rm " ALLOW " -- sh -c %s",
			port_of(bound_to("127.0.0.1", SOCK_STREAM)), shell_quote(command));
}

TEST(a_python_server_answers_a_hundred_clients_at_once)
{
	test_write_file("server.py", "import http.server, threading\n"
				     "everyone = threading.Barrier(100)\n"
				     "class Handler(http.server.BaseHTTPRequestHandler):\n"
				     "    def do_GET(self):\n"
				     "        everyone.wait()\n"
				     "        self.send_response_only(200)\n"
				     "        self.end_headers()\n"
				     "        self.wfile.write(self.path.encode() * 20000)\n"
				     "server = http.server.ThreadingHTTPServer(('', 0), Handler)\n"
				     "server.daemon_threads = False\n"
				     "print(server.server_port, flush=True)\n"
				     "for _ in range(100): server.handle_request()\n");
	check_server("python3 server.py");
}

TEST(a_node_server_answers_a_hundred_clients_at_once)
{
	test_write_file(
		"server.js",
		"const waiting = [];\n"
		"const server = require('http').createServer((request, response) => {\n"
		"  if (waiting.push(() => response.end(request.url.repeat(20000))) < 100) return;\n"
		"  waiting.forEach(answer => answer());\n"
		"  require('net').Server.prototype.close.call(server);\n"
		"}).listen(0, () => console.log(String(server.address().port)));\n");
	check_server("node server.js");
}

TEST(two_boxes_listen_on_one_port)
{
	test_write_file("server.py",
			"import socket, sys\n"
			"listener = socket.create_server(('', 3000))\n"
			"print(flush=True)\n"
			"sys.stdin.readline()\n"
			"socket.create_connection(('localhost', 3000)).send(sys.argv[1].encode())\n"
			"print(listener.accept()[0].recv(9).decode(), file=sys.stderr)\n");
	/* Each goes on only once the other listens. */
	ck_assert_output("one\ntwo\n",
			 "mkfifo ../back;"
			 "turret run --rm -- python3 server.py one <../back 2>../one |"
			 "turret run --rm -- python3 server.py two >../back 2>../two;"
			 "cat ../one ../two");
}

TEST(the_hosts_sockets_are_out_of_reach)
{
	char *abstract = test_format("@turret-test-%d", getpid());
	int stream = listening_on("127.0.0.1", 1), datagram = bound_to("127.0.0.1", SOCK_DGRAM);
	int by_path = make_listener(SOCK_STREAM, "host.sock", 1);
	int by_name = make_listener(SOCK_STREAM, abstract, 1);

	test_write_file(
		"client.py",
		test_format("from socket import *\n"
			    "for family, kind, to in [(AF_INET, SOCK_STREAM, ('127.0.0.1', %d)),\n"
			    "        (AF_INET, SOCK_DGRAM, ('127.0.0.1', %d)),\n"
			    "        (AF_UNIX, SOCK_STREAM, 'host.sock'),\n"
			    "        (AF_UNIX, SOCK_STREAM, '\\0%s')]:\n"
			    "    s = socket(family, kind)\n"
			    "    try: s.connect(to); s.send(b'x'); s.recv(1)\n"
			    "    except ConnectionRefusedError: print('refused')\n",
			    port_of(stream), port_of(datagram), abstract + 1));
	ck_assert_output("refused\nrefused\nrefused\nrefused\n",
			 "turret run --rm python3 client.py");
	ck_assert_int_eq(events_of(stream) | events_of(by_path) | events_of(by_name), 0);
	ck_assert_int_eq(events_of(datagram), POLLOUT);
}

TEST(datagrams_for_others_stay_in_the_box)
{
	test_write_file(
		"group.py",
		"from socket import *\n"
		"member, sender = socket(type=SOCK_DGRAM), socket(type=SOCK_DGRAM)\n"
		"member.bind(('', 0))\n"
		"group = ('239.1.2.3', member.getsockname()[1])\n"
		"sender.sendto(b'early', group)\n"
		"member.setsockopt(SOL_IP, IP_ADD_MEMBERSHIP, inet_aton(group[0]) + bytes(4))\n"
		"sender.sendto(b'joined', group)\n"
		"print(member.recv(9))\n"
		"sender.connect(('allowed.test', 80))\n"
		"try: sender.send(b'x')\n"
		"except PermissionError: print('refused from', sender.getsockname()[0])\n");
	ck_assert_str_eq(with_allowed_name("python3 group.py"),
			 "b'joined'\nrefused from 192.0.0.2\n");
}

TEST(tools_show_interfaces_routes_and_listeners)
{
	test_write_file(
		"show",
		"PATH=$PATH:/usr/sbin:/sbin\n"
		"{ ip -brief addr; ip route; ip route get 192.0.0.5 | head -n 1\n"
		"  ip link set lo down 2>&1; ls /sys/class/net\n"
		"  python3 -c \"import os, socket; s = socket.create_server(('', 3000), backlog=7)\n"
		"os.system('ss -Htln 2>&1')\"; } | sed 's/  */ /g; s/ $//'\n");
	ck_assert_output("lo UNKNOWN 127.0.0.1/8 ::1/128\n"
			 "eth0 UP 192.0.0.2/29 fd74:7572:7274::2/64\n"
			 "default via 192.0.0.1 dev eth0\n"
			 "192.0.0.0/29 dev eth0 proto kernel scope link src 192.0.0.2\n"
			 "192.0.0.5 dev eth0 src 192.0.0.2\n"
			 "RTNETLINK answers: Operation not permitted\n"
			 "eth0\nlo\n"
			 "LISTEN 0 7 0.0.0.0:3000 0.0.0.0:*\n",
			 "turret run --rm sh show");
}

TEST(glibc_resolves_over_udp_and_tcp)
{
	test_write_file(
		"resolve.py",
		"from socket import *\n"
		"for name in 'localhost', 'app.localhost', gethostname(), 'Allowed.Test.', 'other.test':\n"
		"    try: print(*sorted(a[4][0] for a in\n"
		"        getaddrinfo(name, 80, type=SOCK_STREAM, flags=AI_ADDRCONFIG)))\n"
		"    except gaierror as error: print(error.errno == EAI_NONAME)\n"
		"print(gethostbyaddr('28.128.0.1')[0])\n");

	const char *expected =
		"127.0.0.1\n127.0.0.1 ::1\n192.0.0.2\n28.128.0.1\nTrue\nallowed.test\n";

	ck_assert_str_eq(with_allowed_name("python3 resolve.py"), expected);
	ck_assert_str_eq(with_allowed_name("RES_OPTIONS='use-vc edns0' python3 resolve.py"),
			 expected);
	ck_assert_output("nameserver 192.0.0.1\n", "turret run --rm cat /etc/resolv.conf");
}

TEST(c_ares_resolves)
{
	test_write_file("resolve.js",
			"const dns = require('dns').promises;\n"
			"Promise.all([dns.resolve4('allowed.test'), dns.resolve6('allowed.test'),\n"
			"             dns.resolve4('other.test')].map(p => p.catch(e => e.code)))\n"
			"  .then(results => console.log(results.join()));\n");
	ck_assert_str_eq(with_allowed_name("node resolve.js"), "28.128.0.1,ENODATA,ENOTFOUND\n");
}

TEST_DEFINE(go_resolves, "go_resolves_and_lists_interfaces", 240, test_is_full())
{
	test_write_file("main.go", "package main\n"
				   "import (\"fmt\"; \"net\")\n"
				   "func main() {\n"
				   "  fmt.Println(net.LookupHost(\"allowed.test\"))\n"
				   "  _, err := net.LookupHost(\"other.test\")\n"
				   "  fmt.Println(err.(*net.DNSError).IsNotFound)\n"
				   "  all, _ := net.Interfaces()\n"
				   "  addresses, _ := all[1].Addrs()\n"
				   "  fmt.Println(all[1].Name, addresses)\n"
				   "}\n");
	shell_ok("CGO_ENABLED=0 go build -o resolve main.go");
	ck_assert_str_eq(with_allowed_name("./resolve"),
			 "[28.128.0.1] <nil>\ntrue\neth0 [192.0.0.2/29 fd74:7572:7274::2/64]\n");
}

TEST(the_name_server_outlasts_nonsense)
{
	test_write_file(
		"client.py",
		"import random, socket\n"
		"random.seed(1)\n"
		"server = ('192.0.0.1', 53)\n"
		"query = b'\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\7allowed\\4test\\0\\0\\1\\0\\1'\n"
		"framed = bytes([0, len(query)]) + query\n"
		"for size in range(200):\n"
		"    socket.socket(type=socket.SOCK_DGRAM).sendto(random.randbytes(size), server)\n"
		"    socket.create_connection(server).send(framed + random.randbytes(size))\n"
		"s = socket.create_connection(server)\n"
		"for byte in framed * 3: s.send(bytes([byte]))\n"
		"s.shutdown(socket.SHUT_WR)\n"
		"print(s.makefile('rb').read().count(bytes([28, 128, 0, 1])))\n");
	ck_assert_str_eq(with_allowed_name("python3 client.py"), "3\n");
}

TEST(a_connection_to_the_outside_ends_as_its_peer_ended_it)
{
	pid_t child;
	int listener = start_with_allowed_name(
		"import socket\n"
		"s = socket.create_connection(('allowed.test', 80))\n"
		"print(s.getsockname()[0], s.getpeername(), s.recv(4, socket.MSG_PEEK | socket.MSG_WAITALL))\n"
		"print(s.makefile().read())\n"
		"s.sendall(b'GET / HTTP/1.0\\r\\nHost: allowed.test\\r\\n\\r\\n')\n"
		"s = socket.create_connection(('allowed.test', 80))\n"
		"s.sendall(b'GET / HTTP/1.0\\r\\nHost: allowed.test\\r\\n\\r\\n')\n"
		"try: s.recv(1)\n"
		"except ConnectionResetError: print('reset')\n",
		&child);

	await(listener, POLLIN);

	int first = ck_assert_ok(accept(listener, NULL, NULL));

	ck_assert(put(first, "greeting"));
	ck_assert_ok(shutdown(first, SHUT_WR));
	ck_assert_contains(test_read_fd(first, NULL), "Host: allowed.test");

	int second = ck_assert_ok(accept(listener, NULL, NULL));

	await(second, POLLIN);
	close_with_reset(second);
	ck_assert_exits(child, 0);
	ck_assert_file("../out", "192.0.0.2 ('28.128.0.1', 80) b'gree'\ngreeting\nreset\n");
}
