/* platform/stub/orders.c - carries out the orders of one reply; slot.h lists their arguments. */
#include <asm/errno.h>
#include <asm/prctl.h>
#include <sys/mman.h>

#include "platform/stub/stub.h"

#define ADDRESS_SPACE_END 0x7ffffffff000

static long unmap(uint64_t start, uint64_t end)
{
	return start < end ? host_call(__NR_munmap, start, end - start, 0, 0) : 0;
}

static long unmap_around_vdso(uint64_t start, uint64_t end)
{
	if (facts.vdso_start < start || facts.vdso_end > end)
		return unmap(start, end);
	return unmap(start, facts.vdso_start) ?: unmap(facts.vdso_end, end);
}

static long wipe(void)
{
	return unmap_around_vdso(0, STUB_START) ?: unmap_around_vdso(STUB_END, ADDRESS_SPACE_END);
}

static long map(const uint64_t *arg)
{
	return host_mmap(arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

/* Rewritten text where its cells find room, and the original where they do not. */
static long map_text(const uint64_t *arg)
{
	uint64_t entry = arg[6], cells_size = arg[7], cells = arg[0] - arg[8];

	if (host_mmap(cells, cells_size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED_NOREPLACE,
		      entry, PAGE_BYTES) != (long)cells)
		return map(arg);
	return host_mmap(arg[0], arg[1], arg[2], arg[3], entry, PAGE_BYTES + cells_size);
}

static long write_guest(struct thread *thread, const uint64_t *arg)
{
	note_bytes_read(thread, arg[1]);

	long error = guarded_copy((void *)arg[0], thread->slot->data + arg[2], arg[1]);

	/* Another thread has taken a call's buffer away since the window was tried. */
	if (error && arg[2] < SLOT_WINDOW_BYTES &&
	    (thread->slot->reply.flags & (REPLY_RESULT | REPLY_REGS | REPLY_REPORT)) ==
		    REPLY_RESULT) {
		thread->regs.rax = error;
		return 0;
	}
	return error;
}

static long run_order(struct thread *thread, const struct order *order)
{
	const uint64_t *arg = order->arg;

	switch (order->op) {
	case ORDER_WRITE:
		return write_guest(thread, arg);
	case ORDER_MAP:
		return map(arg);
	case ORDER_TRY_MAP:
		map(arg);
		return 0;
	case ORDER_MAP_TEXT:
		return map_text(arg);
	case ORDER_UNMAP:
		return host_call(__NR_munmap, arg[0], arg[1], 0, 0);
	case ORDER_PROTECT:
		return host_call(__NR_mprotect, arg[0], arg[1], arg[2], 0);
	case ORDER_CHECK_MAPPED:
		return host_call(__NR_madvise, arg[0], arg[1], MADV_NORMAL, 0);
	case ORDER_WIPE:
		return wipe();
	case ORDER_ZERO:
		return guarded_zero((void *)arg[0], arg[1]);
	case ORDER_SET_FS_BASE:
		return host_call(__NR_arch_prctl, ARCH_SET_FS, arg[0], 0, 0);
	case ORDER_FPU_SAVE:
		return fpu_save((void *)arg[0]);
	case ORDER_FPU_LOAD:
		return fpu_load((void *)arg[0]);
	case ORDER_FPU_RESET:
		fpu_reset();
		return 0;
	case ORDER_RELEASE_FUTEXES:
		release_futexes(arg[0], arg[1], arg[2]);
		return 0;
	case ORDER_FUTEX:
		return host_call6(__NR_futex, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
	case ORDER_FUTEX_SWAP:
		return futex_swap(arg[0], arg[1], arg[2]);
	case ORDER_FUTEX_SLEEP:
		return futex_sleep(arg[0], arg[1], arg[2], arg[3]);
	case ORDER_ADVISE:
		host_call(__NR_madvise, arg[0], arg[1], arg[2], 0);
		return 0;
	case ORDER_CLONE:
		return clone_thread(arg[0], thread_at(arg[1]), thread->number, arg[1], arg[2]);
	default:
		return -EINVAL;
	}
}

long run_orders(struct thread *thread, unsigned count)
{
	long result = 0;

	for (unsigned i = 0; i < count; i++) {
		const struct order *order = &thread->slot->orders[i];

		if (order->op == ORDER_CLOSE)
			host_call(__NR_close, order->arg[0], 0, 0, 0);
		else if (order->op == ORDER_EXIT)
			exit_thread();
		else if (result >= 0)
			result = run_order(thread, order) ?: result;
	}
	return result;
}
