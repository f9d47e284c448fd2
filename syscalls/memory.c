/* syscalls/memory.c - the memory calls that a guest does not make on the host itself.
 * Each checks, gives the stub an order, and takes the stub's report when it runs again. */
#include <sys/mman.h>

#include "sentry/delegation.h"
#include "sentry/run.h"
#include "syscalls/memory.h"
#include "sentry/memory_locks.h"

#define MAP_FLAGS_PASSED_ON                                                           \
	(MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT | MAP_NORESERVE | MAP_POPULATE | \
	 MAP_NONBLOCK | MAP_STACK | MAP_GROWSDOWN)
#define MAP_FLAGS_KNOWN                                                                    \
	(MAP_FLAGS_PASSED_ON | MAP_TYPE | MAP_ANONYMOUS | MAP_DENYWRITE | MAP_EXECUTABLE | \
	 MAP_LOCKED | MAP_HUGETLB)

enum { ADVICE_COLD = 20, ADVICE_PAGEOUT = 21 };

static int check_mapping(const struct map_order *map, int flags, const struct file *file)
{
	int type = flags & MAP_TYPE;

	if ((flags & MAP_HUGETLB) && file)
		return -EINVAL;
	if (!map->length)
		return -EINVAL;
	if (!page_up(map->length) || (flags & MAP_HUGETLB))
		return -ENOMEM;
	if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) &&
	    platform_reserves(map->address, map->length))
		return -ENOMEM;
	if (type != MAP_PRIVATE && type != MAP_SHARED && (type != MAP_SHARED_VALIDATE || !file))
		return -EINVAL;
	if (type == MAP_SHARED_VALIDATE && (flags & ~MAP_FLAGS_KNOWN))
		return -EOPNOTSUPP;
	if (file && type != MAP_PRIVATE && (map->prot & PROT_WRITE) && !file_writable(file))
		return -EACCES;
	return file && !file_readable(file) ? -EACCES : 0;
}

static long finish_mapping(struct task *t, long address, uint64_t length, int flags)
{
	if (address < 0 || !(flags & MAP_LOCKED))
		return address;
	if (!memory_note_locked(t, address, address + page_up(length)))
		return address;
	order_unmap(t->context, address, length);
	return -EAGAIN;
}

long sys_mmap(struct task *t, const struct syscall_args *args)
{
	int flags = arg_int(args, 3);
	struct map_order map = {
		.address = args->raw[0],
		.length = args->raw[1],
		.prot = arg_int(args, 2),
		.flags = (flags & MAP_FLAGS_PASSED_ON) |
			 ((flags & MAP_TYPE) == MAP_PRIVATE ? MAP_PRIVATE : MAP_SHARED),
		.host_fd = -1,
		.offset = args->raw[5],
	};

	if (call_state(t)->resumed)
		return finish_mapping(t, t->call.stub_result, map.length, flags);
	if (map.offset % PAGE_BYTES)
		return -EINVAL;

	scoped_file struct file *file = flags & MAP_ANONYMOUS ? NULL : fd_get(t, arg_fd(args, 4));

	if (!file && !(flags & MAP_ANONYMOUS))
		return -EBADF;

	int error = check_mapping(&map, flags, file);

	if (!error && (flags & MAP_LOCKED)) {
		error = memory_may_lock(t, map.length);
		map.flags |= MAP_POPULATE;
		if (error)
			return error;
	}
	if (!file && (map.flags & MAP_SHARED))
		t->process->memory->has_shared_pages = true;
	if (!error)
		error = file ? memory_map_file(t, file, &map) : order_map(t->context, &map);
	if (error)
		return error == -EAGAIN ? -ERESTARTNOINTR : error;
	/* A tracer, or a signal's frame, needs the address here. */
	if (flags & MAP_LOCKED || !task_unwatched(t) || task_signal_pending(t) ||
	    !context_end_with_map(t->context))
		return task_await_stub(t);
	if (file)
		delegate_after_mmap(t, arg_fd(args, 4), file);
	return 0;
}

/* Only PROT_GROWSDOWN comes here, with which ld.so makes the main stack executable. */
long sys_mprotect(struct task *t, const struct syscall_args *args)
{
	struct memory *memory = t->process->memory;
	uint64_t address = args->raw[0], length = args->raw[1];
	int prot = arg_int(args, 2);
	bool on_stack = address >= memory->stack_bottom && address < memory->stack_top &&
			!(address % PAGE_BYTES) && length && length <= GUEST_ADDR_END &&
			!(prot & PROT_GROWSUP);

	if (call_state(t)->resumed) {
		if (on_stack && !t->call.stub_result)
			memory->stack_prot = prot & ~PROT_GROWSDOWN;
		return min(t->call.stub_result, 0L);
	}
	if (on_stack)
		order_protect(t->context, memory->stack_bottom,
			      address - memory->stack_bottom + length, prot & ~PROT_GROWSDOWN);
	else
		order_protect(t->context, address, length, prot);
	return task_await_stub(t);
}

long sys_brk(struct task *t, const struct syscall_args *args)
{
	struct memory *memory = t->process->memory;
	uint64_t wanted = args->raw[0], old_end = page_up(memory->brk), new_end = page_up(wanted);
	const struct map_order growth = {
		.address = old_end,
		.length = new_end - old_end,
		.prot = PROT_READ | PROT_WRITE,
		.flags = MAP_PRIVATE | MAP_FIXED_NOREPLACE,
		.host_fd = -1,
	};

	if (call_state(t)->resumed) {
		if (t->call.stub_result >= 0)
			memory->brk = wanted;
		return (long)memory->brk;
	}
	if (wanted < memory->brk_start || wanted > GUEST_ADDR_END ||
	    wanted - memory->brk_start > task_rlimit(t, RLIMIT_DATA))
		return (long)memory->brk;
	if (new_end > old_end)
		return order_map(t->context, &growth) ? (long)memory->brk : task_await_stub(t);
	if (new_end < old_end)
		order_unmap(t->context, new_end, old_end - new_end);
	memory->brk = wanted;
	return (long)wanted;
}

long check_mapped(struct task *t, uint64_t address, uint64_t length)
{
	if (call_state(t)->resumed)
		return min(t->call.stub_result, 0L);
	if (address % PAGE_BYTES)
		return -EINVAL;
	if (!guest_range_valid(guest_addr_of(address), length))
		return -ENOMEM;
	order_check_mapped(t->context, address, length);
	return task_await_stub(t);
}

/* The sentry does not know which file lies where, so MS_SYNC syncs them all. */
long sys_msync(struct task *t, const struct syscall_args *args)
{
	int flags = arg_int(args, 2);

	if ((flags & ~(MS_ASYNC | MS_SYNC | MS_INVALIDATE)) ||
	    ((flags & MS_ASYNC) && (flags & MS_SYNC)))
		return -EINVAL;

	long error = check_mapped(t, args->raw[0], args->raw[1]);
	struct filesystem *root = path_inode(&t->fs->root)->fs;

	if (!error && (flags & MS_INVALIDATE) &&
	    memory_has_locks(t->process->memory, args->raw[0], args->raw[0] + args->raw[1]))
		return -EBUSY;
	if (error || !(flags & MS_SYNC) || !t->process->memory->has_shared_files || !root->sync)
		return error;
	return root->sync(root);
}

/* Only advice that the filter keeps from the host comes here. These two are mere hints. */
long sys_madvise(struct task *t, const struct syscall_args *args)
{
	if (arg_int(args, 2) != ADVICE_COLD && arg_int(args, 2) != ADVICE_PAGEOUT)
		return -EINVAL;
	return check_mapped(t, args->raw[0], args->raw[1]);
}
