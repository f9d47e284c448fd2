/* The record is the struct itself, followed by what its pointers lead to, in one fixed order.
 * Both ends are of one build, and the reader trusts the writer. */
#include "base/boot.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"

static void put(struct text *out, const void *bytes, size_t length)
{
	static const char padding[sizeof(size_t)];

	text_add(out, &length, sizeof(length));
	text_add(out, bytes, length);
	text_add(out, padding, -length % sizeof(size_t));
}

static void *get(char **cursor)
{
	size_t length = *(size_t *)*cursor;
	char *bytes = *cursor + sizeof(length);

	*cursor = bytes + length + -length % sizeof(size_t);
	return length ? bytes : NULL;
}

static void put_string(struct text *out, const char *string)
{
	put(out, string, string ? strlen(string) + 1 : 0);
}

static void put_strings(struct text *out, char *const *strings)
{
	size_t count = 0;

	while (strings[count])
		count++;
	put(out, strings, (count + 1) * sizeof(char *));
	for (size_t i = 0; i < count; i++)
		put_string(out, strings[i]);
}

static char **get_strings(char **cursor)
{
	char **strings = get(cursor);

	for (size_t i = 0; strings && strings[i]; i++)
		strings[i] = get(cursor);
	return strings;
}

void boot_pack(const struct boot *boot, struct text *out)
{
	put(out, boot, sizeof(*boot));
	put(out, boot->groups, boot->group_count * sizeof(gid_t));
	put_string(out, boot->base_moved_from);
	put_string(out, boot->base_moved_to);
	put_string(out, boot->cwd);
	put_strings(out, boot->argv);
	put_strings(out, boot->envp);
	put_strings(out, boot->screen_rules ?: (char *[]){ NULL });
	put(out, boot->owners, boot->owner_count * sizeof(struct root_owner));
	put(out, boot->view, boot->view_count * sizeof(struct view_entry));
	for (size_t i = 0; i < boot->view_count; i++) {
		put_string(out, boot->view[i].path);
		put_string(out, boot->view[i].text);
	}
}

int boot_encode(const struct boot *boot)
{
	scoped_text struct text out = { 0 };

	boot_pack(boot, &out);

	scoped_fd int fd = memfd_create("turret-boot", MFD_CLOEXEC);

	errno = fd < 0 ? errno : ENOSPC;
	if (fd < 0 || write(fd, out.bytes, out.length) != (ssize_t)out.length)
		return -errno;
	return take_fd(&fd);
}

struct boot *boot_unpack(char *record, size_t length)
{
	if (length < sizeof(size_t) + sizeof(struct boot) ||
	    *(size_t *)record != sizeof(struct boot))
		die("turret and turret-sentry are of different builds; install Turret again");

	char *cursor = record + sizeof(size_t) + sizeof(struct boot);
	struct boot *boot = (struct boot *)(record + sizeof(size_t));

	boot->groups = get(&cursor);
	boot->base_moved_from = get(&cursor);
	boot->base_moved_to = get(&cursor);
	boot->cwd = get(&cursor);
	boot->argv = get_strings(&cursor);
	boot->envp = get_strings(&cursor);
	boot->screen_rules = get_strings(&cursor);
	boot->owners = get(&cursor);
	boot->view = get(&cursor);
	for (size_t i = 0; boot->view && i < boot->view_count; i++) {
		boot->view[i].path = get(&cursor);
		boot->view[i].text = get(&cursor);
	}
	return boot;
}

struct boot *boot_decode(int fd)
{
	struct stat status;
	char *record = fstat(fd, &status) ? NULL : alloc_bytes(status.st_size);

	if (!record || pread(fd, record, status.st_size, 0) != status.st_size)
		die("cannot read what the box is to run: %m");
	return boot_unpack(record, status.st_size);
}

void boot_free(struct boot *decoded)
{
	free((char *)decoded - sizeof(size_t));
}
