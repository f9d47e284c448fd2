#include "host/box/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/account.h"
#include "host/cli/report.h"

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

bool path_within(const char *path, const char *folder)
{
	size_t length = strcmp(folder, "/") ? strlen(folder) : 0;

	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return string_format("%.*s", slash && slash != path ? (int)(slash - path) : 1, path);
}

char *path_join(const char *folder, const char *name)
{
	char *path = alloc_bytes(strlen(folder) + strlen(name) + 2);
	char *end = stpcpy(path, strcmp(folder, "/") ? folder : "");

	*end = '/';
	stpcpy(end + 1, name);
	return path;
}

char *path_canonical(const char *path)
{
	char *done = string_copy("/");
	scoped_free char *copy = string_copy(path);
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, "/"));) {
		if (!*name || !strcmp(name, "."))
			continue;

		char *next = strcmp(name, "..") ? path_join(done, name) : path_parent(done);
		struct stat status;
		char *real = !lstat(next, &status) && S_ISLNK(status.st_mode) ? realpath(next, NULL)
									      : NULL;

		if (real) {
			free(next);
			next = real;
		}
		free(done);
		done = next;
	}
	return done;
}

const char *path_from_environment(const char *variable)
{
	const char *value = getenv(variable);

	return value && value[0] == '/' ? value : NULL;
}

const char *account_home_folder(void)
{
	static char *home;
	static bool known;

	if (!known) {
		const struct account *user = account_find(geteuid());

		if (user && user->home[0] == '/')
			home = path_canonical(user->home);
		known = true;
	}
	return home;
}

const char *home_folder(void)
{
	static char *home;
	const char *named = path_from_environment("HOME");

	if (!named)
		return account_home_folder();
	if (!home)
		home = path_canonical(named);
	return home;
}

static const char *own_folder(char **known, const char *variable, const char *in_home)
{
	const char *base = path_from_environment(variable);

	if (!*known && (base || home_folder())) {
		scoped_free char *path =
			base ? path_join(base, "turret")
			     : string_format("%s/%s/turret", home_folder(), in_home);

		*known = path_canonical(path);
	}
	return *known;
}

const char *state_folder(void)
{
	static char *path;

	return own_folder(&path, "XDG_STATE_HOME", ".local/state");
}

const char *cache_folder(void)
{
	static char *path;

	return own_folder(&path, "XDG_CACHE_HOME", ".cache");
}

const char *config_folder(void)
{
	static char *path;

	return own_folder(&path, "XDG_CONFIG_HOME", ".config");
}

int folder_open_or_make(const char *path)
{
	int fd = open(path, OPEN_FOLDER);

	if (fd >= 0 || errno != ENOENT)
		return fd >= 0 ? fd : -errno;

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');

		scoped_free char *prefix = string_format("%.*s", (int)(end - path), path);

		if (access(prefix, F_OK) && mkdir(prefix, 0700) && errno != EEXIST)
			return -errno;
	}
	fd = open(path, OPEN_FOLDER);
	return fd >= 0 ? fd : -errno;
}

static const char *program_folder(void)
{
	static char *folder;
	char path[PATH_MAX];

	if (!folder) {
		ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - 1);

		path[max(length, 0)] = '\0';
		folder = length > 0 ? path_parent(path) : string_copy(TURRET_HELPER_DIR);
	}
	return folder;
}

char *helper_find(const char *name)
{
	scoped_free char *libexec = path_join(program_folder(), "../libexec/turret");
	const char *places[] = { program_folder(), libexec, TURRET_HELPER_DIR };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		scoped_free char *path = path_join(places[i], name);

		if (!access(path, F_OK))
			return take(path);
	}
	return NULL;
}

char *helper_require(const char *name)
{
	char *path = helper_find(name);

	if (!path)
		die("cannot find %s in %s or %s; install Turret again", name,
		    shown(program_folder()), TURRET_HELPER_DIR);
	return path;
}

char *turret_find(void)
{
	static const char *const places[] = { "turret", "../../bin/turret" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		scoped_free char *path = path_join(program_folder(), places[i]);

		if (!access(path, X_OK))
			return take(path);
	}
	return string_copy("turret");
}

int file_read_whole(int dir_fd, const char *path, size_t limit, struct text *content)
{
	scoped_fd int fd = openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char chunk[8192];
	ssize_t got;

	if (fd < 0)
		return -errno;
	while ((got = read(fd, chunk, sizeof(chunk))) > 0) {
		if (content->length + got > limit)
			return -EFBIG;
		text_add(content, chunk, got);
	}
	return got ? -errno : 0;
}
