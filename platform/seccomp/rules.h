/* platform/seccomp/rules.h - the form in which filters.c gives its tables to make-filters. */
#pragma once

#include <seccomp.h>

#include "base/util.h"

struct argument_test {
	struct scmp_arg_cmp comparison;
	const char *text; /* as `turret doctor` shows it */
};

struct rule {
	int number;
	const char *name, *reason;
	struct argument_test tests[3]; /* all must hold, and each is on another argument */
};

/* A fallen sentry can write the memory of guests and of the lender, and so has their calls too. */
enum wall { WALL_GUEST, WALL_SENTRY, WALL_LENDER };
enum { ON_SECCOMP = 1 << 0, ON_PTRACE = 1 << 1 };

struct filter_part {
	const struct rule *rules;
	size_t count;
	uint32_t action;
};

/* One BPF program. The filters of one wall and platform are stacked. */
struct filter {
	const char *name; /* of its array in filters.h */
	enum wall wall;
	unsigned platforms;
	uint32_t otherwise;
	struct filter_part parts[5];
};

extern const struct filter filters[];
extern const size_t filter_count;
