/* Host syscalls: pread64, pwrite64, memfd_create, ftruncate, close. */
#include "base/screen/mask.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"

#define NOTE  "# masked by Turret"
#define BLANK " \t"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define WORD  UPPER "abcdefghijklmnopqrstuvwxyz-"

/* One line of a text, without its end. In git's syntax, with the lines that continue it. */
struct line {
	char *start;
	size_t length;
	const char *section; /* the header in force, up to its bracket; or NULL */
	size_t section_length;
};

static bool is_comment(const char *line)
{
	line += strspn(line, BLANK);
	return *line == '#' || *line == ';';
}

/* Start from a zeroed line. */
static bool next_line(enum mask mask, const struct text *text, struct line *line)
{
	char *end = text->bytes + text->length, *at = text->bytes;

	if (line->start) {
		at = line->start + line->length;
		at += 1 + (*at == '\r');
	} else if (text->length >= 3 && !memcmp(at, "\xef\xbb\xbf", 3)) {
		at += 3;
	}
	if (at >= end)
		return false;
	line->start = at;
	for (bool continues = mask == MASK_GIT && !is_comment(at); at < end && *at != '\n'; at++) {
		if (continues && *at == '\\' && at + 1 < end)
			at += 1 + (at[1] == '\r' && at[2] == '\n');
	}
	line->length = at - line->start - (at < end && at > line->start && at[-1] == '\r');

	const char *first = line->start + strspn(line->start, BLANK);

	if (*first == '[' && isalpha((unsigned char)first[1])) {
		line->section = first;
		line->section_length = strcspn(first, "]\n");
	}
	return true;
}

static void overwrite(char *start, size_t length, const char *with)
{
	memset(start, ' ', length);
	memcpy(start, with, min(length, strlen(with)));
}

static void cut(const struct line *line, char *start, size_t length)
{
	char *end = line->start + line->length;

	memmove(start, start + length, end - start - length);
	memset(end - length, ' ', length);
}

static void mask_urls(const struct line *line)
{
	char *end = line->start + line->length;

	for (char *at = line->start; (at = memmem(at, end - at, "://", 3));) {
		bool web = at - line->start >= 4 &&
			   (!strncasecmp(at - 4, "http", 4) || !strncasecmp(at - 4, "ttps", 4));
		char *host = at += 3;
		size_t length = min(strcspn(host, "/\"' \t\n"), (size_t)(end - host));
		const char *sign = memrchr(host, '@', length);
		size_t user = sign ? sign + 1 - host : 0;

		/* ssh://git@host names an account, and ${NAME} a variable. */
		if (user && (web || memchr(host, ':', user)) && !memmem(host, user, "${", 2)) {
			cut(line, host, user);
			length -= user;
		}

		/* A conda channel's token. */
		char *path = host + length;

		if (end - path > 3 && !strncmp(path, "/t/", 3) && strspn(path + 3, WORD) >= 20)
			cut(line, path, 3 + strspn(path + 3, WORD));
	}
}

static bool ends_with(const char *word, size_t length, const char *end)
{
	return length >= strlen(end) && !strncasecmp(word + length - strlen(end), end, strlen(end));
}

static bool names_secret(const char *word, size_t length)
{
	static const char *const ends[] = {
		"token",  "password", "passwd",	   "pass",	  "secret",	"_auth",
		"apikey", "_key",     "authident", "extraheader", "cookiefile",
	};

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		if (ends_with(word, length, ends[i]))
			return true;
	}
	return false;
}

/* NAME=VALUE, NAME: VALUE or NAME "VALUE", where the value is not a variable's. */
static bool sets_secret(const struct line *line)
{
	const char *end = line->start + line->length;

	for (const char *at = line->start; at < end && *at != '='; at++) {
		size_t length = strspn(at, WORD);

		if (!length)
			continue;

		const char *after = at + length + (at[length] == '"');
		const char *sign = after + strspn(after, BLANK);
		const char *value = sign + strspn(sign, "=:\"'" BLANK);

		if (names_secret(at, length) && value > sign && value < end && *value != '$')
			return true;
		at += length - 1;
	}
	return false;
}

/* False if the text turns out not to be git's configuration. */
static bool mask_git_setting(const struct line *line)
{
	char *end = line->start + line->length, *key = line->start + strspn(line->start, BLANK);

	if (key >= end || is_comment(key))
		return true;
	if (!line->section)
		return false;
	if (key == line->section) {
		key += line->section_length + 1;
		key += key < end ? strspn(key, BLANK) : 0;
	}

	size_t length = key < end ? strspn(key, WORD) : 0;

	if (length && (!strncasecmp(line->section, "[credential", 11) || names_secret(key, length)))
		overwrite(key, end - key, NOTE);
	return true;
}

/* Lower-case names go too: a line of base64 can look like one. */
static void mask_value(const struct line *line)
{
	char *end = line->start + line->length;
	char *name = line->start + (strncmp(line->start, "export ", 7) ? 0 : 7);
	char *sign = name + strspn(name, UPPER);

	if (sign > name && *sign == '=')
		memset(sign + 1, 'x', end - sign - 1);
	else
		overwrite(line->start, line->length, "#");
}

bool mask_text(enum mask mask, struct text *text)
{
	if (!text->length || mask == MASK_NONE)
		return false;
	if (mask == MASK_ALL) {
		overwrite(text->bytes, text->length, NOTE);
		text->bytes[text->length - 1] = '\n';
		return true;
	}

	scoped_free char *before = alloc_copy(text->bytes, text->length);

	for (struct line line = { 0 }; next_line(mask, text, &line);) {
		if (mask == MASK_GIT && !mask_git_setting(&line))
			break;
		if (mask == MASK_VALUES)
			mask_value(&line);
		else if (mask == MASK_SETTINGS && sets_secret(&line))
			overwrite(line.start, line.length, NOTE);
		else
			mask_urls(&line);
	}
	return memcmp(before, text->bytes, text->length) != 0;
}

static bool same_line(const struct line *a, const struct line *b)
{
	return a->length == b->length && a->section_length == b->section_length &&
	       !memcmp(a->start, b->start, a->length) &&
	       (!a->section || !memcmp(a->section, b->section, a->section_length));
}

bool mask_restore(enum mask mask, const struct text *original, struct text *edited)
{
	scoped_text struct text masked = { 0 }, wanted = { 0 }, restored = { 0 };
	struct line found = { 0 };

	if (mask_is_whole(mask) || edited->length > MASK_MAX_BYTES)
		return false;
	text_add(&masked, text_string(original), original->length);
	text_add(&wanted, text_string(edited), edited->length);
	text_add(&restored, text_string(edited), edited->length);
	mask_text(mask, &masked);
	for (struct line line = { 0 }; next_line(mask, &masked, &line);) {
		const char *secret = original->bytes + (line.start - masked.bytes);

		if (!memcmp(secret, line.start, line.length))
			continue;
		do {
			if (!next_line(mask, &wanted, &found))
				return false;
		} while (!same_line(&line, &found));
		memcpy(restored.bytes + (found.start - wanted.bytes), secret, line.length);
	}
	memcpy(edited->bytes, restored.bytes, edited->length);
	mask_text(mask, &wanted);
	mask_text(mask, &restored);
	return !memcmp(wanted.bytes, restored.bytes, wanted.length);
}

int mask_read(int fd, size_t size, struct text *text)
{
	char chunk[8 * KIB];

	text_add(text, "", 0);
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, chunk, min(size - done, sizeof(chunk)), (off_t)done);

		if (got <= 0)
			return got ? -errno : 0;
		text_add(text, chunk, got);
		done += got;
	}
	return 0;
}

int mask_memfd(const struct text *text, off_t size)
{
	scoped_fd int fd = memfd_create("masked", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, size))
		return -errno;
	if (pwrite(fd, text_string(text), text->length, 0) != (ssize_t)text->length)
		return -ENOMEM;
	return take_fd(&fd);
}

int mask_open(enum mask mask, int fd, off_t size, bool *changed)
{
	scoped_text struct text text = { 0 };
	bool too_large = size > (off_t)MASK_MAX_BYTES;
	int error = too_large ? 0 : mask_read(fd, size, &text);

	*changed = too_large || mask_text(mask, &text);
	return error ?: mask_memfd(&text, size);
}
