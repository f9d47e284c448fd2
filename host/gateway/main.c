/* host/gateway/main.c - turret-gateway, the one process that connects a box to the network.
 * host/network/broker.h says how it is started. Its standard error is a pipe to the host side. */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "host/gateway/connection.h"
#include "host/gateway/engine.h"
#include "host/gateway/jail.h"
#include "host/gateway/notes.h"
#include "host/gateway/proxy.h"
#include "host/gateway/resolver.h"
#include "host/gateway/secrets/secrets.h"
#include "host/network/launch.h"

#define MESSAGES_A_ROUND 64

static struct network network;
static struct link host = { .fd = GATEWAY_LINK_FD };
static bool box_ended;

static void renew_rules(int fd)
{
	static struct network with_proxies;
	struct network fresh;

	network_decode(fd, &fresh);
	free(network.rules);
	network.rules = take(fresh.rules);
	network.rule_count = fresh.rule_count;
	if (network.proxies_read || !fresh.proxies_read) {
		network_free(&fresh);
		return;
	}
	network.proxies_read = true;
	with_proxies = fresh;
	proxies_start(&with_proxies);
}

static void take_messages(struct op *op, ssize_t events)
{
	for (int i = 0; i < MESSAGES_A_ROUND; i++) {
		struct link_message message;
		int fd, error = link_receive(&host, &message, &fd);

		if (error == -EAGAIN)
			break;
		if (error) {
			box_ended = true;
			connections_close_all();
			return;
		}
		if (message.type != LINK_SECRETS && message.type != LINK_RULES) {
			connections_take(&message, fd);
		} else if (fd >= 0) {
			(message.type == LINK_RULES ? renew_rules : secrets_renew)(fd);
			close(fd);
		}
	}
	op_poll(op, host.fd, POLLIN);
}

static void flush_messages(struct op *op, ssize_t events)
{
	link_flush(&host);
	notes_catch_up();
}

static void prepare_process(void)
{
	struct rlimit files;

	if (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_PDEATHSIG, SIGKILL) ||
	    getrlimit(RLIMIT_NOFILE, &files))
		die("cannot set up the gateway: %m");
	files.rlim_cur = files.rlim_max = min(files.rlim_max, (rlim_t)ENGINE_FD_LIMIT);
	if (setrlimit(RLIMIT_NOFILE, &files))
		die("cannot set up the gateway: %m");
	signal(SIGPIPE, SIG_IGN);

	/* Pieces come and go all the time, and must not each cost a mapping. */
	mallopt(M_MMAP_THRESHOLD, 2 * MIB);
	mallopt(M_TRIM_THRESHOLD, 8 * MIB);
	mallopt(M_ARENA_MAX, 2);
}

int main(int argc, char **argv)
{
	static struct op readable = { .done = take_messages },
			 writable = { .done = flush_messages };

	prepare_process();
	network_decode(GATEWAY_POLICY_FD, &network);
	close(GATEWAY_POLICY_FD);
	engine_start();
	resolver_start();
	proxies_start(&network);
	connections_start(&network, &host);
	notes_start(&host);
	secrets_start(&network);
	gateway_jail();

	op_poll(&readable, host.fd, POLLIN);
	while (!box_ended || connection_count() || host.waiting) {
		if (host.waiting && !writable.active)
			op_poll(&writable, host.fd, POLLOUT);
		engine_round();
	}
	/* Not exit(): a thread may still be inside the resolver. */
	_exit(0);
}
