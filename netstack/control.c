#include "netstack/control.h"

#include <string.h>

#include "base/alloc.h"

/* Linux's net.core.optmem_max. */
#define CONTROL_MAX (128 * KIB)
#define HEADER	    sizeof(struct cmsghdr)

struct fd_list {
	int fds[RIGHTS_MAX];
	size_t count;
};

void control_add(struct socket_message *message, int level, int type, const void *data,
		 size_t length)
{
	static const char padding[sizeof(size_t)];

	text_add(&message->control, &(struct cmsghdr){ HEADER + length, level, type }, HEADER);
	text_add(&message->control, data, length);
	text_add(&message->control, padding, CMSG_ALIGN(length) - length);
}

const struct cmsghdr *control_next(const struct socket_message *message,
				   const struct cmsghdr *entry)
{
	const char *bytes = message->control.bytes;
	size_t at = entry ? (const char *)entry - bytes + CMSG_ALIGN(entry->cmsg_len) : 0;

	return at < message->control.length ? (const void *)(bytes + at) : NULL;
}

static bool may_claim(const struct creds *creds, const struct id_set *own, uint32_t id,
		      int capability)
{
	return id == own->real || id == own->effective || id == own->saved ||
	       creds_capable(creds, capability);
}

static int import_sender(struct task *t, struct socket_message *message, const char *data,
			 size_t length)
{
	const struct creds *creds = task_creds(t);
	struct ucred *sender = &message->sender;

	if (length != sizeof(*sender))
		return -EINVAL;
	memcpy(sender, data, length);
	if (sender->uid == (uid_t)-1 || sender->gid == (gid_t)-1)
		return -EINVAL;
	if ((sender->pid != task_pid(t) && !creds_capable(creds, CAP_SYS_ADMIN)) ||
	    !may_claim(creds, &creds->uid, sender->uid, CAP_SETUID) ||
	    !may_claim(creds, &creds->gid, sender->gid, CAP_SETGID))
		return -EPERM;
	message->has_sender = true;
	return 0;
}

static int import_fds(struct fd_list *list, const char *data, size_t length)
{
	size_t count = length / sizeof(int);

	if (count > RIGHTS_MAX - list->count)
		return -EINVAL;
	memcpy(list->fds + list->count, data, count * sizeof(int));
	list->count += count;
	return 0;
}

static int import_entries(struct task *t, struct socket_message *message, const char *bytes,
			  size_t length, struct fd_list *list)
{
	struct cmsghdr header;

	for (size_t at = 0; at + HEADER <= length; at += CMSG_ALIGN(header.cmsg_len)) {
		const char *data = bytes + at + HEADER;
		int err = -EINVAL;

		memcpy(&header, bytes + at, HEADER);
		if (header.cmsg_len < HEADER || header.cmsg_len > length - at)
			return -EINVAL;
		if (header.cmsg_level != SOL_SOCKET) {
			control_add(message, header.cmsg_level, header.cmsg_type, data,
				    header.cmsg_len - HEADER);
			continue;
		}
		if (header.cmsg_type == SCM_RIGHTS)
			err = import_fds(list, data, header.cmsg_len - HEADER);
		else if (header.cmsg_type == SCM_CREDENTIALS)
			err = import_sender(t, message, data, header.cmsg_len - HEADER);
		if (err)
			return err;
	}
	return 0;
}

int control_import(struct task *t, struct socket_message *message, guest_addr buffer, size_t length)
{
	if (!length)
		return 0;
	if (length > CONTROL_MAX)
		return -ENOBUFS;

	scoped_free char *bytes = alloc_bytes(length);
	struct fd_list list = { .count = 0 };
	int err = copy_from_guest(t, bytes, buffer, length);

	if (!err)
		err = import_entries(t, message, bytes, length, &list);
	if (!err && list.count)
		err = rights_from_fds(t, list.fds, list.count, &message->rights);
	return err;
}

/* Stores as much of an entry as fits, and returns whether that was all. */
static bool export_entry(struct io *io, int level, int type, const void *data, size_t length)
{
	if (io->left < HEADER)
		return false;

	size_t fits = min(length, io->left - HEADER);
	struct cmsghdr header = { HEADER + fits, level, type };

	if (io_copy_out(io, &header, HEADER) != HEADER || io_copy_out(io, data, fits) != (long)fits)
		return false;
	io_skip(io, CMSG_ALIGN(fits) - fits);
	return fits == length;
}

static bool export_rights(struct io *io, const struct rights *rights, bool close_on_exec)
{
	size_t fit = io->left > HEADER ? (io->left - HEADER) / sizeof(int) : 0, count = 0;
	int fds[RIGHTS_MAX];

	for (; count < min(fit, rights->count); count++) {
		fds[count] = fd_install(io->task, rights->files[count], close_on_exec);
		if (fds[count] < 0)
			break;
	}
	if (count && !export_entry(io, SOL_SOCKET, SCM_RIGHTS, fds, count * sizeof(int))) {
		while (count)
			fd_close(io->task, fds[--count]);
	}
	return count == rights->count;
}

bool control_export(struct task *t, const struct socket_message *message, bool close_on_exec,
		    guest_addr buffer, size_t *length)
{
	size_t size = buffer.raw ? min(*length, CONTROL_MAX) : 0;
	struct io io = io_guest(t, buffer, size);
	bool whole = true;

	if (message->has_sender)
		whole = export_entry(&io, SOL_SOCKET, SCM_CREDENTIALS, &message->sender,
				     sizeof(struct ucred));
	if (message->rights)
		whole &= export_rights(&io, message->rights, close_on_exec);
	for (const struct cmsghdr *entry = NULL; (entry = control_next(message, entry));)
		whole &= export_entry(&io, entry->cmsg_level, entry->cmsg_type, CMSG_DATA(entry),
				      entry->cmsg_len - HEADER);
	*length = size - io.left;
	return whole;
}
