#include "host/run/hidden.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/screen/screen.h"
#include "host/box/folders.h"
#include "host/cli/report.h"

#define NAMED_MAX 5
/* A top folder with more is not read to its end. */
#define ENTRIES_MAX 1000
#define BATCH_BYTES (2 * KIB)

static const struct view_entry *find_entry(const struct boot *boot, unsigned flags)
{
	for (size_t i = 0; i < boot->view_count; i++) {
		if ((boot->view[i].flags & (VIEW_WORKSPACE | VIEW_GIT)) == flags)
			return &boot->view[i];
	}
	return NULL;
}

static void add(struct hidden_files *files, const struct boot *boot, const char *path)
{
	const struct view_entry *workspace = find_entry(boot, VIEW_WORKSPACE);
	const char *known = files->paths.bytes;

	if (workspace && path_within(path, workspace->path) && path[strlen(workspace->path)])
		path += strlen(workspace->path) + 1;
	for (size_t i = 0; i < files->count; i++, known += strlen(known) + 1) {
		if (!strcmp(known, path))
			return;
	}
	if (files->count <= SECRETS_MET_MAX) {
		text_add(&files->paths, path, strlen(path) + 1);
		files->count++;
	}
}

void hidden_note(struct hidden_files *files, const struct boot *boot, int fd)
{
	char path[PATH_MAX] = "";

	/* Only a memfd has seals to ask about, and reading one never waits. */
	if (fcntl(fd, F_GET_SEALS) >= 0 && pread(fd, path, sizeof(path) - 1, 0) > 0)
		add(files, boot, path);
}

static bool hidden_by_rule(struct screen *screen, const struct suspect *file)
{
	struct screen outside_git = { .rules = screen->rules };

	return screen->rules && screen_lookup(&outside_git, file) == SCREEN_HIDDEN;
}

static void consider(struct hidden_files *files, const struct boot *boot, struct screen *screen,
		     const char *folder, int folder_fd, const char *name)
{
	struct stat status;

	if (!screen_minds(screen, name) || fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return;

	scoped_free char *path = path_join(folder, name);
	struct suspect file = { .path = path, .status = &status, .folder_fd = folder_fd };

	if (S_ISREG(status.st_mode) ? screen_examine(screen, &file, false) != MASK_NONE
				    : hidden_by_rule(screen, &file))
		add(files, boot, path);
}

/* The box is starting meanwhile, perhaps on this processor, so a long listing gives way to it. */
static void consider_top(struct hidden_files *files, const struct boot *boot, struct screen *screen,
			 int folder_fd)
{
	_Alignas(struct dirent64) char batch[BATCH_BYTES];
	const struct dirent64 *entry;
	ssize_t length;

	for (int seen = 0;
	     seen < ENTRIES_MAX && (length = getdents64(folder_fd, batch, sizeof(batch))) > 0;) {
		for (char *at = batch; at < batch + length; at += entry->d_reclen, seen++) {
			entry = (const struct dirent64 *)at;
			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				consider(files, boot, screen, screen->workspace, folder_fd,
					 entry->d_name);
		}
		if (boot->spread)
			sched_yield();
	}
}

void hidden_find(struct hidden_files *files, const struct boot *boot)
{
	const struct view_entry *top = find_entry(boot, VIEW_WORKSPACE);
	const struct view_entry *git = find_entry(boot, VIEW_WORKSPACE | VIEW_GIT);
	scoped_fd int top_fd = top ? open(top->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (top_fd < 0)
		return;

	struct screen screen = { .workspace = top->path,
				 .workspace_fd = top->fd,
				 .rules = boot->screen_rules };
	scoped_free char *git_path = git ? string_copy(git->path) : path_join(top->path, ".git");
	scoped_fd int git_fd = open(git_path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	consider_top(files, boot, &screen, top_fd);
	if (git_fd >= 0)
		consider(files, boot, &screen, git_path, git_fd, "config");
	screen_free(&screen);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void hidden_report(struct hidden_files *files)
{
	const char *paths[SECRETS_MET_MAX + 1], *path = files->paths.bytes;
	scoped_text struct text list = { 0 };

	for (size_t i = 0; i < files->count; i++, path += strlen(path) + 1)
		paths[i] = path;
	qsort(paths, files->count, sizeof(*paths), compare_paths);
	for (size_t i = 0; i < min(files->count, (size_t)NAMED_MAX); i++)
		text_printf(&list, "%s%s", i ? ", " : "", shown(paths[i]));
	if (files->count > NAMED_MAX)
		text_printf(&list, " and %s%zu more",
			    files->count > SECRETS_MET_MAX ? "at least " : "",
			    files->count - NAMED_MAX);
	if (files->count)
		notice("hidden or masked in the box: %s; --show PATH lets one in", list.bytes);
	text_free(&files->paths);
	files->count = 0;
}
