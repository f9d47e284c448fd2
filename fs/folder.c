/* fs/folder.c - reading a folder.
 * The first read takes a snapshot, and a position is an index into it, so no change to the folder
 * makes a reader skip or repeat a name. Reading from position 0 takes a new one. */
#include "fs/folder.h"

#include <dirent.h>
#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "fs/dentry.h"

#define MAX_LISTED_BYTES bounded(GIB, 2) /* in all snapshots together */

struct listed {
	uint64_t ino;
	size_t name_at;
	uint16_t length;
	unsigned char type;
};

struct listing {
	struct listed *entries;
	size_t count, capacity;
	struct text names;
};

/* The start of both layouts. The name follows the type in one, and precedes it in the other. */
struct dirent_head {
	uint64_t ino;
	int64_t next;
	uint16_t size;
} __attribute__((packed));

static size_t listed_bytes;

void listing_add(struct listing *listing, const char *name, uint64_t ino, unsigned char d_type)
{
	size_t length = strlen(name);

	if (listing->count == listing->capacity) {
		listing->capacity = listing->capacity ? 2 * listing->capacity : 32;
		listing->entries =
			alloc_array(listing->entries, listing->capacity, sizeof(struct listed));
	}
	listing->entries[listing->count++] =
		(struct listed){ ino, listing->names.length, length, d_type };
	text_add(&listing->names, name, length);
	listed_bytes += sizeof(struct listed) + length;
}

static void listing_free(struct listing *listing)
{
	if (!listing)
		return;
	listed_bytes -= listing->count * sizeof(struct listed) + listing->names.length;
	free(listing->entries);
	text_free(&listing->names);
	free(listing);
}

static int take_snapshot(struct task *t, struct file *file)
{
	const struct dentry *parent = file->path.dentry->parent;
	struct inode *dir = file->inode;

	if (listed_bytes > MAX_LISTED_BYTES)
		return -ENOMEM;

	struct listing *listing = alloc(struct listing);

	listing_add(listing, ".", dir->attr.ino, DT_DIR);
	listing_add(listing, "..", (parent ? parent->inode : dir)->attr.ino, DT_DIR);

	int err = dir->ops->list ? dir->ops->list(t, dir, listing) : 0;

	listing_free(err ? listing : file->data);
	if (!err)
		file->data = listing;
	return err;
}

int folder_for_each(struct task *t, struct inode *dir,
		    void (*visit)(void *arg, const char *name, size_t length, unsigned char type),
		    void *arg)
{
	struct listing *listing = alloc(struct listing);
	int err = dir->ops->list ? dir->ops->list(t, dir, listing) : 0;

	for (size_t i = 0; !err && i < listing->count; i++) {
		const struct listed *entry = &listing->entries[i];

		visit(arg, listing->names.bytes + entry->name_at, entry->length, entry->type);
	}
	listing_free(listing);
	return err;
}

static size_t record_size(const struct listed *entry)
{
	return (sizeof(struct dirent_head) + entry->length + 2 + 7) & ~7UL;
}

static void write_record(char *record, const struct listing *listing, size_t index,
			 enum dirent_layout layout)
{
	const struct listed *entry = &listing->entries[index];
	struct dirent_head head = { entry->ino, (int64_t)index + 1, record_size(entry) };
	size_t name_at = sizeof(head) + (layout == DIRENT_64);

	memset(record + head.size - 8, 0, 8);
	memcpy(record, &head, sizeof(head));
	*(char *)mempcpy(record + name_at, listing->names.bytes + entry->name_at, entry->length) =
		0;
	record[layout == DIRENT_64 ? sizeof(head) : head.size - 1U] = (char)entry->type;
}

/* The index after the last record from `first` on that fits in `room`. */
static size_t fit(const struct listing *listing, size_t first, size_t room, size_t *bytes)
{
	size_t end = first;

	for (*bytes = 0; end < listing->count; end++) {
		size_t size = record_size(&listing->entries[end]);

		if (*bytes + size > room)
			break;
		*bytes += size;
	}
	return end;
}

static long copy_records(struct task *t, struct file *file, enum dirent_layout layout,
			 guest_addr buffer, size_t size)
{
	static char records[64 * KIB];
	const struct listing *listing = file->data;
	size_t first = file->position, bytes;

	if (first >= listing->count)
		return 0;

	size_t end = fit(listing, first, min(size, sizeof(records)), &bytes);

	if (end == first)
		return -EINVAL;
	for (size_t i = first, at = 0; i < end; at += record_size(&listing->entries[i++]))
		write_record(records + at, listing, i, layout);

	size_t copied = copy_some_to_guest(t, buffer, records, bytes);

	if (copied < bytes)
		end = fit(listing, first, copied, &bytes);
	file->position = (off_t)end;
	return bytes ? (long)bytes : -EFAULT;
}

static ssize_t folder_refuse_read(struct file *file, struct io *io, off_t *position)
{
	return -EISDIR;
}

static off_t folder_seek(struct task *t, struct file *file, off_t offset, int whence)
{
	if (whence != SEEK_SET && whence != SEEK_CUR && whence != SEEK_END)
		return -EINVAL;

	off_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file->position : INT64_MAX;

	if (__builtin_add_overflow(base, offset, &offset) || offset < 0)
		return -EINVAL;
	file->position = offset;
	return offset;
}

static void folder_release(struct file *file)
{
	listing_free(file->data);
}

static const struct file_ops folder_ops = {
	.read = folder_refuse_read,
	.seek = folder_seek,
	.release = folder_release,
};

int folder_open(struct file *file)
{
	file->ops = &folder_ops;
	return 0;
}

long folder_read(struct task *t, struct file *file, enum dirent_layout layout, guest_addr buffer,
		 size_t size)
{
	if (file->ops != &folder_ops)
		return -ENOTDIR;
	if (file->path.dentry->removed)
		return -ENOENT;

	int err = file->data && file->position ? 0 : take_snapshot(t, file);

	return err ? err : copy_records(t, file, layout, buffer, size);
}

bool folder_is_read(const struct file *file)
{
	const struct listing *listing = file->data;

	return (size_t)file->position >= listing->count;
}
