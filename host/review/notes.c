#include "host/review/notes.h"

#include "base/alloc.h"
#include "host/review/words.h"

static const struct {
	const char *name, *label;
} kinds[] = {
	[NOTE_HELD] = { "held", "held" },
	[NOTE_DEPENDENCIES] = { "dependencies", "stays in the box" },
	[NOTE_CONFLICT] = { "conflict", "not applied" },
	[NOTE_BLOCKED] = { "blocked", "not applied" },
	[NOTE_FLAGGED] = { "flagged", "flagged" },
};

void notes_add(struct notes *notes, struct note note)
{
	if (notes->count == notes->capacity) {
		notes->capacity = 2 * notes->capacity + 8;
		notes->list = alloc_array(notes->list, notes->capacity, sizeof(note));
	}
	notes->list[notes->count++] = note;
}

void notes_free(struct notes *notes)
{
	free(notes->list);
	*notes = (struct notes){ 0 };
}

static size_t count_held(const struct change *change)
{
	size_t count = 0;

	if (change->ignored || change->conflict || change->problem || change->left_out)
		return 0;
	change_for_each(child, change)
		count += count_held(child);
	return count ?: change->differs && change->held_by;
}

static void add_staying(struct notes *notes, const struct change *change)
{
	struct note note = { .kind = NOTE_BLOCKED, .change = change, .files = 1 };

	if (change->ignored || change->left_out)
		return;
	if (change->conflict || change->problem) {
		note.kind = change->problem ? NOTE_BLOCKED : NOTE_CONFLICT;
		note.reason = change->problem ?: "it has changed on the host too";
	} else if (change->waits && !change_has_conflict(change)) {
		note.reason = "it goes with git's files that have changed on the host";
	}
	if (note.reason) {
		notes_add(notes, note);
		return;
	}
	if (change->held && (note.files = count_held(change))) {
		note.kind = change->dependencies ? NOTE_DEPENDENCIES : NOTE_HELD;
		note.reason = change->held;
		notes_add(notes, note);
	}
	if (note.kind == NOTE_DEPENDENCIES)
		return;
	change_for_each(child, change)
		add_staying(notes, child);
}

void notes_of_staying(struct notes *notes, const struct changes *changes)
{
	add_staying(notes, changes->root);
}

const char *note_kind_name(enum note_kind kind)
{
	return kinds[kind].name;
}

char *note_line(const struct note *note)
{
	const struct change *change = note->change;
	scoped_free char *path = string_visible(change->path[0] ? change->path : ".");

	if (change->child_count && note->reason == change->held)
		return string_format("%s: %s/ (%zu file%s): %s", kinds[note->kind].label, path,
				     note->files, plural(note->files), note->reason);
	return string_format("%s: %s: %s", kinds[note->kind].label, path, note->reason);
}
