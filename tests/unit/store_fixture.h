/* tests/unit/store_fixture.h - a store in the folder "store", for the tests of store/. */
#pragma once

#include <fcntl.h>

#include "store/store.h"
#include "tests/harness/test.h"

#define JOURNAL "store/journal"

static inline int store_folder(void)
{
	static int fd = -1;

	if (fd < 0) {
		mkdir("store", 0700);
		fd = ck_assert_ok(open("store", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	}
	return fd;
}

static inline struct store *open_store(bool read_only)
{
	struct store_options options = { .read_only = read_only };
	struct store *store = NULL;

	ck_assert_int_eq(store_open(store_folder(), &options, &store), 0);
	return store;
}

/* What opening the store gives. */
static inline int open_result(void)
{
	struct store *store;
	int err = store_open(store_folder(), &(struct store_options){ .read_only = true }, &store);

	return err ?: store_close(store);
}

/* Borrowed. NULL if there is no room. */
static inline struct store_node *add_node(struct store *store, struct store_node *folder,
					  const char *name, mode_t mode)
{
	if (store_prepare(store, STORE_GROW))
		return NULL;

	struct store_node *node = store_create(store, &(struct store_attr){ .mode = mode }, NULL);

	store_set(store, folder ?: store_root(store), name, node, NULL);
	store_release(store, node);
	return node;
}

static inline struct store_node *add_file(struct store *store, const char *name, const char *text)
{
	struct store_node *node = add_node(store, NULL, name, S_IFREG | 0644);

	ck_assert_ptr_nonnull(node);
	ck_assert_int_eq(store_write(store, node, text, strlen(text), 0), strlen(text));
	return node;
}

/* In the root; NULL if there is none. */
static inline struct store_node *node_named(struct store *store, const char *name)
{
	struct store_entry *entry = store_find(store, store_root(store), name);

	return entry ? entry->node : NULL;
}

static inline char *text_of(struct store *store, const char *name)
{
	struct store_node *node = node_named(store, name);

	ck_assert_msg(node, "%s is missing", name);

	char *text = test_alloc(node->size + 1);

	ck_assert_int_eq(store_read(store, node, text, node->size + 1, 0), node->size);
	return text;
}

static inline off_t size_of(const char *path)
{
	struct stat host;

	ck_assert_ok(stat(path, &host));
	return host.st_size;
}
