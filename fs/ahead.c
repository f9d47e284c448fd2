#include "fs/ahead.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/loop.h"
#include "fs/dentry.h"
#include "fs/folder.h"

/* Tasks whose ids meet in one track only spoil each other's guesses. */
#define TRACKS		 32
#define NAMES_MAX	 16384
#define SKIP_MAX	 256 /* names that a task may pass over and still be on its way */
#define STREAK_FOR_ORDER 2
#define NAMES_FOR_HABIT	 8
/* Listing a folder must not cost much more than the task has spent in it. */
#define FOLDER_BYTES_PER_STEP 2048
#define NAMES_PER_STEP	      32

struct track {
	pid_t pid, tid;
	const struct dentry *folder; /* only ever compared */
	char last[NAME_MAX + 1];
	unsigned streak, wanted_streak;
	bool ascending;
	bool habit;	      /* the task follows the order of its folders */
	bool came_with_habit; /* to this folder */
	bool by_name;	      /* of the order in `names` */

	const struct dentry *seen; /* a folder that it has just looked at; only ever compared */
	bool folder_first;	   /* from such a folder it went straight to the files */

	/* The folder's names in the order that the task follows, each after a byte with its type. */
	struct text text;
	const char **names;
	size_t count, capacity;
	size_t next; /* the index after that of `last`, if `count` is not 0 */
};

static struct track tracks[TRACKS];
static const struct track *last_confirmed;

static struct {
	struct work work;
	struct dentry *folder;
	char name[NAME_MAX + 1];
} preparing;

/* Threads that share out a job go about it in the same way. */
static void hand_over(struct track *track, const struct task *t)
{
	const struct track *sibling = last_confirmed;

	if (track->pid != task_pid(t))
		track->habit = track->folder_first = false;
	if (sibling && sibling != track && sibling->pid == task_pid(t)) {
		track->habit = true;
		track->by_name = sibling->by_name;
		track->folder_first = sibling->folder_first;
	}
	track->pid = task_pid(t);
	track->tid = task_tid(t);
}

static struct track *track_of(const struct task *t)
{
	struct track *track = &tracks[(unsigned)task_tid(t) % TRACKS];

	if (track->tid != task_tid(t))
		hand_over(track, t);
	return track;
}

static void add_name(void *arg, const char *name, size_t length, unsigned char type)
{
	struct track *track = arg;

	if (++track->count > NAMES_MAX)
		return;

	char *room = text_extend(&track->text, length + 2);

	room[0] = (char)type;
	*(char *)mempcpy(room + 1, name, length) = '\0';
}

/* Returns how many names the folder has, even if that is too many to keep. */
static size_t list_names(struct task *t, struct track *track, struct inode *folder)
{
	track->text.length = 0;

	int err = folder_for_each(t, folder, add_name, track);
	size_t found = track->count;

	if (err || found > NAMES_MAX)
		track->count = 0;
	if (track->count > track->capacity) {
		track->capacity = track->count;
		track->names = alloc_array(track->names, track->capacity, sizeof(char *));
	}

	const char *next = track->text.bytes;

	for (size_t i = 0; i < track->count; i++) {
		track->names[i] = next + 1;
		next += strlen(next + 1) + 2;
	}
	return found;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_names(struct track *track)
{
	if (track->count)
		qsort(track->names, track->count, sizeof(char *), compare_names);
}

static bool seek(struct track *track, const char *name, size_t from, size_t reach)
{
	for (size_t i = from; i < track->count && i - from < reach; i++) {
		if (!strcmp(track->names[i], name)) {
			track->next = i + 1;
			return true;
		}
	}
	return false;
}

static bool is_worth_listing(struct task *t, const struct inode *folder, unsigned streak)
{
	return folder->attr.size <= (off_t)streak * FOLDER_BYTES_PER_STEP &&
	       !inode_permission(task_creds(t), folder, R_OK | X_OK);
}

/* With `as_before`, the order is of the same kind as in the folder before. */
static bool find_order(struct task *t, struct track *track, struct inode *folder, const char *name,
		       bool as_before)
{
	if (track->streak < track->wanted_streak || !is_worth_listing(t, folder, track->streak))
		return false;

	size_t listed = list_names(t, track, folder);

	track->wanted_streak = 2 * track->streak + listed / NAMES_PER_STEP;
	if (!as_before) {
		if (seek(track, track->last, 0, SIZE_MAX) && seek(track, name, track->next, 1)) {
			track->by_name = false;
			return true;
		}
		if (!track->ascending)
			return false;
		track->by_name = true;
	}
	if (track->by_name)
		sort_names(track);
	return seek(track, name, 0, SIZE_MAX);
}

/* A task that has followed one folder's order is taken to follow the next one's. */
static void change_folder(struct track *track, const struct dentry *folder)
{
	track->folder = folder;
	track->last[0] = '\0';
	track->count = track->next = 0;
	track->streak = track->habit ? STREAK_FOR_ORDER : 0;
	track->wanted_streak = STREAK_FOR_ORDER;
	track->ascending = true;
	track->came_with_habit = track->habit;
	track->habit = false;
}

/* A habit has the next folder listed, so the task must have made use of this one's listing. */
static bool listing_has_paid(const struct track *track)
{
	return track->count && track->count <= (size_t)track->streak * NAMES_PER_STEP;
}

/* Following a small folder makes no habit, and breaks none. */
static void judge_habit(struct track *track)
{
	track->habit = listing_has_paid(track) &&
		       (track->came_with_habit || track->count >= NAMES_FOR_HABIT);
}

static size_t files_to_come(const struct track *track)
{
	size_t count = 0;

	while (count < SKIP_MAX && track->next + count < track->count &&
	       track->names[track->next + count][-1] != DT_DIR)
		count++;
	return count;
}

static void step(struct task *t, struct track *track, const struct dentry *entry)
{
	if (entry->parent != track->folder) {
		change_folder(track, entry->parent);
		if (!track->came_with_habit ||
		    !find_order(t, track, entry->parent->inode, entry->name, true))
			track->count = 0;
		/* Its last file gives it no chance to show more. */
		track->habit = listing_has_paid(track) && !files_to_come(track);
		return;
	}
	track->streak++;
	track->ascending &= strcmp(track->last, entry->name) < 0;
	if (track->count ? !seek(track, entry->name, track->next, SKIP_MAX)
			 : !find_order(t, track, entry->parent->inode, entry->name, false))
		track->count = 0;
	judge_habit(track);
}

static bool is_last(const struct track *track, const struct dentry *entry)
{
	return entry->parent == track->folder && !strcmp(entry->name, track->last);
}

void ahead_confirm(const struct task *t, unsigned used)
{
	struct track *track = track_of(t);

	track->streak += used;
	judge_habit(track);
	track->seen = NULL;
	if (track->habit)
		last_confirmed = track;
}

static bool can_look_ahead(const struct dentry *entry)
{
	return entry->cached && entry->parent->inode->ops->peek;
}

static bool will_list(struct task *t, const struct dentry *folder)
{
	const struct track *track = track_of(t);

	return folder != track->folder && track->habit &&
	       is_worth_listing(t, folder->inode, STREAK_FOR_ORDER);
}

static void list_unlocked(const struct dentry *folder)
{
	struct inode *inode = inode_get(folder->inode);

	inode->ops->prepare(inode);
	inode_put(inode);
}

void ahead_list(struct task *t, const struct path *path)
{
	if (can_look_ahead(path->dentry) && will_list(t, path->dentry->parent))
		list_unlocked(path->dentry->parent);
}

size_t ahead_note(struct task *t, const struct path *path)
{
	const struct dentry *entry = path->dentry;
	struct track *track = track_of(t);

	if (!can_look_ahead(entry))
		return 0;
	if (track->seen)
		track->folder_first = entry->parent == take(track->seen);
	if (!is_last(track, entry)) {
		step(t, track, entry);
		memcpy(track->last, entry->name, entry->length + 1);
	}
	return files_to_come(track);
}

static bool will_enter(struct task *t, const struct dentry *folder)
{
	const struct track *track = track_of(t);

	return track->folder_first && track->by_name && folder->cached &&
	       folder->inode->ops->peek && will_list(t, folder);
}

size_t ahead_note_folder(struct task *t, const struct path *path)
{
	const struct dentry *folder = path->dentry;
	struct track *track = track_of(t);

	track->seen = folder;
	if (!will_enter(t, folder))
		return 0;
	list_unlocked(folder);
	/* Its permissions may have changed meanwhile. */
	if (!will_enter(t, folder))
		return 0;
	change_folder(track, folder);
	list_names(t, track, folder->inode);
	sort_names(track);

	const size_t count = files_to_come(track);

	/* A folder that only leads to others breaks no habit. */
	track->habit = listing_has_paid(track) && !count;
	return count;
}

void ahead_note_listing(const struct task *t)
{
	struct track *track = track_of(t);

	if (take(track->seen))
		track->folder_first = false;
}

static const char *ahead_name(const struct task *t, size_t index)
{
	const struct track *track = track_of(t);

	return track->names[track->next + index];
}

void ahead_stat(struct task *t, struct dentry *place, struct peek *peeks, size_t count)
{
	scoped_dentry struct dentry *folder = dentry_get(place);
	const bool any_cached = !list_empty(&folder->children);
	const nanos now = cache_time();

	for (size_t i = 0; i < count; i++) {
		const char *name = ahead_name(t, i);
		const size_t length = strlen(name);
		scoped_dentry struct dentry *entry =
			any_cached ? dentry_find(folder, name, length, now) : NULL;

		memcpy(peeks[i].name, name, length + 1);
		peeks[i].wanted = !entry;
		peeks[i].found = entry && entry->inode && S_ISREG(entry->inode->attr.mode) &&
				 !inode_refresh(t, entry->inode);
		if (peeks[i].found)
			peeks[i].attr = entry->inode->attr;
	}

	struct inode *inode = inode_get(folder->inode);

	inode->ops->peek(inode, peeks, count);
	inode_put(inode);
}

static void prepare(struct work *work)
{
	scoped_dentry struct dentry *folder = take(preparing.folder);
	size_t length = strlen(preparing.name);
	scoped_dentry struct dentry *entry =
		dentry_find(folder, preparing.name, length, cache_time());

	if (!entry && dentry_fetch(NULL, folder, preparing.name, length, &entry))
		return;
	if (entry->inode && S_ISREG(entry->inode->attr.mode))
		entry->inode->ops->prepare(entry->inode);
}

void ahead_prepare_next(struct task *t, const struct path *path)
{
	const struct track *track = track_of(t);

	if (preparing.folder || track->next >= track->count || !is_last(track, path->dentry))
		return;

	const char *name = ahead_name(t, 0);

	if (name[-1] != DT_REG)
		return;
	memcpy(preparing.name, name, strlen(name) + 1);
	preparing.folder = dentry_get(path->dentry->parent);
	preparing.work.run = prepare;
	work_queue(&preparing.work);
}
