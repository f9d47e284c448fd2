#include "syscalls/answers.h"

#include <string.h>

#include "base/alloc.h"
#include "fs/ahead.h"
#include "fs/notify.h"
#include "sentry/delegation.h"
#include "sentry/run.h"

#define FIRST_BATCH 32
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

static void set_prefix(struct draft *draft, const char *prefix, size_t length)
{
	*(char *)mempcpy(draft->answers->records, prefix, length) = '\0';
	draft->answers->first = draft->length = aligned(length + 1);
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

	const bool wasted = 4 * (size_t)context_answers_used(t->context) < habits->given;

	habits->rest = habits->last_rest = wasted ? min(2 * habits->last_rest + 8, REST_MAX) : 0;
	habits->batch = wasted ? 0 : min(2 * max(habits->batch + 0, FIRST_BATCH), BATCH_MAX);
	habits->given = 0;
	if (!wasted)
		ahead_confirm(t);
}

static size_t next_batch_size(struct task *t)
{
	struct answer_habits *habits = &t->habits;

	if (!habits->rest)
		return habits->batch ?: FIRST_BATCH;
	habits->rest--;
	return 0;
}

/* How much of `name` is the way to the folder of `path`; -1 if it ends in a link or with dots. */
static long prefix_length(struct task *t, int dirfd, const char *name, const struct path *path)
{
	const char *slash = strrchr(name, '/');
	long length = slash ? slash + 1 - name : 0;
	scoped_path struct path last = { 0 };

	if (length >= ANSWER_PATH_BYTES || vfs_lookup(t, dirfd, name, AT_SYMLINK_NOFOLLOW, &last))
		return -1;
	return last.dentry == path->dentry && last.mount == path->mount ? length : -1;
}

void answer_after_stat(struct task *t, int dirfd, const char *name, const struct path *path,
		       size_t size)
{
	if (!*name) {
		t->habits.uses_statx = size == sizeof(struct statx);
		return;
	}
	if (!S_ISREG(path_inode(path)->attr.mode))
		return;
	judge_last_batch(t);
	ahead_list(t, path);

	size_t count = ahead_note(t, path);
	struct draft draft;

	count = count ? min(count, next_batch_size(t)) : 0;

	long prefix = count ? prefix_length(t, dirfd, name, path) : -1;

	if (prefix < 0 || !begin(&draft, t, dirfd, size))
		return;
	set_prefix(&draft, name, prefix);
	t->habits.given = count;

	/* A call that comes while the lock is free ends these answers, as it would later. */
	scoped_free struct peek *peeks = alloc_array(NULL, count, sizeof(*peeks));

	if (count >= SLOW_BATCH)
		context_expect_delay(t->context);
	ahead_stat(t, path, peeks, count);
	for (size_t i = 0; i < count; i++) {
		if (peeks[i].found && !add(&draft, peeks[i].name, path, &peeks[i].attr))
			break;
	}
}

void answer_after_open(struct task *t, int fd, struct file *file)
{
	const size_t size = t->habits.uses_statx ? sizeof(struct statx) : sizeof(struct stat);
	struct statx status;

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
