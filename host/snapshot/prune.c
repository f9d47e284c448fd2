/* host/snapshot/prune.c - removing names, and the frozen files that nothing needs any more.
 * Whoever is about to name frozen files holds their lock, so what is unnamed under the exclusive
 * lock stays so. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/from.h"
#include "host/box/scratch.h"
#include "host/snapshot/failure.h"
#include "host/snapshot/frozen.h"
#include "host/snapshot/snapshot.h"

/* No link is that old, so all of them count. */
#define ANY_TIME INT64_MIN

struct needs {
	struct names ids;
	bool unknown; /* a box stands on something, and does not say what */
};

static void needs_free(struct needs *needs)
{
	names_free(&needs->ids);
}

static bool used_since(const char *kind, const char *name, nanos time)
{
	scoped_free char *path = link_path(kind, name);
	struct stat link;

	return !lstat(path, &link) && timespec_to_nanos(link.st_mtim) > time;
}

static void add_links(struct needs *needs, const char *kind, nanos since)
{
	scoped(names_free) struct names names = { 0 };

	state_list(kind, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *id = link_target_id(kind, names.names[i]);

		if (id && used_since(kind, names.names[i], since))
			names_add(&needs->ids, id);
	}
}

static void find_needs(struct needs *needs, nanos setups_since)
{
	scoped_free struct box **boxes = box_list();

	for (struct box **box = boxes; *box; box++) {
		scoped_free char *note = path_join((*box)->path, FROM_FILE);

		if ((*box)->from.id)
			names_add(&needs->ids, (*box)->from.id);
		needs->unknown |= (*box)->damaged && !access(note, F_OK);
		box_free(*box);
	}
	add_links(needs, SNAPSHOTS, ANY_TIME);
	add_links(needs, SETUPS, setups_since);
}

static bool is_needed(const struct needs *needs, const char *id)
{
	for (size_t i = 0; i < needs->ids.count; i++) {
		if (!strcmp(needs->ids.names[i], id))
			return true;
	}
	return needs->unknown;
}

/* Returns the bytes freed. */
static uint64_t drop_unless_needed(const char *id)
{
	scoped_free char *path = frozen_path(id);
	scoped_fd int fd = open(path, OPEN_OWN_FOLDER);
	scoped(needs_free) struct needs needs = { 0 };

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB))
		return 0;
	find_needs(&needs, ANY_TIME);
	if (is_needed(&needs, id))
		return 0;

	const uint64_t bytes = frozen_bytes(path, true);
	scoped_free char *doomed = scratch_path();

	return rename(path, doomed) || tree_remove(AT_FDCWD, doomed) ? 0 : bytes;
}

int snapshot_remove(const char *name, uint64_t *freed)
{
	int error = snapshot_check_name(name);

	if (error)
		return error;

	scoped_free char *id = link_target_id(SNAPSHOTS, name);
	scoped_free char *path = link_path(SNAPSHOTS, name);

	error = unlink(path) ? -errno : 0;
	if (error == -ENOENT)
		return snapshot_fail(error,
				     "there is no snapshot %s; 'turret snapshot --list' lists them",
				     name);
	if (error)
		return snapshot_fail(error, "cannot remove snapshot %s: %s", name,
				     strerror(-error));

	const uint64_t bytes = id ? drop_unless_needed(id) : 0;

	if (freed)
		*freed += bytes;
	return 0;
}

static void forget_setups(nanos since)
{
	scoped(names_free) struct names names = { 0 };

	state_list(SETUPS, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = link_path(SETUPS, names.names[i]);

		if (!used_since(SETUPS, names.names[i], since))
			unlink(path);
	}
}

uint64_t snapshot_prune(nanos setup_age, bool dry_run)
{
	const nanos since = clock_now(CLOCK_REALTIME) - setup_age;
	scoped(names_free) struct names ids = { 0 };
	scoped(needs_free) struct needs needs = { 0 };
	uint64_t freed = 0;

	if (!dry_run)
		forget_setups(since);
	state_list("frozen", &ids);
	if (ids.count)
		find_needs(&needs, since);
	for (size_t i = 0; i < ids.count; i++) {
		scoped_free char *path = frozen_path(ids.names[i]);

		if (!is_needed(&needs, ids.names[i]))
			freed += dry_run ? frozen_bytes(path, true)
					 : drop_unless_needed(ids.names[i]);
	}
	return freed;
}
