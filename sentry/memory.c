/* sentry/memory.c - file mappings, and the little that the sentry keeps of a guest's memory.
 * The host has the map. To show it with the guest's names for files, the sentry remembers which
 * guest file each lent host file stood for. Host syscalls: fstat. */
#include <limits.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "fs/audit.h"
#include "sentry/memory_locks.h"
#include "sentry/task.h"
#include "sentry/ipc/ipc.h"
#include "sentry/aio.h"

#define MAPPED_FILES_MAX 8192

struct mapped_entry {
	struct mapped_file file;
	struct map_link by_id, by_host;
	struct list age_link;
};

static struct map mapped_by_id, mapped_by_host;
static struct list mapped_by_age;

struct memory *memory_copy(const struct memory *memory)
{
	struct memory *copy = memory ? alloc_copy(memory, sizeof(*memory)) : alloc(struct memory);

	copy->refs = 1;
	if (memory)
		copy->program = program_path_get(&memory->program);
	copy->locks = NULL;
	copy->aio_contexts = NULL;
	shm_inherit(copy);
	return copy;
}

void memory_put(struct memory *memory)
{
	if (!memory || --memory->refs)
		return;
	shm_detach_all(memory);
	while (memory->aio_contexts)
		aio_remove(memory, memory->aio_contexts);
	memory_unlock_all(memory);
	program_path_put(&memory->program);
	free(memory);
}

static uint64_t host_key(dev_t dev, ino_t ino)
{
	return hash_bytes(&ino, sizeof(ino), dev);
}

static void forget(struct mapped_entry *entry)
{
	if (!entry)
		return;
	map_remove(&mapped_by_id, &entry->by_id);
	map_remove(&mapped_by_host, &entry->by_host);
	list_remove(&entry->age_link);
	free(entry->file.name);
	free(entry);
}

static void remember(struct task *t, const struct file *file, const struct map_source *source)
{
	struct mapped_entry *entry =
		map_find(&mapped_by_id, hash_number(source->id), struct mapped_entry, by_id);
	scoped_text struct text name = { 0 };
	struct stat host;

	if (!entry) {
		if (fstat(source->host_fd, &host))
			return;

		uint64_t key = host_key(host.st_dev, host.st_ino);

		forget(map_find(&mapped_by_host, key, struct mapped_entry, by_host));
		if (mapped_by_id.count == MAPPED_FILES_MAX)
			forget(list_first(&mapped_by_age, struct mapped_entry, age_link));
		path_describe(t, &file->path, &name);
		entry = alloc(struct mapped_entry);
		entry->file = (struct mapped_file){ string_format("%.*s", PATH_MAX, name.bytes),
						    file->inode->fs->dev, file->inode->attr.ino };
		map_insert(&mapped_by_id, &entry->by_id, hash_number(source->id));
		map_insert(&mapped_by_host, &entry->by_host, key);
	}
	list_remove(&entry->age_link);
	list_append(&mapped_by_age, &entry->age_link);
}

const struct mapped_file *mapped_file_find(dev_t host_dev, ino_t host_ino, uint64_t *offset)
{
	uint64_t id = rewritten_text_origin(host_dev, host_ino, offset);
	const struct mapped_entry *entry =
		id ? map_find(&mapped_by_id, hash_number(id), struct mapped_entry, by_id)
		   : map_find(&mapped_by_host, host_key(host_dev, host_ino), struct mapped_entry,
			      by_host);

	return entry ? &entry->file : NULL;
}

int memory_map_file(struct task *t, struct file *file, struct map_order *map)
{
	bool shared = (map->flags & MAP_TYPE) != MAP_PRIVATE;
	bool shared_write = shared && file_writable(file);
	struct map_source source = { 0 };

	if (!file->ops->map)
		return -ENODEV;

	int error = file->ops->map(t, file, shared, shared_write, &source);

	/* A file that is sealed against writing can still be shared for reading. */
	if (error == -EPERM && shared_write && !(map->prot & PROT_WRITE))
		error = file->ops->map(t, file, shared, false, &source);
	if (error)
		return error;
	map->host_fd = source.host_fd;
	map->file_id = source.id;
	map->from_host = source.from_host;
	map->original_text = t->tracee || t->process->memory->original_text ||
			     t->process->memory->loads_own_code;
	if (source.host_fd >= 0)
		remember(t, file, &source);
	if (shared_write) {
		t->process->memory->has_shared_files = true;
		t->process->memory->has_shared_pages = true;
		audit_mapped(t, &file->path);
	}
	return order_map(t->context, map);
}
