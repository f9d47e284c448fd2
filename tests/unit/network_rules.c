/* Addresses here are only ever parsed and judged. */
#include "host/gateway/proxy.h"
#include "base/alloc.h"
#include "base/base64.h"
#include "tests/harness/test.h"

static struct in6_addr address(const char *text)
{
	struct in6_addr result;

	ck_assert_msg(address_parse(text, &result), "%s", text);
	return result;
}

static struct target target(const char *text)
{
	struct target result;

	ck_assert_msg(target_parse(text, &result), "%s", text);
	return result;
}

static struct network network;

/* Words are rules; a leading - denies, and a leading + marks a mirror. */
static void set_rules(const char *words)
{
	char *rest = test_format("%s", words);

	network.rule_count = 0;
	for (char *word; (word = strsep(&rest, " ")) && *word;) {
		struct rule rule;

		ck_assert_msg(rule_parse(word + strspn(word, "+-"), &rule), "%s", word);
		rule.deny = *word == '-';
		rule.mirror = *word == '+';
		network_add_rule(&network, &rule);
	}
}

static enum verdict judge(const char *text)
{
	struct target to = target(text);

	return network_judge(&network, &to);
}

static enum verdict judge_at(const char *name, const char *text)
{
	struct target to = target(name);
	struct in6_addr at = address(text);

	return network_judge_address(&network, &to, &at);
}

TEST(kinds_of_addresses)
{
	/* clang-format off */
	static const char *const cases[][2] = {
		{ "public", "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
			    "128.0.0.0 169.253.255.255 172.15.255.255 172.32.0.0 192.169.0.0 "
			    "223.255.255.255 2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::" },
		{ "loopback", "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::1" },
		{ "private", "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 "
			     "198.19.0.1 fc00::1 fdff::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 "
			     "2002:c0a8:101::" },
		{ "link-local", "169.254.169.254 fe80::1 febf::1 ::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe" },
		{ "metadata", "100.100.100.200 168.63.129.16 fd00:ec2::254" },
		{ "unspecified", "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0" },
		{ "multicast", "224.0.0.1 239.255.255.255 ff02::1" },
		{ "reserved", "255.255.255.255 240.0.0.1 192.0.0.192 192.0.2.1 ::127.0.0.1 ::11.0.0.1 "
			      "::ffff:0:7f00:1 64:ff9b:1::a00:1 2001::1 2001:db8::1 100::1" },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *rest = test_format("%s", cases[i][1]);

		for (char *word; (word = strsep(&rest, " "));) {
			struct in6_addr at = address(word);
			const char *kind = address_kind(&at) ?: "public";

			ck_assert_msg(!strcmp(kind, cases[i][0]), "%s is %s", word, kind);
		}
	}
}

TEST(targets_have_one_spelling)
{
	static const char *const cases[][2] = {
		{ "A.Test.", "a.test" },	{ "a_b-1.test:65535", "a_b-1.test:65535" },
		{ "10.0.0.1:80", "10.0.0.1:80" }, { "[::FFFF:10.0.0.1]:1", "10.0.0.1:1" },
		{ "fd00:0::1", "[fd00::1]" },	{ "[fd00::1]:443", "[fd00::1]:443" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct target parsed = target(cases[i][0]);

		ck_assert_str_eq(test_format("%s", target_format(&parsed).text), cases[i][1]);
	}
}

TEST(malformed_rules)
{
	/* clang-format off */
	const char *const cases[] = {
		"", ".", "*", "*.", "a..test", ".a.test", "a.*.test", "*a.test", "*.10.0.0.1", "a.test:",
		"a.test:0", "a.test:65536", "a.test:+1", "a.test:80:80", "a.test/path", "a test",
		"a.test,b.test", "a.test\n", "u@a.test", "\xc3\xa9.test", "127.1", "0x7f000001",
		"2130706433", "010.0.0.1", "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/8:0", "fd00::/129",
		"[10.0.0.1]", "[", "[]", "[::1", "fe80::1%lo", test_format("%064d.test", 0),
		test_format("%0600d", 0),
	};
	/* clang-format on */
	struct rule rule;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ck_assert_msg(!rule_parse(cases[i], &rule), "'%s' is taken", cases[i]);
}

TEST(names_and_ports)
{
	ck_assert_int_eq(judge("a.test"), VERDICT_UNLISTED);
	set_rules("A.test *.b.test c.test:22");
	ck_assert_int_eq(judge("a.test:80"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("a.test:443"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("a.test:22"), VERDICT_UNLISTED);
	ck_assert_int_eq(judge("x.a.test:80"), VERDICT_UNLISTED);
	ck_assert_int_eq(judge("x.y.b.test:443"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("b.test:443"), VERDICT_UNLISTED);
	ck_assert_int_eq(judge("xb.test:443"), VERDICT_UNLISTED);
	ck_assert_int_eq(judge("c.test"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("c.test:22"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("c.test:443"), VERDICT_UNLISTED);
	ck_assert_int_eq(judge("[::]:80"), VERDICT_UNLISTED);
}

TEST(deny_wins_in_either_order)
{
	set_rules("-x.a.test *.a.test x.a.test:22 -y.a.test:80");
	ck_assert_int_eq(judge("x.a.test"), VERDICT_DENIED);
	ck_assert_int_eq(judge("x.a.test:22"), VERDICT_DENIED);
	ck_assert_int_eq(judge("y.a.test"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("y.a.test:80"), VERDICT_DENIED);
	ck_assert_int_eq(judge("y.a.test:443"), VERDICT_ALLOWED);
}

TEST(allow_all_is_for_public_addresses)
{
	network.allow_all = true;
	set_rules("-a.test -11.0.0.0/8 10.1.0.0/16:5432");
	ck_assert_int_eq(judge("b.test:9"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("a.test:9"), VERDICT_DENIED);
	ck_assert_int_eq(judge("12.0.0.1:9"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("11.0.0.1:9"), VERDICT_DENIED);
	ck_assert_int_eq(judge("[64:ff9b::11.0.0.1]:9"), VERDICT_DENIED);
	ck_assert_int_eq(judge("169.254.169.254:80"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge("127.0.0.1:80"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge("10.1.2.3:5432"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("10.1.2.3:80"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge_at("b.test:80", "192.168.0.1"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge_at("b.test:80", "11.2.3.4"), VERDICT_DENIED);
}

TEST(a_private_address_must_be_named)
{
	set_rules("a.test a.test:22 10.0.0.0/9 fd00::/8 ::/0:22");
	ck_assert_int_eq(judge_at("a.test:443", "12.0.0.1"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge_at("a.test:443", "10.127.0.1"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge_at("a.test:443", "10.128.0.1"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge_at("a.test:22", "10.0.0.1"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge_at("a.test:443", "fd12::1"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge_at("a.test:443", "::1"), VERDICT_NOT_PUBLIC);
}

TEST(a_mirror_may_be_private_but_no_cloud_service)
{
	set_rules("+m.test:443 *.test -10.9.0.0/16");
	ck_assert_int_eq(judge_at("m.test:443", "10.0.0.1"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge_at("m.test:443", "10.9.0.1"), VERDICT_DENIED);
	ck_assert_int_eq(judge_at("m.test:443", "169.254.169.254"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge_at("m.test:443", "fd00:ec2::254"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge_at("m.test:80", "10.0.0.1"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge_at("other.test:443", "10.0.0.1"), VERDICT_NOT_PUBLIC);
	ck_assert_int_eq(judge("10.0.0.1:443"), VERDICT_UNLISTED);
}

TEST(a_host_port_opens_only_itself)
{
	network_add_host_port(&network, 5432);
	set_rules("a.test:5432");
	ck_assert_int_eq(judge("127.0.0.1:5432"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("[::1]:5432"), VERDICT_ALLOWED);
	ck_assert_int_eq(judge("127.0.0.1:5433"), VERDICT_UNLISTED);
	ck_assert_int_eq(judge("10.0.0.1:5432"), VERDICT_UNLISTED);
	ck_assert_int_eq(judge_at("a.test:5432", "127.0.0.1"), VERDICT_NOT_PUBLIC);
}

static bool bypasses(const char *list, const char *text)
{
	struct target to = target(text);

	return no_proxy_covers(list, &to);
}

TEST(no_proxy)
{
	const char *list = "A.test, .b.test,*.c.test d.test:8443,,10.0.0.0/8,::1,what?";

	ck_assert(bypasses(list, "a.test:443") && bypasses(list, "x.a.test:22"));
	ck_assert(bypasses(list, "b.test:443") && bypasses(list, "x.c.test:443"));
	ck_assert(bypasses(list, "d.test:8443") && !bypasses(list, "d.test:443"));
	ck_assert(bypasses(list, "10.1.1.1:443") && bypasses(list, "[::1]:443"));
	ck_assert(!bypasses(list, "xa.test:443") && !bypasses(list, "11.0.0.1:443"));
	ck_assert(bypasses("*", "e.test:443") && !bypasses("", "e.test:443"));
}

TEST(urls)
{
	scoped_url struct url url = { 0 }, bare = { 0 };

	ck_assert(url_parse("HTTPS://me%40x:p@ss%2F@M.test:443/a/b?c", &url));
	ck_assert_str_eq(url.user, "me@x");
	ck_assert_str_eq(url.password, "p@ss/");

	scoped_free char *plain = url_format(&url), *basic = url_basic_credentials(&url);

	ck_assert_str_eq(plain, "https://m.test/a/b?c");
	ck_assert_str_eq(basic, "bWVAeDpwQHNzLw==");
	ck_assert(!url_parse("socks5://p.test", &bare) && !url_parse("http://", &bare));
	ck_assert(!url_parse("http://p.test/a\nb", &bare));
	ck_assert(url_parse("p.test:3128", &bare) && !bare.https && bare.target.port == 3128);
}

TEST(base64)
{
	static const char *const encoded[] = { "", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=" };
	scoped_text struct text rejected = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(encoded); i++) {
		scoped_text struct text there = { 0 }, back = { 0 };

		base64_encode(&there, "foobar", i);
		ck_assert_str_eq(text_string(&there), encoded[i]);
		ck_assert(base64_decode(&back, encoded[i]));
		ck_assert_str_eq(text_string(&back), test_format("%.*s", (int)i, "foobar"));
	}
	ck_assert(!base64_decode(&rejected, "Z") && !base64_decode(&rejected, "Zg=x"));
}
