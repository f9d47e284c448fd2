#include "host/review/flags.h"

#include <jansson.h>
#include <string.h>

#include "host/review/content.h"
#include "host/review/patterns.h"

#define MAX_TEXT_BYTES (16 * MIB)

static size_t count_unseen(struct changes *changes, const struct change *change, enum side side)
{
	scoped_text struct text file = { 0 };

	if (content_load(changes, change, side, MAX_TEXT_BYTES, &file) || text_is_binary(&file))
		return 0;
	return text_count_unseen(&file);
}

static json_t *load_json(struct changes *changes, const struct change *change, enum side side)
{
	scoped_text struct text file = { 0 };

	if (content_load(changes, change, side, MAX_TEXT_BYTES, &file))
		return NULL;
	return file.length ? json_loadb(file.bytes, file.length, 0, NULL) : json_object();
}

static bool keeps_scripts(struct changes *changes, const struct change *package)
{
	json_auto_t *before = load_json(changes, package, HOST_SIDE);
	json_auto_t *after = load_json(changes, package, BOX_SIDE);
	const json_t *old = json_object_get(before, "scripts");
	const json_t *new = json_object_get(after, "scripts");

	return before && after && (old == new || json_equal(old, new));
}

static const char *name_or_text_reason(struct changes *changes, const struct change *change)
{
	size_t unseen = S_ISREG(change->mode) && !change->in_git
				? count_unseen(changes, change, BOX_SIDE)
				: 0;

	if (unseen && unseen > count_unseen(changes, change, HOST_SIDE))
		return "its text has invisible, bidirectional or control characters";
	if (!strcasecmp(change->name, "package.json") && !keeps_scripts(changes, change))
		return "npm runs its scripts at the next install, build or test";
	if (change->in_git &&
	    (!change->parent->parent->host.mode || strcasecmp(change->parent->name, "info") != 0))
		return NULL;
	if (change->in_git)
		return strcasecmp(change->name, "exclude") ? NULL : PATTERN_HIDES_CHANGES;
	return pattern_flag_reason(change->path);
}

static bool became_executable(const struct change *change)
{
	return S_ISREG(change->mode) && change->mode & 0111 && !change->in_git &&
	       !(S_ISREG(change->host.mode) && change->host.mode & 0111);
}

void flags_collect(struct notes *notes, struct changes *changes)
{
	/* These come last, as a build makes many. */
	scoped(notes_free) struct notes executables = { 0 };

	for (struct change *at = changes->root; at;
	     at = change_next(at, !at->ignored && !change_stays(at))) {
		struct note note = { .kind = NOTE_FLAGGED, .change = at, .files = 1 };

		if (!at->differs || at->held_by || at->ignored || change_stays(at) ||
		    S_ISDIR(at->mode ?: at->host.mode) || (at->in_git && !at->parent->in_git))
			continue;
		note.reason = name_or_text_reason(changes, at);
		if (note.reason) {
			notes_add(notes, note);
		} else if (became_executable(at)) {
			note.reason =
				at->host.mode ? "it became executable" : "it is a new executable";
			notes_add(&executables, note);
		}
	}
	for (size_t i = 0; i < executables.count; i++)
		notes_add(notes, executables.list[i]);
}
