/* The sentry's end of the link, with this test as the host side. */
#include "netstack/uplink.h"

#include <poll.h>

#include "base/message.h"
#include "tests/harness/test.h"

struct question {
	struct exchange exchange;
	int answers, error;
};

static const struct target somewhere = { .name = "name.test" };
static int times_wanted;

static void want(void)
{
	times_wanted++;
}

static struct uplink uplink = { .link.fd = -1, .want = want };

static void on_answer(struct exchange *exchange, const struct link_message *message, int *fd)
{
	struct question *question = container_of(exchange, struct question, exchange);

	question->answers++;
	question->error = message->error;
	uplink_end(&uplink, exchange);
}

static int ask(struct question *question)
{
	*question = (struct question){ .exchange.answer = on_answer };
	return uplink_begin(&uplink, &question->exchange, LINK_ASK_NAME, &somewhere);
}

/* Returns the host side's end. */
static int attach(void)
{
	int ends[2];

	loop_init();
	ck_assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends));
	uplink_attach(&uplink, ends[0]);
	return ends[1];
}

TEST(questions_wait_for_the_link_and_get_their_own_answers)
{
	struct question first, second;
	struct link_message message;
	int fd;

	ck_assert_int_eq(times_wanted, 0);
	ck_assert_int_eq(ask(&first) | ask(&second), 0);
	ck_assert_int_eq(times_wanted, 1);

	int host = attach();

	for (int i = 0; i < 2; i++)
		ck_assert_ok(packet_receive(host, &message, sizeof(message), &fd, false));
	message.type = LINK_NAME_ANSWER;
	message.error = EACCES;
	for (int i = 0; i < 2; i++)
		ck_assert_ok(packet_send(host, &message, sizeof(message), -1));
	uplink.watch.ready(&uplink.watch, POLLIN);
	ck_assert_int_eq(first.answers, 0);
	ck_assert_int_eq(second.answers, 1);
	ck_assert_int_eq(second.error, EACCES);
}

TEST(a_stalled_link_is_bounded_and_a_broken_one_fails_all)
{
	static struct question questions[4 * LINK_CONNECTIONS_MAX];
	int host = attach(), error = 0;
	size_t asked = 0, failed = 0;

	while (asked < ARRAY_SIZE(questions) && !(error = ask(&questions[asked])))
		asked++;
	ck_assert_int_eq(error, -ENOBUFS);
	close(host);
	uplink.watch.ready(&uplink.watch, POLLHUP);
	for (size_t i = 0; i < asked; i++)
		failed += questions[i].answers == 1 && questions[i].error == ENETDOWN;
	ck_assert_uint_eq(failed, asked);
	ck_assert_int_eq(ask(&questions[0]), -ENETDOWN);
}
