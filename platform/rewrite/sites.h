/* platform/rewrite/sites.h - finds the call sites that are safe and useful to patch. */
#pragma once

#include "platform/rewrite/program.h"

#define MOV_BYTES     5 /* mov $imm32, %eax */
#define SYSCALL_BYTES 2
#define CMP_BYTES     6 /* cmp $imm32, %rax */

/* The two shapes of format.h. */
enum site_shape { SITE_MOV, SITE_CMP };

struct site {
	uint64_t syscall; /* the instruction's address */
	enum site_shape shape;
	uint32_t immediate; /* of the mov or the cmp */
};

struct site_list {
	struct site *items;
	size_t count;
};

/* An upper bound on the number of sites, found without decoding. */
size_t sites_estimate(const struct program *program);
/* In rising order, and no two overlap. The caller frees `items`. */
struct site_list sites_find(const struct program *program);
