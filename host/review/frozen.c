#include "host/review/frozen.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/review/words.h"
#include "host/session/client.h"

#define FIELDS_MAX_BYTES MIB

static int hold(const struct box *box, int (*freeze)(int session))
{
	scoped_fd int session = box->name ? session_connect(box->name) : -ESRCH;
	int error = session < 0 ? session : freeze(session);

	if (error && error != -ESRCH)
		session_die(box->name, error);
	return error ? -1 : take_fd(&session);
}

int frozen_hold(const struct box *box)
{
	return hold(box, session_freeze);
}

static int copy_file(int from_folder, int to_folder, const char *name)
{
	scoped_fd int from =
		openat(from_folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	scoped_fd int to = openat(to_folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t copied = from < 0 || to < 0 ? -1 : 1;

	while (copied > 0)
		copied = sendfile(to, from, NULL, GIB);
	return copied ? -errno : 0;
}

/* An apply adds to the journal. Of the other files it only makes new ones, and removes names. */
static int copy_store(int from, int to)
{
	DIR *folder = fdopendir(openat(from, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	int error = folder ? 0 : -errno;

	for (const struct dirent *entry; folder && !error && (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (name[0] != '.' && (!strncmp(name, "journal", strlen("journal")) ||
				       linkat(from, name, to, name, 0)))
			error = copy_file(from, to, name);
	}
	if (folder)
		closedir(folder);
	return error;
}

void frozen_lock(struct frozen_copy *copy, struct box *box)
{
	*copy = (struct frozen_copy){ .session = -1 };
	while (copy->session < 0) {
		if (box_lock_unless_running(box))
			return;
		copy->session = hold(box, session_freeze_for_apply);
	}
	copy->scratch = box_open_throwaway(NULL);

	const int error = copy_store(box->store_fd, copy->scratch->store_fd);

	if (error)
		die("cannot copy the files of box %s: %s; nothing was applied", box->name,
		    strerror(-error));
	close(box->store_fd);
	box->store_fd = take_fd(&copy->scratch->store_fd);
}

static void send_applied(const struct frozen_copy *copy, const struct box *box, struct text *fields)
{
	scoped_packet struct session_packet packet = { SESSION_APPLIED, .body = *fields };
	const int error = session_ask(copy->session, &packet);

	*fields = (struct text){ 0 };
	if (error)
		session_die(box->name, error);
}

/* Writing gives a file the box's time, so a later one is the user's edit. */
static bool still_equal(const struct change *change, const struct store_stamp *now)
{
	if ((now->mode ^ change->mode) & S_IFMT)
		return false;
	return !S_ISREG(now->mode) || store_stamp_equal(now, &change->host) ||
	       (now->size == change->size && !time_after(now->mtime, change->mtime));
}

void frozen_tell_applied(const struct frozen_copy *copy, struct changes *changes)
{
	scoped_text struct text fields = { 0 };

	if (copy->session < 0)
		return;
	for (struct change *at = changes->root; (at = change_next(at, true));) {
		struct stat file;

		if (at->differs || at->problem || at->ignored ||
		    beneath_stat(&changes->workspace, at->path, &file))
			continue;

		const struct store_stamp now =
			store_stamp_of(&file, nanos_to_timespec(clock_now(CLOCK_REALTIME)));
		scoped_free char *path = box_host_path(changes->box, at->path);

		session_add_applied(&fields, path, still_equal(at, &now) ? &now : &STAMP_OUTDATED);
		if (fields.length >= FIELDS_MAX_BYTES)
			send_applied(copy, changes->box, &fields);
	}
	send_applied(copy, changes->box, &fields);
}

void frozen_release(struct frozen_copy *copy)
{
	close_scoped(&copy->session);
	if (copy->scratch)
		box_remove(copy->scratch);
	box_free(copy->scratch);
}
