/* host/gateway/engine_uring.c - the engine on io_uring.
 * Seccomp does not see what a ring does, so this one is restricted to four operations before it is
 * enabled, and the jail allows no other ring. */
#include <errno.h>
#include <liburing.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "host/gateway/engine.h"

#define RING_ENTRIES 256
/* All are in Linux 5.11. */
#define FEATURES (IORING_FEAT_NODROP | IORING_FEAT_FAST_POLL | IORING_FEAT_EXT_ARG)
/* IORING_SETUP_SINGLE_ISSUER and _DEFER_TASKRUN of Linux 6.1, which older headers lack. */
#define SETUP_ONE_THREAD (1U << 12 | 1U << 13)

static struct io_uring ring;

static bool make_ring(unsigned flags)
{
	struct io_uring_params params = {
		.flags = flags | IORING_SETUP_R_DISABLED | IORING_SETUP_CQSIZE,
		.cq_entries = 16 * RING_ENTRIES,
	};

	return !io_uring_queue_init_params(RING_ENTRIES, &ring, &params);
}

static bool register_with_ring(unsigned request, const void *argument, size_t count)
{
	return !syscall(SYS_io_uring_register, ring.ring_fd, request, argument, count);
}

static bool uring_start(void)
{
	static const struct io_uring_restriction only[] = {
		{ .opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_RECV },
		{ .opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_SEND },
		{ .opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_POLL_ADD },
		{ .opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_ASYNC_CANCEL },
	};

	if (!make_ring(SETUP_ONE_THREAD) && !make_ring(0))
		return false;
	if ((ring.features & FEATURES) == FEATURES &&
	    register_with_ring(IORING_REGISTER_RESTRICTIONS, only, ARRAY_SIZE(only)) &&
	    register_with_ring(IORING_REGISTER_ENABLE_RINGS, NULL, 0))
		return true;
	io_uring_queue_exit(&ring);
	return false;
}

static void check(int result)
{
	if (result < 0 && result != -EINTR && result != -ETIME && result != -EBUSY &&
	    result != -EAGAIN)
		die("the gateway's io_uring failed: %s", strerror(-result));
}

/* The ring may have no room until completions are taken, so operations wait here till then. */
static struct list unsubmitted, to_cancel;

static void uring_submit(struct op *op)
{
	list_append(&unsubmitted, &op->link);
}

static void uring_cancel(struct op *op)
{
	if (!list_linked(&op->link))
		list_append(&to_cancel, &op->link);
}

static void prepare(struct io_uring_sqe *entry, struct op *op)
{
	if (op->kind == OP_RECEIVE)
		io_uring_prep_recv(entry, op->fd, op->bytes, op->length, 0);
	else if (op->kind == OP_SEND)
		io_uring_prep_send(entry, op->fd, op->bytes, op->length, MSG_NOSIGNAL);
	else
		io_uring_prep_poll_add(entry, op->fd, op->events);
	io_uring_sqe_set_data(entry, op);
}

static struct op *take_first(struct list *list)
{
	struct op *op = list_first(list, struct op, link);

	list_remove(&op->link);
	return op;
}

static bool fill_ring(void)
{
	while (!list_empty(&to_cancel) || !list_empty(&unsubmitted)) {
		struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

		if (!entry)
			return false;
		if (!list_empty(&to_cancel)) {
			io_uring_prep_rw(IORING_OP_ASYNC_CANCEL, entry, -1, take_first(&to_cancel),
					 0, 0);
			io_uring_sqe_set_data(entry, NULL);
			continue;
		}

		struct op *op = take_first(&unsubmitted);

		prepare(entry, op);
		if (op->cancelled)
			list_append(&to_cancel, &op->link);
	}
	return true;
}

static void uring_wait(nanos longest)
{
	nanos limit = min(longest, 3600 * SECOND);
	struct __kernel_timespec timeout = { limit / SECOND, limit % SECOND };
	struct io_uring_cqe *completion;

	if (fill_ring())
		check(io_uring_submit_and_wait_timeout(&ring, &completion, 1, &timeout, NULL));
	else
		check(io_uring_submit(&ring));

	for (unsigned left = io_uring_cq_ready(&ring); left; left--) {
		if (io_uring_peek_cqe(&ring, &completion))
			break;

		struct op *op = io_uring_cqe_get_data(completion);
		int result = completion->res;

		io_uring_cqe_seen(&ring, completion);
		if (!op)
			continue;
		list_remove(&op->link);
		if (result == -EINTR || result == -EAGAIN)
			uring_submit(op);
		else
			op_complete(op, result);
	}
}

const struct engine uring_engine = {
	.start = uring_start,
	.submit = uring_submit,
	.cancel = uring_cancel,
	.wait = uring_wait,
};
