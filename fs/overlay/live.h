/* fs/overlay/live.h - the overlay's side of `run --live`, and of the host's inotify events.
 *
 * A file that was applied stays in the store, so nothing changes for guests: not its inode number,
 * its open descriptors or its watches. Its entry is marked AGREED, and gives way as soon as the
 * host has something else under that name. */
#pragma once

#include "fs/overlay/private.h"

/* store_entry.mark */
enum entry_mark {
	ENTRY_UNSENT,  /* the host side has never heard of it */
	ENTRY_CHANGED, /* the host may have an earlier state of it */
	ENTRY_SENT,    /* it is in the round that is out, and has not changed since */
	ENTRY_AGREED,  /* it equals the host's file that its `covers` shows */
};

/* live.c */
void live_start(struct overlay *overlay);
/* Once the guests are gone: sends all that is left, and waits for the answers. */
void live_finish(struct overlay *overlay);
bool live_round_is_out(void);

/* applied.c. Once the guests are gone, in a box that was applied while it ran. */
void applied_finish(struct overlay *overlay);
/* The entry at `path` below `folder`, which may be NULL. */
struct store_entry *entry_below(struct store *store, struct store_node *folder, const char *path);
/* The host's file, which has the stamp `host`, equals the box's. The store is prepared. */
void entry_agree(struct overlay *overlay, struct store_entry *entry,
		 const struct store_stamp *host);

/* anchor.c. Makes what the store has at `entry` fit for a batch; its folder already is. If that
 * takes rewriting a folder, returns 1, and everything in the folder needs the same. */
must_check int entry_anchor(struct overlay *overlay, struct store_entry *entry);

/* yield.c. Drops an entry of `folder` if it is AGREED and the host has moved on. Says if it did. */
bool entry_yield(struct overlay_inode *folder, struct store_entry *entry);
/* The same for the names that the host has added to `folder` or removed from it. */
void folder_yield(struct overlay_inode *folder);
/* The same for all below `folder`, when no guest can write any more. */
void tree_yield(struct overlay *overlay, struct store_node *folder);
/* Makes every later call ask the host again. */
void overlay_expire(struct overlay *overlay);

/* host_events.c */
void overlay_watch(struct inode *dir, bool wanted);
/* For a folder that may have come to stand for another of the host's. */
void host_events_follow(struct overlay_inode *folder);
/* Raises the events that have arrived. */
void host_events_take(void);
