/* store/open.c - reading a store in, recovering it after a crash, and closing it.
 * Opening reads records only, never the bytes of files.
 * Host syscalls: openat, close, fstat, newfstatat, pread64, getdents64, unlinkat. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "store/private.h"

#define READ_AHEAD (16 * KIB)
/* The host's stamp on a write may be this much later than the store's stamp on the same write. */
#define CLOCK_SLACK (20 * MILLISECOND)

/* The part of the journal that is in memory. */
struct window {
	int fd;
	uint64_t file_size, offset;
	size_t length;
	char *bytes;
};

static void window_free(struct window *window)
{
	free(window->bytes);
}

/* Gives -ENODATA if the journal ends first. */
static int window_show(struct window *window, uint64_t offset, size_t length, const char **bytes)
{
	if (offset + length > window->file_size)
		return -ENODATA;
	if (offset < window->offset || offset + length > window->offset + window->length) {
		window->offset = offset;
		window->length = min(length + READ_AHEAD, window->file_size - offset);
		window->bytes = alloc_array(window->bytes, window->length + 1, 1);

		int err = read_exactly(window->fd, window->bytes, window->length, offset);

		if (err)
			return err;
	}
	*bytes = window->bytes + (offset - window->offset);
	return 0;
}

struct frame {
	struct frame_header header;
	const char *records;
	uint64_t data_end, end; /* 0 if even the header is bad */
};

/* Gives -ENODATA for anything but a whole, sound frame. */
static int read_frame(struct window *window, uint64_t offset, struct frame *frame)
{
	struct frame_header *header = &frame->header;
	const char *bytes;
	int err = window_show(window, offset, sizeof(*header), &bytes);

	frame->end = 0;
	if (err)
		return err;
	memcpy(header, bytes, sizeof(*header));
	if (header->checksum != frame_checksum(header, offset))
		return -ENODATA;
	if (header->records_length > FRAME_RECORDS_MAX)
		return -EUCLEAN;
	frame->data_end = offset + sizeof(*header) + header->data_length;
	frame->end = frame->data_end + header->records_length;
	err = window_show(window, frame->data_end, header->records_length, &frame->records);
	if (!err && header->records_checksum != checksum_of(frame->records, header->records_length))
		return -ENODATA;
	return err;
}

/* A write that is cut short leaves the start of a frame, and then zeros or nothing. Anything else
 * after the last sound frame is damage, and to go on would drop the later frames in silence. */
static int check_tail(struct window *window, uint64_t offset, const struct frame *bad)
{
	static const char zeros[sizeof(struct frame_header)];
	const char *bytes;
	int err = window_show(window, bad->end ?: offset + sizeof(zeros), sizeof(zeros), &bytes);

	if (err)
		return err == -ENODATA ? 0 : err;
	return memcmp(bytes, zeros, sizeof(zeros)) ? -EUCLEAN : 0;
}

/* For a store whose journal says nothing yet. */
static int adopt_base(struct store *store)
{
	return store->options.base.folder_fd ? base_open(store) : 0;
}

static int meet_base(struct store *store, const struct journal_header *header)
{
	if (header->version == JOURNAL_VERSION)
		return 0;
	if (header->version > JOURNAL_VERSION_ON_BASE)
		return -EPROTONOSUPPORT;
	return base_open(store) ?: store->base->header->tag == header->base_tag ? 0 : -ENOLINK;
}

static int replay(struct store *store, uint64_t file_size)
{
	scoped(window_free) struct window window = { store->journal_fd, file_size, 0, 0, NULL };
	static const struct journal_header unwritten;
	struct journal_header header;
	struct frame frame = { 0 };
	const char *bytes;
	int err = window_show(&window, 0, sizeof(header), &bytes);

	if (err)
		return err == -ENODATA ? adopt_base(store) : err;
	memcpy(&header, bytes, sizeof(header));
	if (!memcmp(&header, &unwritten, sizeof(header)))
		return check_tail(&window, 0, &frame) ?: adopt_base(store);
	if (memcmp(header.magic, JOURNAL_MAGIC, sizeof(header.magic)) != 0 || !header.version)
		return -EUCLEAN;
	err = meet_base(store, &header);
	if (err)
		return err;

	for (store->end = sizeof(header);; store->end = frame.end) {
		err = read_frame(&window, store->end, &frame);
		if (err)
			return err == -ENODATA ? check_tail(&window, store->end, &frame) : err;
		store->durable |= frame.header.flags & FRAME_DURABLE;
		err = records_apply(store, frame.records, frame.header.records_length,
				    frame.data_end);
		if (err)
			return err;
	}
}

static void free_entries(struct store *store, struct store_node *folder)
{
	list_for_each(entry, &folder->entries, struct store_entry, sibling)
		entry_free(store, entry);
}

/* Counts links from the root down, and drops what that does not reach. */
static int build_tree(struct store *store)
{
	const struct store_node *folder = store->root;
	size_t depth = 0; /* of `folder` */
	int err = base_finish_opening(store);

	if (err)
		return err;
	for (struct store_entry *entry = NULL; (entry = store_walk_fetched(store->root, entry));) {
		struct store_node *node = entry->node;

		for (; folder != entry->folder; depth--)
			folder = folder->entry->folder;
		if (node && S_ISDIR(node->attr.mode)) {
			if (node->links || node == store->root || ++depth > STORE_MAX_DEPTH)
				return -EUCLEAN;
			folder = node;
		}
		entry_count(store, entry);
	}
	map_for_each(node, &store->nodes, struct store_node, by_id) {
		if (node->links || node == store->root) {
			store->live_records += node_live_record(node);
			store->live_data += node_live_data(node);
		} else {
			free_entries(store, node);
			node_free(store, node);
		}
	}
	store->counted = true;
	return 0;
}

/* A file of its own is written ahead of its record, so after a crash it knows better. */
static void recover_own_file(struct store *store, struct store_node *node)
{
	struct stat host;

	if (fstatat(store->folder_fd, own_file_name(node->id).text, &host, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(host.st_mode))
		return;

	bool later =
		timespec_valid(host.st_mtim) && timespec_valid(node->attr.ctime) &&
		timespec_to_nanos(host.st_mtim) - CLOCK_SLACK > timespec_to_nanos(node->attr.ctime);

	if (later || host.st_size != node->size) {
		node->size = host.st_size;
		store_set_modified(store, node, host.st_mtim);
	}
}

static bool is_orphan(const struct store *store, const char *name)
{
	if (name[strspn(name, "0123456789")])
		return !strcmp(name, JOURNAL_NEW_NAME);

	const struct store_node *node = node_find(store, strtoull(name, NULL, 10));

	return !node || !has_own_file(node);
}

static void remove_orphans(struct store *store)
{
	scoped_fd int fd = open_in_folder(store->folder_fd, ".", O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char buffer[8 * KIB];
	ssize_t length;

	while (fd >= 0 && (length = getdents64(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < length;) {
			const struct dirent64 *item = (const void *)(buffer + at);

			if (is_orphan(store, item->d_name))
				unlinkat(store->folder_fd, item->d_name, 0);
			at += item->d_reclen;
		}
	}
}

static void recover(struct store *store)
{
	map_for_each(node, &store->nodes, struct store_node, by_id) {
		if (has_own_file(node))
			recover_own_file(store, node);
	}
	if (!store->options.read_only)
		remove_orphans(store);
}

static int load(struct store *store)
{
	struct stat host = { 0 };
	int fd = open_in_folder(store->folder_fd, JOURNAL_NAME,
				store->options.read_only ? O_RDONLY : O_RDWR);

	if (fd < 0 && fd != -ENOENT)
		return fd == -ELOOP || fd == -EISDIR || fd == -ENXIO ? -EUCLEAN : fd;
	if (fd < 0)
		return adopt_base(store) ?: build_tree(store);
	store->journal_fd = fd;
	if (fstat(fd, &host))
		return -errno;

	int err = S_ISREG(host.st_mode) ? replay(store, host.st_size) : -EUCLEAN;

	if (!err)
		err = build_tree(store);
	/* Only a store that was closed has nothing behind its last frame. */
	if (!err && (uint64_t)host.st_size != store->end)
		recover(store);
	return err;
}

static void store_free(struct store *store)
{
	map_for_each(node, &store->nodes, struct store_node, by_id) {
		free_entries(store, node);
		node_free(store, node);
	}
	map_destroy(&store->nodes);
	map_destroy(&store->entries);
	map_destroy(&store->origins);
	text_free(&store->cleared);
	frame_free(&store->frame);
	text_free(&store->doomed);
	if (store->journal_fd >= 0)
		close(store->journal_fd);
	base_close(store->base);
	free(store->scratch);
	free(store);
}

int store_open(int folder_fd, const struct store_options *options, struct store **opened)
{
	struct store *store = alloc(struct store);

	store->folder_fd = folder_fd;
	store->journal_fd = -1;
	store->options = *options;
	store->options.dirtied = NULL;
	/* An earlier run may have left both unsynced. */
	store->journal_changes = store->folder_changes = 1;
	store->root = node_add(store, ROOT_ID);
	store->root->attr = (struct store_attr){ .mode = S_IFDIR | 0755, .scaffold = true };
	node_set_origin(store, store->root, "/", 1,
			&(struct store_stamp){ .mode = S_IFDIR | 0755 });

	int err = load(store);

	if (err) {
		store_free(store);
		return err;
	}
	store->options = *options;
	store->dirty = false; /* what recovery mended goes out with the first change */
	*opened = store;
	return 0;
}

int store_close(struct store *store)
{
	store->options.dirtied = NULL;
	map_for_each(node, &store->nodes, struct store_node, by_id) {
		if (!node->links && has_own_file(node))
			text_add(&store->doomed, &node->id, sizeof(node->id));
	}

	int err = journal_finish(store);

	store_free(store);
	return err;
}

const char *store_strerror(int error)
{
	if (error == -EUCLEAN)
		return "its store is damaged";
	if (error == -EPROTONOSUPPORT)
		return "its store was written by a newer version of Turret";
	if (error == -ENOLINK)
		return "the snapshot that its store stands on is missing";
	return strerror(-error);
}
