/* fs/fd_table.c - descriptor tables.
 * Bitmaps say which descriptors are open and which close on exec, so that fork, exec and exit
 * visit only those. Runs under the kernel lock. Host syscalls: none. */
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "fs/file.h"
#include "fs/lock.h"

#define WORD_BITS 64
/* In all tables. One of the usual size is never refused, as the limit on tasks bounds those. */
#define SLOTS_MAX  bounded(1 << 26, sizeof(struct file *))
#define USUAL_SIZE 1024

struct fd_table {
	unsigned refs;
	int size;	/* a power of two, at least WORD_BITS */
	int full_below; /* all descriptors under this are open */
	struct file **files;
	uint64_t *open, *close_on_exec;
};

static size_t all_slots;

static bool bit_test(const uint64_t *bits, int index)
{
	return bits[index / WORD_BITS] >> index % WORD_BITS & 1;
}

static void bit_assign(uint64_t *bits, int index, bool value)
{
	uint64_t bit = 1ULL << index % WORD_BITS;

	if (value)
		bits[index / WORD_BITS] |= bit;
	else
		bits[index / WORD_BITS] &= ~bit;
}

/* The first index from `from` up whose bit is `value`; at least `size` if there is none. */
static int bit_find(const uint64_t *bits, int size, int from, bool value)
{
	for (; from < size; from = (from | (WORD_BITS - 1)) + 1) {
		uint64_t word = value ? bits[from / WORD_BITS] : ~bits[from / WORD_BITS];

		word >>= from % WORD_BITS;
		if (word)
			return from + __builtin_ctzll(word);
	}
	return from;
}

static void *grow_zeroed(void *array, size_t old_count, size_t count, size_t element_size)
{
	char *grown = alloc_array(array, count, element_size);

	memset(grown + old_count * element_size, 0, (count - old_count) * element_size);
	return grown;
}

static int size_for(int fd)
{
	int size = WORD_BITS;

	while (size <= fd)
		size *= 2;
	return size;
}

static bool may_grow(int size, int fd)
{
	return fd < max(size, USUAL_SIZE) || all_slots + size_for(fd) - size <= SLOTS_MAX;
}

static void make_room(struct fd_table *table, int fd)
{
	int size = fd < table->size ? table->size : size_for(fd);

	if (size == table->size)
		return;

	size_t old_words = table->size / WORD_BITS, words = size / WORD_BITS;

	table->files = grow_zeroed(table->files, table->size, size, sizeof(struct file *));
	table->open = grow_zeroed(table->open, old_words, words, sizeof(uint64_t));
	table->close_on_exec =
		grow_zeroed(table->close_on_exec, old_words, words, sizeof(uint64_t));
	all_slots += size - table->size;
	table->size = size;
}

/* `fd` must be free. */
static void fill_slot(struct fd_table *table, int fd, struct file *file, bool close_on_exec)
{
	make_room(table, fd);
	table->files[fd] = file_get(file);
	bit_assign(table->open, fd, true);
	bit_assign(table->close_on_exec, fd, close_on_exec);
	if (fd == table->full_below)
		table->full_below = bit_find(table->open, table->size, fd, false);
}

/* Returns the slot's reference. `fd` must be open. */
static struct file *empty_slot(struct fd_table *table, int fd)
{
	bit_assign(table->open, fd, false);
	bit_assign(table->close_on_exec, fd, false);
	table->full_below = min(table->full_below, fd);
	return take(table->files[fd]);
}

static void descriptor_closed(struct fd_table *table, struct file *file)
{
	if (!(file->flags & O_PATH))
		locks_descriptor_closed(file, table);
	file_put(file);
}

static void close_marked(struct fd_table *table, const uint64_t *marks)
{
	for (int fd = 0; (fd = bit_find(marks, table->size, fd, true)) < table->size; fd++)
		descriptor_closed(table, empty_slot(table, fd));
}

struct fd_table *fd_table_new(void)
{
	struct fd_table *table = alloc(struct fd_table);

	table->refs = 1;
	make_room(table, 0);
	return table;
}

bool fd_table_may_copy(const struct fd_table *table)
{
	return fd_table_next(table, USUAL_SIZE) < 0 || may_grow(0, table->size - 1);
}

struct fd_table *fd_table_copy(const struct fd_table *table)
{
	struct fd_table *copy = fd_table_new();

	for (int fd = 0; (fd = fd_table_next(table, fd)) >= 0; fd++)
		fill_slot(copy, fd, table->files[fd], bit_test(table->close_on_exec, fd));
	return copy;
}

struct fd_table *fd_table_get(struct fd_table *table)
{
	table->refs++;
	return table;
}

void fd_table_put(struct fd_table *table)
{
	if (--table->refs)
		return;
	close_marked(table, table->open);
	all_slots -= table->size;
	free(table->files);
	free(table->open);
	free(table->close_on_exec);
	free(table);
}

bool fd_table_shared(const struct fd_table *table)
{
	return table->refs > 1;
}

void fd_table_close_on_exec(struct fd_table *table)
{
	close_marked(table, table->close_on_exec);
}

int fd_table_next(const struct fd_table *table, int fd)
{
	fd = bit_find(table->open, table->size, max(fd, 0), true);
	return fd < table->size ? fd : -1;
}

struct file *fd_table_peek(const struct fd_table *table, int fd, bool *close_on_exec)
{
	if (fd < 0 || fd >= table->size)
		return NULL;
	if (close_on_exec)
		*close_on_exec = bit_test(table->close_on_exec, fd);
	return table->files[fd];
}

int fd_table_size(const struct fd_table *table)
{
	return table->size;
}

void fd_table_set_close_on_exec(struct fd_table *table, int fd, bool close_on_exec)
{
	bit_assign(table->close_on_exec, fd, close_on_exec);
}

struct file *fd_get_any(struct task *t, int fd)
{
	struct file *file = fd_table_peek(task_files(t), fd, NULL);

	return file ? file_get(file) : NULL;
}

struct file *fd_get(struct task *t, int fd)
{
	struct file *file = fd_table_peek(task_files(t), fd, NULL);

	return file && !(file->flags & O_PATH) ? file_get(file) : NULL;
}

static bool within_limit(const struct task *t, int fd)
{
	return fd >= 0 && fd < FD_LIMIT && (uint64_t)fd < task_rlimit(t, RLIMIT_NOFILE);
}

int fd_lowest_free(struct task *t, int lowest)
{
	const struct fd_table *table = task_files(t);
	int fd = bit_find(table->open, table->size, max(lowest, table->full_below), false);

	if (!within_limit(t, fd))
		return -EMFILE;
	if (!may_grow(table->size, fd))
		return -ENOMEM;
	return files_exhausted() ? -ENFILE : fd;
}

int fd_install_from(struct task *t, struct file *file, int lowest, bool close_on_exec)
{
	int fd = fd_lowest_free(t, lowest);

	if (fd >= 0)
		fill_slot(task_files(t), fd, file, close_on_exec);
	return fd;
}

int fd_install(struct task *t, struct file *file, bool close_on_exec)
{
	return fd_install_from(t, file, 0, close_on_exec);
}

int fd_install_at(struct task *t, struct file *file, int fd, bool close_on_exec)
{
	struct fd_table *table = task_files(t);

	if (!within_limit(t, fd))
		return -EBADF;
	if (!may_grow(table->size, fd))
		return -ENOMEM;

	struct file *replaced = fd_table_peek(table, fd, NULL) ? empty_slot(table, fd) : NULL;

	fill_slot(table, fd, file, close_on_exec);
	if (replaced)
		descriptor_closed(table, replaced);
	return fd;
}

int fd_install_pair(struct task *t, struct file *first, struct file *second, bool close_on_exec,
		    guest_addr fds)
{
	int pair[2];

	pair[0] = fd_install(t, first, close_on_exec);
	if (pair[0] < 0)
		return pair[0];
	pair[1] = fd_install(t, second, close_on_exec);

	int err = pair[1] < 0 ? pair[1] : copy_to_guest(t, fds, pair, sizeof(pair));

	if (err) {
		fd_close(t, pair[0]);
		fd_close(t, pair[1]);
	}
	return err;
}

int fd_close(struct task *t, int fd)
{
	struct fd_table *table = task_files(t);

	if (!fd_table_peek(table, fd, NULL))
		return -EBADF;
	descriptor_closed(table, empty_slot(table, fd));
	return 0;
}
