/* What becomes of a connection's bytes and of its end, also under load and when a peer fails. */
#include "tests/e2e/gateway/fixture.h"

#define GUEST "box --allow a.test:22 $CLIENT "

/* Runs the client until it is ready, and then `look`, with the line so far in $line and the pids in
 * $turret and $gateway. The client goes on when that ends. */
static const char *meanwhile(const char *client, const char *look)
{
	return test_format("mkfifo ../in ../out; "
			   "turret run --rm --lane off $ROUTES --allow a.test:22 $CLIENT %s <../in >../out & "
			   "turret=$!; exec 3>../in <../out; read line; "
			   "gateway=$(pgrep -P $turret turret-gateway); %s; exec 3>&-; cat; wait $turret",
			   client, look);
}

/* The sanitizers keep freed memory. */
#define FITS(mebibytes)                                                                         \
	"echo $line; ldd \"$(dirname \"$(command -v turret)\")/turret-gateway\" | grep -q asan || " \
	"awk '/VmHWM/ && $2 > " #mebibytes " * 1024' /proc/$gateway/status /proc/$turret/status"

TEST_ENGINES(bytes_and_half_closes_pass)
{
	servers_start();
	net_expect(0, "True\n100000\n", GUEST "echo && " GUEST "half_close");
}

TEST_ENGINES(the_last_bytes_of_a_box_arrive)
{
	servers_start();
	ck_assert_str_eq(net_expect(0, "", GUEST "write_and_exit"), "");
	servers_expect("count 3000000\n");
}

TEST_ENGINES(resets_pass_as_resets)
{
	servers_start();
	net_expect(0, "last words ECONNRESET\nTrue\n",
		   GUEST "server_resets && " GUEST "server_leaves && " GUEST "abort");
	servers_expect("count reset\n");
}

TEST_ENGINES(slow_peers_and_a_long_download_cost_little_memory)
{
	int mebibytes = test_is_full() ? 5120 : 200;

	servers_start();
	net_expect(0, test_format("%d.0 ready\n", mebibytes), "%s",
		   meanwhile(test_format("download %d", mebibytes), FITS(24)));
}

TEST_ENGINES(a_thousand_connections)
{
	servers_start();
	net_expect(0, "1000 ready\n", "%s", meanwhile("crowd 1000", FITS(64)));
}

TEST_ENGINES(a_killed_gateway_resets_and_is_replaced)
{
	servers_start();
	ck_assert_contains(net_expect(0, "ECONNRESET\nTrue\n100000\n", "%s",
				      meanwhile("outlive_gateway", "kill -9 $gateway")),
			   "turret: the gateway was killed by signal 9");
}

TEST_ENGINES(the_gateway_is_jailed_and_dies_with_turret)
{
	servers_start();
	net_expect(137, "0000000000000000\n1\n2\n", "%s",
		   meanwhile("idle", "awk '/^(CapPrm|NoNewPrivs|Seccomp):/ { print $2 }' /proc/$gateway/status; "
				     "[ $(stat -c %u /proc/$gateway/environ) = 0 ] || echo dumpable; "
				     "kill -9 $turret; while grep -qs 'State:.[^Z]' /proc/$gateway/status; do sleep 0.01; done"));
}
