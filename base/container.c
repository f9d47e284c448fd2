/* Host syscalls: sendmsg, recvmsg, close. */
#include "base/container.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/message.h"

static int channel = -1;

void container_connect(int request_fd)
{
	channel = request_fd;
}

static int exchange(const struct container_request *request, int *fd)
{
	struct message answer;

	if (packet_send(channel, request, sizeof(*request), -1) ||
	    message_receive(channel, &answer, fd, true))
		return -EIO;
	return -answer.value[0];
}

int container_ask(const struct container_request *request)
{
	scoped_fd int unwanted = -1;

	return exchange(request, &unwanted);
}

int container_ask_for_file(const struct container_request *request)
{
	int fd = -1, error = exchange(request, &fd);

	return error ?: fd >= 0 ? fd : -ENFILE;
}
