/* host/review/commands.h - the commands of turret-review. Each takes the words after its name and
 * returns the exit status. */
#pragma once

#include "host/cli/options.h"
#include "host/review/changes.h"

int diff_command(char **words);
int apply_command(char **words);
int discard_command(char **words);

/* These end the program if they fail. */
void command_open(struct changes *changes, const struct box *box, bool writable);
void command_scan(struct changes *changes);
/* Detaches the store (see settle.h), before anything in the workspace is touched. */
void command_detach(struct changes *changes);
/* "turret discard" with all that makes it mean `path` in this box. The caller frees it. */
char *discard_hint(const struct box *box, const char *path);
