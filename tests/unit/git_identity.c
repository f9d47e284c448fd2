#include "host/policy/git_identity.h"

#include <sys/stat.h>

#include "tests/harness/test.h"

/* Gives "NAME|EMAIL", with "-" for what is not set. */
static const char *identity_in(const char *config, const char *workspace)
{
	struct git_identity identity = { .home = test_root(), .workspace = workspace };
	const char *path = test_format("%s/config", test_root());

	test_write_file(path, config);
	git_identity_read(&identity, path);

	const char *both = test_format("%s|%s", identity.name ?: "-", identity.email ?: "-");

	git_identity_free(&identity);
	return both;
}

TEST(syntax)
{
	static const char *const cases[][2] = {
		{ "", "-|-" },
		{ "[user]\n\tname = Ada  Lovelace \n\temail=a@example.org",
		  "Ada  Lovelace|a@example.org" },
		{ "\xef\xbb\xbf[USER]\r\nName = A\r\n", "A|-" },
		{ "[user] name = A ; comment\n# email = b\n", "A|-" },
		{ "[user]\nname = \" A # \\\"B\\\" \\\\\" C\n", " A # \"B\" \\ C|-" },
		{ "[user]\nname = A\\\nB\nname\n", "AB|-" },
		{ "[user]\nname = A\n[core]\nname = B\n[user \"x\"]\nname = C\n[user]\nemail = e",
		  "A|e" },
		{ "[alias]\nx = !a \\\n[user] name = B\n", "-|-" },
		{ "[user\nname = A\n[user]\nname = \"open\nemail = a\\q\n", "-|-" },
		{ "[user \"\\", "-|-" },
		{ "[user]\nname = A\\", "A|-" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ck_assert_str_eq(identity_in(cases[i][0], NULL), cases[i][1]);
}

TEST(includes_apply_in_place)
{
	test_write_file("../more", "[user]\nname = More\nemail = more");
	ck_assert_str_eq(identity_in("[include]\npath = more\n[user]\nname = Last", NULL),
			 "Last|more");
	ck_assert_str_eq(identity_in("[user]\nname = First\n[include]\npath = ~/more", NULL),
			 "More|more");
}

TEST(includes_that_loop_or_cannot_be_read_end)
{
	ck_assert_ok(mkfifo("../fifo", 0600));
	ck_assert_str_eq(identity_in("[include]\npath = fifo\npath = missing\npath = .\n"
				     "path = config\npath = config\n[user]\nname = A",
				     NULL),
			 "A|-");
}

static bool includes(const char *condition, const char *workspace)
{
	test_write_file("../work.inc", "[user]\nemail = work");
	return !strcmp(identity_in(test_format("[includeIf \"%s\"]\npath = work.inc", condition),
				   workspace),
		       "-|work");
}

TEST(conditional_includes)
{
	ck_assert(includes("gitdir:/src/", "/src/a/b"));
	ck_assert(includes("gitdir:a/", "/src/a/b"));
	ck_assert(includes("gitdir:/src/*/.git", "/src/a"));
	ck_assert(includes("gitdir/i:/SRC/", "/src/a"));
	ck_assert(includes("gitdir:~/job/", test_format("%s/job/a", test_root())));
	ck_assert(!includes("gitdir:/src/*/.git", "/src/a/b"));
	ck_assert(!includes("gitdir:/src/", "/srcs/a"));
	ck_assert(!includes("gitdir:/src/", NULL));
	ck_assert(!includes("onbranch:main", "/src/a"));
}

TEST(formatting_keeps_a_value_a_value)
{
	struct git_identity identity = { .name = " a\"\n[core]\\;#", .email = "" };
	char *config = git_identity_format(&identity);

	ck_assert_str_eq(identity_in(config, NULL), " a\"\n[core]\\;#|");
	free(config);
	ck_assert_ptr_null(git_identity_format(&(struct git_identity){ 0 }));
}
