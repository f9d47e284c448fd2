/* tests/fuzz/store.c - what a fallen sentry can leave in its store, or send as a batch of
 * `run --live`. Both are read and compared with a workspace, as `turret diff` does. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "host/review/live.h"
#include "store/private.h"
#include "tests/fuzz/fuzz.h"

/* The workspace is reached as this, so that no input depends on where the scratch folder is. */
#define WORKSPACE   "/proc/self/cwd/workspace"
#define OWN_FILE_ID 8

static struct box box = { .workspace = WORKSPACE };
static int private_fd;

static void prepare(void)
{
	free(scratch_workspace());
	box.store_fd = scratch_folder("store");
	box.fd = scratch_folder("box");
	box.path = "box";
	private_fd = scratch_folder("private");
}

static void check_tree(struct store *store)
{
	char bytes[256];

	for (struct store_entry *entry = NULL; (entry = store_walk(store_root(store), entry));) {
		struct store_node *node = entry->node;
		const char *name = entry->name;

		fuzz_require(*name && !strchr(name, '/') && strlen(name) <= NAME_MAX);
		fuzz_require(strcmp(name, ".") != 0 && strcmp(name, "..") != 0);
		fuzz_require(S_ISDIR(entry->folder->attr.mode));
		if (!node)
			continue;
		fuzz_require(!S_ISDIR(node->attr.mode) ||
			     (node->links == 1 && node->entry == entry));
		fuzz_require(!S_ISLNK(node->attr.mode) || node->target);
		fuzz_require(!node->origin ||
			     (node->origin->path[0] == '/' && !strstr(node->origin->path, "/../")));
		if (S_ISREG(node->attr.mode) && node->content != STORE_LOWER)
			fuzz_require(store_read(store, node, bytes, sizeof(bytes), 0) <=
				     node->size);
	}
}

/* Returns whether the store opens. */
static bool review(int store_fd)
{
	scoped(changes_close) struct changes changes;

	if (changes_open(&changes, &box, store_fd, false))
		return false;
	check_tree(changes.store);
	if (changes_scan(&changes))
		return true;
	for (struct change *at = changes.root; (at = change_next(at, true));)
		fuzz_require(at->path[0] != '/' && strlen(at->path) < PATH_MAX);
	return true;
}

static struct store *open_writable(int store_fd)
{
	struct store *store;

	fuzz_require(!store_open(store_fd, &(struct store_options){ .throwaway = true }, &store));
	return store;
}

/* The journal */

/* A fuzzer does not guess checksums, but a sentry can work them out. */
static void mend_checksums(char *journal, size_t length)
{
	struct frame_header frame;

	for (size_t at = sizeof(struct journal_header); at + sizeof(frame) <= length;) {
		memcpy(&frame, journal + at, sizeof(frame));

		size_t records = at + sizeof(frame) + frame.data_length;

		if (records + frame.records_length <= length)
			frame.records_checksum =
				checksum_of(journal + records, frame.records_length);
		frame.checksum = frame_checksum(&frame, at);
		memcpy(journal + at, &frame, sizeof(frame));
		at = records + frame.records_length;
	}
}

/* As the box's next run would. */
static void go_on_with(struct store *store)
{
	struct store_entry *last = NULL;

	for (struct store_entry *entry = NULL; (entry = store_walk(store_root(store), entry));) {
		struct store_node *node = entry->node;

		if (node && S_ISREG(node->attr.mode) && node->content != STORE_LOWER)
			fuzz_require(store_write(store, node, "x", 1, 1) <= 1);
		last = entry;
	}
	if (last)
		fuzz_require(!store_drop(store, last));
}

static void run_store(struct input *input)
{
	bool mend = input_byte(input) % 8;
	scoped_free char *journal = alloc_copy(input->at, input->left);

	if (mend)
		mend_checksums(journal, input->left);
	scratch_empty(box.store_fd);
	scratch_write(box.store_fd, JOURNAL_NAME, journal, input->left);
	scratch_write(box.store_fd, own_file_name(OWN_FILE_ID).text, "own", 3);
	if (!review(box.store_fd))
		return;

	struct store *store = open_writable(box.store_fd);

	go_on_with(store);
	fuzz_require(!store_close(store) && review(box.store_fd));
}

/* Batches */

static void add_item(struct text *batch, const char *path, struct batch_item item, const char *data)
{
	item.path_length = strlen(path);
	item.size += (int64_t)strlen(data);
	text_add(batch, &item, sizeof(item));
	text_printf(batch, "%s%s", path, data);
}

static void add_sample_batch(struct text *batch)
{
	const uint32_t folder = S_IFDIR | 0755, file = S_IFREG | 0644;
	const struct batch_item own = { OWN_FILE_ID, file, .size = 3,
					.flags = BATCH_OWN_FILE | BATCH_GROWING };

	add_item(batch, "d", (struct batch_item){ 1, folder, folder, .flags = BATCH_SCAFFOLD }, "");
	add_item(batch, "d/f", (struct batch_item){ 2, .mode = file }, "changed");
	add_item(batch, "d/d", (struct batch_item){ .covers.mode = folder }, "");
	add_item(batch, "n", (struct batch_item){ 3, .mode = S_IFLNK | 0777 }, "f");
	add_item(batch, "o", own, "");
}

static int unpack(const struct text *batch, struct store *store)
{
	scoped(names_free) struct names paths = { 0 };

	scratch_write(box.store_fd, own_file_name(OWN_FILE_ID).text, "own", 3);
	return batch_unpack(&box, batch, store, &paths);
}

static void run_batch(struct input *input)
{
	scoped_text struct text batch = { 0 };

	text_add(&batch, input->at, input->left);
	scratch_empty(private_fd);

	struct store *store = open_writable(private_fd);
	int error = unpack(&batch, store);

	fuzz_require(!store_close(store));
	fuzz_require(error || review(private_fd));
}

static void seed_batch(void)
{
	scoped_text struct text batch = { 0 };

	add_sample_batch(&batch);
	fuzz_add_seed(batch.bytes, batch.length);
}

static void add_journal_seed(void)
{
	scoped_fd int fd = openat(private_fd, JOURNAL_NAME, O_RDONLY | O_CLOEXEC);
	uint8_t bytes[4 * KIB] = { 1 };
	ssize_t length = read(fd, bytes + 1, sizeof(bytes) - 1);

	fuzz_require(length > 0 && review(private_fd));
	fuzz_add_seed(bytes, 1 + length);
}

/* A journal of one frame; then with a second, in which a host file is renamed and a name goes. */
static void seed_store(void)
{
	const struct store_stamp stamp = { .mode = S_IFREG | 0755, .size = 33 };
	scoped_text struct text batch = { 0 };
	struct store *store = open_writable(private_fd);

	add_sample_batch(&batch);
	fuzz_require(!unpack(&batch, store) && !store_close(store));
	add_journal_seed();

	store = open_writable(private_fd);

	struct store_entry *last = NULL;

	for (struct store_entry *entry = NULL; (entry = store_walk(store_root(store), entry));)
		last = entry;
	fuzz_require(last && !store_prepare(store, STORE_GROW));

	struct store_node *node =
		store_create(store, &(struct store_attr){ .mode = stamp.mode }, NULL);

	store_set_origin(store, node, WORKSPACE "/f", &stamp);
	store_set(store, last->folder, "m", node, NULL);
	store_release(store, node);
	store_clear(store, last);
	fuzz_require(!store_close(store));
	add_journal_seed();
}

const struct fuzz_target fuzz_store = { "store", prepare, seed_store, run_store };
const struct fuzz_target fuzz_batch = { "batch", prepare, seed_batch, run_batch };
