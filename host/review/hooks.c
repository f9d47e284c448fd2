#include "host/review/hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/cli/report.h"
#include "host/review/bases.h"
#include "host/image/root.h"
#include "host/review/outside.h"
#include "host/review/settle.h"
#include "host/review/words.h"

#define MAX_NAMED 20
/* Of a snapshot's entries, so that a start does not grow with it. */
#define FETCHED_AT_A_START 100

/* Returns whether the store is open and has anything in it. A sentry reports a damaged one. */
static bool open_changes(struct changes *changes, const struct box *box, bool writable,
			 size_t fetched)
{
	if (changes_open_lazily(changes, box, box->store_fd, writable))
		return false;
	store_fetch_covering(changes->store, fetched);
	return !list_empty(&store_root(changes->store)->entries);
}

static bool scan(struct changes *changes)
{
	int error = changes->box->workspace ? changes_scan(changes) : 0;

	if (error)
		notice("cannot compare the box with its workspace: %s", store_strerror(error));
	return changes->root;
}

/* Adds to `stale` what it finds outside the workspace. */
static void tidy(struct changes *changes, struct names *stale)
{
	int error = changes->root ? settle_tidy(changes, false) : 0;

	/* Only a kept box tells which system it has. */
	if (!changes->box->throwaway && !root_is_own(changes->box))
		error = outside_tidy(changes, stale) ?: error;
	if (error)
		notice("cannot drop the box's unchanged copies: %s", store_strerror(error));
}

static void report_stale(const struct box *box, struct names *stale)
{
	scoped_free char *flag = box_flag(box);
	scoped_text struct text words = { 0 };

	names_sort(stale);
	for (size_t i = 0; i < min(stale->count, (size_t)MAX_NAMED); i++) {
		notice("changed on the host and in the box: %s", shown(stale->names[i]));
		word_add_path(&words, box, stale->names[i]);
	}
	if (stale->count > MAX_NAMED)
		notice("and %zu more, which the next run names", stale->count - MAX_NAMED);
	if (stale->count && box->throwaway)
		notice("the box sees what its snapshot has");
	else if (stale->count)
		notice("the box sees its own %s; to drop %s: turret discard%s%s",
		       stale->count == 1 ? "copy" : "copies", stale->count == 1 ? "it" : "them",
		       flag, words.bytes);
}

/* What the box has only moved or linked still reads from the host, at its old place. */
static void report_lost_sources(struct changes *changes)
{
	size_t count = 0;

	for (struct change *at = changes->root; at && count < MAX_NAMED;) {
		struct stat file;
		bool lost = at->node && at->source && !change_in_place(at) && !at->conflict &&
			    !beneath_stat(&changes->workspace, at->source, &file) &&
			    (file.st_mode ^ at->mode) & S_IFMT;

		if (lost) {
			scoped_free char *flag = box_flag(changes->box);
			scoped_text struct text word = { 0 };

			word_add_path(&word, changes->box, at->path);
			notice("the host has removed %s, which the box has as %s; to drop that: "
			       "turret discard%s%s",
			       shown(at->source), shown(at->path), flag, word.bytes);
			count++;
		}
		at = change_next(at, !lost && !at->conflict);
	}
}

void review_before_run(const struct box *box)
{
	scoped(names_free) struct names stale = { 0 };
	scoped(changes_close) struct changes changes;

	if (!open_changes(&changes, box, true, FETCHED_AT_A_START))
		return;
	scan(&changes);
	for (struct change *at = changes.root; at; at = change_next(at, !at->conflict)) {
		if (at->conflict)
			names_add(&stale, at->path);
	}
	report_lost_sources(&changes);
	tidy(&changes, &stale);
	report_stale(box, &stale);
}

static void report_changes(const struct box *box, const struct change *root)
{
	const struct change *git = change_child(root, ".git");
	bool git_changed = git && change_count(git, true);
	size_t files = change_count(root, true) - git_changed;
	scoped_text struct text what = { 0 };

	if (files)
		text_printf(&what, "%zu file%s", files, plural(files));
	if (git_changed)
		text_printf(&what, "%s.git", files ? " and " : "");
	if (!what.length)
		return;
	if (box->throwaway) {
		notice("changes to %s were dropped; run without --rm to keep them", what.bytes);
		return;
	}

	scoped_free char *flag = box_flag(box);

	notice("%s changed in the box; next: turret diff%s, then turret apply%s", what.bytes, flag,
	       flag);
}

/* Files get their times from a clock that lags by a tick. Once it has passed the moment at which
 * the box removed a folder, whatever the user does in that folder shows as later. */
static void outwait_removals(const struct change *root)
{
	struct timespec now = nanos_to_timespec(clock_now(CLOCK_REALTIME));

	for (const struct change *at = root; at; at = change_next(at, change_in_place(at))) {
		if (!S_ISDIR(at->host.mode) || change_in_place(at) || time_after(at->seen, now))
			continue;
		for (int i = 0; i < 20; i++) {
			if (time_after(nanos_to_timespec(clock_now(CLOCK_REALTIME_COARSE)),
				       at->seen))
				break;
			usleep(500);
		}
	}
}

void review_after_run(const struct box *box)
{
	scoped(names_free) struct names stale = { 0 };
	scoped(changes_close) struct changes changes;

	if (!open_changes(&changes, box, !box->throwaway, 0))
		return;
	if (scan(&changes))
		report_changes(box, changes.root);
	if (box->throwaway)
		return;
	outwait_removals(changes.root);
	bases_refresh(&changes);
	/* Only now, before the host moves on, can a copy be told to be unchanged. */
	tidy(&changes, &stale);
}

/* Whether all that the snapshot has at and under `folder`, which may be NULL, is in memory now. */
static bool fetch_folder(struct store *store, const char *folder, size_t limit)
{
	scoped_free char *path = folder ? string_copy(folder) : NULL;
	struct store_node *node = path ? store_root(store) : NULL;

	for (char *rest = path ? path + 1 : NULL; rest && node;) {
		const struct store_entry *entry = store_find(store, node, strsep(&rest, "/"));

		node = entry ? entry->node : NULL;
	}
	return !node || store_fetch_below(node, limit);
}

static long count_changes(const struct box *box, size_t limit)
{
	scoped_fd int fd =
		box->damaged ? -1 : open(box->store_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return -1;

	scoped(changes_close) struct changes changes;

	if (changes_open_lazily(&changes, box, fd, false))
		return -1;
	if (!box->workspace)
		return 0;
	if (changes.partial && !(fetch_folder(changes.store, box->workspace, limit) &&
				 fetch_folder(changes.store, box->git_folder, limit)))
		return -1;
	if (changes_scan(&changes) || store_met_damage(changes.store))
		return -1;
	return (long)change_count(changes.root, true);
}

long review_count_changes(const struct box *box)
{
	return count_changes(box, SIZE_MAX);
}

long review_count_changes_quickly(const struct box *box)
{
	return count_changes(box, FETCHED_AT_A_START);
}

void review_note_bases(const struct box *box)
{
	scoped(changes_close) struct changes changes;

	if (!changes_open(&changes, box, box->store_fd, false) && box->workspace &&
	    !changes_scan(&changes))
		bases_refresh(&changes);
}
