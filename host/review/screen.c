#include "host/review/screen.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/box/rules.h"
#include "host/cli/report.h"
#include "host/policy/hiding.h"
#include "host/review/words.h"

#define MAX_NAMED 10

#define OVER_HIDDEN "the host's file of that name is hidden from the box"
#define OVER_MASKED "it would undo secrets that are masked in the box"
#define FROM_SECRET "its content is hidden from the box"

/* The runs, from `since` on, that had the same rules. */
struct era {
	nanos since;
	char **rules;
	struct screen screen;
};

static struct era *add_era(struct changes *changes, nanos since)
{
	changes->eras = alloc_array(changes->eras, changes->era_count + 1, sizeof(struct era));
	changes->eras[changes->era_count] = (struct era){
		.since = since,
		.screen = { .workspace = changes->box->workspace,
			    .workspace_fd = changes->workspace.root_fd },
	};
	return &changes->eras[changes->era_count++];
}

static void load_eras(struct changes *changes)
{
	struct era *era = NULL;

	box_for_each_rule(item, &changes->box->rules) {
		if (item[0] == RULE_RUN)
			era = add_era(changes, strtoll(item + 1, NULL, 10));
		if (era && (item[0] == RULE_HIDE || item[0] == RULE_SHOW)) {
			string_list_add(&era->rules, item);
			era->screen.rules = era->rules;
		}
	}
	if (!era)
		add_era(changes, 0);
}

void screen_close(struct changes *changes)
{
	for (size_t i = 0; i < changes->era_count; i++) {
		screen_free(&changes->eras[i].screen);
		free(changes->eras[i].rules);
	}
	free(changes->eras);
	names_free(&changes->kept_secrets);
}

/* The strongest mask that the host's `path` had in a run between the two times; 0 is no limit. */
static enum mask mask_between(struct changes *changes, const char *path, struct timespec from,
			      struct timespec until)
{
	scoped_free char *absolute = box_host_path(changes->box, path);
	const char *name;
	struct stat status;
	struct suspect file = { .path = absolute, .status = &status };
	enum mask strongest = MASK_NONE;

	if (beneath_stat(&changes->workspace, path, &status) || !status.st_mode)
		return MASK_NONE;
	file.folder_fd = beneath_parent(&changes->workspace, path, &name);
	if (!changes->era_count)
		load_eras(changes);
	for (size_t i = 0; i < changes->era_count; i++) {
		struct era *era = &changes->eras[i];

		if ((i + 1 < changes->era_count &&
		     time_after(from, nanos_to_timespec(era[1].since))) ||
		    (until.tv_sec && time_after(nanos_to_timespec(era->since), until)))
			continue;
		if (S_ISREG(status.st_mode))
			strongest = max(strongest, screen_examine(&era->screen, &file, true));
		else if (screen_lookup(&era->screen, &file) == SCREEN_HIDDEN)
			strongest = MASK_ALL;
	}
	return strongest;
}

static enum mask mask_ever(struct changes *changes, const char *path)
{
	return mask_between(changes, path, (struct timespec){ 0 }, (struct timespec){ 0 });
}

/* A file that is new, or secret as a whole, was applied only if the box had all of it. */
int screen_open_for_box(struct changes *changes, const struct change *change)
{
	enum mask mask = change->mode ? mask_ever(changes, change->path) : MASK_NONE;
	scoped_fd int fd = beneath_open(&changes->workspace, change->path);

	if (fd < 0 || mask == MASK_NONE || mask_is_whole(mask))
		return take_fd(&fd);
	return mask_open(mask, fd, change->host.size, &(bool){ false });
}

/* A box can have come by the host's file from its first look to its last write. */
static enum mask host_mask(struct changes *changes, const struct change *change)
{
	struct timespec until = { 0 };

	if (change->seen.tv_sec && change->node && !change->source) {
		until = change->node->attr.ctime;
		until = time_after(until, change->seen) ? until : change->seen;
	}
	return mask_between(changes, change->path, change->seen, until);
}

bool screen_sides(struct changes *changes, struct change *change)
{
	bool in_place = change_in_place(change);

	if (changes->unscreened || (in_place && (!change->node || S_ISDIR(change->mode))))
		return true;
	if (change->host.mode)
		change->mask = host_mask(changes, change);
	if (change->source)
		change->source_mask = in_place ? change->mask : mask_ever(changes, change->source);
	if (!in_place && mask_is_whole(change->source_mask)) {
		if (change->node) {
			change->problem = FROM_SECRET;
			change->secret = true;
			return true;
		}
		free(take(change->source));
		change->mode = 0;
	}
	if (change->mode || change->entry || (change->host.mode && !change->mask))
		return true;
	if (change->mask) {
		change->parent->keeps_secret = true;
		names_add(&changes->kept_secrets, change->path);
	}
	return false;
}

/* The box's side with the host's secrets put back. */
static bool restore(struct changes *changes, const struct change *change, struct text *restored)
{
	scoped_fd int fd = beneath_open(&changes->workspace, change->path);
	scoped_text struct text original = { 0 };

	return S_ISREG(change->mode) && !mask_is_whole(change->mask) && fd >= 0 &&
	       !mask_read(fd, MASK_MAX_BYTES, &original) &&
	       !content_load(changes, change, BOX_SIDE, MASK_MAX_BYTES, restored) &&
	       mask_restore(change->mask, &original, restored);
}

struct content content_open_unmasked(struct changes *changes, const struct change *change,
				     enum side side)
{
	scoped_text struct text restored = { 0 };

	if (!change->mask)
		return content_open(changes, change, side);
	if (side == HOST_SIDE)
		return (struct content){ .fd = beneath_open(&changes->workspace, change->path) };
	if (!restore(changes, change, &restored))
		return (struct content){ .fd = -ESTALE };
	return (struct content){ .fd = mask_memfd(&restored, change->size) };
}

/* As when git has checked a tracked secret out again. */
static bool equals_unmasked(struct changes *changes, const struct change *change)
{
	struct change unmasked = *change;

	unmasked.mask = MASK_NONE;
	return S_ISREG(change->mode) && change->mode == change->host.mode &&
	       content_equal(changes, &unmasked);
}

static void conclude_folder(struct change *folder)
{
	if (!folder->mode) {
		folder->differs = folder->differs_below;
		folder->conflict &= folder->differs;
		folder->parent->keeps_secret = true;
	} else if (!S_ISDIR(folder->mode)) {
		folder->problem =
			"the folder that it replaces holds files that are hidden from the box";
	}
}

void screen_conclude(struct changes *changes, struct change *change)
{
	scoped_text struct text restored = { 0 };

	if (change->keeps_secret)
		conclude_folder(change);
	if (!change->mask || change->problem || !(change->differs || change->differs_below))
		return;
	if (equals_unmasked(changes, change)) {
		change->differs = change->conflict = false;
	} else if (!restore(changes, change, &restored)) {
		bool unseen = !change->entry || !change->entry->covers.mode;

		change->problem = unseen ? OVER_HIDDEN : OVER_MASKED;
		change->differs = change->secret = true;
		change->conflict &= !unseen;
	}
}

/* In the git folder of a linked worktree, what belongs to the repository's other working trees. */
static bool is_of_other_worktree(const struct box *box, const char *path)
{
	if (!box->git_own || !strcmp(box->git_own, ".git"))
		return false;
	if (path_within(path, box->git_own))
		return !strcmp(path + strlen(box->git_own), "/gitdir");
	return !strncmp(path, ".git/worktrees/", 15) || !strcmp(path, ".git/HEAD") ||
	       !strcmp(path, ".git/index");
}

const char *screen_guard_reason(const struct changes *changes, const char *path)
{
	const struct box *box = changes->box;

	box_for_each_rule(item, &box->rules) {
		const char *guarded =
			item[0] == RULE_GUARD ? path_in_workspace(box, item + 1) : NULL;

		if (guarded && !strcasecmp(guarded, path))
			return "Turret takes a box's policy from it";
	}
	return is_of_other_worktree(box, path) ? "it steers git in another working tree" : NULL;
}

void screen_report_kept(const struct changes *changes)
{
	const struct names *kept = &changes->kept_secrets;

	for (size_t i = 0; i < min(kept->count, (size_t)MAX_NAMED); i++)
		notice("kept where it is, as the box did not see it whole: %s",
		       shown(kept->names[i]));
	if (kept->count > MAX_NAMED)
		notice("and %zu more", kept->count - MAX_NAMED);
}
