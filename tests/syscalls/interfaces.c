/* What netlink, the interface ioctls and /proc/net tell of the loopback. */
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/stat.h>

#include "tests/syscalls/inet.h"

struct request {
	struct nlmsghdr header;
	struct ifinfomsg link;
};

static int route_socket(void)
{
	return ck_assert_ok(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
}

static void ask(int fd, int type, int flags, int index)
{
	const struct request request = { { sizeof(request), type, NLM_F_REQUEST | flags, 77, 0 },
					 { .ifi_index = index } };

	ck_assert_int_eq(send(fd, &request, sizeof(request), 0), sizeof(request));
}

static struct nlmsghdr *reply(int fd)
{
	size_t length = ck_assert_ok(recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC));
	struct nlmsghdr *header = test_alloc(length);

	ck_assert_int_eq(read(fd, header, length), length);
	ck_assert_int_eq(header->nlmsg_seq, 77);
	return header;
}

static int error_reply(int fd)
{
	struct nlmsghdr *header = reply(fd);

	ck_assert_int_eq(header->nlmsg_type, NLMSG_ERROR);
	return -((struct nlmsgerr *)NLMSG_DATA(header))->error;
}

static struct sockaddr_nl netlink_name(int fd)
{
	struct sockaddr_nl name = { 0 };

	ck_assert_ok(getsockname(fd, (struct sockaddr *)&name, &(socklen_t){ sizeof(name) }));
	return name;
}

static const char *dotted(const struct sockaddr *address)
{
	return inet_ntoa(((const struct sockaddr_in *)address)->sin_addr);
}

TEST(getifaddrs_lists_the_loopback)
{
	struct ifaddrs *all, *entry;

	ck_assert_ok(getifaddrs(&all));
	for (entry = all; entry && (!entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET);)
		entry = entry->ifa_next;
	ck_assert_ptr_nonnull(entry);
	ck_assert_str_eq(entry->ifa_name, "lo");
	ck_assert_str_eq(dotted(entry->ifa_addr), "127.0.0.1");
	ck_assert_str_eq(dotted(entry->ifa_netmask), "255.0.0.0");
	ck_assert(entry->ifa_flags & IFF_LOOPBACK && entry->ifa_flags & IFF_RUNNING);
	freeifaddrs(all);
}

TEST(names_and_indexes_agree)
{
	struct if_nameindex *all = if_nameindex();
	char name[IF_NAMESIZE];

	ck_assert_str_eq(all[0].if_name, "lo");
	for (const struct if_nameindex *entry = all; entry->if_index; entry++) {
		ck_assert_int_eq(if_nametoindex(entry->if_name), entry->if_index);
		ck_assert_pstr_eq(if_indextoname(entry->if_index, name), entry->if_name);
	}
	if_freenameindex(all);
}

TEST(ioctls)
{
	int fd = socket_for("127.0.0.1", SOCK_DGRAM);
	struct ifreq request = { .ifr_name = "lo" }, entry;
	struct ifconf list = { 0 };

	ck_assert_ok(ioctl(fd, SIOCGIFFLAGS, &request));
	ck_assert_int_eq(request.ifr_flags, IFF_UP | IFF_LOOPBACK | IFF_RUNNING);
	ck_assert_ok(ioctl(fd, SIOCGIFNETMASK, &request));
	ck_assert_str_eq(dotted(&request.ifr_netmask), "255.0.0.0");
	ck_assert_errno(ioctl(fd, SIOCGIFMTU, &(struct ifreq){ .ifr_name = "no-such" }), ENODEV);
	ck_assert_errno(ioctl(fd, SIOCGIFMTU, test_bad_pointer()), EFAULT);

	ck_assert_ok(ioctl(fd, SIOCGIFCONF, &list));
	ck_assert_int_ge(list.ifc_len, sizeof(entry));
	list = (struct ifconf){ sizeof(entry) + 1, .ifc_req = &entry };
	ck_assert_ok(ioctl(fd, SIOCGIFCONF, &list));
	ck_assert_int_eq(list.ifc_len, sizeof(entry));
	ck_assert_str_eq(dotted(&entry.ifr_addr), "127.0.0.1");
}

TEST(a_netlink_port_has_one_holder)
{
	int first = route_socket(), second = route_socket();
	struct sockaddr_nl name = { .nl_family = AF_NETLINK };

	ck_assert_errno(bind(first, (struct sockaddr *)&name, sizeof(name) - 1), EINVAL);
	ck_assert_ok(bind(first, (struct sockaddr *)&name, sizeof(name)));
	name = netlink_name(first);
	ck_assert_errno(bind(second, (struct sockaddr *)&name, sizeof(name)), EADDRINUSE);
	ask(second, RTM_GETLINK, 0, 1);
	ck_assert_uint_eq(reply(second)->nlmsg_pid, netlink_name(second).nl_pid);
	ck_assert_uint_ne(netlink_name(second).nl_pid, name.nl_pid);
	ck_assert_errno(socket(AF_NETLINK, SOCK_STREAM, NETLINK_ROUTE), ESOCKTNOSUPPORT);
}

TEST(requests_are_answered_and_acknowledged)
{
	int fd = route_socket();

	ask(fd, RTM_GETLINK, NLM_F_ACK, 1);
	ck_assert_int_eq(reply(fd)->nlmsg_type, RTM_NEWLINK);
	ck_assert_int_eq(error_reply(fd), 0);
	ask(fd, RTM_GETLINK, 0, 0x7fffff00);
	ck_assert_int_eq(error_reply(fd), ENODEV);
	ask(fd, RTM_GETLINK, 0, 0);
	ck_assert_int_eq(error_reply(fd), EINVAL);
	ask(fd, 0x7002, 0, 0);
	ck_assert_int_eq(error_reply(fd), EOPNOTSUPP);
}

TEST(malformed_requests_are_dropped)
{
	int fd = route_socket();
	const uint32_t lengths[] = { 0, 15, sizeof(struct request) + 1, UINT32_MAX };

	for (size_t i = 0; i < 4; i++) {
		const struct request request = { .header = { lengths[i], RTM_GETLINK, NLM_F_REQUEST,
							     77, 0 } };

		ck_assert_int_eq(write(fd, &request, sizeof(request)), sizeof(request));
	}
	ck_assert_int_eq(events_of(fd), POLLOUT);
}

TEST(unread_replies_are_bounded)
{
	int fd = route_socket();

	ck_assert_ok(set_option(fd, SO_RCVBUF, 4096));
	for (int i = 0; i < 200; i++)
		ask(fd, RTM_GETLINK, 0, 1);
	ck_assert_int_eq(get_option(fd, SO_ERROR), ENOBUFS);
}

TEST(proc_lists_listeners)
{
	int fd = listening_on("127.0.0.1", 1), local = make_listener(SOCK_STREAM, "listed", 1);
	struct stat status;

	ck_assert_contains(test_read_file("/proc/net/tcp"),
			   test_format(": 0100007F:%04X 00000000:0000 0A ", port_of(fd)));
	ck_assert_ok(fstat(local, &status));
	ck_assert_contains(test_read_file("/proc/net/unix"),
			   test_format(" 00010000 0001 01 %5lu listed\n", status.st_ino));
	ck_assert_contains(test_read_file("/proc/net/dev"), "\n    lo:");
	ck_assert_file("/sys/class/net/lo/ifindex", "1\n");
}
