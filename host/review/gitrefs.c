#include "host/review/gitrefs.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/review/content.h"

#define MAX_FILE_BYTES (256 * MIB)
#define MAX_HOPS       5
#define SYMBOLIC       "ref: "
#define UNREADABLE     "git acts on it, and it cannot be checked"

/* The first line of each ref, by its path in the git folder. A loose ref hides a packed one. */
struct side_refs {
	struct table loose, packed;
};

struct reader {
	struct gitrefs *refs;
	struct changes *changes;
	struct change *git;
	struct side_refs host,
		box;	       /* the box's has only files that differ; NULL for a removed one */
	struct change *packed; /* if that file differs */
	struct table lines;    /* holds the values */
};

static void refuse(struct reader *reader, struct change *change, const char *reason)
{
	if (change)
		table_row(&reader->refs->refused, change->path)->value = (void *)reason;
}

static size_t hex_digits(const char *line)
{
	return strspn(line, "0123456789abcdefABCDEF");
}

static bool starts_with_id(const char *line)
{
	return hex_digits(line) == ID_DIGITS && strchr(" \t\n", line[ID_DIGITS]);
}

static void set(struct reader *reader, struct table *table, const char *name, const char *line)
{
	scoped_free char *value = string_format(
		"%.*s", starts_with_id(line) ? ID_DIGITS : (int)strcspn(line, "\n"), line);

	table_row(table, name)->value = table_row(&reader->lines, value)->key;
}

/* False if git might read the file in another way. */
static bool read_packed(struct reader *reader, struct table *table, struct text *file)
{
	bool sound = strlen(text_string(file)) == file->length;

	for (char *rest = file->bytes, *line; (line = strsep(&rest, "\n"));) {
		if (!line[0] || (line[0] == '#' && line == file->bytes) ||
		    (line[0] == '^' && starts_with_id(line + 1)))
			continue;
		if (starts_with_id(line) && line[ID_DIGITS] &&
		    !table_find(table, line + ID_DIGITS + 1))
			set(reader, table, line + ID_DIGITS + 1, line);
		else
			sound = false;
	}
	return sound;
}

static void read_host(struct reader *reader, const char *name)
{
	scoped_free char *path = path_below(reader->git->path, name);
	scoped(names_free) struct names names = { 0 };
	scoped_text struct text file = { 0 };
	const char *last;

	if (!beneath_list(&reader->changes->workspace, path, &names)) {
		for (size_t i = 0; i < names.count; i++) {
			scoped_free char *inner = path_below(name, names.names[i]);

			if (fnmatch("worktrees/*/*", inner, FNM_PATHNAME) ||
			    !strcmp(names.names[i], "HEAD"))
				read_host(reader, inner);
		}
		return;
	}

	int folder = beneath_parent(&reader->changes->workspace, path, &last);

	if (folder < 0 || file_read_whole(folder, last, MAX_FILE_BYTES, &file))
		return;
	if (!strcmp(name, "packed-refs"))
		read_packed(reader, &reader->host.packed, &file);
	else
		set(reader, &reader->host.loose, name, text_string(&file));
}

void gitrefs_add_moved(struct gitrefs *refs, struct change *file, const char *old, const char *new)
{
	/* Doubles whenever the count is a power of two. */
	if (!(refs->count & (refs->count - 1)))
		refs->moved = alloc_array(refs->moved, 2 * refs->count + 1, sizeof(*refs->moved));

	struct moved_ref *moved = &refs->moved[refs->count++];

	*moved = (struct moved_ref){ .file = file, .is_head = !strcmp(file->name, "HEAD") };
	memcpy(moved->old, old ?: "", old && *old ? ID_DIGITS : 0);
	memcpy(moved->new, new, ID_DIGITS);
}

/* For files with an id at `column` of each line. */
static void read_list(struct reader *reader, struct change *change, struct text *file,
		      size_t column)
{
	for (char *rest = file->bytes, *line; (line = strsep(&rest, "\n"));) {
		if (strlen(line) > column && starts_with_id(line + column))
			gitrefs_add_moved(reader->refs, change, NULL, line + column);
	}
}

static void read_box_file(struct reader *reader, struct change *change, const char *name)
{
	/* These hold ids too, but only of what a user asks for by name. */
	static const char *const logs[] = { "ORIG_HEAD",      "FETCH_HEAD", "AUTO_MERGE", "shallow",
					    "COMMIT_EDITMSG", "index",	    NULL };
	bool at_top = !strchr(name, '/') || !fnmatch("worktrees/*/*", name, FNM_PATHNAME);
	bool is_ref =
		!strcmp(change->name, "HEAD")
			? at_top || !strncmp(name, "refs/", 5)
			: !fnmatch("refs/*", name, 0) || !fnmatch("worktrees/*/refs/*", name, 0);
	scoped_text struct text file = { 0 };

	if (!fnmatch("reftable/*", name, 0) || !fnmatch("sharedindex.*", change->name, 0))
		refuse(reader, change, UNREADABLE);
	if (!is_ref && (!at_top || name_is_one_of(change->name, logs)) &&
	    strcmp(name, "logs/refs/stash") != 0)
		return;
	if (S_ISREG(change->mode) &&
	    content_load(reader->changes, change, BOX_SIDE, MAX_FILE_BYTES, &file))
		refuse(reader, change, UNREADABLE);

	const char *line = text_string(&file);

	if (!strcmp(name, "packed-refs")) {
		reader->packed = change;
		if (!read_packed(reader, &reader->box.packed, &file))
			refuse(reader, change, UNREADABLE);
	} else if (!is_ref && !at_top) {
		read_list(reader, change, &file, ID_DIGITS + 1);
	} else if (!is_ref && starts_with_id(line)) {
		/* MERGE_HEAD and the like. Git also takes any other file here for a ref. */
		read_list(reader, change, &file, 0);
	} else if (!S_ISREG(change->mode) || !fnmatch("*.lock", name, 0)) {
		table_row(&reader->box.loose, name);
	} else if (is_ref || !strncmp(line, "ref:", 4) || hex_digits(line) >= ID_DIGITS) {
		if (!starts_with_id(line) &&
		    strncmp(line, SYMBOLIC "refs/", strlen(SYMBOLIC "refs/")) != 0)
			refuse(reader, change, UNREADABLE);
		set(reader, &reader->box.loose, name, line);
	}
}

static void read_box(struct reader *reader, struct change *change)
{
	const char *name = change->path + strlen(reader->git->path);

	name += name[0] == '/';
	if (!strcmp(name, "objects") || !strcmp(name, "modules"))
		return;
	if (change->differs && !S_ISDIR(change->mode ?: change->host.mode))
		read_box_file(reader, change, name);
	else if (change->differs && S_ISREG(change->host.mode))
		table_row(&reader->box.loose, name);
	change_for_each(child, change)
		read_box(reader, child);
}

static const char *value_of(const struct reader *reader, const char *name, enum side side)
{
	const struct table_row *row =
		side == BOX_SIDE ? table_find(&reader->box.loose, name) : NULL;
	const struct side_refs *packed =
		side == BOX_SIDE && reader->packed ? &reader->box : &reader->host;

	return (row ? row->value : table_get(&reader->host.loose, name))
		       ?: table_get(&packed->packed, name);
}

/* An id, or NULL. */
static const char *resolve(const struct reader *reader, const char *name, enum side side)
{
	const char *value = value_of(reader, name, side);

	for (int hops = 0; value && !starts_with_id(value); hops++) {
		if (hops == MAX_HOPS || strncmp(value, SYMBOLIC, strlen(SYMBOLIC)) != 0)
			return NULL;
		value = value_of(reader, value + strlen(SYMBOLIC), side);
	}
	return value;
}

static void compare(struct reader *reader, const char *name)
{
	const char *old = resolve(reader, name, HOST_SIDE), *new = resolve(reader, name, BOX_SIDE);
	const char *value = value_of(reader, name, BOX_SIDE);
	bool is_loose = table_find(&reader->box.loose, name);
	struct change *file = is_loose ? change_find(reader->git, name) : reader->packed;

	/* Git trims blanks, and so might find a ref where this finds none. */
	if (is_loose && value && strpbrk(value + strspn(value, SYMBOLIC), " \t\r"))
		refuse(reader, file, UNREADABLE);
	if (old == new || !file)
		return;
	if (!fnmatch("refs/replace/*", name, FNM_CASEFOLD))
		refuse(reader, file, "git shows other objects in place of those that it replaces");
	if (new)
		gitrefs_add_moved(reader->refs, file, old, new);
}

static void compare_all(struct reader *reader)
{
	const struct table *tables[] = { &reader->host.loose, &reader->host.packed,
					 &reader->box.loose, &reader->box.packed };
	scoped(names_free) struct names names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		map_for_each(row, &tables[i]->rows, struct table_row, link)
			names_add(&names, row->key);
	}
	names_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *known = resolve(reader, names.names[i], HOST_SIDE);
		const char *value = value_of(reader, names.names[i], BOX_SIDE);

		if (known)
			names_add(&reader->refs->known, known);
		/* An unchanged symbolic ref moves with its target, which is compared too. */
		if (!value || starts_with_id(value) ||
		    table_find(&reader->box.loose, names.names[i]))
			compare(reader, names.names[i]);
	}
}

void gitrefs_read(struct gitrefs *refs, struct changes *changes, struct change *git)
{
	static const char *const places[] = { "HEAD", "packed-refs", "refs", "worktrees" };
	struct reader reader = { .refs = refs, .changes = changes, .git = git };

	*refs = (struct gitrefs){ 0 };
	for (size_t i = 0; S_ISDIR(git->host.mode) && i < ARRAY_SIZE(places); i++)
		read_host(&reader, places[i]);
	read_box(&reader, git);
	compare_all(&reader);

	const char *head = resolve(&reader, "HEAD", HOST_SIDE);

	if (head)
		memcpy(refs->head, head, ID_DIGITS);
	table_free(&reader.host.loose);
	table_free(&reader.host.packed);
	table_free(&reader.box.loose);
	table_free(&reader.box.packed);
	table_free(&reader.lines);
}

void gitrefs_free(struct gitrefs *refs)
{
	free(refs->moved);
	table_free(&refs->refused);
	names_free(&refs->known);
}
