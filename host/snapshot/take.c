#include "host/snapshot/take.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/from.h"
#include "host/box/scratch.h"
#include "host/image/root.h"
#include "host/review/hooks.h"
#include "host/session/client.h"
#include "host/snapshot/failure.h"
#include "host/snapshot/snapshot.h"

int draft_take_store(struct frozen *draft, struct store *store)
{
	scoped_fd int fd = openat(draft->fd, "store", OPEN_OWN_FOLDER);

	if (fd < 0)
		return -errno;
	draft->info.files = 0;
	for (struct store_entry *entry = NULL; (entry = store_walk(store_root(store), entry));)
		draft->info.files += entry->node && !S_ISDIR(entry->node->attr.mode);
	return store_freeze(store, fd);
}

static int take_files(struct frozen *draft, const struct box *box)
{
	struct store_options options = { .base = box_from_open(box), .read_only = true };
	struct store *store;
	int error = store_open(box->store_fd, &options, &store);

	if (!error) {
		error = draft_take_store(draft, store);
		store_close(store);
	}
	box_from_close(&options.base);
	return error;
}

/* A note is replaced and never edited, so a link is as good as a copy. */
static int take_note(const struct frozen *draft, const struct box *box, const char *name)
{
	/* All of a throwaway box's folder is its sentry's to write. */
	scoped_free char *frozen = box->from.id ? frozen_path(box->from.id) : NULL;
	const char *folder = box->throwaway ? frozen : box->path;
	scoped_free char *path = folder ? path_join(folder, name) : NULL;

	return path && linkat(AT_FDCWD, path, draft->fd, name, 0) && errno != ENOENT ? -errno : 0;
}

/* A running box has not yet noted them for its latest changes. */
static void note_bases(const struct frozen *draft, const struct box *box)
{
	scoped_fd int store_fd = openat(draft->fd, "store", OPEN_OWN_FOLDER);
	struct box copy = *box;

	copy.path = draft->path;
	copy.store_fd = store_fd;
	copy.from = (struct box_from){ 0 };
	copy.throwaway = false;
	review_note_bases(&copy);
}

static char *copy_of(const char *string)
{
	return string ? string_copy(string) : NULL;
}

int draft_take_box(struct frozen *draft, const struct box *box)
{
	const char *home = home_folder();
	int error = take_files(draft, box) ?: take_note(draft, box, "bases");

	error = error ?: take_note(draft, box, ROOT_FILE);
	if (!error && box->rules.length)
		error = frozen_write_file(draft, "rules", &box->rules);
	if (error)
		return error;
	note_bases(draft, box);
	draft->info.box = copy_of(box->name);
	draft->info.workspace = copy_of(box->workspace);
	draft->info.home = copy_of(home && home[1] ? home : NULL);
	draft->info.system = box->throwaway ? NULL : root_kind_of(box);
	draft->info.taken = clock_now(CLOCK_REALTIME);
	return 0;
}

/* `session`, unless it is NULL, is closed as soon as the box may go on. */
static int take_as(const struct box *box, const char *name, int *session)
{
	scoped_frozen struct frozen draft = { 0 };
	int error = snapshot_check_new_name(name);

	if (error)
		return error;
	error = frozen_draft(&draft) ?: draft_take_box(&draft, box);
	if (session)
		close(take_fd(session));
	error = error ?: frozen_publish(&draft, SNAPSHOTS, name);
	if (!error || (error == -EEXIST && snapshot_check_new_name(name)))
		return error;
	return snapshot_fail(error, "cannot take a snapshot of the box: %s; the box is as it was",
			     snapshot_strerror(error));
}

int snapshot_take(const struct box *box, const char *name)
{
	return take_as(box, name, NULL);
}

/* Gives -ESRCH if the box has ended meanwhile. */
static int take_running(const char *box_name, const char *name)
{
	scoped_fd int session = session_connect(box_name);
	int error = session < 0 ? session : session_freeze(session);

	if (error)
		return snapshot_fail(error, "cannot hold box %s still: %s", box_name,
				     error == -ECANCELED ? session_refusal() : strerror(-error));

	/* Its notes may have changed while it was starting. */
	struct box *box = box_find(&(struct box_choice){ .name = box_name });

	error = take_as(box, name, &session);
	box_free(box);
	return error;
}

int snapshot_take_any(struct box *box, const char *name)
{
	int error = snapshot_check_new_name(name) ?: -ESRCH;

	while (error == -ESRCH) {
		/* The lock goes with this copy. */
		struct box *own = box_find(&(struct box_choice){ .name = box->name });

		error = box_lock_unless_running(own) ? snapshot_take(own, name)
						     : take_running(box->name, name);
		box_free(own);
	}
	return error;
}
