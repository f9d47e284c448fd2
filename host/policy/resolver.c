#include "host/policy/resolver.h"

#include <arpa/inet.h>

#include "base/alloc.h"
#include "base/box_network.h"

/* Only these sources work without a daemon, and Go's own resolver knows no others. */
static const char name_sources[] = "passwd: files\n"
				   "group: files\n"
				   "shadow: files\n"
				   "hosts: files dns\n"
				   "networks: files\n"
				   "protocols: files\n"
				   "services: files\n"
				   "ethers: files\n"
				   "rpc: files\n";

static const char *dotted(uint32_t address, char text[INET_ADDRSTRLEN])
{
	return inet_ntop(AF_INET, &(struct in_addr){ htonl(address) }, text, INET_ADDRSTRLEN);
}

void resolver_add_files(struct view *view)
{
	char text[INET_ADDRSTRLEN];
	/* With one address for localhost, a server and its client cannot pick different ones. */
	scoped_free char *hosts = string_format("127.0.0.1\tlocalhost\n"
						"::1\tip6-localhost ip6-loopback\n"
						"%s\t" BOX_HOST_NAME "\n",
						dotted(BOX_ADDRESS, text));
	scoped_free char *servers = string_format("nameserver %s\n", dotted(BOX_ROUTER, text));

	view_file(view, "/etc/hostname", BOX_HOST_NAME "\n", 0);
	view_file(view, "/etc/hosts", hosts, 0);
	view_file(view, "/etc/nsswitch.conf", name_sources, 0);
	view_file(view, "/etc/resolv.conf", servers, 0);
}
