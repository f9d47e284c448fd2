/* tests/e2e/snapshots.c - `turret snapshot`, `--from`, `export` and `import`. */
#include "tests/e2e/review.h"

#define FROZEN	    "\"$XDG_STATE_HOME\"/turret/frozen"
#define LIST_FROZEN "find " FROZEN " -type f -exec cksum {} + | sort"
#define LIST_ALL    LIST_TREE "; cd; " LIST_TREE "; stat -c '%h %b' twin holes"

#define in(options, script) shell_ok("turret run %s -- sh -ec %s", options, shell_quote(script))

/* Snapshot "base" of the default box, with one of everything. Gives what LIST_ALL prints there. */
static const char *make_base(void)
{
	shell_ok(
		"mkdir folder; for f in edited removed moved kept folder/file; do echo $f >$f; done");
	in_box("echo more >>edited; rm removed; mv moved there; mv folder renamed; "
	       "mkdir -p new/deep; echo new >new/deep/file; seq 30000 >large; ln -s edited link; "
	       "cd; echo note >note; ln note twin; seq 40000 >large; truncate -s 20M holes; "
	       "echo end >>holes; cp /bin/echo program; mkfifo pipe");
	ck_assert_contains(shell_fails(0, "turret snapshot base"), "snapshot base has 11 files");
	return in_box(LIST_ALL);
}

TEST(boxes_begin_with_its_files_and_none_changes_it)
{
	const char *all = make_base(), *frozen = shell_ok(LIST_FROZEN);

	ck_assert_str_eq(in("--rm --from base", LIST_ALL), all);
	shell_ok(
		"for i in 1 2 3 4; do turret run --box b$i --from base -- sh -ec %s $i & done; wait",
		shell_quote("echo $0 >>large; rm -r new; chmod 600 edited; cd; echo $0 >>note; "
			    ": >large; mv program moved; ./moved runs"));
	ck_assert_str_eq(in("--box b3", "tail -n 2 large; ls; cat ~/twin ~/large; ~/moved runs"),
			 "30000\n3\nedited\nkept\nlarge\nlink\nrenamed\nthere\nnote\n3\nruns\n");
	ck_assert_str_eq(in("--box b2 --from base", "tail -n 1 large"), "2\n");
	ck_assert_output(frozen, LIST_FROZEN);
	shell_ok("turret rm");
	ck_assert_str_eq(in("--from base", LIST_ALL), all);
}

TEST(a_shared_mapping_writes_to_the_box_alone)
{
	make_base();
	ck_assert_str_eq(
		in("--rm --from base",
		   "python3 -Sc \"import mmap; f = open('large', 'r+b'); "
		   "seen = mmap.mmap(f.fileno(), 1, prot=mmap.PROT_READ); "
		   "mmap.mmap(f.fileno(), 1)[0] = ord('x'); print(seen[:])\"; head -n 1 large"),
		"b'x'\nx\n");
	ck_assert_str_eq(in("--rm --from base", "head -n 1 large"), "1\n");
}

TEST(diff_apply_undo_and_discard_take_in_its_changes)
{
	make_base();

	const char *diff = shell_ok("turret diff"), *before = host_tree(), *after = box_tree();

	ck_assert_str_eq(shell_fails(0, "turret run --rm --from base mkdir new/deep/__pycache__"),
			 "");
	ck_assert_contains(shell_fails(0, "turret run --rm --from base touch new/deep/own"),
			   "changes to 1 file were dropped");
	ck_assert_str_eq(shell_fails(0, "turret run --box b --from base true"), "");
	ck_assert_output(diff, "turret diff --box b");
	ck_assert_contains(shell_ok("turret ls --json --box b"), "\"changes\":9,");
	ck_assert_contains(shell_ok("turret prune --dry-run"), "kept b: it has changes");
	shell_ok("turret apply --box b");
	ck_assert_str_eq(host_tree(), after);
	ck_assert_output("", "turret diff --box b");
	shell_ok("turret undo --box b");
	ck_assert_str_eq(host_tree(), before);
	ck_assert_str_eq(in("--box b", LIST_TREE), after);
	shell_ok("turret discard --box b");
	ck_assert_str_eq(in("--box b", LIST_TREE), before);
	ck_assert_str_eq(in("--box b", "cat ~/note"), "note\n");
	shell_ok("turret snapshot --box b --restore base");
	ck_assert_str_eq(in("--box b", LIST_TREE), after);
}

TEST(apply_and_live_write_its_files_too)
{
	make_base();

	const char *after = box_tree();

	shell_ok("cp -a . ../second; turret run --rm --from base --apply true");
	ck_assert_str_eq(host_tree(), after);
	shell_ok(
		"cd ../second; turret run --rm --from base --live -- sh -c 'read line' <%s",
		"\"$(mkfifo ../fifo; (exec >../fifo; until test -s large; do sleep 0.05; done; echo) "
		">/dev/null & echo ../fifo)\"");
	ck_assert_output(shell_ok("cksum large new/deep/file"),
			 "cd ../second; cksum large new/deep/file");
}

TEST(a_run_names_the_files_that_the_host_has_changed_since)
{
	make_base();
	shell_ok("echo mine >edited");
	ck_assert_contains(shell_fails(0, "turret run --rm --from base true"),
			   "changed on the host and in the box: edited\n");
	in("--box b --from base", "true");
	ck_assert_contains(shell_fails(1, "turret apply --box b"), "edited");
	ck_assert_file("edited", "mine\n");
}

/* Only the folder's time is the box's own, so the hooks around a run see nothing in it. */
TEST(tidying_drops_nothing_that_was_not_read)
{
	shell_ok("mkdir gone");
	in_box("touch gone/a gone/b; mkdir made; touch made/c");
	shell_ok("turret snapshot base");
	in("--box b --from base", "touch gone made");
	shell_ok("rmdir gone; mkdir made");
	in("--box b", "true");
	ck_assert_str_eq(in("--box b", "ls gone/* made/*"), "gone/a\ngone/b\nmade/c\n");
}

TEST(it_fits_another_workspace)
{
	make_base();

	const char *after = box_tree();

	shell_ok("mkdir -p ../a/b; cp -a . ../a/b/copy; cp -a ../a/b/copy inner");
	ck_assert_str_eq(in("--rm --workspace inner --from base", LIST_TREE), after);
	ck_assert_str_eq(in("--box b --workspace ../a/b/copy --from base", LIST_TREE), after);
	shell_ok("turret snapshot --box b second; cd ../a/b/copy; turret apply --box b edited new");
	ck_assert_file("../a/b/copy/edited", "edited\nmore\n");
	ck_assert_file("edited", "edited\n");
	ck_assert_str_eq(in("--rm --workspace inner --from second", LIST_TREE), after);
	ck_assert_output("note\n", "cd; turret run --rm --from base cat note");
}

TEST(what_was_hidden_stays_safe_from_apply)
{
	shell_ok("echo mine >private; turret run --hide private -- sh -c 'echo box >private'; "
		 "turret snapshot base; turret run --box b --from base true");
	ck_assert_contains(shell_fails(1, "turret apply --box b"), "is hidden from the box");
	shell_ok("mkdir ../other; cd ../other; echo mine >private; turret run --from base true");
	ck_assert_contains(shell_fails(1, "cd ../other; turret apply"), "is hidden from the box");
	ck_assert_file("private", "mine\n");
}

TEST(a_running_box_is_taken_and_one_starts_from_it)
{
	shell_ok("turret start --box a --lifetime 60s; turret run --box a -- sh -c 'echo 1 >file'; "
		 "turret snapshot --box a base; turret run --box a -- sh -c 'echo 2 >file'");
	ck_assert_contains(shell_ok("turret start --box b --lifetime 60s --from base --json"),
			   "\"changes\":1,");
	ck_assert_output("1\n", "turret run --box b --from base cat file");
	ck_assert_contains(shell_fails(125, "turret run --box a --from base true"),
			   "did not begin from snapshot base");
	ck_assert_contains(shell_fails(125, "turret snapshot --box a --restore base"),
			   "turret stop");
	shell_ok("turret apply --box b; turret stop --box a; turret stop --box b");
	ck_assert_file("file", "1\n");
}

TEST(its_files_stay_while_a_box_stands_on_them)
{
	const char *all = make_base();

	in("--box b --from base", "true");
	shell_ok("turret snapshot --box b second");
	ck_assert_output(
		"base 1 True sound\nsecond 0 False sound\n",
		"turret snapshot --list --json | python3 -Sc %s",
		shell_quote("import json, sys\n"
			    "for s in json.load(sys.stdin)['snapshots']:\n"
			    "  print(s['name'], s['boxes'], s['box'] != 'b', s['state'])"));
	ck_assert_contains(shell_ok("turret snapshot --list"), "\nsecond       11  ");
	ck_assert_output("{\"version\":1,\"name\":\"base\",\"freed\":0}\n",
			 "turret snapshot --rm base --json");
	shell_ok("turret prune");
	ck_assert_str_eq(in("--box b", LIST_ALL), all);
	ck_assert_contains(shell_ok("turret rm --box b; turret prune"), "removed snapshots");
	ck_assert_str_eq(in("--rm --from second", LIST_ALL), all);
	ck_assert_output("", "turret snapshot --rm second; turret snapshot --list; ls " FROZEN);
}

TEST(a_throwaway_box_holds_it_too)
{
	make_base();
	ck_assert_output(
		"40000\n",
		"mkfifo ../in ../out; turret run --rm --from base -- sh -c %s <../in >../out & "
		"exec 3>../in 4<../out; read line <&4; turret snapshot --rm base; "
		"turret prune >/dev/null; echo >&3; cat <&4; wait",
		shell_quote("echo; read line; tail -n 1 ~/large"));
}

TEST(mistakes_are_named_and_lose_nothing)
{
	ck_assert_refused("turret snapshot base", "has no default box");
	in_box("echo 1 >file");
	shell_ok("turret snapshot base");
	in_box("echo 2 >file");
	ck_assert_refused("turret snapshot base", "there is a snapshot base already");
	ck_assert_refused("turret snapshot ../x", "cannot name a snapshot");
	ck_assert_refused("turret snapshot --rm ../boxes", "cannot name a snapshot");
	ck_assert_refused("turret snapshot \"$(printf '\\033')\"", "'\\");
	ck_assert_refused("turret snapshot", "name one snapshot");
	ck_assert_refused("turret snapshot --rm --restore base", "only one of");
	ck_assert_refused("turret snapshot --rm none", "there is no snapshot none");
	ck_assert_refused("turret snapshot --restore none", "there is no snapshot none");
	ck_assert_refused("turret run --box new --from none true", "there is no snapshot none");
	ck_assert_refused("turret run --from base true", "turret snapshot --restore base");
	ck_assert_str_eq(in_box("cat file"), "2\n");
	ck_assert_lacks(shell_ok("turret ls"), "new");

	in("--box b --from base", "true");
	shell_ok("cd " FROZEN "/*/store; chmod 600 index; printf x | dd of=index bs=1 seek=99 "
		 "conv=notrunc status=none");
	ck_assert_refused("turret run --box b cat file", "damaged");
	ck_assert_contains(shell_ok("turret ls --box b"), "damaged");
	shell_ok("rm -r " FROZEN);
	ck_assert_refused("turret run --box b true", "cannot open the snapshot");
	ck_assert_refused("turret run --rm --from base true", "turret snapshot --rm base");
	ck_assert_contains(shell_ok("turret snapshot --list"), "base  damaged");
	shell_ok("turret snapshot --rm base; turret rm --box b");
}

TEST(without_room_nothing_is_left_behind)
{
	make_base();
	ck_assert_refused("ulimit -f 100; turret snapshot second", "the box is as it was");
	ck_assert_refused("ulimit -f 100; turret export base ../file", "File too large");
	ck_assert_refused("turret export base - | (ulimit -f 100; turret import - copy)",
			  "nothing was imported");
	ck_assert_output("base\n1\n", "test ! -e ../file && cd ../state/turret && "
				      "ls scratch/ snapshots/ | grep '^[^s]'; ls frozen | wc -l");
}

TEST(it_moves_to_another_home_as_one_file)
{
	const char *all = make_base();
	const char *there = "export HOME=$PWD/../home2 XDG_STATE_HOME=$PWD/../state2; cd ~/project";

	ck_assert_contains(shell_ok("turret export base ../file --json"), "\"file\":\"../file\"");
	ck_assert_refused("turret export base ../file", "there is a ../file already");
	shell_ok(
		"test $(stat -c %%s ../file) -lt 1000000; mkdir ../home2; cp -a . ../home2/project");
	ck_assert_contains(shell_ok("%s; turret import --json ../../file", there),
			   "\"name\":\"base\",\"state\":\"sound\",\"box\":null");
	ck_assert_output("edited\nmore\nmoved\nfolder/file\nnote\nruns\n",
			 "%s; turret run --from base -- sh -c 'cat link there renamed/file ~/twin; "
			 "~/program runs'; turret apply edited",
			 there);
	ck_assert_file("../home2/project/edited", "edited\nmore\n");

	ck_assert_refused("turret import ../file", "there is a snapshot base already");
	ck_assert_refused("head -c 9999 ../file | turret import - cut", "cut short");
	ck_assert_refused("turret import edited", "not a file that 'turret export'");
	ck_assert_refused("turret import .", "Is a directory");
	ck_assert_refused("turret export base - >/dev/full", "No space left");
	shell_ok("turret export base - | turret import - copy");
	ck_assert_str_eq(in("--rm --from copy", LIST_ALL), all);
}
