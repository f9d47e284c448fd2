/* turret-oci in a network of the test's own, with and without a policy. See oci/peers.py. */
#include "tests/e2e/oci/fixture.h"

#define RUN_APART "sh apart.sh python3 peers.py env SSL_CERT_FILE=$PWD/site.pem sh steps"

/* The host's programs, for curl and Python, and an engine's resolv.conf. */
#define MOUNTS                                                                                   \
	"{ \"source\": \"/usr\", \"destination\": \"/usr\", \"options\": [\"rbind\", \"ro\"] }," \
	"{ \"source\": \"resolv.conf\", \"destination\": \"/etc/resolv.conf\", \"type\": \"bind\" }"
#define OWN_NETWORK "\"namespaces\": [{ \"type\": \"network\", \"path\": \"/proc/1/ns/net\" }]"
#define ENVIRONMENT "\"env\": [\"PATH=/bin:/usr/bin\", \"KEY=the-value-of-the-key\"]"

static void prepare(const char *script, const char *policy, const char *steps)
{
	const char *annotation =
		policy ? test_format("\"annotations\": { \"turret.policy\": \"%s\" }", policy)
		       : NULL;

	bundle_make(script, (struct bundle){ ENVIRONMENT, OWN_NETWORK, annotation, MOUNTS });
	shell_ok("ln -s usr/lib usr/lib64 root/ && echo nameserver 10.9.0.1 >resolv.conf");
	scripts_unpack();
	test_write_file("steps", steps);
}

TEST_UNLESS(tcp_udp_and_names_work_as_the_engine_set_them_up, apart_obstacle)
{
	prepare("wget -qO- any.test; nslookup -type=a other.test | grep -c Name:.other.test; "
		"wget -qO- 10.9.0.1:81 2>&1 | grep -o refused; python3 -c 'from socket import *\n"
		"udp = socket(type=SOCK_DGRAM); udp.connect((\"10.9.0.1\", 9)); udp.send(b\"x\")\n"
		"udp.recv(1)' 2>&1 | grep -o refused",
		NULL, OCI "run one");
	ck_assert_output("outside\n1\nrefused\nrefused\n", RUN_APART);
}

TEST_UNLESS(ports_are_held_in_the_network_while_a_guest_holds_them, apart_obstacle)
{
	prepare("python3 -uc 'from socket import *\n"
		"try: create_server((\"\", 8001))\n"
		"except OSError as error: print(error.strerror[:22])\n"
		"udp = socket(type=SOCK_DGRAM); udp.bind((\"\", 8000))\n"
		"tcp = create_server((\"\", 8000)); print(\"ready\")\n"
		"client, peer = tcp.accept(); tcp.close(); client.send(repr(peer).encode())\n"
		"data, peer = udp.recvfrom(9); udp.sendto(data.upper(), peer); client.recv(1)'",
		NULL,
		"python3 -c 'from socket import *; import subprocess as s\n"
		"taken = create_server((\"\", 8001))\n"
		"box = s.Popen(\"" OCI "run one\", shell=True, stdout=s.PIPE, text=True)\n"
		"print(box.stdout.readline() + box.stdout.readline(), end=\"\")\n"
		"tcp = create_connection((\"127.0.0.1\", 8000), 20, (\"10.9.0.1\", 4444))\n"
		"print(tcp.recv(99).decode(), socket().connect_ex((\"127.0.0.1\", 8000)))\n"
		"udp = socket(type=SOCK_DGRAM); udp.sendto(b\"hi\", (\"10.9.0.1\", 8000))\n"
		"print(udp.recv(9)); tcp.close(); print(box.wait())'");
	ck_assert_output("Address already in use\nready\n('10.9.0.1', 4444) 111\nb'HI'\n0\n",
			 RUN_APART);
}

TEST_UNLESS(an_annotation_turns_on_the_allowlist_secrets_and_the_record, apart_obstacle)
{
	prepare("exec 2>&1; echo $KEY | grep -c the-value; "
		"curl -sS -H \"Authorization: Bearer $KEY\" https://api.test; "
		"curl -s other.test; echo $?; curl -s 10.9.0.1:81; echo $?; "
		"python3 -c 'from socket import *\n"
		"socket(type=SOCK_DGRAM).sendto(b\"x\", (\"10.9.0.1\", 9))' 2>&1 | grep -o denied; "
		"touch /etc/resolv.conf",
		"--secret KEY@api.test --allow=10.9.0.1:443 --record",
		OCI
		"run one; grep -c of-the-key /var/log/turret/one.jsonl; "
		"grep -o '\"event\": *\"\\(secret\\|end\\)\"' /var/log/turret/one.jsonl | tr -d ' '");

	const struct shell_result run = shell(RUN_APART);

	ck_assert_str_eq(run.out, "0\nwith the key\n6\n7\ndenied\n"
				  "touch: /etc/resolv.conf: Read-only file system\n"
				  "0\n\"event\":\"secret\"\n\"event\":\"end\"\n");
	ck_assert_contains(run.err, "other.test");
}
