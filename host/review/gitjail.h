/* host/review/gitjail.h - what the reader of git's data may still touch, should that take it over. */
#pragma once

#include <stdbool.h>

/* For a forked child. It can then read beneath the two folders, of which the second may be -1, and
 * write to `answer_fd`, which becomes its standard output. Ends the process on failure. */
void gitjail_enter(int scratch_fd, int objects_fd, int answer_fd);

/* Before a reader starts: as landlock_check(), by the user's own policy file. Does nothing once
 * `gitjail_checked` is set, as it is where `turret run` has checked already. */
void gitjail_check(void);
extern bool gitjail_checked;
