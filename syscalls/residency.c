/* syscalls/residency.c - which pages are in memory: mlock and mincore. Host syscalls: pread64. */
#include <sys/mman.h>

#include "base/alloc.h"
#include "sentry/machine.h"
#include "sentry/memory_locks.h"
#include "syscalls/memory.h"

/* Widens the first two arguments to whole pages. */
static int pages_of(const struct syscall_args *args, uint64_t *start, uint64_t *end)
{
	*start = page_down(args->raw[0]);
	*end = *start + page_up(args->raw[1] + args->raw[0] % PAGE_BYTES);
	return *end < *start ? -EINVAL : 0;
}

static long lock_pages(struct task *t, const struct syscall_args *args, unsigned flags)
{
	uint64_t start, end;
	bool wraps = pages_of(args, &start, &end);
	int err = memory_may_lock(t, end - start);

	if (err)
		return err == -EAGAIN ? -ENOMEM : err;
	if (wraps)
		return -EINVAL;
	return start == end ? 0 : memory_lock(t, start, end, flags);
}

long sys_mlock(struct task *t, const struct syscall_args *args)
{
	return lock_pages(t, args, LOCK_POPULATES);
}

long sys_mlock2(struct task *t, const struct syscall_args *args)
{
	unsigned flags = arg_uint(args, 2);

	return flags & ~MLOCK_ONFAULT ? -EINVAL : lock_pages(t, args, flags ? 0 : LOCK_POPULATES);
}

long sys_munlock(struct task *t, const struct syscall_args *args)
{
	uint64_t start, end;
	int err = pages_of(args, &start, &end);

	if (err || start == end)
		return err;
	return memory_unlock(t->process->memory, start, end) ?: check_mapped(t, start, end - start);
}

long sys_mlockall(struct task *t, const struct syscall_args *args)
{
	int flags = arg_int(args, 0);

	if (!(flags & ~MCL_ONFAULT) || (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)))
		return -EINVAL;
	if (memory_may_lock(t, 0))
		return -EPERM;
	if (!(flags & MCL_CURRENT))
		return 0;
	return memory_lock(t, 0, GUEST_ADDR_END,
			   LOCK_SKIPS_HOLES | (flags & MCL_ONFAULT ? 0 : LOCK_POPULATES));
}

long sys_munlockall(struct task *t, const struct syscall_args *args)
{
	memory_unlock_all(t->process->memory);
	return 0;
}

int pages_present(int pagemap, uint64_t address, size_t count, uint8_t *present)
{
	uint64_t entries[PAGES_AT_ONCE];
	ssize_t size = (ssize_t)(count * sizeof(*entries));

	if (pread(pagemap, entries, size, (off_t)(address / PAGE_BYTES * sizeof(*entries))) != size)
		return -EAGAIN;
	for (size_t i = 0; i < count; i++)
		present[i] = entries[i] >> 63;
	return 0;
}

long sys_mincore(struct task *t, const struct syscall_args *args)
{
	uint64_t address = args->raw[0];
	long err = check_mapped(t, address, args->raw[1]);

	if (err)
		return err;

	scoped_fd int pagemap = process_open_host_file(t->process, HOST_PROC_PAGEMAP);
	size_t pages = page_up(args->raw[1]) / PAGE_BYTES;
	uint8_t present[PAGES_AT_ONCE];

	for (size_t done = 0; done < pages && !err; done += PAGES_AT_ONCE) {
		size_t count = min(pages - done, PAGES_AT_ONCE);

		err = pages_present(pagemap, address + done * PAGE_BYTES, count, present)
			      ?: copy_to_guest(t, guest_addr_of(args->raw[2] + done), present,
					       count);
	}
	return err;
}
