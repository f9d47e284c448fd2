/* Two readers are stacked, one to decompress and one for tar, so that the bytes between them can be
 * counted and hashed. */
#include "host/image/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/review/progress.h"

#define CHUNK	      (128 * KIB)
#define BUDGET_BASE   (256 * MIB)
#define BUDGET_FACTOR 100

struct reading {
	struct tree *tree;
	struct archive *plain, *tar;
	EVP_MD_CTX *hash; /* of the plain bytes of a layer; NULL for the outer archive */
	bool empty;
	char buffer[CHUNK];
};

static uint64_t budget, bytes_read, bytes_written;

void tar_set_budget(uint64_t archive_bytes)
{
	budget = BUDGET_BASE + BUDGET_FACTOR * archive_bytes;
}

static void spend(uint64_t *spent, uint64_t bytes)
{
	if (bytes > budget - *spent)
		die("it unpacks to more than %" PRIu64 " MiB, over %d times its size; if that is "
		    "right, unpack it yourself and use --rootfs",
		    budget / MIB, BUDGET_FACTOR);
	*spent += bytes;
}

static no_return void die_of_damage(struct archive *reader)
{
	die("not a whole tar file (%s); save the image again",
	    shown(archive_error_string(reader) ?: "it is damaged"));
}

static EVP_MD_CTX *hash_begin(void)
{
	EVP_MD_CTX *hash = EVP_MD_CTX_new();

	if (!hash || !EVP_DigestInit_ex(hash, EVP_sha256(), NULL))
		die("OpenSSL offers no SHA-256");
	return hash;
}

static void hash_end(EVP_MD_CTX *hash, char digest[DIGEST_SIZE])
{
	unsigned char bytes[DIGEST_SIZE / 2];

	EVP_DigestFinal_ex(hash, bytes, NULL);
	EVP_MD_CTX_free(hash);
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(digest + 2 * i, 3, "%02x", bytes[i]);
}

static la_ssize_t read_plain(struct archive *tar, void *data, const void **bytes)
{
	struct reading *reading = data;
	la_ssize_t length =
		reading->empty ? 0 : archive_read_data(reading->plain, reading->buffer, CHUNK);

	if (length < 0)
		die_of_damage(reading->plain);
	spend(&bytes_read, length);
	if (reading->hash)
		EVP_DigestUpdate(reading->hash, reading->buffer, length);
	else if (bytes_read / MIB != (bytes_read - length) / MIB)
		progress_step();
	*bytes = reading->buffer;
	return length;
}

static void open_readers(struct reading *reading, int fd)
{
	struct archive_entry *entry;

	reading->plain = archive_read_new();
	reading->tar = archive_read_new();
	if (!reading->plain || !reading->tar)
		die("out of memory");
	archive_read_support_filter_gzip(reading->plain);
	archive_read_support_filter_zstd(reading->plain);
	archive_read_support_filter_xz(reading->plain);
	archive_read_support_filter_bzip2(reading->plain);
	archive_read_support_format_raw(reading->plain);
	archive_read_support_format_empty(reading->plain);
	archive_read_support_format_tar(reading->tar);
	archive_read_support_format_empty(reading->tar);

	int result = archive_read_open_fd(reading->plain, fd, CHUNK)
			     ?: archive_read_next_header(reading->plain, &entry);

	reading->empty = result == ARCHIVE_EOF;
	if (result < 0)
		die_of_damage(reading->plain);
	if (archive_read_open(reading->tar, reading, NULL, read_plain, NULL))
		die_of_damage(reading->tar);
}

static void write_whole(int fd, const char *bytes, size_t length)
{
	for (ssize_t written; length; bytes += written, length -= written) {
		written = write(fd, bytes, length);
		if (written < 0)
			die("cannot write to the cache: %m; XDG_CACHE_HOME names another place");
	}
}

static void spool(struct reading *reading, struct tree_file *file)
{
	static char buffer[CHUNK];
	static uint64_t serial;
	EVP_MD_CTX *hash = reading->hash ? NULL : hash_begin();

	file->spool = string_format("%" PRIu64, serial++);

	scoped_fd int fd = open(file->spool, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		die("cannot write to the cache: %m; XDG_CACHE_HOME names another place");
	for (la_ssize_t length; (length = archive_read_data(reading->tar, buffer, CHUNK));) {
		if (length < 0)
			die_of_damage(reading->tar);
		write_whole(fd, buffer, length);
		if (hash)
			EVP_DigestUpdate(hash, buffer, length);
	}
	if (hash) {
		file->digest = alloc_bytes(DIGEST_SIZE);
		hash_end(hash, file->digest);
	}
}

static uint32_t owner_of(la_int64_t id, const char *path)
{
	if (id < 0 || id >= UINT32_MAX)
		die("'%.200s' has an owner that Linux cannot have", shown(path));
	return id;
}

static struct tree_file *read_file(struct reading *reading, struct archive_entry *entry,
				   const char *path)
{
	struct tree_file *file = tree_file_new(archive_entry_mode(entry) & (S_IFMT | ALLPERMS));
	const char *target = archive_entry_symlink(entry);

	file->uid = owner_of(archive_entry_uid(entry), path);
	file->gid = owner_of(archive_entry_gid(entry), path);
	file->mtime.tv_sec = archive_entry_mtime(entry);
	file->mtime.tv_nsec = archive_entry_mtime_nsec(entry);
	if (S_ISLNK(file->mode)) {
		if (!target || !*target || strlen(target) >= PATH_MAX)
			die("the link '%.200s' has no valid target", shown(path));
		file->target = string_copy(target);
		file->mode |= ACCESSPERMS;
	} else if (S_ISREG(file->mode)) {
		spend(&bytes_written, archive_entry_size(entry));
		spool(reading, file);
	}
	return file;
}

static struct tree_file *find_linked(struct tree *tree, const char *path, const char *target)
{
	struct tree_file *file = tree_find(tree, target, false);

	if (!file || S_ISDIR(file->mode))
		die("'%.200s' is a hard link to '%.200s', which is no file in it", shown(path),
		    shown(target));
	return file;
}

static void take_entry(struct reading *reading, struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry);
	const char *linked = archive_entry_hardlink(entry);
	size_t known = reading->tree->nodes.count;

	if (!path || strlen(path) >= PATH_MAX)
		die("a file in it has no valid name");
	if (reading->hash && tree_white_out(reading->tree, path))
		return;
	tree_put(reading->tree, path,
		 linked ? find_linked(reading->tree, path, linked)
			: read_file(reading, entry, path));
	spend(&bytes_written, PAGE_BYTES * (max(reading->tree->nodes.count, known) - known));
	if (reading->hash)
		progress_step();
}

static void read_all(struct tree *tree, int fd, EVP_MD_CTX *hash)
{
	scoped_free struct reading *reading = alloc(struct reading);
	struct archive_entry *entry;
	const void *rest;

	reading->tree = tree;
	reading->hash = hash;
	open_readers(reading, fd);
	for (int result;
	     (result = archive_read_next_header(reading->tar, &entry)) != ARCHIVE_EOF;) {
		/* A name that is not ASCII gives a warning, and its bytes as they are. */
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			die_of_damage(reading->tar);
		take_entry(reading, entry);
	}
	/* The padding at the end is part of the digest. */
	while (read_plain(NULL, reading, &rest))
		;
	archive_read_free(reading->tar);
	archive_read_free(reading->plain);
}

void tar_read_archive(struct tree *tree, int fd)
{
	read_all(tree, fd, NULL);
}

void tar_read_layer(struct tree *tree, int fd, char digest[DIGEST_SIZE])
{
	EVP_MD_CTX *hash = hash_begin();

	tree->layer++;
	read_all(tree, fd, hash);
	hash_end(hash, digest);
}
