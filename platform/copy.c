/* platform/copy.c - guest memory: through the windows of the call in hand, or else the host.
 * Host syscalls: process_vm_readv, process_vm_writev. */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "platform/ops.h"

/* How many bytes from `address` on lie in a window, and where in the slot's data. */
static size_t find_window(const struct context *context, uint64_t address, bool write,
			  size_t *offset)
{
	size_t best = 0;

	for (unsigned i = 0; i < context->window_count; i++) {
		const struct window *window = &context->windows[i];
		uint64_t into = address - window->address;

		if (into < window->length && (write ? window->writable : window->readable) &&
		    window->length - into > best) {
			best = window->length - into;
			*offset = window->offset + into;
		}
	}
	return best;
}

size_t context_cheap_bytes(struct context *context, uint64_t address)
{
	size_t offset;

	return find_window(context, address, false, &offset);
}

/* The kernel lock keeps the pid from being reaped, and so from being another's. */
static size_t copy_by_host(const struct space *space, void *local, uint64_t guest, size_t length,
			   bool write)
{
	const struct iovec here = { local, length }, there = { (void *)guest, length };
	pid_t pid = space->host_pid;

	if (!length || !pid)
		return 0;

	ssize_t copied = write ? process_vm_writev(pid, &here, 1, &there, 1, 0)
			       : process_vm_readv(pid, &here, 1, &there, 1, 0);

	return copied < 0 ? 0 : copied;
}

static bool is_refusal(ssize_t result)
{
	return result < 0 && (errno == EPERM || errno == EACCES || errno == ENOSYS);
}

/* Linux checks the right before the address, so no page is touched. */
void check_copies(pid_t stub)
{
	char byte = 0;
	const struct iovec here = { &byte, 1 }, nowhere = { NULL, 1 };

	if (is_refusal(process_vm_readv(stub, &here, 1, &nowhere, 1, 0)) ||
	    is_refusal(process_vm_writev(stub, &here, 1, &nowhere, 1, 0)))
		die("the host refuses process_vm_readv or process_vm_writev, which every box needs; "
		    "allow them in the container's seccomp profile, as --cap-add SYS_PTRACE does "
		    "before Docker 23, and set kernel.yama.ptrace_scope to 0 or 1");
}

size_t space_copy_in(const struct space *space, void *to, uint64_t from, size_t length)
{
	return copy_by_host(space, to, from, length, false);
}

size_t space_copy_out(const struct space *space, uint64_t to, const void *from, size_t length)
{
	return copy_by_host(space, (void *)from, to, length, true);
}

size_t context_copy_in(struct context *context, void *to, uint64_t from, size_t length)
{
	size_t offset = 0, near = min(find_window(context, from, false, &offset), length);

	if (near)
		memcpy(to, context->slot->data + offset, near);
	__asm__ volatile("" : : "r"(to) : "memory");
	return near +
	       copy_by_host(context->space, (char *)to + near, from + near, length - near, false);
}

/* Has the stub copy from the slot, in one order with the last write if this continues it. */
static bool order_copy(struct context *context, uint64_t address, size_t offset, size_t length)
{
	const struct order *last = &context->last_order;

	if (context->order_count && last->op == ORDER_WRITE &&
	    last->arg[0] + last->arg[1] == address && last->arg[2] + last->arg[1] == offset) {
		address = last->arg[0];
		offset = last->arg[2];
		length += last->arg[1];
		context->order_count--;
	} else if (context->order_count >= ORDERS_FREE_FOR_SENTRY) {
		return false;
	}
	order_add(context, (struct order){ ORDER_WRITE, { address, length, offset } });
	return true;
}

size_t context_copy_out(struct context *context, uint64_t to, const void *from, size_t length)
{
	size_t offset = 0, near = min(find_window(context, to, true, &offset), length);

	if (near && order_copy(context, to, offset, near))
		memcpy(context->slot->data + offset, from, near);
	else
		near = 0;
	return near +
	       copy_by_host(context->space, (char *)from + near, to + near, length - near, true);
}

bool order_write(struct context *context, uint64_t address, const void *bytes, size_t length)
{
	size_t offset = SLOT_WINDOW_BYTES + context->data_used;

	if (length > SLOT_DATA_BYTES - offset)
		return false;
	memcpy(context->slot->data + offset, bytes, length);
	context->data_used += length;
	order_add(context, (struct order){ ORDER_WRITE, { address, length, offset } });
	return true;
}
