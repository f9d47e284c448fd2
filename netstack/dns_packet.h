/* netstack/dns_packet.h - reads DNS queries and writes replies, after RFC 1035 and RFC 6891.
 * Pure functions. A query is hostile. */
#pragma once

#include <arpa/nameser.h>

#include "base/util.h"

/* Holds the longest question, one record with the longest name, and the EDNS record. */
#define DNS_REPLY_BYTES 576

struct dns_query {
	uint16_t id, flags;
	uint16_t type, class;
	bool extended; /* it has an EDNS record */
	/* The question as it came, whose letter case a reply must keep. Empty if malformed. */
	uint8_t question[NS_MAXCDNAME + NS_QFIXEDSZ];
	size_t question_length;
	/* In lower case, without the last dot. Empty unless all of it could be a host's name. */
	char name[NS_MAXCDNAME];
};

struct dns_answer {
	int code;      /* ns_r_* */
	uint16_t type; /* of the one record, or 0 for none */
	uint8_t data[NS_MAXCDNAME];
	size_t length;
};

/* Returns ns_r_noerror, the code to refuse the query with, or -1 if it deserves no reply. */
int dns_parse(const uint8_t *packet, size_t length, struct dns_query *query);
/* Returns the length. With `datagram`, an answer is left out that the client has no room for. */
size_t dns_format(const struct dns_query *query, const struct dns_answer *answer, bool datagram,
		  uint8_t reply[DNS_REPLY_BYTES]);
/* Makes a name that dns_parse() gave the answer's data. */
void dns_answer_name(struct dns_answer *answer, const char *name);
/* Reads "d.c.b.a.in-addr.arpa" as an address in host order. */
bool dns_reverse_address(const char *name, uint32_t *address);
