/* host/review/carried.c - a held file in a commit or an index is no news if the workspace has it
 * already. Trust in its path covers it too, but its latest version only if that is the one in the
 * box's working tree, which is what the user has read. */
#include "host/review/carried.h"

#include <git2.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/review/content.h"
#include "host/review/gitreader.h"
#include "host/review/repository.h"
#include "host/review/submodules.h"

#define MAX_FILE_BYTES (256 * MIB)

struct trial {
	struct court *court;
	struct change *git;
	/* The folder that is being read, which is `git` or a submodule's, and its working tree. */
	const char *reading, *top;
	struct submodules submodules;
	struct table versions; /* paths that have had a verdict, each with its carrier */
	struct table cleared;  /* paths that are not held */
	struct change *culprit;
};

static bool is_trusted(const struct trial *trial, const char *path)
{
	const struct names *trusted = trial->court->trusted;

	for (size_t i = 0; i < trusted->count; i++) {
		if (!trusted->names[i][0] || path_within(path, trusted->names[i]))
			return true;
	}
	return false;
}

/* Takes over `reason`. */
static void hold(struct trial *trial, struct change *file, char *reason, bool follows_trust)
{
	scoped_free char *owned = reason;

	if (is_trusted(trial, file->path) || trial->git->held_by)
		return;
	trial->culprit = trial->culprit ?: file;
	if (file->held_by && file->held_by != file)
		return;
	if (!file->held || (file->follows_trust && !follows_trust)) {
		free(file->held);
		file->held = take(owned);
		file->follows_trust = follows_trust;
	}
	if (!file->held_by)
		change_hold(file, file);
}

static bool is_version(struct changes *changes, const struct change *change, enum side side,
		       const struct finding *finding)
{
	mode_t mode = side == HOST_SIDE ? change->host.mode : change->mode;
	scoped_text struct text bytes = { 0 };
	git_oid id;

	if (change_git_mode(mode) != finding->mode)
		return false;
	return !finding->mode ||
	       (!content_load(changes, change, side, MAX_FILE_BYTES, &bytes) &&
		!git_odb_hash(&id, text_string(&bytes), bytes.length, GIT_OBJECT_BLOB) &&
		!git_oid_streq(&id, finding->id));
}

static bool host_has_version(struct changes *changes, char *path, const struct finding *finding)
{
	struct change unchanged = { .path = path };
	struct stat file;

	if (beneath_stat(&changes->workspace, path, &file))
		return false;
	unchanged.host = store_stamp_of(&file, unchanged.seen);
	return is_version(changes, &unchanged, HOST_SIDE, finding);
}

static bool is_plain_path(const char *name)
{
	scoped_free char *path = string_format("/%s/", name);

	return !strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../") &&
	       !strcasestr(path, "/.git/");
}

static void judge_path(struct trial *trial, const struct finding *finding)
{
	struct changes *changes = trial->court->changes;
	scoped_free char *path = path_below(trial->top, finding->name);
	scoped_free char *kind = string_format("%o %s", finding->mode, path);

	if (table_find(&trial->cleared, kind))
		return;

	bool is_plain = is_plain_path(finding->name) && strlen(path) < PATH_MAX;
	const char *reason =
		is_plain ? held_path_reason(trial->court, path, finding->mode, finding->text)
			 : "no working tree has such a name";

	if (!reason) {
		if (finding->mode == GIT_FILEMODE_COMMIT)
			submodules_add(&trial->submodules, changes, trial->reading, path, finding);
		else if (!S_ISLNK(finding->mode))
			table_mark(&trial->cleared, kind);
		return;
	}

	scoped_free char *version = string_format("%p %s", (void *)finding->file, path);
	bool is_latest = table_mark(&trial->versions, version);
	const struct change *change = change_find(changes->root, path);

	if (is_plain && host_has_version(changes, path, finding))
		return;

	bool was_read = change && is_version(changes, change, BOX_SIDE, finding);
	bool has_note = change && change->differs && change->held_by;

	if (is_plain && is_trusted(trial, path) && (was_read || !is_latest))
		return;

	scoped_free char *visible = string_visible(path);

	hold(trial, finding->file,
	     string_format("it carries a change to %s%s, which is held: %s", visible,
			   was_read || !is_latest ? "" : " that the box's files do not show",
			   reason),
	     has_note && (was_read || !is_latest));
}

static void add_commit(struct trial *trial, const struct finding *finding)
{
	struct commits *commits = &trial->court->changes->commits;

	names_add(&commits->repositories, trial->git->path);
	names_add(&commits->ids, finding->id);
	names_add(&commits->authors, finding->name);
	names_add(&commits->subjects, finding->text);
}

static void take_finding(const struct finding *finding, void *arg)
{
	struct trial *trial = arg;

	if (finding->kind == FOUND_PATH) {
		judge_path(trial, finding);
	} else if (finding->kind == FOUND_COMMIT) {
		add_commit(trial, finding);
	} else if (finding->kind == FOUND_MARK) {
		scoped_free char *visible = string_visible(finding->name);

		hold(trial, finding->file,
		     string_format(
			     "it hides %s from git status and git diff (skip-worktree or assume-unchanged)",
			     visible),
		     false);
	} else if (finding->kind == FOUND_DOUBT) {
		scoped_free char *visible = string_visible(finding->text);

		/* Nothing after it was read. */
		hold(trial, trial->git,
		     string_format("git acts on it, and it cannot be checked: %s", visible), false);
	}
}

struct inquiry {
	struct trial *trial;
	const struct submodule *submodule;
};

/* What a submodule's own refs and index carry is the matter of its own trial. */
static void take_submodule_finding(const struct finding *finding, void *arg)
{
	const struct inquiry *inquiry = arg;
	const struct submodule *submodule = inquiry->submodule;
	bool is_own =
		!strcmp(finding->file->name, "index") && finding->file->parent == submodule->git;

	if (finding->kind == FOUND_PATH && !is_own)
		judge_path(inquiry->trial, finding);
	for (size_t i = 0; finding->kind == FOUND_DOUBT && i < submodule->refs.count; i++) {
		scoped_free char *top = string_visible(submodule->top);
		scoped_free char *why = string_visible(finding->text);

		hold(inquiry->trial, submodule->refs.moved[i].file,
		     string_format("it names a commit of %s that cannot be checked: %s", top, why),
		     false);
	}
}

static void judge_submodules(struct trial *trial)
{
	for (struct submodule *next; (next = submodules_next(&trial->submodules));) {
		trial->reading = next->git->path;
		trial->top = next->top;
		gitreader_run(trial->court->changes, next->git, &next->refs, take_submodule_finding,
			      &(struct inquiry){ trial, next });
	}
	submodules_free(&trial->submodules);
}

/* A submodule's folder is as a rule named after its path. */
static char *working_tree_of(const struct change *git)
{
	struct text top = { 0 };
	scoped_free char *copy = string_copy(git->path);
	bool in_git = false;

	text_add_string(&top, "");
	for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
		in_git |= !strcasecmp(name, ".git");
		if (in_git && (!strcasecmp(name, ".git") || !strcmp(name, "modules")))
			continue;
		if (rest || in_git)
			text_printf(&top, "%s%s", top.length ? "/" : "", name);
	}
	return top.bytes;
}

void carried_judge(struct court *court, struct change *git)
{
	scoped_free char *top = working_tree_of(git);
	struct trial trial = { .court = court, .git = git, .reading = git->path, .top = top };
	scoped(gitrefs_free) struct gitrefs refs;

	if (git_libgit2_init() < 0)
		die("cannot start libgit2");
	gitrefs_read(&refs, court->changes, git);
	map_for_each(row, &refs.refused.rows, struct table_row, link)
		hold(&trial, change_find(court->changes->root, row->key), string_copy(row->value),
		     false);
	gitreader_run(court->changes, git, &refs, take_finding, &trial);
	judge_submodules(&trial);
	if (trial.culprit)
		repository_hold(git, trial.culprit);
	git_libgit2_shutdown();
	table_free(&trial.versions);
	table_free(&trial.cleared);
}
