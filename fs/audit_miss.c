/* fs/audit_miss.c - tells which failed lookups were after something that a box is not to have.
 * It judges the whole path that was asked for, so it makes no difference which component was
 * missing, or whether the name cache knew. The cost is one pass over that path. */
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "fs/audit.h"

/* Each with all that is under it. Those without a leading slash lie in a home folder. */
static const char *const credentials[] = {
	".ssh",
	".gnupg",
	".netrc",
	".git-credentials",
	".config/git/credentials",
	".config/gh",
	".config/glab-cli",
	".aws",
	".azure",
	".config/gcloud",
	".kube",
	".docker/config.json",
	".config/containers/auth.json",
	".terraform.d/credentials.tfrc.json",
	".vault-token",
	".npmrc",
	".pypirc",
	".cargo/credentials",
	".cargo/credentials.toml",
	".gem/credentials",
	".m2/settings.xml",
	".pgpass",
	".my.cnf",
	".password-store",
	".local/share/keyrings",
	".mozilla",
	".config/google-chrome",
	".config/chromium",
	".claude/.credentials.json",
	".codex/auth.json",
	".gemini/oauth_creds.json",
	".cache/huggingface/token",
	"/etc/shadow",
	"/etc/gshadow",
	"/etc/ssl/private",
	"/run/secrets",
	"/var/run/secrets",
	"/run/docker.sock",
	"/var/run/docker.sock",
};

struct watched_path {
	struct map_link link;
	const char *path;
	enum trail_kind kind;
};

static struct map watched;
static const char *home = "/root";

/* FNV-1a, which gives every prefix's hash on the way. */
static uint64_t hash_on(uint64_t hash, char byte)
{
	return (hash ^ (unsigned char)byte) * 0x100000001b3ULL;
}

static void watch(struct watched_path *entry, const char *path, enum trail_kind kind)
{
	uint64_t hash = 0;

	for (const char *at = path; *at; at++)
		hash = hash_on(hash, *at);
	entry->path = path;
	entry->kind = kind;
	map_insert(&watched, &entry->link, hash_number(hash));
}

void audit_start(const struct boot *boot)
{
	if (!trail)
		return;

	struct watched_path *next =
		alloc_array(NULL, ARRAY_SIZE(credentials) + boot->view_count, sizeof(*next));

	for (size_t i = 0; i < ARRAY_SIZE(credentials); i++)
		watch(next++, credentials[i], TRAIL_CREDENTIAL);
	for (size_t i = 0; i < boot->view_count; i++) {
		if (boot->view[i].kind == VIEW_HIDDEN)
			watch(next++, boot->view[i].path, TRAIL_HIDDEN);
	}
	for (char **variable = boot->envp; *variable; variable++) {
		if (!strncmp(*variable, "HOME=/", strlen("HOME=/")))
			home = *variable + strlen("HOME=");
	}
}

/* What `path` is, or lies under. */
static const struct watched_path *find_watched(const char *path)
{
	uint64_t hash = 0;

	for (size_t length = 1; path[length - 1]; length++) {
		hash = hash_on(hash, path[length - 1]);
		if (path[length] && path[length] != '/')
			continue;
		map_for_each_match(entry, &watched, hash_number(hash), struct watched_path, link) {
			if (!strncmp(entry->path, path, length) && !entry->path[length])
				return entry;
		}
	}
	return NULL;
}

void audit_learn_hidden(const char *path)
{
	if (trail && !find_watched(path))
		watch(alloc(struct watched_path), string_copy(path), TRAIL_HIDDEN);
}

static const char *below(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 : NULL;
}

/* What follows the box's home, root's, or anybody's under /home; or NULL. */
static const char *within_home(const char *path)
{
	const char *rest = below(path, home) ?: below(path, "/root");

	if (rest)
		return rest;
	rest = below(path, "/home");
	rest = rest ? strchr(rest, '/') : NULL;
	return rest ? rest + 1 : NULL;
}

/* Leaves out empty components and ".", and those that do not fit. */
static void add_components(char *to, const char *limit, const char *rest)
{
	while (*rest) {
		size_t length = strchrnul(rest, '/') - rest;

		if (length + 2 > (size_t)(limit - to))
			break;
		if (length > 1 || (length && *rest != '.')) {
			*to++ = '/';
			to = mempcpy(to, rest, length);
			*to = '\0';
		}
		rest += length + (rest[length] == '/');
	}
}

void audit_missed(struct task *t, const struct path *folder, const char *rest)
{
	if (!trail || !t)
		return;

	char buffer[2 * AUDIT_PATH_BYTES], *middle = buffer + AUDIT_PATH_BYTES;
	char *path = audit_name(folder, middle);

	add_components(path[0] && path[1] ? middle - 1 : path, buffer + sizeof(buffer), rest);

	const char *in_home = within_home(path);
	const struct watched_path *entry = in_home ? find_watched(in_home) : NULL;

	entry = entry ?: find_watched(path);
	if (entry)
		trail_attempt(task_pid(t), entry->kind, path);
}
