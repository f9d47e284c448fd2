#include "netstack/names.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "netstack/address.h"

#define RANGE_START 0x1c800000U
#define RANGE_SIZE  (1U << 20)

struct name {
	struct map_link by_name, by_address;
	struct list by_use;
	uint32_t address;
	char text[];
};

static struct name *name_at(const struct name_table *table, uint32_t address)
{
	return map_find(&table->by_address, hash_number(address), struct name, by_address);
}

static struct name *use(struct name_table *table, struct name *name)
{
	list_remove(&name->by_use);
	list_append(&table->by_use, &name->by_use);
	return name;
}

static void forget_oldest(struct name_table *table)
{
	struct name *name = list_first(&table->by_use, struct name, by_use);

	list_remove(&name->by_use);
	map_remove(&table->by_name, &name->by_name);
	map_remove(&table->by_address, &name->by_address);
	free(name);
}

/* Some programs take an address that ends in 0 or 255 for a network's. */
static uint32_t next_address(struct name_table *table)
{
	do
		table->last = (table->last + 1) % RANGE_SIZE;
	while ((uint8_t)(table->last + 1) <= 1 || name_at(table, RANGE_START + table->last));
	return RANGE_START + table->last;
}

uint32_t names_address(struct name_table *table, const char *text)
{
	size_t size = strlen(text) + 1;
	uint64_t hash = hash_bytes(text, size, 0);

	map_for_each_match(known, &table->by_name, hash, struct name, by_name) {
		if (!strcmp(known->text, text))
			return use(table, known)->address;
	}
	if (table->by_name.count == NAMES_MAX)
		forget_oldest(table);

	struct name *name = alloc_zeroed(sizeof(*name) + size);

	memcpy(name->text, text, size);
	name->address = next_address(table);
	map_insert(&table->by_name, &name->by_name, hash);
	map_insert(&table->by_address, &name->by_address, hash_number(name->address));
	return use(table, name)->address;
}

const char *names_find(struct name_table *table, uint32_t address)
{
	struct name *name = name_at(table, address);

	return name ? use(table, name)->text : NULL;
}

int names_target(struct name_table *table, const struct in6_addr *address, uint16_t port,
		 struct target *target)
{
	*target = (struct target){ .port = port };
	if (!ip_is_v4(address) || ip_to_v4(address) - RANGE_START >= RANGE_SIZE) {
		target->address = *address;
		return 0;
	}

	const char *name = names_find(table, ip_to_v4(address));

	if (!name)
		return -EHOSTUNREACH;
	snprintf(target->name, sizeof(target->name), "%s", name);
	return 0;
}
