#include "tests/harness/shell.h"

#define RUN "turret run --rm "

TEST(the_environment_is_short)
{
	ck_assert_output(
		"HOME LANG LOGNAME PATH PWD SHELL TERM USER\n",
		"API_KEY=made-up LC_TOKEN=made-up SSH_AUTH_SOCK=/x CARGO_HOME=/nowhere " RUN
		"env | cut -d= -f1 | sort | xargs");
	ck_assert_output("own|a=b c|||unset|vt100\n",
			 "A=own " RUN "--env A --env 'B=a=b c' --env C= --env D --env TERM=vt100 "
			 "sh -c 'echo \"$A|$B|$C||${D-unset}|$TERM\"'");
	ck_assert_output("ok\n", "env -u PATH \"$(command -v turret)\" run --rm echo ok");
}

TEST(the_home_is_empty_and_writable)
{
	shell_ok("mkdir ~/.ssh && echo made-up >~/.ssh/key && echo made-up >~/.netrc");
	ck_assert_output("new\n",
			 "PATH=$HOME:$HOME/.ssh:$PATH " RUN "sh -c 'touch ~/new; ls -A ~'");
	ck_assert_output(shell_ok("echo $HOME"), RUN "printenv HOME");
}

TEST(nothing_beside_the_workspace_is_there)
{
	shell_ok("echo made-up >../beside && ln -s ../beside link && mkdir sub");
	shell_fails(1, RUN "cat ../beside");
	shell_fails(1, RUN "cat link");
	shell_fails(1, RUN "test -e \"$XDG_STATE_HOME\"");
	ck_assert_output("sub\n", "cd sub && " RUN "ls ..");
}

TEST(inherited_descriptors_stay_outside)
{
	test_write_file("../beside", "made-up");
	ck_assert_output("0 1 2 3\n", RUN "ls /proc/self/fd 7<../beside | xargs");
}

TEST(the_system_is_there_as_far_as_it_is_public)
{
	ck_assert_output(test_read_file("/etc/os-release"), RUN "cat /etc/os-release");
	ck_assert_output(shell_ok("readlink -f /bin/sh"), RUN "readlink -f /bin/sh");
	shell_fails(1, RUN "--user 0 cat /etc/shadow");
	ck_assert_output("1777 1777 1777\n", RUN "stat -c %%a /tmp /var/tmp /dev/shm | xargs");
}

TEST(the_host_stays_untouched)
{
	const char *name = strrchr(test_root(), '/') + 1;
	const char *places =
		test_format("/etc/%s /usr/%s /var/tmp/%s.new ~/new new", name, name, name);

	test_write_file("old", "old");
	shell_ok("turret run --user 0 sh -c 'touch %s && rm old'", places);
	ck_assert_output("", "for f in %s; do test ! -e $f || echo $f; done", places);
	ck_assert_file("old", "old");
}

TEST(some_folders_are_no_workspace)
{
	static const char *const folders[] = { "/", "~", "~/..", "/proc" };

	shell_ok("echo made-up >~/secret");
	for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); i++) {
		struct shell_result result =
			shell("cd %s && turret run sh -c 'ls -A ~'", folders[i]);

		ck_assert_int_eq(result.status, 0);
		ck_assert_str_eq(result.out, "");
		ck_assert_contains(result.err, "no workspace");
		ck_assert_str_eq(strchr(result.err, '\n'), "\n");
	}
}

TEST(a_workspace_in_the_home)
{
	shell_ok("mkdir -p ~/src/a/sub ~/src/b && echo 1 >~/src/a/f && ln -s ~/src/a link");
	ck_assert_output("1\na\n", "cd ~/src/a && " RUN "sh -c 'cat f; ls ..'");
	ck_assert_output(shell_ok("echo ~/src/a"), RUN "--workspace link pwd");
	ck_assert_output(shell_ok("echo ~/src/a/sub"),
			 "cd ~/src/a/sub && " RUN "--workspace .. pwd");
}

TEST(odd_homes_work)
{
	shell_ok("ln -s ~ ../linked");
	for (const char *const *home = (const char *[]){ "/", "/tmp", "/usr", "/bin", "/dev/null",
							 "/nonexistent", "$PWD/../linked", NULL };
	     *home; home++)
		ck_assert_output("ok\n", "HOME=%s " RUN "sh -c 'echo ok >~/f && cat ~/f'", *home);
}

TEST(turrets_own_folders_are_hidden)
{
	ck_assert_output("", "XDG_STATE_HOME=$PWD/s XDG_CACHE_HOME=$PWD/s turret run ls -A s");
	ck_assert_output("s\n", "XDG_CONFIG_HOME=$PWD/absent " RUN "ls -A");
	shell_fails(1, "turret run --ro .. test -e \"$XDG_STATE_HOME/turret\"");
	shell_fails(125, "turret run --ro \"$XDG_STATE_HOME/turret/boxes\" true");
}

TEST(read_only_paths)
{
	shell_ok("mkdir ../data sub && echo 1 >../data/f && echo 2 >~/file && echo 3 >~/other && "
		 "ln -s data ../link");
	ck_assert_output("1\n2\nfile\n",
			 RUN "--ro ../link --ro ~/file sh -c 'cat ../link/f ~/file; ls ~'");
	ck_assert_contains(shell_fails(1, RUN "--ro ../data touch ../data/new"), "Read-only");
	ck_assert_contains(shell_fails(1, RUN "--ro ~/file --user 0 touch ~/file"), "Read-only");
	ck_assert_contains(shell_fails(1, RUN "--ro sub touch sub/new"), "Read-only");
	ck_assert_contains(shell_fails(1, RUN "--ro . touch new"), "Read-only");
	shell_ok(RUN "--ro .. touch new");
}

/* More than the sentry is sent at once. */
/* More than a socket holds at once. */
TEST(a_long_command_line_arrives_whole)
{
	ck_assert_output(shell_ok("seq 60000 | cksum"),
			 "turret run --rm printf '%%s\\n' $(seq 60000) | cksum");
}

TEST(many_read_only_paths)
{
	shell_ok("mkdir ../data && cd ../data && for n in $(seq 150); do echo $n >$n; done");
	ck_assert_output(shell_ok("seq 150"),
			 RUN "$(seq -f '--ro ../data/%%.0f' 150) cat $(seq -f ../data/%%.0f 150)");
}

TEST(the_user)
{
	test_write_file("f", "");
	ck_assert_output(shell_ok("id -u; id -g; whoami; echo 0027"),
			 "umask 027; " RUN "sh -c 'id -u; id -g; whoami; umask'");
	ck_assert_output("root root 0 0 0\n",
			 RUN "--user 0 sh -c 'whoami; echo $USER; stat -c %%u . f ~' | xargs");
	ck_assert_output("user4242 user4242 4242 4242 4242\n",
			 RUN "--user 4242 sh -c 'whoami; id -gn; stat -c %%u . f ~' | xargs");
	shell_ok(RUN "--user 4242 touch f new ~/new");
	shell_fails(1, RUN "--user 4242 touch /etc/new");
}

TEST(the_named_user_owns_the_workspace_of_another)
{
	/* Root's folders are another's for all but root, who can give one away. */
	const char *folder = geteuid() ? "/usr/include" : ".";

	if (!geteuid())
		shell_ok("touch stdio.h && chown 4343:4343 . stdio.h");
	ck_assert_output("4242:4242\n4242:4242\n",
			 "cd %s && " RUN "--user 4242 sh -ec 'stat -c %%u:%%g . stdio.h; "
			 "echo >>stdio.h; touch new'",
			 folder);
	ck_assert_output(geteuid() ? "0\n" : "4343\n", "cd %s && " RUN "stat -c %%u stdio.h",
			 folder);
}

TEST(git_gets_a_name_and_no_more)
{
	test_write_file(
		test_format("%s/gitconfig", test_root()),
		"[user]\nname = Ada \\\"A\\\" L\nsigningkey = made-up\n[include]\npath = more\n"
		"[credential]\nhelper = store\n[http]\nextraHeader = made-up\n");
	shell_ok("mv ../gitconfig ~/.gitconfig && git config -f ~/more user.email a@example.org");
	ck_assert_output("user.name=Ada \"A\" L\nuser.email=a@example.org\n",
			 RUN "git config --global --list");
}

TEST(toolchains_come_without_credentials)
{
	shell_ok(
		"cd && mkdir -p .cargo/bin .local/bin .local/share/tool/v1 && "
		"printf '#!/bin/sh\\necho works\\n' | tee .cargo/bin/cargo >.local/share/tool/v1/tool && "
		"chmod +x .cargo/bin/cargo .local/share/tool/v1/tool && ln -s v1 .local/share/tool/now && "
		"ln -s ../share/tool/now/tool .local/bin && "
		"echo made-up | tee .cargo/credentials.toml .local/share/tool/v1/token");
	ck_assert_output("works\nworks\n", "PATH=~/.cargo/bin:~/.local/bin:$PATH " RUN
					   "sh -c 'cargo && tool && mkdir ~/.cargo/registry && "
					   "! grep -r made-up ~'");
}
