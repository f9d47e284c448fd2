/* bench/loopback.c - an HTTP server and its client in two processes, each around epoll.
 * usage: loopback CONNECTIONS REQUESTS BODY_BYTES keep|close
 * They do little but system calls, so this is the worst case for a box. */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FDS	   1024
#define MAX_EVENTS 64

static const char request[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
static struct sockaddr_in server = { .sin_family = AF_INET };
static char header[64], buffer[1 << 20];
static size_t body_bytes;

static long must(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static int watch(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "setsockopt");
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
	return fd;
}

static int next_ready(int epoll)
{
	static struct epoll_event events[MAX_EVENTS];
	static long next, count;

	if (next == count) {
		count = must(epoll_wait(epoll, events, MAX_EVENTS, -1), "epoll_wait");
		next = 0;
	}
	return events[next++].data.fd;
}

static _Noreturn void serve(int listener, bool keep)
{
	const struct iovec reply[] = { { header, strlen(header) }, { buffer, body_bytes } };
	int epoll = (int)must(epoll_create1(0), "epoll_create1");
	char text[1024];

	for (watch(epoll, listener);;) {
		struct sockaddr_in peer;
		socklen_t length = sizeof(peer);
		int fd = next_ready(epoll);

		if (fd == listener)
			watch(epoll, (int)must(accept(fd, (void *)&peer, &length), "accept"));
		else if (read(fd, text, sizeof(text)) <= 0 || writev(fd, reply, 2) < 0 || !keep)
			close(fd);
	}
}

static int dial(int epoll)
{
	int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	if (fd >= MAX_FDS)
		errx(1, "too many connections");
	must(connect(fd, (struct sockaddr *)&server, sizeof(server)), "connect");
	return watch(epoll, fd);
}

static void ask(int fd)
{
	must(write(fd, request, strlen(request)), "write");
}

/* Returns the bytes received. */
static size_t fetch(long connections, long requests, bool keep)
{
	static size_t received[MAX_FDS];
	const size_t reply_bytes = strlen(header) + body_bytes;
	int epoll = (int)must(epoll_create1(0), "epoll_create1");
	size_t total = 0;
	long asked = 0;

	for (; asked < connections; asked++)
		ask(dial(epoll));
	while (total < requests * reply_bytes) {
		int fd = next_ready(epoll);
		size_t got = must(read(fd, buffer, 256 << 10), "read");

		total += got;
		received[fd] += got;
		if (got && (!keep || received[fd] < reply_bytes))
			continue;
		if (received[fd] != reply_bytes)
			errx(1, "a reply has the wrong length");
		received[fd] = 0;
		if (!keep)
			close(fd);
		if (asked++ < requests)
			ask(keep ? fd : dial(epoll));
	}
	return total;
}

int main(int argc, char **argv)
{
	if (argc != 5 || (body_bytes = strtoul(argv[3], NULL, 10)) > sizeof(buffer))
		errx(2, "usage: loopback CONNECTIONS REQUESTS BODY_BYTES keep|close");

	int listener = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	bool keep = !strcmp(argv[4], "keep");

	snprintf(header, sizeof(header), "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n",
		 body_bytes);
	memset(buffer, 'x', body_bytes);
	server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	must(bind(listener, (struct sockaddr *)&server, sizeof(server)), "bind");
	must(listen(listener, SOMAXCONN), "listen");
	must(getsockname(listener, (struct sockaddr *)&server, &(socklen_t){ sizeof(server) }),
	     "getsockname");

	pid_t child = (pid_t)must(fork(), "fork");

	if (!child)
		serve(listener, keep);
	printf("%zu\n", fetch(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), keep));
	kill(child, SIGKILL);
	return waitpid(child, NULL, 0) != child;
}
