/* fs/audit.h - the VFS's events for the record; see base/trail.h.
 * Call each after the change that it names. `t` may be NULL, while the box is set up. Paths are from
 * the box's own root, whatever chroot a task is in. Runs under the kernel lock. */
#pragma once

#include "base/boot.h"
#include "base/trail.h"
#include "fs/vfs.h"

/* A longer path is recorded as "..." and its end. */
#define AUDIT_PATH_BYTES (8 * KIB)

/* fs/audit.c */

/* Writes the path and its NUL so that they end at `end`, and returns where they start. */
char *audit_name(const struct path *path, char *end);

/* `target` is a symbolic link's, or NULL. */
void audit_created(struct task *t, const struct path *path, const char *target);
void audit_linked(struct task *t, const struct path *path, const struct path *old);
void audit_removed(struct task *t, const struct path *path);
/* Before the name cache hears of it. */
void audit_renamed(struct task *t, const struct path *from, const struct path *to, bool exchange);
/* Recorded once, until another process writes to the file or it is opened for writing again. */
void audit_changed(struct task *t, const struct path *path);
void audit_opened_for_writing(struct inode *inode);
void audit_mapped(struct task *t, const struct path *path);
void audit_attributes(struct task *t, const struct path *path, const struct attr *before);

/* fs/audit_miss.c */

/* Learns the hidden paths and the home. `boot` must last. */
void audit_start(const struct boot *boot);
/* Learns of one more, which the overlay has met. */
void audit_learn_hidden(const char *path);
/* A lookup has failed in `folder`, and `rest` is what was left of its path. */
void audit_missed(struct task *t, const struct path *folder, const char *rest);
