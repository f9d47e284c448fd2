/* netstack/unix_name.c - the names of Unix sockets: nodes in the tree, and abstract ones. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "netstack/stack.h"
#include "netstack/unix.h"

#define PATH_OFFSET	offsetof(struct sockaddr_un, sun_path)
#define AUTOBIND_DIGITS 5
#define AUTOBIND_NAMES	(1U << 4 * AUTOBIND_DIGITS)

struct unix_name *unix_name_get(struct unix_name *name)
{
	if (name)
		name->refs++;
	return name;
}

void unix_name_put(struct unix_name *name)
{
	if (name && !--name->refs)
		free(name);
}

static void set_name(struct unix_socket *self, const struct socket_address *address)
{
	self->name = alloc(struct unix_name);
	*self->name = (struct unix_name){ 1, *address };
}

static bool address_valid(const struct socket_address *address)
{
	return address->length > PATH_OFFSET && address->length <= sizeof(struct sockaddr_un) &&
	       address->family == AF_UNIX;
}

static bool is_abstract(const struct socket_address *address)
{
	return !address->local.sun_path[0];
}

/* A path may fill all of sun_path; its NUL then lies in the storage beyond. */
static char *path_of(struct socket_address *address)
{
	return (char *)&address->storage + PATH_OFFSET;
}

/* The same address, ending with the path's NUL. */
static struct socket_address terminate_path(const struct socket_address *address)
{
	struct socket_address ended = *address;

	path_of(&ended)[ended.length - PATH_OFFSET] = '\0';
	ended.length = PATH_OFFSET + strlen(path_of(&ended)) + 1;
	return ended;
}

/* Each type of socket has names of its own. */
static uint64_t abstract_hash(const struct unix_socket *self, const struct socket_address *address)
{
	return hash_bytes(&address->storage, address->length, self->socket.type);
}

static struct unix_socket *find_abstract(const struct unix_socket *self,
					 const struct socket_address *address)
{
	map_for_each_match(other, &self->stack->unix_names, abstract_hash(self, address),
			   struct unix_socket, name_link) {
		const struct socket_address *name = &other->name->address;

		if (other->socket.type == self->socket.type && name->length == address->length &&
		    memcmp(&name->storage, &address->storage, name->length) == 0)
			return other;
	}
	return NULL;
}

static int bind_abstract(struct unix_socket *self, const struct socket_address *address)
{
	if (find_abstract(self, address))
		return -EADDRINUSE;
	set_name(self, address);
	map_insert(&self->stack->unix_names, &self->name_link, abstract_hash(self, address));
	self->owns_abstract_name = true;
	return 0;
}

static int autobind(struct unix_socket *self)
{
	struct socket_address address = { PATH_OFFSET + 1 + AUTOBIND_DIGITS, .family = AF_UNIX };

	for (unsigned tries = 0; tries < AUTOBIND_NAMES; tries++) {
		snprintf(address.local.sun_path + 1, AUTOBIND_DIGITS + 1, "%0*x", AUTOBIND_DIGITS,
			 self->stack->next_autobind++ % AUTOBIND_NAMES);
		if (!bind_abstract(self, &address))
			return 0;
	}
	return -ENOSPC;
}

int unix_autobind_if_due(struct unix_socket *self)
{
	return self->name || !socket_switch(&self->socket, SO_PASSCRED) ? 0 : autobind(self);
}

static int bind_path(struct task *t, struct unix_socket *self, struct socket_address address)
{
	mode_t mode = self->socket.holder.file->inode->attr.mode;
	scoped_path struct path made = { 0 };

	if (self->name) {
		bool taken =
			!vfs_lookup(t, AT_FDCWD, path_of(&address), AT_SYMLINK_NOFOLLOW, &made);

		return taken ? -EADDRINUSE : -EINVAL;
	}

	int err = vfs_mknod(t, AT_FDCWD, path_of(&address), mode, 0, &made);

	if (err)
		return err == -EEXIST ? -EADDRINUSE : err;
	if (self->name)
		return -EINVAL; /* another thread was faster */
	set_name(self, &address);
	self->node = inode_get(path_inode(&made));
	self->node->socket = self;
	return 0;
}

int unix_bind(struct task *t, struct socket *socket, const struct socket_address *address)
{
	struct unix_socket *self = unix_of(socket);

	if (address->length == PATH_OFFSET && address->family == AF_UNIX)
		return self->name ? 0 : autobind(self);
	if (!address_valid(address))
		return -EINVAL;
	if (is_abstract(address))
		return self->name ? -EINVAL : bind_abstract(self, address);
	return bind_path(t, self, terminate_path(address));
}

void unix_unbind(struct unix_socket *self)
{
	if (self->owns_abstract_name)
		map_remove(&self->stack->unix_names, &self->name_link);
	if (self->node) {
		self->node->socket = NULL;
		inode_put(take(self->node));
	}
}

static int find_path(struct task *t, struct socket_address address, struct unix_socket **found)
{
	scoped_path struct path path = { 0 };
	int err = vfs_lookup(t, AT_FDCWD, path_of(&address), 0, &path);

	if (err)
		return err;
	/* A read-only filesystem does not protect its sockets. */
	if (inode_permission(task_creds(t), path_inode(&path), W_OK) == -EACCES)
		return -EACCES;
	*found = path_inode(&path)->socket;
	return 0;
}

int unix_find(struct task *t, const struct unix_socket *self, const struct socket_address *address,
	      struct unix_socket **found)
{
	int err = 0;

	if (!address_valid(address))
		return -EINVAL;
	if (is_abstract(address))
		*found = find_abstract(self, address);
	else
		err = find_path(t, terminate_path(address), found);
	if (err)
		return err;
	if (!*found)
		return -ECONNREFUSED;
	return (*found)->socket.type == self->socket.type ? 0 : -EPROTOTYPE;
}
