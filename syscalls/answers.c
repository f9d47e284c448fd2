#include "syscalls/answers.h"

#include <string.h>

#include "base/alloc.h"
#include "fs/ahead.h"
#include "fs/notify.h"
#include "sentry/delegation.h"
#include "sentry/run.h"

#define FIRST_BATCH 64
#define BATCH_MAX   256
#define SLOW_BATCH  24 /* takes the host longer than a stub would spin */
#define REST_MAX    1024

_Static_assert(sizeof(struct stat) == STAT_BYTES && sizeof(struct statx) == STATX_BYTES,
	       "the stub has these sizes");

/* The answers lie in memory that the guest can write, so nothing is read back from there. */
struct draft {
	struct answers *answers;
	size_t length, room, result_size;
};

static bool begin(struct draft *draft, struct task *t, int fd, size_t result_size)
{
	draft->answers = task_unwatched(t) ? context_answers(t->context, &draft->room) : NULL;
	if (!draft->answers)
		return false;
	draft->length = 0;
	draft->result_size = result_size;
	draft->answers->fd = fd;
	draft->answers->result_size = result_size;
	draft->answers->first = draft->answers->length = 0;
	return true;
}

static size_t aligned(size_t length)
{
	return (length + 7) & ~7UL;
}

static void set_prefix(struct draft *draft, const char *prefix)
{
	const size_t size = strlen(prefix) + 1;

	memcpy(draft->answers->records, prefix, size);
	draft->answers->first = draft->length = aligned(size);
}

static bool add(struct draft *draft, const char *name, const struct path *path,
		const struct attr *attr)
{
	struct answer *answer = (struct answer *)(draft->answers->records + draft->length);
	size_t length = strlen(name) + 1;
	size_t size = aligned(sizeof(*answer) + draft->result_size + length);

	if (size > draft->room - draft->length)
		return false;
	answer->size = size;
	stat_encode(path, attr, answer->bytes, draft->result_size);
	memcpy(answer->bytes + draft->result_size, name, length);
	draft->answers->length = draft->length += size;
	return true;
}

/* The more of its last batch a task has used, the more it gets; after a waste it gets a rest. */
static void judge_last_batch(struct task *t)
{
	struct answer_habits *habits = &t->habits;

	if (!habits->given)
		return;

	const unsigned used = min(context_answers_used(t->context), (unsigned)habits->given);
	const bool wasted = 4 * used < habits->given;

	habits->rest = habits->last_rest = wasted ? min(2 * habits->last_rest + 8, REST_MAX) : 0;
	habits->batch = wasted ? 0 : min(2 * max(habits->batch + 0, FIRST_BATCH), BATCH_MAX);
	habits->given = 0;
	if (!wasted)
		ahead_confirm(t, used);
}

static size_t next_batch_size(struct task *t)
{
	struct answer_habits *habits = &t->habits;

	if (!habits->rest)
		return habits->batch ?: FIRST_BATCH;
	habits->rest--;
	return 0;
}

/* The way to the files that follow `path`, or that are in it. Fails if `name` ends in a link, or a
 * file's with dots. */
static bool find_prefix(struct task *t, int dirfd, const char *name, const struct path *path,
			char prefix[ANSWER_PATH_BYTES])
{
	const bool is_folder = S_ISDIR(path_inode(path)->attr.mode);
	const char *end = is_folder ? strchr(name, '\0') : strrchr(name, '/');
	scoped_path struct path last = { 0 };

	if ((end && end - name + 1 >= ANSWER_PATH_BYTES) ||
	    vfs_lookup(t, dirfd, name, AT_SYMLINK_NOFOLLOW, &last))
		return false;
	if (end)
		memcpy(mempcpy(prefix, name, end - name), "/", 2);
	else
		*prefix = '\0';
	return last.dentry == path->dentry && last.mount == path->mount;
}

static size_t files_expected_after(struct task *t, const struct path *path)
{
	const mode_t mode = path_inode(path)->attr.mode;

	/* The answers take `path` for their own in saying where they are mounted. */
	if ((!S_ISREG(mode) && !S_ISDIR(mode)) || path_is_mount_root(path))
		return 0;
	judge_last_batch(t);
	if (S_ISDIR(mode))
		return ahead_note_folder(t, path);
	ahead_list(t, path);
	return ahead_note(t, path);
}

void answer_after_stat(struct task *t, int dirfd, const char *name, const struct path *path,
		       size_t size)
{
	if (!*name) {
		t->habits.uses_statx = size == sizeof(struct statx);
		return;
	}

	size_t count = files_expected_after(t, path);
	char prefix[ANSWER_PATH_BYTES];
	struct draft draft;

	count = count ? min(count, next_batch_size(t)) : 0;
	if (!count || !find_prefix(t, dirfd, name, path, prefix) || !begin(&draft, t, dirfd, size))
		return;
	set_prefix(&draft, prefix);
	t->habits.given = count;

	/* A call that comes while the lock is free ends these answers, as it would later. */
	scoped_free struct peek *peeks = alloc_array(NULL, count, sizeof(*peeks));
	const bool is_folder = S_ISDIR(path_inode(path)->attr.mode);

	if (count >= SLOW_BATCH)
		context_expect_delay(t->context);
	ahead_stat(t, is_folder ? path->dentry : path->dentry->parent, peeks, count);
	for (size_t i = 0; i < count; i++) {
		if (peeks[i].found && !add(&draft, peeks[i].name, path, &peeks[i].attr))
			break;
	}
}

void answer_after_open(struct task *t, int fd, struct file *file)
{
	const size_t size = t->habits.uses_statx ? sizeof(struct statx) : sizeof(struct stat);
	struct statx status;

	if (S_ISDIR(file->inode->attr.mode))
		ahead_note_listing(t);
	if (!file_is_plain(file) || inode_refresh(t, file->inode))
		return;
	stat_encode(&file->path, &file->inode->attr, &status, size);
	delegate_after_open(t, fd, file, &status, size);
	if (S_ISREG(file->inode->attr.mode) && ahead_note(t, &file->path))
		ahead_prepare_next(t, &file->path);
}

/* A vfork child shares its stub with a parent that may have another root. A guest that is told of
 * the host's edits expects to see them at once. */
void answer_after_readlink(struct task *t, const char *name, const struct path *path)
{
	const struct inode *inode = path_inode(path);
	scoped_text struct text plain = { 0 };

	if (*name == '/' && S_ISDIR(inode->attr.mode) && inode->fs->lookup_lifetime &&
	    task_unwatched(t) && !t->vfork_parent && !notify_listeners &&
	    !path_describe_folder(t, path, &plain) && !strcmp(text_string(&plain), name))
		context_tell_plain_folder(t->context);
}
