/* sentry/seccomp.h - a guest's own filters, after seccomp(2). The sentry interprets them, and the
 * host never sees one. They judge the calls that reach the sentry, not those that the host runs. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "sentry/task.h"

/* A task has the newest of a chain. Strict mode is a filter without a program. */
struct call_filter {
	unsigned refs;
	struct call_filter *older;
	unsigned flags;	    /* SECCOMP_FILTER_FLAG_LOG or 0 */
	size_t depth;	    /* how many the chain has, from here down */
	size_t path_length; /* what running those costs at most */
	size_t length;
	struct sock_filter program[];
};

/* sentry/seccomp.c */

/* Both take NULL. */
struct call_filter *call_filter_get(struct call_filter *filter);
void call_filter_put(struct call_filter *filter);
/* SECCOMP_MODE_DISABLED, _STRICT or _FILTER. */
int seccomp_mode(const struct task *t);
int seccomp_set_strict(struct task *t);
/* 0, a negative errno, or the id of a thread that SECCOMP_FILTER_FLAG_TSYNC cannot reach. */
long seccomp_add_filter(struct task *t, const struct sock_filter *program, size_t length,
			unsigned flags);
/* Whether the call in hand is to run. If not, it has been ended, or the task stopped or killed. */
bool seccomp_admits_call(struct task *t, bool tracer_has_seen);

/* sentry/bpf.c: classic BPF, as far as seccomp allows it. */

/* Whether every run ends, within the program, and reads only what it may. */
bool bpf_verify(const struct sock_filter *program, size_t length);
/* For a program that has been verified. */
uint32_t bpf_run(const struct sock_filter *program, const struct seccomp_data *data);
