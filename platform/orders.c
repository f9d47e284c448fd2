/* platform/orders.c - queues orders in a held context's slot. */
#include <sys/mman.h>
#include <linux/futex.h>

#include "platform/context.h"

void order_add(struct context *context, struct order order)
{
	/* Callers leave room. Only a stub that breaks the protocol can pile orders up. */
	if (context->order_count == SLOT_ORDERS) {
		space_kill(context->space);
		return;
	}
	context->slot->orders[context->order_count++] = order;
	context->last_order = order;
}

void orders_cancel(struct context *context)
{
	context->order_count = 0;
	context->data_used = 0;
}

int order_map(struct context *context, const struct map_order *map)
{
	struct order order = { map->optional ? ORDER_TRY_MAP : ORDER_MAP,
			       { map->address, map->length, (unsigned)map->prot,
				 (unsigned)map->flags, (uint32_t)-1, 0 } };

	if (map->host_fd < 0) {
		order.arg[3] |= MAP_ANONYMOUS;
	} else {
		int fd = loan_take(context, map->host_fd, map->file_id, map->from_host);

		if (fd < 0)
			return fd;
		order.arg[4] = fd;
		order.arg[5] = map->offset;
		use_rewritten_text(context, map, &order);
	}
	order_add(context, order);
	return 0;
}

void order_unmap(struct context *context, uint64_t address, uint64_t length)
{
	order_add(context, (struct order){ ORDER_UNMAP, { address, length } });
}

void order_protect(struct context *context, uint64_t address, uint64_t length, int prot)
{
	order_add(context, (struct order){ ORDER_PROTECT, { address, length, (unsigned)prot } });
}

void order_check_mapped(struct context *context, uint64_t address, uint64_t length)
{
	order_add(context, (struct order){ ORDER_CHECK_MAPPED, { address, length } });
}

void order_wipe(struct context *context)
{
	order_add(context, (struct order){ .op = ORDER_WIPE });
}

void order_zero(struct context *context, uint64_t address, uint64_t length)
{
	order_add(context, (struct order){ ORDER_ZERO, { address, length } });
}

void order_set_fs_base(struct context *context, uint64_t base)
{
	order_add(context, (struct order){ ORDER_SET_FS_BASE, { base } });
}

void order_fpu_save(struct context *context, uint64_t address)
{
	order_add(context, (struct order){ ORDER_FPU_SAVE, { address } });
}

void order_fpu_load(struct context *context, uint64_t address)
{
	order_add(context, (struct order){ ORDER_FPU_LOAD, { address } });
}

void order_fpu_reset(struct context *context)
{
	order_add(context, (struct order){ .op = ORDER_FPU_RESET });
}

void order_release_futexes(struct context *context, uint64_t robust_list, pid_t tid,
			   uint64_t tid_word)
{
	order_add(context, (struct order){ ORDER_RELEASE_FUTEXES,
					   { robust_list, (uint32_t)tid, tid_word } });
}

void order_futex(struct context *context, uint64_t word, int operation, uint32_t value,
		 uint32_t value2, uint64_t word2, uint32_t value3)
{
	order_add(context,
		  (struct order){ ORDER_FUTEX,
				  { word, (unsigned)operation, value, value2, word2, value3 } });
}

void order_futex_swap(struct context *context, uint64_t word, uint32_t expected, uint32_t desired)
{
	order_add(context, (struct order){ ORDER_FUTEX_SWAP, { word, expected, desired } });
}

void order_futex_sleep(struct context *context, uint64_t word, int flags, uint32_t expected,
		       uint32_t bitset)
{
	order_add(context, (struct order){ ORDER_FUTEX_SLEEP,
					   { word, FUTEX_WAIT_BITSET | flags, expected, bitset } });
}

void order_advise(struct context *context, uint64_t address, uint64_t length, int advice)
{
	order_add(context, (struct order){ ORDER_ADVISE, { address, length, (unsigned)advice } });
}
