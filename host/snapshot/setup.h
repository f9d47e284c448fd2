/* host/snapshot/setup.h - the cache behind `run --setup`.
 * A key is all that a set-up's result depends on. Its hash finds the frozen files, and their copy of
 * it must be the same: a guest's files are a part of it, and could be made to collide. */
#pragma once

#include "host/snapshot/frozen.h"

/* A key starts as an empty text. `value` may be NULL. */
void setup_key_add(struct text *key, const char *what, const char *value);
/* The same for a value that is not to lie on the disk. */
void setup_key_add_hash(struct text *key, const char *what, const char *value);
/* Adds a file's path and content. Returns 0 or a negative errno. */
must_check int setup_key_add_file(struct text *key, const char *what, const char *path);

/* False, with `frozen` closed, if there is no sound result for the key. */
bool setup_find(const struct text *key, struct frozen *frozen);
/* Waits for any other run that prepares this key, and keeps the next ones waiting until the
 * descriptor that it returns is closed. Ends the program if it cannot. */
int setup_lock(const struct text *key);
/* Under that lock: caches the files of a box that stands still. Fails as in snapshot.h. */
must_check int setup_keep(const struct text *key, const struct box *box);
