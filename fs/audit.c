/* Writing one file takes many calls: create, write, chown, chmod, set the times. What the process
 * that wrote a file then does to it is left out, unless it makes the file a program. */
#include "fs/audit.h"

#include <string.h>

#include "fs/dentry.h"

#define CUT_MARK     "..."
#define PROGRAM_BITS (S_IXUSR | S_IXGRP | S_IXOTH | S_ISUID | S_ISGID)

static char *put_before(char *end, const char *bytes, size_t length)
{
	return memcpy(end - length, bytes, length);
}

char *audit_name(const struct path *path, char *end)
{
	char *start = put_before(end, "", 1);
	struct path at = *path;

	if (path_is_anonymous(path))
		return put_before(start, at.dentry->name,
				  min((size_t)at.dentry->length, AUDIT_PATH_BYTES - 1));
	while (at.dentry->parent || at.mount->point.mount) {
		if (!at.dentry->parent) {
			at = at.mount->point;
			continue;
		}
		if (end - start + at.dentry->length + sizeof(CUT_MARK) > AUDIT_PATH_BYTES)
			return put_before(start, CUT_MARK, strlen(CUT_MARK));
		start = put_before(start, at.dentry->name, at.dentry->length);
		*--start = '/';
		at.dentry = at.dentry->parent;
	}
	return *start ? start : put_before(start, "/", 1);
}

/* `other` and `target` are the second string, if there is one. */
static void emit(struct task *t, struct trail_event event, const struct path *path,
		 const struct path *other, const char *target)
{
	char buffer[2 * AUDIT_PATH_BYTES], *end = buffer + sizeof(buffer), *start = end;

	if (other)
		start = audit_name(other, end);
	else if (target)
		start = put_before(put_before(end, "", 1), target,
				   strnlen(target, AUDIT_PATH_BYTES - 1));
	start = audit_name(path, start);
	event.pid = task_pid(t);
	event.length = end - start;
	trail_add(event, start);
}

void audit_created(struct task *t, const struct path *path, const char *target)
{
	if (!trail || !t)
		return;

	struct inode *inode = path_inode(path);

	inode->last_writer = task_pid(t);
	emit(t, (struct trail_event){ .kind = TRAIL_CREATED, .first = (int)inode->attr.mode }, path,
	     NULL, target);
}

void audit_linked(struct task *t, const struct path *path, const struct path *old)
{
	if (trail && t)
		emit(t, (struct trail_event){ .kind = TRAIL_LINKED }, path, old, NULL);
}

void audit_removed(struct task *t, const struct path *path)
{
	if (trail && t)
		emit(t, (struct trail_event){ .kind = TRAIL_REMOVED }, path, NULL, NULL);
}

void audit_renamed(struct task *t, const struct path *from, const struct path *to, bool exchange)
{
	if (trail && t)
		emit(t, (struct trail_event){ .kind = exchange ? TRAIL_EXCHANGED : TRAIL_RENAMED },
		     from, to, NULL);
}

/* Pipes, memfds and files without a name are nobody's to find afterwards. */
static bool is_wanted(const struct task *t, const struct path *path)
{
	return trail && t && !path_is_anonymous(path) && path_inode(path)->attr.nlink;
}

void audit_changed(struct task *t, const struct path *path)
{
	if (!is_wanted(t, path) || path_inode(path)->last_writer == task_pid(t))
		return;
	path_inode(path)->last_writer = task_pid(t);
	emit(t, (struct trail_event){ .kind = TRAIL_CHANGED }, path, NULL, NULL);
}

void audit_opened_for_writing(struct inode *inode)
{
	inode->last_writer = 0;
}

void audit_mapped(struct task *t, const struct path *path)
{
	if (is_wanted(t, path) && S_ISREG(path_inode(path)->attr.mode) &&
	    !trail_repeats(hash_number((uintptr_t)path->dentry) + path_inode(path)->attr.ino +
			   ((uint64_t)task_pid(t) << 40)))
		emit(t, (struct trail_event){ .kind = TRAIL_MAPPED }, path, NULL, NULL);
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

void audit_attributes(struct task *t, const struct path *path, const struct attr *before)
{
	if (!is_wanted(t, path))
		return;

	const struct attr *now = &path_inode(path)->attr;
	const struct trail_event mode = { .kind = TRAIL_MODE, .first = (int)now->mode };
	const struct trail_event owner = { .kind = TRAIL_OWNER,
					   .first = (int)now->uid,
					   .second = now->gid };
	bool is_writer = path_inode(path)->last_writer == task_pid(t);
	mode_t gained = S_ISREG(now->mode) ? now->mode & ~before->mode : 0;

	if ((gained & PROGRAM_BITS) || (!is_writer && now->mode != before->mode))
		emit(t, mode, path, NULL, NULL);
	if (is_writer)
		return;
	if (now->uid != before->uid || now->gid != before->gid)
		emit(t, owner, path, NULL, NULL);
	if (!same_time(now->mtime, before->mtime) || !same_time(now->atime, before->atime))
		emit(t, (struct trail_event){ .kind = TRAIL_TIMES }, path, NULL, NULL);
}
