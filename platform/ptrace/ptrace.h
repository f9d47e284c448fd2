/* platform/ptrace/ptrace.h - the ptrace platform, for hosts that give no seccomp listener.
 *
 * A traced thread stops at each signal, and so at each call that traps, and only one thread of
 * the sentry may let it go on. So a guest is traced only around a clone, which its filter lets
 * nobody but a tracer permit. The doorbell is a futex, and files reach guests through a socket.
 * Guests are under the same guest filter as on the seccomp platform. */
#pragma once

#include "platform/ops.h"

/* tracer.c. All but tracer_withhold_reply() are for the thread that runs the event loop. */

void tracer_prepare(void);
/* 0 or a negative errno. */
int tracer_attach(struct context *context);
bool tracer_withhold_reply(struct context *parent);
bool tracer_take_event(const siginfo_t *info);

/* doorbell.c */

/* That is the template's, once it is walled in. */
void doorbell_await_first_ring(struct doorbell *doorbell);
void doorbell_start(struct doorbell *doorbell);

/* lender.c: the sentry's end of stub/lender.c. */

void lender_prepare(int socket);
/* Returns once the lender is walled in. */
void lender_start(int socket);
int lender_lend(int host_fd, int place);
/* Dies if the event is the lender's end. */
void lender_check_event(const siginfo_t *info);
