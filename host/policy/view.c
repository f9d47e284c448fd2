#include "host/policy/view.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"

#define LINKS_MAX 40

static void entry_free(struct view_entry *entry)
{
	free(entry->path);
	free(entry->text);
	close_scoped(&entry->fd);
}

/* Takes over what `entry` owns. */
static void put(struct view *view, struct view_entry entry)
{
	for (size_t i = 0; i < view->count; i++) {
		if (!strcmp(view->entries[i].path, entry.path)) {
			entry_free(&view->entries[i]);
			view->entries[i] = entry;
			return;
		}
	}
	if (view->count == view->capacity) {
		view->capacity = max(2 * view->capacity, 8UL);
		view->entries = alloc_array(view->entries, view->capacity, sizeof(entry));
	}
	view->entries[view->count++] = entry;
}

void view_drop(struct view *view, size_t index)
{
	entry_free(&view->entries[index]);
	view->entries[index] = view->entries[--view->count];
}

static struct view_entry new_entry(enum view_kind kind, const char *path, unsigned flags)
{
	return (struct view_entry){
		.kind = kind, .flags = flags, .path = string_copy(path), .fd = -1
	};
}

void view_graft(struct view *view, const char *path, int fd, unsigned flags)
{
	struct view_entry entry = new_entry(VIEW_GRAFT, path, flags);

	entry.fd = fd;
	put(view, entry);
}

void view_folder(struct view *view, const char *path, mode_t mode, unsigned flags)
{
	struct view_entry entry = new_entry(VIEW_FOLDER, path, flags);

	entry.mode = mode;
	put(view, entry);
}

void view_link(struct view *view, const char *path, const char *target)
{
	struct view_entry entry = new_entry(VIEW_LINK, path, 0);

	entry.mode = 0777;
	entry.text = string_copy(target);
	put(view, entry);
}

void view_file(struct view *view, const char *path, const char *text, unsigned flags)
{
	struct view_entry entry = new_entry(VIEW_FILE, path, flags);

	entry.mode = 0644;
	entry.text = string_copy(text);
	put(view, entry);
}

void view_clear(struct view *view, const char *path)
{
	for (size_t i = view->count; i--;) {
		if (path_within(view->entries[i].path, path))
			view_drop(view, i);
	}
}

void view_put_hidden(struct view *view, const char *path)
{
	put(view, new_entry(VIEW_HIDDEN, path, 0));
}

void view_hide(struct view *view, const char *path)
{
	view_clear(view, path);
	if (view_shows(view, path))
		view_put_hidden(view, path);
}

void view_merge(struct view *view, struct view *other)
{
	for (size_t i = 0; i < other->count; i++)
		put(view, other->entries[i]);
	other->count = 0;
}

void view_free(struct view *view)
{
	while (view->count)
		view_drop(view, view->count - 1);
	free(view->entries);
	*view = (struct view){ 0 };
}

const struct view_entry *view_cover(const struct view *view, const char *path)
{
	const struct view_entry *deepest = NULL;

	for (size_t i = 0; i < view->count; i++) {
		const struct view_entry *entry = &view->entries[i];

		if (path_within(path, entry->path) &&
		    (!deepest || strlen(entry->path) > strlen(deepest->path)))
			deepest = entry;
	}
	return deepest;
}

bool view_shows(const struct view *view, const char *path)
{
	const struct view_entry *cover = view_cover(view, path);

	return cover && cover->kind == VIEW_GRAFT;
}

bool view_has_under(const struct view *view, const char *path)
{
	for (size_t i = 0; i < view->count; i++) {
		const struct view_entry *entry = &view->entries[i];

		if ((entry->kind == VIEW_GRAFT || entry->kind == VIEW_LINK) &&
		    path_within(entry->path, path))
			return true;
	}
	return false;
}

static bool adds_nothing(const struct view *view, const struct view_entry *entry)
{
	scoped_free char *parent = path_parent(entry->path);
	const struct view_entry *above = view_cover(view, parent);

	if (!above || above->kind != VIEW_GRAFT)
		return false;
	return entry->kind == VIEW_LINK ||
	       (entry->kind == VIEW_GRAFT && entry->flags == above->flags);
}

static void add_own_parents(struct view *view, const char *path)
{
	scoped_free char *parent = path_parent(path);
	const struct view_entry *above = view_cover(view, parent);

	if (!above || above->kind != VIEW_FOLDER ||
	    !(above->flags & VIEW_OWNED || above->mode & S_ISVTX))
		return;
	for (size_t known = strlen(above->path); strlen(parent) > known;) {
		view_folder(view, parent, 0755, VIEW_OWNED);
		*strrchr(parent, '/') = '\0';
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct view_entry *)a)->path, ((const struct view_entry *)b)->path);
}

void view_sort(struct view *view)
{
	if (view->count)
		qsort(view->entries, view->count, sizeof(*view->entries), compare_paths);
}

void view_finish(struct view *view)
{
	for (size_t i = view->count; i--;) {
		if (adds_nothing(view, &view->entries[i]))
			view_drop(view, i);
	}
	for (size_t i = 0, count = view->count; i < count; i++)
		add_own_parents(view, view->entries[i].path);
	view_sort(view);
}

static void replace(char **string, char *with)
{
	free(*string);
	*string = with;
}

char *view_resolve(struct view *links, const char *path, const char *fence)
{
	scoped_free char *done = string_copy("/");
	scoped_free char *to_do = string_copy(path);
	char target[PATH_MAX];
	int links_left = LINKS_MAX;

	for (char *rest = to_do, *name; (name = strsep(&rest, "/"));) {
		if (!*name || !strcmp(name, "."))
			continue;
		if (!strcmp(name, "..")) {
			replace(&done, path_parent(done));
			continue;
		}

		scoped_free char *next = path_join(done, name);

		if (fence && path_within(next, fence)) {
			errno = EXDEV;
			return NULL;
		}

		ssize_t length = readlink(next, target, sizeof(target) - 1);

		if (length < 0 && errno != EINVAL)
			return NULL;
		if (length < 0) {
			replace(&done, take(next));
			continue;
		}
		if (!links_left--) {
			errno = ELOOP;
			return NULL;
		}
		target[length] = '\0';
		view_link(links, next, target);
		replace(&to_do, string_format("%s/%s", target, rest ?: ""));
		rest = to_do;
		if (target[0] == '/')
			replace(&done, string_copy("/"));
	}
	return take(done);
}

int view_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}
