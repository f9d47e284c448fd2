/* Host syscalls: openat, pread64, close. */
#include "base/screen/screen.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"

#define KEY_MIN_BYTES 64
#define KEY_MAX_BYTES ((off_t)(64 * KIB))
#define OPEN_FLAGS    (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

enum condition { ALWAYS, UNLESS_EXAMPLE, IF_KEY, IF_TOOLS, IF_CONDA, IF_TOOLCHAIN };

#define NAME(pattern, mask, condition)                        \
	{                                                     \
		pattern, sizeof(pattern) - 1, mask, condition \
	}

/* The first that matches counts. */
static const struct secret_name {
	const char *pattern;
	size_t length;
	enum mask mask;
	enum condition condition;
} names[] = {
	NAME("config", MASK_GIT, ALWAYS),
	NAME("config.worktree", MASK_GIT, ALWAYS),
	NAME(".gitconfig*", MASK_GIT, ALWAYS),
	NAME(".npmrc", MASK_SETTINGS, ALWAYS),
	NAME("npmrc", MASK_SETTINGS, ALWAYS),
	NAME(".yarnrc*", MASK_SETTINGS, ALWAYS),
	NAME(".pypirc", MASK_SETTINGS, ALWAYS),
	NAME(".condarc", MASK_SETTINGS, ALWAYS),
	NAME("pip.conf", MASK_SETTINGS, ALWAYS),
	NAME("go.env", MASK_SETTINGS, ALWAYS),
	NAME("activate", MASK_SETTINGS, ALWAYS),
	NAME("postactivate", MASK_SETTINGS, ALWAYS),
	NAME("history", MASK_URLS, IF_CONDA),
	NAME(".env", MASK_VALUES, ALWAYS),
	NAME(".env.*", MASK_VALUES, UNLESS_EXAMPLE),
	NAME(".env-*", MASK_VALUES, UNLESS_EXAMPLE),
	NAME(".env_*", MASK_VALUES, UNLESS_EXAMPLE),
	NAME("*.env", MASK_VALUES, UNLESS_EXAMPLE),
	NAME(".netrc", MASK_ALL, ALWAYS),
	NAME(".pgpass", MASK_ALL, ALWAYS),
	NAME(".git-credentials", MASK_ALL, ALWAYS),
	NAME("credentials", MASK_ALL, IF_TOOLS),
	NAME("credentials.toml", MASK_ALL, IF_TOOLS),
	NAME(".credentials.json", MASK_ALL, ALWAYS),
	NAME("oauth_creds.json", MASK_ALL, ALWAYS),
	NAME("auth.json", MASK_ALL, IF_TOOLS),
	NAME("git-credential-*", MASK_ALL, IF_TOOLCHAIN),
	NAME("docker-credential-*", MASK_ALL, IF_TOOLCHAIN),
	NAME("cargo-credential-*", MASK_ALL, IF_TOOLCHAIN),
	NAME("jmxremote.password", MASK_ALL, ALWAYS),
	NAME("*.p12", MASK_ALL, ALWAYS),
	NAME("*.pfx", MASK_ALL, ALWAYS),
	NAME("*.pem", MASK_ALL, IF_KEY),
	NAME("*key", MASK_ALL, IF_KEY),
	NAME("*.ppk", MASK_ALL, IF_KEY),
	NAME("*.p8", MASK_ALL, IF_KEY),
	NAME("*.asc", MASK_ALL, IF_KEY),
	NAME("id_*", MASK_ALL, IF_KEY),
	NAME("*_rsa", MASK_ALL, IF_KEY),
	NAME("*_ecdsa", MASK_ALL, IF_KEY),
	NAME("*_ed25519", MASK_ALL, IF_KEY),
	NAME("*key.json", MASK_ALL, IF_KEY),
	NAME("*account.json", MASK_ALL, IF_KEY),
	NAME("*credentials.json", MASK_ALL, IF_KEY),
};

const char *screen_name(size_t index)
{
	return index < ARRAY_SIZE(names) ? names[index].pattern : NULL;
}

/* A bit for each pattern that starts or ends like the name. Most names have none. */
static uint64_t candidates_for(const char *name, size_t length)
{
	static uint64_t starts[UCHAR_MAX + 1], ends[UCHAR_MAX + 1];
	static bool filled;

	_Static_assert(ARRAY_SIZE(names) <= 64, "each has a bit");
	for (size_t i = 0; !filled && i < ARRAY_SIZE(names); i++) {
		if (names[i].pattern[0] == '*')
			ends[(unsigned char)names[i].pattern[names[i].length - 1]] |= 1ULL << i;
		else
			starts[(unsigned char)names[i].pattern[0]] |= 1ULL << i;
	}
	filled = true;
	return length ? starts[(unsigned char)name[0]] | ends[(unsigned char)name[length - 1]] : 0;
}

/* This runs for every name of every listing. */
static const struct secret_name *find_name(const char *name)
{
	size_t length = strlen(name);

	for (uint64_t left = candidates_for(name, length); left; left &= left - 1) {
		const struct secret_name *at = &names[__builtin_ctzll(left)];
		size_t fixed = at->length - 1;

		if (length < fixed)
			continue;
		if (at->pattern[0] == '*'
			    ? !strcmp(name + length - fixed, at->pattern + 1)
			    : !strncmp(name, at->pattern,
				       at->pattern[fixed] == '*' ? fixed : at->length + 1))
			return at;
	}
	return NULL;
}

bool screen_minds(const struct screen *screen, const char *name)
{
	for (char *const *rule = screen->rules; rule && *rule; rule++) {
		if (**rule == RULE_HIDE)
			return true;
	}
	return find_name(name);
}

/* Rules */

static bool name_matches(const char *pattern, size_t pattern_length, const char *name,
			 size_t length)
{
	char wild[NAME_MAX + 1], plain[NAME_MAX + 1];

	if (length == pattern_length && !memcmp(pattern, name, length))
		return true;
	if (strcspn(pattern, "*?[") >= pattern_length || max(length, pattern_length) > NAME_MAX)
		return false;
	*(char *)mempcpy(wild, pattern, pattern_length) = '\0';
	*(char *)mempcpy(plain, name, length) = '\0';
	return !fnmatch(wild, plain, 0);
}

/* What is left of `path` below the folder or file that `pattern` names, or NULL. `*leads_on` is set
 * if instead the pattern names something below `path`. */
static const char *match(const char *pattern, const char *path, bool *leads_on)
{
	const char *after_stars = NULL, *resume = path;

	while (*pattern) {
		size_t pattern_length = strcspn(pattern + 1, "/");

		if (!*path) { /* NOLINT(*NullDereference): it takes a NULL result for a NULL path */
			*leads_on = true;
			return NULL;
		}

		size_t length = strcspn(path + 1, "/");

		if (pattern_length == 2 && !strncmp(pattern, "/**", 3)) {
			after_stars = pattern += 3;
			resume = path;
		} else if (name_matches(pattern + 1, pattern_length, path + 1, length)) {
			pattern += 1 + pattern_length;
			path += 1 + length;
		} else if (after_stars) {
			pattern = after_stars;
			path = resume = strchrnul(resume + 1, '/');
		} else {
			return NULL;
		}
	}
	return path;
}

/* RULE_HIDE, RULE_SHOW or 0. A folder is not hidden if that would hide what a rule shows. */
static int ruling(const struct screen *screen, const struct suspect *file)
{
	size_t least_left = SIZE_MAX;
	int found = 0;

	for (char *const *rule = screen->rules; rule && *rule; rule++) {
		bool leads_on = false;
		const char *rest = match(*rule + 1, file->path, &leads_on);

		if (leads_on && **rule == RULE_SHOW && S_ISDIR(file->status->st_mode))
			return RULE_SHOW;
		if (rest && strlen(rest) <= least_left) {
			least_left = strlen(rest);
			found = (unsigned char)**rule;
		}
	}
	return found;
}

/* Names and content */

/* The part of `path` from the slash after the workspace's name, or NULL if it lies outside. */
static const char *in_workspace(const struct screen *screen, const char *path)
{
	size_t length = screen->workspace ? strlen(screen->workspace) : 0;

	if (!length || strncmp(path, screen->workspace, length) != 0 || path[length] != '/')
		return NULL;
	return path + length;
}

int screen_open_path(const struct screen *screen, const char *path, int flags)
{
	const char *inner = in_workspace(screen, path);

	return openat(inner ? screen->workspace_fd : AT_FDCWD, inner ? inner + 1 : path,
		      OPEN_FLAGS | flags);
}

bool screen_is_packages(const char *name, size_t length)
{
	return (length == 12 && !memcmp(name, "node_modules", 12)) ||
	       (length == 13 && !memcmp(name, "site-packages", 13));
}

static bool in_packages(const struct screen *screen, const char *path)
{
	for (const char *at = in_workspace(screen, path) ?: path, *end; (end = strchr(at + 1, '/'));
	     at = end) {
		if (screen_is_packages(at + 1, end - at - 1))
			return true;
	}
	return false;
}

static bool is_example(const char *name)
{
	static const char *const words[] = { "example", "sample", "template", "tmpl",
					     ".tpl",	".dist",  ".default", ".schema" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasestr(name, words[i]))
			return true;
	}
	return false;
}

static bool starts_key(const char *line)
{
	size_t length = strcspn(line, "\n");

	if (!strncmp(line, "-----BEGIN ", 11))
		return memmem(line, length, " PRIVATE KEY", 12);
	return !strncmp(line, "PuTTY-User-Key-File-", 20) || !strncmp(line, "AGE-SECRET-KEY-1", 16);
}

/* `anywhere` allows certificates or comments before the key. */
static bool holds_key(int fd, const struct stat *status, bool anywhere)
{
	scoped_text struct text text = { 0 };

	if (status->st_size > KEY_MAX_BYTES || mask_read(fd, status->st_size, &text))
		return false;
	if (text.bytes[0] == '{')
		return strstr(text.bytes, "\"private_key\"") &&
		       strstr(text.bytes, "PRIVATE KEY-----\\n");
	for (const char *line = text.bytes; line; line = anywhere ? strchr(line, '\n') : NULL) {
		line += strspn(line, " \t\r\n");
		if (starts_key(line))
			return true;
	}
	return false;
}

static const char *last_name(const char *path)
{
	return strrchr(path, '/') + 1;
}

static bool condition_holds(const struct screen *screen, const struct secret_name *name,
			    const struct suspect *file, int fd)
{
	const char *path = file->path;

	switch (name->condition) {
	case UNLESS_EXAMPLE:
		return !is_example(last_name(path));
	case IF_KEY:
		/* Not id_map.py, whatever it quotes. */
		return holds_key(fd, file->status,
				 name->pattern[0] == '*' || strstr(last_name(path), ".pem"));
	case IF_TOOLS:
		return strstr(path, "/.aws/credentials") || strstr(path, "/.cargo/credentials") ||
		       strstr(path, "/.git/credentials") || strstr(path, "/.codex/auth.json");
	case IF_CONDA:
		return strstr(path, "/conda-meta/");
	case IF_TOOLCHAIN:
		return !in_workspace(screen, path);
	default:
		return true;
	}
}

/* Files of any name that are worth a read: ssh wants a key private, and gives it no suffix. */
static bool could_be_key(const struct suspect *file)
{
	const struct stat *status = file->status;
	const char *suffix = strrchr(last_name(file->path), '.');

	if (status->st_size < KEY_MIN_BYTES || status->st_size > KEY_MAX_BYTES / 8)
		return false;
	return !suffix || !(status->st_mode & (S_IRGRP | S_IROTH)) || status->st_nlink > 1 ||
	       (!strcmp(suffix, ".json") && status->st_size / KIB == 2);
}

static enum mask mask_unnamed(struct screen *screen, const struct suspect *file, int fd)
{
	const char *inner = in_workspace(screen, file->path);

	if (strstr(file->path, "/conda-meta/") && file->status->st_size <= (off_t)MASK_MAX_BYTES)
		return MASK_URLS;
	if (!inner || strstr(inner, "/.git/objects/") || in_packages(screen, file->path))
		return MASK_NONE;
	if (could_be_key(file) && holds_key(fd, file->status, false))
		return MASK_ALL;
	return file->status->st_nlink > 1 ? screen_linked(screen, file->status) : MASK_NONE;
}

static enum mask mask_named(const struct screen *screen, const struct suspect *file, int fd)
{
	const struct secret_name *name = find_name(last_name(file->path));

	if (!name || (mask_is_whole(name->mask) ? in_packages(screen, file->path)
						: file->status->st_size > (off_t)MASK_MAX_BYTES))
		return MASK_NONE;
	return condition_holds(screen, name, file, fd) ? name->mask : MASK_NONE;
}

static enum mask choose_mask(struct screen *screen, const struct suspect *file, int fd,
			     bool thorough)
{
	int rule = ruling(screen, file);

	if (rule || file->rules_only)
		return rule == RULE_HIDE ? MASK_ALL : MASK_NONE;
	return mask_named(screen, file, fd)
		       ?: (thorough ? mask_unnamed(screen, file, fd) : MASK_NONE);
}

enum mask screen_open(struct screen *screen, const struct suspect *file, int fd)
{
	return choose_mask(screen, file, fd, true);
}

enum mask screen_examine(struct screen *screen, const struct suspect *file, bool thorough)
{
	const char *name = last_name(file->path);
	bool worth_opening =
		find_name(name) || (thorough && (could_be_key(file) || file->status->st_nlink > 1));
	scoped_fd int fd = worth_opening ? openat(file->folder_fd, name, OPEN_FLAGS) : -1;
	scoped_text struct text text = { 0 };
	enum mask mask = choose_mask(screen, file, fd, thorough);

	if (mask == MASK_NONE || mask == MASK_ALL)
		return mask;
	if (mask == MASK_VALUES)
		return file->status->st_size ? mask : MASK_NONE;
	if (mask_read(fd, min(file->status->st_size, (off_t)MASK_MAX_BYTES), &text))
		return MASK_NONE;
	return mask_text(mask, &text) ? mask : MASK_NONE;
}

static bool is_credential_helper(const struct screen *screen, const struct suspect *file)
{
	const struct secret_name *name = find_name(last_name(file->path));

	return !file->rules_only && name && name->condition == IF_TOOLCHAIN &&
	       !in_workspace(screen, file->path);
}

enum screening screen_lookup(struct screen *screen, const struct suspect *file)
{
	mode_t mode = file->status->st_mode;

	if (!S_ISREG(mode)) {
		int rule = ruling(screen, file);
		bool hide = rule ? rule == RULE_HIDE : is_credential_helper(screen, file);

		return hide && !screen_tracked(screen, file->path, S_ISDIR(mode)) ? SCREEN_HIDDEN
										  : SCREEN_SHOWN;
	}

	enum mask mask = screen_examine(screen, file, false);

	if (mask == MASK_NONE)
		return SCREEN_SHOWN;
	return mask_is_whole(mask) && !screen_tracked(screen, file->path, false) ? SCREEN_HIDDEN
										 : SCREEN_MASKED;
}

void screen_free(struct screen *screen)
{
	screen_free_indexes(screen);
	screen_free_links(screen);
}
