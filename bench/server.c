#include "bench/server.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static int listener, registry;

static bool send_head(int client, size_t length)
{
	char head[128];
	int size = snprintf(head, sizeof(head), "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n",
			    length);

	return send(client, head, size, MSG_NOSIGNAL | MSG_MORE) > 0;
}

static void send_zeros(int client, size_t left)
{
	static char zeros[256 << 10];

	for (ssize_t sent = send_head(client, left); sent > 0 && left; left -= sent)
		sent = send(client, zeros, left < sizeof(zeros) ? left : sizeof(zeros),
			    MSG_NOSIGNAL);
}

static void send_package(int client, const char *name)
{
	int fd = openat(registry, name, O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd < 0)
		return;
	if (!fstat(fd, &file) && send_head(client, file.st_size))
		sendfile(client, fd, NULL, file.st_size);
	close(fd);
}

static void answer(int client)
{
	char text[4096] = "", name[64];

	for (size_t length = 0; !strstr(text, "\r\n\r\n");) {
		ssize_t got = read(client, text + length, sizeof(text) - 1 - length);

		if (got <= 0)
			return;
		length += got;
	}
	if (sscanf(text, "GET /registry/%63[^/ ]", name) == 1)
		send_package(client, name);
	else
		send_zeros(client, strtoul(text + strlen("GET /"), NULL, 10));
}

static void *serve(void *unused)
{
	for (int client; (client = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(client))
		answer(client);
	err(1, "the web server fails");
}

int server_start(const char *packages)
{
	struct sockaddr_in at = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	pthread_t thread;

	registry = open(packages, O_PATH | O_CLOEXEC);
	listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&at, sizeof(at)) ||
	    listen(listener, SOMAXCONN) ||
	    getsockname(listener, (struct sockaddr *)&at, &(socklen_t){ sizeof(at) }))
		err(1, "cannot start the web server");
	errno = pthread_create(&thread, NULL, serve, NULL);
	if (errno)
		err(1, "cannot start the web server");
	return ntohs(at.sin_port);
}
