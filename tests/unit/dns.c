/* DNS packets, with glibc's resolver as the other side, and the table of made-up addresses. */
#include <resolv.h>

#include "netstack/address.h"
#include "netstack/dns_packet.h"
#include "netstack/names.h"
#include "tests/harness/test.h"

#define HEADER(records) "\x12\x34\1\0\0\1\0\0\0\0\0" records
#define QUESTION	"\3WwW\4test\0\0\1\0\1"
#define EDNS(version)	"\0\0\x29\4\xd0\0" version "\0\0\0\0"

#define parse(literal) parse_bytes(literal, sizeof(literal) - 1)

static struct dns_query query;

/* Reading past the end would fault. */
static int parse_bytes(const void *bytes, size_t length)
{
	static uint8_t *page;

	if (!page)
		page = test_before_bad_pointer(PAGE_BYTES);
	return dns_parse(memcpy(page + PAGE_BYTES - length, bytes, length), length, &query);
}

static int parse_name(const char *name)
{
	uint8_t packet[NS_PACKETSZ];
	int length = res_mkquery(ns_o_query, name, ns_c_in, ns_t_a, NULL, 0, NULL, packet,
				 sizeof(packet));

	return parse_bytes(packet, ck_assert_ok(length));
}

static char *longest_name(void)
{
	char *name = memset(test_alloc(254), 'a', 253);

	name[63] = name[127] = name[191] = '.';
	return name;
}

TEST(a_name_is_read_in_lower_case)
{
	ck_assert_int_eq(parse(HEADER("\0") QUESTION), ns_r_noerror);
	ck_assert_str_eq(query.name, "www.test");
	ck_assert_int_eq(query.type, ns_t_a);
	ck_assert_int_eq(parse_name(longest_name()), ns_r_noerror);
	ck_assert_str_eq(query.name, longest_name());
}

TEST(a_name_that_no_host_has_is_empty)
{
	const char *names[] = { ".", "evil\\.allowed.test", "allowed.test\\000.evil", "a b",
				"*.test" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ck_assert_int_eq(parse_name(names[i]), ns_r_noerror);
		ck_assert_str_eq(query.name, "");
	}
}

TEST(malformed_queries_are_refused)
{
	const char whole[] = HEADER("\1") QUESTION EDNS("\0");
	uint8_t endless[400] = HEADER("\0");

	for (size_t length = 0; length < sizeof(whole) - 1; length++)
		ck_assert_int_eq(parse_bytes(whole, length),
				 length < NS_HFIXEDSZ ? -1 : ns_r_formerr);
	memset(endless + NS_HFIXEDSZ, 1, 300);
	ck_assert_int_eq(parse_bytes(endless, sizeof(endless)), ns_r_formerr);
	ck_assert_int_eq(parse(HEADER("\0") "\xc0\x0c\0\1\0\1"), ns_r_formerr);
	ck_assert_int_eq(parse(HEADER("\2") QUESTION EDNS("\0") EDNS("\0")), ns_r_formerr);
	ck_assert_int_eq(parse(HEADER("\1") QUESTION EDNS("\1")), ns_r_badvers);
	ck_assert_int_eq(parse("\0\0\0\0\0\2\0\0\0\0\0\0" QUESTION QUESTION), ns_r_formerr);
	ck_assert_int_eq(parse("\0\0\x28\0\0\1\0\0\0\0\0\0" QUESTION), ns_r_notimpl);
	ck_assert_int_eq(parse("\0\0\x80\0\0\1\0\0\0\0\0\0" QUESTION), -1);
}

TEST(a_reply_keeps_the_question_as_it_was_spelled)
{
	const struct dns_answer answer = { .type = ns_t_a, .data = { 1, 2, 3, 4 }, .length = 4 };
	const char expected[] = "\x12\x34\x85\x80\0\1\0\1\0\0\0\1" QUESTION
				"\xc0\x0c\0\1\0\1\0\0\0\5\0\4\1\2\3\4" EDNS("\0");
	uint8_t reply[DNS_REPLY_BYTES];

	ck_assert_int_eq(parse(HEADER("\1") QUESTION EDNS("\0")), ns_r_noerror);
	ck_assert_uint_eq(dns_format(&query, &answer, true, reply), sizeof(expected) - 1);
	ck_assert_mem_eq(reply, expected, sizeof(expected) - 1);
}

TEST(damaged_queries_give_bounded_replies)
{
	const char whole[] = HEADER("\1") QUESTION EDNS("\0");
	struct dns_answer answer = { .type = ns_t_ptr };
	unsigned seed = 1, wrong = 0;

	dns_answer_name(&answer, longest_name());
	for (int round = 0; round < 50000; round++) {
		uint8_t packet[sizeof(whole)], reply[DNS_REPLY_BYTES];

		memcpy(packet, whole, sizeof(whole));
		for (int i = 0; i < 3; i++)
			packet[rand_r(&seed) % sizeof(packet)] = rand_r(&seed);
		answer.code = parse_bytes(packet, sizeof(packet));
		if (answer.code >= 0)
			wrong += dns_format(&query, &answer, true, reply) > NS_PACKETSZ ||
				 memcmp(reply, packet, 2) != 0;
	}
	ck_assert_uint_eq(wrong, 0);
}

TEST(reverse_names)
{
	uint32_t address = 0;

	ck_assert(dns_reverse_address("4.3.2.1.in-addr.arpa", &address));
	ck_assert_uint_eq(address, 0x01020304);
	ck_assert(!dns_reverse_address("3.2.1.in-addr.arpa", &address));
	ck_assert(!dns_reverse_address("4.3.2.1.in-addr.arpa.test", &address));
	ck_assert(!dns_reverse_address("444444444444444444.3.2.1.in-addr.arpa", &address));
}

TEST(the_name_used_longest_ago_is_forgotten)
{
	static struct name_table table;
	uint32_t used = names_address(&table, "used.test"),
		 idle = names_address(&table, "idle.test");
	struct in6_addr address = ip_from_v4(idle);
	struct target target;

	for (int i = 0; i < NAMES_MAX; i++) {
		char name[32];

		snprintf(name, sizeof(name), "%d.test", i);

		uint8_t last_byte = names_address(&table, name);

		if (last_byte == 0 || last_byte == 255 ||
		    names_address(&table, "used.test") != used)
			ck_abort_msg("after %s", name);
	}
	ck_assert_uint_eq(table.by_name.count, NAMES_MAX);
	ck_assert_int_eq(names_target(&table, &address, 80, &target), -EHOSTUNREACH);
	address = ip_from_v4(used);
	ck_assert_int_eq(names_target(&table, &address, 80, &target), 0);
	ck_assert_str_eq(target.name, "used.test");
}
