#include "host/box/workspace.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"

#define NAME_STEM_MAX 32

const char *current_folder(void)
{
	static char *folder;

	if (!folder)
		folder = getcwd(NULL, 0);
	return folder;
}

char *workspace_folder(const char *option)
{
	struct stat status;

	if (!option && !current_folder())
		die("cannot find the current folder: %m; change to another, or use --workspace");
	if (!option)
		return string_copy(current_folder());

	char *folder = realpath(option, NULL);

	if (!folder || stat(folder, &status))
		die("--workspace '%s': %m", shown(option));
	if (!S_ISDIR(status.st_mode))
		die("--workspace '%s': not a folder", shown(option));
	return folder;
}

bool path_is_kernel_made(const char *path)
{
	return path_within(path, "/dev") || path_within(path, "/proc") || path_within(path, "/sys");
}

const char *workspace_objection(const char *folder)
{
	const char *homes[] = { home_folder(), account_home_folder() };

	if (!strcmp(folder, "/"))
		return "the root folder";
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		if (homes[i] && path_within(homes[i], folder))
			return strcmp(homes[i], folder) ? "above the home folder"
							: "the home folder";
	}
	if (path_is_kernel_made(folder))
		return "in /dev, /proc or /sys";

	const char *own[] = { state_folder(), cache_folder(), config_folder() };

	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (own[i] && path_within(folder, own[i]))
			return "one of Turret's own folders";
	}
	return NULL;
}

static bool name_character(unsigned char c)
{
	return isalnum(c) || c == '.' || c == '_' || c == '-';
}

bool box_name_valid(const char *name)
{
	if ((!isalnum((unsigned char)name[0]) && name[0] != '_') || strlen(name) > BOX_NAME_MAX)
		return false;
	while (name_character(*name))
		name++;
	return !*name;
}

char *box_default_name(const char *workspace)
{
	char stem[NAME_STEM_MAX + 1] = "";
	size_t length = 0;

	if (!workspace)
		return string_copy("no-workspace");
	for (const char *c = strrchr(workspace, '/') + 1; *c && length < NAME_STEM_MAX; c++) {
		if (length ? name_character(*c) : isalnum((unsigned char)*c))
			stem[length++] = *c;
	}

	unsigned long hash = XXH64(workspace, strlen(workspace), 0);

	return string_format("%s-%010lx", length ? stem : "box", hash >> 24);
}
