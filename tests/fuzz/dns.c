/* tests/fuzz/dns.c - queries to the box's name server, over UDP and over TCP.
 * An input is a byte for the transport, one for the host side's verdicts, and pieces to send. */
#include <arpa/nameser.h>
#include <netinet/in.h>

#include "base/box_network.h"
#include "netstack/dns_packet.h"
#include "tests/fuzz/kernel.h"

#define HEADER(records) "\x12\x34\1\0\0\1\0\0\0\0\0" records
#define QUESTION	"\3WwW\4test\0\0\1\0\1"
#define EDNS		"\0\0\x29\4\xd0\0\0\0\0\0\0"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

enum { BY_UDP, BY_TCP, NO_TRANSPORT };

static void seed(void)
{
	fuzz_add_literal("\x80\0" HEADER("\1") QUESTION EDNS);
	fuzz_add_literal("\0\0" HEADER("\1") QUESTION EDNS PIECE_END HEADER("\0") QUESTION);
	fuzz_add_literal("\0\1" HEADER("\0") "\1a\x09localhost\0\0\x1c\0\1");
	fuzz_add_literal("\0\0" HEADER("\0") "\0011\0010\0010\003127\7in-addr\4arpa\0\0\x0c\0\1");
	fuzz_add_literal("\1\0\0\x1a" HEADER("\0") PIECE_END QUESTION "\0\x1a" HEADER("\0")
				 QUESTION);
}

static void check_datagram_reply(struct input query, const uint8_t *reply, long length)
{
	fuzz_require(length >= NS_HFIXEDSZ && length <= DNS_REPLY_BYTES);
	fuzz_require(query.left >= NS_HFIXEDSZ && !memcmp(reply, query.at, NS_INT16SZ));
	fuzz_require(reply[2] & 0x80);
}

/* Far quicker than a box. Only a name of these characters is ever asked about. */
static void parse_alone(struct input packet)
{
	struct dns_query query;
	struct dns_answer answer = { .code = dns_parse(packet.at, packet.left, &query) };
	uint8_t reply[DNS_REPLY_BYTES];

	if (answer.code < 0)
		return;
	if (answer.code == ns_r_noerror && query.name[0]) {
		fuzz_require(!query.name[strspn(query.name, NAME_CHARACTERS)]);
		answer.type = ns_t_ptr;
		dns_answer_name(&answer, query.name);
	}
	check_datagram_reply(packet, reply, (long)dns_format(&query, &answer, true, reply));
}

static void ask_server(struct input *input, bool stream, struct input verdict)
{
	const struct sockaddr_in server = { AF_INET, htons(NS_DEFAULTPORT),
					    .sin_addr = { htonl(BOX_ROUTER) } };
	struct context *context = kernel_start();
	long fd = guest_call(context, socket, AF_INET, stream ? SOCK_STREAM : SOCK_DGRAM);

	fuzz_require(!guest_call(context, connect, fd, guest_value(server), sizeof(server)));
	while (input->left) {
		struct input piece = input_piece(input);
		size_t length = min(piece.left, 32 * KIB);

		guest_call(context, sendto, fd, guest_bytes(piece.at, length), length,
			   MSG_DONTWAIT | MSG_NOSIGNAL);
		kernel_play_host(&(struct input){ verdict.at, verdict.left });

		uint64_t reply = guest_room(KIB);
		long got = guest_call(context, recvfrom, fd, reply, KIB, MSG_DONTWAIT);

		if (!stream && got >= 0)
			check_datagram_reply(piece, guest_pointer(reply), got);
	}
	kernel_stop();
}

static void run(struct input *input)
{
	uint8_t transport = input_byte(input);
	struct input verdict = input_cut(input, 1);

	if (transport < NO_TRANSPORT)
		ask_server(input, transport == BY_TCP, verdict);
	else
		parse_alone(*input);
}

const struct fuzz_target fuzz_dns = { "dns", kernel_prepare, seed, run };
