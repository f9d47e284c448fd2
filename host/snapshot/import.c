/* host/snapshot/import.c - making a snapshot of a hostile file.
 *
 * The file names no path on the host. Its chunks are laid out as a store in a scratch folder, which
 * is then read as one that a fallen sentry has left, and frozen anew. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/scratch.h"
#include "host/box/workspace.h"
#include "host/snapshot/archive.h"
#include "host/snapshot/failure.h"
#include "host/snapshot/move.h"
#include "host/snapshot/take.h"

#define BASES_MAX_BYTES (64 * MIB)
#define SECTOR_BYTES	512

/* What is wrong with the file; -EUCLEAN and -EPROTONOSUPPORT are as for a store. */
#define NOT_AN_ARCHIVE (-EMEDIUMTYPE)
#define CUT_SHORT      (-ENODATA)

struct reader {
	int fd;
	uint64_t checksum;
	struct chunk_header *chunk; /* the one in hand, with its bytes */
	char *scratch;
	int scratch_fd;
};

static void reader_free(struct reader *reader)
{
	if (reader->scratch) {
		tree_remove(AT_FDCWD, reader->scratch);
		close(reader->scratch_fd);
	}
	free(reader->scratch);
	free(reader->chunk);
}

static int get(const struct reader *reader, void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		const ssize_t got =
			TEMP_FAILURE_RETRY(read(reader->fd, (char *)buffer + done, length - done));

		if (got <= 0)
			return got ? -errno : CUT_SHORT;
		done += got;
	}
	return 0;
}

static int next_chunk(struct reader *reader)
{
	struct chunk_header *chunk = reader->chunk;
	int error = get(reader, chunk, sizeof(*chunk));

	if (error || chunk->length > CHUNK_MAX_BYTES)
		return error ?: -EUCLEAN;
	error = get(reader, chunk + 1, chunk->length);
	if (error || chunk->checksum != chunk_checksum(chunk, reader->checksum))
		return error ?: -EUCLEAN;
	reader->checksum = chunk->checksum;
	return 0;
}

static int read_header(struct reader *reader)
{
	struct archive_header header;
	const int error = get(reader, &header, sizeof(header));

	if (error)
		return error == CUT_SHORT ? NOT_AN_ARCHIVE : error;
	if (memcmp(header.magic, ARCHIVE_MAGIC, sizeof(header.magic)) != 0 || !header.version)
		return NOT_AN_ARCHIVE;
	return header.version > ARCHIVE_VERSION ? -EPROTONOSUPPORT : next_chunk(reader);
}

/* Takes the chunks of `type` that come next, if any. */
static int read_text(struct reader *reader, enum chunk_type type, size_t limit, struct text *text)
{
	const struct chunk_header *chunk = reader->chunk;
	int error = 0;

	while (!error && chunk->type == type) {
		if (chunk->offset != text->length || text->length + chunk->length > limit)
			return -EUCLEAN;
		text_add(text, chunk + 1, chunk->length);
		error = next_chunk(reader);
	}
	return error;
}

static int write_chunk(int fd, const struct chunk_header *chunk)
{
	const char *bytes = (const char *)(chunk + 1);

	for (size_t done = 0; done < chunk->length;) {
		const ssize_t put = pwrite(fd, bytes + done, chunk->length - done,
					   (off_t)(chunk->offset + done));

		if (put < 0)
			return -errno;
		done += put;
	}
	return 0;
}

/* Takes all chunks of the file that the one in hand begins. So that a small archive takes little
 * of the disk, a hole begins and ends between sectors. */
static int read_file(struct reader *reader, const char *name)
{
	const struct chunk_header *chunk = reader->chunk, first = *chunk;
	scoped_fd int fd = open_in_folder(reader->scratch_fd, name, O_WRONLY | O_CREAT | O_EXCL);
	int error = fd == -EEXIST ? -EUCLEAN : min(fd, 0);

	for (uint64_t end = 0; !error && chunk->type == first.type && chunk->id == first.id;) {
		const bool after_hole = chunk->type == CHUNK_FILE && chunk->offset > end &&
					!((chunk->offset | end) % SECTOR_BYTES);

		if ((chunk->offset != end && !after_hole) || chunk->offset > INT64_MAX / 2)
			return -EUCLEAN;
		end = chunk->offset + chunk->length;
		error = write_chunk(fd, chunk) ?: next_chunk(reader);
	}
	return error;
}

static int read_store(struct reader *reader)
{
	const struct chunk_header *chunk = reader->chunk;
	int error = chunk->type == CHUNK_JOURNAL ? read_file(reader, "journal") : -EUCLEAN;

	while (!error && chunk->type == CHUNK_FILE) {
		scoped_free char *name = string_format("%" PRIu64, chunk->id);

		error = read_file(reader, name);
	}
	if (error || chunk->type != CHUNK_END)
		return error ?: -EUCLEAN;
	error = get(reader, &(char){ 0 }, 1);
	return error == CUT_SHORT ? 0 : error ?: -EUCLEAN;
}

/* A box's home has the path of its user's. */
static int move_home(int store_fd, struct frozen_info *info)
{
	const char *home = home_folder();
	struct store *store;

	if (!info->home || !home || !home[1] || !strcmp(info->home, home))
		return 0;

	int error = store_open(store_fd, &(struct store_options){ .throwaway = true }, &store);

	if (error)
		return error;
	error = move_whole(store, info->home, home);
	if (info->workspace && path_within(info->workspace, info->home)) {
		scoped_free char *old = info->workspace;

		info->workspace = moved_path(old, info->home, home);
		error = strlen(info->workspace) < PATH_MAX ? error : -ENAMETOOLONG;
	}
	free(info->home);
	info->home = string_copy(home);
	return store_close(store) ?: error;
}

static int freeze_anew(int store_fd, struct frozen *draft)
{
	struct store *store;
	int error = move_home(store_fd, &draft->info);

	error = error ?: store_open(store_fd, &(struct store_options){ .read_only = true }, &store);
	if (error)
		return error;
	error = draft_take_store(draft, store);
	store_close(store);
	return error;
}

static int read_draft(struct reader *reader, struct frozen *draft)
{
	scoped_text struct text info = { 0 }, bases = { 0 };
	int error = read_text(reader, CHUNK_INFO, 4UL * PATH_MAX, &info);

	error = error ?: frozen_info_decode(&draft->info, &info);
	error = error ?: read_text(reader, CHUNK_BASES, BASES_MAX_BYTES, &bases);
	if (!error && bases.length)
		error = frozen_write_file(draft, "bases", &bases);
	if (error)
		return error;
	free(take(draft->info.box));
	free(take(draft->info.below));
	draft->info.is_setup = false;
	reader->scratch_fd = scratch_make(&reader->scratch);
	return read_store(reader) ?: freeze_anew(reader->scratch_fd, draft);
}

static int read_name(struct reader *reader, char **name)
{
	scoped_text struct text own = { 0 };
	const int error = read_header(reader) ?: read_text(reader, CHUNK_NAME, BOX_NAME_MAX, &own);

	if (error || !box_name_valid(text_string(&own)))
		return error ?: -EUCLEAN;
	*name = *name ?: string_copy(own.bytes);
	return 0;
}

static const char *explain(int error)
{
	if (error == NOT_AN_ARCHIVE)
		return "it is not a file that 'turret export' has written";
	if (error == CUT_SHORT)
		return "the file is cut short; copy or export it again";
	if (error == -EUCLEAN || error == -ENOLINK)
		return "the file is damaged; copy or export it again";
	if (error == -EPROTONOSUPPORT)
		return "a newer Turret wrote the file; use that";
	return snapshot_strerror(error);
}

int snapshot_import(int fd, char **name)
{
	scoped(reader_free) struct reader reader = { .fd = fd };
	scoped_frozen struct frozen draft = { 0 };

	reader.chunk = alloc_bytes(sizeof(*reader.chunk) + CHUNK_MAX_BYTES);

	int error = read_name(&reader, name);
	const int refusal = error ? 0 : snapshot_check_new_name(*name);

	if (refusal)
		return refusal;
	error = error ?: frozen_draft(&draft) ?: read_draft(&reader, &draft);
	error = error ?: frozen_publish(&draft, SNAPSHOTS, *name);
	if (!error || (error == -EEXIST && snapshot_check_new_name(*name)))
		return error;
	return snapshot_fail(error, "nothing was imported: %s", explain(error));
}
