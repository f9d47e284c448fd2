/* base/landlock.h - the steps that every jail shares. Each dies on failure.
 * Landlock's interface is spelled out here, as it is newer than many systems' headers. */
#pragma once

#include "base/util.h"

enum {
	RIGHT_EXECUTE = 1 << 0,
	RIGHT_WRITE_FILE = 1 << 1,
	RIGHT_READ_FILE = 1 << 2,
	RIGHT_READ_DIR = 1 << 3,
	RIGHT_REMOVE_FILE = 1 << 5,
	RIGHT_MAKE_FOLDER = 1 << 7,
	RIGHT_MAKE_REGULAR = 1 << 8,
	RIGHT_MAKE_FIFO = 1 << 10,
	RIGHT_MAKE_LINK = 1 << 12,
	RIGHT_MOVE = 1 << 13,
	RIGHT_TRUNCATE = 1 << 14,
};
enum { RIGHT_TCP_BIND = 1 << 0, RIGHT_TCP_CONNECT = 1 << 1 };

/* Drops every capability for good: not even root regains one when it executes a program. */
void privileges_drop(void);
/* Marks every descriptor above 2. Before Linux 5.11 that takes /proc, so do it ahead of Landlock. */
void close_all_on_exec(void);
void close_all_now(void);

/* The version of Landlock's interface, or a negative errno where it cannot be used. */
int landlock_version(void);
/* Where it cannot: says so in one line, and dies if it is `required`. A command does this once,
 * and its jails then go up without Landlock and without a word. */
void landlock_check(bool required);

/* A ruleset that denies all that this kernel can, but for `tcp_rights`; -1 without Landlock. */
int landlock_begin(uint64_t tcp_rights);
/* Grants `rights` at and under `fd`. Does nothing for -1. */
void landlock_allow(int ruleset, int fd, uint64_t rights);
/* Binds this thread and those that it starts, and closes `ruleset`. */
void landlock_enforce(int ruleset);
