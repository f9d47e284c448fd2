/* tests/e2e/secrets.c - real clients in a box, against the servers of secrets/site.py. */
#include "tests/harness/shell.h"

#define TOKEN  "made-up-7Qx2Lw9Zr4Tb8Nc1Vd6Hs3"
#define BEARER "-H \"Authorization: Bearer $KEY\""
#define CURL   "curl -sS " BEARER

#define SCRIPT(name)                                                                      \
	__asm__(".pushsection .rodata\n" #name "_py:\n.incbin \"tests/e2e/secrets/" #name \
		".py\"\n.byte 0\n.popsection");                                           \
	extern const char name##_py[]

SCRIPT(site);
SCRIPT(clients);
SCRIPT(search);

static char *routes;

static void start_site(void)
{
	test_write_file("../site-main.py", site_py);
	test_write_file("clients.py", clients_py);

	char *ports = shell_ok("mkdir ../site; cd ../site; python3 ../site-main.py " TOKEN);
	long secure = strtol(ports, &ports, 10), plain = strtol(ports, NULL, 10);

	routes = test_format("--resolve api.test:443=127.0.0.1:%1$ld "
			     "--resolve other.test:443=127.0.0.1:%1$ld "
			     "--resolve false.test:443=127.0.0.1:%1$ld "
			     "--resolve 203.0.113.7:443=127.0.0.1:%1$ld "
			     "--resolve api.test:80=127.0.0.1:%2$ld "
			     "--resolve api.test:8080=127.0.0.1:%2$ld",
			     secure, plain);
}

/* The gateway trusts the site through SSL_CERT_FILE. The box knows no authority but its own,
 * unless `options` has --upstream-ca. */
static char *command(const char *options, const char *script)
{
	if (!routes)
		start_site();
	return test_format("KEY=" TOKEN " SSL_CERT_FILE=$PWD/../site/ca.pem turret run %s %s -- "
			   "sh -ec %s",
			   routes, options, shell_quote(script));
}

static struct shell_result in_box(const char *options, const char *script)
{
	struct shell_result result = shell_expect(__FILE__, __LINE__, 0, command(options, script));

	ck_assert_ptr_null(strstr(result.out, TOKEN));
	ck_assert_ptr_null(strstr(result.err, TOKEN));
	return result;
}

#define ck_assert_box(expected, options, script)             \
	do {                                                 \
		char *printed = in_box(options, script).out; \
		ck_assert_str_eq(printed, expected);         \
	} while (0)

#define ck_assert_seen(requests) ck_assert_file("../site/seen", requests)

TEST(curl_gets_the_value_into_credential_headers)
{
	ck_assert_box("yes\nyes\nyes\nyes\nyes\n", "--secret KEY@api.test --secret KEY@203.0.113.7",
		      CURL " https://api.test/; curl -sS -H \"x-api-key: $KEY\" https://api.test/;"
			   "curl -sS -u me:$KEY https://API.test/; " CURL " https://203.0.113.7/;"
			   "env -i " CURL " --http1.0 --tls-max 1.2 https://api.test/");
}

TEST(the_scope_holds_for_each_request_of_a_connection)
{
	struct shell_result result = in_box(
		"--secret KEY:GET@api.test/v1 --secret KEY@api.test/upload/",
		"s=https://api.test; " CURL " --path-as-is $s/v1/a $s/admin $s/v1/../admin "
		"$s/v1/%2e%2e/admin $s/v10 $s/v1/b -w '%{num_connects}' -o /dev/null >&2;" CURL
		" -d x $s/v1/a $s/upload/a;" CURL " -X TRACE $s/upload/a");

	ck_assert_seen("GET api.test /v1/a real\nGET api.test /admin -\n"
		       "GET api.test /v1/../admin -\nGET api.test /v1/%2e%2e/admin -\n"
		       "GET api.test /v10 -\nGET api.test /v1/b real\nPOST api.test /v1/a -\n"
		       "POST api.test /upload/a real\nTRACE api.test /upload/a -\n");
	ck_assert_contains(result.err, "turret: kept KEY out of a GET to api.test:443: the path is "
				       "outside its rules\n");
	ck_assert_contains(result.err, "its rule does not list the method");
}

TEST(pipelined_requests_are_judged_one_by_one)
{
	ck_assert_box("200 401 200 400\n", "--secret KEY@api.test/v1",
		      "python3 clients.py pipeline");
	ck_assert_seen("GET api.test /v1/a real\nGET api.test /admin -\nGET api.test /v1/b real\n");
}

TEST(redirects_other_hosts_and_plain_http_get_no_secret)
{
	ck_assert_box(
		"no\nno\nno\nno\n",
		"--secret KEY@api.test/v1 --secret KEY@api.test:8080 --allow other.test "
		"--upstream-ca ../site/ca.pem",
		"for to in https://other.test/v1 http://api.test/v1 http://api.test:8080/v1 /x;"
		"do " CURL " -L --location-trusted \"https://api.test/v1/redirect?$to\"; done");
	ck_assert_output("4\n", "grep -c -- ' -$' ../site/seen");
}

TEST(another_name_on_the_same_connection_is_refused)
{
	struct shell_result result =
		in_box("--secret KEY@api.test",
		       CURL " -H 'Host: other.test' https://api.test/;" CURL
			    " --request-target https://other.test/ https://api.test/; ! " CURL
			    " -k --connect-to other.test:443:api.test:443 https://other.test/");

	ck_assert_str_eq(result.out,
			 "turret: refused a request to api.test:443: it names another host\n"
			 "turret: refused a request to api.test:443: it names another host\n");
	ck_assert_contains(result.err, "its TLS hello is for other.test");
	ck_assert_seen("");
}

TEST(the_server_is_verified)
{
	ck_assert_box("turret: cannot verify the certificate of false.test:443: hostname mismatch\n"
		      "502",
		      "--secret KEY@false.test", CURL " -w %{http_code} https://false.test/");

	const char *run = "KEY=" TOKEN " turret run --secret KEY@api.test";
	const char *get = "sh -c '" CURL " https://api.test/'";

	ck_assert_contains(shell_ok("%s %s -- %s", run, routes, get),
			   "--upstream-ca FILE trusts a private authority");
	ck_assert_seen("");
	ck_assert_output("yes\n", "%s %s --upstream-ca ../site/ca.pem -- %s", run, routes, get);
}

TEST(a_server_without_tls_gets_nothing)
{
	ck_assert_contains(in_box("--secret KEY@api.test:8080", CURL " https://api.test:8080/").out,
			   "turret: TLS with api.test:8080 failed: ");
	ck_assert_seen("");
}

TEST(a_value_that_comes_back_is_the_placeholder)
{
	ck_assert_box("X-Echo: Bearer P\nBearer P\nme:P\nBearer P\nX-Echo: Bearer P\n502\n",
		      "--secret KEY@api.test",
		      "s=https://api.test; { " CURL " -i $s/echo | grep Bearer;"
		      "curl -sS -u me:$KEY $s/echo | cut -d' ' -f2 | base64 -d; echo;" CURL
		      " -D /tmp/head $s/drip; grep Bearer /tmp/head;" CURL
		      " --compressed -o /dev/null -w '%{http_code}\\n' $s/gzip; } | tr -d '\\r' | "
		      "sed s/$KEY/P/");
	ck_assert_output("4\n", "grep -c real ../site/seen");
	ck_assert_box("", "--secret KEY@api.test", "test $(curl -sS http://api.test/leak) = $KEY");
}

TEST(large_bodies_pass_both_ways_and_a_cut_one_fails)
{
	shell_ok("head -c 8M /dev/urandom > big");
	ck_assert_box(
		"", "--secret KEY@api.test",
		"u=https://api.test/mirror; curl -sS -T big $u | cmp - big;"
		"curl -sS -T - $u < big | cmp - big; ! curl -so /dev/null https://api.test/cut");
}

TEST(events_and_websockets_stream)
{
	ck_assert_box("data: Bearer PLACEHOLDER\ndata: last\n"
		      "HTTP/1.1 101 Switching Protocols\nhi Bearer PLACEHOLDER\n",
		      "--secret KEY@api.test/v1",
		      "python3 clients.py events; python3 clients.py websocket");
	ck_assert_output("3\n", "grep -c real ../site/seen");
}

TEST(git_clones_and_pushes_with_a_scoped_token)
{
	start_site();
	shell_ok(
		"cd ../site; for r in mine theirs; do git init -q --bare -b main git/$r.git; done");
	ck_assert_box("first\n", "--secret KEY@api.test/git/mine.git",
		      "s=https://me:$KEY@api.test/git; git clone -q $s/mine.git a; cd a;"
		      "head -c 2M /dev/urandom > f; git add f;"
		      "git -c user.name=a -c user.email=a@b commit -qm first;"
		      "git push -q origin HEAD:main; git push -q $s/theirs.git HEAD:main && exit 1;"
		      "git clone -q $s/mine.git ../b; git -C ../b log --format=%s");
	ck_assert_output("first\n", "cd ../site/git; git -C mine.git log --format=%%s;"
				    "git -C theirs.git branch");
}

TEST(npm_installs_with_the_users_token)
{
	shell_ok("printf '%%s\\n' registry=https://api.test/npm/ //api.test/npm/:_authToken=" TOKEN
		 " > ~/.npmrc; echo {} > package.json");
	ck_assert_box(
		"from npm\n", "--allow @npm",
		"cat ~/.npmrc >&2; npm install --no-audit --no-update-notifier @team/greet >&2;"
		"node -p 'require(\"@team/greet\")'");
}

TEST(pip_installs_with_the_users_password)
{
	shell_ok("mkdir -p ~/.config/pip; printf '%%s\\n' [global] "
		 "index-url=https://me:" TOKEN "@api.test/simple > ~/.config/pip/pip.conf");
	ck_assert_box("from pip\n", "--allow @pypi",
		      "pip config list >&2; pip install --disable-pip-version-check -t . greet >&2;"
		      "python3 -c 'import greet; print(greet.word)'");
}

TEST(python_and_node_trust_the_authority)
{
	ck_assert_box(
		"yes\nyes\nyes\n", "--secret KEY@api.test",
		"python3 clients.py libraries; node --no-warnings -e '"
		"fetch(\"https://api.test/\", { headers: { authorization: process.env.KEY } })"
		".then(r => r.text()).then(text => process.stdout.write(text))'");
}

TEST_IF(go_trusts_the_authority, test_is_full())
{
	test_write_file("main.go", "package main\n"
				   "import (\"io\"; \"net/http\"; \"os\")\n"
				   "func main() {\n"
				   "	r, e := http.Get(\"https://me:\" + os.Getenv(\"KEY\") + "
				   "\"@api.test/\")\n"
				   "	if e != nil { panic(e) }\n"
				   "	io.Copy(os.Stdout, r.Body)\n"
				   "}\n");
	shell_ok("go build main.go");
	ck_assert_box("yes\n", "--secret KEY@api.test", "./main");
}

/* It has libgit2 for git, and libcurl for a registry. One repository serves as crate and index. */
TEST_IF(cargo_trusts_the_authority, test_is_full())
{
	start_site();
	shell_ok(
		"cargo new -q --vcs none app; cd ../site; cargo new -q --lib git/greet; cd git/greet;"
		"echo '{\"dl\": \"\", \"api\": \"https://api.test\"}' > config.json;"
		"git add -A; git -c user.name=a -c user.email=a@b commit -qm first");
	in_box("--secret KEY@api.test",
	       "cd app; u=https://api.test/git/greet; git config --global credential.helper "
	       "'!f() { echo username=me; echo password=$KEY; }; f';"
	       "echo \"greet = { git = '$u' }\" >> Cargo.toml; cargo fetch;"
	       "cargo owner --index $u --token $KEY --list greet");
	ck_assert_contains(test_read_file("../site/seen"), "/crates/greet/owners real\n");
}

TEST(the_certificates_are_strict_and_the_key_stays_out)
{
	const char *script =
		"openssl s_client -connect api.test:443 -alpn h2,http/1.1 > /tmp/hello;"
		"grep ALPN /tmp/hello; cd /run/turret;"
		"openssl verify -x509_strict -check_ss_sig -purpose sslserver "
		"-verify_hostname api.test -CAfile ca.pem < /tmp/hello;"
		"grep -r PRIVATE . || openssl x509 -in ca.pem -noout -pubkey";
	char *first = in_box("--secret KEY@api.test", script).out;

	ck_assert_contains(first, "ALPN protocol: http/1.1\nstdin: OK\n-----BEGIN PUBLIC KEY");
	ck_assert_str_ne(first, in_box("--box other --secret KEY@api.test", script).out);
	shell_fails(1, "grep -r 'PRIVATE KEY' $XDG_STATE_HOME");
}

/* Only root may read the sentry's memory. DECOY shows that the search finds what is there. */
TEST_IF(the_value_is_in_no_memory_or_file_of_the_box, geteuid() == 0)
{
	const char *decoy = "decoy-4Kp8Wm2Xy6Rj1Fg9";
	char *run =
		command(test_format("--secret KEY@api.test --strace --env DECOY=%s", decoy),
			"env > /tmp/env; s=https://api.test; " CURL " -v $s/echo $s/drip > out;"
			"said=$(curl -u me:$KEY $s/echo; cat out); sync; echo ready; read line");

	test_write_file("../search.py", search_py);

	char *found = shell_ok(
		"mkfifo ../in ../out; %s < ../in > ../out 2> ../log & "
		"exec 3> ../in; read line < ../out; keeper=$(pgrep -P $!);"
		"python3 ../search.py $keeper " TOKEN "; python3 ../search.py $keeper %s;"
		"grep -a " TOKEN " /proc/$!/environ /proc/$!/cmdline /proc/$keeper/environ;"
		"echo >&3; wait $!",
		run, decoy);

	ck_assert_int_ge(strtol(found, &found, 10), 2);
	ck_assert_int_eq(strncmp(found, "\nsentry\nguest\n", strlen("\nsentry\nguest\n")), 0);
	ck_assert_ptr_null(strstr(found, "/proc"));
	ck_assert_output("3\n", "grep -c real ../site/seen");
	shell_ok("grep -r %s $XDG_STATE_HOME", decoy);
	/* The rewriter may still be renaming its drafts, which gives 2. */
	shell_fails(1, "until grep -r " TOKEN " $XDG_STATE_HOME $XDG_CACHE_HOME ../log; "
		       "status=$?; [ $status != 2 ]; do sleep 0.02; done; exit $status");
}

TEST(values_come_from_files_and_commands)
{
	test_write_file("../key", "\xef\xbb\xbf" TOKEN "\r\n");
	ck_assert_box("yes\nyes\n",
		      "--secret A@api.test --secret-file A=../key --secret B@api.test "
		      "--secret-command 'B=echo $KEY'",
		      "for KEY in $A $B; do " CURL " https://api.test/; done");
}

TEST(a_file_with_a_value_is_hidden)
{
	shell_ok("mkdir d; echo " TOKEN " > d/key; ln -s d/key link");

	struct shell_result result = shell("turret run --secret A@api.test --secret-file A=link -- "
					   "sh -c 'cat link; mv d e; cat e/key; ls e'");

	ck_assert_str_eq(result.out, "");
	ck_assert_contains(result.err, "d/key holds A and is hidden from the box");
}

TEST(placeholders_are_stable_and_tell_only_the_issuer)
{
	const char *run = "turret run --secret A@api.test --secret B@api.test -- printenv A B";
	char *first = shell_ok("A=" TOKEN " B=ghp_" TOKEN " %s", run);

	ck_assert_output(first, "A=another-value B=ghp_another-value-of-some-length %s", run);
	shell_ok("printf %%s %s | grep -zEx 'turret[0-9a-f]{30}\\sghp_turret[0-9a-f]{30}\\s'",
		 shell_quote(first));
}

TEST(mistakes_are_named_and_no_value_is_shown)
{
	static const char *const cases[][2] = {
		{ "--secret KEY", "--secret takes NAME[:METHOD,...]@HOST" },
		{ "--secret $KEY@api.test", "a variable's name and not its value" },
		{ "--secret KEY=$KEY@api.test", "a variable's name and not its value" },
		{ "--secret ghp_7Qx2Lw9Zr4Tb8Nc1Vd6Hs3@api.test", "write the name without '$'" },
		{ "--secret KEY:$KEY@api.test", "methods such as GET,HEAD" },
		{ "--secret KEY:TRACE@api.test", "never TRACE" },
		{ "--secret KEY@https://api.test", "without https://" },
		{ "--secret 'KEY@*.test'", "one host" },
		{ "--secret KEY@api.test:0", "a port from 1" },
		{ "--secret KEY@api.test/a/../b", "dot segments" },
		{ "--secret 'KEY@api.test/a/*'", "stands for all under it" },
		{ "--secret A@api.test", "A is not set" },
		{ "--secret KEY@api.test --env KEY", "leave out its --env" },
		{ "--secret KEY@api.test --env B=x$KEY", "variable B would hold the value of KEY" },
		{ "--secret KEY@api.test echo $KEY", "the command holds the value of KEY" },
		{ "--secret-file A=f", "add --secret A@HOST" },
		{ "--secret-file A=f --secret-command A=true", "more than one" },
		{ "--secret A@api.test --secret-file A=$KEY", "No such file" },
		{ "--secret A@api.test --secret-file A=/dev/null", "the value of A is empty" },
		{ "--secret A@api.test --secret-file A=/dev/zero", "NUL byte" },
		{ "--secret A@api.test --secret-file A=/dev/stdin < ../key", "standard input" },
		{ "--secret A@api.test --secret-command 'A=echo $KEY; exit 3'", "with status 3" },
		{ "--secret A@api.test --secret-command 'A=echo $KEY; echo b'", "than one line" },
		{ "--secret A@api.test --secret-command 'A=printf $KEY\\\\a'",
		  "control character" },
		{ "--secret A@api.test --secret-command 'A=echo \"$KEY \"'", "ends with a space" },
		{ "--secret A@api.test --secret-command 'A=exec yes'", "longer than 16 KiB" },
	};

	test_write_file("../key", TOKEN);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		char *said = shell_fails(125, "export KEY=" TOKEN "; turret run %s -- true",
					 cases[i][0]);

		ck_assert_contains(said, cases[i][1]);
		ck_assert_ptr_null(strstr(said, "7Qx2Lw9"));
	}
	ck_assert_output("", "turret ls");
}

/* The file starts with a value that the site does not take. `leak` repeats the one that it does. */
TEST(a_refreshed_value_reaches_an_open_connection_and_the_old_one_stays_masked)
{
	test_write_file("../value", "stale-value-of-the-tests\n");
	test_write_file("client.py",
			"import http.client, os, sys, time\n"
			"key, server = os.environ['KEY'], http.client.HTTPSConnection('api.test')\n"
			"def ask(path):\n"
			"    server.request('GET', path, headers={'Authorization': key})\n"
			"    return server.getresponse().read().decode().strip()\n"
			"for wanted in 'yes', 'no':\n"
			"    print(flush=True)\n"
			"    while ask('/') != wanted: time.sleep(0.05)\n"
			"    assert ask('/leak') == key\n"
			"print('done')");
	ck_assert_output(
		"done\n",
		"%s | { read x; echo " TOKEN
		" >../value; read x; echo third-value >../value; cat; }",
		command("--secret KEY@api.test --secret-file KEY=../value --secret-refresh KEY=1",
			"python3 client.py"));
}

TEST(a_refresh_that_fails_keeps_the_value)
{
	const char *options = "--secret KEY@api.test --secret-refresh KEY=1";

	ck_assert_contains(shell_fails(125, "%s", command(options, "true")),
			   "needs a --secret-command");
	ck_assert_contains(shell_fails(125, "%s", command("--secret-refresh KEY=1m", "true")),
			   "takes NAME=SECONDS");
	ck_assert_output(
		"yes\n",
		"mkfifo ../said; grep -m 1 'KEY keeps its last value' ../said | %s 2>../said",
		command(test_format("%s --secret-command 'KEY=mkdir ../once && echo $KEY'",
				    options),
			"read x; " CURL " https://api.test/"));
}
