#include "host/review/beneath.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"

void names_add(struct names *names, const char *name)
{
	if (names->count == names->capacity) {
		names->capacity = 2 * names->capacity + 8;
		names->names = alloc_array(names->names, names->capacity, sizeof(char *));
	}
	names->names[names->count++] = string_copy(name);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names)
{
	size_t kept = 0;

	if (names->count)
		qsort(names->names, names->count, sizeof(char *), compare_names);
	for (size_t i = 0; i < names->count; i++) {
		if (kept && !strcmp(names->names[kept - 1], names->names[i]))
			free(names->names[i]);
		else
			names->names[kept++] = names->names[i];
	}
	names->count = kept;
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->names[i]);
	free(names->names);
	*names = (struct names){ 0 };
}

bool name_is_one_of(const char *name, const char *const *list)
{
	while (*list && strcasecmp(name, *list) != 0)
		list++;
	return *list;
}

char *path_below(const char *folder, const char *name)
{
	return string_format("%s%s%s", folder, folder[0] ? "/" : "", name);
}

void path_cut_last(struct text *path)
{
	if (!path->length)
		return;

	const char *slash = strrchr(path->bytes, '/');

	path->length = slash ? slash - path->bytes : 0;
	path->bytes[path->length] = '\0';
}

int beneath_init(struct beneath *root, const char *folder)
{
	*root = (struct beneath){ .last_fd = -1 };
	root->root_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return root->root_fd < 0 ? -errno : 0;
}

int beneath_init_box(struct beneath *root, const struct box *box)
{
	int error = beneath_init(root, box->workspace);

	if (error || !box->git_folder)
		return error;
	root->git_fd = open(box->git_folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	root->has_git = root->git_fd >= 0;
	return root->has_git ? 0 : -errno;
}

int beneath_sync(const struct beneath *root)
{
	return syncfs(root->root_fd) || (root->has_git && syncfs(root->git_fd)) ? -errno : 0;
}

void beneath_forget(struct beneath *root)
{
	close_scoped(&root->last_fd);
	root->last_fd = -1;
	root->last_path.length = 0;
}

void beneath_free(struct beneath *root)
{
	beneath_forget(root);
	close_scoped(&root->root_fd);
	if (root->has_git)
		close(root->git_fd);
	text_free(&root->last_path);
}

int beneath_parent(struct beneath *root, const char *path, const char **name)
{
	struct text *last = &root->last_path; /* ends with a slash */
	const char *slash = strrchr(path, '/');

	if (root->has_git && !strcmp(path, ".git")) {
		*name = ".";
		return root->git_fd;
	}
	*name = slash ? slash + 1 : path[0] ? path : ".";
	if (strncmp(path, text_string(last), last->length))
		beneath_forget(root);
	for (const char *at = path + last->length;; at = path + last->length) {
		int folder = root->last_fd < 0 ? root->root_fd : root->last_fd;
		size_t length = strcspn(at, "/");

		if (!at[length])
			return folder;

		scoped_free char *step = string_format("%.*s", (int)length, at);
		bool git = root->has_git && at == path && !strcmp(step, ".git");
		int fd = openat(git ? root->git_fd : folder, git ? "." : step,
				O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (fd < 0)
			return -errno;
		close_scoped(&root->last_fd);
		root->last_fd = fd;
		text_add(last, at, length + 1);
	}
}

int beneath_stat(struct beneath *root, const char *path, struct stat *status)
{
	const char *name;
	int result = beneath_parent(root, path, &name);

	if (result >= 0)
		result = fstatat(result, name, status, AT_SYMLINK_NOFOLLOW) ? -errno : 0;
	if (result)
		*status = (struct stat){ 0 };
	return result == -ENOENT || result == -ENOTDIR ? 0 : result;
}

static int open_as(struct beneath *root, const char *path, int flags)
{
	const char *name;
	int folder = beneath_parent(root, path, &name);

	if (folder < 0)
		return folder;

	int fd = openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int beneath_open(struct beneath *root, const char *path)
{
	scoped_fd int fd = open_as(root, path, O_RDONLY);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) || !S_ISREG(status.st_mode)))
		return -EINVAL;
	return take_fd(&fd);
}

int beneath_read_link(struct beneath *root, const char *path, struct text *target)
{
	char bytes[PATH_MAX];
	const char *name;
	int folder = beneath_parent(root, path, &name);

	if (folder < 0)
		return folder;

	ssize_t length = readlinkat(folder, name, bytes, sizeof(bytes));

	if (length < 0)
		return -errno;
	text_add(target, bytes, length);
	return 0;
}

int beneath_each(struct beneath *root, const char *path,
		 void (*visit)(const char *name, mode_t type, void *arg), void *arg)
{
	scoped_fd int fd = open_as(root, path, O_RDONLY | O_DIRECTORY);

	if (fd < 0)
		return fd;

	DIR *folder = fdopendir(fd);

	if (!folder)
		return -errno;
	take_fd(&fd);
	for (struct dirent *entry; errno = 0, entry = readdir(folder);) {
		struct stat file = { .st_mode = DTTOIF(entry->d_type) };

		if (entry->d_type == DT_UNKNOWN)
			fstatat(dirfd(folder), entry->d_name, &file, AT_SYMLINK_NOFOLLOW);
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			visit(entry->d_name, file.st_mode & S_IFMT, arg);
	}

	int error = -errno;

	closedir(folder);
	return error;
}

static void add_name(const char *name, mode_t type, void *names)
{
	names_add(names, name);
}

int beneath_list(struct beneath *root, const char *path, struct names *names)
{
	return beneath_each(root, path, add_name, names);
}
