/* netstack/names.h - the made-up addresses that stand for allowed names.
 *
 * They come from 28.128.0.0/12, where no public service lives. Every range that is set aside for
 * private use or for tests is on the lists of the SSRF guards in HTTP clients. The table keeps the
 * names that were used last; the address of a forgotten one leads nowhere.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "base/link.h"
#include "base/map.h"

#define NAMES_MAX 16384

/* A zeroed table is empty. */
struct name_table {
	struct map by_name, by_address;
	struct list by_use;
	uint32_t last;
};

/* Addresses are IPv4's, in host order. */
uint32_t names_address(struct name_table *table, const char *name);
/* NULL if the address stands for no name. Valid until the table changes. */
const char *names_find(struct name_table *table, uint32_t address);
/* Where the link must take traffic for an address. -EHOSTUNREACH for a forgotten name. */
must_check int names_target(struct name_table *table, const struct in6_addr *address, uint16_t port,
			    struct target *target);
