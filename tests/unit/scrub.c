/* Every credential here has "XX" in it. */
#include "host/agents/scrub.h"

#include "tests/harness/test.h"

static char *json_without_credentials(const char *text)
{
	json_t *value = json_loads(text, 0, NULL);

	ck_assert_ptr_nonnull(value);
	scrub_json(value);

	char *dumped = json_dumps(value, JSON_COMPACT), *copy = test_format("%s", dumped);

	json_decref(value);
	free(dumped);
	return copy;
}

static char *toml_without_credentials(const char *text)
{
	scoped_text struct text out = { 0 };

	scrub_toml(text, &out);
	return test_format("%s", out.bytes);
}

TEST(json_loses_credentials_wherever_they_stand)
{
	static const char *const settings[] = {
		"{\"apiKeyHelper\":\"echo XX\",\"env\":{\"GH_TOKEN\":\"XX\",\"DB_PASSWORD\":\"XX\"}}",
		"{\"env\":{\"DATABASE\":\"postgres://me:XX@db/app\",\"ODD\":\"ghp_XX34567890abcdefg\"}}",
		"{\"env\":{\"ODD\":\"XX3456789012345678901234\",\"ANTHROPIC_CUSTOM_HEADERS\":\"A: XX\"}}",
		"{\"headers\":{\"X-Odd\":\"XX\"},\"oauth\":{\"clientSecret\":\"XX\"}}",
		"{\"args\":[\"--api-key\",\"XX\",\"--token=XX\",\"-e\",\"A_KEY=XX\"]}",
		"{\"args\":[\"--header\",\"Authorization: Bearer XX\",\"{\\\"token\\\": \\\"XX\\\"}\"]}",
		"{\"url\":\"https://a.test/mcp?x=1&api_key=XX\"}",
		"{\"command\":\"curl https://a.test/hooks/XX3456789012345678901234 -u me:XX\"}",
		"{\"allow\":[\"Bash(PGPASSWORD=XX psql:*)\",\"Bash(curl -H 'x-api-key: XX')\"]}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *clean = json_without_credentials(settings[i]);

		ck_assert_msg(!strstr(clean, "XX"), "%s", clean);
	}
}

TEST(json_keeps_the_rest)
{
	static const char *const settings[] = {
		"{\"model\":\"claude-sonnet-4-5-20250929\",\"env\":{\"MAX_THINKING_TOKENS\":\"8000\"}}",
		"{\"security\":{\"auth\":{\"selectedType\":\"oauth-personal\"}},\"hasKey\":true}",
		"{\"headers\":{\"Authorization\":\"Bearer ${TOKEN}\"},\"env\":{\"A_KEY\":\"$A_KEY\"}}",
		"{\"deny\":[\"Read(./secrets/**)\",\"Read(**/*.key)\",\"Bash(gh auth:*)\",\"WebFetch\"]}",
		"{\"deny\":[\"Bash(cat ~/.ssh/key:*)\",\"Bash(git push -u origin:*)\"]}",
		"{\"command\":\"/nix/store/0123456789abcdfghijklmnpqrsvwxyz-node/bin/node --no-auth -v\"}",
		"{\"url\":\"ssh://git@a.test/repo.git\",\"text\":\"the key is to pass the tests\"}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *clean = json_without_credentials(settings[i]);

		ck_assert_str_eq(clean, settings[i]);
	}
}

TEST(toml_loses_credentials_and_keeps_its_form)
{
	const char *clean = toml_without_credentials(
		"model = \"a#b\" # was XX\r\n"
		"[model_providers.\"my key\"]\nenv_key = 'NAME'\nexperimental_bearer_token = \"XX\\\"\"\n"
		"http_headers = { \"A\" = \"XX\", B = 'XX' }\nname = 'kept'\n"
		"[mcp_servers.a]\nargs = [\n  \"--token\", # XX\n  \"XX\",\n  \"kept\",\n]\n"
		"env = { A_KEY = \"\"\"XX\nXX\"\"\", B = \"kept\" }\n"
		"http_headers.A = 'XX'\nurl = 'kept'\n"
		"[mcp_servers.b.http_headers]\nA = 'XX'\n[other]\nA = 'kept'\nlimit = 5\n");

	ck_assert_str_eq(
		clean,
		"model = \"a#b\" \r\n"
		"[model_providers.\"my key\"]\nenv_key = 'NAME'\nexperimental_bearer_token = \"\"\n"
		"http_headers = { \"A\" = \"\", B = '' }\nname = 'kept'\n"
		"[mcp_servers.a]\nargs = [\n  \"--token\", \n  \"REDACTED\",\n  \"kept\",\n]\n"
		"env = { A_KEY = \"\"\"\"\"\", B = \"kept\" }\n"
		"http_headers.A = ''\nurl = 'kept'\n"
		"[mcp_servers.b.http_headers]\nA = ''\n[other]\nA = 'kept'\nlimit = 5\n");
}

TEST(no_text_upsets_it)
{
	static const char *const pieces[] = { "\"", "'", "\"\"\"", "\\",      "[",   "]",      "{",
					      "}",  "=", "\n",	   "headers", "key", "#",      ".",
					      ":",  "$", "://",	   "@",	      " ",   "Bearer " };
	unsigned seed = 1;

	for (int round = 0; round < 5000; round++) {
		scoped_text struct text text = { 0 }, out = { 0 };

		for (int i = 0; i < 12; i++)
			text_add_string(&text, pieces[rand_r(&seed) % ARRAY_SIZE(pieces)]);
		scrub_toml(text.bytes, &out);
		if (out.length > text.length + 12 * strlen(SCRUBBED))
			ck_abort_msg("%s became %s", text.bytes, out.bytes);
	}
}
