/* tests/e2e/stored_formats.c - a box outlives the Turret that made it.
 *
 * sample_box_1.tar.gz has a home, a workspace and its box, in the first version of every format.
 * Never make it anew: when a format changes, add another. Its first run, which edited "applied" and
 * made "added", has been applied. The changes of its second are still in the box. */
#include "tests/e2e/review.h"

__asm__(".pushsection .rodata\nsample_1:\n.incbin \"tests/e2e/sample_box_1.tar.gz\"\n"
	"sample_1_end:\n.popsection");
extern const char sample_1[], sample_1_end[];

/* A box knows its workspace by path, so all who run this test take turns at one place. */
#define PLACE "/tmp/turret-sample"

#define ARRIVE                                                                               \
	"out=$PWD; rm -rf " PLACE "; mkdir -m 700 " PLACE "; trap 'rm -rf " PLACE "' EXIT\n" \
	"tar -xpzf sample -C " PLACE "; cd " PLACE "/work\n"                                 \
	"export HOME=" PLACE "/home XDG_STATE_HOME=" PLACE "/state\n"                        \
	"keep() { name=$1; shift; \"$@\" > $out/$name 2>&1 || echo status $? >> $out/$name; }\n"

static const char visit[] = ARRIVE
	"keep ls turret ls\n"
	"keep stat turret diff --stat\n"
	"keep log turret log\n"
	"keep report turret report -o $out/page.html\n"
	"keep view turret run --policy policy.json -- sh -c "
	"'cat ~/note /tmp/note edited there link; stat -c %h twin; wc -l < large; git log --format=%s'\n"
	"keep undo turret undo\n"
	"keep undone cat applied added\n"
	"keep apply turret apply\n"
	"keep tree sh -c 'cat applied added edited there private; ls; git fsck; git log --format=%s'\n";

TEST(the_first_formats_open_whole)
{
	test_write_bytes("sample", sample_1, sample_1_end - sample_1);
	shell_ok("flock /tmp sh -ec %s", shell_quote(visit));
	ck_assert_contains(test_read_file("ls"), "work-6105352925  idle");
	ck_assert_contains(test_read_file("stat"), "#   989bfa1 second (Ada)\n");
	ck_assert_contains(test_read_file("stat"), " moved => there ");
	ck_assert_contains(test_read_file("stat"), " 10 files changed, 20006 insertions(+), 3 del");
	ck_assert_contains(test_read_file("log"), "\nRun 1, ");
	ck_assert_contains(test_read_file("log"), "git commit -qm second edited  [status 0, 39 ms");
	ck_assert_contains(test_read_file("log"), "lookup of refused.example");
	ck_assert_contains(test_read_file("page.html"), "+edited: new");
	ck_assert_contains(
		test_read_file("view"),
		"kept\nkept\nedited: new\nmoved: old\nedited: new\n2\n20000\nsecond\nfirst\n");
	ck_assert_contains(test_read_file("undo"), "took back 2 changes");
	ck_assert_contains(test_read_file("undone"), "applied: old\ncat: added: No such file");

	/* The rules tell of the policy and the hidden file. Every file of the host has another inode
	 * by now, and only the bases tell that none has changed. */
	const char *apply = test_read_file("apply");

	ck_assert_contains(apply, "held: policy.json: Turret takes a box's policy from it\n");
	ck_assert_contains(apply, "not applied: private: the host's file of that name is hidden");
	ck_assert_lacks(apply, "changed on the host");
	ck_assert_file("tree", "applied: new\nadded\nedited: new\nmoved: old\nprivate\n"
			       "added\napplied\nedited\nfolder\nlarge\nlink\nmode\npolicy.json\n"
			       "private\nthere\ntwin\nsecond\nfirst\n");
}

/* sample_snapshot_1.tar.gz has the snapshot "base", its exported file, the box "on-base" with
 * changes of its own, and the box "prepared" on a set-up. Never make it anew either. */
__asm__(".pushsection .rodata\nsnapshot_1:\n.incbin \"tests/e2e/sample_snapshot_1.tar.gz\"\n"
	"snapshot_1_end:\n.popsection");
extern const char snapshot_1[], snapshot_1_end[];

static const char visit_snapshot[] = ARRIVE
	"look='cat edited ~/note; ls; tail -n 1 large; stat -c %h twin; tail -n 1 ~/large'\n"
	"keep list turret snapshot --list\n"
	"keep new turret run --rm --from base -- sh -c \"$look\"\n"
	"keep old turret run --box on-base -- sh -c \"$look\"\n"
	"keep prepared turret run --box prepared --setup 'echo tool >~/tool' cat ~/tool own\n"
	"turret import ../base.turret copy\n"
	"keep imported turret run --rm --from copy -- sh -c \"$look\"\n"
	"keep apply turret apply --box on-base\n"
	"keep tree sh -c 'cat edited; ls'\n";

TEST(the_first_snapshot_formats_open_whole)
{
	test_write_bytes("sample", snapshot_1, snapshot_1_end - snapshot_1);
	shell_ok("flock /tmp sh -ec %s", shell_quote(visit_snapshot));
	ck_assert_contains(test_read_file("list"), "\nbase        5  ");
	ck_assert_file("new", "new\nnote\nedited\nlarge\ntwin\n20000\n2\n15000\n");
	ck_assert_file("imported", test_read_file("new"));
	ck_assert_contains(test_read_file("old"),
			   "new\nnote\nmore\nadded\nedited\nlarge\n20000\nstat: ");
	ck_assert_contains(test_read_file("old"), "\n15001\n");
	ck_assert_contains(test_read_file("prepared"), "tool\nown\n");
	ck_assert_lacks(test_read_file("apply"), "status");
	ck_assert_file("tree", "new\nadded\nedited\nlarge\n");
}

/* Raises the version at `offset` in one of the box's files, for the length of the command. */
static void check_refused(const char *file, int offset, const char *version, const char *command)
{
	const char *said = shell_fails(
		125,
		"f=$(echo \"$XDG_STATE_HOME\"/turret/boxes/*/%s); cp $f ../good; "
		"printf '%s' | dd of=$f bs=1 seek=%d conv=notrunc status=none; cp $f ../later; "
		"turret %s; status=$?; cmp $f ../later && cp ../good $f && exit $status",
		file, version, offset, command);

	ck_assert_msg(strstr(said, "newer") || strstr(said, "later"), "%s: %s", file, said);
}

TEST(a_later_version_of_any_file_is_refused_and_left_alone)
{
	shell_ok("touch secret; turret run --apply --hide secret touch a; "
		 "turret run --hide secret touch b");
	check_refused("info", 11, "2", "run true");
	check_refused("rules", 13, "2", "run true");
	check_refused("store/journal", 8, "\\177", "run true");
	check_refused("store/journal", 8, "\\177", "apply");
	check_refused("undo/journal", 8, "\\177", "undo");
	ck_assert_output("a\nb\nsecret\n", "turret apply && ls");
}

TEST(so_is_a_later_version_of_a_snapshots_files)
{
	shell_ok(
		"turret run touch a; turret snapshot base; turret rm; turret run --from base true; "
		"turret export base ../file; chmod u+w ../state/turret/frozen/*/store/index");
	check_refused("from", 12, "2", "run true");
	check_refused("../../frozen/*/info", 16, "2", "run --rm --from base true");
	check_refused("../../frozen/*/store/index", 8, "\\2", "run true");
	check_refused("../../../../file", 8, "\\2", "import ../file copy");
	ck_assert_output("a\n", "turret apply && ls");
}
