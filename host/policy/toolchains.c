/* The jail lets a sentry read the whole of a graft, hidden files too. So a toolchain comes as its
 * parts (bin, lib, ...), and never as the folder above them, where credentials.toml, .condarc and
 * etc/npmrc lie. Every decision is made on canonical paths, and no link in the workspace is
 * followed: a box could have put it there. */
#include "host/policy/toolchains.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"

/* Each graft is a descriptor of the sentry's. */
#define GRAFTS_MAX 256

struct search {
	struct view *view;
	const char *home, *workspace;
	size_t grafts;
};

/* A version manager, known by the name of its root or by the variable that moves it. */
struct manager {
	const char *name, *variable;
	const char *parts;
	void (*finish)(struct search *search, const char *root);
};

/* An installation, known by a file in the folder above its bin. */
struct prefix_kind {
	const char *marker;
	const char *parts;
	void (*finish)(struct search *search, const char *prefix);
};

/* The next of the space-separated `*words`, or NULL. */
static char *next_word(const char **words)
{
	int length = (int)strcspn(*words, " ");
	char *word = length ? string_format("%.*s", length, *words) : NULL;

	*words += length + ((*words)[length] == ' ');
	return word;
}

static bool is_one_of(const char *name, const char *words)
{
	scoped_free char *spaced_name = string_format(" %s ", name);
	scoped_free char *spaced_words = string_format(" %s ", words);

	return !strchr(name, ' ') && strstr(spaced_words, spaced_name);
}

static const char *last_name(const char *path)
{
	return strrchr(path, '/') + 1;
}

static bool exists_in(const char *folder, const char *name)
{
	scoped_free char *path = path_join(folder, name);

	return !access(path, F_OK);
}

/* The rest of a path that lies under the home, or NULL. */
static const char *under_home(const struct search *search, const char *path)
{
	if (!search->home || !path_within(path, search->home) || !path[strlen(search->home)])
		return NULL;
	return path + strlen(search->home) + 1;
}

static bool may_show(const struct search *search, const char *path)
{
	const char *rest = under_home(search, path);

	if (!strcmp(path, "/") || path_is_kernel_made(path) ||
	    (search->home && path_within(search->home, path)))
		return false;
	if (!rest)
		return true;

	scoped_free char *top = string_format("%.*s", (int)strcspn(rest, "/"), rest);

	if (is_one_of(top, ".ssh .gnupg .aws .azure .kube .docker .password-store"))
		return false;
	/* The settings of some program, or of many. */
	if (top[0] == '.' && !strchr(rest, '/'))
		return !strcmp(top, ".bin");
	if (!strcmp(top, ".config"))
		return strchr(rest + strlen(".config/"), '/');
	return !is_one_of(rest, ".local/share .local/state");
}

static bool graft(struct search *search, const char *path)
{
	if (view_shows(search->view, path))
		return true;
	if (search->grafts == GRAFTS_MAX || !may_show(search, path))
		return false;

	int fd = view_open(path);

	if (fd >= 0) {
		view_graft(search->view, path, fd, VIEW_OWNED | VIEW_SCREENED);
		search->grafts++;
	}
	return fd >= 0;
}

static void graft_part(struct search *search, const char *root, const char *name)
{
	scoped_free char *path = path_join(root, name);

	errno = 0;
	if ((search->workspace && path_within(path, search->workspace)) || graft(search, path) ||
	    errno != ELOOP)
		return;

	scoped_view struct view links = { 0 };
	scoped_free char *target = view_resolve(&links, path, search->workspace);

	if (target && graft(search, target))
		view_merge(search->view, &links);
}

static void graft_parts(struct search *search, const char *root, const char *parts)
{
	for (char *part; (part = next_word(&parts)); free(part))
		graft_part(search, root, part);
}

/* Grafts parts of the folder that `variable` names, or else of `in_home`. */
static void graft_elsewhere(struct search *search, const char *variable, const char *in_home,
			    const char *parts)
{
	const char *named = path_from_environment(variable);

	if (!named && !search->home)
		return;

	scoped_view struct view links = { 0 };
	scoped_free char *path = named ? string_copy(named) : path_join(search->home, in_home);
	scoped_free char *root = view_resolve(&links, path, search->workspace);

	if (!root)
		return;
	if (parts)
		graft_parts(search, root, parts);
	else
		graft(search, root);
	view_merge(search->view, &links);
}

static void hide_if_there(struct search *search, const char *folder, const char *name)
{
	scoped_free char *path = path_join(folder, name);

	if (!access(path, F_OK))
		view_hide(search->view, path);
}

/* `pip config --site` writes an index's password next to the interpreter's bin. */
static void finish_pyenv(struct search *search, const char *root)
{
	scoped_free char *versions = path_join(root, "versions");
	DIR *folder = opendir(versions);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		scoped_free char *name = string_format("%s/pip.conf", entry->d_name);

		if (entry->d_name[0] != '.' && entry->d_type != DT_LNK)
			hide_if_there(search, versions, name);
	}
	closedir(folder);
}

static void finish_cargo(struct search *search, const char *root)
{
	(void)root;
	graft_elsewhere(search, "RUSTUP_HOME", ".rustup", "toolchains settings.toml");
}

#define SHIM_PARTS "bin libexec plugins shims versions version"

static const struct manager managers[] = {
	{ ".pyenv", "PYENV_ROOT", SHIM_PARTS " pyenv.d", finish_pyenv },
	{ ".rbenv", "RBENV_ROOT", SHIM_PARTS " rbenv.d", NULL },
	{ ".cargo", "CARGO_HOME", "bin", finish_cargo },
	{ ".volta", "VOLTA_HOME", "bin tools", NULL },
};

/* The root of `manager` that `path` lies under, or NULL. */
static char *manager_root(const struct manager *manager, const char *path)
{
	const char *named = path_from_environment(manager->variable);
	scoped_free char *pattern = string_format("/%s/", manager->name);
	const char *found = strstr(path, pattern);

	if (found)
		return string_format("%.*s", (int)(found - path + strlen(pattern) - 1), path);

	scoped_free char *root = named ? path_canonical(named) : NULL;

	return root && path_within(path, root) ? take(root) : NULL;
}

static bool add_manager(struct search *search, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(managers); i++) {
		scoped_free char *root = manager_root(&managers[i], path);

		if (!root)
			continue;
		graft_parts(search, root, managers[i].parts);
		if (managers[i].finish)
			managers[i].finish(search, root);
		return view_shows(search->view, path);
	}
	return false;
}

/* NOLINTBEGIN(misc-no-recursion): each round grafts a folder that was not shown before */
static void add_link_target(struct search *search, const char *link);

static void finish_venv(struct search *search, const char *prefix)
{
	scoped_free char *python = path_join(prefix, "bin/python");

	add_link_target(search, python);
}

/* It keeps the values of `conda env config vars`. */
static void finish_conda(struct search *search, const char *prefix)
{
	hide_if_there(search, prefix, "conda-meta/state");
}

#define PREFIX_PARTS "bin lib lib64 libexec include share"

static const struct prefix_kind prefix_kinds[] = {
	{ "pyvenv.cfg", PREFIX_PARTS " pyvenv.cfg", finish_venv },
	{ "conda-meta",
	  PREFIX_PARTS " sbin condabin conda-meta ssl compiler_compat x86_64-conda-linux-gnu",
	  finish_conda },
	{ "pkg/tool", "bin pkg src lib api misc VERSION go.env", NULL },
	{ "bin/java", PREFIX_PARTS " conf jmods release", NULL },
	{ "bin/node", PREFIX_PARTS, NULL },
	{ "bin/python3", PREFIX_PARTS, NULL },
	{ "bin/rustc", PREFIX_PARTS, NULL },
	{ "lib/node_modules", "bin lib/node_modules", NULL },
};

static bool add_prefix(struct search *search, const char *bin)
{
	scoped_free char *prefix = path_parent(bin);

	/* ~ and ~/.local have a bin too, but are nobody's installation. */
	if (!is_one_of(last_name(bin), "bin condabin") || !strcmp(prefix, "/") ||
	    (search->home && path_within(search->home, prefix)) ||
	    !strcmp(last_name(prefix), ".local") || !may_show(search, bin))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prefix_kinds); i++) {
		if (!exists_in(prefix, prefix_kinds[i].marker))
			continue;
		graft_parts(search, prefix, prefix_kinds[i].parts);
		if (!view_shows(search->view, bin))
			return false;
		if (prefix_kinds[i].finish)
			prefix_kinds[i].finish(search, prefix);
		return true;
	}
	return false;
}

static bool add_program(struct search *search, const char *program)
{
	static const char modules[] = "/node_modules/";
	const char *in_modules = strstr(program, modules);
	scoped_free char *folder = path_parent(program);
	struct stat status;

	if (stat(program, &status) || !S_ISREG(status.st_mode) || !(status.st_mode & 0111))
		return false;
	if (in_modules) {
		scoped_free char *packages = string_copy(program);

		packages[in_modules - program + strlen(modules) - 1] = '\0';
		return graft(search, packages);
	}
	return add_manager(search, folder) || add_prefix(search, folder) || graft(search, program);
}

static void add_link_target(struct search *search, const char *link)
{
	scoped_view struct view links = { 0 };
	scoped_free char *target = view_resolve(&links, link, search->workspace);

	if (target && (view_shows(search->view, target) || add_program(search, target)))
		view_merge(search->view, &links);
}
/* NOLINTEND(misc-no-recursion) */

static bool is_link(DIR *folder, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_LNK;
	return !fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
	       S_ISLNK(status.st_mode);
}

/* A folder such as ~/.local/bin: its programs and what its links lead to, but no dot files. */
static bool add_loose_programs(struct search *search, const char *bin)
{
	if (!under_home(search, bin) || !is_one_of(last_name(bin), "bin sbin .bin scripts") ||
	    !graft(search, bin))
		return false;

	DIR *folder = opendir(bin);

	if (!folder)
		return true;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		scoped_free char *path = path_join(bin, entry->d_name);

		if (entry->d_name[0] != '.') {
			if (is_link(folder, entry))
				add_link_target(search, path);
		} else if (!is_one_of(entry->d_name, ". ..")) {
			view_hide(search->view, path);
		}
	}
	closedir(folder);

	scoped_free char *parent = path_parent(bin);

	/* Where `pip install --user` puts the modules of its scripts. */
	if (!strcmp(last_name(parent), ".local"))
		graft_part(search, parent, "lib");
	return true;
}

static void add_path_entry(struct search *search, const char *entry)
{
	const struct view_entry *cover = view_cover(search->view, entry);

	/* Most entries are system folders, and cost no call. */
	if (entry[0] != '/' || (cover && cover->kind == VIEW_GRAFT) ||
	    (cover && cover->kind == VIEW_LINK && !strcmp(cover->path, entry)))
		return;

	scoped_view struct view links = { 0 };
	scoped_free char *bin = view_resolve(&links, entry, search->workspace);

	if (!bin || !(view_shows(search->view, bin) || add_manager(search, bin) ||
		      add_prefix(search, bin) || add_loose_programs(search, bin)))
		return;
	view_merge(search->view, &links);
	/* The interpreters that uv manages are on no PATH, but venvs in the workspace use them. */
	if (exists_in(bin, "uv"))
		graft_elsewhere(search, "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", NULL);
}

void toolchains_add(struct view *view, const char *search_path, const char *home,
		    const char *workspace)
{
	struct search search = { .view = view, .home = home, .workspace = workspace };
	scoped_free char *entries = string_copy(search_path);

	for (char *rest = entries; rest;)
		add_path_entry(&search, strsep(&rest, ":"));
}

void toolchains_add_program(struct view *view, const char *path, const char *home,
			    const char *workspace)
{
	add_link_target(&(struct search){ view, home, workspace, 0 }, path);
}

bool toolchains_add_part(struct view *view, const char *path, const char *home,
			 const char *workspace)
{
	struct search search = { view, home, workspace, 0 };
	scoped_view struct view links = { 0 };
	scoped_free char *target = view_resolve(&links, path, workspace);

	for (size_t i = 0; i < view->count; i++)
		search.grafts += !!(view->entries[i].flags & VIEW_SCREENED);
	search.grafts = min(search.grafts, (size_t)GRAFTS_MAX);
	if (!target || !graft(&search, target))
		return false;
	view_merge(view, &links);
	return true;
}
