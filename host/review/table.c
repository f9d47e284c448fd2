#include "host/review/table.h"

#include <string.h>

#include "base/alloc.h"

struct table_row *table_find(const struct table *table, const char *key)
{
	map_for_each_match(row, &table->rows, hash_bytes(key, strlen(key), 0), struct table_row,
			   link) {
		if (!strcmp(row->key, key))
			return row;
	}
	return NULL;
}

struct table_row *table_row(struct table *table, const char *key)
{
	struct table_row *row = table_find(table, key);
	size_t length = strlen(key);

	if (!row) {
		row = alloc_zeroed(sizeof(*row) + length + 1);
		memcpy(row->key, key, length + 1);
		map_insert(&table->rows, &row->link, hash_bytes(key, length, 0));
	}
	return row;
}

void *table_get(const struct table *table, const char *key)
{
	const struct table_row *row = table_find(table, key);

	return row ? row->value : NULL;
}

bool table_mark(struct table *table, const char *key)
{
	size_t before = table->rows.count;

	table_row(table, key);
	return table->rows.count > before;
}

void table_free(struct table *table)
{
	map_for_each(row, &table->rows, struct table_row, link)
		free(row);
	map_destroy(&table->rows);
}
