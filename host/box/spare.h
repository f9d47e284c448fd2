/* host/box/spare.h - the one folder that throwaway boxes take turns in.
 * A sentry's jail needs a folder from the start, and making and removing one costs the disk a block.
 *
 * Landlock's right to a folder lasts as long as its holder. So the folder is used again only if its
 * last user has seen all of its box end, and has then set the sticky bit, which no sentry can. */
#pragma once

#include "base/util.h"

/* As scratch_make(), or -1 if the folder is not to be had. */
int spare_take(char **path);
/* For the one who took it, once the box has ended. Deletes it if it holds more than a journal.
 * Returns 0 or a negative errno. */
int spare_give_back(int fd, const char *path);
/* Deletes it if a killed run has left it. */
void spare_sweep(void);
