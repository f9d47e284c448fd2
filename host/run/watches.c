#include "host/run/watches.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"

#define EDITS \
	(IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_EXCL_UNLINK)
#define LEAST_USER_WATCHES 8192

/* The user's own editor needs watches too, so a box gets half. */
static size_t share_of_watches(void)
{
	scoped_text struct text text = { 0 };

	if (file_read_whole(AT_FDCWD, "/proc/sys/fs/inotify/max_user_watches", 64, &text))
		return LEAST_USER_WATCHES / 2;
	return strtoul(text_string(&text), NULL, 10) / 2;
}

static bool leads_into(const char *link, const char *workspace)
{
	char path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path) - 1);

	path[max(length, 0)] = '\0';
	return workspace && path_within(path, workspace);
}

static struct map_link *find(const struct watches *watches, int number)
{
	return map_match(&watches->numbers, NULL, hash_number(number));
}

int watches_add(struct watches *watches, const char *workspace, int folder_fd)
{
	scoped_free char *link = string_format("/proc/self/fd/%d", folder_fd);

	if (!leads_into(link, workspace))
		return 0;
	if (!watches->fd) {
		watches->fd = max(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), 0);
		watches->limit = share_of_watches();
	}
	if (!watches->fd || watches->numbers.count >= watches->limit) {
		watches->ran_out = true;
		return 0;
	}

	int number = inotify_add_watch(watches->fd, link, EDITS | IN_ONLYDIR);

	watches->ran_out |= number < 0 && errno == ENOSPC;
	if (number > 0 && !find(watches, number))
		map_insert(&watches->numbers, alloc(struct map_link), hash_number(number));
	return max(number, 0);
}

void watches_remove(struct watches *watches, int number)
{
	struct map_link *link = find(watches, number);

	if (!link)
		return;
	inotify_rm_watch(watches->fd, number);
	map_remove(&watches->numbers, link);
	free(link);
}

void watches_close(struct watches *watches)
{
	if (watches->ran_out)
		notice("programs in the box were not told of all edits on the host; raise "
		       "fs.inotify.max_user_watches and max_user_instances with sysctl");
	for (struct map_link *link = map_step(&watches->numbers, NULL), *next; link; link = next) {
		next = map_step(&watches->numbers, link);
		free(link);
	}
	map_destroy(&watches->numbers);
	if (watches->fd)
		close(watches->fd);
}
