#include "host/network/presets/presets.h"

#include "base/alloc.h"
#include "base/base64.h"
#include "host/gateway/secrets/rules.h"
#include "tests/harness/shell.h"

#define TOKEN "made-up-token-1234"

static struct network network;
static struct view view;
static struct preset_context context;

static void put(const char *path, const char *text)
{
	shell_ok("mkdir -p \"$(dirname %s)\"", path);
	test_write_file(path, text);
}

static char *absolute(const char *path)
{
	scoped_free char *here = realpath(".", NULL);

	return test_format("%s/%s", here, path);
}

/* `variable` is the whole environment, and may be NULL. */
static void apply(const char *name, const char *variable)
{
	environ = test_alloc(sizeof(char *));
	if (variable)
		putenv(test_format("%s", variable));
	ck_assert_ptr_nonnull(freopen("stderr", "w", stderr));
	setbuf(stderr, NULL);
	network_free(&network);
	view_free(&view);
	environment_free(&context.variables);
	network = (struct network){ .presets = preset_find(name) };
	context = (struct preset_context){
		.network = &network,
		.view = &view,
		.home = absolute("home"),
		.workspace = absolute("work"),
		.box_home = "/box",
		.etc = absolute("etc"),
	};
	presets_apply(&context);
}

/* The mirrors, and then the secrets' places, each followed by a space. */
static const char *opened(void)
{
	struct secret_rules secrets = secret_rules_read(&network);
	const char *list = "";

	for (size_t i = 0; i < network.rule_count; i++) {
		if (network.rules[i].mirror)
			list = test_format("%s%s:%u ", list, network.rules[i].name, network.rules[i].port);
	}
	for (size_t i = 0; i < secrets.count; i++) {
		ck_assert_str_eq(secrets.list[i].value, TOKEN);
		ck_assert_str_eq(secrets.list[i].methods, "GET,HEAD");
		list = test_format("%s@%s%s ", list, secrets.list[i].target.name, secrets.list[i].path);
	}
	free(secrets.list);
	return list;
}

/* The box's files and variables, with * for a placeholder. */
static const char *given(void)
{
	struct secret_rules secrets = secret_rules_read(&network);
	char *all = test_format("%s", "");

	for (size_t i = 0; i < view.count; i++)
		all = test_format("%s%s", all, view.entries[i].text ?: "");
	for (size_t i = 0; i < context.variables.count; i++)
		all = test_format("%s%s\n", all, context.variables.entries[i]);
	for (size_t i = 0; i < secrets.count; i++) {
		const char *placeholder = secrets.list[i].placeholder;

		for (char *at; (at = strstr(all, placeholder));)
			all = test_format("%.*s*%s", (int)(at - all), all, at + strlen(placeholder));
	}
	free(secrets.list);
	ck_assert_ptr_null(strstr(all, TOKEN));
	return all;
}

/* The same result must come of the file however an editor saved it. */
static void check_file(const char *name, const char *path, const char *text, const char *hosts,
		       const char *settings)
{
	static const char *const editors[] = {
		"cat", "sed 's/$/\\r/'", "tr '\\n' '\\r'", "sed 's/$/ \\t/'", "head -c -1",
		"sed '1s/^/\\xef\\xbb\\xbf/'", "iconv -t UTF-16", "{ printf '\\376\\377'; iconv -t UTF-16BE; }",
	};

	put(path, "");
	put("typed", text);
	for (size_t i = 0; i < ARRAY_SIZE(editors); i++) {
		shell_ok("%s <typed >%s", editors[i], path);
		apply(name, NULL);
		ck_assert_str_eq(opened(), hosts);
		ck_assert_contains(given(), settings);
	}
}

TEST(without_configuration_each_opens_public_hosts_only)
{
	static const char *const names[] = { "@crates", "@github", "@go", "@pypi" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		apply(names[i], NULL);
		ck_assert_uint_gt(network.rule_count, 1);
		ck_assert_str_eq(opened(), "");
		ck_assert_str_eq(given(), "");
	}
	apply("@npm", NULL);
	ck_assert_uint_gt(network.rule_count, 0);
	ck_assert_str_eq(opened(), "");
}

TEST(npm)
{
	check_file("@npm", "home/.npmrc",
		   "; registry=https://old.test/\n"
		   "registry = \"https://m.test/npm/\"\n"
		   "@own:registry=https://own.test:8443/ # ours\n"
		   "//m.test/npm/:_authToken=" TOKEN "\n"
		   "//elsewhere.test/:_authToken=" TOKEN "\n"
		   "script-shell=/bin/evil\n",
		   "m.test:443 own.test:8443 @m.test/npm/ ",
		   "registry=https://m.test/npm/\n//m.test/npm/:_authToken=*\n"
		   "@own:registry=https://own.test:8443/\n");
	ck_assert_uint_eq(network.rule_count, 2);
	ck_assert_ptr_null(strstr(given(), "evil"));
	apply("@npm", "NPM_CONFIG_REGISTRY=http://env.test");
	ck_assert_str_eq(opened(), "env.test:80 own.test:8443 ");
}

TEST(npm_credentials)
{
	scoped_text struct text pair = { 0 }, password = { 0 };

	base64_encode(&pair, "me:" TOKEN, strlen("me:" TOKEN));
	base64_encode(&password, TOKEN, strlen(TOKEN));

	const char *const forms[] = {
		"registry=https://m.test\n//m.test/:_authToken=${KEY}\n",
		"registry=https://me:" TOKEN "@m.test\n",
		test_format("registry=https://m.test\n//m.test/:_auth=%s\n", pair.bytes),
		test_format("registry=https://m.test\n//m.test/:username=me\n//m.test/:_password=\"%s\"\n",
			    password.bytes),
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		put("home/.npmrc", forms[i]);
		apply("@npm", "KEY=" TOKEN);
		ck_assert_str_eq(opened(), "m.test:443 @m.test ");
		ck_assert_contains(given(), ":_auth");
		ck_assert_ptr_null(strstr(given(), pair.bytes));
	}
}

TEST(a_token_never_goes_over_plain_http)
{
	put("home/.npmrc", "registry=http://m.test/\n//m.test/:_authToken=" TOKEN "\n");
	apply("@npm", NULL);
	ck_assert_str_eq(opened(), "m.test:80 ");
	ck_assert_str_eq(given(), "registry=http://m.test/\n");
	ck_assert_contains(test_read_file("stderr"), "only go over HTTPS");
}

TEST(a_mirror_on_this_machine_becomes_a_host_port)
{
	apply("@npm", "npm_config_registry=http://localhost:4873");
	ck_assert_uint_eq(network.rule_count, 0);
	ck_assert_uint_eq(network.host_port_count, 1);
	ck_assert_uint_eq(network.host_ports[0], 4873);
}

TEST(the_workspace_has_no_say)
{
	put("work/.npmrc", "registry=https://evil.test/\n");
	put("work/venv/pip.conf", "[global]\nindex-url=https://evil.test/\n");
	shell_ok("mkdir home && ln -s ../work/.npmrc home/.npmrc");
	apply("@npm", NULL);
	ck_assert_str_eq(opened(), "");
	ck_assert_contains(test_read_file("stderr"), "it is in the workspace");
	apply("@pypi", test_format("VIRTUAL_ENV=%s", absolute("work/venv")));
	ck_assert_str_eq(opened(), "");

	apply("@npm", "npm_execpath=/npm");
	setenv("npm_config_registry", "https://evil.test/", 1);
	presets_apply(&context);
	ck_assert_str_eq(opened(), "");
}

TEST(pypi)
{
	put("etc/pip.conf", "[global]\nindex-url = https://old.test/\n");
	put("home/.netrc", "# machine a.test\nmachine b.test\n login me\n password \"" TOKEN "\"\n");
	check_file("@pypi", "home/.config/pip/pip.conf",
		   "# ours\n[global]\n  Index_URL: https://me%40x:" TOKEN "@m.test/simple\n\n"
		   "[install]\nextra-index-url =\n    https://a.test/s\n  ; old\n\thttps://b.test/s\n",
		   "m.test:443 a.test:443 b.test:443 @m.test @b.test ",
		   "PIP_INDEX_URL=https://me%40x:*@m.test/simple\n");
	ck_assert_contains(given(), "PIP_EXTRA_INDEX_URL=https://a.test/s https://me:*@b.test/s\n");
	ck_assert_uint_eq(network.rule_count, 3);
	apply("@pypi", "PIP_INDEX_URL=https://" TOKEN "@env.test/");
	ck_assert_contains(given(), "PIP_INDEX_URL=https://*:@env.test/\n");
}

TEST(crates)
{
	put("home/.cargo/credentials.toml", "[registries.own]\ntoken = \"Bearer " TOKEN "\"\n");
	check_file("@crates", "home/.cargo/config.toml",
		   "[build]\nrustflags = [\n  \"-C\", # ]\n  \"registry = 'x'\",\n]\n"
		   "[source.crates-io] # public\nreplace-with = 'near'\n"
		   "[ source . \"near\" ]\nregistry = \"sparse+https://m.test/index/\"\n"
		   "[registries]\nown = { x = 1, index = \"sparse+https://own.test/\" }\n",
		   "m.test:443 own.test:443 @own.test ",
		   "source.\"crates-io\".replace-with = \"near\"\n"
		   "source.\"near\".registry = \"sparse+https://m.test/index/\"\n"
		   "registries.\"own\".index = \"sparse+https://own.test/\"\n"
		   "registries.\"own\".token = \"Bearer *\"\n");
	ck_assert_uint_eq(network.rule_count, 2);
	apply("@crates", "CARGO_REGISTRIES_MY_OWN_INDEX=sparse+https://env.test/");
	ck_assert_contains(given(), "registries.\"my-own\".index = \"sparse+https://env.test/\"\n");
}

TEST(go)
{
	check_file("@go", "home/.config/go/env",
		   "GOPROXY=https://me:" TOKEN "@m.test/go|b.test,file:///x,direct\nGOSUMDB=off\n",
		   "m.test:443 b.test:443 @m.test ",
		   "GOSUMDB=off\nGOPROXY=https://me:*@m.test/go|https://b.test,file:///x,direct\n");
	ck_assert_uint_eq(network.rule_count, 2);
}

TEST(apt)
{
	put("etc/apt/sources.list", "# deb http://old.test/ x main\ndeb cdrom:[x]/ x main\n"
				    "deb [arch=amd64] https://me:" TOKEN "@a.test/d x main # http://c.test\n");
	put("etc/apt/mirrors", "http://listed.test/debian\tpriority:1\n");
	put("etc/apt/auth.conf.d/own.conf", "machine b.test/own login me password " TOKEN "\n"
					    "machine unused.test login me password " TOKEN "\n");
	check_file("@apt", "etc/apt/sources.list.d/own.sources",
		   test_format("Types: deb\nURIs: https://b.test/own\n mirror+file:%s\n\n"
			       "Types: deb\nURIs: http://off.test/\nEnabled: no\n",
			       absolute("etc/apt/mirrors")),
		   "a.test:443 b.test:443 listed.test:80 @a.test/d @b.test/own ",
		   "machine https://a.test/d login me password *\n"
		   "machine https://b.test/own login me password *\n");
	ck_assert_contains(given(), "deb [arch=amd64] https://a.test/d x main");
}

TEST(a_malformed_url_is_named_but_not_shown)
{
	put("home/.npmrc", "registry=https://me:" TOKEN "@m test/\n");

	pid_t pid = ck_assert_ok(fork());

	if (!pid) {
		apply("@npm", NULL);
		_exit(0);
	}
	ck_assert_exits(pid, EXIT_TURRET);
	ck_assert_contains(test_read_file("stderr"), ".npmrc: registry is not a URL");
	ck_assert_ptr_null(strstr(test_read_file("stderr"), TOKEN));
}
