/* tests/e2e/images.c - --image and --rootfs. Systems and archives lie beside the workspace. */
#include "tests/e2e/review.h"

__asm__(".pushsection .rodata\nimage_tools:\n.incbin \"tests/e2e/images/tools.sh\"\n"
	".byte 0\n.popsection");
extern const char image_tools[];

#define CACHED "ls $XDG_CACHE_HOME/turret/images/1"

static void build(const char *script)
{
	shell_ok("set -e; cd ..\n%s\n%s", image_tools, script);
}

static void build_tiny(void)
{
	build("make_system tiny; add_to base tiny .; stage_docker base; pack tiny.tar");
}

static char *run_in(const char *options, const char *script)
{
	return shell_ok("turret run --lane off %s -- sh -ec %s", options, shell_quote(script));
}

TEST(a_folder_is_the_system_and_stays_unchanged)
{
	build("make_system tiny");
	test_write_file("file", "mine\n");
	ck_assert_str_eq(
		run_in("--rootfs ../tiny --user 0",
		       "cat /etc/release file; stat -c %u:%g /bin/sh; test ! -e /usr/bin/env\n"
		       "echo new >/etc/release; echo made >made"),
		"tiny\nmine\n0:0\n");
	ck_assert_file("../tiny/etc/release", "tiny\n");
	ck_assert_str_eq(run_in("", "cat /etc/release"), "new\n");
	shell_ok("turret apply");
	ck_assert_file("made", "made\n");

	shell_ok("mv ../tiny ../moved");
	ck_assert_contains(shell_fails(125, "turret run true"), "tiny, is gone; put it back");
}

TEST(layers_whiteouts_and_owners_count_in_both_formats)
{
	static const char *const archives[] = { "oci.tar", "docker.tar.gz" };

	build("make_system tiny; mkdir -p tiny/data/old tiny/opaque tiny/srv top/data top/opaque\n"
	      "touch tiny/data/gone tiny/data/old/file tiny/opaque/under tiny/srv/own\n"
	      "echo first >tiny/data/kept; ln tiny/data/kept tiny/data/twin; ln -s data tiny/link\n"
	      "add_to base tiny --exclude ./srv .\n"
	      "add_to base tiny --owner=70 --group=71 --mode=go= srv\n"
	      "touch top/data/.wh.gone top/data/.wh.old top/opaque/.wh..wh..opq top/opaque/above\n"
	      "echo second >top/data/kept; echo through >top/via; echo secret >top/shadow\n"
	      "add_to upper top opaque/above opaque/.wh..wh..opq data\n"
	      "add_to upper top --transform 's,^,link/,' via\n"
	      "add_to upper top --mode=4000 shadow\n"
	      "stage_oci base upper; pack oci.tar\n"
	      "stage_docker base upper; pack docker.tar; gzip -1 docker.tar");
	for (size_t i = 0; i < sizeof(archives) / sizeof(*archives); i++) {
		shell_ok("rm -rf $XDG_CACHE_HOME/turret");
		ck_assert_str_eq(
			run_in(test_format("--rm --user 70 --image ../%s", archives[i]),
			       "ls -A /data /opaque; cat /data/kept /data/twin /data/via\n"
			       "stat -c '%u:%g %a' /bin /srv /srv/own /shadow; id -un; echo $HOME\n"
			       "cat /shadow 2>/dev/null || echo closed; echo >/srv/own"),
			"/data:\nkept\ntwin\nvia\n\n/opaque:\nabove\nsecond\nfirst\nthrough\n"
			"0:0 755\n70:71 700\n70:71 600\n0:0 4000\nservice\n/srv\nclosed\n");
	}
	ck_assert_output("", "find $XDG_CACHE_HOME/turret/images -perm /6000");
}

TEST(an_image_sets_variables_but_takes_none_of_the_users)
{
	build_tiny();
	ck_assert_output("/bin mint unset\n", "PRIVATE=mine turret run --rm --image ../tiny.tar -- "
					      "sh -c 'echo $PATH $FLAVOUR ${PRIVATE-unset}'");
	ck_assert_contains(shell_ok("turret policy --image ../tiny.tar"), "/tiny.tar");
}

TEST(an_image_is_unpacked_once)
{
	build_tiny();
	ck_assert_output(
		"tiny\ntiny\ntiny\ntiny\n",
		"for i in 1 2 3 4; do\n"
		"turret run --rm --lane off --image ../tiny.tar cat /etc/release & done; wait");

	const char *list = "find $XDG_CACHE_HOME/turret/images -name sh -printf %i";
	const char *before = shell_ok("%s", list);

	shell_ok("cp ../tiny.tar ../copy.tar");
	run_in("--rm --image ../copy.tar", "true");
	ck_assert_int_gt(strlen(before), 0);
	ck_assert_output(before, "%s", list);
	ck_assert_output("1\n", CACHED " | grep -vc ^from-");
}

TEST(a_box_keeps_its_system)
{
	build_tiny();
	shell_ok("turret start --box kept --lane off --image ../tiny.tar");
	ck_assert_str_eq(run_in("--box kept", "cat /etc/release"), "tiny\n");
	ck_assert_str_eq(run_in("--box kept --image ../tiny.tar", "cat /etc/release"), "tiny\n");
	ck_assert_contains(shell_fails(125, "turret run --box kept --rootfs ../tiny true"),
			   "cannot change to the system in");
	shell_ok("turret stop --box kept");
	ck_assert_contains(shell_fails(125, "turret run --box kept --rootfs ../tiny true"),
			   "box kept has image");

	shell_ok("rm -r $XDG_CACHE_HOME/turret");
	ck_assert_str_eq(run_in("--box kept", "cat /etc/release"), "tiny\n");
	shell_ok("rm -r $XDG_CACHE_HOME/turret && mv ../tiny.tar ../moved.tar");
	ck_assert_contains(shell_fails(125, "turret run --box kept true"),
			   "no longer in the cache");
	ck_assert_str_eq(run_in("--box kept --image ../moved.tar", "cat /etc/release"), "tiny\n");

	run_in("", "echo >file");
	ck_assert_contains(shell_fails(125, "turret run --image ../moved.tar true"),
			   "has the host's system");
	shell_ok("printf 'turret root 2\\0' >$XDG_STATE_HOME/turret/boxes/kept/root");
	ck_assert_contains(shell_fails(125, "turret run --box kept true"), "a newer Turret");
}

TEST(the_first_format_of_a_boxs_root_opens)
{
	build("make_system tiny");
	run_in("--box kept", "true");
	shell_ok(
		"printf 'turret root 1\\0\\0%%s\\0' $(realpath ../tiny) >$XDG_STATE_HOME/turret/boxes/kept/root");
	ck_assert_str_eq(run_in("--box kept", "cat /etc/release"), "tiny\n");
}

TEST(prune_drops_only_the_images_that_no_box_has)
{
	build_tiny();
	run_in("--box kept --image ../tiny.tar", "echo >unapplied");
	ck_assert_contains(shell_ok("turret prune --json"), "\"images\":0");
	shell_ok("turret rm --box kept");
	ck_assert_contains(shell_ok("turret prune --json --older-than 1h"), "\"images\":0");
	ck_assert_contains(shell_ok("turret prune --dry-run"), "would remove 1 unused image");
	ck_assert_contains(shell_ok("turret prune"), "removed 1 unused image");
	ck_assert_output("", CACHED);
}

static void check_refused(const char *script, const char *complaint)
{
	build(test_format("rm -f bad.tar layer; %s", script));

	const char *said = shell_fails(125, "turret run --image ../bad.tar true");

	ck_assert_contains(said, complaint);
	ck_assert_lacks(said, "\033");
	ck_assert_output("", CACHED "; turret ls");
}

TEST(a_damaged_archive_is_refused)
{
	build("mkdir files; seq 5000 >files/file; add_to good files file");
	check_refused("echo text >bad.tar", "not a whole tar file");
	check_refused("cp good bad.tar", "unpack it and use --rootfs");
	check_refused("stage_docker good; pack whole; head -c 9000 whole >bad.tar",
		      "not a whole tar");
	check_refused("stage_docker good; rm staged/good; pack bad.tar", "it lacks 'good'");
	check_refused("stage_docker good; sed -i s/4999/4998/ staged/good; pack bad.tar",
		      "layer 1 does not match its digest");
	check_refused(
		"stage_oci good; echo >>staged/blobs/sha256/$(digest_of config); pack bad.tar",
		"does not match its digest");
	check_refused("stage_oci good; printf '\\033[' >staged/index.json; pack bad.tar",
		      "'index.json' is not JSON");
	check_refused("ARCHITECTURE=arm64; stage_docker good; pack bad.tar", "is for linux/arm64");
}

TEST(an_archive_writes_nothing_outside_the_cache)
{
	build("make_system tiny; add_to base tiny .; mkdir files outside; echo safe >outside/file\n"
	      "echo planted >files/file; ln files/file files/twin; touch files/.wh.file\n"
	      "ln -s $PWD/outside files/absolute; ln -s ../../../../../../../outside files/relative");
	check_refused("add_to layer files --transform 's,^,../\033/../../outside/,' file\n"
		      "stage_docker layer; pack bad.tar",
		      "has '..' in it");
	check_refused("add_to layer files --transform \"s,^file,$PWD/outside/file,RS\" file twin\n"
		      "stage_docker layer; pack bad.tar",
		      "which is no file in it");
	check_refused("truncate -s 1T files/hole; add_to layer files -S hole\n"
		      "stage_docker layer; pack bad.tar",
		      "it unpacks to more than");

	build("rm layer; add_to layer files absolute relative\n"
	      "add_to layer files --transform 's,^,absolute/,' .wh.file file\n"
	      "add_to layer files --transform 's,^,relative/,' file\n"
	      "add_to layer files --transform \"s,^file,$PWD/outside/new,\" file\n"
	      "ln -s $PWD/outside/file files/passwd; add_to layer files --transform 's,^,etc/,S' passwd\n"
	      "stage_docker base layer; pack links.tar");
	ck_assert_lacks(run_in("--rm --image ../links.tar", "cat /etc/passwd"), "safe");
	ck_assert_str_eq(run_in("--rm --image ../links.tar", "cat /outside/file"), "planted\n");
	ck_assert_output("file\nsafe\n", "ls -A ../outside; cat ../outside/file");
}

TEST(a_wrong_choice_names_the_way_out)
{
	static const char *const cases[][2] = {
		{ "--image missing", "docker save" },
		{ "--image /usr", "--rootfs takes a folder" },
		{ "--rootfs /etc/passwd", "--image takes an archive" },
		{ "--rootfs missing", "No such file" },
		{ "--rootfs /", "name a folder that holds only a system's files" },
		{ "--rootfs .", "the workspace" },
		{ "--rootfs /usr --image a", "a box has one system" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		ck_assert_contains(shell_fails(125, "turret run %s true", cases[i][0]),
				   cases[i][1]);
	ck_assert_output("", "turret ls");
}

TEST(a_snapshot_and_a_set_up_keep_to_their_system)
{
	const char *setup = "--rm --setup 'cat /etc/release >/tmp/saw || :'";

	build_tiny();
	run_in("--box a --image ../tiny.tar", "echo made >/tmp/file");
	shell_ok("turret snapshot --box a base; turret rm --box a; turret prune; turret run true");
	ck_assert_str_eq(run_in("--rm --from base", "cat /etc/release /tmp/file"), "tiny\nmade\n");
	run_in("--box b --from base", "true");
	ck_assert_str_eq(run_in("--box b", "cat /etc/release"), "tiny\n");
	ck_assert_refused("turret run --rm --from base --rootfs ../tiny true", "made on image");
	ck_assert_refused("turret snapshot --restore base", "made on image");

	shell_ok("turret export base - | turret import - copy");
	ck_assert_refused("turret run --rm --from copy true", "an archive of that with --image");
	ck_assert_str_eq(run_in("--rm --from copy --image ../tiny.tar", "cat /tmp/file"), "made\n");

	ck_assert_str_ne(run_in(setup, "cat /tmp/saw"), "tiny\n");
	ck_assert_str_eq(run_in(test_format("%s --image ../tiny.tar", setup), "cat /tmp/saw"),
			 "tiny\n");
}
