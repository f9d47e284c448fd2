/* fs/ahead.h - guesses which files a task will want next, from its going through a folder in order:
 * that of the listing, as grep and find do, or that of the names, as git does.
 * All of it is a hint. It holds no reference, and a wrong guess costs only time.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/vfs.h"

/* Optional before ahead_note(): has the host list a folder that it is going to need, and lets go of
 * the kernel lock meanwhile. */
void ahead_list(struct task *t, const struct path *path);
/* Says that `t` has used the name `path`. Returns how many names are likely to follow it before
 * the next folder does. */
size_t ahead_note(struct task *t, const struct path *path);
/* The same after a stat of the folder `path`, for its first names: git looks at a folder and then at
 * its files. It may let go of the kernel lock meanwhile. */
size_t ahead_note_folder(struct task *t, const struct path *path);
/* Says that `t` has opened a folder, as those do that find its files by listing it. */
void ahead_note_listing(const struct task *t);
/* Says that it has gone on to `used` of the likely names, which it may do without a call. */
void ahead_confirm(const struct task *t, unsigned used);
/* Fills in that many of them, and what stat would give for those that are regular files in the
 * folder `place`. It may let go of the kernel lock meanwhile. */
void ahead_stat(struct task *t, struct dentry *place, struct peek *peeks, size_t count);
/* Once the call in hand is answered, makes the file after `path` ready to be read. */
void ahead_prepare_next(struct task *t, const struct path *path);
