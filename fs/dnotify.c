#include "fs/dnotify.h"

#include "base/alloc.h"
#include "fs/notify.h"
#include "fs/sigio.h"

struct notifier {
	struct list link; /* on the inode */
	struct file *file;
	unsigned wanted;
};

static struct notifier *notifier_of(const struct file *file)
{
	list_for_each(notifier, &file->inode->notifiers, struct notifier, link) {
		if (notifier->file == file)
			return notifier;
	}
	return NULL;
}

static void count_listener(struct inode *folder, bool added)
{
	notify_listeners += added ? 1 : -1;
	if (folder->ops->watch)
		folder->ops->watch(folder, added);
}

void dnotify_file_released(struct file *file)
{
	struct notifier *notifier = notifier_of(file);

	if (!notifier)
		return;
	list_remove(&notifier->link);
	free(notifier);
	count_listener(file->inode, false);
}

int dnotify_set(struct task *t, struct file *file, int fd, unsigned wanted)
{
	struct notifier *notifier = notifier_of(file);

	if (!(wanted & ~DN_MULTISHOT)) {
		dnotify_file_released(file);
		return 0;
	}
	if (!S_ISDIR(file->inode->attr.mode))
		return -ENOTDIR;
	if (!notifier) {
		notifier = alloc(struct notifier);
		notifier->file = file;
		list_append(&file->inode->notifiers, &notifier->link);
		count_listener(file->inode, true);
	}
	notifier->wanted |= wanted;
	sigio_claim(t, file, fd);
	return 0;
}

/* A rename within the folder is the two halves of a move, one after the other. */
static bool ends_rename(const struct inode *folder, struct file_event event)
{
	static const struct inode *left;
	static uint32_t cookie;

	if (event.mask & IN_MOVED_FROM) {
		left = folder;
		cookie = event.cookie;
	}
	return (event.mask & IN_MOVED_TO) && left == folder && cookie == event.cookie;
}

void dnotify_raise(struct inode *folder, struct file_event event)
{
	unsigned happened = (event.mask & IN_ACCESS ? DN_ACCESS : 0) |
			    (event.mask & IN_MODIFY ? DN_MODIFY : 0) |
			    (event.mask & (IN_CREATE | IN_MOVED_TO) ? DN_CREATE : 0) |
			    (event.mask & (IN_DELETE | IN_MOVED_FROM) ? DN_DELETE : 0) |
			    (event.mask & IN_ATTRIB ? DN_ATTRIB : 0) |
			    (ends_rename(folder, event) ? DN_RENAME : 0);

	list_for_each(notifier, &folder->notifiers, struct notifier, link) {
		if (!(notifier->wanted & happened))
			continue;
		sigio_announce(notifier->file, POLL_MSG);
		if (!(notifier->wanted & DN_MULTISHOT))
			dnotify_file_released(notifier->file);
	}
}
