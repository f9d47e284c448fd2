#include "tests/fuzz/descriptors.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/un.h>

#include "base/box_network.h"
#include "tests/fuzz/kernel.h"

#define ADDRESS_BYTES sizeof(struct sockaddr_in)

struct kind {
	void (*open)(struct context *context, const struct kind *kind, long fds[2]);
	const char *path;
	int first, second;
};

static uint64_t ipv4(uint32_t address, uint16_t port)
{
	return guest_value(
		(struct sockaddr_in){ AF_INET, htons(port), .sin_addr = { htonl(address) } });
}

uint64_t sample_address(uint8_t choice)
{
	static const uint16_t ports[] = { 0, 53, 1000, 8080 };
	uint16_t port = ports[choice / 8 % ARRAY_SIZE(ports)];

	switch (choice % 8) {
	case 0:
		return ipv4(INADDR_LOOPBACK, port);
	case 1:
		return ipv4(INADDR_ANY, port);
	case 2:
		return ipv4(BOX_ROUTER, port);
	case 3:
		return ipv4(0xc6336401, port); /* outside the box */
	case 4:
		return guest_value((struct sockaddr_in6){ AF_INET6, htons(port),
							  .sin6_addr = IN6ADDR_LOOPBACK_INIT });
	case 5:
		return guest_value((struct sockaddr_un){ AF_UNIX, "s" });
	case 6:
		return guest_value((struct sockaddr_un){ AF_UNIX, "\0s" });
	default:
		return guest_value((struct sockaddr_nl){ .nl_family = AF_NETLINK, .nl_pid = port });
	}
}

static void open_path(struct context *context, const struct kind *kind, long fds[2])
{
	fds[0] = guest_call(context, open, guest_string(kind->path), kind->first, 0755);
	fds[1] = guest_call(context, open, guest_string(kind->path), kind->second, 0755);
}

static void open_ends(struct context *context, const struct kind *kind, long fds[2])
{
	uint64_t place = guest_value((long)-1);
	const int *ends = guest_pointer(place);

	if (kind->first)
		guest_call(context, socketpair, AF_UNIX, kind->first, 0, place);
	else
		guest_call(context, pipe2, place, kind->second);
	fds[0] = ends[0];
	fds[1] = ends[1];
}

static void open_sockets(struct context *context, const struct kind *kind, long fds[2])
{
	fds[0] = guest_call(context, socket, kind->first, kind->second);
	fds[1] = guest_call(context, socket, kind->first, kind->second | SOCK_NONBLOCK);
}

/* The second is connected to the first, which listens if it can. */
static void open_served(struct context *context, const struct kind *kind, long fds[2])
{
	uint64_t address = kind->first == AF_UNIX ? sample_address(6) : ipv4(INADDR_LOOPBACK, 1000);

	open_sockets(context, kind, fds);
	guest_call(context, bind, fds[0], address, ADDRESS_BYTES);
	guest_call(context, listen, fds[0], 1);
	guest_call(context, connect, fds[1], address, ADDRESS_BYTES);
}

static void open_accepted(struct context *context, const struct kind *kind, long fds[2])
{
	open_served(context, kind, fds);
	guest_call(context, fcntl, fds[0], F_SETFL, O_NONBLOCK);
	fds[0] = guest_call(context, accept, fds[0]);
}

/* To the name server, and over the link. */
static void open_outward(struct context *context, const struct kind *kind, long fds[2])
{
	open_sockets(context, kind, fds);
	guest_call(context, connect, fds[0], ipv4(BOX_ROUTER, 53), ADDRESS_BYTES);
	guest_call(context, connect, fds[1], ipv4(INADDR_LOOPBACK, 8080), ADDRESS_BYTES);
}

static void open_terminal(struct context *context, const struct kind *kind, long fds[2])
{
	fds[0] = guest_call(context, open, guest_string("/dev/ptmx"), O_RDWR | O_NONBLOCK);
	guest_call(context, ioctl, fds[0], TIOCSPTLCK, guest_value(0));
	fds[1] = guest_call(context, ioctl, fds[0], TIOCGPTPEER, O_RDWR);
}

static void open_counters(struct context *context, const struct kind *kind, long fds[2])
{
	fds[0] = guest_call(context, eventfd2, 1);
	fds[1] = guest_call(context, timerfd_create, CLOCK_MONOTONIC);
}

static void open_epolls(struct context *context, const struct kind *kind, long fds[2])
{
	fds[0] = guest_call(context, epoll_create1, 0);
	fds[1] = guest_call(context, epoll_create1, 0);
	for (long fd = 3; fd < fds[0]; fd++)
		guest_call(context, epoll_ctl, fds[0], EPOLL_CTL_ADD, fd,
			   guest_value((struct epoll_event){ .events = EPOLLIN | EPOLLOUT }));
}

static void open_watchers(struct context *context, const struct kind *kind, long fds[2])
{
	fds[0] = guest_call(context, inotify_init1, IN_NONBLOCK);
	guest_call(context, inotify_add_watch, fds[0], guest_string("."), IN_ALL_EVENTS);
	fds[1] = guest_call(context, signalfd4, -1, guest_value(~0UL), sizeof(uint64_t));
}

static void open_anonymous(struct context *context, const struct kind *kind, long fds[2])
{
	fds[0] = guest_call(context, memfd_create, guest_string("m"), MFD_ALLOW_SEALING);
	fds[1] = guest_call(context, pidfd_open, guest_call(context, getpid, 0));
}

static const struct kind kinds[] = {
	{ open_path, "/w/f", O_RDONLY, O_RDWR },
	{ open_path, "/w/n", O_RDWR | O_CREAT, O_WRONLY | O_APPEND },
	{ open_path, "/w/d", O_RDONLY, O_PATH },
	{ open_path, "/w/p", O_RDWR, O_RDONLY | O_NONBLOCK },
	{ open_path, "/tmp", O_RDONLY, O_RDWR | O_TMPFILE },
	{ open_path, "/dev/shm/n", O_RDWR | O_CREAT, O_RDONLY },
	{ open_path, "/dev/full", O_RDONLY, O_WRONLY },
	{ open_path, "/proc/self", O_RDONLY, O_PATH | O_NOFOLLOW },
	{ open_path, "/proc/self/status", O_RDONLY, O_RDONLY },
	{ open_ends, NULL, 0, 0 },
	{ open_ends, NULL, 0, O_NONBLOCK },
	{ open_ends, NULL, SOCK_STREAM, 0 },
	{ open_ends, NULL, SOCK_DGRAM | SOCK_NONBLOCK, 0 },
	{ open_ends, NULL, SOCK_SEQPACKET, 0 },
	{ open_sockets, NULL, AF_UNIX, SOCK_STREAM },
	{ open_sockets, NULL, AF_UNIX, SOCK_DGRAM },
	{ open_sockets, NULL, AF_INET, SOCK_STREAM },
	{ open_sockets, NULL, AF_INET6, SOCK_STREAM },
	{ open_sockets, NULL, AF_INET6, SOCK_DGRAM },
	{ open_sockets, NULL, AF_NETLINK, SOCK_RAW },
	{ open_served, NULL, AF_UNIX, SOCK_STREAM },
	{ open_served, NULL, AF_INET, SOCK_STREAM },
	{ open_served, NULL, AF_INET, SOCK_DGRAM },
	{ open_accepted, NULL, AF_INET, SOCK_STREAM },
	{ open_outward, NULL, AF_INET, SOCK_STREAM },
	{ open_outward, NULL, AF_INET, SOCK_DGRAM },
	{ open_terminal, NULL, 0, 0 },
	{ open_counters, NULL, 0, 0 },
	{ open_epolls, NULL, 0, 0 },
	{ open_watchers, NULL, 0, 0 },
	{ open_anonymous, NULL, 0, 0 },
};

static struct {
	bool opened;
	long fds[2];
} pairs[ARRAY_SIZE(kinds)];

long descriptor_of_kind(struct context *context, uint8_t choice)
{
	size_t index = choice / 2 % ARRAY_SIZE(kinds);

	if (!pairs[index].opened)
		kinds[index].open(context, &kinds[index], pairs[index].fds);
	pairs[index].opened = true;
	return pairs[index].fds[choice % 2];
}

void descriptors_forget(void)
{
	memset(pairs, 0, sizeof(pairs));
}
