/* Recursion follows parents, and so is bounded by PATH_MAX.
 * Host syscalls: openat, close, fstat, newfstatat, readlinkat, getdents64, lseek. */
#include "fs/overlay/lower.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/loop.h"
#include "store/batch.h"

/* A file that is opened this soon after its lookup is taken to be the one that was looked up. */
#define JUST_CHECKED (2 * MILLISECOND)

/* What a name leads to. */
struct finding {
	struct stat stat;
	unsigned flags;
	bool on_host, masked;
};

static bool visible(const struct stat *host, unsigned flags)
{
	mode_t needed = S_ISDIR(host->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;

	return !(flags & VIEW_WORLD_ONLY) || (host->st_mode & needed) == needed;
}

static int probe_entry(const struct view_entry *entry, struct finding *found)
{
	struct stat *stat = &found->stat;

	found->flags = entry->flags;
	found->on_host = entry->kind == VIEW_GRAFT;
	if (found->on_host) {
		if (fstat(entry->fd, stat))
			return -errno;
		return visible(stat, entry->flags) ? 0 : -ENOENT;
	}
	*stat = (struct stat){ .st_mode = S_IFDIR | (entry->mode & ALLPERMS), .st_nlink = 2 };
	if (entry->kind != VIEW_FOLDER) {
		stat->st_mode = entry->kind == VIEW_LINK
					? S_IFLNK | 0777
					: S_IFREG | ((entry->mode & ALLPERMS) ?: 0644);
		stat->st_nlink = 1;
		stat->st_size = (off_t)strlen(entry->text);
	}
	return 0;
}

/* With --live, files are applied while guests look on. */
static bool is_temporary(const struct lower *folder, const char *name)
{
	return folder->flags & VIEW_WORKSPACE &&
	       !strncmp(name, TEMPORARY_NAME, strlen(TEMPORARY_NAME));
}

static int probe_host(struct lower *folder, const char *name, struct finding *found)
{
	int fd = is_temporary(folder, name) ? -ENOENT : lower_fd(folder);

	if (fd < 0)
		return fd == -ESTALE ? -ENOENT : fd;
	if (fstatat(fd, name, &found->stat, AT_SYMLINK_NOFOLLOW))
		return -errno;
	found->flags = folder->flags;
	found->on_host = true;
	return visible(&found->stat, folder->flags) ? 0 : -ENOENT;
}

/* `folder` is NULL for the root. */
static int probe(struct lower *folder, const char *name, const struct place *place,
		 struct finding *found)
{
	const struct view_entry *entry = place_entry(place);
	unsigned inherited = folder ? folder->flags : 0;
	bool leads_on = place && place->needed && !list_empty(&place->children);
	int err = -ENOENT;

	found->masked = false;
	if (entry)
		err = probe_entry(entry, found);
	else if (folder && folder->on_host && !(place && place->entry))
		err = probe_host(folder, name, found);
	if (!err && found->on_host && folder && folder->on_host &&
	    (!entry || inherited & VIEW_WORKSPACE)) {
		enum screening verdict = lower_screen_name(folder, name, &found->stat);

		found->masked = verdict == SCREEN_MASKED;
		err = verdict == SCREEN_HIDDEN ? -ENOENT : 0;
	}

	if ((leads_on || !folder) && (err || !S_ISDIR(found->stat.st_mode))) {
		*found = (struct finding){
			.stat = { .st_mode = S_IFDIR | 0755, .st_nlink = 2 },
			.flags = inherited & (VIEW_OWNED | VIEW_READ_ONLY),
		};
		err = 0;
	}
	if (!err)
		found->flags |= inherited & VIEW_WORKSPACE;
	return err;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       !((a->st_mode ^ b->st_mode) & S_IFMT);
}

static void set_stat(struct lower *lower, const struct stat *stat, bool keep_fd)
{
	struct store_stamp old = store_stamp_of(&lower->stat, (struct timespec){ 0 });
	struct store_stamp now = store_stamp_of(stat, (struct timespec){ 0 });

	if (!store_stamp_equal(&old, &now)) {
		lower->map_id = 0;
		lower->listed = 0;
		free(take(lower->target));
		/* It may have gained a secret. */
		if (S_ISREG(stat->st_mode) && (lower->is_copy || (!lower->opens && !keep_fd)))
			cached_fd_close(&lower->fd);
	}
	lower->stat = *stat;
	lower->checked = monotonic_now();
}

/* Whether `lower` can stand for what was found. */
static bool adopt(struct lower *lower, const struct finding *found)
{
	if (!same_file(&lower->stat, &found->stat)) {
		if (!S_ISDIR(lower->stat.st_mode) || !S_ISDIR(found->stat.st_mode))
			return false;
		cached_fd_close(&lower->fd);
	}
	lower->flags = found->flags;
	lower->on_host = found->on_host;
	lower->masked = found->masked;
	set_stat(lower, &found->stat, false);
	return true;
}

static uint64_t name_hash(const struct lower *folder, const char *name)
{
	return hash_bytes(name, strlen(name), (uintptr_t)folder);
}

static struct lower *lower_new(struct lower_layer *layer, struct lower *parent, const char *name,
			       const struct place *place, const struct finding *found)
{
	size_t length = strlen(name);
	struct lower *lower = alloc_zeroed(sizeof(*lower) + length + 1);

	lower->layer = layer;
	lower->refs = 1;
	lower->place = place;
	lower->stat = found->stat;
	lower->owner = lower_find_owner(layer, parent, name);
	memcpy(lower->name, name, length + 1);
	adopt(lower, found);
	if (parent) {
		lower->parent = lower_get(parent);
		lower->path_length = parent->path_length + 1 + length;
	}
	lower->named = true;
	map_insert(&layer->names, &lower->by_name, name_hash(parent, name));
	return lower;
}

static void forget_name(struct lower *lower)
{
	if (lower->named)
		map_remove(&lower->layer->names, &lower->by_name);
	lower->named = false;
}

struct lower *lower_get(struct lower *lower)
{
	lower->refs++;
	return lower;
}

void lower_put(struct lower *lower)
{
	while (lower && !--lower->refs) {
		struct lower *parent = lower->parent;

		forget_name(lower);
		cached_fd_close(&lower->fd);
		text_free(&lower->listing);
		free(lower->target);
		free(lower);
		lower = parent;
	}
}

void lower_layer_init(struct lower_layer *layer, const struct boot *boot)
{
	const struct place *root = view_build(boot);
	struct finding found;

	*layer = (struct lower_layer){ .boot = boot, .started = file_time_now() };
	layer->screen.rules = boot->screen_rules;
	for (size_t i = 0; i < boot->view_count; i++) {
		const struct view_entry *entry = &boot->view[i];

		if (entry->flags & VIEW_GIT) {
			layer->git_folder = entry->path;
		} else if (entry->flags & VIEW_WORKSPACE && !probe_entry(entry, &found)) {
			layer->workspace = layer->screen.workspace = entry->path;
			layer->screen.workspace_fd = entry->fd;
			layer->devices[0] = found.stat.st_dev;
			layer->workspace_uid = found.stat.st_uid;
			layer->workspace_gid = found.stat.st_gid;
		}
	}
	probe(NULL, "", root, &found);
	layer->root = lower_new(layer, NULL, "", root, &found);
}

static bool still_good(const struct lower *lower, nanos asked)
{
	return asked > lower->layer->expired && monotonic_now() - asked < LOWER_LIFETIME;
}

bool lower_fresh(const struct lower *lower)
{
	return lower->named && still_good(lower, lower->checked);
}

bool lower_may_show(struct lower *folder, const char *name)
{
	const struct place *place = place_child(folder->place, name);

	return !(place && place->entry) && !is_temporary(folder, name);
}

static struct lower *find_named(const struct lower *folder, const char *name)
{
	map_for_each_match(lower, &folder->layer->names, name_hash(folder, name), struct lower,
			   by_name) {
		if (lower->parent == folder && !strcmp(lower->name, name))
			return lower;
	}
	return NULL;
}

/* Asks again about a name, which `known` (or NULL) had. Returns 1 if it has it still. */
static int recheck(struct lower *folder, const char *name, const struct place *place,
		   struct lower *known, struct finding *found)
{
	int err = probe(folder, name, place, found);

	if (known && !err && adopt(known, found))
		return 1;
	if (known && (!err || err == -ENOENT))
		forget_name(known);
	return err;
}

int lower_lookup(struct lower *folder, const char *name, struct lower **found)
{
	struct lower *known = find_named(folder, name);

	if (known && lower_fresh(known)) {
		*found = lower_get(known);
		return 0;
	}

	const struct place *place = place_child(folder->place, name);
	struct finding finding;
	int result = recheck(folder, name, place, known, &finding);

	if (result < 0)
		return result;
	if (folder->path_length + 1 + strlen(name) >= PATH_MAX)
		return -ENAMETOOLONG;
	*found =
		result ? lower_get(known) : lower_new(folder->layer, folder, name, place, &finding);
	return 0;
}

static bool is_ordinary_name(const struct lower *folder, const char *name)
{
	return !place_child(folder->place, name) && !lower_minds(folder, name) &&
	       !is_temporary(folder, name) && folder->path_length + 1 + strlen(name) < PATH_MAX;
}

static void stat_unlocked(struct lower *folder, int folder_fd, const struct peek *peeks,
			  struct stat *stats, size_t count)
{
	const bool lent = !place_entry(folder->place) && cached_fd_lend(&folder->fd);
	scoped_fd int own = lent ? -1 : openat(folder_fd, ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	const int fd = lent ? folder_fd : own;

	host_io_begin();
	for (size_t i = 0; i < count; i++) {
		if (!peeks[i].wanted || fstatat(fd, peeks[i].name, &stats[i], AT_SYMLINK_NOFOLLOW))
			stats[i].st_mode = 0;
	}
	host_io_end();
	if (lent)
		cached_fd_take_back(&folder->fd);
}

void lower_peek(struct lower *folder, struct peek *peeks, size_t count)
{
	scoped_lower struct lower *held = lower_get(folder);
	struct lower file = { .layer = folder->layer, .flags = folder->flags, .on_host = true };
	scoped_free struct stat *stats = alloc_array(NULL, count, sizeof(*stats));
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		peeks[i].wanted = peeks[i].wanted && is_ordinary_name(folder, peeks[i].name);
		any |= peeks[i].wanted;
	}

	const int fd = any ? lower_fd(folder) : -1;

	if (fd < 0)
		return;
	stat_unlocked(folder, fd, peeks, stats, count);
	for (size_t i = 0; i < count; i++) {
		if (!S_ISREG(stats[i].st_mode) || stats[i].st_nlink != 1 ||
		    !visible(&stats[i], file.flags))
			continue;
		file.stat = stats[i];
		file.owner = lower_find_owner(folder->layer, folder, peeks[i].name);
		peeks[i].attr = lower_attr(&file);
		peeks[i].found = true;
	}
}

int lower_walk(struct lower_layer *layer, const char *path, struct lower **found)
{
	scoped_free char *copy = string_copy(path);
	scoped_lower struct lower *lower = lower_get(layer->root);
	char *rest = NULL;

	lower_refresh(lower);
	for (const char *name = strtok_r(copy, "/", &rest); name;
	     name = strtok_r(NULL, "/", &rest)) {
		struct lower *next;
		int err = S_ISDIR(lower->stat.st_mode) ? lower_lookup(lower, name, &next) : -ENOENT;

		if (err)
			return err;
		lower_put(lower);
		lower = next;
	}
	*found = take(lower);
	return 0;
}

int lower_restat(struct lower *lower, int fd)
{
	struct stat host;

	if (lower->is_copy)
		return 0;
	if (fstat(fd, &host))
		return -errno;

	nanos checked = lower->checked;

	set_stat(lower, &host, true);
	lower->checked = checked; /* this says nothing about its name */
	return 0;
}

void lower_refresh(struct lower *lower)
{
	struct finding found;

	if (lower_fresh(lower) ||
	    (lower->named && recheck(lower->parent, lower->name, lower->place, lower, &found) > 0))
		return;

	int fd = lower->on_host ? cached_fd_use(&lower->fd) : -1;

	if (fd >= 0 && lower_restat(lower, fd))
		cached_fd_close(&lower->fd);
}

/* Content */

/* The name may have come to mean something else since it was looked up. */
static int check_opened(struct lower *lower, int fd)
{
	struct stat host;

	if (fstat(fd, &host))
		return -errno;
	if ((host.st_mode ^ lower->stat.st_mode) & S_IFMT || !visible(&host, lower->flags) ||
	    (S_ISREG(host.st_mode) && lower->in_use && !same_file(&host, &lower->stat)))
		return -ESTALE;
	set_stat(lower, &host, true);
	return 0;
}

static int open_host(struct lower *lower, bool ahead)
{
	bool is_folder = S_ISDIR(lower->stat.st_mode);
	bool certain = !(lower->flags & VIEW_WORLD_ONLY) &&
		       (is_folder || monotonic_now() - lower->checked < JUST_CHECKED);
	int folder_fd = lower_fd(lower->parent);

	if (folder_fd < 0)
		return folder_fd;

	scoped_fd int fd =
		open_in_folder(folder_fd, lower->name, O_RDONLY | (is_folder ? O_DIRECTORY : 0));

	/* It may still be possible to pass through. */
	if (fd == -EACCES && is_folder)
		fd = open_in_folder(folder_fd, lower->name, O_PATH | O_DIRECTORY);
	if (fd < 0)
		return fd == -ENOENT || fd == -ELOOP || fd == -ENOTDIR || fd == -ENXIO ? -ESTALE
										       : fd;

	int err = certain ? 0 : check_opened(lower, fd);

	if (err)
		return err;
	if (is_folder)
		lower->in_use = false;
	else if ((fd = lower_screen_content(lower, fd, ahead)) < 0)
		return fd;
	cached_fd_set(&lower->fd, take_fd(&fd));
	return lower->fd.fd;
}

int lower_fd(struct lower *lower)
{
	if (!lower->on_host)
		return -ESTALE;
	/* A file that is grafted within the workspace is screened like the rest. */
	if (place_entry(lower->place) &&
	    !(S_ISREG(lower->stat.st_mode) && lower->flags & VIEW_WORKSPACE))
		return lower->place->entry->fd;

	int fd = cached_fd_use(&lower->fd);

	if (fd < 0)
		fd = open_host(lower, false);
	lower->in_use |= fd >= 0 && lower->opens;
	return fd;
}

bool lower_prepare(struct lower *lower)
{
	return lower->on_host && !lower->place && !lower->masked &&
	       (cached_fd_use(&lower->fd) >= 0 || open_host(lower, true) >= 0);
}

const char *lower_text(const struct lower *lower)
{
	return lower->on_host ? NULL : lower->place->entry->text;
}

void lower_opened(struct lower *lower)
{
	if (!lower->opens++)
		cached_fd_set_precious(&lower->fd, true);
}

void lower_closed(struct lower *lower)
{
	if (--lower->opens)
		return;
	lower->in_use = false;
	cached_fd_set_precious(&lower->fd, false);
}

int lower_read_link(struct lower *lower)
{
	static char buffer[PATH_MAX];

	if (lower->target)
		return 0;
	if (!lower->on_host) {
		lower->target = string_copy(lower_text(lower));
		return 0;
	}

	int fd = lower_fd(lower->parent);

	if (fd < 0)
		return fd;

	ssize_t length = readlinkat(fd, lower->name, buffer, sizeof(buffer) - 1);

	if (length <= 0)
		return length ? -errno : -ENOENT;
	buffer[length] = '\0';
	lower->target = string_copy(buffer);
	return 0;
}

/* Listings: for each item its number, its type, and its name with a NUL. */

static void add_item(struct lower *folder, const char *name, uint64_t ino, unsigned char type)
{
	const size_t name_size = strlen(name) + 1;
	char *room = text_extend(&folder->listing, sizeof(ino) + sizeof(type) + name_size);

	room = mempcpy(room, &ino, sizeof(ino));
	room = mempcpy(room, &type, sizeof(type));
	memcpy(room, name, name_size);
}

bool lower_next(const struct lower *folder, size_t *position, struct lower_item *item)
{
	if (*position >= folder->listing.length)
		return false;

	const char *at = folder->listing.bytes + *position;

	memcpy(&item->ino, at, sizeof(item->ino));
	item->type = at[sizeof(item->ino)];
	item->name = at + sizeof(item->ino) + sizeof(item->type);
	*position += item->name + strlen(item->name) + 1 - at;
	return true;
}

static void add_probed(struct lower *folder, const char *name, const struct place *place)
{
	struct finding found;

	if (probe(folder, name, place, &found))
		return;
	add_item(folder, name,
		 found.on_host ? ino_of_host(folder->layer, found.stat.st_dev, found.stat.st_ino)
			       : ino_made_up(folder, name),
		 IFTODT(found.stat.st_mode));
}

static void add_host_item(struct lower *folder, const struct dirent64 *item)
{
	const char *name = item->d_name;

	if (!strcmp(name, ".") || !strcmp(name, "..") || place_child(folder->place, name) ||
	    is_temporary(folder, name))
		return;
	if ((folder->flags & VIEW_WORLD_ONLY && item->d_type != DT_LNK) ||
	    lower_minds(folder, name))
		add_probed(folder, name, NULL);
	else
		add_item(folder, name, ino_of_host(folder->layer, folder->stat.st_dev, item->d_ino),
			 item->d_type);
}

static void add_host_items(struct lower *folder, const char *records, size_t length)
{
	for (size_t at = 0; at < length;) {
		const struct dirent64 *item = (const void *)(records + at);

		add_host_item(folder, item);
		at += item->d_reclen;
	}
}

static bool rewind_listing(struct lower *folder, int fd)
{
	const bool was_listed = folder->in_use || place_entry(folder->place);

	folder->in_use = true;
	return !was_listed || !lseek(fd, 0, SEEK_SET);
}

static int list_host(struct lower *folder)
{
	static _Alignas(struct dirent64) char buffer[64 * KIB];
	int fd = lower_fd(folder);
	ssize_t length = -1;

	/* Its borrower may be moving its position. */
	if (fd >= 0 && folder->fd.lent &&
	    (fd = open_in_folder(fd, ".", O_RDONLY | O_DIRECTORY)) >= 0)
		cached_fd_set(&folder->fd, fd);
	if (fd < 0)
		return fd == -ESTALE ? 0 : fd;
	if (rewind_listing(folder, fd)) {
		while ((length = getdents64(fd, buffer, sizeof(buffer))) > 0)
			add_host_items(folder, buffer, length);
	}
	if (!length || errno == ENOENT)
		return 0;
	return errno == EBADF ? -EACCES : -errno; /* opened with O_PATH */
}

int lower_list(struct lower *folder)
{
	nanos now = monotonic_now();

	if (still_good(folder, folder->listed))
		return 0;
	folder->listing.length = 0;

	int err = folder->on_host ? list_host(folder) : 0;

	if (folder->place) {
		list_for_each(child, &folder->place->children, struct place, sibling)
			add_probed(folder, child->name, child);
	}
	folder->listed = err ? 0 : now;
	return err;
}

static bool read_unlocked(int fd, struct text *records)
{
	char chunk[4 * KIB];
	ssize_t length;

	host_io_begin();
	while ((length = getdents64(fd, chunk, sizeof(chunk))) > 0)
		text_add(records, chunk, length);
	host_io_end();
	return !length;
}

void lower_list_ahead(struct lower *folder)
{
	if (folder->place || still_good(folder, folder->listed))
		return;

	scoped_lower struct lower *held = lower_get(folder);
	scoped_text struct text records = { 0 };
	const nanos now = monotonic_now();
	const int fd = lower_fd(folder);

	if (fd < 0 || folder->fd.lent || !rewind_listing(folder, fd) ||
	    !cached_fd_lend(&folder->fd))
		return;
	/* Whoever lists the folder meanwhile, or learns that it has changed, replaces this mark. */
	folder->listed = -now;

	const bool whole = read_unlocked(fd, &records);

	cached_fd_take_back(&folder->fd);
	if (!whole || folder->listed != -now)
		return;
	folder->listing.length = 0;
	add_host_items(folder, records.bytes, records.length);
	folder->listed = now;
}
