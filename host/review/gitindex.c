/* host/review/gitindex.c - reads just enough of gitformat-index(5) to compare what two indexes
 * stage. It runs at the end of `turret run`, which cannot afford to load libgit2. An index that it
 * does not understand (split, sparse or SHA-256) is compared byte by byte, like any file. */
#include "host/review/gitindex.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/review/bases.h"

#define MAX_INDEX_BYTES (256 * MIB)
#define HEADER_BYTES	12
#define ID_BYTES	20
#define MODE_AT		24
#define ID_AT		40
#define FLAGS_AT	60
#define FLAG_EXTENDED	0x40 /* in the first byte of the flags */

struct index {
	struct text file;
	const uint8_t *at, *end; /* the checksum lies past the end */
	uint32_t version, left;
	bool failed;

	const uint8_t *entry; /* NULL after the last */
	size_t fixed_bytes;   /* before its name */
	struct text name;
};

static void index_free(struct index *index)
{
	text_free(&index->file);
	text_free(&index->name);
}

static uint32_t number_at(const uint8_t *at)
{
	return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

/* Version 4 gives a name as how much to cut from the one before, and what to add. */
static const uint8_t *cut_name(struct index *index, const uint8_t *at)
{
	size_t cut = index->name.length;

	if (index->version == 4) {
		cut = *at & 0x7f;
		if (*at++ & 0x80)
			cut = (cut + 1) << 7 | *at++;
	}
	if (cut > index->name.length)
		return NULL;
	index->name.length -= cut;
	return at;
}

static bool read_entry(struct index *index)
{
	const uint8_t *entry = index->at;

	if (index->end - entry < FLAGS_AT + 4)
		return false;
	index->fixed_bytes = FLAGS_AT + (entry[FLAGS_AT] & FLAG_EXTENDED ? 4 : 2);

	const uint8_t *name = cut_name(index, entry + index->fixed_bytes);
	const uint8_t *nul = name && name < index->end ? memchr(name, 0, index->end - name) : NULL;

	if (!nul)
		return false;
	text_add(&index->name, name, nul - name);
	index->at = index->version == 4 ? nul + 1 : entry + ((nul - entry + 8) & ~7);
	index->entry = entry;
	return index->name.length < PATH_MAX &&
	       index->name.length == (number_at(entry + FLAGS_AT) >> 16 & 0xfff);
}

static void index_step(struct index *index)
{
	index->entry = NULL;
	if (index->failed || !index->left)
		return;
	index->left--;
	index->failed = !read_entry(index);
	if (index->failed)
		index->entry = NULL;
}

static struct index index_open(struct changes *changes, const struct change *change, enum side side)
{
	struct index index = { .failed = true };

	if (!S_ISREG(side == HOST_SIDE ? change->host.mode : change->mode) ||
	    content_load(changes, change, side, MAX_INDEX_BYTES, &index.file) ||
	    index.file.length < HEADER_BYTES + ID_BYTES || memcmp(index.file.bytes, "DIRC", 4) != 0)
		return index;

	const uint8_t *start = (const uint8_t *)index.file.bytes;

	index.version = number_at(start + 4);
	index.left = number_at(start + 8);
	index.at = start + HEADER_BYTES;
	index.end = start + index.file.length - ID_BYTES;
	index.failed = index.version < 2 || index.version > 4;
	index_step(&index);
	return index;
}

/* Reads what follows the entries. `*tree_valid` tells that nothing was staged since git last made
 * or read a tree. */
static bool index_finish(struct index *index, bool *tree_valid)
{
	const uint8_t *at = index->at;

	if (index->failed)
		return false;
	while (index->end - at >= 8) {
		size_t size = number_at(at + 4);

		if (at[0] < 'A' || at[0] > 'Z' || size > (size_t)(index->end - at - 8))
			return false;
		if (!memcmp(at, "TREE", 4) && size > 2)
			*tree_valid = at[9] != '-';
		at += 8 + size;
	}
	return at == index->end;
}

static bool same_entry(const struct index *a, const struct index *b)
{
	return !memcmp(a->entry + MODE_AT, b->entry + MODE_AT, 4) &&
	       a->fixed_bytes == b->fixed_bytes &&
	       !memcmp(a->entry + ID_AT, b->entry + ID_AT, a->fixed_bytes - ID_AT);
}

static char *loose_object_path(const struct index *index)
{
	struct text path = { 0 };

	text_add_string(&path, "objects/");
	for (int i = 0; i < ID_BYTES; i++)
		text_printf(&path, "%02x%s", index->entry[ID_AT + i], i ? "" : "/");
	return path.bytes;
}

static bool host_touched(struct changes *changes, const struct change *index, const char *name)
{
	scoped_free char *path = path_below(index->parent->path, name);
	struct stat file;

	return beneath_stat(&changes->workspace, path, &file) ||
	       time_after(file.st_ctim, index->seen);
}

/* Whether the box, and not the host, is why two entries differ. One of them may be NULL. */
static bool box_explains(struct changes *changes, const struct change *index,
			 const struct index *host, const struct index *box)
{
	scoped_free char *host_object = host ? loose_object_path(host) : NULL;
	scoped_free char *box_object = box ? loose_object_path(box) : NULL;
	const struct change *git = index->parent;

	if (host && host_touched(changes, index, host_object))
		return false;
	if (box)
		return change_find(git, box_object) || change_find(git->parent, box->name.bytes);
	return host && change_find(git->parent, host->name.bytes);
}

struct verdict {
	bool same;	    /* both stage the same */
	bool box_explains;  /* every difference is the box's doing */
	bool host_has_tree; /* see index_finish() */
};

static struct verdict compare(struct changes *changes, const struct change *index, bool explain)
{
	scoped(index_free) struct index host = index_open(changes, index, HOST_SIDE);
	scoped(index_free) struct index box = index_open(changes, index, BOX_SIDE);
	struct verdict verdict = { .same = true, .box_explains = explain };
	bool box_has_tree;

	while (host.entry || box.entry) {
		int order = !host.entry	 ? 1
			    : !box.entry ? -1
					 : strcmp(host.name.bytes, box.name.bytes);

		if (order || !same_entry(&host, &box)) {
			verdict.same = false;
			verdict.box_explains =
				verdict.box_explains &&
				box_explains(changes, index, order <= 0 ? &host : NULL,
					     order >= 0 ? &box : NULL);
		}
		if (order <= 0)
			index_step(&host);
		if (order >= 0)
			index_step(&box);
	}
	if (!index_finish(&host, &verdict.host_has_tree) || !index_finish(&box, &box_has_tree))
		return (struct verdict){ 0 };
	return verdict;
}

void gitindex_compare(struct changes *changes, struct change *index)
{
	if (!index->problem && compare(changes, index, false).same)
		index->differs = index->conflict = false;
}

/* For an index that has no base: the one that the box started from is gone, so this goes by the traces that git leaves. */
static bool host_only_refreshed(struct changes *changes, const struct change *index)
{
	static const char *const traces[] = { "HEAD", "logs/HEAD", "ORIG_HEAD", "COMMIT_EDITMSG" };

	for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
		if (host_touched(changes, index, traces[i]))
			return false;
	}

	struct verdict verdict = compare(changes, index, true);

	return verdict.host_has_tree || verdict.box_explains;
}

void gitindex_excuse_refreshes(struct changes *changes)
{
	for (struct change *at = changes->root; at; at = change_next(at, at->differs_below)) {
		if (at->conflict && at->in_git && !strcmp(at->name, "index") &&
		    !bases_know(changes, at) && host_only_refreshed(changes, at))
			at->conflict = at->host_changed = false;
	}
}

bool gitindex_summarize(struct changes *changes, const struct change *change, enum side side,
			struct text *into)
{
	if (!change->in_git || strcmp(change->name, "index") != 0)
		return false;

	scoped(index_free) struct index index = index_open(changes, change, side);

	for (; index.entry; index_step(&index)) {
		text_add(into, index.entry + MODE_AT, 4);
		text_add(into, index.entry + ID_AT, index.fixed_bytes - ID_AT);
		text_add(into, index.name.bytes, index.name.length + 1);
	}
	return index_finish(&index, &(bool){ false });
}
