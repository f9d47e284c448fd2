#include "host/snapshot/begin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/from.h"
#include "host/box/rules.h"
#include "host/box/scratch.h"
#include "host/image/root.h"
#include "host/snapshot/carry.h"
#include "host/snapshot/failure.h"
#include "host/snapshot/move.h"
#include "host/snapshot/snapshot.h"

static bool same(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool moves_workspace(const struct box *box, const struct frozen *frozen)
{
	return box->workspace && !same(box->workspace, frozen->info.workspace);
}

static struct box_from from_of(const struct frozen *frozen)
{
	return (struct box_from){ frozen->id, frozen->info.workspace };
}

/* Makes the empty folder a store for `box` that stands on `frozen`. The box's changes come along
 * unless `work_fd`, a folder without a store in it, is -1. */
static int fill_store(int folder_fd, const struct box *box, const struct frozen *frozen,
		      int work_fd)
{
	const struct box_from from = from_of(frozen);
	struct store_options options = { .base = from_open(&from, box->workspace), .lazy = true };
	struct store *store = NULL;
	int error = store_open(folder_fd, &options, &store);

	if (!error && moves_workspace(box, frozen))
		error = move_place(store, from.workspace, box->workspace);
	if (!error && work_fd >= 0)
		error = carry_changes(box, work_fd, store) ?: store_sync_all(store);
	if (store)
		error = store_close(store) ?: error;
	box_from_close(&options.base);
	return error;
}

static int replace_store(struct box *box, const struct frozen *frozen, bool carry)
{
	const struct box_from from = from_of(frozen);
	scoped_free char *scratch = NULL;
	scoped_fd int scratch_fd = scratch_make(&scratch);
	scoped_free char *path = path_join(scratch, "store");
	scoped_fd int fd = folder_open_or_make(path);
	int error = fd < 0 ? fd : fill_store(fd, box, frozen, carry ? scratch_fd : -1);

	error = error ?: box_from_replace(box, &from, path);
	tree_remove(AT_FDCWD, scratch);
	return error;
}

/* Notes */

static int take_note(const struct box *box, const struct frozen *frozen, const char *name)
{
	if (unlinkat(box->fd, name, 0) && errno != ENOENT)
		return -errno;
	return linkat(frozen->fd, name, box->fd, name, 0) && errno != ENOENT ? -errno : 0;
}

/* Another workspace has another git folder, and has the hidden and guarded paths below itself. */
static void move_rules(struct box *box, const char *from)
{
	struct text moved = { 0 };

	box_for_each_rule(item, &box->rules) {
		const bool inside = from && item[0] && path_within(item + 1, from);

		if (item[0] == RULE_GIT_FOLDER || item[0] == RULE_GIT_OWN)
			continue;
		if (inside)
			text_printf(&moved, "%c%s%s%c", item[0], box->workspace,
				    item + 1 + strlen(from), '\0');
		else
			text_add(&moved, item, strlen(item) + 1);
	}
	text_free(&box->rules);
	box->rules = moved;
	box_rules_parse(box);
}

/* `diff` and `apply` must know what was hidden from the runs that made the frozen files. */
static int take_rules(struct box *box, const struct frozen *frozen)
{
	struct box source = { .fd = frozen->fd };
	const bool sound = box_rules_load(&source);

	if (!sound) {
		text_free(&source.rules);
		return source.too_new ? -EPROTONOSUPPORT : -EUCLEAN;
	}
	text_free(&box->rules);
	box->rules = source.rules;
	box_rules_parse(box);

	const size_t length = box->rules.length;
	scoped_free char *before = alloc_copy(text_string(&box->rules), length + 1);

	if (moves_workspace(box, frozen))
		move_rules(box, frozen->info.workspace);
	if (box->throwaway)
		return 0;
	if (box->rules.length == length && !memcmp(before, text_string(&box->rules), length))
		return take_note(box, frozen, "rules");
	box_rules_save(box);
	return 0;
}

static int take_notes(struct box *box, const struct frozen *frozen)
{
	return take_rules(box, frozen) ?: box->throwaway ? 0 : take_note(box, frozen, "bases");
}

/* Beginning */

static bool has_journal(const struct box *box)
{
	return !box->fresh && !faccessat(box->store_fd, "journal", F_OK, AT_SYMLINK_NOFOLLOW);
}

static bool is_empty(const struct box *box)
{
	struct store *store;

	if (box->from.id || !has_journal(box))
		return !box->from.id;
	if (store_open(box->store_fd, &(struct store_options){ .read_only = true }, &store))
		return false;

	const bool empty = !store_has_entries(store_root(store));

	store_close(store);
	return empty;
}

static int begin_empty(struct box *box, const struct frozen *frozen)
{
	const struct box_from from = from_of(frozen);
	int error = take_notes(box, frozen);

	if (error || has_journal(box))
		return error ?: replace_store(box, frozen, false);
	if (moves_workspace(box, frozen))
		error = fill_store(box->store_fd, box, frozen, -1);
	return error ?: box_from_set(box, &from);
}

/* Whether the box would lose nothing but an earlier set-up's files. */
static bool takes_set_up(const struct box *box, const struct frozen *setup)
{
	scoped_frozen struct frozen old = { 0 };

	if (!setup->info.is_setup || (box->from.id && frozen_open(&old, box->from.id)))
		return false;
	return same(old.info.is_setup ? old.info.below : old.id, setup->info.below);
}

/* `apply` tells by a box's own rules whether a file was masked when it was changed. */
static bool saw_the_same(const struct box *box, const struct frozen *setup)
{
	struct box source = { .fd = setup->fd };
	const bool alike = box_rules_load(&source) && box_rules_screen_alike(box, &source);

	text_free(&source.rules);
	return alike;
}

static int refuse(const struct box *box, const char *name)
{
	scoped_free char *flag = box_flag(box);

	if (!name)
		return snapshot_fail(-ENOTEMPTY,
				     "box %s began from a snapshot, and the set-up did not; name "
				     "that with --from, or use another box with --box NAME or --rm",
				     box->name);
	return snapshot_fail(
		-ENOTEMPTY,
		"box %s has other files than those of snapshot %s; use a new box with "
		"--box NAME or --rm, or drop them with 'turret snapshot%s --restore %s'",
		box->name, name, flag, name);
}

int snapshot_begin(struct box *box, const struct frozen *frozen, const char *name)
{
	if (same(box->from.id, frozen->id))
		return 0;

	const bool empty = is_empty(box);

	if (!empty && !takes_set_up(box, frozen))
		return refuse(box, name);
	if (!empty && !saw_the_same(box, frozen))
		return snapshot_fail(
			-ENOTEMPTY,
			"box %s has files from a run with another --hide or --show than "
			"the set-up's; use a new box with --box NAME or --rm",
			box->name);

	const int error = empty ? begin_empty(box, frozen) : replace_store(box, frozen, true);

	if (!error)
		return 0;
	return snapshot_fail(error, "cannot put the box on %s%s: %s",
			     name ? "snapshot " : "its set-up", name ?: "",
			     snapshot_strerror(error));
}

int snapshot_check_system(const struct frozen *frozen, const char *name, const char *kind)
{
	const char *system = frozen->info.system;

	if (!system || same(system, kind))
		return 0;
	if (!strcmp(system, ROOT_ANY_FOLDER))
		return snapshot_fail(-EINVAL,
				     "snapshot %s was made on a root folder; begin a new box from "
				     "it, and name that with --rootfs",
				     name);
	return snapshot_fail(
		-EINVAL,
		"snapshot %s was made on image %.12s; begin a new box from it, and name "
		"an archive of that with --image",
		name, system);
}

int snapshot_roll_back(struct box *box, const char *name)
{
	scoped_frozen struct frozen frozen = { 0 };
	scoped_free char *kind = root_kind_of(box);
	int error =
		frozen_open_snapshot(&frozen, name) ?: snapshot_check_system(&frozen, name, kind);

	if (error)
		return error;
	error = replace_store(box, &frozen, false) ?: take_notes(box, &frozen);
	if (!error)
		return 0;
	return snapshot_fail(error, "cannot put box %s back to snapshot %s: %s", box->name, name,
			     snapshot_strerror(error));
}
