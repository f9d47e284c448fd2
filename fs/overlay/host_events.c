/* fs/overlay/host_events.c - the host's edits to the workspace, as inotify events in the box.
 *
 * The jail has no inotify calls, so the host side adds the watches, and hands over its instance to
 * be read here. Only folders are watched: a file's events come through the folder that holds it.
 * Where the box has a copy of its own, the host's edit changes nothing and raises nothing; that
 * also silences the writes of `run --live`. Host syscalls: sendmsg, recvmsg, read, close. */
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "fs/inotify.h"
#include "fs/overlay/live.h"
#include "store/batch.h"

#define CONTENT_EVENTS (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE)

static struct host_watch instance = { .fd = -1 };
static struct overlay *watched_overlay;
/* By the number of the host's watch. A rename on the host can give two folders the same. */
static struct map folders;

static void unfollow(struct overlay_inode *folder)
{
	int number = folder->host_watch;

	if (!number)
		return;
	map_remove(&folders, &folder->by_host_watch);
	folder->host_watch = 0;
	if (!map_match(&folders, NULL, hash_number(number)))
		message_send(overlay_of(folder)->boot->reply_fd,
			     (struct message){ MESSAGE_UNWATCH, { number } }, -1);
}

static void on_ready(struct host_watch *watch, uint32_t events)
{
	host_events_take();
}

/* The watch's number, or 0. It waits, so that no edit falls between the guest's call and the watch. */
static int request_watch(struct overlay *overlay, int folder_fd)
{
	struct message message = { .type = MESSAGE_WATCH };
	scoped_fd int fd = -1;

	if (folder_fd < 0 || message_send(overlay->boot->reply_fd, message, folder_fd) ||
	    message_receive(overlay->boot->reply_fd, &message, &fd, true))
		return 0;
	if (fd >= 0 && instance.fd < 0) {
		watched_overlay = overlay;
		instance = (struct host_watch){ take_fd(&fd), on_ready };
		host_watch_start(&instance, POLLIN);
	}
	return message.value[0];
}

void host_events_follow(struct overlay_inode *folder)
{
	if (!folder->followers || inode_revalidate(folder))
		return;

	struct lower *lower = folder->lower;

	if (!lower || !lower->on_host || !(lower->flags & VIEW_WORKSPACE) ||
	    (folder->host_watch && folder->watched_ino == lower->stat.st_ino))
		return;
	unfollow(folder);
	folder->host_watch = request_watch(overlay_of(folder), lower_fd(lower));
	folder->watched_ino = lower->stat.st_ino;
	if (!folder->host_watch)
		return;
	map_insert(&folders, &folder->by_host_watch, hash_number(folder->host_watch));
	/* A guest that watches first and then looks must miss nothing. */
	overlay_expire(overlay_of(folder));
}

void overlay_watch(struct inode *dir, bool wanted)
{
	struct overlay_inode *folder = overlay_inode(dir);

	folder->followers += wanted ? 1 : -1;
	if (!store_of(folder))
		return;
	if (wanted)
		host_events_follow(folder);
	else if (!folder->followers)
		unfollow(folder);
}

/* Whether an entry of the store shows the host's file, and has only its metadata. */
static bool shows_host(const struct store_entry *entry)
{
	const struct store_node *node = entry->node;

	return node && entry->covers.mode && (node->attr.scaffold || node->content == STORE_LOWER);
}

/* What the box knew by that name until now, or NULL. Borrowed. */
static struct overlay_inode *known_as(struct overlay_inode *folder, const struct store_entry *entry,
				      const char *name)
{
	if (entry)
		return entry->node->user;

	const struct alias *alias = alias_find(folder, name);

	return alias ? alias->inode : NULL;
}

static void tell_child(struct overlay_inode *child, uint32_t mask)
{
	struct inode *inode = inode_get(&child->vfs);
	bool only_name = S_ISDIR(inode->attr.mode) || inode->attr.nlink < 2;

	if (inode_revalidate(child) || mask & CONTENT_EVENTS) {
		inotify_raise(inode,
			      (struct file_event){ .mask = mask & (CONTENT_EVENTS | IN_ISDIR) });
	} else if (child->node || child->lower->named) {
		host_events_follow(child);
	} else if (mask & IN_MOVED_FROM) {
		inotify_raise(inode, (struct file_event){ .mask = IN_MOVE_SELF });
	} else {
		if (!S_ISDIR(inode->attr.mode))
			inotify_raise(inode, (struct file_event){ .mask = IN_ATTRIB });
		if (only_name)
			inotify_inode_gone(inode);
	}
	inode_put(inode);
}

/* A name that may be a secret's is told of only if the box can see it, or could. */
static bool is_hidden(struct overlay_inode *folder, const char *name)
{
	scoped_lower struct lower *lower = NULL;

	return !lower_may_show(folder->lower, name) ||
	       (lower_minds(folder->lower, name) && !alias_find(folder, name) &&
		lower_lookup(folder->lower, name, &lower));
}

static void tell_folder(struct overlay_inode *folder, const struct inotify_event *event)
{
	const char *name = event->name;
	struct store_entry *entry =
		folder->node ? store_find(store_of(folder), folder->node, name) : NULL;

	if (!folder->lower || (!entry && is_hidden(folder, name)))
		return;
	if (entry && entry_yield(folder, entry))
		entry = NULL;
	if (entry && (!shows_host(entry) || event->mask & (IN_DELETE | IN_MOVED_FROM)))
		return;

	struct file_event raised = { event->mask, event->cookie ? event->cookie | HOST_COOKIE : 0,
				     name, false };
	struct overlay_inode *child = known_as(folder, entry, name);

	if (child && (child->followers || !list_empty(&child->vfs.watches)))
		tell_child(child, event->mask);
	inotify_raise(&folder->vfs, raised);
}

/* A round puts each file in place by a rename. If the user edits it before the round's answer is
 * in, the box's copy no longer silences that. */
static bool is_own_rename(const struct inotify_event *event)
{
	static uint32_t cookie;

	if (event->mask & IN_MOVED_FROM &&
	    !strncmp(event->name, TEMPORARY_NAME, strlen(TEMPORARY_NAME)))
		cookie = event->cookie;
	return event->cookie && event->cookie == cookie;
}

static void take_event(const struct inotify_event *event)
{
	/* Telling one folder may end the watches on another. */
	struct overlay_inode *found[8];
	size_t count = 0;

	if (event->mask & IN_Q_OVERFLOW)
		inotify_overflow();
	map_for_each_match(folder, &folders, hash_number(event->wd), struct overlay_inode,
			   by_host_watch) {
		if (count < ARRAY_SIZE(found))
			found[count++] = overlay_inode(inode_get(&folder->vfs));
	}
	for (size_t i = 0; i < count; i++) {
		if (event->mask & IN_IGNORED)
			unfollow(found[i]);
		else if (event->len)
			tell_folder(found[i], event);
		inode_put(&found[i]->vfs);
	}
}

void host_events_take(void)
{
	static _Alignas(struct inotify_event) char buffer[64 * KIB];
	ssize_t length;

	/* Until its answer comes, a round's own writes cannot be told from the user's. */
	if (instance.fd < 0 || live_round_is_out())
		return;
	while ((length = read(instance.fd, buffer, sizeof(buffer))) > 0) {
		overlay_expire(watched_overlay);
		for (ssize_t at = 0; at < length;) {
			const struct inotify_event *event = (const void *)(buffer + at);

			if (!is_own_rename(event))
				take_event(event);
			at += (ssize_t)sizeof(*event) + event->len;
		}
	}
}
