/* fs/tty/devpts.c - /dev/pts: a node for each terminal whose master is open, and ptmx. */
#include <dirent.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "fs/dev/dev.h"
#include "fs/tty/pty.h"

enum { ROOT_INO = 1, PTMX_INO, FIRST_SLAVE_INO };
enum { TTY_GROUP = 5, NAME_BYTES = 16 };

static struct filesystem devpts = { .type = "devpts", .magic = DEVPTS_SUPER_MAGIC };
static struct inode *ptmx;
static struct tty *terminals[PTY_MAX];

/* The terminal that has a name under `index`, or NULL. */
static struct tty *named_terminal(unsigned long index)
{
	struct tty *tty = index < PTY_MAX ? terminals[index] : NULL;

	return tty && tty->inode->attr.nlink ? tty : NULL;
}

static int devpts_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found)
{
	unsigned long index = strtoul(name, NULL, 10);
	struct tty *tty = named_terminal(index);
	char canonical[NAME_BYTES];

	if (!strcmp(name, "ptmx")) {
		*found = inode_get(ptmx);
		return 0;
	}
	snprintf(canonical, sizeof(canonical), "%u", (unsigned)index);
	if (!tty || strcmp(name, canonical) != 0)
		return -ENOENT;
	*found = inode_get(tty->inode);
	return 0;
}

static int devpts_list(struct task *t, struct inode *dir, struct listing *listing)
{
	for (unsigned index = 0; index < PTY_MAX; index++) {
		char name[NAME_BYTES];

		if (!named_terminal(index))
			continue;
		snprintf(name, sizeof(name), "%u", index);
		listing_add(listing, name, FIRST_SLAVE_INO + index, DT_CHR);
	}
	listing_add(listing, "ptmx", PTMX_INO, DT_CHR);
	return 0;
}

static const struct inode_ops devpts_ops = {
	.lookup = devpts_lookup,
	.list = devpts_list,
	.open = device_open, /* for the paths that tty_open_peer() makes */
};

static struct inode *node_new(uint64_t ino, mode_t mode, dev_t rdev)
{
	struct inode *inode = alloc(struct inode);
	struct timespec now = file_time_now();

	inode_init(inode, &devpts, &devpts_ops);
	inode->attr = (struct attr){ .ino = ino,
				     .mode = mode,
				     .nlink = S_ISDIR(mode) ? 2 : 1,
				     .rdev = rdev,
				     .atime = now,
				     .mtime = now,
				     .ctime = now };
	return inode;
}

struct filesystem *devpts_get(void)
{
	if (!devpts.root) {
		devpts.dev = filesystem_new_dev();
		devpts.root = node_new(ROOT_INO, S_IFDIR | 0755, 0);
		ptmx = node_new(PTMX_INO, S_IFCHR | 0666, makedev(5, 2));
	}
	return &devpts;
}

bool devpts_add(struct tty *tty, uid_t owner)
{
	unsigned index = 0;

	while (index < PTY_MAX && terminals[index])
		index++;
	if (index >= bounded(PTY_MAX, sizeof(*tty)))
		return false;

	devpts_get();
	terminals[index] = tty;
	tty->index = index;
	tty->inode =
		node_new(FIRST_SLAVE_INO + index, S_IFCHR | 0620, makedev(PTY_SLAVE_MAJOR, index));
	tty->inode->attr.uid = owner;
	tty->inode->attr.gid = TTY_GROUP;
	return true;
}

void devpts_unlink(struct tty *tty)
{
	tty->inode->attr.nlink = 0;
}

void devpts_remove(struct tty *tty)
{
	terminals[tty->index] = NULL;
	inode_put(tty->inode);
}

struct tty *devpts_find(const struct inode *inode)
{
	struct tty *tty = named_terminal(minor(inode->attr.rdev));

	return tty && tty->inode == inode ? tty : NULL;
}
