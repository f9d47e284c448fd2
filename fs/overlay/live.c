/* fs/overlay/live.c - sends the workspace's changes to the host side in rounds; see store/batch.h.
 *
 * A change only notes its path. A round anchors all that was noted, so that nothing leans on a
 * file which it may remove, and then sends the oldest, as they are at that moment. Guests do not
 * wait for the answer: what they change meanwhile is noted again. Whatever cannot be sent is left
 * to the apply at the end of the run.
 * Host syscalls: memfd_create, write, pread64, sendmsg, recvmsg, close. */
#include "fs/overlay/live.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/message.h"
#include "fs/notify.h"
#include "store/batch.h"

#define ROUND_DELAY (150 * MILLISECOND)
/* A file that stays open for writing this long is a log or a database, and not half-written. */
#define PATIENCE	 (2 * SECOND)
#define PATIENCE_PER_MIB (100 * MILLISECOND)
#define MAX_NOTES	 (1 << 20)

struct note {
	struct list link;
	struct map_link by_path; /* unless it is in `sent` */
	nanos since;
	uint64_t sent_id; /* these two as the batch had them */
	mode_t sent_mode;
	char path[]; /* from the workspace */
};

static struct {
	struct overlay *overlay;
	struct store_node *workspace; /* NULL until the store has it */
	struct host_watch host;	      /* -1 once the host side is gone */
	struct timer timer;
	struct map notes;
	struct list fresh, anchored, riders, sent; /* each by the time of its last change */
	bool note_all, finishing;
} live;

/* Paths */

static struct store_entry *entry_at(struct store_node *folder, const char *path)
{
	return entry_below(live.overlay->store, folder, path);
}

static struct store_node *workspace_node(void)
{
	if (!live.workspace) {
		const struct store_entry *entry = entry_at(store_root(live.overlay->store),
							   live.overlay->lower.workspace + 1);

		live.workspace = entry ? entry->node : NULL;
	}
	return live.workspace;
}

/* Writes the path to the end of `buffer`. NULL outside the workspace, or if it does not fit. */
static const char *path_of(const struct store_node *folder, const char *name, char buffer[PATH_MAX])
{
	char *start = buffer + PATH_MAX;

	for (char after = '\0';; after = '/') {
		size_t length = strlen(name);

		if (length >= (size_t)(start - buffer))
			return NULL;
		*--start = after;
		start -= length;
		/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): `after` ends it */
		memcpy(start, name, length);
		if (folder == workspace_node())
			return start;
		if (!folder->entry)
			return NULL;
		name = folder->entry->name;
		folder = folder->entry->folder;
	}
}

/* Notes */

static struct note *note_new(struct list *list, const char *path)
{
	struct note *note = alloc_zeroed(sizeof(*note) + strlen(path) + 1);

	memcpy(note->path, path, strlen(path));
	note->since = monotonic_now();
	list_append(list, &note->link);
	return note;
}

static void note_move(struct note *note, struct list *list)
{
	list_remove(&note->link);
	list_append(list, &note->link);
}

static void note_free(struct note *note)
{
	map_remove(&live.notes, &note->by_path);
	list_remove(&note->link);
	free(note);
}

static void schedule(nanos delay)
{
	if (!timer_running(&live.timer) && !live_round_is_out() && live.host.fd >= 0)
		timer_start(&live.timer, monotonic_now() + delay);
}

static void note_path(struct list *list, const char *path)
{
	uint64_t hash = hash_bytes(path, strlen(path), (uintptr_t)&live);

	map_for_each_match(note, &live.notes, hash, struct note, by_path) {
		if (strcmp(note->path, path) != 0)
			continue;
		if (list == &live.fresh)
			note_move(note, list);
		return;
	}
	if (live.notes.count < MAX_NOTES)
		map_insert(&live.notes, &note_new(list, path)->by_path, hash);
	else
		live.note_all = true;
}

static void note_entry(struct store_entry *entry)
{
	char buffer[PATH_MAX];
	const char *path = path_of(entry->folder, entry->name, buffer);

	if (entry->mark != ENTRY_UNSENT)
		entry->mark = ENTRY_CHANGED;
	if (path) {
		note_path(&live.fresh, path);
		schedule(ROUND_DELAY);
	}
}

static void on_change(struct inode *dir, const char *name, uint32_t mask)
{
	struct store_node *folder = overlay_inode(dir)->node;
	struct store_entry *entry = folder ? store_find(live.overlay->store, folder, name) : NULL;
	char buffer[PATH_MAX];

	if (!entry || !path_of(folder, name, buffer))
		return;
	note_entry(entry);
	if (!(mask & IN_MOVED_TO) || !entry->node)
		return;
	for (struct store_entry *below = NULL; (below = store_walk(entry->node, below));)
		note_entry(below);
}

/* Notes the workspace's entries that `wanted` picks. */
static void note_where(bool (*wanted)(const struct store_entry *entry, const void *arg),
		       const void *arg)
{
	for (struct store_entry *entry = NULL;
	     workspace_node() && (entry = store_walk(live.workspace, entry));) {
		if (wanted(entry, arg))
			note_entry(entry);
	}
}

static bool is_unsettled(const struct store_entry *entry, const void *unused)
{
	return entry->mark != ENTRY_AGREED;
}

static bool is_mapped(const struct store_entry *entry, const void *unused)
{
	const struct overlay_inode *inode = entry->node ? entry->node->user : NULL;

	return inode && inode->mapped_writable;
}

/* Anchoring */

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

static bool has_id_in(const struct store_entry *entry, const void *sorted)
{
	const struct text *ids = sorted;

	return entry->node && entry->node->links > 1 &&
	       bsearch(&entry->node->id, ids->bytes, ids->length / sizeof(uint64_t),
		       sizeof(uint64_t), compare_ids);
}

/* Anchors all that leads to `path`. Adds the file's id to `linked` if it has other names. */
static int anchor_path(const char *path, struct text *linked)
{
	scoped_free char *copy = string_copy(path);
	struct store_node *node = workspace_node();

	for (char *rest = copy; rest && node;) {
		struct store_entry *entry =
			store_find(live.overlay->store, node, strsep(&rest, "/"));
		int result = entry ? entry_anchor(live.overlay, entry) : 0;

		if (result < 0 || !entry)
			return result;
		node = entry->node;
		if (result) {
			list_for_each(child, store_entries(node), struct store_entry, sibling)
				note_entry(child);
		}
	}
	if (node && node->links > 1)
		text_add(linked, &node->id, sizeof(node->id));
	return 0;
}

static int anchor_fresh(struct text *linked)
{
	for (struct note *note; (note = list_first(&live.fresh, struct note, link));) {
		int err = anchor_path(note->path, linked);

		if (err)
			return err;
		note_move(note, &live.anchored);
	}
	return 0;
}

static int anchor_all(void)
{
	scoped_text struct text linked = { 0 };

	overlay_expire(live.overlay);
	if (live.note_all) {
		live.note_all = false;
		note_where(is_unsettled, NULL);
	}

	int err = anchor_fresh(&linked);

	if (!err && linked.length) {
		qsort(linked.bytes, linked.length / sizeof(uint64_t), sizeof(uint64_t),
		      compare_ids);
		note_where(has_id_in, &linked);
		err = anchor_fresh(&linked);
	}
	/* What found no room for its note is not anchored. */
	return err ?: live.note_all ? -ENOSPC : 0;
}

/* Sending */

struct batch {
	struct text bytes;
	size_t count;
};

static bool has_writers(const struct store_entry *entry)
{
	const struct overlay_inode *inode = entry->node ? entry->node->user : NULL;

	return inode && inode->vfs.writers && !live.finishing;
}

static struct batch_item item_of(const struct store_entry *entry, const char *path)
{
	const struct store_node *node = entry->node;
	struct batch_item item = {
		.path_length = strlen(path),
		.sent = file_time_now(),
		.covers = entry->covers,
	};

	if (!node)
		return item;
	item.id = node->id;
	item.mode = node->attr.mode;
	item.origin_mode = node->origin ? node->origin->stamp.mode : 0;
	item.size = node->target	 ? (off_t)strlen(node->target)
		    : S_ISREG(item.mode) ? node->size
					 : 0;
	item.mtime = node->attr.mtime;
	item.flags = (node->attr.scaffold ? BATCH_SCAFFOLD : 0) |
		     (node->content == STORE_OWN_FILE ? BATCH_OWN_FILE : 0) |
		     (node->frozen ? BATCH_FROZEN : 0) | (has_writers(entry) ? BATCH_GROWING : 0);
	return item;
}

/* With the folders that lead to it. The length of its path bounds the recursion. */
static void batch_add(struct batch *batch, struct store_entry *entry)
{
	static char buffer[PATH_MAX];
	struct store_node *node = entry->node;

	if (entry->mark == ENTRY_SENT)
		return;
	if (entry->folder != live.workspace)
		batch_add(batch, entry->folder->entry);

	const char *path = path_of(entry->folder, entry->name, buffer);
	struct batch_item item = item_of(entry, path);
	size_t size = item.flags & BATCH_OWN_FILE ? 0 : item.size;
	scoped_free char *content = alloc_bytes(size + 1);

	if (S_ISREG(item.mode) &&
	    (node->content == STORE_LOWER ||
	     store_read(live.overlay->store, node, content, size, 0) != (ssize_t)size))
		return;
	text_add(&batch->bytes, &item, sizeof(item));
	text_add(&batch->bytes, path, item.path_length);
	text_add(&batch->bytes, S_ISLNK(item.mode) ? node->target : content, size);
	batch->count++;
	entry->mark = ENTRY_SENT;

	struct note *note = note_new(&live.sent, path);

	note->sent_id = item.id;
	note->sent_mode = item.mode;
}

static bool half_written(const struct note *note, const struct store_entry *entry)
{
	if (!has_writers(entry))
		return false;

	/* A file that only grows is copied again and again, so a large one less often. */
	off_t mebibytes = min(entry->node->size / (off_t)MIB, (off_t)INT32_MAX);

	return monotonic_now() - note->since < PATIENCE + mebibytes * PATIENCE_PER_MIB;
}

static void batch_fill(struct batch *batch, struct list *notes, size_t limit)
{
	list_for_each(note, notes, struct note, link) {
		if (batch->count >= limit || batch->bytes.length >= BATCH_MAX_BYTES / 2)
			return;

		struct store_entry *entry = entry_at(live.workspace, note->path);

		if (entry && half_written(note, entry))
			continue;
		if (entry)
			batch_add(batch, entry);
		note_free(note);
	}
}

/* From now on only the apply at the end of the run writes to the host. */
static void give_up(void)
{
	host_watch_stop(&live.host);
	timer_stop(&live.timer);
	close(take_fd(&live.host.fd));
	list_for_each(note, &live.sent, struct note, link)
		free(note);
	live.sent = (struct list){ 0 };
}

static void send_round(void)
{
	struct batch batch = { 0 };

	if (anchor_all())
		return;
	batch_fill(&batch, &live.anchored, BATCH_ITEMS);
	if (!batch.count)
		return;
	batch_fill(&batch, &live.riders, 2 * BATCH_ITEMS);

	scoped_fd int fd = memfd_create("batch", MFD_CLOEXEC);

	if (fd < 0 ||
	    write(fd, batch.bytes.bytes, batch.bytes.length) != (ssize_t)batch.bytes.length ||
	    message_send(live.host.fd, (struct message){ .type = MESSAGE_BATCH }, fd))
		give_up();
	text_free(&batch.bytes);
}

static bool has_notes(void)
{
	return !list_empty(&live.fresh) || !list_empty(&live.anchored) || live.note_all;
}

static void on_timer(struct timer *timer)
{
	send_round();
	timer_stop(timer);
	if (has_notes())
		schedule(ROUND_DELAY);
}

/* Answers */

/* Also for a folder that has changed since: a later chmod is told by the mode that the host has. */
static void take_folder(struct store_node *node, const struct note *note,
			const struct store_stamp *host)
{
	if (!node || node->id != note->sent_id || !S_ISDIR(node->attr.mode) ||
	    host->ino == STAMP_OUTDATED.ino)
		return;
	/* The host's mode won if the box had not changed its own. */
	if (note->sent_mode == node->origin->stamp.mode && note->sent_mode == node->attr.mode)
		node->attr.mode = host->mode;
	store_set_origin(live.overlay->store, node, node->origin->path, host);
	if (node->user)
		host_events_follow(node->user);
}

static void take_result(const struct note *note, const struct batch_result *result)
{
	struct store *store = live.overlay->store;
	struct store_entry *entry = entry_at(live.workspace, note->path);

	if (!entry)
		return;

	bool unchanged = entry->mark == ENTRY_SENT;

	if (unchanged)
		entry->mark = ENTRY_CHANGED;
	if (unchanged && result->verdict == BATCH_AGAIN)
		note_path(&live.riders, note->path);
	if (result->verdict != BATCH_APPLIED || store_prepare(store, STORE_SHRINK))
		return;
	if (unchanged)
		entry_agree(live.overlay, entry, &result->host);
	take_folder(entry->node, note, &result->host);
}

static void take_answer(bool wait)
{
	struct message message;
	scoped_fd int fd = -1;
	int err = message_receive(live.host.fd, &message, &fd, wait);
	off_t offset = 0;

	if (err == -EAGAIN)
		return;
	overlay_expire(live.overlay);
	list_for_each(note, &live.sent, struct note, link) {
		struct batch_result result;

		if (err || pread(fd, &result, sizeof(result), offset) != sizeof(result))
			result.verdict = BATCH_STAYED;
		offset += sizeof(result);
		take_result(note, &result);
		list_remove(&note->link);
		free(note);
	}
	if (err)
		give_up();
}

static void on_answer(struct host_watch *watch, uint32_t events)
{
	take_answer(false);
	host_events_take();
	if (has_notes())
		schedule(live.notes.count >= BATCH_ITEMS ? 0 : ROUND_DELAY);
}

bool live_round_is_out(void)
{
	return !list_empty(&live.sent);
}

void live_start(struct overlay *overlay)
{
	live.overlay = overlay;
	live.host = (struct host_watch){ overlay->boot->live_fd, on_answer };
	live.timer.fire = on_timer;
	if (host_watch_start(&live.host, POLLIN))
		die("cannot listen to the host side");
	overlay->fs.changed = on_change;
	notify_listeners++;
	live.note_all = true; /* what earlier runs have left */
	schedule(0);
}

void live_finish(struct overlay *overlay)
{
	live.finishing = true;
	note_where(is_mapped, NULL);
	while (live.host.fd >= 0) {
		if (!live_round_is_out())
			send_round();
		if (!live_round_is_out())
			break;
		take_answer(true);
	}
	timer_stop(&live.timer);
	/* Left in the store, these would look like conflicts. */
	overlay_expire(overlay);
	if (workspace_node())
		tree_yield(overlay, live.workspace);
}
