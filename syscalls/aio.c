/* syscalls/aio.c - native asynchronous I/O. A request is carried out as it is submitted, as Linux
 * does for all but direct I/O, so there is never one to cancel. */
#include "sentry/aio.h"

#include "fs/eventfd.h"
#include "fs/transfer.h"
#include "sentry/run.h"
#include "syscalls/syscalls.h"

static struct aio_context *context_of(const struct task *t, const struct syscall_args *args)
{
	return aio_find(t->process->memory, args->raw[0]);
}

static long finish_setup(struct task *t, size_t wanted, guest_addr place)
{
	long id = t->call.stub_result;

	if (id < 0)
		return id;

	int err = aio_has_room(wanted) ? copy_to_guest(t, place, &id, sizeof(id)) : -EAGAIN;

	if (err)
		order_unmap(t->context, id, PAGE_BYTES);
	else
		aio_add(t->process->memory, id, wanted);
	return err;
}

long sys_io_setup(struct task *t, const struct syscall_args *args)
{
	const struct map_order page = {
		.length = PAGE_BYTES, .prot = PROT_READ, .flags = MAP_PRIVATE, .host_fd = -1
	};
	size_t wanted = arg_uint(args, 0);
	uint64_t id;

	if (call_state(t)->resumed)
		return finish_setup(t, wanted, arg_addr(args, 1));
	if (copy_from_guest(t, &id, arg_addr(args, 1), sizeof(id)))
		return -EFAULT;
	if (id || !wanted || wanted > 128 * MIB / sizeof(struct io_event))
		return -EINVAL;
	return order_map(t->context, &page) ?: task_await_stub(t);
}

long sys_io_destroy(struct task *t, const struct syscall_args *args)
{
	struct aio_context *context = context_of(t, args);

	if (!context)
		return -EINVAL;
	order_unmap(t->context, context->id, PAGE_BYTES);
	aio_remove(t->process->memory, context);
	return 0;
}

/* These two give an error for a request that is refused, and its outcome in `*result`. */
static long transfer(struct task *t, struct file *file, const struct iocb *request, long *result)
{
	int command = request->aio_lio_opcode, flags = request->aio_rw_flags;
	bool writes = command == IOCB_CMD_PWRITE || command == IOCB_CMD_PWRITEV;
	guest_addr buffer = guest_addr_of(request->aio_buf);
	off_t offset = request->aio_offset, *at = file->ops->seek ? &offset : NULL;
	scoped_io_vector struct io_vector vector = { 0 };
	struct io io;

	if (flags & ~KNOWN_RWF_FLAGS)
		return -EOPNOTSUPP;
	if (!(writes ? file_writable(file) : file_readable(file)))
		return -EBADF;
	if (command == IOCB_CMD_PREADV || command == IOCB_CMD_PWRITEV) {
		int err = io_vector_import(t, &vector, buffer, request->aio_nbytes);

		if (err)
			return err;
		io = io_guest_vector(t, vector.entries, vector.total);
	} else if (guest_range_valid(buffer, request->aio_nbytes)) {
		io = io_guest(t, buffer, min((size_t)request->aio_nbytes, IO_MAX_BYTES));
	} else {
		return -EFAULT;
	}
	if (offset < 0 || S_ISDIR(file->inode->attr.mode))
		return -EINVAL;
	*result = writes ? file_try_write(file, &io, at, flags) : file_try_read(file, &io, at);
	if (*result == -EAGAIN && !(file->flags & O_NONBLOCK) && !(flags & RWF_NOWAIT))
		return file_park(t, file, writes ? POLLOUT : POLLIN);
	/* A terminal may wait in a way of its own. */
	return *result <= -ERESTARTSYS ? *result : 0;
}

static long carry_out(struct task *t, struct file *file, const struct iocb *request, long *result)
{
	struct inode *inode = file->inode;

	switch (request->aio_lio_opcode) {
	case IOCB_CMD_PREAD:
	case IOCB_CMD_PWRITE:
	case IOCB_CMD_PREADV:
	case IOCB_CMD_PWRITEV:
		return transfer(t, file, request, result);
	case IOCB_CMD_FSYNC:
	case IOCB_CMD_FDSYNC:
		if (request->aio_buf || request->aio_offset || request->aio_nbytes ||
		    request->aio_rw_flags || !inode->ops->sync)
			return -EINVAL;
		*result = inode->ops->sync(t, inode);
		return 0;
	default:
		return -EINVAL;
	}
}

static long submit(struct task *t, const struct syscall_args *args, guest_addr pointer)
{
	struct io_event event = { 0 };
	struct iocb request;
	long result = 0;

	if (copy_from_guest(t, &event.obj, pointer, sizeof(event.obj)) ||
	    copy_from_guest(t, &request, guest_addr_of(event.obj), sizeof(request)))
		return -EFAULT;
	if (request.aio_reserved2 || (long)request.aio_nbytes < 0)
		return -EINVAL;

	bool signals = request.aio_flags & IOCB_FLAG_RESFD;
	scoped_file struct file *file = fd_get(t, (int)request.aio_fildes);
	scoped_file struct file *counter = signals ? fd_get(t, (int)request.aio_resfd) : NULL;
	struct aio_context *context = context_of(t, args);

	if (!context || context->count == context->capacity)
		return context ? -EAGAIN : -EINVAL;
	if (!file || (signals && !counter))
		return -EBADF;
	if (counter && !file_is_eventfd(counter))
		return -EINVAL;

	long err = carry_out(t, file, &request, &result);

	/* A sync lets go of the kernel lock. */
	context = context_of(t, args);
	if (err || !context || context->count == context->capacity)
		return err ?: -EAGAIN;
	event.data = request.aio_data;
	event.res = result;
	aio_complete(context, event);
	if (counter)
		eventfd_add_one(counter);
	return 0;
}

long sys_io_submit(struct task *t, const struct syscall_args *args)
{
	const struct aio_context *context = context_of(t, args);
	struct call_state *state = call_state(t);
	long err = 0;

	if (!context || arg_long(args, 1) < 0)
		return -EINVAL;
	for (size_t count = min(arg_size(args, 1), context->capacity);
	     state->done < count && !err && !t->dying; state->done += !err)
		err = submit(t, args, guest_addr_of(args->raw[2] + state->done * sizeof(void *)));
	return progress_or(state->done, err);
}

long sys_io_cancel(struct task *t, const struct syscall_args *args)
{
	struct iocb request;

	return copy_from_guest(t, &request, arg_addr(args, 1), sizeof(request)) ?: -EINVAL;
}

static long get_events(struct task *t, const struct syscall_args *args, long interrupted)
{
	struct aio_context *context = context_of(t, args);
	long least = arg_long(args, 1), most = arg_long(args, 2);
	struct call_state *state = call_state(t);
	struct timespec timeout = { .tv_sec = NEVER };

	if (args->raw[4] && copy_from_guest(t, &timeout, arg_addr(args, 4), sizeof(timeout)))
		return -EFAULT;
	if (!context || least < 0 || least > most)
		return progress_or(state->done, -EINVAL);

	nanos deadline = call_deadline(t, timespec_valid(timeout) ? timespec_to_nanos(timeout) : 0);
	guest_addr to = guest_addr_of(args->raw[3] + state->done * sizeof(struct io_event));
	long got = aio_collect(t, context, to, most - state->done);

	if (got < 0)
		return progress_or(state->done, got);
	state->done += got;
	if (state->done >= (size_t)least || monotonic_now() >= deadline)
		return (long)state->done;
	task_wait_on(t, &context->waiters, POLLIN);
	task_wait_until(t, deadline);
	return progress_or(state->done, task_park(t, interrupted));
}

long sys_io_getevents(struct task *t, const struct syscall_args *args)
{
	return get_events(t, args, -EINTR);
}

long sys_io_pgetevents(struct task *t, const struct syscall_args *args)
{
	struct {
		guest_addr set;
		size_t size;
	} mask = { 0 };

	if (args->raw[5] && copy_from_guest(t, &mask, arg_addr(args, 5), sizeof(mask)))
		return -EFAULT;
	return task_use_call_mask(t, mask.set, mask.size) ?: get_events(t, args, -ERESTARTNOHAND);
}
