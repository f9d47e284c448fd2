#include "bench/server.h"

#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int listener;

static void answer(int client)
{
	static char zeros[256 << 10];
	char text[1024] = "";

	for (size_t length = 0; !strstr(text, "\r\n\r\n");) {
		ssize_t got = read(client, text + length, sizeof(text) - 1 - length);

		if (got <= 0)
			return;
		length += got;
	}

	size_t left = strtoul(text + strlen("GET /"), NULL, 10);
	int length = snprintf(text, sizeof(text), "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n", left);
	ssize_t sent = send(client, text, length, MSG_NOSIGNAL | MSG_MORE);

	for (; sent > 0 && left; left -= sent)
		sent = send(client, zeros, left < sizeof(zeros) ? left : sizeof(zeros), MSG_NOSIGNAL);
}

static void *serve(void *unused)
{
	for (int client; (client = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(client))
		answer(client);
	err(1, "the web server fails");
}

int server_start(void)
{
	struct sockaddr_in at = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	pthread_t thread;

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
