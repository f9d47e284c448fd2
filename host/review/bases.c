#include "host/review/bases.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/review/gitindex.h"

#define HEADER		"turret bases 1\n"
#define REFRESHED_FILES 2000
#define REFRESHED_BYTES (64 * MIB)

/* The file is HEADER and a row of these. How key_of() and digest_of() make them is part of its format. */
struct record {
	XXH128_hash_t key, digest;
};

struct base {
	struct map_link link;
	struct record record;
	bool wanted;
};

struct bases {
	char *path;
	struct map known;
	bool loaded;
};

struct bases *bases_new(const char *folder)
{
	struct bases *bases = alloc(struct bases);

	bases->path = folder ? path_join(folder, "bases") : NULL;
	return bases;
}

void bases_free(struct bases *bases)
{
	map_for_each(base, &bases->known, struct base, link)
		free(base);
	map_destroy(&bases->known);
	free(bases->path);
	free(bases);
}

static struct base *add(struct bases *bases, struct record record)
{
	struct base *base = alloc(struct base);

	base->record = record;
	map_insert(&bases->known, &base->link, record.key.low64);
	return base;
}

static void load(struct bases *bases)
{
	scoped_text struct text file = { 0 };
	struct record record;

	bases->loaded = true;
	if (!bases->path || file_read_whole(AT_FDCWD, bases->path, GIB, &file) ||
	    strncmp(text_string(&file), HEADER, strlen(HEADER)) != 0)
		return;
	for (size_t at = strlen(HEADER); at + sizeof(record) <= file.length; at += sizeof(record)) {
		memcpy(&record, file.bytes + at, sizeof(record));
		add(bases, record);
	}
}

static XXH128_hash_t key_of(const struct change *change, struct timespec seen)
{
	return XXH3_128bits_withSeed(change->path, strlen(change->path),
				     XXH3_64bits(&seen, sizeof(seen)));
}

static struct base *find(struct bases *bases, XXH128_hash_t key)
{
	if (!bases->loaded)
		load(bases);
	map_for_each_match(base, &bases->known, key.low64, struct base, link) {
		if (XXH128_isEqual(base->record.key, key))
			return base;
	}
	return NULL;
}

/* Covers the type, and a file's permissions and content. Of git's index, only what it stages. */
static int digest_of(struct changes *changes, const struct change *change, enum side side,
		     XXH128_hash_t *digest)
{
	mode_t mode = side == HOST_SIDE ? change->host.mode : change->mode;
	scoped_text struct text summary = { 0 };
	int error = 0;

	text_printf(&summary, "%o ", mode & (S_ISREG(mode) ? S_IFMT | APPLIED_BITS : S_IFMT));
	if (S_ISLNK(mode))
		error = content_load(changes, change, side, PATH_MAX, &summary);
	else if (S_ISREG(mode) && !gitindex_summarize(changes, change, side, &summary))
		error = content_summarize(changes, change, side, &summary);
	*digest = XXH3_128bits(summary.bytes, summary.length);
	return error;
}

bool bases_know(struct changes *changes, const struct change *change)
{
	return find(changes->bases, key_of(change, change->seen));
}

bool bases_match(struct changes *changes, const struct change *change)
{
	const struct base *base = find(changes->bases, key_of(change, change->seen));
	XXH128_hash_t digest;

	return base && !digest_of(changes, change, HOST_SIDE, &digest) &&
	       XXH128_isEqual(base->record.digest, digest);
}

void bases_expect(struct bases *bases, struct changes *changes, const struct change *change,
		  struct timespec seen)
{
	struct record record = { .key = key_of(change, seen) };

	if (!digest_of(changes, change, BOX_SIDE, &record.digest))
		(find(bases, record.key) ?: add(bases, record))->record = record;
}

static int save(struct bases *bases, bool durably)
{
	if (!bases->loaded || !bases->path)
		return 0;

	scoped_free char *temporary = string_format("%s.new", bases->path);
	FILE *file = fopen(temporary, "we");

	if (!file)
		return -errno;
	fputs(HEADER, file);
	map_for_each(base, &bases->known, struct base, link)
		fwrite(&base->record, sizeof(base->record), 1, file);

	int error = fflush(file) || ferror(file) || (durably && fsync(fileno(file))) ? -errno : 0;

	fclose(file);
	return error ?: rename(temporary, bases->path) ? -errno : 0;
}

int bases_save(struct bases *bases)
{
	return save(bases, true);
}

/* A file that changes while it is read gets no base. */
static struct base *read_base(struct changes *changes, const struct change *change)
{
	struct record record = { .key = key_of(change, change->seen) };
	struct stat after;

	if (digest_of(changes, change, HOST_SIDE, &record.digest) ||
	    beneath_stat(&changes->workspace, change->path, &after) ||
	    !time_equal(after.st_ctim, change->host.ctime))
		return NULL;
	return add(changes->bases, record);
}

void bases_refresh(struct changes *changes)
{
	struct bases *bases = changes->bases;
	size_t files = 0, bytes = 0;
	bool dirty = false;

	for (struct change *at = changes->root; at; at = change_next(at, !at->ignored)) {
		if (!at->differs || at->ignored)
			continue;

		struct base *base = find(bases, key_of(at, at->seen));

		if (!base && S_ISREG(at->host.mode) && !at->host_changed &&
		    files < REFRESHED_FILES && bytes + at->host.size < REFRESHED_BYTES) {
			base = read_base(changes, at);
			files++;
			bytes += at->host.size;
		}
		if (base)
			base->wanted = true;
	}
	map_for_each(base, &bases->known, struct base, link) {
		if (base->wanted || changes->partial)
			continue;
		map_remove(&bases->known, &base->link);
		free(base);
		dirty = true;
	}
	if (dirty || files)
		save(bases, false);
}
