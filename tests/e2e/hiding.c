/* Secrets in the workspace. Every made-up one has SECRET in it. */
#include "tests/e2e/record.h"
#include "tests/e2e/review.h"

#define SECRET "madeup"
#define KEY    "-----BEGIN OPENSSH PRIVATE KEY-----\n" SECRET "\n-----END OPENSSH PRIVATE KEY-----\n"
#define CERT   "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
#define NPMRC  "save-exact=true\n//r.test/:_authToken=" SECRET "\n//s.test/:_authToken=${T}\n"
#define RUN    "turret run --rm "

#define GIT_CREDENTIALS                                                   \
	"git remote add origin https://ada:" SECRET "@git.test/a.git && " \
	"git config credential.helper '!echo password=" SECRET "' && "    \
	"git config http.https://git.test/.extraheader 'AUTHORIZATION: " SECRET "'"

static void write_secrets(void)
{
	shell_ok("mkdir -p app/deep && echo text >app/readme");
	test_write_file(".env", "TOKEN=" SECRET "\n");
	test_write_file("app/.env.production", "TOKEN=" SECRET "\n");
	test_write_file("app/deep/server.pem", CERT KEY);
	test_write_file("app/.npmrc", NPMRC);
}

static void assert_secrets_intact(void)
{
	ck_assert_file(".env", "TOKEN=" SECRET "\n");
	ck_assert_file("app/.env.production", "TOKEN=" SECRET "\n");
	ck_assert_file("app/deep/server.pem", CERT KEY);
	ck_assert_file("app/.npmrc", NPMRC);
}

#define assert_box_finds_none(options) \
	ck_assert_output("", "turret run " options " -- sh -c 'grep -Rsl made\"\"up . ~; true'")

TEST(secrets_are_absent_and_one_line_says_so)
{
	write_secrets();
	test_write_file(".env.example", "TOKEN=\n");
	test_write_file("app/ca.pem", CERT);
	shell_ok("mkdir app/.env && touch app/.env/pyvenv.cfg");
	ck_assert_str_eq(in_box("find . -type f | LC_ALL=C sort | xargs"),
			 "./.env.example ./app/.env/pyvenv.cfg ./app/.npmrc ./app/ca.pem "
			 "./app/readme\n");
	ck_assert_str_eq(said_around("true"),
			 "turret: hidden or masked in the box: .env; --show PATH lets one in\n");
	ck_assert_str_eq(said_around("ls -R >/dev/null"),
			 "turret: hidden or masked in the box: .env, app/.env.production, "
			 "app/.npmrc, app/deep/server.pem; --show PATH lets one in\n");
	assert_box_finds_none("");
}

TEST(the_line_counts_every_secret_of_a_large_top_folder)
{
	shell_ok(
		"for n in $(seq 20); do echo A=b >$n.env; done; seq -f %%0200.0f 900 | xargs touch");
	ck_assert_contains(said_around("true"), "12.env, 13.env and 15 more;");
}

TEST(attempts_are_recorded_but_listings_are_not)
{
	write_secrets();
	in_box("ls -R; /bin/cat .env app/.npmrc || true");
	ck_assert_recorded("hidden masked", "hidden 4 W/.env\nmasked 4 W/app/.npmrc\n");
}

TEST(a_key_is_known_by_its_content)
{
	test_write_file("deploy", KEY);
	test_write_file("host.private", KEY);
	test_write_file("id_map.py", "FIXTURE = '''\n" CERT "'''\n");
	test_write_file("service-account.json",
			"{\"private_key\": \"-----BEGIN PRIVATE KEY-----\\n" SECRET "\"}");
	shell_ok("chmod 600 host.private");
	assert_box_finds_none("");
	ck_assert_output(test_read_file("id_map.py"), RUN "cat id_map.py");
}

TEST(masked_files_stay_usable)
{
	write_secrets();
	shell_ok(GIT_INIT " && " GIT_CREDENTIALS);
	ck_assert_str_eq(in_box("grep -v '^#' app/.npmrc"),
			 "save-exact=true\n//s.test/:_authToken=${T}\n");
	ck_assert_str_eq(in_box("git remote get-url origin; ! git config credential.helper; "
				"! git config --get-regexp extraheader"),
			 "https://git.test/a.git\n");
}

TEST(show_and_hide_adjust_that)
{
	write_secrets();
	shell_ok("mkdir data && touch data/a data/b x.db app/y.db");
	ck_assert_output("TOKEN=" SECRET "\n", RUN "--show .env cat .env");
	ck_assert_output(NPMRC, "cd app && " RUN "--workspace .. --show . cat .npmrc");
	shell_fails(1, RUN "--show .env cat app/.env.production");
	ck_assert_output("app\n", RUN "--hide data --hide x.db ls");
	ck_assert_output("b\n", RUN "--show data/b --hide data ls data");
	ck_assert_output("", RUN "--hide '**/*.db' find . -name '*.db'");
	shell_fails(1, RUN "--hide /etc/os-release cat /etc/os-release");
	shell_ok("mkdir ../lib && touch ../lib/a ../lib/b.db ../lib/c");
	ck_assert_output("a\n", RUN "--ro ../lib --hide ../lib/c --hide '../lib/*.db' ls ../lib");
	ck_assert_contains(shell_fails(0, RUN "--hide dtaa true"), "no such file");
	ck_assert_contains(shell_fails(125, RUN "--hide . true"), "is the workspace");
}

TEST(no_other_name_leads_to_a_secret)
{
	write_secrets();
	shell_ok("ln -s .env soft && ln app/.env.production hard.txt && ln app/.npmrc rc.txt");
	in_box("ln -s ../.env app/up; ! ln .env mine; mv app moved; ln moved/.npmrc rc");
	assert_box_finds_none("");
	ck_assert_lacks(shell("turret run -- sh -c 'exec 3<. 4<rc; cat moved/../.env soft moved/up "
			      "/proc/self/cwd/.env /proc/self/fd/3/.env /proc/self/fd/4 "
			      "/proc/self/root$PWD/.env /dev/fd/7; cat <&7' 7<.env")
				.out,
			SECRET);
	ck_assert_lacks(in_box("python3 -c \"import mmap; f = open('moved/.npmrc', 'r+b')\n"
			       "print(mmap.mmap(f.fileno(), 0, mmap.MAP_PRIVATE)[:])\n"
			       "print(mmap.mmap(f.fileno(), 0)[:])\""),
			SECRET);
	assert_box_finds_none("--rm --ro app/.npmrc --ro .env --ro app/deep");
}

TEST(a_link_called_env_hides_its_target)
{
	shell_ok("echo " SECRET " >settings && ln -s settings .env");
	assert_box_finds_none("");
	ck_assert_output(SECRET "\n", RUN "--show .env cat .env");
}

TEST(show_follows_no_link_in_the_workspace)
{
	write_secrets();
	shell_ok("ln -s app docs");
	assert_box_finds_none("--show docs");
}

TEST(git_sees_no_change_in_a_tracked_secret)
{
	write_secrets();
	shell_ok("mkdir data && echo " SECRET " >data/a && " GIT_INIT " && touch data/untracked");
	/* New times make git read them. */
	shell_ok("touch .env data/a app/.npmrc app/deep/server.pem");
	ck_assert_output("TOKEN=xxxxxx\na\n",
			 "turret run --hide data -- sh -ec 'cat .env; ls data; git status --short; "
			 "echo more >>app/readme; git add -A; git commit -qam second'");
	shell_ok("turret apply");
	ck_assert_output("app/readme\n", "git diff --name-only HEAD~");
	ck_assert_output("?? data/untracked\n", "git status --short");
	assert_secrets_intact();
}

TEST(committing_a_mask_does_not_lift_it)
{
	test_write_file("deploy", KEY);
	shell_ok("touch file && git init -q && "
		 "git config user.name A && git config user.email a@b.test");
	in_box("git add -A; git commit -qm first");
	shell_ok("turret apply");
	ck_assert_file("deploy", KEY);
	assert_box_finds_none("");
}

TEST(every_kind_of_index_is_read)
{
	shell_ok("mkdir a && (cd a && seq -f 'file-with-a-long-name-%%g' 2000 | xargs touch) && "
		 "mkdir z && echo A=1 | tee z/.env >z/b.env && "
		 "git init -q --object-format=sha256 && git add a z/.env");
	for (int version = 2; version <= 4; version++)
		ck_assert_output(".env\n", "git update-index --index-version %d && " RUN "ls -A z",
				 version);
}

TEST(removing_a_folder_leaves_its_secrets)
{
	write_secrets();
	in_box("rm -r app");
	ck_assert_lacks(shell_ok("turret diff"), SECRET);
	ck_assert_contains(shell_fails(0, "turret apply"), "app/.env.production");
	shell_fails(1, "test -e app/readme");
	assert_secrets_intact();
	ck_assert_contains(shell_fails(0, "turret apply"), "nothing to apply");
}

TEST(renaming_a_folder_leaves_its_secrets)
{
	write_secrets();
	shell_ok("echo " SECRET " >app/notes");
	shell_ok("turret run --hide app/notes -- mv app lib");
	ck_assert_lacks(shell_ok("turret diff"), SECRET);
	shell_ok("turret apply --trust lib");
	assert_secrets_intact();
	ck_assert_file("app/notes", SECRET "\n");
	ck_assert_file("lib/readme", "text\n");
	shell_fails(1, "grep -r " SECRET " lib \"$XDG_STATE_HOME\"");
}

TEST(nothing_replaces_a_secret)
{
	write_secrets();
	in_box("echo mine >.env; cat .env; rm -r app/deep app/.npmrc; echo file >app/deep");
	ck_assert_lacks(shell("turret diff").out, SECRET);
	ck_assert_contains(shell_fails(1, "turret apply --trust ."), "hidden from the box");
	assert_secrets_intact();
	shell_ok("turret discard");
	assert_box_finds_none("");
}

TEST(an_edit_of_a_masked_file_keeps_its_secrets)
{
	write_secrets();
	shell_ok("git init -q && " GIT_CREDENTIALS);
	in_box("git config branch.main.remote origin; echo fund=false >>app/.npmrc");
	ck_assert_lacks(shell_ok("turret diff"), SECRET);
	shell_ok("turret apply --trust app/.npmrc");
	ck_assert_file("app/.npmrc", NPMRC "fund=false\n");
	ck_assert_output("origin\n3\n",
			 "git config branch.main.remote; grep -c " SECRET " .git/config");
	assert_box_finds_none("");

	in_box("git remote set-url origin https://other.test/a.git");
	ck_assert_contains(shell_fails(1, "turret apply --trust ."), "masked");
	ck_assert_output("3\n", "grep -c " SECRET " .git/config");
}

TEST(undo_gives_the_box_no_secret)
{
	write_secrets();
	in_box("echo fund=false >>app/.npmrc; echo A=own >new.env; rm -r app/deep");
	shell_ok("turret apply --trust . && turret undo");
	assert_secrets_intact();
	shell_fails(1, "test -e new.env");
	assert_box_finds_none("");
	shell_ok("turret apply --trust .");
	ck_assert_file("app/.npmrc", NPMRC "fund=false\n");
	ck_assert_file("new.env", "A=own\n");
}

TEST(apply_goes_by_the_run_that_made_a_change)
{
	write_secrets();
	in_box("rm -r app");
	shell_ok("turret run --show . -- sh -c 'echo MORE=1 >>.env'");
	in_box("true");
	shell_ok("turret apply --trust .env");
	ck_assert_file(".env", "TOKEN=" SECRET "\nMORE=1\n");
	ck_assert_file("app/.env.production", "TOKEN=" SECRET "\n");
}

TEST(toolchains_carry_no_credential_and_no_helper)
{
	shell_ok("cd ~ && mkdir -p bin venv/bin venv/lib/node_modules/npm c/bin c/conda-meta && "
		 "touch bin/tool bin/git-credential-x venv/pyvenv.cfg && "
		 "ln -s /bin/true bin/docker-credential-y && "
		 "echo 'export API_KEY=" SECRET "' >venv/bin/activate && "
		 "echo '_auth=" SECRET "' >venv/lib/node_modules/npm/npmrc && "
		 "echo '{\"url\": \"https://a:" SECRET "@c.test/x\"}' >c/conda-meta/x.json");
	test_write_file(test_format("%s/home/bin/id_ed25519", test_root()), KEY);
	ck_assert_output("tool\nactivate\n",
			 "PATH=~/bin:~/venv/bin:~/c/bin:$PATH " RUN
			 "sh -c 'ls ~/bin; ls ~/venv/bin; ! grep -r made\"\"up ~'");
}
