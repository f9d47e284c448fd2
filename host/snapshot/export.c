/* host/snapshot/export.c - writing frozen files as chunks. The index is left out, as a reader could
 * not trust it, and so are the rules, which are policy. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "host/box/scratch.h"
#include "host/snapshot/archive.h"
#include "host/snapshot/failure.h"
#include "store/store.h"

struct writer {
	int fd;
	uint64_t size, checksum;
	struct chunk_header *chunk; /* with room for its bytes */
	bool output_failed;
};

uint64_t chunk_checksum(const struct chunk_header *chunk, uint64_t previous)
{
	const size_t skip = sizeof(chunk->checksum);

	return XXH3_64bits_withSeed((const char *)chunk + skip,
				    sizeof(*chunk) - skip + chunk->length, previous);
}

static int put(struct writer *writer, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		const ssize_t written = TEMP_FAILURE_RETRY(
			write(writer->fd, (const char *)bytes + done, length - done));

		writer->output_failed = written < 0;
		if (written < 0)
			return -errno;
		done += written;
	}
	writer->size += length;
	return 0;
}

/* The chunk's bytes are in place. */
static int put_chunk(struct writer *writer, struct chunk_header header)
{
	*writer->chunk = header;
	writer->checksum = writer->chunk->checksum =
		chunk_checksum(writer->chunk, writer->checksum);
	return put(writer, writer->chunk, sizeof(header) + header.length);
}

static int put_text(struct writer *writer, enum chunk_type type, const char *bytes, size_t length)
{
	memcpy(writer->chunk + 1, bytes, length);
	return put_chunk(writer, (struct chunk_header){ .type = type, .length = length });
}

static int put_range(struct writer *writer, int fd, struct chunk_header header, uint64_t end)
{
	int error = 0;

	for (; !error && header.offset < end; header.offset += header.length) {
		const ssize_t got =
			pread(fd, writer->chunk + 1, min(end - header.offset, CHUNK_MAX_BYTES),
			      (off_t)header.offset);

		if (got <= 0)
			return got ? -errno : -EUCLEAN;
		header.length = got;
		error = put_chunk(writer, header);
	}
	return error;
}

static int put_whole(struct writer *writer, enum chunk_type type, int folder_fd, const char *name)
{
	scoped_fd int fd = open_in_folder(folder_fd, name, O_RDONLY);
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return fd < 0 ? fd : -errno;
	return put_range(writer, fd, (struct chunk_header){ .type = type }, file.st_size);
}

static int put_own_file(struct writer *writer, struct store *store, struct store_node *node)
{
	struct chunk_header header = { .type = CHUNK_FILE, .id = node->id };
	const int fd = store_lend(store, node, false);
	int error = fd < 0 ? fd : put_chunk(writer, header);

	for (off_t data, hole = 0;
	     !error && (data = store_seek(store, node, hole, SEEK_DATA)) != -ENXIO;) {
		hole = data < 0 ? data : store_seek(store, node, data, SEEK_HOLE);
		if (hole < 0)
			return hole == -ENXIO ? 0 : (int)hole;
		header.offset = data;
		error = put_range(writer, fd, header, hole);
	}
	return error;
}

static int put_own_files(struct writer *writer, int store_fd)
{
	struct store *store;
	int error = store_open(store_fd, &(struct store_options){ .read_only = true }, &store);

	if (error)
		return error;
	for (struct store_entry *entry = NULL;
	     !error && (entry = store_walk(store_root(store), entry));) {
		struct store_node *node = entry->node;

		/* `user` marks those that another name has led to. */
		if (node && node->content == STORE_OWN_FILE && !node->user)
			error = put_own_file(writer, store, node->user = node);
	}
	store_close(store);
	return error;
}

static int put_all(struct writer *writer, const struct frozen *frozen, const char *name)
{
	struct archive_header header = { .version = ARCHIVE_VERSION };
	scoped_fd int store_fd = openat(frozen->fd, "store", OPEN_OWN_FOLDER);
	scoped_text struct text info = { 0 };

	if (store_fd < 0)
		return -EUCLEAN;
	memcpy(header.magic, ARCHIVE_MAGIC, sizeof(header.magic));
	frozen_info_encode(&frozen->info, &info);

	int error = put(writer, &header, sizeof(header));

	error = error ?: put_text(writer, CHUNK_NAME, name, strlen(name));
	error = error ?: put_text(writer, CHUNK_INFO, info.bytes, info.length);
	if (!error && !faccessat(frozen->fd, "bases", F_OK, 0))
		error = put_whole(writer, CHUNK_BASES, frozen->fd, "bases");
	error = error ?: put_whole(writer, CHUNK_JOURNAL, store_fd, "journal");
	error = error ?: put_own_files(writer, store_fd);
	return error ?: put_text(writer, CHUNK_END, "", 0);
}

int snapshot_export(const struct frozen *frozen, const char *name, int fd, uint64_t *size)
{
	scoped_free struct chunk_header *chunk = alloc_bytes(sizeof(*chunk) + CHUNK_MAX_BYTES);
	struct writer writer = { .fd = fd, .chunk = chunk };
	const int error = put_all(&writer, frozen, name);

	*size = writer.size;
	if (!error)
		return 0;
	return snapshot_fail(error, "cannot %s snapshot %s: %s",
			     writer.output_failed ? "write out" : "read", name,
			     store_strerror(error));
}
