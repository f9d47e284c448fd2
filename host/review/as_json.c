/* host/review/as_json.c - one element is built at a time and printed on a line of its own, in
 * ASCII, so that no name can drive a terminal. */
#include "host/review/as_json.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"

#define FORMAT_VERSION 1

static json_t *lossy_string(const char *string)
{
	scoped_text struct text valid = { 0 };

	while (*string) {
		json_auto_t *character = NULL;
		size_t length = 0;

		while (!character && length < 4 && string[length])
			character = json_stringn(string, ++length);
		text_add_string(&valid, character ? json_string_value(character) : "\xef\xbf\xbd");
		string += character ? length : 1;
	}
	return json_string(text_string(&valid));
}

static void set_text(json_t *object, const char *key, const char *string)
{
	json_t *exact = json_string(string);

	json_object_set_new(object, key, exact ?: lossy_string(string));
	if (exact)
		return;

	scoped_free char *bytes_key = string_format("%s_base64", key);
	scoped_text struct text bytes = { 0 };

	base64_encode(&bytes, string, strlen(string));
	json_object_set_new(object, bytes_key, json_string(bytes.bytes));
}

static void set_mode(json_t *object, const char *key, mode_t mode)
{
	json_object_set_new(object, key, mode ? json_sprintf("%06o", mode) : json_null());
}

/* Takes over `element`. */
static void print_element(size_t index, json_t *element)
{
	fputs(index ? ",\n" : "\n", stdout);
	json_dumpf(element, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	json_decref(element);
}

static json_t *from_note(const struct note *note)
{
	json_t *object = json_pack("{ss}", "kind", note_kind_name(note->kind));

	set_text(object, "path", note->change->path[0] ? note->change->path : ".");
	set_text(object, "reason", note->reason);
	json_object_set_new(object, "files", json_integer(note->files));
	return object;
}

static json_t *from_commit(const struct commits *commits, size_t index)
{
	json_t *object = json_object();

	set_text(object, "repository", commits->repositories.names[index]);
	set_text(object, "id", commits->ids.names[index]);
	set_text(object, "author", commits->authors.names[index]);
	set_text(object, "subject", commits->subjects.names[index]);
	return object;
}

static json_t *from_item(struct changes *changes, const struct item *item)
{
	const struct change *before = item->from ?: item->change, *after = item->change;
	scoped_text struct text patch = { 0 };
	struct patch_counts counts = { 0 };
	int error = item_patch(changes, item, PATCH_TO_READ, &patch, &counts);
	json_t *object = json_object();

	set_text(object, "path", after->path);
	set_text(object, "status", item_status(item));
	if (item->from)
		set_text(object, "old_path", before->path);
	set_mode(object, "old_mode", before->host.mode);
	set_mode(object, "new_mode", after->mode);
	json_object_update_new(object, json_pack("{sb sI sI sb}", "binary",
						 counts.binary || error == -EFBIG, "insertions",
						 (json_int_t)counts.added, "deletions",
						 (json_int_t)counts.removed, "held",
						 before->held_by || after->held_by));
	if (error && error != -EFBIG)
		set_text(object, "error", after->problem ?: store_strerror(error));
	return object;
}

/* Leaves the object open, and its array of notes too. */
static void print_head(const struct box *box, const struct notes *notes)
{
	json_auto_t *head = json_pack("{si sn sn}", "version", FORMAT_VERSION, "box", "workspace");

	if (box && box->name)
		set_text(head, "box", box->name);
	if (box)
		set_text(head, "workspace", box->workspace);
	putchar('{');
	json_dumpf(head, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
	fputs(",\n\"notes\":[", stdout);
	for (size_t i = 0; i < notes->count; i++)
		print_element(i, from_note(&notes->list[i]));
}

void print_outcome_as_json(const struct box *box, const char *key, size_t count,
			   const struct notes *notes)
{
	print_head(box, notes);
	printf("],\n\"%s\":%zu}\n", key, count);
}

void print_diff_as_json(struct changes *changes, const struct notes *notes,
			const struct listing *listing)
{
	print_head(changes ? changes->box : NULL, notes);
	fputs("],\n\"commits\":[", stdout);
	for (size_t i = 0; changes && i < changes->commits.ids.count; i++)
		print_element(i, from_commit(&changes->commits, i));
	fputs("],\n\"changes\":[", stdout);
	for (size_t i = 0; i < listing->count && !ferror(stdout); i++)
		print_element(i, from_item(changes, &listing->items[i]));
	fputs("]}\n", stdout);
}
