/* sentry/proc/tree.c - the inodes and open files of a tree.
 * Names are looked up afresh every time. An inode's number is a hash of its path, and finds the
 * inode again for as long as anything holds it. */
#include "sentry/proc/tree.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"

/* The text that all open files together may hold. */
#define HELD_TEXT_MAX_BYTES bounded(128 * MIB, 2)
#define STORE_MAX_BYTES	    128

struct tree {
	struct filesystem fs;
	struct map nodes;
};

struct node {
	struct inode inode;
	struct map_link link;
	const struct tree_entry *entry;
	struct subject subject; /* holds a reference to its process */
};

struct tree_listing {
	const struct node *folder;
	struct listing *listing;
};

static const struct inode_ops node_ops, object_link_ops;
static size_t held_text_bytes;

static struct node *node_of(struct inode *inode)
{
	return container_of(inode, struct node, inode);
}

struct task *subject_task(const struct subject *subject)
{
	if (!subject->tid)
		return process_leader(subject->process);

	struct task *thread = task_find(subject->process->pids, subject->tid);

	return thread && thread->process == subject->process ? thread : NULL;
}

const struct subject *tree_subject(struct inode *inode, const struct tree_entry *entry)
{
	return inode->ops == &node_ops && node_of(inode)->entry == entry ? &node_of(inode)->subject
									 : NULL;
}

static bool subject_gone(const struct subject *subject)
{
	return subject->process &&
	       (subject->process->state == PROCESS_REAPED ||
		(subject->tid && subject->tid != subject->process->pid && !subject_task(subject)));
}

static int check_access(struct task *t, const struct node *node)
{
	if (subject_gone(&node->subject))
		return -ENOENT;
	return node->entry->guarded && !task_may_inspect(t, node->subject.process) ? -EACCES : 0;
}

/* Root owns the files of a process that is not dumpable, which can still enter its own folders. */
static int node_refresh(struct task *t, struct inode *inode)
{
	const struct node *node = node_of(inode);
	const struct process *p = node->subject.process;

	if (!p || p->state == PROCESS_REAPED)
		return 0;

	bool owned = p->dumpable || inode->attr.mode == (S_IFDIR | 0555) ||
		     (S_ISDIR(inode->attr.mode) && t && t->process == p);

	inode->attr.uid = owned ? process_creds(p)->uid.effective : 0;
	inode->attr.gid = owned ? process_creds(p)->gid.effective : 0;
	if (node->entry->permissions)
		inode->attr.mode =
			(node->entry->mode & S_IFMT) | node->entry->permissions(&node->subject);
	/* Programs count their threads by the links of /proc/self/task. */
	if (!strcmp(node->entry->name, "task"))
		inode->attr.nlink = 2 + p->thread_count;
	return 0;
}

static struct inode *node_get(struct tree *tree, uint64_t ino, const struct tree_entry *entry,
			      struct subject subject)
{
	map_for_each_match(old, &tree->nodes, hash_number(ino), struct node, link) {
		if (old->entry == entry && old->subject.process == subject.process &&
		    old->subject.tid == subject.tid && old->subject.number == subject.number)
			return inode_get(&old->inode);
	}

	struct node *node = alloc(struct node);
	struct attr *attr = &node->inode.attr;

	inode_init(&node->inode, &tree->fs, entry->target ? &object_link_ops : &node_ops);
	attr->ino = ino;
	attr->mode = entry->mode;
	attr->nlink = 1;
	attr->atime = attr->mtime = attr->ctime = file_time_now();
	node->entry = entry;
	node->subject = subject;
	if (subject.process)
		process_get(subject.process);
	map_insert(&tree->nodes, &node->link, hash_number(ino));
	return &node->inode;
}

static void node_release(struct inode *inode)
{
	struct node *node = node_of(inode);

	map_remove(&container_of(inode->fs, struct tree, fs)->nodes, &node->link);
	if (node->subject.process)
		process_put(node->subject.process);
	free(node);
}

static uint64_t child_ino(const struct node *folder, const char *name)
{
	return (hash_bytes(name, strlen(name), folder->inode.attr.ino) >> 16) + 2;
}

static const struct tree_entry *find_entry(const struct tree_entry *entries, const char *name)
{
	for (; entries && entries->mode; entries++) {
		if (!strcmp(entries->name, name))
			return entries;
	}
	return NULL;
}

/* The number in a member's name, which has no sign and no leading zero; or -1. */
static int member_number(const struct tree_family *family, const char *name)
{
	size_t prefix = strlen(family->member.name);

	if (strncmp(name, family->member.name, prefix))
		return -1;
	name += prefix;
	if (!name[0] || name[strspn(name, "0123456789")] || (name[0] == '0' && name[1]))
		return -1;

	long number = strtol(name, NULL, 10);

	return number <= INT_MAX ? (int)number : -1;
}

static int node_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found)
{
	const struct node *folder = node_of(dir);
	const struct tree_family *family = folder->entry->family;
	const struct tree_entry *entry = find_entry(folder->entry->children, name)
						 ?: find_entry(folder->entry->more_children, name);
	struct subject subject = folder->subject;

	if (entry && entry->number)
		subject.number = entry->number;
	if (subject_gone(&subject))
		return -ENOENT;
	if (!entry) {
		int number = t && family ? member_number(family, name) : -1;

		if (number < 0 || !family->select(t, &subject, number))
			return -ENOENT;
		entry = &family->member;
	}
	*found = node_get(container_of(dir->fs, struct tree, fs), child_ino(folder, name), entry,
			  subject);
	return node_refresh(t, *found);
}

static void list_name(const struct tree_listing *listing, const char *name, mode_t mode)
{
	listing_add(listing->listing, name, child_ino(listing->folder, name), IFTODT(mode));
}

static void list_entries(const struct tree_listing *listing, const struct tree_entry *entries)
{
	for (; entries && entries->mode; entries++)
		list_name(listing, entries->name, entries->mode);
}

void tree_list_member(struct tree_listing *listing, int number)
{
	const struct tree_entry *member = &listing->folder->entry->family->member;
	char name[NAME_MAX];

	snprintf(name, sizeof(name), "%s%d", member->name, number);
	list_name(listing, name, member->mode);
}

static int node_list(struct task *t, struct inode *dir, struct listing *out)
{
	const struct node *folder = node_of(dir);
	struct tree_listing listing = { folder, out };
	int err = check_access(t, folder);

	if (err)
		return err;
	list_entries(&listing, folder->entry->children);
	list_entries(&listing, folder->entry->more_children);
	if (folder->entry->family)
		folder->entry->family->list(t, &folder->subject, &listing);
	return 0;
}

static int show(struct task *t, const struct node *node, struct text *out)
{
	if (node->entry->show)
		return node->entry->show(t, &node->subject, out);
	text_add_string(out, node->entry->text);
	return 0;
}

static int node_follow(struct task *t, struct inode *inode, struct path *target)
{
	const struct node *node = node_of(inode);
	int err = check_access(t, node);

	if (err)
		return err;

	const struct task *owner = subject_task(&node->subject);
	const struct path *path = owner ? node->entry->target(owner, &node->subject) : NULL;

	if (!path || !path->dentry)
		return -ENOENT;
	*target = path_get(path);
	return 0;
}

static int node_read_link(struct task *t, struct inode *inode, struct text *text)
{
	scoped_path struct path target = { 0 };

	if (!node_of(inode)->entry->target)
		return show(t, node_of(inode), text);

	int err = node_follow(t, inode, &target);

	if (!err)
		path_describe(t, &target, text);
	return err;
}

/* Truncation, which a shell's `>` asks for, changes nothing, as on Linux. */
static int node_set_attr(struct task *t, struct inode *inode, unsigned fields,
			 const struct attr *to)
{
	if (fields & (ATTR_MODE | ATTR_UID | ATTR_GID))
		return -EPERM;
	if (fields & ATTR_ATIME)
		inode->attr.atime = to->atime;
	if (fields & ATTR_MTIME)
		inode->attr.mtime = to->mtime;
	return 0;
}

static void drop_text(struct text *text)
{
	held_text_bytes -= text->length;
	text_free(text);
	*text = (struct text){ 0 };
}

static int remake_text(struct task *t, struct file *file)
{
	const struct node *node = node_of(file->inode);
	scoped_text struct text fresh = { 0 };
	int err = subject_gone(&node->subject) ? -ESRCH : show(t, node, &fresh);

	drop_text(file->data);
	if (err)
		return err;
	if (fresh.length > HELD_TEXT_MAX_BYTES - held_text_bytes)
		return -ENOMEM;
	text_add(file->data, text_string(&fresh), fresh.length);
	held_text_bytes += fresh.length;
	return 0;
}

static ssize_t text_read(struct file *file, struct io *io, off_t *position)
{
	const struct text *text = file->data;
	int err = *position && text->bytes ? 0 : remake_text(io->task, file);

	if (err || (size_t)*position >= text->length)
		return err;

	ssize_t length = io_copy_out(io, text->bytes + *position, text->length - *position);

	*position += max(length, 0);
	return length;
}

static ssize_t text_write(struct file *file, struct io *io, off_t *position)
{
	const struct node *node = node_of(file->inode);
	char text[STORE_MAX_BYTES] = { 0 };
	size_t offered = io->left;
	ssize_t length = io_copy_in(io, text, sizeof(text) - 1);

	if (length < 0)
		return length;
	if (subject_gone(&node->subject))
		return -ESRCH;
	return node->entry->store(io->task, &node->subject, text) ?: (ssize_t)offered;
}

off_t tree_seek(struct task *t, struct file *file, off_t offset, int whence)
{
	return whence == SEEK_SET || whence == SEEK_CUR ? file_seek_regular(t, file, offset, whence)
							: -EINVAL;
}

static void text_release(struct file *file)
{
	drop_text(file->data);
	free(file->data);
}

static const struct file_ops text_ops = {
	.read = text_read,
	.write = text_write,
	.seek = tree_seek,
	.release = text_release,
};

static int node_open(struct task *t, struct inode *inode, struct file *file)
{
	const struct node *node = node_of(inode);
	bool takes_writes = node->entry->store || node->entry->open;
	int err = file_writable(file) && !takes_writes ? -EACCES : check_access(t, node);

	if (err)
		return err;
	if (node->entry->open)
		return node->entry->open(t, &node->subject, file);
	file->ops = &text_ops;
	file->data = alloc(struct text);
	return 0;
}

static const struct inode_ops node_ops = {
	.lookup = node_lookup,
	.list = node_list,
	.refresh = node_refresh,
	.set_attr = node_set_attr,
	.read_link = node_read_link,
	.open = node_open,
	.release = node_release,
};

static const struct inode_ops object_link_ops = {
	.refresh = node_refresh,
	.read_link = node_read_link,
	.follow = node_follow,
	.release = node_release,
};

struct filesystem *tree_new(const char *type, uint32_t magic, const struct tree_entry *root)
{
	struct tree *tree = alloc(struct tree);

	tree->fs = (struct filesystem){ .type = type, .magic = magic, .dev = filesystem_new_dev() };
	tree->fs.root = node_get(tree, 1, root, (struct subject){ 0 });
	return &tree->fs;
}
