/* tests/e2e/gateway/fixture.h - servers on the host's loopback, and boxes that reach for them.
 * After servers_start(), a command of net() knows the ports $WEB, $TLS, $RAW, $PROXY, $DEAD and
 * $FREE of servers.py. Its `box` is `turret run --rm` with ports 80, 443, 22 and 9 of a.test and
 * b.test routed to the web, TLS, raw and dead ones. $CLIENT runs client.py. */
#pragma once

#include "tests/harness/shell.h"

/* Declares one test for each of the gateway's engines. */
#define TEST_ENGINES(name)            \
	static void name(void);       \
	TEST(name##_on_io_uring)      \
	{                             \
		name();               \
	}                             \
	TEST(name##_on_epoll)         \
	{                             \
		engine_epoll = true;  \
		name();               \
	}                             \
	static void name(void)

extern bool engine_epoll;

/* The servers' files are in the folder above the test's: log, cert.pem and www/. */
void servers_start(void);
/* Waits until the log has `text`. */
void servers_expect(const char *text);

/* Gives a command for shell() and its kin. */
#define net(...) net_command(test_format(__VA_ARGS__))
char *net_command(const char *command);

/* The command must exit with `status` and print exactly `out`. Gives its stderr. */
#define net_expect(status, expected, ...)                                                          \
	({                                                                                         \
		struct shell_result outcome = shell_expect(__FILE__, __LINE__, status, net(__VA_ARGS__)); \
		ck_assert_msg(!strcmp(outcome.out, expected), "stdout: %s\nstderr: %s", outcome.out, \
			      outcome.err);                                                        \
		outcome.err;                                                                       \
	})
