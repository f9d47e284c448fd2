/* The view is built from the general to the particular, as later entries win: private folders,
 * the system, the home and its toolchains, --ro, the workspace, and last what is hidden. */
#include "host/policy/policy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/agents/agents.h"
#include "host/box/account.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/image/system.h"
#include "host/network/presets/presets.h"
#include "host/policy/environment.h"
#include "host/policy/git_identity.h"
#include "host/policy/hiding.h"
#include "host/policy/resolver.h"
#include "host/policy/toolchains.h"
#include "host/policy/view.h"

struct guest_user {
	char *name, *home;
	bool in_passwd, home_in_root;
};

static const struct {
	const char *path;
	mode_t mode;
	bool yields; /* to an image's own, where its services have folders */
} private_folders[] = {
	{ "/dev", 0755, false },      { "/proc", 0555, false },	  { "/sys", 0555, false },
	{ "/tmp", 01777, false },     { "/run", 0755, true },	  { "/run/lock", 01777, true },
	{ "/var/tmp", 01777, false }, { "/var/log", 0755, true },
};

/* clang-format off */
/* Links into /usr on most systems, and folders on the rest. */
static const char *const merged_folders[] = {
	"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
};

/* Of /var, only what package tools and language runtimes read: the rest is services' data. */
static const char *const system_folders[] = {
	"/usr", "/etc", "/opt", "/nix", "/snap",
	"/var/lib/dpkg", "/var/lib/apt", "/var/cache/debconf", "/var/lib/rpm", "/var/lib/pacman",
	"/var/lib/alternatives", "/var/lib/ca-certificates", "/var/lib/gems", "/var/lib/ghc",
	"/var/lib/texmf", "/var/cache/fontconfig",
};
/* clang-format on */

static void add_private_folders(struct view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(private_folders); i++) {
		const char *path = private_folders[i].path;

		if (!(private_folders[i].yields && view->root && system_has(view->root, path)))
			view_folder(view, path, private_folders[i].mode, 0);
	}
	view_link(view, "/var/run", "/run");
	view_link(view, "/var/lock", "/run/lock");
}

static void add_linked_system_folder(struct view *view, const char *path)
{
	scoped_view struct view links = { 0 };
	scoped_free char *target = view_resolve(&links, path, NULL);

	if (target && !view_shows(view, target)) {
		int fd = workspace_objection(target) ? -1 : view_open(target);

		if (fd < 0)
			return;
		view_graft(view, target, fd, VIEW_WORLD_ONLY);
	}
	if (target)
		view_merge(view, &links);
}

static void add_system_folder(struct view *view, const char *path)
{
	int fd = view_open(path);

	if (fd >= 0)
		view_graft(view, path, fd, VIEW_WORLD_ONLY);
	else if (fd == -ELOOP)
		add_linked_system_folder(view, path);
	else if (fd != -ENOENT && fd != -ENOTDIR && fd != -EACCES)
		die("cannot open %s: %s", path, strerror(-fd));
}

static void add_system(struct view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++)
		add_system_folder(view, system_folders[i]);
	for (size_t i = 0; i < ARRAY_SIZE(merged_folders); i++) {
		char target[PATH_MAX];
		ssize_t length = readlink(merged_folders[i], target, sizeof(target) - 1);

		if (length < 0 && errno == ENOENT)
			continue;
		target[max(length, 0)] = '\0';
		if (path_within(target, "usr") || path_within(target, "/usr"))
			view_link(view, merged_folders[i], target);
		else
			add_system_folder(view, merged_folders[i]);
	}
}

static void use_root(struct view *view, const struct root *root)
{
	scoped_text struct text accounts = { 0 };

	view->root = root;
	/* That one is the host's, and is remembered. */
	account_home_folder();
	if (system_read(root, "/etc/passwd", 4 * MIB, &accounts))
		text_free(&accounts);
	account_use_file(text_string(&accounts));
}

static bool is_system_folder(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(merged_folders); i++) {
		if (!strcmp(path, merged_folders[i]))
			return true;
	}
	return !strcmp(path, "/") || !strcmp(path, "/usr") || !strcmp(path, "/etc");
}

/* A service's account may have /, /bin or /usr/sbin for a home, which an empty one would hide. */
static bool can_be_empty(const struct view *view, const char *home)
{
	scoped_free char *parent = path_parent(home);

	if (view->root && is_system_folder(home))
		return false;
	return !path_is_kernel_made(home) && !view_has_under(view, home) &&
	       strcmp(parent, "/usr") != 0;
}

static bool user_name_valid(const char *name)
{
	return name && box_name_valid(name) && !account_find_name(name);
}

static void set_ids(const struct policy *policy, struct boot *boot)
{
	boot->host_uid = geteuid();
	boot->host_gid = getegid();
	boot->uid = policy->other_user ? policy->uid : boot->host_uid;
	if (boot->uid != boot->host_uid) {
		const struct account *account = account_find(boot->uid);

		boot->gid = account ? account->gid : boot->uid;
		return;
	}

	int count = max(getgroups(0, NULL), 0);

	boot->gid = boot->host_gid;
	boot->groups = alloc_array(NULL, count + 1, sizeof(gid_t));
	boot->group_count = count ? max(getgroups(count, boot->groups), 0) : 0;
}

/* The home that a root has made for the account, often with tools in it; or NULL. */
static char *home_in_root(const struct view *view, const struct account *account)
{
	struct stat status;
	scoped_free char *home =
		view->root && account ? system_resolve(view->root, account->home, &status) : NULL;

	if (!home || !S_ISDIR(status.st_mode) || !can_be_empty(view, home) ||
	    view_cover(view, home))
		return NULL;
	return take(home);
}

static struct guest_user choose_user(const struct view *view, const struct boot *boot)
{
	const struct account *account = account_find(boot->uid);
	const char *own_name = boot->uid == boot->host_uid ? getenv("USER") : NULL;
	const char *home = home_folder();
	struct guest_user user = { .in_passwd = account };

	if (account || user_name_valid(own_name))
		user.name = string_copy(account ? account->name : own_name);
	else
		user.name = string_format("user%u", boot->uid);
	user.home = home_in_root(view, account);
	user.home_in_root = user.home;
	if (user.home)
		return user;
	if (home && can_be_empty(view, home))
		user.home = string_copy(home);
	else
		user.home = string_format("/home/user%u", boot->uid);
	return user;
}

/* Shows `path` with one more line. */
static void extend_file(struct view *view, const char *path, const char *content, const char *line)
{
	bool ended = !*content || content[strlen(content) - 1] == '\n';
	scoped_free char *text = string_format("%s%s%s\n", content, ended ? "" : "\n", line);

	view_file(view, path, text, 0);
}

/* So that whoami, ssh and git work for a user from LDAP or from a container's --user. */
static void add_account(struct view *view, const struct guest_user *user, const struct boot *boot)
{
	scoped_text struct text groups = { 0 };
	scoped_free char *gid_field = string_format(":%u:", boot->gid);
	scoped_free char *group = string_format("%s:x%s", user->name, gid_field);
	scoped_free char *account =
		string_format("%s:x:%u:%u::%s:/bin/sh", user->name, boot->uid, boot->gid,
			      strpbrk(user->home, ":\n") ? "/" : user->home);

	extend_file(view, "/etc/passwd", account_file(), account);

	int error = view->root ? system_read(view->root, "/etc/group", 4 * MIB, &groups)
			       : file_read_whole(AT_FDCWD, "/etc/group", 64 * MIB, &groups);

	if (!error && !strstr(text_string(&groups), gid_field))
		extend_file(view, "/etc/group", text_string(&groups), group);
}

static void add_home(struct view *view, const struct guest_user *user, const char *workspace)
{
	const char *home = user->home;
	struct git_identity identity = { .home = home_folder(), .workspace = workspace };
	const struct view_entry *cover = view_cover(view, home);
	const char *spelled = path_from_environment("HOME");
	const char *account_home = account_home_folder();

	/* HOME=/tmp is common in containers. */
	if (!user->home_in_root && (!cover || strcmp(cover->path, home) != 0))
		view_folder(view, home, 0700, VIEW_OWNED);
	/* The root may have a closed folder of that name, on the way to the workspace. */
	if (user->home_in_root && home_folder() && strcmp(home, home_folder()) != 0 &&
	    !view_cover(view, home_folder()) && can_be_empty(view, home_folder()) && workspace &&
	    path_within(workspace, home_folder()))
		view_folder(view, home_folder(), 0755, VIEW_OWNED);
	if (spelled && strcmp(spelled, home) != 0 && !path_is_kernel_made(spelled))
		free(view_resolve(view, spelled, NULL));
	if (account_home && view_shows(view, account_home) && can_be_empty(view, account_home))
		view_folder(view, account_home, 0700, VIEW_OWNED);

	git_identity_read_global(&identity);

	scoped_free char *config = git_identity_format(&identity);
	scoped_free char *config_path = path_join(home, ".gitconfig");

	if (config)
		view_file(view, config_path, config, VIEW_OWNED);
	git_identity_free(&identity);
}

static void add_workspace(struct view *view, const char *workspace)
{
	const struct view_entry *cover = view_cover(view, workspace);
	bool read_only = cover && cover->flags & VIEW_READ_ONLY && !strcmp(cover->path, workspace);
	int fd = open(workspace, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		die("cannot open the workspace %s: %m", shown(workspace));
	view_graft(view, workspace, fd,
		   VIEW_WORKSPACE | VIEW_OWNED | (read_only ? VIEW_READ_ONLY : 0));
}

/* The `.git` file stays as it is, since `apply` has the git folder under that name. */
static void add_git_folder(struct view *view, const char *workspace, struct worktree *worktree)
{
	*worktree = worktree_find(workspace);
	if (worktree->refusal)
		notice("git will not work in the box: %s", worktree->refusal);
	if (!worktree->common)
		return;

	scoped_free char *link = path_join(workspace, ".git");
	unsigned flags = view_cover(view, link)->flags & VIEW_READ_ONLY;
	int folder_fd = view_open(worktree->common), link_fd = view_open(link);

	if (folder_fd < 0 || link_fd < 0)
		die("cannot open the git folder %s: %s", shown(worktree->common),
		    strerror(-min(folder_fd, link_fd)));
	view_graft(view, worktree->common, folder_fd,
		   VIEW_WORKSPACE | VIEW_GIT | VIEW_OWNED | flags);
	view_graft(view, link, link_fd, VIEW_READ_ONLY | VIEW_OWNED);
}

static void add_read_only(struct view *view, const char *option)
{
	if (!*option || (option[0] != '/' && !current_folder()))
		die("--ro '%s': %s", shown(option), strerror(ENOENT));

	scoped_view struct view links = { 0 };
	scoped_free char *absolute =
		option[0] == '/' ? string_copy(option) : path_join(current_folder(), option);
	scoped_free char *path = view_resolve(&links, absolute, NULL);
	struct stat status;

	if (!path || stat(path, &status))
		die("--ro '%s': %m", shown(option));
	if (!strcmp(path, "/") || path_is_kernel_made(path))
		die("--ro '%s': a box has a /, /dev, /proc and /sys of its own", shown(option));
	if (state_folder() && path_within(path, state_folder()))
		die("--ro '%s': no box may see Turret's state folder", shown(option));
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		die("--ro '%s': not a regular file or a folder", shown(option));

	int fd = view_open(path);

	if (fd < 0)
		die("--ro '%s': %s", shown(option), strerror(-fd));
	for (size_t i = 0; i < links.count; i++) {
		if (!path_is_kernel_made(links.entries[i].path))
			view_link(view, links.entries[i].path, links.entries[i].text);
	}
	view_clear(view, path);
	view_graft(view, path, fd, VIEW_READ_ONLY | VIEW_OWNED);
}

static void hide_own_folders(struct view *view)
{
	const char *own[] = { state_folder(), cache_folder(), config_folder() };

	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (own[i])
			view_hide(view, own[i]);
	}
}

static const char *choose_cwd(const char *workspace, const char *home)
{
	const char *here = current_folder();

	if (workspace)
		return here && path_within(here, workspace) ? here : workspace;
	return here && !strcmp(here, "/") ? here : home;
}

static char **build_environment(const struct policy *policy, const struct view *view,
				const struct guest_user *user, const char *cwd,
				const struct environment *network)
{
	struct environment env = { 0 };

	environment_pass_defaults(&env, view);
	environment_set(&env, "HOME", user->home);
	environment_set(&env, "USER", user->name);
	environment_set(&env, "LOGNAME", user->name);
	environment_set(&env, "PWD", cwd);
	for (size_t i = 0; i < network->count; i++)
		environment_add_option(&env, network->entries[i]);
	secrets_set_variables(&policy->secrets, &policy->network, &env);
	for (size_t i = 0; i < policy->variable_count; i++)
		environment_add_option(&env, policy->variables[i]);
	return env.entries;
}

void policy_apply(struct policy *policy, struct boot *boot)
{
	struct view view = { 0 };

	secrets_load(&policy->secrets, &policy->network, policy->variables, policy->variable_count);
	root_open(&policy->root, &policy->root_choice, policy->origin, policy->workspace);
	if (policy->root.path)
		use_root(&view, &policy->root);
	set_ids(policy, boot);
	boot->umask = umask(0);
	umask(boot->umask);

	add_private_folders(&view);
	if (!view.root)
		add_system(&view);
	resolver_add_files(&view);

	struct guest_user user = choose_user(&view, boot);

	if (!user.in_passwd)
		add_account(&view, &user, boot);
	add_home(&view, &user, policy->workspace);
	if (!view.root)
		toolchains_add(&view, getenv("PATH") ?: "", home_folder(), policy->workspace);
	agents_furnish(policy, &view, user.home);
	if (policy->workspace)
		view_clear(&view, policy->workspace);
	for (size_t i = 0; i < policy->read_only_count; i++)
		add_read_only(&view, policy->read_only[i]);
	if (policy->workspace) {
		add_workspace(&view, policy->workspace);
		add_git_folder(&view, policy->workspace, &policy->worktree);
	}
	boot->screen_rules = hiding_apply(&view, policy->screen_rules, policy->workspace);

	struct preset_context presets = {
		.network = &policy->network,
		.view = &view,
		.home = home_folder(),
		.workspace = policy->workspace,
		.box_home = user.home,
		.etc = "/etc",
	};

	presets_apply(&presets);
	hide_own_folders(&view);
	secrets_furnish(&policy->secrets, &policy->network, &view);
	view_finish(&view);

	boot->cwd = string_copy(choose_cwd(policy->workspace, user.home));
	boot->envp = build_environment(policy, &view, &user, boot->cwd, &presets.variables);
	if (view.root)
		system_graft(view.root, &view, boot);
	boot->view = view.entries;
	boot->view_count = view.count;
	environment_free(&presets.variables);
	secrets_finish(&policy->secrets, boot);
	free(user.name);
	free(user.home);
}
