#include <string.h>

#include "base/screen/mask.h"
#include "tests/harness/test.h"

#define CONFIG "[credential \"https://a.test\"]\n\thelper = madeup-helper-name\n[user]\n"

static struct text text_of(const char *string)
{
	struct text text = { 0 };

	text_add_string(&text, string);
	return text;
}

static char *masked(enum mask mask, const char *string)
{
	scoped_text struct text text = text_of(string);

	mask_text(mask, &text);
	ck_assert_uint_eq(strlen(text.bytes), strlen(string));
	return test_format("%s", text.bytes);
}

TEST(secrets_go_in_every_spelling)
{
	static const struct {
		enum mask mask;
		const char *text;
	} cases[] = {
		{ MASK_GIT, "[Credential] Helper=madeup" },
		{ MASK_GIT, "\xef\xbb\xbf[credential]\r\nhelper = a \\\r\n madeup\r\n" },
		{ MASK_GIT, "[url \"https://madeup@a.test/\"]\ninsteadOf = b\n" },
		{ MASK_GIT, "[remote \"a\"]\n#url = \"ssh://a:made@up:madeup@a.test\"\n" },
		{ MASK_GIT, "[sendemail]\nsmtpPass = madeup\n" },
		{ MASK_SETTINGS, "//secret.test/:_password = \"madeup\"" },
		{ MASK_SETTINGS, "; _auth=madeup\n" },
		{ MASK_SETTINGS, "  npmAuthToken: madeup\n" },
		{ MASK_SETTINGS, "\"//a.test/:_authToken\" \"madeup\"\n" },
		{ MASK_SETTINGS, "registry=https://a:madeup@a.test/\n" },
		{ MASK_URLS, "https://a.test/t/ab-madeup-01234567890123456789/channel" },
		{ MASK_VALUES, "export A=\"one\nmadeup=\n\"\n# B=madeup" },
		{ MASK_ALL, "madeup" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ck_assert_msg(!strstr(masked(cases[i].mask, cases[i].text), "madeup"), "in %s",
			      cases[i].text);
}

TEST(the_rest_stays)
{
	const char *config = "[remote \"a\"]\nurl = ssh://git@a.test/b\n[user]\nsigningkey = A\n";
	const char *npmrc = "always-auth=true\n# a token goes here\n_authToken=${T}\n";
	const char *script = "#!/bin/sh\nset -e\n[ -f a ]\ntoken=1\n";

	ck_assert_str_eq(masked(MASK_GIT, config), config);
	ck_assert_str_eq(masked(MASK_SETTINGS, npmrc), npmrc);
	ck_assert_str_eq(masked(MASK_GIT, script), script);
}

/* The line that the box has in place of the helper goes between the two strings. */
static bool restores(const char *before, const char *after)
{
	char *line = strtok(strchr(masked(MASK_GIT, CONFIG), '\n'), "\n");
	scoped_text struct text original = text_of(CONFIG);
	scoped_text struct text edited = text_of(test_format("%s%s\n%s", before, line, after));

	return mask_restore(MASK_GIT, &original, &edited) && strstr(edited.bytes, "madeup");
}

TEST(a_secret_goes_back_only_where_it_was_and_stays_masked)
{
	ck_assert(restores("[core]\na = b\n[credential \"https://a.test\"]\n", "[more]\n"));
	ck_assert(!restores("[credential \"https://b.test\"]\n", ""));
	ck_assert(!restores("[credential \"https://a.test\"]\n[user]\n", ""));
	ck_assert(!restores("[credential \"https://a.test\"]\na = \\\n", ""));
	ck_assert(!restores("no section\n[credential \"https://a.test\"]\n", ""));
}
