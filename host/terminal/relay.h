/* host/terminal/relay.h - joins the user's standard streams and terminal to a box.
 * The sentry gets pipes and read-only files, never the terminal, a socket or a writable file.
 * A process has one relay. The functions are listed in the order of their use. */
#pragma once

#include <poll.h>

#include "base/boot.h"
#include "base/message.h"

/* Each is optional. The first takes the messages for the sentry, and the second stops the job in
 * place of this process, which is sent SIGCONT afterwards. The third hears all of relay_print(). */
extern void (*relay_sender)(struct message message);
extern void (*relay_suspender)(void);
extern void (*relay_listener)(const char *lines, size_t length);

/* Call before opening anything: fills the closed ones of descriptors 0 to 2, and notes which. */
void relay_reserve_streams(void);

/* Fills `boot->stdio` and `boot->terminal`. The descriptors are above 2 and close on exec; two
 * streams may name the same one. A second call gives the same again. Dies on failure. */
void relay_prepare(struct boot *boot);

/* The sentry has its descriptors: closes the copies here. The relay sends its messages on
 * `channel`, which stays the caller's. From now on SIGPIPE and SIGXFSZ are ignored. */
void relay_start(int channel);

#define RELAY_FLOWS_MAX	 4
#define RELAY_POLL_COUNT (RELAY_FLOWS_MAX + 1)

/* Call around each poll. The first fills every entry, the unused with -1, and returns the
 * longest that the poll may last, in milliseconds or -1. */
int relay_before_poll(struct pollfd fds[RELAY_POLL_COUNT]);
void relay_after_poll(const struct pollfd fds[RELAY_POLL_COUNT]);

/* Takes SIGWINCH, SIGCONT and SIGTSTP, which the caller keeps blocked and reads from a signalfd.
 * Returns false for any other. For SIGTSTP it stops the command and this process, and returns
 * when they continue. Leave SIGTTIN and SIGTTOU as they were. */
bool relay_signal(int signal);

/* Takes a MESSAGE_TERMINAL_WANTED. */
void relay_terminal_wanted(void);

/* Takes a MESSAGE_TERMINAL_KEYS. */
void relay_set_key_by_key(bool key_by_key);

/* Writes whole lines to standard error, so that they look right on a raw terminal too. The
 * caller has made them safe to show. Works at any time. While a full-screen program runs they
 * wait, as notice()'s do; see notices.h. */
void relay_print(const char *lines, size_t length);
/* The same, for what the user has asked to see as it happens. */
void relay_print_now(const char *lines, size_t length);

/* Standard error for a helper that runs beside the box: what it writes goes to relay_print(). The
 * caller closes it. There can be one, from before relay_prepare(). */
int relay_open_helper_errors(void);
/* After relay_finish(): prints the rest, until the helper has gone. */
void relay_drain_helper_errors(void);

/* Call once the sentry has closed the streams, or has gone. Until then keep polling, as it may be waiting to write.
 * Sends out what is left and restores the terminal, which exit() and death by a signal also do.
 * Returns false if output was lost to a failed write, which it has reported: a command that
 * succeeded should then end in EXIT_TURRET. */
bool relay_finish(void);
