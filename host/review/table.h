/* host/review/table.h - values by string. A zeroed table is empty. */
#pragma once

#include "base/map.h"

struct table {
	struct map rows;
};

struct table_row {
	struct map_link link;
	void *value; /* not the table's to free */
	char key[];
};

struct table_row *table_find(const struct table *table, const char *key);
/* The row for `key`; a new one has the value NULL. */
struct table_row *table_row(struct table *table, const char *key);
/* The value for `key`, or NULL. */
void *table_get(const struct table *table, const char *key);
/* Gives `key` a row, and returns whether it is new. */
bool table_mark(struct table *table, const char *key);
void table_free(struct table *table);
#define scoped_table scoped(table_free)
