#include "host/image/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/image/cache.h"
#include "host/review/beneath.h"

#define LINKS_MAX 40
#define PART_MAX  (256 * MIB)

#define scoped_beneath scoped(beneath_free)

static struct beneath top_of(const struct root *root)
{
	return (struct beneath){ .root_fd = fcntl(root->fd, F_DUPFD_CLOEXEC, 0), .last_fd = -1 };
}

/* `done` is relative, and ends with the link. What was left to do follows its target. */
static char *follow(struct beneath *top, struct text *done, const char *rest)
{
	scoped_text struct text target = { 0 };

	if (beneath_read_link(top, done->bytes, &target) || !target.length)
		return NULL;
	do
		path_cut_last(done);
	while (target.bytes[0] == '/' && done->length);
	return string_format("%s/%s", target.bytes, rest ?: "");
}

char *system_resolve(const struct root *root, const char *path, struct stat *status)
{
	scoped_beneath struct beneath top = top_of(root);
	scoped_text struct text done = { 0 };
	scoped_free char *to_do = string_copy(path);
	int links_left = LINKS_MAX;

	for (char *rest = to_do, *name; (name = strsep(&rest, "/"));) {
		if (!strcmp(name, ".."))
			path_cut_last(&done);
		if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
			continue;
		text_printf(&done, "%s%s", done.length ? "/" : "", name);
		if (beneath_stat(&top, done.bytes, status) || !status->st_mode)
			return NULL;
		if (!S_ISLNK(status->st_mode))
			continue;
		rest = links_left-- ? follow(&top, &done, rest) : NULL;
		if (!rest)
			return NULL;
		free(to_do);
		to_do = rest;
	}
	if (beneath_stat(&top, text_string(&done), status))
		return NULL;
	return path_join("/", text_string(&done));
}

int system_read(const struct root *root, const char *path, size_t limit, struct text *content)
{
	struct stat status;
	scoped_free char *found = system_resolve(root, path, &status);

	if (!found || !S_ISREG(status.st_mode))
		return -ENOENT;
	if ((size_t)status.st_size > limit)
		return -EFBIG;

	scoped_beneath struct beneath top = top_of(root);
	scoped_fd int fd = beneath_open(&top, found + 1);
	scoped_free char *bytes = alloc_bytes(status.st_size + 1);

	if (fd < 0)
		return fd;

	ssize_t length = read(fd, bytes, status.st_size);

	if (length < 0)
		return -errno;
	text_add(content, bytes, length);
	return 0;
}

bool system_has(const struct root *root, const char *path)
{
	scoped_beneath struct beneath top = top_of(root);
	struct stat status;

	return !beneath_stat(&top, path + 1, &status) && status.st_mode;
}

static void read_part(const struct root *root, const char *name, struct text *content)
{
	scoped_free char *path = image_path(root->image, name);
	int error = file_read_whole(AT_FDCWD, path, PART_MAX, content);

	if (error)
		die("cannot read %s: %s; remove its folder, and the image is unpacked again",
		    shown(path), strerror(-error));
}

void system_set_variables(const struct root *root, struct environment *env)
{
	scoped_text struct text all = { 0 };

	if (root->image)
		read_part(root, "env", &all);
	for (size_t at = 0; at < all.length; at += strlen(all.bytes + at) + 1) {
		/* A bare name would pass on the user's own variable. */
		if (all.bytes[at] != '=' && strchr(all.bytes + at, '='))
			environment_add_option(env, all.bytes + at);
	}
}

void system_graft(const struct root *root, struct view *view, struct boot *boot)
{
	struct text owners = { 0 };

	/* The links on the way to a --ro path are the host's, and give way. */
	for (size_t i = view->count; i--;) {
		if (view->entries[i].kind == VIEW_LINK && system_has(root, view->entries[i].path))
			view_drop(view, i);
	}
	view_graft(view, "/", root->fd, VIEW_ROOT);
	view_sort(view);
	if (root->image)
		read_part(root, "owners", &owners);
	boot->owners = (struct root_owner *)owners.bytes;
	boot->owner_count = owners.length / sizeof(struct root_owner);
}
