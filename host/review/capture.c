/* host/review/capture.c - the files that the new entries will cover do not exist yet, and a kill
 * may come between any two of them. So the entries get stamps that no file has, and bases that tell
 * the expected file by its content. */
#include "host/review/capture.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/review/bases.h"
#include "host/review/progress.h"
#include "host/review/screen.h"
#include "host/review/settle.h"
#include "host/review/table.h"
#include "host/review/words.h"

struct captor {
	struct changes *changes, *into;
	enum capture_rule rule;
	struct timespec now;
	struct table linked; /* nodes, by the host's device and inode */
	const struct change *current;
};

static struct store_stamp expected(const struct captor *captor, const struct change *change)
{
	struct store_stamp stamp = { .mode = change->mode, .ino = UINT64_MAX, .ctime.tv_sec = 1 };

	if (S_ISDIR(change->mode) && S_ISDIR(change->host.mode))
		stamp = change->host;
	stamp.taken = captor->now;
	return stamp;
}

static bool is_folder(const struct store_entry *entry)
{
	return entry && entry->node && S_ISDIR(entry->node->attr.mode);
}

/* Adds a folder that shows the host's at `path`. */
static int add_folder(struct captor *captor, struct store_node *parent, const char *path,
		      struct store_stamp origin, struct store_stamp covers)
{
	struct store *store = captor->into->store;
	struct store_attr attr = {
		.mode = origin.mode,
		.uid = STORE_BOX_USER,
		.gid = STORE_BOX_USER,
		.mtime = origin.mtime,
		.ctime = origin.ctime,
		.scaffold = true,
	};
	int error = store_prepare(store, STORE_GROW);

	if (error || strlen(path) >= PATH_MAX || !store_fits(parent, NULL))
		return error ?: -ENAMETOOLONG;

	struct store_node *node = store_create(store, &attr, NULL);

	origin.taken = captor->now;
	store_set_origin(store, node, path, &origin);
	store_set(store, parent, strrchr(path, '/') + 1, node, &covers);
	store_release(store, node);
	return 0;
}

/* Finds or adds the folder that holds the absolute `path`. */
static int reach(struct captor *captor, const char *path, struct store_node **folder)
{
	struct store_stamp made_up = { .mode = S_IFDIR | 0755, .taken = captor->now };

	*folder = store_root(captor->into->store);
	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		scoped_free char *step = string_format("%.*s", (int)(end - path), path);
		const char *name = strrchr(step, '/') + 1;
		int error = store_find(captor->into->store, *folder, name)
				    ? 0
				    : add_folder(captor, *folder, step, made_up, made_up);
		struct store_entry *entry = store_find(captor->into->store, *folder, name);

		if (error || !is_folder(entry))
			return error ?: -EUCLEAN;
		*folder = entry->node;
	}
	return 0;
}

/* A folder follows the host's mode for as long as it has that of its origin's stamp. */
static int pin_folder(struct captor *captor, const struct change *change, struct store_entry *entry)
{
	struct store *store = captor->into->store;
	struct store_node *node = entry->node;
	int error = store_prepare(store, STORE_GROW);

	if (error || !node->origin)
		return error;

	scoped_free char *path = string_copy(node->origin->path);
	struct store_stamp stamp = node->origin->stamp;

	if (node->attr.scaffold || node->attr.mode == stamp.mode)
		node->attr.mode = change->host.mode;
	node->attr.scaffold = false;
	stamp.mode = node->attr.mode ^ S_IWUSR;
	store_set_origin(store, node, path, &stamp);
	store_touch(store, node);
	if (!S_ISDIR(change->mode)) {
		stamp = expected(captor, change);
		store_set(store, entry->folder, strrchr(path, '/') + 1, node, &stamp);
	}
	return 0;
}

static int fill(struct captor *captor, const struct change *change, struct store_node *node)
{
	scoped_fd int fd = captor->into->unscreened
				   ? beneath_open(&captor->changes->workspace, change->path)
				   : screen_open_for_box(captor->changes, change);

	return fd < 0 ? fd : store_copy_in(captor->into->store, node, fd, NULL, change->host.size);
}

/* Gives a held copy of the host's file. */
static int copy(struct captor *captor, const struct change *change, struct store_node **node)
{
	struct store *store = captor->into->store;
	scoped_text struct text target = { 0 };
	struct stat file;
	int error = beneath_stat(&captor->changes->workspace, change->path, &file);

	if (!error && S_ISLNK(file.st_mode))
		error = beneath_read_link(&captor->changes->workspace, change->path, &target);
	if (error || file.st_mode != change->host.mode)
		return error ?: -ESTALE;

	scoped_free char *identity = string_format("%lx %lx", file.st_dev, file.st_ino);
	struct store_attr attr = settle_attr_of(&file);

	*node = table_get(&captor->linked, identity);
	if (*node) {
		store_hold(*node);
		return 0;
	}
	*node = store_create(store, &attr, target.bytes);
	if (!S_ISREG(file.st_mode))
		return 0;
	if (file.st_nlink > 1)
		table_row(&captor->linked, identity)->value = *node;
	/* Only a node that has an origin can be filled. */
	store_set_origin(store, *node, "/", &change->host);
	error = fill(captor, change, *node);
	if (!error)
		store_set_origin(store, *node, NULL, NULL);
	return error;
}

static int save_file(struct captor *captor, const struct change *change, struct store_node *folder)
{
	struct store *store = captor->into->store;
	struct store_stamp covers = expected(captor, change);
	struct store_node *node = NULL;
	int error = store_prepare(store, STORE_GROW);

	if (!error && change->host.mode)
		error = copy(captor, change, &node);
	error = error ?: store_prepare(store, STORE_GROW);
	if (!error)
		store_set(store, folder, change->name, node, &covers);
	if (node)
		store_release(store, node);
	return error;
}

static int save(struct captor *captor, const struct change *change, struct store_node *folder,
		const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	struct store_entry *entry = store_find(captor->into->store, folder, name);

	if (S_ISDIR(change->host.mode)) {
		/* One that is read-only is made writable for a while. */
		bool disturbed = change->differs || (change->host.mode & S_IRWXU) != S_IRWXU;
		int error = entry ? 0
				  : add_folder(captor, folder, path, change->host,
					       expected(captor, change));

		entry = store_find(captor->into->store, folder, name);
		return !error && disturbed && is_folder(entry) ? pin_folder(captor, change, entry)
							       : error;
	}
	if (!entry || (captor->rule == RENEW_FILES && change->host.mode && !is_folder(entry)))
		return save_file(captor, change, folder);
	if (entry->node && entry->node->content == STORE_LOWER && S_ISREG(change->host.mode))
		return fill(captor, change, entry->node);
	return 0;
}

/* `folder` is NULL where the other store has no folder, since `seen`, to hold `change`. */
static int capture_change(struct captor *captor, const struct change *change,
			  struct store_node *folder, struct timespec seen)
{
	if (!change_is_due(change))
		return 0;
	captor->current = change;
	progress_step();

	scoped_free char *path = box_host_path(captor->changes->box, change->path);
	bool is_top = !change->parent || (!change->parent->parent && change->in_git);
	int error = is_top ? reach(captor, path, &folder) : 0;

	if (!error && folder)
		error = save(captor, change, folder, path);
	if (error)
		return error;

	struct store_entry *entry =
		folder ? store_find(captor->into->store, folder, strrchr(path, '/') + 1) : NULL;
	struct store_node *inner = entry && is_folder(entry) ? entry->node : NULL;

	if (entry)
		seen = entry->covers.taken;
	if (change->differs)
		bases_expect(captor->into->bases, captor->changes, change, seen);
	change_for_each(child, change)
		error = error ?: capture_change(captor, child, inner, seen);
	return error;
}

int capture(struct changes *changes, struct changes *into, enum capture_rule rule,
	    const struct change **failed)
{
	struct captor captor = {
		.changes = changes,
		.into = into,
		.rule = rule,
		.now = nanos_to_timespec(clock_now(CLOCK_REALTIME)),
		.current = changes->root,
	};

	progress_begin("saving", change_count(changes->root, false));

	int error = capture_change(&captor, changes->root, NULL, captor.now);

	progress_end();
	table_free(&captor.linked);
	*failed = captor.current;
	return error ?: bases_save(into->bases) ?: store_sync_all(into->store);
}
