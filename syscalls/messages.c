/* syscalls/messages.c - the send and receive calls of sockets. */
#include <limits.h>

#include "base/alloc.h"
#include "fs/transfer.h"
#include "netstack/control.h"
#include "syscalls/poll.h"
#include "syscalls/sockets.h"
#include "syscalls/syscalls.h"

struct guest_msghdr {
	guest_addr name;
	int32_t name_length;
	uint32_t padding;
	guest_addr vector;
	size_t vector_count;
	guest_addr control;
	size_t control_length;
	int32_t flags;
	uint32_t more_padding;
};
_Static_assert(sizeof(struct guest_msghdr) == sizeof(struct msghdr), "the guest's layout");

/* Sends or receives what the header at `address` describes. */
typedef long message_mover(struct task *t, struct file *file, guest_addr address, int flags);

/* A sum beyond the guest's range faults when it is used. */
static guest_addr field_at(guest_addr base, size_t offset)
{
	guest_addr sum;

	return guest_addr_add(base, offset, &sum) ? guest_addr_of(GUEST_ADDR_END) : sum;
}

static int buffer_import(struct task *t, const struct syscall_args *args, struct io *io)
{
	*io = io_guest(t, arg_addr(args, 1), min(arg_size(args, 2), IO_MAX_BYTES));
	return guest_range_valid(arg_addr(args, 1), io->left) ? 0 : -EFAULT;
}

long sys_sendto(struct task *t, const struct syscall_args *args)
{
	int fd = arg_fd(args, 0);
	scoped_file struct file *file = NULL;
	struct socket_message message = { 0 };
	int err = buffer_import(t, args, &message.io);

	if (!err)
		err = socket_file_get(t, fd, &file);
	if (!err && args->raw[4])
		err = address_import(t, &message.address, arg_addr(args, 4), arg_int(args, 5));
	if (err)
		return err;
	return call_keep_file(t, fd, file, socket_send(file, &message, arg_int(args, 3)));
}

long sys_recvfrom(struct task *t, const struct syscall_args *args)
{
	int fd = arg_fd(args, 0);
	scoped_file struct file *file = NULL;
	scoped_socket_message struct socket_message message = { 0 };
	int err = buffer_import(t, args, &message.io);

	if (!err)
		err = socket_file_get(t, fd, &file);
	if (err)
		return err;

	long result = socket_receive(file, &message, arg_int(args, 3));

	if (result >= 0 && args->raw[4])
		err = address_export(t, &message.address, arg_addr(args, 4), arg_addr(args, 5));
	return err ? err : call_keep_file(t, fd, file, result);
}

static int header_import(struct task *t, guest_addr address, struct guest_msghdr *header,
			 struct io_vector *vector)
{
	if (copy_from_guest(t, header, address, sizeof(*header)))
		return -EFAULT;
	if (!header->name.raw)
		header->name_length = 0;
	if (header->name_length < 0)
		return -EINVAL;
	if (header->vector_count > IOV_MAX)
		return -EMSGSIZE;
	return io_vector_import(t, vector, header->vector, header->vector_count);
}

static long send_message(struct task *t, struct file *file, guest_addr address, int flags)
{
	scoped_io_vector struct io_vector vector = { 0 };
	scoped_socket_message struct socket_message message = { 0 };
	struct guest_msghdr header;
	int err = header_import(t, address, &header, &vector);

	if (!err)
		err = address_import(t, &message.address, header.name,
				     min(header.name_length, (int)sizeof(struct sockaddr_storage)));
	/* Ancillary data goes with the first byte. */
	if (!err && !call_state(t)->done)
		err = control_import(t, &message, header.control, header.control_length);
	if (err)
		return progress_or(call_state(t)->done, err);
	message.io = io_guest_vector(t, vector.entries, vector.total);
	return socket_send(file, &message, flags);
}

static int header_export(struct task *t, guest_addr address, struct guest_msghdr *header,
			 const struct socket_message *message, int flags)
{
	const size_t results = offsetof(struct guest_msghdr, control_length);

	if (header->name.raw) {
		int err = address_export(t, &message->address, header->name,
					 field_at(address, offsetof(struct msghdr, msg_namelen)));

		if (err)
			return err;
	}
	header->flags =
		message->flags | (flags & MSG_CMSG_CLOEXEC) | (message->truncated ? MSG_TRUNC : 0);
	if (!control_export(t, message, flags & MSG_CMSG_CLOEXEC, header->control,
			    &header->control_length))
		header->flags |= MSG_CTRUNC;
	return copy_to_guest(t, field_at(address, results), (char *)header + results,
			     sizeof(header->control_length) + sizeof(header->flags));
}

static long receive_message(struct task *t, struct file *file, guest_addr address, int flags)
{
	scoped_io_vector struct io_vector vector = { 0 };
	scoped_socket_message struct socket_message message = { 0 };
	struct guest_msghdr header;
	int err = header_import(t, address, &header, &vector);

	if (err)
		return err;
	message.io = io_guest_vector(t, vector.entries, vector.total);

	long result = socket_receive(file, &message, flags);

	if (result >= 0)
		err = header_export(t, address, &header, &message, flags);
	return err ? err : result;
}

static long move_one(struct task *t, const struct syscall_args *args, message_mover *move)
{
	int fd = arg_fd(args, 0);
	scoped_file struct file *file = NULL;
	int err = socket_file_get(t, fd, &file);

	if (err)
		return err;
	return call_keep_file(t, fd, file, move(t, file, arg_addr(args, 1), arg_int(args, 2)));
}

long sys_sendmsg(struct task *t, const struct syscall_args *args)
{
	return move_one(t, args, send_message);
}

long sys_recvmsg(struct task *t, const struct syscall_args *args)
{
	return move_one(t, args, receive_message);
}

/* A sendmmsg or recvmmsg in progress; call_state.done is that of its current message. */
struct batch {
	struct file *file;
	unsigned moved;
	nanos end; /* looked at between messages only, as on Linux */
};

static void batch_release(void *held)
{
	struct batch *batch = held;

	file_put_scoped(&batch->file);
	free(batch);
}

static int batch_get(struct task *t, int fd, nanos timeout, struct batch **batch)
{
	struct call_state *state = call_state(t);

	*batch = state->held;
	if (*batch)
		return 0;
	*batch = state->held = alloc(struct batch);
	state->release = batch_release;
	(*batch)->end = nanos_add(monotonic_now(), timeout);
	return socket_file_get(t, fd, &(*batch)->file);
}

static long move_batch(struct task *t, const struct syscall_args *args, struct batch *batch,
		       message_mover *move)
{
	unsigned count = min(arg_uint(args, 2), (unsigned)IOV_MAX);
	int flags = arg_int(args, 3);

	while (batch->moved < count) {
		guest_addr entry =
			field_at(arg_addr(args, 1), batch->moved * sizeof(struct mmsghdr));
		bool hurry = batch->moved && flags & MSG_WAITFORONE && move == receive_message;
		long result = move(t, batch->file, entry, hurry ? flags | MSG_DONTWAIT : flags);
		unsigned length = result;

		if (result >= 0)
			result =
				copy_to_guest(t, field_at(entry, offsetof(struct mmsghdr, msg_len)),
					      &length, sizeof(length));
		if (result < 0)
			return progress_or(batch->moved, result);
		call_state(t)->done = 0;
		batch->moved++;
		if (monotonic_now() >= batch->end || task_signal_pending(t))
			break;
	}
	return batch->moved;
}

long sys_sendmmsg(struct task *t, const struct syscall_args *args)
{
	struct batch *batch;
	int err = batch_get(t, arg_fd(args, 0), NEVER, &batch);

	return err ? err : move_batch(t, args, batch, send_message);
}

long sys_recvmmsg(struct task *t, const struct syscall_args *args)
{
	struct batch *batch;
	nanos timeout;
	int err = timeout_from_timespec(t, arg_addr(args, 4), &timeout);

	if (!err)
		err = batch_get(t, arg_fd(args, 0), timeout, &batch);
	if (err)
		return err;

	long moved = move_batch(t, args, batch, receive_message);
	struct timespec left = nanos_to_timespec(max(batch->end - monotonic_now(), 0L));

	if (moved > 0 && args->raw[4] && copy_to_guest(t, arg_addr(args, 4), &left, sizeof(left)))
		return -EFAULT;
	return moved;
}
