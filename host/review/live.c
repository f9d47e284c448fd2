/* host/review/live.c - applies a running box's changes, a batch at a time.
 *
 * Each batch becomes a small store, which is compared, judged and written as any other. Nothing is
 * synced and nothing leaves the box's own store, so a round may be cut short anywhere. Nothing is
 * said either, as the command has the terminal: the apply at the end names all that stayed. */
#include "host/review/live.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/message.h"
#include "host/cli/report.h"
#include "host/review/commands.h"
#include "host/review/own_writes.h"
#include "host/review/repository.h"
#include "host/review/write.h"

#define MAX_WRITE_FAILURES 16
#define LOCK_TRIES	   100
#define LOCK_PAUSE	   (20 * MILLISECOND)

struct follower {
	const struct box *box;
	const struct names *trusted;
	struct own_writes own_writes;
};

/* They never reach the host. The apply at the end of the run drops them. */
static void leave_out_git_caches(struct change *root)
{
	for (struct change *at = root; at; at = change_next(at, at->differs_below))
		at->left_out |= at->differs && at->mode && repository_is_cache(at);
}

/* One file that cannot be written does not keep the others back. */
static void write_all(struct changes *changes)
{
	struct change *failed;

	for (int i = 0; i < MAX_WRITE_FAILURES && write_changes(changes, &failed) && failed; i++) {
		/* A repository must not get a ref without its objects. */
		while (failed->in_git && failed->parent->in_git)
			failed = failed->parent;
		failed->problem = "it cannot be written";
	}
}

static bool lock_workspace(int fd)
{
	for (int i = 0; flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; i++) {
		if (i == LOCK_TRIES)
			return false;
		usleep(LOCK_PAUSE / MICROSECOND);
	}
	return true;
}

/* Whether `now` is still the file that was found equal, or was written. Writing sets the time. */
static bool still_the_same(const struct change *change, const struct store_stamp *now)
{
	if ((now->mode ^ change->mode) & S_IFMT)
		return false;
	if (!now->mode || S_ISDIR(now->mode) || store_stamp_equal(now, &change->host))
		return true;
	return !time_after(now->mtime, change->mtime) &&
	       !((now->mode ^ change->mode) & APPLIED_BITS) &&
	       (!S_ISREG(now->mode) || now->size == change->size);
}

static struct batch_result result_of(struct follower *follower, struct changes *changes,
				     const char *path)
{
	const struct change *change = change_find(changes->root, path);
	struct batch_result result = { .verdict = BATCH_STAYED };
	struct stat now;

	if (!change || change->ignored)
		return result;
	if (change->differs || change->problem || beneath_stat(&changes->workspace, path, &now)) {
		/* Git's files are judged together. */
		result.verdict = change->in_git ? BATCH_AGAIN : BATCH_STAYED;
		return result;
	}
	result.verdict = BATCH_APPLIED;
	result.host = store_stamp_of(&now, nanos_to_timespec(clock_now(CLOCK_REALTIME)));
	if (still_the_same(change, &result.host))
		own_writes_add(&follower->own_writes, path, &result.host);
	else
		result.host = STAMP_OUTDATED;
	return result;
}

static int apply_batch(struct follower *follower, const struct box *scratch,
		       const struct text *batch, struct text *results)
{
	struct box box = *follower->box;
	scoped(names_free) struct names paths = { 0 };
	scoped(changes_close) struct changes changes;

	box.store_fd = scratch->store_fd;
	box.store_path = scratch->store_path;

	int error = changes_open_other(&changes, &box, box.store_fd);

	error = error ?: batch_unpack(follower->box, batch, changes.store, &paths);
	error = error ?: store_flush(changes.store) ?: changes_scan(&changes);
	if (error || changes.unread || !lock_workspace(changes.workspace.root_fd))
		return error;
	own_writes_excuse(&follower->own_writes, changes.root);
	apply_decide(&changes, follower->trusted);
	leave_out_git_caches(changes.root);
	own_writes_begin(&follower->own_writes, &changes);
	write_all(&changes);
	own_writes_end(&follower->own_writes);
	for (size_t i = 0; i < paths.count; i++) {
		struct batch_result result = result_of(follower, &changes, paths.names[i]);

		text_add(results, &result, sizeof(result));
	}
	return 0;
}

static int read_batch(int fd, struct text *batch)
{
	char chunk[64 * KIB];
	struct stat file;

	if (fstat(fd, &file) || !S_ISREG(file.st_mode))
		return -EPROTO;
	for (ssize_t got; (got = pread(fd, chunk, sizeof(chunk), (off_t)batch->length));) {
		if (got < 0 || batch->length > BATCH_MAX_BYTES)
			return -EPROTO;
		text_add(batch, chunk, got);
	}
	return 0;
}

/* Items without a result have stayed. */
static int serve_round(struct follower *follower, int channel)
{
	scoped_text struct text batch = { 0 }, results = { 0 };
	scoped_fd int fd = -1;
	struct message message;
	int error = message_receive(channel, &message, &fd, true) ?: read_batch(fd, &batch);

	if (error || message.type != MESSAGE_BATCH)
		return error ?: -EPROTO;

	struct box *scratch = box_open_throwaway(NULL);

	error = apply_batch(follower, scratch, &batch, &results);
	box_remove(scratch);
	box_free(scratch);
	if (error == -EPROTO)
		return error;

	scoped_fd int answer = memfd_create("results", MFD_CLOEXEC);

	if (answer < 0 || write(answer, text_string(&results), results.length) < 0)
		return -errno;
	return message_send(channel, (struct message){ .type = MESSAGE_BATCH_DONE }, answer);
}

int live_follow(const struct box *box, const struct names *trusted, int channel)
{
	struct follower follower = { .box = box, .trusted = trusted };
	int error;

	while (!(error = serve_round(&follower, channel)))
		;
	own_writes_free(&follower.own_writes);
	if (error == -EPIPE)
		return 0;
	notice("cannot follow the box: %s",
	       error == -EPROTO ? "its sentry sent a malformed message" : strerror(-error));
	return EXIT_TURRET;
}
