/* The test plays the sentry, to a real broker and gateway. */
#include "host/network/broker.h"

#include <sys/wait.h>

#include "base/alloc.h"
#include "base/message.h"
#include "tests/harness/test.h"

static struct network network;
static struct link sentry;

static void start(const char *allowed)
{
	static struct boot boot;
	struct message offer;
	struct rule rule;
	int channel[2];

	ck_assert_ptr_nonnull(freopen("stderr", "w", stderr));
	ck_assert(rule_parse(allowed, &rule));
	network_add_rule(&network, &rule);
	ck_assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel));
	broker_prepare(&network, &boot);
	broker_start(channel[0]);
	broker_link_wanted();
	ck_assert_ok(message_receive(channel[1], &offer, &sentry.fd, false));
}

static bool serve(int timeout)
{
	struct pollfd fds[BROKER_POLL_COUNT];

	broker_before_poll(fds);
	ck_assert_ok(poll(fds, BROKER_POLL_COUNT, timeout));
	return broker_after_poll(fds);
}

/* Returns the answer's errno. */
static int ask(enum link_type type, const char *name, uint16_t port)
{
	static uint64_t id;
	struct link_message message = { .type = type, .id = ++id, .to.port = port };
	scoped_fd int fd = -1;

	memcpy(message.to.name, name, min(strlen(name), sizeof(message.to.name)));
	link_send(&sentry, &message, -1);
	while (link_receive(&sentry, &message, &fd) || message.id != id)
		ck_assert(serve(-1));
	return message.error;
}

static const char *finish(void)
{
	link_close(&sentry);
	broker_finish();
	return test_read_file("stderr");
}

static uint16_t listen_on_loopback(void)
{
	struct sockaddr_in at = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = ck_assert_ok(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

	ck_assert_ok(bind(fd, (struct sockaddr *)&at, sizeof(at)));
	ck_assert_ok(listen(fd, 1));
	ck_assert_ok(getsockname(fd, (struct sockaddr *)&at, &(socklen_t){ sizeof(at) }));
	return ntohs(at.sin_port);
}

TEST(names_and_refusals_need_no_gateway)
{
	start("*.a.test");
	ck_assert_int_eq(ask(LINK_ASK_NAME, "X.a.test.", 0), 0);
	ck_assert_int_eq(ask(LINK_ASK_NAME, "b.test", 0), EACCES);
	ck_assert_int_eq(ask(LINK_ASK_NAME, "B.test", 0), EACCES);
	ck_assert_int_eq(ask(LINK_CONNECT, "x.a.test", 22), EACCES);
	ck_assert_int_eq(ask(LINK_CONNECT, "x.a.test", 0), ECONNREFUSED);
	ck_assert_int_eq(ask(LINK_ASK_NAME, "\033[2J.a.test", 0), EACCES);
	ck_assert_int_eq(ask(LINK_ASK_NAME, test_format("%0300d", 0), 0), EACCES);
	ck_assert_errno(waitpid(-1, NULL, WNOHANG), ECHILD);
	ck_assert_str_eq(finish(), "turret: refused b.test; --allow b.test would open it (add :PORT "
				   "for other than 80 and 443)\n"
				   "turret: refused x.a.test:22; --allow x.a.test:22 would open it\n");
}

TEST(hints_are_bounded)
{
	start("a.test");
	for (int i = 0; i < 1000; i++)
		ck_assert_int_eq(ask(LINK_ASK_NAME, test_format("n%d.test", i), 0), EACCES);

	const char *hints = finish();

	ck_assert_uint_lt(strlen(hints), 8 * KIB);
	ck_assert_contains(hints, "are not shown\n");
}

TEST(a_name_with_a_loopback_address_is_refused)
{
	uint16_t port = listen_on_loopback();

	start(test_format("localhost:%u", port));
	ck_assert_int_eq(ask(LINK_CONNECT, "localhost", port), EACCES);
	ck_assert_contains(finish(), "its address is loopback; --allow ");
}

TEST(unless_policy_names_the_address)
{
	uint16_t port = listen_on_loopback();
	struct target name = { "localhost", .port = port };

	network_allow(&network, &name);
	start(test_format("127.0.0.1:%u", port));
	ck_assert_int_eq(ask(LINK_CONNECT, "localhost", port), 0);
	ck_assert_str_eq(finish(), "");
}

TEST(a_sentry_that_never_reads_is_not_read)
{
	const struct link_message question = { .type = LINK_ASK_NAME, .to.name = "a.test" };
	int sent = 0;

	start("a.test");
	for (; !packet_send(sentry.fd, &question, sizeof(question), -1); sent++) {
		ck_assert(serve(0));
		ck_assert_int_lt(sent, 100000);
	}
	ck_assert_int_gt(sent, 0);
}

TEST(a_sentry_may_not_speak_for_the_host_side)
{
	start("a.test");
	link_send(&sentry, &(struct link_message){ .type = LINK_INCOMING }, -1);
	ck_assert(!serve(-1));
	link_send(&sentry, &(struct link_message){ .type = LINK_CONNECT, .id = LINK_ID_INCOMING }, -1);
	ck_assert(!serve(-1));
	ck_assert_ok(write(sentry.fd, "short", 5));
	ck_assert(!serve(-1));
}

TEST(no_proxy_leads_past_the_proxy)
{
	uint16_t port = listen_on_loopback();

	network_allow(&network, &(struct target){ "localhost", .port = port });
	text_printf(&network.https_proxy, "127.0.0.1:%u", listen_on_loopback());
	text_add_string(&network.no_proxy, "a.test,localhost");
	start(test_format("127.0.0.1:%u", port));
	ck_assert_int_eq(ask(LINK_CONNECT, "localhost", port), 0);
	ck_assert_str_eq(finish(), "");
}
