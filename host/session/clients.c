/* host/session/clients.c - the connections to the control socket. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/session/private.h"

/* For each client: its socket, its command's channel and the streams on their way. */
#define DESCRIPTORS_EACH (3 + SESSION_FDS_MAX)
/* For the run loop, the network and the backlogs. */
#define DESCRIPTORS_SPARED 128

struct list clients;
static struct watch listener = { .fd = -1 };
static size_t count, most;

bool client_send(struct client *client, const struct session_packet *packet)
{
	return !client->owed.type && !session_send(client->socket.fd, packet);
}

void client_tell(struct client *client, enum session_type type, int first, int second)
{
	const struct session_packet packet = { .type = type, .value = { first, second } };

	if (client_send(client, &packet))
		return;
	client->owed = packet;
	watch_change(&client->socket, EPOLLIN | EPOLLOUT);
}

void client_done(struct client *client, const struct text *body)
{
	const struct session_packet packet = { SESSION_DONE,
					       .body = body ? *body : (struct text){ 0 } };

	if (!client_send(client, &packet))
		shutdown(client->socket.fd, SHUT_RDWR);
	session_packet_free(&client->request);
}

static void send_text(struct client *client, enum session_type type, const char *frame,
		      const char *format, va_list args) printf_like(4, 0);

static void send_text(struct client *client, enum session_type type, const char *frame,
		      const char *format, va_list args)
{
	scoped_packet struct session_packet packet = { .type = type };
	scoped_free char *words = NULL;

	if (vasprintf(&words, format, args) < 0)
		die("out of memory");
	text_printf(&packet.body, "%s%s%s", frame, words, *frame ? "\n" : "");
	if (!client_send(client, &packet) && type == SESSION_REFUSED)
		client_tell(client, type, 0, 0);
}

void client_refuse(struct client *client, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_text(client, SESSION_REFUSED, "", format, args);
	va_end(args);
	session_packet_free(&client->request);
}

void client_notice(struct client *client, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_text(client, SESSION_NOTICE, "turret: ", format, args);
	va_end(args);
}

void client_enqueue(struct client *client, struct list *queue)
{
	list_append(queue, &client->queue);
}

struct client *client_dequeue(struct list *queue)
{
	struct client *client = list_first(queue, struct client, queue);

	if (client)
		list_remove(&client->queue);
	return client;
}

static void drop(struct client *client)
{
	list_remove(&client->queue);
	list_remove(&client->link);
	keeper_forget(client);
	watch_stop(&client->socket);
	session_packet_free(&client->request);
	free(client);
	count--;
	watch_change(&listener, EPOLLIN);
}

static void on_client(struct watch *watch)
{
	struct client *client = container_of(watch, struct client, socket);
	scoped_packet struct session_packet packet = { 0 };

	if (client->owed.type && !session_send(watch->fd, &client->owed)) {
		client->owed.type = 0;
		watch_change(watch, EPOLLIN);
	}

	int error = session_receive(watch->fd, &packet);

	if (error == -EPROTONOSUPPORT)
		client_tell(client, SESSION_REFUSED, 0, 0);
	if (error == -EAGAIN)
		return;
	if (error || list_linked(&client->queue)) {
		drop(client);
		return;
	}
	session_packet_free(&client->request);
	client->request = packet;
	packet = (struct session_packet){ 0 };
	keeper_serve(client);
}

/* Those beyond the most wait in the socket's backlog. */
static void on_listener(struct watch *watch)
{
	scoped_fd int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && errno == EMFILE && count)
		watch_change(watch, 0);
	if (fd < 0 || !session_peer_is_owner(fd))
		return;

	struct client *client = alloc(struct client);

	if (watch_start(&client->socket, take_fd(&fd), on_client)) {
		free(client);
		return;
	}
	list_append(&clients, &client->link);
	if (++count >= most)
		watch_change(watch, 0);
	on_client(&client->socket);
}

int clients_listen(const char *folder)
{
	int fd = watches_fd() < 0 ? watches_fd() : session_socket_listen(folder);

	return fd < 0 ? fd : watch_start(&listener, fd, on_listener);
}

/* Only now, as the sentry hands the user's own limit on to guests. */
void clients_accept(void)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	most = (files.rlim_cur - min(files.rlim_cur, (rlim_t)DESCRIPTORS_SPARED)) /
	       DESCRIPTORS_EACH;
	most = max(most, 2UL);
}

void clients_close(void)
{
	watch_stop(&listener);
	list_for_each(client, &clients, struct client, link)
		drop(client);
}
