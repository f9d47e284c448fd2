/* store/store.h - a box's changes: one tree, keyed by guest path, over the view of the host.
 *
 * A node is a file of any type; an entry gives a node a name in a folder, or is a whiteout.
 * A node that began as something in the view has an origin. A folder with an origin also shows
 * what the view has in that folder, under every name that it has no entry for; one without shows
 * only its entries. So a node was renamed if its origin is not its folder's origin plus its name.
 *
 * store_open() trusts nothing on disk. In a store that it returns, names are valid, a folder has
 * one name and lies at most STORE_MAX_DEPTH deep, and origins are absolute and canonical. What an
 * origin, a link target or a stamp claims is still the word of the sentry that wrote it: an origin
 * may name any path, and a size may be that of an enormous hole.
 *
 * A store may stand on a base: a frozen store, which it never writes. It then starts with the base's
 * tree, and its journal holds only what has changed since.
 *
 * Functions return a negative errno on failure. Not thread-safe. docs/files.md has the format. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "base/map.h"
#include "store/fd_cache.h"
#include "store/xattrs.h"

struct store;

#define STORE_MAX_DEPTH 4096
/* As a uid or gid: that of the box's user, whoever it is in this run. */
#define STORE_BOX_USER UINT32_MAX

/* What the view had at some place. `mode` is 0 if it had nothing, and `ino` is 0 if what it had
 * was made up and not the host's. */
struct store_stamp {
	uint64_t dev, ino; /* the host's */
	mode_t mode;
	off_t size;
	struct timespec mtime, ctime;
	/* When the box looked. Below a folder that the box removed, replaced or renamed away, the
	 * box has not seen what has a later ctime than this. */
	struct timespec taken;
};

struct store_stamp store_stamp_of(const struct stat *host, struct timespec taken);
/* Whether the two show the same file, unchanged. `taken` does not count. */
bool store_stamp_equal(const struct store_stamp *a, const struct store_stamp *b);
/* Whether a journal can hold it. */
bool store_stamp_valid(const struct store_stamp *stamp);

struct store_origin {
	struct store_stamp stamp; /* at copy-up, and again when the content was copied */
	char path[];		  /* in the view */
};

/* Where a regular file's bytes are. */
enum store_content {
	STORE_INLINE,	/* in the journal; also the value for other types */
	STORE_OWN_FILE, /* in a host file of their own */
	STORE_LOWER,	/* still at the origin, with their size: only metadata changed */
};

struct store_attr {
	uint64_t ino; /* as the guest sees it; 0 for one derived from the node's id */
	mode_t mode;  /* with the type */
	uint32_t uid, gid;
	uint64_t rdev;
	struct timespec atime, mtime, ctime;
	uint32_t lower_links; /* the origin's hard links that have no entry */
	/* A folder that is here only to hold entries: its mode and owner are the origin's. */
	bool scaffold;
};

struct store_node {
	struct store_attr attr; /* to change it: store_prepare(), edit, store_touch() */
	void *user;		/* the caller's own */

	/* For reading only. */
	uint64_t id;
	off_t size;
	enum store_content content;
	struct store_origin *origin; /* or NULL */
	char *target;		     /* of a symbolic link */
	struct xattrs *xattrs;
	uint32_t links;		   /* entries that name it */
	struct store_entry *entry; /* a folder's name; NULL for the root and a removed folder */
	struct list entries;	   /* those in memory; see store_entries() */
	uint32_t unread;	   /* how many more the base has */
	bool frozen;		   /* its bytes are the base's */
	bool inherited;		   /* all of it is as the base has it */
	uint32_t subfolders, covered_folders; /* entries that name, and that cover, a folder */

	/* The store's own. */
	struct store *store;
	uint32_t row; /* in the base's index */
	uint32_t holds, rewrites;
	struct map_link by_id, by_origin;
	struct list dirty_link;
	char *buffer; /* inline bytes that the journal lacks */
	size_t capacity;
	uint64_t offset, checksum; /* of the inline bytes in the journal */
	struct cached_fd read_fd, write_fd;
	uint64_t charged; /* see store/quota.c */
};

/* For reading only. */
struct store_entry {
	struct store_node *folder;
	struct store_node *node;   /* NULL for a whiteout */
	struct store_stamp covers; /* what the folder's origin had under this name */
	struct list sibling;
	uint8_t mark; /* the caller's own, to change at will; not stored */

	struct map_link by_name;
	struct list dirty_link;
	bool journalled;
	bool in_base, inherited; /* the base has a record of this name; and that is current */
	char name[];
};

struct store_base {
	int folder_fd; /* what store_freeze() has filled; 0 for none, negative if it is missing */
	/* Origins at or below the first path are read as if below the second. Both may be NULL. */
	const char *moved_from, *moved_to;
};

struct store_options {
	/* Borrowed. A store without a journal stands on it; of any other, the journal tells. */
	struct store_base base;
	/* The base is read only as far as it is asked about. Damage that shows after the opening
	 * ends the program, or with `read_only` is kept for store_met_damage(). */
	bool lazy;

	bool read_only; /* nothing on disk is touched, and changes give -EROFS */
	bool throwaway; /* nothing needs to be durable */
	/* Optional. `dirtied` is told when store_flush() begins to have work; the other two bracket
	 * the waiting in store_sync(), during which the store may be used. */
	void (*dirtied)(void *arg);
	void *arg;
	void (*wait_begin)(void), (*wait_end)(void);

	/* Growth gives -ENOSPC beyond `quota` bytes, unless that is 0, and with `spares_disk` also
	 * somewhat before the disk is full. `refused` is optional, and is told of either. */
	uint64_t quota;
	bool spares_disk;
	void (*refused)(bool by_quota);
};

/* Borrows `folder_fd`, which is open for reading. An empty folder is an empty store, and stays
 * empty until the first change. Only the names "journal", "journal.new" and those of digits alone
 * are the store's. The caller keeps other writers away. */
must_check int store_open(int folder_fd, const struct store_options *options,
			  struct store **opened);
/* Writes what is buffered, without fsync, and frees the store whatever the result. */
int store_close(struct store *store);
/* As strerror(-error), but explains -EUCLEAN (damaged), -EPROTONOSUPPORT (a newer version) and
 * -ENOLINK (another base, or none). */
const char *store_strerror(int error);
/* Writes a base, without fsync, into an empty folder. The store is read-only and not lazy. */
must_check int store_freeze(struct store *store, int folder_fd);

/* Reading */

/* A folder whose origin is "/". */
struct store_node *store_root(const struct store *store);
struct store_entry *store_find(const struct store *store, const struct store_node *folder,
			       const char *name);
/* The entry after `entry` (NULL to begin) in a walk of all below `top`, parents first. */
struct store_entry *store_walk(const struct store_node *top, const struct store_entry *entry);
/* A folder's entries, by `sibling`, in no useful order. */
struct list *store_entries(const struct store_node *folder);
bool store_has_entries(const struct store_node *folder);
/* The folder that `entry` names, or NULL. Takes NULL. */
static inline struct store_node *store_folder_at(const struct store_entry *entry)
{
	return entry && entry->node && S_ISDIR(entry->node->attr.mode) ? entry->node : NULL;
}
/* Whether the entry names a folder that shows what the view has under that very name. */
bool store_merges_in_place(const struct store_entry *entry);
/* A node whose origin is this unchanged host file and has `lower_links`, or NULL. */
struct store_node *store_find_origin(const struct store *store, const struct store_stamp *stamp);

/* For a lazy store, of which memory holds all that has changed, and as little else as may be. */
/* As store_walk(), but only through what is in memory. */
struct store_entry *store_walk_fetched(const struct store_node *top,
				       const struct store_entry *entry);
bool store_met_damage(const struct store *store);
/* Fetches at most `limit` entries below `top`, and says whether all are in memory now. */
bool store_fetch_below(struct store_node *top, size_t limit);
/* Fetches at most `limit` of the entries that cover or stand for a file of the view. */
void store_fetch_covering(struct store *store, size_t limit);

/* These three are for regular files whose content is not STORE_LOWER. */
/* Short only at the end of the file. */
must_check ssize_t store_read(struct store *store, struct store_node *node, void *buffer,
			      size_t length, off_t offset);
/* With SEEK_DATA or SEEK_HOLE, as lseek. */
off_t store_seek(struct store *store, struct store_node *node, off_t offset, int whence);
/* In units of 512 bytes. */
uint64_t store_blocks(struct store *store, struct store_node *node);

/* The bytes that count against the quota. */
uint64_t store_used(struct store *store);

/* Changing names and metadata
 *
 * store_prepare() makes sure of room for one operation: up to four nodes and four entries. The
 * calls that make it up cannot fail, and reach the journal together or not at all. */

enum store_intent {
	STORE_GROW,
	STORE_SHRINK, /* may use the room that is kept back for removals on a full disk */
};

must_check int store_prepare(struct store *store, enum store_intent intent);
/* An empty node without a name, and with a hold for the caller. `target` is a link's, or NULL. */
struct store_node *store_create(struct store *store, const struct store_attr *attr,
				const char *target);
/* `path` is shorter than PATH_MAX. A regular file that had no origin, which must be empty,
 * becomes STORE_LOWER. A NULL `path` takes the origin away from a node that is not that. */
void store_set_origin(struct store *store, struct store_node *node, const char *path,
		      const struct store_stamp *stamp);
void store_touch(struct store *store, struct store_node *node);
/* Keeps a copy. */
void store_set_xattrs(struct store *store, struct store_node *node, const struct xattrs *xattrs);
/* Sets mtime and ctime. Unlike store_touch(), this alone gives store_sync() no more to wait for. */
void store_set_modified(struct store *store, struct store_node *node, struct timespec time);
/* Adds or replaces an entry; a NULL `node` makes a whiteout. A NULL `covers` keeps the stamp of
 * the entry that is replaced, if any. To move a folder, hold it and take its old name first. */
void store_set(struct store *store, struct store_node *folder, const char *name,
	       struct store_node *node, const struct store_stamp *covers);
/* Frees the entry, so that the view shows again if its folder has an origin. */
void store_clear(struct store *store, struct store_entry *entry);
/* Prepares and clears. Other entries of the same folder stay valid. */
must_check int store_drop(struct store *store, struct store_entry *entry);
/* Whether `subfolder` (NULL for a new one) may go in `folder` within STORE_MAX_DEPTH. */
bool store_fits(const struct store_node *folder, const struct store_node *subfolder);

/* A node goes, with all below it, once it has neither a name nor a hold. */
void store_hold(struct store_node *node);
void store_release(struct store *store, struct store_node *node);

/* Changing content
 *
 * Each is an operation of its own, after which the node may be touched unprepared. None sets
 * a time. Only store_copy_in() takes a STORE_LOWER file, and it takes no other. */

/* Gives the file the first `length` bytes of the host file `fd`, or of `bytes` if that is set. */
must_check int store_copy_in(struct store *store, struct store_node *node, int fd,
			     const void *bytes, off_t length);
must_check ssize_t store_write(struct store *store, struct store_node *node, const void *bytes,
			       size_t length, off_t offset);
must_check int store_truncate(struct store *store, struct store_node *node, off_t size);
/* As fallocate. */
must_check int store_allocate(struct store *store, struct store_node *node, int mode, off_t offset,
			      off_t length);
/* Gives a frozen STORE_OWN_FILE a copy of its first `length` bytes. Does nothing to any other. */
must_check int store_thaw(struct store *store, struct store_node *node, off_t length);
/* Makes the file STORE_OWN_FILE, and lends a cached descriptor of that file. */
must_check int store_lend(struct store *store, struct store_node *node, bool writable);

/* Writes what is buffered, so that it outlives the process. */
int store_flush(struct store *store);
/* Makes all names and small files durable, and the content of `node`, which may be NULL. */
int store_sync(struct store *store, struct store_node *node);
/* The same for the content of every file. */
int store_sync_all(struct store *store);
