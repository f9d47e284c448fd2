#include "netstack/dns_packet.h"

#include <arpa/inet.h>
#include <byteswap.h>
#include <string.h>

enum {
	FLAG_REPLY = 0x8000,
	FLAG_OPCODE = 0x7800,
	FLAG_AUTHORITATIVE = 0x0400,
	FLAG_TRUNCATED = 0x0200,
	FLAG_RECURSE = 0x0100,
	FLAG_CAN_RECURSE = 0x0080,
};

/* Short, since policy may change while a box runs. */
#define LIFETIME_SECONDS 5
#define EDNS_ROOM	 1232
#define EDNS_BYTES	 (1 + NS_RRFIXEDSZ)
#define RECORD_BYTES	 (NS_INT16SZ + NS_RRFIXEDSZ)

_Static_assert(NS_HFIXEDSZ + NS_QFIXEDSZ + RECORD_BYTES + 2 * NS_MAXCDNAME + EDNS_BYTES <=
		       DNS_REPLY_BYTES,
	       "any reply fits");

/* Once it has run past the end, it gives zeroes. */
struct reader {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static void skip(struct reader *reader, size_t length)
{
	reader->failed |= length > reader->left;
	length = min(length, reader->left);
	reader->at += length;
	reader->left -= length;
}

static uint8_t read_8(struct reader *reader)
{
	uint8_t byte = reader->left ? *reader->at : 0;

	skip(reader, 1);
	return byte;
}

static uint16_t read_16(struct reader *reader)
{
	uint16_t high = read_8(reader);

	return high << 8 | read_8(reader);
}

/* 0 for a byte that no host's name has. */
static char host_character(uint8_t byte)
{
	if (byte >= 'A' && byte <= 'Z')
		return (char)(byte - 'A' + 'a');
	if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' ||
	    byte == '_')
		return (char)byte;
	return 0;
}

/* The first name of a packet has nothing to point back to, so a pointer is malformed. */
static bool read_name(struct reader *reader, char name[NS_MAXCDNAME])
{
	size_t used = 0;

	for (size_t label; (label = read_8(reader));) {
		if (label > NS_MAXLABEL || used + label + 2 > NS_MAXCDNAME)
			return false;
		while (label--)
			name[used++] = host_character(read_8(reader));
		name[used++] = '.';
	}
	name[used && !memchr(name, 0, used) ? used - 1 : 0] = '\0';
	return !reader->failed;
}

static void skip_name(struct reader *reader)
{
	size_t label;

	while ((label = read_8(reader)) && label <= NS_MAXLABEL)
		skip(reader, label);
	if (label >= NS_CMPRSFLGS)
		skip(reader, 1);
	else if (label)
		reader->failed = true;
}

static int read_records(struct reader *reader, unsigned count, struct dns_query *query)
{
	uint8_t version = 0;

	for (; count && !reader->failed; count--) {
		skip_name(reader);

		bool edns = read_16(reader) == ns_t_opt;

		if (edns && query->extended)
			return ns_r_formerr;
		query->extended |= edns;
		skip(reader, 3);
		version |= read_8(reader) * edns;
		skip(reader, 2);
		skip(reader, read_16(reader));
	}
	if (reader->failed)
		return ns_r_formerr;
	return version ? ns_r_badvers : ns_r_noerror;
}

int dns_parse(const uint8_t *packet, size_t length, struct dns_query *query)
{
	struct reader reader = { packet, length, false };
	unsigned records = 0;

	*query = (struct dns_query){ .id = read_16(&reader) };
	query->flags = read_16(&reader);

	unsigned questions = read_16(&reader);

	for (int section = ns_s_an; section < ns_s_max; section++)
		records += read_16(&reader);
	if (reader.failed || query->flags & FLAG_REPLY)
		return -1;
	if (query->flags & FLAG_OPCODE)
		return ns_r_notimpl;
	if (questions != 1 || !read_name(&reader, query->name))
		return ns_r_formerr;
	query->type = read_16(&reader);
	query->class = read_16(&reader);
	if (reader.failed)
		return ns_r_formerr;
	query->question_length = reader.at - (packet + NS_HFIXEDSZ);
	memcpy(query->question, packet + NS_HFIXEDSZ, query->question_length);
	return read_records(&reader, records, query);
}

static uint8_t *put_16(uint8_t *at, unsigned value)
{
	at[0] = value >> 8;
	at[1] = value;
	return at + 2;
}

size_t dns_format(const struct dns_query *query, const struct dns_answer *answer, bool datagram,
		  uint8_t reply[DNS_REPLY_BYTES])
{
	size_t needed = NS_HFIXEDSZ + query->question_length + RECORD_BYTES + answer->length;
	bool truncated = datagram && answer->type && needed + EDNS_BYTES > NS_PACKETSZ;
	bool answered = answer->type && !truncated;
	uint8_t *at = put_16(reply, query->id);

	at = put_16(at, FLAG_REPLY | FLAG_AUTHORITATIVE | FLAG_CAN_RECURSE |
				(query->flags & (FLAG_OPCODE | FLAG_RECURSE)) |
				(truncated ? FLAG_TRUNCATED : 0) | (answer->code & 0xf));
	at = put_16(at, query->question_length > 0);
	at = put_16(at, answered);
	at = put_16(at, 0);
	at = put_16(at, query->extended);
	at = mempcpy(at, query->question, query->question_length);
	if (answered) {
		at = put_16(at, NS_CMPRSFLGS << 8 | NS_HFIXEDSZ); /* the question's name */
		at = put_16(at, answer->type);
		at = put_16(at, ns_c_in);
		at = put_16(put_16(at, 0), LIFETIME_SECONDS);
		at = put_16(at, answer->length);
		at = mempcpy(at, answer->data, answer->length);
	}
	if (query->extended) {
		*at++ = 0;
		at = put_16(at, ns_t_opt);
		at = put_16(at, EDNS_ROOM);
		at = put_16(at, answer->code >> 4 << 8); /* the rest of the code, and version 0 */
		at = put_16(put_16(at, 0), 0);		 /* no flags, no options */
	}
	return at - reply;
}

void dns_answer_name(struct dns_answer *answer, const char *name)
{
	uint8_t *at = answer->data;

	while (*name) {
		size_t label = strcspn(name, ".");

		*at++ = label;
		at = mempcpy(at, name, label);
		name += label + (name[label] == '.');
	}
	*at++ = 0;
	answer->length = at - answer->data;
}

bool dns_reverse_address(const char *name, uint32_t *address)
{
	const char *suffix = strstr(name, ".in-addr.arpa");
	char dotted[INET_ADDRSTRLEN] = "";
	struct in_addr reversed;

	if (!suffix || suffix[strlen(".in-addr.arpa")] || suffix - name >= INET_ADDRSTRLEN)
		return false;
	memcpy(dotted, name, suffix - name);
	if (inet_pton(AF_INET, dotted, &reversed) != 1)
		return false;
	*address = bswap_32(ntohl(reversed.s_addr));
	return true;
}
