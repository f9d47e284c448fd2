/* host/limits/limits.h - holds the run in hand to its limits; see docs/limits.md.
 * The functions are listed in the order of their use. */
#pragma once

#include <poll.h>

#include "base/boot.h"
#include "base/message.h"
#include "host/limits/options.h"
#include "host/limits/sampler.h"

#define EXIT_TIMEOUT 124
#define TIMED_OUT    "the command timed out after %s; --timeout sets the limit"

/* Tells the sentry its limits, and makes the box's cgroup if it is to have one. */
void limits_prepare(const struct limits *limits, struct boot *boot);
bool limits_want_cgroup(const struct limits *limits);
/* Before the sentry has its boot. Sets errno on failure. */
must_check bool limits_enter(pid_t sentry);
/* Messages for the sentry go to `channel_fd`, which stays the caller's. */
void limits_start(pid_t sentry, int channel_fd);

#define LIMITS_POLL_COUNT 2

/* Call around each poll. The first returns the longest that it may last, in milliseconds or -1.
 * The second is false once a box that was told to end has had its time, and must be destroyed. */
int limits_before_poll(struct pollfd fds[LIMITS_POLL_COUNT]);
must_check bool limits_after_poll(const struct pollfd fds[LIMITS_POLL_COUNT]);

/* Takes a MESSAGE_LIMIT_REACHED or a MESSAGE_BORN. False if it is malformed. */
must_check bool limits_take_message(const struct message *message);
/* Answers a MESSAGE_MEMORY_USED. */
struct message limits_memory_used(void);

/* In bytes, by the host kernel's word. */
uint64_t limits_memory_now(void);

/* Stops the box's processes on the host. No time limit runs out while all are held. */
void limits_hold(enum hold hold);
/* Sends MESSAGE_END, and holds the sentry to it. */
void limits_end_box(int grace_ms);
/* Says which limits were reached since it last did. */
void limits_report(void);
/* The first command has ended and the box runs on. Returns as limits_finish() does. */
int limits_first_ended(void);

/* Once the sentry and its guests are gone. Says which limits were reached. Returns the status to
 * exit with if one of them has ended the run, or else -1. `has_verdict` is whether the sentry lived
 * to tell how the command ended. */
int limits_finish(bool has_verdict);
