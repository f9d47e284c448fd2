/* host/doctor/filter.h - the seccomp programs that Turret installs, and what they let through.
 * The programs are the very instructions that the stub and the sentry hold. What passes is worked
 * out from those; the rules' words only explain it. */
#pragma once

#include <linux/filter.h>

#include "base/util.h"

/* A kind of process, with filters of its own. The lender takes files in on the ptrace platform. */
enum side { SIDE_GUEST, SIDE_SENTRY, SIDE_LENDER, SIDE_COUNT };

struct described_rule {
	int number;
	const char *name, *reason;
	const char *arguments[4]; /* ends with NULL */
};

struct described_filter {
	const char *platform;
	enum side side;
	const struct sock_filter *code;
	size_t length;
	const struct described_rule *rules; /* ends with a zeroed one */
};

/* The next filter of `platform` after `filter`; the first for NULL, and NULL at the end. */
const struct described_filter *filter_next(const char *platform,
					   const struct described_filter *filter);
#define for_each_filter(filter, platform)                                                 \
	for (const struct described_filter *filter = filter_next(platform, NULL); filter; \
	     filter = filter_next(platform, filter))

enum passage { PASSES_NEVER, PASSES_PINNED, PASSES_ALWAYS };

/* Whether a call gets past one program, over all arguments and addresses. One that stops at the
 * sentry or a tracer passes, since they can let it go on. */
enum passage filter_passage(const struct sock_filter *code, size_t length, uint32_t architecture,
			    uint32_t number);
