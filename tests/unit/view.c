#include "host/policy/view.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/policy/toolchains.h"
#include "tests/harness/test.h"

static const char *home(void)
{
	static char *path;

	if (!path)
		path = realpath(".", NULL);
	return path;
}

/* The entries of one kind in order, each followed by a space, and relative to the home. */
static const char *listed(struct view *view, enum view_kind kind)
{
	const char *list = "";

	view_finish(view);
	for (size_t i = 0; i < view->count; i++) {
		const char *path = view->entries[i].path;

		if (view->entries[i].kind == kind)
			list = test_format(
				"%s%s ", list,
				path + (path_within(path, home()) ? strlen(home()) + 1 : 0));
	}
	return list;
}

/* Makes each space-separated "FILE", "PROGRAM*" or "LINK>TARGET", with its parents. */
static void make(const char *specs)
{
	for (char *rest = test_format("%s", specs), *spec; (spec = strsep(&rest, " "));) {
		char *path = test_format("%s/%s", home(), strsep(&spec, ">"));
		scoped_free char *parent = path_parent(path);
		char *star = strchr(path, '*');

		close(ck_assert_ok(folder_open_or_make(parent)));
		if (star)
			*star = '\0';
		if (spec)
			ck_assert_ok(symlink(spec, path));
		else
			close(ck_assert_ok(open(path, O_CREAT | O_WRONLY, star ? 0755 : 0644)));
	}
}

/* What these space-separated folders of the home bring along when they are on PATH. */
static const char *brought(const char *folders, enum view_kind kind)
{
	scoped_view struct view view = { 0 };
	const char *search_path = "relative:";

	clearenv();
	for (char *rest = test_format("%s", folders), *folder; (folder = strsep(&rest, " "));)
		search_path = test_format("%s:%s/%s", search_path, home(), folder);
	toolchains_add(&view, search_path, home(), test_format("%s/project", home()));
	return listed(&view, kind);
}

TEST(hiding_needs_a_graft)
{
	scoped_view struct view view = { 0 };

	view_graft(&view, "/a", -1, 0);
	view_graft(&view, "/a/state/x", -1, VIEW_READ_ONLY);
	view_hide(&view, "/a/state");
	view_hide(&view, "/ab/state");
	ck_assert_str_eq(listed(&view, VIEW_HIDDEN), "/a/state ");
	ck_assert_str_eq(listed(&view, VIEW_GRAFT), "/a ");
	ck_assert(view_shows(&view, "/a/states"));
	ck_assert(!view_shows(&view, "/a/state/x"));
}

TEST(finishing_drops_repeats_and_adds_own_parents)
{
	scoped_view struct view view = { 0 };

	view_graft(&view, "/h/.cargo/deep/bin", -1, VIEW_OWNED);
	view_graft(&view, "/h/.cargo/deep/bin/tool", -1, VIEW_OWNED);
	view_link(&view, "/h/.cargo/deep/bin/link", "tool");
	view_graft(&view, "/srv/a/b", -1, VIEW_OWNED);
	view_folder(&view, "/h", 0700, VIEW_OWNED);
	ck_assert_str_eq(listed(&view, VIEW_GRAFT), "/h/.cargo/deep/bin /srv/a/b ");
	ck_assert_str_eq(listed(&view, VIEW_FOLDER), "/h /h/.cargo /h/.cargo/deep ");
	ck_assert_str_eq(listed(&view, VIEW_LINK), "");
}

TEST(resolving_notes_links)
{
	scoped_view struct view links = { 0 };

	make("real/deep/file a>b/deep b>real loop>loop");

	scoped_free char *path =
		view_resolve(&links, test_format("%s/a/.././deep//file", home()), NULL);

	ck_assert_str_eq(path, test_format("%s/real/deep/file", home()));
	ck_assert_ptr_null(view_resolve(&links, test_format("%s/loop", home()), NULL));
	ck_assert_int_eq(errno, ELOOP);
	ck_assert_ptr_null(
		view_resolve(&links, test_format("%s/a", home()), test_format("%s/real", home())));
	ck_assert_int_eq(errno, EXDEV);
}

TEST(cargo_comes_without_its_credentials)
{
	make(".cargo/bin/cargo* .cargo/credentials.toml .cargo/config.toml "
	     ".rustup/toolchains/stable/bin/rustc* .rustup/settings.toml .rustup/downloads/x");
	ck_assert_str_eq(brought(".cargo/bin", VIEW_GRAFT),
			 ".cargo/bin .rustup/settings.toml .rustup/toolchains ");
}

TEST(pyenv_comes_without_pip_settings)
{
	make(".pyenv/shims/python3* .pyenv/libexec/pyenv* .pyenv/version .pyenv/.git/config "
	     ".pyenv/versions/3/pip.conf");
	ck_assert_str_eq(brought(".pyenv/shims", VIEW_GRAFT),
			 ".pyenv/libexec .pyenv/shims .pyenv/version .pyenv/versions ");
	ck_assert_str_eq(brought(".pyenv/shims", VIEW_HIDDEN), ".pyenv/versions/3/pip.conf ");
}

TEST(installations_come_as_their_parts)
{
	make(".nvm/versions/node/v1/bin/node* .nvm/versions/node/v1/lib/x .nvm/versions/node/v1/etc/npmrc "
	     "conda/bin/conda* conda/condabin/conda* conda/conda-meta/state conda/.condarc conda/etc/x "
	     "sdk/go/bin/go* sdk/go/pkg/tool/x sdk/go/src/x go/bin/gopls* go/src/private go/pkg/mod/x");
	ck_assert_str_eq(brought(".nvm/versions/node/v1/bin", VIEW_GRAFT),
			 ".nvm/versions/node/v1/bin .nvm/versions/node/v1/lib ");
	ck_assert_str_eq(brought("conda/condabin", VIEW_GRAFT),
			 "conda/bin conda/conda-meta conda/condabin ");
	ck_assert_str_eq(brought("conda/bin", VIEW_HIDDEN), "conda/conda-meta/state ");
	ck_assert_str_eq(brought("go/bin sdk/go/bin", VIEW_GRAFT),
			 "go/bin sdk/go/bin sdk/go/pkg sdk/go/src ");
}

TEST(links_bring_what_their_programs_need)
{
	make(".local/bin/.env .local/bin/python3* .local/share/keyrings/x .local/bin/tool>../share/t/bin/tool "
	     ".local/share/t/bin/tool* .local/share/t/pyvenv.cfg .local/share/t/pip.conf "
	     ".local/share/t/bin/python>../../py/bin/python3 .local/share/py/bin/python3* "
	     ".local/share/py/lib/x .local/bin/js>../../n/node_modules/js/cli.js "
	     "n/node_modules/js/cli.js* n/.npmrc .local/bin/one>../../notes/one notes/one* notes/diary");
	ck_assert_str_eq(brought(".local/bin", VIEW_GRAFT),
			 ".local/bin .local/share/py/bin .local/share/py/lib .local/share/t/bin "
			 ".local/share/t/pyvenv.cfg n/node_modules notes/one ");
	ck_assert_str_eq(brought(".local/bin", VIEW_HIDDEN), ".local/bin/.env ");
}

TEST(private_folders_never_come)
{
	make(".ssh/key* .ssh/bin/x* .config/bin/x* .netrc* notes/diary Documents/x* .aws/credentials "
	     ".cargo/credentials.toml a/bin>../.ssh b/bin>.. c/bin/node* c/lib>../.config c/share>.. "
	     "bin/key>../.ssh/key bin/netrc>../.netrc bin/diary>../notes/diary bin/folder>../notes");
	ck_assert_str_eq(
		brought(". .. .ssh .ssh/bin .config .config/bin .aws .cargo Documents a/bin "
			"b/bin c/bin bin",
			VIEW_GRAFT),
		"bin c/bin ");
}

TEST(links_in_the_workspace_are_not_followed)
{
	make("project/bin>../private/bin project/tool>../private/bin/x private/bin/x* "
	     "bin/tool>../project/tool");
	ck_assert_str_eq(brought("project/bin bin", VIEW_GRAFT), "bin ");
}
