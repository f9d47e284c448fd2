#include "host/oci/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/inside.h"
#include "host/oci/log.h"

/* Those that do nothing here hold anyway: a guest reaches no device of the host's and mounts
 * nothing, and a volume's access times are the host's. */
static const struct {
	const char *name;
	unsigned sets, clears;
} options[] = {
	/* clang-format off */
	{ "ro", VIEW_READ_ONLY, 0 }, { "rw", 0, VIEW_READ_ONLY },
	{ "rro", VIEW_READ_ONLY, 0 }, { "rrw", 0, VIEW_READ_ONLY },
	{ "noexec", VIEW_NO_EXEC, 0 }, { "exec", 0, VIEW_NO_EXEC },
	{ "nosuid", VIEW_NO_SET_ID, 0 }, { "suid", 0, VIEW_NO_SET_ID },
	{ "bind", 0, 0 }, { "rbind", 0, 0 }, { "defaults", 0, 0 }, { "nodev", 0, 0 }, { "dev", 0, 0 },
	{ "private", 0, 0 }, { "rprivate", 0, 0 }, { "slave", 0, 0 }, { "rslave", 0, 0 },
	{ "shared", 0, 0 }, { "rshared", 0, 0 },
	{ "relatime", 0, 0 }, { "noatime", 0, 0 }, { "nodiratime", 0, 0 }, { "strictatime", 0, 0 },
	/* clang-format on */
};

/* What the sentry's one devpts is like. */
static const char *const terminal_options[] = {
	"newinstance", "ptmxmode=0666", "mode=0620", "gid=5", NULL,
};

json_t *mount_option_names(void)
{
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		json_array_append_new(names, json_string(options[i].name));
	return names;
}

static bool is_type(const struct mount_spec *mount, const char *type)
{
	return !strcmp(mount->entry.text, type);
}

static bool lists(const char *const *words, const char *word)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
}

static struct mount_spec *add(struct mounts *mounts, const char *path, const char *type,
			      unsigned flags)
{
	mounts->list = alloc_array(mounts->list, mounts->count + 1, sizeof(*mounts->list));
	mounts->list[mounts->count] = (struct mount_spec){
		.entry = { VIEW_MOUNT, flags, (char *)path, -1, 01777, (char *)type },
	};
	return &mounts->list[mounts->count++];
}

void mounts_add_volume(struct mounts *mounts, const char *path, const char *source, unsigned flags)
{
	add(mounts, path, MOUNT_VOLUME, flags)->source = source;
}

struct mount_spec *mounts_find(const struct mounts *mounts, const char *path)
{
	for (size_t i = mounts->count; i--;) {
		if (!strcmp(mounts->list[i].entry.path, path))
			return &mounts->list[i];
	}
	return NULL;
}

static const char *from_folder(const char *folder, const char *path)
{
	return path[0] == '/' ? path : document_keep(path_join(folder, path));
}

static bool apply_option(struct mount_spec *mount, const char *option)
{
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (strcmp(options[i].name, option) != 0)
			continue;
		mount->entry.flags = (mount->entry.flags | options[i].sets) & ~options[i].clears;
		return true;
	}
	if (is_type(mount, MOUNT_DEVPTS))
		return lists(terminal_options, option);
	if (strncmp(option, "mode=", strlen("mode=")) != 0)
		return false;
	mount->entry.mode = strtoul(option + strlen("mode="), &end, 8) & ALLPERMS;
	if (*end)
		die("the mount on %s has the option '%s', whose mode is not octal",
		    shown(mount->entry.path), shown(option));
	return is_type(mount, MOUNT_TMPFS) ||
	       (is_type(mount, MOUNT_DEV) && mount->entry.mode == 0755);
}

/* NULL for one that a container can do without. */
static const char *choose_type(const char *type, const char *path, const char *const *words)
{
	if (!strcmp(type, "bind") || lists(words, "bind") || lists(words, "rbind"))
		return MOUNT_VOLUME;
	if (!strcmp(type, "tmpfs"))
		return strcmp(path, "/dev") ? MOUNT_TMPFS : MOUNT_DEV;
	if (lists((const char *[]){ MOUNT_DEVPTS, MOUNT_PROC, MOUNT_SYSFS, NULL }, type))
		return type;
	if (!lists((const char *[]){ "cgroup", "cgroup2", "mqueue", NULL }, type))
		die("the mount on %s is of type '%s'; mount that on the host and bind it",
		    shown(path), shown(type));
	not_honoured("the %s mount on %s", type, shown(path));
	return NULL;
}

static void read_mount(struct place from, const char *bundle, struct mounts *mounts)
{
	const char *path = from_folder("/", take_required_string(from, "destination"));
	const char *source = take_string(from, "source");
	const char *const *words = (const char *const *)take_strings(from, "options");
	const char *type = choose_type(take_string(from, "type") ?: "", path, words);

	if (!type)
		return;
	if (!strcmp(path, "/"))
		die("%s is on /; name that folder in root.path instead", from.name);

	struct mount_spec *mount = add(mounts, path, type, 0);

	if (is_type(mount, MOUNT_VOLUME)) {
		if (!source)
			die("%s.source is missing", from.name);
		mount->source = from_folder(bundle, source);
		mount->shallow = !lists(words, "rbind");
	}
	for (; *words; words++) {
		if (!apply_option(mount, *words))
			not_honoured("%s on %s", shown(*words), shown(path));
	}
}

static void add_read_only(struct mounts *mounts, const char *path)
{
	size_t at = mounts->count - 1;

	while (at && !path_within(path, mounts->list[at].entry.path))
		at--;

	const struct mount_spec cover = mounts->list[at];
	const char *part = at ? path + strlen(cover.entry.path) : path;

	/* Nothing in these two reaches the host, and their settings cannot be written. */
	if (cover.entry.flags & VIEW_READ_ONLY || is_type(&cover, MOUNT_PROC) ||
	    is_type(&cover, MOUNT_SYSFS))
		return;
	if (!*part || !strcmp(part, "/")) {
		mounts->list[at].entry.flags |= VIEW_READ_ONLY;
	} else if (cover.source) {
		mounts_add_volume(mounts, path, cover.source, cover.entry.flags | VIEW_READ_ONLY);
		mounts->list[mounts->count - 1].part = part;
	} else {
		not_honoured("%s in linux.readonlyPaths", shown(path));
	}
}

static bool names_dev(struct place list)
{
	for (size_t i = 0; i < place_size(list); i++) {
		const json_t *path = json_object_get(json_array_get(list.json, i), "destination");

		if (!strcmp(json_string_value(path) ?: "", "/dev"))
			return true;
	}
	return false;
}

void mounts_read(struct place config, struct place linux_part, const char *bundle,
		 struct mounts *mounts)
{
	const struct place root = take_object(config, "root"), list = take_array(config, "mounts");
	const char *named = from_folder(bundle, take_required_string(root, "path"));
	char *folder = realpath(named, NULL);
	struct stat status;

	if (!folder || stat(folder, &status) || !S_ISDIR(status.st_mode))
		die("root.path: %s: %s", shown(named), strerror(folder ? ENOTDIR : errno));
	mounts_add_volume(mounts, "/", folder, take_flag(root, "readonly") ? VIEW_READ_ONLY : 0);
	/* The specification promises the usual devices. */
	if (!names_dev(list))
		add(mounts, "/dev", MOUNT_DEV, 0);
	for (size_t i = 0; i < place_size(list); i++)
		read_mount(object_at(list, i), bundle, mounts);
	for (char **path = take_strings(linux_part, "readonlyPaths"); *path; path++)
		add_read_only(mounts, from_folder("/", *path));
	for (char **path = take_strings(linux_part, "maskedPaths"); *path; path++)
		add(mounts, from_folder("/", *path), MOUNT_MASK, VIEW_READ_ONLY);
	take_string(linux_part, "rootfsPropagation");
}

static int leave_out_mounts(const struct mount_spec *mount, int *fd)
{
	const int alone = (int)syscall(SYS_open_tree, *fd, "",
				       AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (alone >= 0)
		return alone;
	warn_of("what is mounted under %s shows too, as with rbind", shown(mount->source));
	return take_fd(fd);
}

/* -1 for a `part` that does not exist. */
static int open_volume(const struct mount_spec *mount)
{
	scoped_fd int fd = open(mount->source, O_PATH | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		die("cannot mount %s on %s: %m", shown(mount->source), shown(mount->entry.path));
	if (mount->part) {
		const int part = inside_find(fd, mount->part);

		if (part < 0 && part != -ENOENT)
			die("cannot make %s read-only: %s", shown(mount->entry.path),
			    strerror(-part));
		return max(part, -1);
	}
	if (S_ISDIR(status.st_mode))
		return mount->shallow ? leave_out_mounts(mount, &fd) : take_fd(&fd);
	if (!S_ISREG(status.st_mode))
		warn_of("%s is no file or folder, so %s does not lead to the host's",
			shown(mount->source), shown(mount->entry.path));
	return take_fd(&fd);
}

void mounts_open(struct mounts *mounts, struct boot *boot)
{
	boot->view = alloc_array(NULL, mounts->count, sizeof(*boot->view));
	for (struct mount_spec *at = mounts->list; at < mounts->list + mounts->count; at++) {
		if (at->source)
			at->entry.fd = open_volume(at);
		if (!at->source || at->entry.fd >= 0)
			boot->view[boot->view_count++] = at->entry;
	}
}
