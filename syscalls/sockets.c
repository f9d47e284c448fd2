/* syscalls/sockets.c - making, naming and connecting sockets, and their options. */
#include "syscalls/sockets.h"

#include "syscalls/syscalls.h"

#define TYPE_MASK   0xf
#define KNOWN_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
/* Linux's net.core.somaxconn. */
#define BACKLOG_MAX 4096U

int socket_file_get(struct task *t, int fd, struct file **file)
{
	*file = call_file(t, fd);
	if (!*file)
		return -EBADF;
	return file_socket(*file) ? 0 : -ENOTSOCK;
}

int address_import(struct task *t, struct socket_address *address, guest_addr source, int length)
{
	if (length < 0 || (size_t)length > sizeof(address->storage))
		return -EINVAL;
	*address = (struct socket_address){ .length = length };
	return length ? copy_from_guest(t, &address->storage, source, length) : 0;
}

int address_export(struct task *t, const struct socket_address *address, guest_addr destination,
		   guest_addr length_at)
{
	int space;

	if (copy_from_guest(t, &space, length_at, sizeof(space)))
		return -EFAULT;
	if (space < 0)
		return -EINVAL;

	size_t length = min((socklen_t)space, address->length);

	if (length && copy_to_guest(t, destination, &address->storage, length))
		return -EFAULT;
	return copy_to_guest(t, length_at, &address->length, sizeof(address->length));
}

static int create(struct task *t, const struct syscall_args *args, struct file **file)
{
	int type = arg_int(args, 1) & TYPE_MASK, flags = arg_int(args, 1) & ~TYPE_MASK;

	if (flags & ~KNOWN_FLAGS)
		return -EINVAL;
	return socket_create(t, arg_int(args, 0), type, arg_int(args, 2), flags, file);
}

long sys_socket(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	int err = create(t, args, &file);

	return err ? err : fd_install(t, file, arg_int(args, 1) & SOCK_CLOEXEC);
}

long sys_socketpair(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *first = NULL;
	scoped_file struct file *second = NULL;
	int err = create(t, args, &first);

	if (!err)
		err = create(t, args, &second);
	if (err)
		return err;

	struct socket *socket = file_socket(first);

	if (!socket->ops->pair)
		return -EOPNOTSUPP;
	socket->ops->pair(t, socket, file_socket(second));
	return fd_install_pair(t, first, second, arg_int(args, 1) & SOCK_CLOEXEC,
			       arg_addr(args, 3));
}

long sys_bind(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	struct socket_address address;
	int err = socket_file_get(t, arg_fd(args, 0), &file);

	if (!err)
		err = address_import(t, &address, arg_addr(args, 1), arg_int(args, 2));
	return err ? err : file_socket(file)->ops->bind(t, file_socket(file), &address);
}

long sys_connect(struct task *t, const struct syscall_args *args)
{
	int fd = arg_fd(args, 0);
	scoped_file struct file *file = NULL;
	struct socket_address address;
	int err = socket_file_get(t, fd, &file);

	if (!err)
		err = address_import(t, &address, arg_addr(args, 1), arg_int(args, 2));
	return err ? err : call_keep_file(t, fd, file, socket_connect(t, file, &address));
}

long sys_listen(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	unsigned backlog = min(arg_uint(args, 1), BACKLOG_MAX);
	int err = socket_file_get(t, arg_fd(args, 0), &file);

	return err ? err : file_socket(file)->ops->listen(t, file_socket(file), backlog);
}

static int export_name(struct task *t, const struct syscall_args *args, struct file *file,
		       enum socket_end end)
{
	struct socket *socket = file_socket(file);
	struct socket_address address;
	int err = socket->ops->name(socket, end, &address);

	return err ? err : address_export(t, &address, arg_addr(args, 1), arg_addr(args, 2));
}

static long accept_connection(struct task *t, const struct syscall_args *args, int flags)
{
	int fd = arg_fd(args, 0);
	scoped_file struct file *file = NULL;
	scoped_file struct file *accepted = NULL;
	long result = socket_file_get(t, fd, &file);

	if (file && flags & ~KNOWN_FLAGS)
		return -EINVAL;
	/* Without a descriptor to give, the connection stays in the queue. */
	if (!result)
		result = fd_lowest_free(t, 0);
	if (result < 0)
		return result;
	result = socket_accept(t, file, flags, &accepted);
	if (!result && args->raw[1])
		result = export_name(t, args, accepted, END_CALLER);
	if (result)
		return call_keep_file(t, fd, file, result);
	return fd_install(t, accepted, flags & SOCK_CLOEXEC);
}

long sys_accept(struct task *t, const struct syscall_args *args)
{
	return accept_connection(t, args, 0);
}

long sys_accept4(struct task *t, const struct syscall_args *args)
{
	return accept_connection(t, args, arg_int(args, 3));
}

long sys_getsockname(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	int err = socket_file_get(t, arg_fd(args, 0), &file);

	return err ? err : export_name(t, args, file, END_OWN);
}

long sys_getpeername(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	int err = socket_file_get(t, arg_fd(args, 0), &file);

	return err ? err : export_name(t, args, file, END_PEER);
}

long sys_shutdown(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	unsigned how = arg_uint(args, 1);
	int err = socket_file_get(t, arg_fd(args, 0), &file);

	if (err)
		return err;
	if (how > SHUT_RDWR)
		return -EINVAL;
	return file_socket(file)->ops->shutdown(file_socket(file), how != SHUT_WR, how != SHUT_RD);
}

long sys_getsockopt(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	struct option_value value = { 0 };
	int length, err = socket_file_get(t, arg_fd(args, 0), &file);

	if (!err)
		err = copy_from_guest(t, &length, arg_addr(args, 4), sizeof(length));
	if (err)
		return err;
	if (length < 0)
		return -EINVAL;
	err = socket_get_option(file, arg_int(args, 1), arg_int(args, 2), &value);
	if (err)
		return err;
	length = min(length, (int)value.length);
	if (length && copy_to_guest(t, arg_addr(args, 3), value.bytes, length))
		return -EFAULT;
	return copy_to_guest(t, arg_addr(args, 4), &length, sizeof(length));
}

long sys_setsockopt(struct task *t, const struct syscall_args *args)
{
	scoped_file struct file *file = NULL;
	struct option_value value = { 0 };
	int err = socket_file_get(t, arg_fd(args, 0), &file);

	if (err)
		return err;
	if (arg_int(args, 4) < 0)
		return -EINVAL;
	value.length = min(arg_uint(args, 4), (unsigned)sizeof(value.bytes));
	if (value.length && copy_from_guest(t, value.bytes, arg_addr(args, 3), value.length))
		return -EFAULT;
	return socket_set_option(t, file, arg_int(args, 1), arg_int(args, 2), &value);
}
