/* tests/fuzz/link.c - a fallen sentry's requests to the broker.
 * No gateway starts and nothing is dialled: the target is at both of the broker's links, and checks
 * that all which is passed on is what the policy allows. */
#include <arpa/inet.h>
#include <errno.h>

#include "base/message.h"
#include "host/network/broker.h"
#include "host/network/launch.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/wrap.h"

#define HOST_PORT 8080

static struct link sentry, gateway = { .fd = -1 };

WRAP(bool, gateway_launch, struct gateway *launched, const struct network *network)
{
	int ends[2];

	fuzz_require(!link_make_pair(ends));
	launched->pid = -1;
	launched->link.fd = ends[0];
	gateway.fd = ends[1];
	return true;
}

WRAP(int, gateway_end, struct gateway *ended, void (*take_last)(struct link_message *message))
{
	link_close(&ended->link);
	ended->pid = 0;
	return 0;
}

static void prepare(void)
{
	static const char *const rules[] = { "a.test", "*.b.test:22", "10.1.0.0/16", "no.b.test" };
	static struct network network;
	static struct boot boot;
	struct message offer;
	int channel[2];

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		struct rule rule;

		fuzz_require(rule_parse(rules[i], &rule));
		rule.deny = i == ARRAY_SIZE(rules) - 1;
		network_add_rule(&network, &rule);
	}
	network_add_host_port(&network, HOST_PORT);
	fuzz_require(!link_make_pair(channel));
	broker_prepare(&network, &boot);
	broker_start(channel[0]);
	broker_link_wanted();
	fuzz_require(!message_receive(channel[1], &offer, &sentry.fd, false));
}

/* The rules above, said again. */
static bool is_allowed(const struct target *to)
{
	static const uint8_t private_range[] = { [10] = 0xff, 0xff, 10, 1 };
	static const uint8_t by_nat64[] = { 0, 0x64, 0xff, 0x9b, [12] = 10, 1 };
	static const uint8_t by_6to4[] = { 0x20, 0x02, 10, 1 };
	static const uint8_t loopback[] = { [10] = 0xff, 0xff, 127 };
	const char *suffix =
		to->name + max(strlen(to->name), strlen(".b.test")) - strlen(".b.test");
	bool web = to->port == 80 || to->port == 443;

	if (!strcmp(to->name, "a.test"))
		return web;
	if (to->name[0])
		return to->port == 22 && suffix > to->name && !strcmp(suffix, ".b.test") &&
		       strcmp(to->name, "no.b.test") != 0;
	if (IN6_IS_ADDR_LOOPBACK(&to->address) || !memcmp(&to->address, loopback, sizeof(loopback)))
		return to->port == HOST_PORT;
	return web && (!memcmp(&to->address, private_range, sizeof(private_range)) ||
		       !memcmp(&to->address, by_nat64, sizeof(by_nat64)) ||
		       !memcmp(&to->address, by_6to4, sizeof(by_6to4)));
}

static void serve(void)
{
	struct pollfd fds[BROKER_POLL_COUNT];
	struct link_message message;
	int unwanted;

	for (broker_before_poll(fds); poll(fds, BROKER_POLL_COUNT, 0) > 0;
	     broker_before_poll(fds)) {
		/* A run would end here. Going on leaves nothing for the next input. */
		bool kept_protocol = broker_after_poll(fds);

		(void)kept_protocol;
		while (!link_receive(&sentry, &message, &unwanted))
			;
		while (gateway.fd >= 0 && !link_receive(&gateway, &message, &unwanted)) {
			fuzz_require(message.type == LINK_CLOSE ||
				     (message.type == LINK_CONNECT && is_allowed(&message.to)));
			message.type = message.type == LINK_CLOSE ? LINK_FINISHED : LINK_CONNECTED;
			link_send(&gateway, &message, -1);
		}
	}
}

/* Each piece is a type, an id, a port, an address and a name. */
static void run(struct input *input)
{
	while (input->left) {
		struct input piece = input_piece(input);
		struct link_message request = { .type = input_byte(&piece) };
		uint8_t id = input_byte(&piece);

		request.id = id % 8 | (id & 0x80 ? LINK_ID_INCOMING : 0);
		request.error = id & 8;
		request.to.port = input_value(&piece, uint16_t);
		request.to.address = input_value(&piece, struct in6_addr);
		input_fill(&piece, request.to.name, sizeof(request.to.name));
		link_send(&sentry, &request, -1);
		serve();
	}
	link_close(&gateway);
	serve();
}

#define IPV4(bytes) "\0\0\0\0\0\0\0\0\0\0\xff\xff" bytes
#define NONE	    IPV4("\0\0\0\0")

static void seed(void)
{
	fuzz_add_literal("\1\1\0\0" NONE "A.test." PIECE_END "\2\2\x50\0" NONE "a.test" PIECE_END
			 "\3\2");
	fuzz_add_literal("\2\1\x16\0" NONE "x.b.test" PIECE_END "\2\2\x16\0" NONE "no.b.test");
	fuzz_add_literal("\2\1\x50\0" IPV4("\x0a\1\2\3") PIECE_END
			 "\2\2\x90\x1f" IPV4("\x7f\0\0\1"));
	fuzz_add_literal("\4\0\x35\0" NONE "\x1b[2J");
}

const struct fuzz_target fuzz_link = { "link", prepare, seed, run };
