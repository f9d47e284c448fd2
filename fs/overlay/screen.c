/* fs/overlay/screen.c - keeping secrets out of the view; base/screen/screen.h tells what they are.
 * There are two gates: a hidden file has no name here, and a masked one has no descriptor but that
 * of a masked copy. Links, renames, mappings and /proc all lie above them.
 * Host syscalls: sendmsg, and those of base/screen/. */
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "fs/audit.h"
#include "fs/overlay/lower.h"

#define SCREENED (VIEW_WORKSPACE | VIEW_SCREENED)

/* Tells the host side of each secret in the workspace once, for its line after the run. */
static void screen_report(struct lower_layer *layer, const char *path, unsigned flags)
{
	uint64_t hash = hash_bytes(path, strlen(path), 0);
	struct text text = { (char *)path, strlen(path), 0 };

	if (!(flags & VIEW_WORKSPACE) || layer->reported.count > SECRETS_MET_MAX ||
	    map_match(&layer->reported, NULL, hash))
		return;
	map_insert(&layer->reported, alloc(struct map_link), hash);

	scoped_fd int fd = mask_memfd(&text, (off_t)text.length);

	if (fd >= 0)
		message_send(layer->boot->channel_fd,
			     (struct message){ .type = MESSAGE_SECRET_MET }, fd);
}

static bool is_screened(const struct lower_layer *layer, unsigned flags)
{
	return flags & SCREENED || (flags & VIEW_OWNED && layer->screen.rules[0]);
}

bool lower_minds(const struct lower *folder, const char *name)
{
	return is_screened(folder->layer, folder->flags) &&
	       screen_minds(&folder->layer->screen, name);
}

enum screening lower_screen_name(struct lower *folder, const char *name, const struct stat *status)
{
	if (!lower_minds(folder, name))
		return SCREEN_SHOWN;

	scoped_free char *above = lower_path(folder);
	scoped_free char *path = string_format("%s/%s", above, name);
	struct suspect file = { path, status, lower_fd(folder), !(folder->flags & SCREENED) };
	enum screening verdict = screen_lookup(&folder->layer->screen, &file);

	if (verdict == SCREEN_HIDDEN)
		audit_learn_hidden(path);
	if (verdict != SCREEN_SHOWN)
		screen_report(folder->layer, path, folder->flags);
	return verdict;
}

int lower_screen_content(struct lower *lower, int fd, bool ahead)
{
	lower->is_copy = false;
	if (!is_screened(lower->layer, lower->flags))
		return fd;

	scoped_free char *path = lower_path(lower);
	struct suspect file = { path, &lower->stat, -1, !(lower->flags & SCREENED) };
	enum mask mask = screen_open(&lower->layer->screen, &file, fd);
	bool changed = false;

	if (mask == MASK_NONE)
		return fd;
	if (ahead) {
		close(fd);
		return -EAGAIN;
	}

	/* A copy even if it has no secret now: the host may add one while it is open. */
	int copy = lower_restat(lower, fd) ?: mask_open(mask, fd, lower->stat.st_size, &changed);

	close(fd);
	lower->is_copy = copy >= 0;
	lower->map_id = 0;
	if (copy < 0 || !changed)
		return copy;
	screen_report(lower->layer, path, lower->flags);
	/* It passed for plain when it was opened, and its reader is not known here. */
	if (!lower->masked)
		trail_attempt(0, TRAIL_MASKED, path);
	return copy;
}

void lower_audit_open(struct task *t, const struct lower *lower)
{
	scoped_free char *path = trail && lower->masked ? lower_path(lower) : NULL;

	if (path)
		trail_attempt(task_pid(t), TRAIL_MASKED, path);
}
