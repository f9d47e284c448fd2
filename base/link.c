/* Host syscalls: sendmsg, recvmsg, close. */
#include "base/link.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/message.h"

struct waiting_message {
	struct list link;
	struct link_message message;
	int fd;
};

/* False if there is no room yet. A peer that is gone shows in link_receive(). */
static bool deliver(const struct link *link, const struct link_message *message, int fd)
{
	if (link->fd < 0)
		return false;

	int error = packet_send(link->fd, message, sizeof(*message), fd);

	/* Too many descriptors are in flight: the peer finds this one missing. */
	if (error == -ETOOMANYREFS)
		error = packet_send(link->fd, message, sizeof(*message), -1);
	if (error == -EAGAIN)
		return false;
	close_scoped(&fd);
	return true;
}

static void forget(struct link *link, struct waiting_message *waiting)
{
	list_remove(&waiting->link);
	link->waiting--;
	free(waiting);
}

void link_send(struct link *link, const struct link_message *message, int fd)
{
	if (!link->waiting && deliver(link, message, fd))
		return;

	struct waiting_message *waiting = alloc(struct waiting_message);

	waiting->message = *message;
	waiting->fd = fd;
	list_append(&link->queue, &waiting->link);
	link->waiting++;
}

void link_flush(struct link *link)
{
	list_for_each(waiting, &link->queue, struct waiting_message, link) {
		if (!deliver(link, &waiting->message, waiting->fd))
			return;
		forget(link, waiting);
	}
}

int link_receive(struct link *link, struct link_message *message, int *fd)
{
	int error = packet_receive(link->fd, message, sizeof(*message), fd, false);

	message->to.name[LINK_NAME_BYTES - 1] = '\0';
	return error;
}

void link_close(struct link *link)
{
	list_for_each(waiting, &link->queue, struct waiting_message, link) {
		close_scoped(&waiting->fd);
		forget(link, waiting);
	}
	close_scoped(&link->fd);
	link->fd = -1;
}
