/* store/record.c - nodes and entries to and from records. What is read here is hostile; open.c
 * checks the shape of the tree once all records are in. Host syscalls: none. */
#include <limits.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "store/private.h"

uint64_t checksum_of(const void *bytes, size_t length)
{
	return XXH3_64bits(bytes, length);
}

uint64_t frame_checksum(const struct frame_header *header, uint64_t offset)
{
	size_t skip = sizeof(header->checksum);

	return XXH3_64bits_withSeed((const char *)header + skip, sizeof(*header) - skip, offset);
}

/* Writing */

static struct disk_time time_to_disk(struct timespec time)
{
	return (struct disk_time){ time.tv_sec, (uint32_t)time.tv_nsec };
}

static void add_stamp(struct text *out, const struct store_stamp *stamp)
{
	struct disk_stamp disk = {
		.dev = stamp->dev,
		.ino = stamp->ino,
		.size = stamp->size,
		.mode = stamp->mode,
		.mtime = time_to_disk(stamp->mtime),
		.ctime = time_to_disk(stamp->ctime),
		.taken = time_to_disk(stamp->taken),
	};

	text_add(out, &disk, sizeof(disk));
}

static void add_header(struct text *out, enum record_type type, size_t size)
{
	struct record_header header = { .type = type, .length = size - sizeof(header) };

	text_add(out, &header, sizeof(header));
}

size_t node_record_size(const struct store_node *node)
{
	return sizeof(struct record_header) + sizeof(struct disk_node) +
	       (node->target ? strlen(node->target) : 0) +
	       (node->xattrs ? sizeof(uint16_t) + node->xattrs->length : 0) +
	       (node->origin ? strlen(node->origin->path) + sizeof(struct disk_stamp) : 0);
}

void record_node(struct text *out, const struct store_node *node, uint64_t offset)
{
	const struct store_attr *attr = &node->attr;
	struct disk_node disk = {
		.id = node->id,
		.ino = attr->ino,
		.rdev = attr->rdev,
		.size = node->size,
		.offset = inline_size(node) ? offset : 0,
		.checksum = inline_size(node) ? node->checksum : 0,
		.atime = time_to_disk(attr->atime),
		.mtime = time_to_disk(attr->mtime),
		.ctime = time_to_disk(attr->ctime),
		.mode = attr->mode,
		.uid = attr->uid,
		.gid = attr->gid,
		.lower_links = attr->lower_links,
		.target_length = node->target ? strlen(node->target) : 0,
		.origin_length = node->origin ? strlen(node->origin->path) : 0,
		.content = node->content,
		.flags = (attr->scaffold ? NODE_SCAFFOLD : 0) | (node->xattrs ? NODE_XATTRS : 0) |
			 (node->frozen ? NODE_FROZEN : 0),
	};

	add_header(out, RECORD_NODE, node_record_size(node));
	text_add(out, &disk, sizeof(disk));
	if (node->target)
		text_add(out, node->target, disk.target_length);
	if (node->origin) {
		text_add(out, node->origin->path, disk.origin_length);
		add_stamp(out, &node->origin->stamp);
	}
	if (node->xattrs) {
		uint16_t length = node->xattrs->length;

		text_add(out, &length, sizeof(length));
		text_add(out, node->xattrs->bytes, length);
	}
}

size_t entry_record_size(const struct store_entry *entry)
{
	return sizeof(struct record_header) + sizeof(struct disk_entry) + strlen(entry->name) +
	       (entry->covers.mode ? sizeof(struct disk_stamp) : 0);
}

void record_entry(struct text *out, const struct store_entry *entry)
{
	struct disk_entry disk = {
		.folder = entry->folder->id,
		.node = entry->node ? entry->node->id : 0,
		.name_length = strlen(entry->name),
		.covers = entry->covers.mode != 0,
	};

	add_header(out, RECORD_ENTRY, entry_record_size(entry));
	text_add(out, &disk, sizeof(disk));
	text_add(out, entry->name, disk.name_length);
	if (disk.covers)
		add_stamp(out, &entry->covers);
}

void record_clear(struct text *out, const struct store_entry *entry)
{
	struct disk_entry disk = { .folder = entry->folder->id,
				   .name_length = strlen(entry->name) };

	add_header(out, RECORD_CLEAR,
		   sizeof(struct record_header) + sizeof(disk) + disk.name_length);
	text_add(out, &disk, sizeof(disk));
	text_add(out, entry->name, disk.name_length);
}

/* Reading */

struct cursor {
	const char *at;
	size_t left;
};

/* NULL if there are too few. */
static const char *next_bytes(struct cursor *cursor, size_t length)
{
	if (length > cursor->left)
		return NULL;
	cursor->at += length;
	cursor->left -= length;
	return cursor->at - length;
}

static bool next_struct(struct cursor *cursor, void *out, size_t size)
{
	const char *bytes = next_bytes(cursor, size);

	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

static bool time_from_disk(struct disk_time disk, struct timespec *time)
{
	*time = (struct timespec){ disk.seconds, disk.nanoseconds };
	return disk.nanoseconds < SECOND;
}

static bool mode_valid(uint32_t mode)
{
	return !(mode & ~(S_IFMT | ALLPERMS)) &&
	       (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) ||
		S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode));
}

static bool nanoseconds_valid(struct timespec time)
{
	return time.tv_nsec >= 0 && time.tv_nsec < SECOND;
}

bool store_stamp_valid(const struct store_stamp *stamp)
{
	return (!stamp->mode || mode_valid(stamp->mode)) && stamp->size >= 0 &&
	       nanoseconds_valid(stamp->mtime) && nanoseconds_valid(stamp->ctime) &&
	       nanoseconds_valid(stamp->taken);
}

static bool next_stamp(struct cursor *cursor, struct store_stamp *stamp)
{
	struct disk_stamp disk;

	if (!next_struct(cursor, &disk, sizeof(disk)))
		return false;
	*stamp = (struct store_stamp){
		.dev = disk.dev,
		.ino = disk.ino,
		.mode = disk.mode,
		.size = disk.size,
	};
	return time_from_disk(disk.mtime, &stamp->mtime) &&
	       time_from_disk(disk.ctime, &stamp->ctime) &&
	       time_from_disk(disk.taken, &stamp->taken) && store_stamp_valid(stamp);
}

static bool name_valid(const char *name, size_t length)
{
	return length && length <= NAME_MAX && !memchr(name, '/', length) &&
	       !memchr(name, '\0', length) && (length > 2 || memcmp(name, "..", length) != 0);
}

static bool path_valid(const char *path, size_t length)
{
	const char *end = path + length;

	if (length >= PATH_MAX || *path != '/')
		return false;
	while (length > 1 && path != end) {
		const char *name = path + 1;

		path = memchr(name, '/', end - name) ?: end;
		if (!name_valid(name, path - name))
			return false;
	}
	return true;
}

static bool content_valid(const struct disk_node *disk, uint64_t data_end)
{
	if (disk->size < 0 || (!S_ISREG(disk->mode) && (disk->size || disk->content)))
		return false;
	switch (disk->content) {
	case STORE_INLINE:
		return (uint64_t)disk->size <= INLINE_MAX && disk->offset <= data_end &&
		       (uint64_t)disk->size <= data_end - disk->offset;
	case STORE_OWN_FILE:
		return true;
	case STORE_LOWER:
		return disk->origin_length;
	default:
		return false;
	}
}

static bool attr_from_disk(const struct disk_node *disk, struct store_attr *attr)
{
	*attr = (struct store_attr){
		.ino = disk->ino,
		.mode = disk->mode,
		.uid = disk->uid,
		.gid = disk->gid,
		.rdev = disk->rdev,
		.lower_links = disk->lower_links,
		.scaffold =
			disk->flags & NODE_SCAFFOLD && S_ISDIR(disk->mode) && disk->origin_length,
	};
	return mode_valid(disk->mode) && time_from_disk(disk->atime, &attr->atime) &&
	       time_from_disk(disk->mtime, &attr->mtime) &&
	       time_from_disk(disk->ctime, &attr->ctime);
}

/* NULL if they are damaged. */
static struct xattrs *next_xattrs(struct cursor *cursor)
{
	uint16_t length;
	const char *bytes =
		next_struct(cursor, &length, sizeof(length)) ? next_bytes(cursor, length) : NULL;

	return bytes ? xattrs_parse(bytes, length) : NULL;
}

static bool is_frozen(const struct store *store, const struct disk_node *disk)
{
	return store->base && disk->flags & NODE_FROZEN && S_ISREG(disk->mode) &&
	       disk->content != STORE_LOWER;
}

/* NULL if the record is damaged. */
static struct store_node *apply_node(struct store *store, struct cursor *cursor, uint64_t data_end)
{
	struct disk_node disk;
	struct store_attr attr;
	struct store_stamp stamp;

	if (!next_struct(cursor, &disk, sizeof(disk)) || !disk.id || disk.id >= ID_LIMIT ||
	    !attr_from_disk(&disk, &attr) ||
	    !content_valid(&disk, is_frozen(store, &disk) ? store->base->journal.size : data_end))
		return NULL;

	const char *target = next_bytes(cursor, disk.target_length);
	const char *origin = disk.origin_length ? next_bytes(cursor, disk.origin_length) : NULL;

	if (!target || S_ISLNK(disk.mode) != (disk.target_length != 0) ||
	    disk.target_length >= PATH_MAX || memchr(target, '\0', disk.target_length))
		return NULL;
	if (disk.origin_length &&
	    (!origin || !path_valid(origin, disk.origin_length) || !next_stamp(cursor, &stamp)))
		return NULL;
	if (disk.id == ROOT_ID && disk.origin_length != 1)
		return NULL;

	struct store_node *node = node_find(store, disk.id);

	if (!node)
		node = node_add(store, disk.id);
	else if ((node->attr.mode ^ attr.mode) & S_IFMT)
		return NULL;
	node->inherited = false;
	node->frozen = is_frozen(store, &disk);
	node->attr = attr;
	node->size = disk.size;
	node->content = disk.content;
	node->offset = disk.offset;
	node->checksum = disk.checksum;
	free(node->target);
	node->target =
		disk.target_length ? string_format("%.*s", disk.target_length, target) : NULL;
	node_set_origin(store, node, origin, disk.origin_length, &stamp);
	free(node->xattrs);
	node->xattrs = disk.flags & NODE_XATTRS ? next_xattrs(cursor) : NULL;
	return node->xattrs || !(disk.flags & NODE_XATTRS) ? node : NULL;
}

struct store_node *node_from_record(struct store *store, const char *bytes, size_t length,
				    uint64_t data_end)
{
	return apply_node(store, &(struct cursor){ bytes, length }, data_end);
}

static bool replay_node(struct store *store, struct cursor *cursor, uint64_t data_end)
{
	struct cursor ahead = *cursor;
	uint64_t id;

	if (next_struct(&ahead, &id, sizeof(id)))
		base_fetch_node(store, id);
	return apply_node(store, cursor, data_end);
}

struct entry_record {
	struct disk_entry disk;
	struct store_stamp covers;
	char name[NAME_MAX + 1];
	struct store_node *folder, *node;
};

static bool next_entry(struct cursor *cursor, struct entry_record *record)
{
	struct disk_entry *disk = &record->disk;

	record->covers = (struct store_stamp){ 0 };
	if (!next_struct(cursor, disk, sizeof(*disk)) ||
	    !next_struct(cursor, record->name, disk->name_length) ||
	    !name_valid(record->name, disk->name_length))
		return false;
	record->name[disk->name_length] = '\0';
	return !disk->covers || next_stamp(cursor, &record->covers);
}

static bool find_ends(const struct store *store, struct entry_record *record)
{
	record->folder = node_find(store, record->disk.folder);
	record->node = record->disk.node ? node_find(store, record->disk.node) : NULL;
	return record->folder && S_ISDIR(record->folder->attr.mode) &&
	       (record->node || !record->disk.node);
}

static struct store_entry *fill_entry(struct store_entry *entry, const struct entry_record *record)
{
	entry->node = record->node;
	entry->covers = record->covers;
	entry->journalled = true;
	entry->inherited = false;
	return entry;
}

struct store_entry *entry_from_record(struct store *store, const char *bytes, size_t length)
{
	struct entry_record record;

	if (!next_entry(&(struct cursor){ bytes, length }, &record) || !find_ends(store, &record) ||
	    entry_find(store, record.folder, record.name))
		return NULL;
	return fill_entry(entry_add(store, record.folder, record.name), &record);
}

static bool replay_entry(struct store *store, struct cursor *cursor, bool clear)
{
	struct entry_record record;

	if (!next_entry(cursor, &record))
		return false;
	base_fetch_node(store, record.disk.folder);
	base_fetch_node(store, record.disk.node);
	if (!find_ends(store, &record))
		return false;

	struct store_entry *entry = store_find(store, record.folder, record.name);

	if (!clear) {
		fill_entry(entry ?: entry_add(store, record.folder, record.name), &record);
	} else if (entry) {
		entry_note_cleared(store, entry);
		entry_free(store, entry);
	}
	return true;
}

int records_apply(struct store *store, const char *bytes, size_t length, uint64_t data_end)
{
	struct cursor records = { bytes, length };

	while (records.left) {
		struct record_header header;

		if (!next_struct(&records, &header, sizeof(header)))
			return -EUCLEAN;

		struct cursor body = { next_bytes(&records, header.length), header.length };
		bool valid = true;

		if (!body.at)
			return -EUCLEAN;
		if (header.type == RECORD_NODE)
			valid = replay_node(store, &body, data_end);
		else if (header.type == RECORD_ENTRY || header.type == RECORD_CLEAR)
			valid = replay_entry(store, &body, header.type == RECORD_CLEAR);
		else if (!(header.type & RECORD_OPTIONAL))
			return -EPROTONOSUPPORT;
		if (!valid)
			return -EUCLEAN;
	}
	return 0;
}
