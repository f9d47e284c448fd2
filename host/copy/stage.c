/* The host is only looked at here. What it has is noted, so that a later change to it is a conflict. */
#include "host/copy/stage.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/review/progress.h"
#include "store/store.h"

#define ITEMS_MAX 2000000

static int fail(struct staging *staging, const char *problem)
{
	staging->problem = problem;
	return -ECANCELED;
}

static int store_result(struct staging *staging, long result)
{
	return result < 0 ? fail(staging, store_strerror((int)result)) : 0;
}

/* Without a time, so that all that any run has hidden counts. */
static struct store_stamp host_stamp(const struct staging *staging)
{
	struct stat file;

	if (lstat(staging->path.bytes, &file))
		return (struct store_stamp){ 0 };
	return store_stamp_of(&file, (struct timespec){ 0 });
}

/* Gives a new node the last name of the path. A folder of the host's keeps its mode and content. */
static int add_node(struct staging *staging, struct store_node *folder, struct store_attr attr,
		    const char *target, struct store_node **node)
{
	const struct store_stamp host = host_stamp(staging);
	const char *name = strrchr(staging->path.bytes, '/') + 1;

	if (store_find(staging->store, folder, name))
		return -EPROTO;
	if (staging->path.length >= PATH_MAX || !store_fits(folder, NULL))
		return fail(staging, strerror(ENAMETOOLONG));
	if (++staging->items > ITEMS_MAX)
		return fail(staging, "there are too many files; copy a part at a time");
	if (host.mode && S_ISDIR(host.mode) != S_ISDIR(attr.mode))
		return fail(staging,
			    S_ISDIR(host.mode)
				    ? "it is a folder, which a file cannot replace"
				    : "it is a file or a link, which a folder cannot replace");
	if (store_result(staging, store_prepare(staging->store, STORE_GROW)))
		return -ECANCELED;
	attr.uid = attr.gid = STORE_BOX_USER;
	attr.ctime = nanos_to_timespec(clock_now(CLOCK_REALTIME));
	attr.scaffold = S_ISDIR(host.mode);
	*node = store_create(staging->store, &attr, target);
	if (S_ISDIR(attr.mode))
		store_set_origin(staging->store, *node, staging->path.bytes,
				 host.mode ? &host : &(struct store_stamp){ .mode = S_IFDIR });
	store_set(staging->store, folder, name, *node, &host);
	store_release(staging->store, *node);
	return 0;
}

static int write_data(struct staging *staging, struct store_node *node)
{
	const struct parcel_reader *parcel = staging->parcel;

	for (size_t done = 0; done < parcel->item.length;) {
		const ssize_t written =
			store_write(staging->store, node, parcel->bytes + done,
				    parcel->item.length - done, parcel->item.number + (off_t)done);

		if (written < 0)
			return store_result(staging, written);
		done += written;
	}
	return 0;
}

static int fill(struct staging *staging, struct store_node *node)
{
	const struct parcel_item *item = &staging->parcel->item;
	int error;

	while (!(error = parcel_next(staging->parcel)) && item->kind == PARCEL_DATA &&
	       !(error = write_data(staging, node)))
		;
	if (error || item->kind != PARCEL_END)
		return error ?: -EPROTO;
	return store_result(staging, store_truncate(staging->store, node, item->number));
}

static int add_tree(struct staging *staging, struct store_node *folder);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by PATH_MAX */
static int add_children(struct staging *staging, struct store_node *folder)
{
	struct parcel_reader *parcel = staging->parcel;
	int error;

	while (!(error = parcel_next(parcel)) && parcel->item.kind != PARCEL_END) {
		text_printf(&staging->path, "/%s", parcel->bytes);
		error = add_tree(staging, folder);
		if (error)
			break;
		path_cut_last(&staging->path);
	}
	return error;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_tree(struct staging *staging, struct store_node *folder)
{
	const struct parcel_item *item = &staging->parcel->item;
	struct store_attr attr = { .mode = item->mode, .mtime = item->mtime };
	struct store_node *node = NULL;

	progress_step();
	switch (item->kind) {
	case PARCEL_FILE:
		attr.mode |= S_IFREG;
		return add_node(staging, folder, attr, NULL, &node) ?: fill(staging, node);
	case PARCEL_FOLDER:
		attr.mode |= S_IFDIR;
		return add_node(staging, folder, attr, NULL, &node) ?: add_children(staging, node);
	case PARCEL_LINK:
		attr.mode = S_IFLNK | ACCESSPERMS;
		return add_node(staging, folder, attr, parcel_target(staging->parcel), &node);
	case PARCEL_SKIPPED:
		names_add(staging->skipped, staging->path.bytes);
		return ++staging->items > ITEMS_MAX ? -EPROTO : 0;
	default:
		return -EPROTO;
	}
}

int stage_tree(struct staging *staging, const char *path)
{
	const struct store_attr on_the_way = { .mode = S_IFDIR | 0755 };
	struct store_node *folder = store_root(staging->store);
	scoped_free char *copy = string_copy(path + 1);

	for (char *rest = copy;;) {
		text_printf(&staging->path, "/%s", strsep(&rest, "/"));
		if (!rest)
			return add_tree(staging, folder);

		const int error = add_node(staging, folder, on_the_way, NULL, &folder);

		if (error)
			return error;
	}
}
