/* sentry/ipc/shm.c - System V shared memory. A segment is a file in memory.
 * The sentry does not see munmap, so an attachment counts until shmdt, execve or exit. */
#include <sys/shm.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "fs/memfile.h"
#include "sentry/ipc/ipc.h"
#include "sentry/machine.h"
#include "sentry/mappings.h"
#include "sentry/run.h"

#define MAX_ATTACHMENTS 65530 /* of one memory, as Linux has mappings */
/* In the whole box. A few are never refused, as the limit on tasks bounds those. */
#define ALL_ATTACHMENTS_MAX bounded(1 << 22, PAGE_BYTES)
#define FEW_ATTACHMENTS	    64
#define MAX_PIECES	    32 /* of an attachment, that one shmdt unmaps */
#define NO_LIMIT	    (~0UL - (1UL << 24))

struct segment {
	struct ipc_object object;
	struct file *file;
	size_t size, attached;
	pid_t creator, last_user;
	time_t attach_time, detach_time;
};

struct shm_attachment {
	struct shm_attachment *next;
	struct segment *segment;
	uint64_t address;
};

static size_t all_attachments;

static struct ipc_table *segments(const struct task *t)
{
	return &task_ipc(t)->segments;
}

static struct segment *segment_of(struct ipc_object *object)
{
	return container_of(object, struct segment, object);
}

static bool fits_machine(const struct task *t, size_t size)
{
	struct sysinfo info;

	machine_info(t->process->pids, &info);
	return size / info.mem_unit <= info.totalram + info.totalswap;
}

static long create(struct task *t, key_t key, size_t size, int flags)
{
	if (!size || size > INT64_MAX - PAGE_BYTES)
		return -EINVAL;
	if (segments(t)->count == SHM_MAX_SEGMENTS)
		return -ENOSPC;
	if ((flags & SHM_HUGETLB) || size > GUEST_ADDR_END ||
	    (!(flags & SHM_NORESERVE) && !fits_machine(t, size)))
		return -ENOMEM;

	struct segment *segment = alloc(struct segment);
	scoped_free char *name = string_format("/SYSV%08x (deleted)", key);
	int id = ipc_add(t, segments(t), &segment->object, key, flags);

	segment->file = memfile_new_unnamed(t->creds, name, (off_t)page_up(size));
	segment->size = size;
	segment->creator = task_pid(t);
	segments(t)->used += page_up(size) / PAGE_BYTES;
	return id;
}

long shm_get(struct task *t, key_t key, size_t size, int flags)
{
	struct ipc_object *object;
	int err = ipc_find_key(segments(t), key, flags, &object);

	if (err || !object)
		return err ?: create(t, key, size, flags);
	if (size > segment_of(object)->size)
		return -EINVAL;
	return ipc_permitted(t, object, flags) ? object->id : -EACCES;
}

static void destroy_if_unused(struct segment *segment)
{
	if (segment->attached || !(segment->object.perm.mode & SHM_DEST))
		return;
	segment->object.table->used -= page_up(segment->size) / PAGE_BYTES;
	ipc_remove(&segment->object);
	file_put(segment->file);
	free(segment);
}

static void let_go(void *held)
{
	struct segment *segment = held;

	segment->attached--;
	destroy_if_unused(segment);
}

static void add_attachment(struct memory *memory, struct segment *segment, uint64_t address)
{
	struct shm_attachment *attachment = alloc(struct shm_attachment);

	*attachment = (struct shm_attachment){ memory->attachments, segment, address };
	memory->attachments = attachment;
	all_attachments++;
	segment->attached++;
	segment->attach_time = ipc_now();
}

static void drop_attachment(struct shm_attachment **link)
{
	scoped_free struct shm_attachment *attachment = *link;

	*link = attachment->next;
	all_attachments--;
	attachment->segment->detach_time = ipc_now();
	let_go(attachment->segment);
}

static long finish_attaching(struct task *t, struct segment *segment, long address)
{
	struct memory *memory = t->process->memory;
	size_t count = 0;

	if (address < 0)
		return address == -EEXIST ? -EINVAL : address;
	/* Those that the new one covers are gone. */
	for (struct shm_attachment **link = &memory->attachments; *link;) {
		uint64_t into = (*link)->address - address;

		if (into < segment->size &&
		    into + (*link)->segment->size <= page_up(segment->size)) {
			drop_attachment(link);
		} else {
			link = &(*link)->next;
			count++;
		}
	}
	if (count >= MAX_ATTACHMENTS ||
	    (count >= FEW_ATTACHMENTS && all_attachments >= ALL_ATTACHMENTS_MAX)) {
		order_unmap(t->context, address, segment->size);
		return -ENOMEM;
	}
	add_attachment(memory, segment, address);
	segment->last_user = task_pid(t);
	return address;
}

static int place(struct map_order *map, uint64_t address, int flags)
{
	if (address % PAGE_BYTES && !(flags & SHM_RND))
		return -EINVAL;
	map->address = page_down(address);
	if (!map->address && (flags & SHM_REMAP))
		return -EINVAL;
	if (address)
		map->flags |= flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;
	return 0;
}

long shm_attach(struct task *t, int id, uint64_t address, int flags)
{
	struct call_state *state = call_state(t);
	struct map_order map = { .prot = PROT_READ, .flags = MAP_SHARED };
	struct ipc_object *object;
	int access = IPC_READ;

	if (state->held)
		return finish_attaching(t, state->held, t->call.stub_result);
	if (!(flags & SHM_RDONLY)) {
		map.prot |= PROT_WRITE;
		access |= IPC_WRITE;
	}
	if (flags & SHM_EXEC) {
		map.prot |= PROT_EXEC;
		access |= S_IXUSR;
	}

	int err = place(&map, address, flags) ?: ipc_find(t, segments(t), id, access, &object);

	if (err)
		return err;

	struct segment *segment = segment_of(object);

	map.length = page_up(segment->size);
	if (address && platform_reserves(map.address, map.length))
		return -EINVAL;
	err = memory_map_file(t, segment->file, &map);
	if (err)
		return err == -EAGAIN ? -ERESTARTNOINTR : err;
	segment->attached++;
	state->held = segment;
	state->release = let_go;
	return task_await_stub(t);
}

/* Other things may lie by now where parts of the segment did. Returns whether any part is left. */
static bool unmap_pieces(struct task *t, const struct shm_attachment *attachment)
{
	scoped_mappings struct mappings mappings = { 0 };
	struct mapping mapping;
	int pieces = 0;

	if (mappings_read(t->process, &mappings)) {
		order_unmap(t->context, attachment->address, attachment->segment->size);
		return true;
	}
	while (pieces < MAX_PIECES && mappings_next(&mappings, &mapping)) {
		if (mapping_is_of(&mapping, attachment->segment->file->inode) &&
		    mapping.start - mapping.offset == attachment->address) {
			order_unmap(t->context, mapping.start, mapping.end - mapping.start);
			pieces++;
		}
	}
	return pieces;
}

long shm_detach(struct task *t, uint64_t address)
{
	for (struct shm_attachment **link = &t->process->memory->attachments; *link;) {
		if ((*link)->address != address) {
			link = &(*link)->next;
			continue;
		}

		bool was_mapped = unmap_pieces(t, *link);

		(*link)->segment->last_user = task_pid(t);
		drop_attachment(link);
		if (was_mapped)
			return 0;
	}
	return -EINVAL;
}

bool shm_may_inherit(const struct memory *memory)
{
	size_t count = 0;

	for (const struct shm_attachment *at = memory->attachments; at; at = at->next)
		count++;
	return count <= FEW_ATTACHMENTS || all_attachments + count <= ALL_ATTACHMENTS_MAX;
}

void shm_inherit(struct memory *copy)
{
	for (const struct shm_attachment *from = take(copy->attachments); from; from = from->next)
		add_attachment(copy, from->segment, from->address);
}

void shm_detach_all(struct memory *memory)
{
	while (memory->attachments)
		drop_attachment(&memory->attachments);
}

static uint64_t resident_bytes(struct task *t, const struct segment *segment)
{
	struct inode *inode = segment->file->inode;

	return inode_refresh(t, inode) ? 0 : inode->attr.blocks * S_BLKSIZE;
}

static long give_limits(struct task *t, guest_addr buffer)
{
	const struct shminfo info = { .shmmax = NO_LIMIT,
				      .shmmin = 1,
				      .shmmni = SHM_MAX_SEGMENTS,
				      .shmseg = SHM_MAX_SEGMENTS,
				      .shmall = NO_LIMIT };

	return ipc_give_info(t, segments(t), buffer, &info, sizeof(info));
}

static long give_usage(struct task *t, guest_addr buffer)
{
	const struct ipc_table *table = segments(t);
	struct {
		uint64_t count, pages, resident, swapped, unused[2];
	} info = { .count = table->count, .pages = table->used };

	_Static_assert(sizeof(info) == sizeof(struct shm_info), "the same, without padding");
	for (int i = 0; i < table->size; i++) {
		if (table->objects[i])
			info.resident +=
				resident_bytes(t, segment_of(table->objects[i])) / PAGE_BYTES;
	}
	return ipc_give_info(t, table, buffer, &info, sizeof(info));
}

static long give_status(struct task *t, int id, int command, guest_addr buffer)
{
	struct ipc_object *object;
	int result = ipc_find_for_stat(t, segments(t), id, command, SHM_STAT, &object);

	if (result < 0)
		return result;

	const struct segment *segment = segment_of(object);
	const struct shmid_ds status = {
		.shm_perm = object->perm,
		.shm_segsz = segment->size,
		.shm_atime = segment->attach_time,
		.shm_dtime = segment->detach_time,
		.shm_ctime = object->changed,
		.shm_cpid = segment->creator,
		.shm_lpid = segment->last_user,
		.shm_nattch = segment->attached,
	};

	return copy_to_guest(t, buffer, &status, sizeof(status)) ?: result;
}

/* As with mlock, the limit holds but the host is not told. */
static long set_locked(struct task *t, int id, bool locked)
{
	struct ipc_object *object;
	int err = ipc_find(t, segments(t), id, 0, &object);
	uint64_t limit = task_rlimit(t, RLIMIT_MEMLOCK);

	if (err)
		return err;
	if (!ipc_owned(t, object, CAP_IPC_LOCK))
		return -EPERM;
	if (locked && !creds_capable(t->creds, CAP_IPC_LOCK) &&
	    page_up(segment_of(object)->size) > limit)
		return limit ? -ENOMEM : -EPERM;
	object->perm.mode = (object->perm.mode & ~SHM_LOCKED) | (locked ? SHM_LOCKED : 0);
	return 0;
}

long shm_control(struct task *t, int id, int command, guest_addr buffer)
{
	struct ipc_object *object;
	struct shmid_ds status;
	int err;

	switch (id < 0 ? -1 : command) {
	case IPC_INFO:
		return give_limits(t, buffer);
	case SHM_INFO:
		return give_usage(t, buffer);
	case IPC_STAT:
	case SHM_STAT:
	case SHM_STAT_ANY:
		return give_status(t, id, command, buffer);
	case IPC_SET:
		if (copy_from_guest(t, &status, buffer, sizeof(status)))
			return -EFAULT;
		err = ipc_find_owned(t, segments(t), id, &object);
		return err ?: ipc_set_owner(object, &status.shm_perm);
	case IPC_RMID:
		err = ipc_find_owned(t, segments(t), id, &object);
		if (err)
			return err;
		object->perm.mode |= SHM_DEST;
		ipc_forget_key(object);
		destroy_if_unused(segment_of(object));
		return 0;
	case SHM_LOCK:
	case SHM_UNLOCK:
		return set_locked(t, id, command == SHM_LOCK);
	default:
		return -EINVAL;
	}
}

int shm_show(struct task *t, const struct subject *subject, struct text *out)
{
	const struct ipc_table *table = segments(t);

	text_add_string(out, "       key      shmid perms                  size  cpid  lpid nattch"
			     "   uid   gid  cuid  cgid      atime      dtime      ctime"
			     "                   rss                  swap\n");
	for (int i = 0; i < table->size; i++) {
		if (!table->objects[i])
			continue;

		const struct segment *segment = segment_of(table->objects[i]);
		const struct ipc_perm *perm = &segment->object.perm;

		text_printf(out, "%10d %10d  %4o %21zu %5u %5u  %5zu %5u %5u %5u %5u ", perm->__key,
			    segment->object.id, perm->mode, segment->size, segment->creator,
			    segment->last_user, segment->attached, perm->uid, perm->gid, perm->cuid,
			    perm->cgid);
		text_printf(out, "%10ld %10ld %10ld %21lu %21d\n", segment->attach_time,
			    segment->detach_time, segment->object.changed,
			    resident_bytes(t, segment), 0);
	}
	return 0;
}
