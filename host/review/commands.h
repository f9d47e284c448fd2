/* host/review/commands.h - the commands of turret-review. Each takes the words after its name and
 * returns the exit status. */
#pragma once

#include "host/cli/options.h"
#include "host/review/changes.h"

/* The status of an apply or an undo that left something as it was. */
#define EXIT_SOME_STAYED 1

int diff_command(char **words);
int apply_command(char **words);
int undo_command(char **words);
int discard_command(char **words);

/* All of `turret apply` for a locked box. `trust_words` are as the user typed them. */
int apply_box(struct box *box, struct names *trust_words);
/* Marks all that must stay in the box. `trusted` has paths from the workspace. */
void apply_decide(struct changes *changes, const struct names *trusted);

/* These end the program if they fail. */
void command_open(struct changes *changes, const struct box *box, bool writable);
void command_scan(struct changes *changes);
/* Detaches the store (see settle.h), before anything in the workspace is touched. */
void command_detach(struct changes *changes);
/* Keeps other boxes' applies and undos away until `changes` is closed. */
void command_lock_workspace(struct changes *changes);
/* Writes a detached tree to the host and drops that from the store, for the command `verb`. */
void command_write(struct changes *changes, const char *verb);
/* "turret discard" with all that makes it mean `path` in this box. The caller frees it. */
char *discard_hint(const struct box *box, const char *path);
