/* host/lane/cache.c - see cache.h. The helper's working folder is the cache, and its descriptors
 * from 3 up are the files; it has nothing else of the user's. */
#include "host/lane/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/run/spawn.h"

#define FIRST_FILE_FD	3
#define FILE_MAX_BYTES	(2 * GIB)
#define FIRST_DELAY	(50 * MILLISECOND)
#define DELAY_DOUBLINGS 10U

static int open_folder(void)
{
	if (!cache_folder())
		return -1;

	scoped_free char *path = path_join(cache_folder(), "lane");
	scoped_fd int fd = folder_open_or_make(path);
	struct stat status;

	/* Entries are code that every box runs, so nobody else may be able to write them. */
	if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid() || (status.st_mode & 022))
		return -1;
	return take_fd(&fd);
}

void lane_cache_open(struct lane_cache *cache)
{
	*cache = (struct lane_cache){ .folder_fd = open_folder() };
}

/* Doubles with each batch, so that a sentry cannot keep the host starting helpers. */
static void postpone(struct lane_cache *cache)
{
	cache->due = monotonic_now() + (FIRST_DELAY << min(cache->batch_count, DELAY_DOUBLINGS));
}

static bool is_named_file_for_reading(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_nlink &&
	       (uint64_t)status.st_size <= FILE_MAX_BYTES &&
	       (fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH)) == O_RDONLY;
}

void lane_cache_request(struct lane_cache *cache, int fd)
{
	scoped_fd int file = fd;

	if (cache->folder_fd < 0 || cache->file_count == LANE_BATCH_FILES || file < FIRST_FILE_FD ||
	    !is_named_file_for_reading(file))
		return;
	if (!cache->file_count)
		postpone(cache);
	cache->files[cache->file_count++] = take_fd(&file);
}

static int compare_ints(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* In rising order, no descriptor is overwritten before it has been moved. */
static int arrange_descriptors(struct lane_cache *cache, posix_spawn_file_actions_t *actions)
{
	int err = posix_spawn_file_actions_addfchdir_np(actions, cache->folder_fd);
	int next = 0;

	qsort(cache->files, cache->file_count, sizeof(cache->files[0]), compare_ints);
	while (next < FIRST_FILE_FD)
		err |= posix_spawn_file_actions_addopen(actions, next++, "/dev/null", O_RDWR, 0);
	for (size_t i = 0; i < cache->file_count; i++)
		err |= posix_spawn_file_actions_adddup2(actions, cache->files[i], next++);
	return err | posix_spawn_file_actions_addclosefrom_np(actions, next);
}

static void start_batch(struct lane_cache *cache, const char *helper)
{
	char *argv[] = { "turret-rewrite", "--batch", NULL }, *no_environment[] = { NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	if (!helper || arrange_descriptors(cache, &actions) ||
	    helper_spawn(&cache->helper, helper, &actions, argv, no_environment))
		cache->helper = 0;
	posix_spawn_file_actions_destroy(&actions);

	while (cache->file_count)
		close(cache->files[--cache->file_count]);
	cache->batch_count++;
}

int lane_cache_timeout(const struct lane_cache *cache)
{
	if (!cache->file_count)
		return -1;
	return (int)((max(cache->due - monotonic_now(), 0) + MILLISECOND - 1) / MILLISECOND);
}

void lane_cache_tick(struct lane_cache *cache, const char *helper)
{
	if (lane_cache_timeout(cache))
		return;
	if (cache->helper && !waitpid(cache->helper, NULL, WNOHANG))
		postpone(cache);
	else
		start_batch(cache, helper);
}

void lane_cache_close(struct lane_cache *cache, const char *helper)
{
	if (cache->file_count)
		start_batch(cache, helper);
	if (cache->folder_fd >= 0)
		close(take_fd(&cache->folder_fd));
}
