/* The host's resolver at work, in namespaces whose only name server is that of servers.py. */
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "tests/e2e/gateway/fixture.h"

#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS)
#define LOW_PORTS  "/proc/sys/net/ipv4/ip_unprivileged_port_start"

static bool can_isolate(void)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(unshare(NAMESPACES) || access(LOW_PORTS, W_OK) ||
		      mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	return waitpid(pid, &status, 0) == pid && !status;
}

static void replace_file(const char *name, const char *text)
{
	const char *own = test_format("../%s", name);

	test_write_file(own, text);
	ck_assert_ok(mount(own, test_format("/etc/%s", name), NULL, MS_BIND, NULL));
}

static void isolate(void)
{
	const char *uids = test_format("%1$u %1$u 1", geteuid());
	const char *gids = test_format("%1$u %1$u 1", getegid());
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	ck_assert_ok(unshare(NAMESPACES));
	test_write_file("/proc/self/setgroups", "deny");
	test_write_file("/proc/self/uid_map", uids);
	test_write_file("/proc/self/gid_map", gids);
	test_write_file(LOW_PORTS, "0");
	ck_assert_ok(ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback));
	replace_file("resolv.conf", "nameserver 127.0.0.1\nsearch .\n");
	replace_file("nsswitch.conf", "hosts: dns\n");
	servers_start();
}

TEST_IF(only_allowed_names_are_looked_up, can_isolate())
{
	isolate();

	const char *hints = net_expect(0, "no such name\nEACCES\nEACCES\nEHOSTUNREACH\n",
				       "box --allow '*.c.test':$RAW $CLIENT reach d.test:$RAW "
				       "port.c.test:1 www.c.test:$RAW missing.c.test:$RAW");

	ck_assert_contains(hints, "its address is loopback");
	ck_assert_contains(hints, "turret: cannot resolve missing.c.test");
	ck_assert_output("query missing.c.test\nquery www.c.test\n", "sort -u ../log");
}

/* The name has ::1 too, where nobody listens. */
TEST_IF(each_address_is_tried_and_a_slow_name_delays_no_other, can_isolate())
{
	isolate();
	net_expect(0, "connected\n",
		   "box --allow '*.c.test':$RAW --allow 127.0.0.0/8:$RAW --allow [::1]:$RAW "
		   "$CLIENT reach_beside silent.c.test www.c.test $RAW");
}
