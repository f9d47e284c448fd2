#include "host/agents/post.h"

#include <errno.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <string.h>

#include "base/alloc.h"
#include "host/gateway/proxy.h"
#include "host/gateway/secrets/message.h"
#include "host/gateway/secrets/rules.h"
#include "host/gateway/secrets/tls.h"

#define PATIENCE_SECONDS 20
#define ANSWER_MAX	 MIB

struct response {
	struct message_reader reader;
	struct text body;
};

/* Returns the socket, or a negative errno. */
static int connect_to(const struct target *target)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	union socket_address literal = { 0 };
	struct addrinfo only = { .ai_addr = &literal.any }, *found = NULL;
	int result = -EHOSTUNREACH;

	if (!target->name[0]) {
		only.ai_addrlen = address_to_socket(&target->address, target->port, &literal);
	} else {
		scoped_free char *port = string_format("%u", target->port);

		if (getaddrinfo(target->name, port, &hints, &found))
			return result;
	}
	for (const struct addrinfo *at = found ?: &only; at && result < 0; at = at->ai_next) {
		scoped_fd int fd = socket(at->ai_addr->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd < 0 ||
		    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
		    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
		    connect(fd, at->ai_addr, at->ai_addrlen))
			result = errno == EINPROGRESS ? -ETIMEDOUT : -errno;
		else
			result = take_fd(&fd);
	}
	if (found)
		freeaddrinfo(found);
	return result;
}

static int reach(const struct network *network, const struct target *target)
{
	const struct target *route = network_route(network, target);

	proxies_start(network);

	const struct proxy *proxy = route ? NULL : proxy_for(target);
	scoped_fd int fd = connect_to(route ?: proxy ? &proxy->url.target : target);

	if (fd < 0 || !proxy)
		return take_fd(&fd);

	struct tunnel *tunnel = tunnel_new(proxy, target);
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	int error;

	while ((error = tunnel_advance(tunnel, fd)) == -EAGAIN &&
	       poll(&readable, 1, PATIENCE_SECONDS * 1000) > 0)
		continue;
	tunnel_free(tunnel);
	return error ?: take_fd(&fd);
}

static void take_body(struct message_reader *reader, const char *bytes, size_t length)
{
	text_add(&container_of(reader, struct response, reader)->body, bytes, length);
}

/* Returns the status, or 0 unless a whole response came. */
static int read_response(SSL *ssl, struct response *response)
{
	char piece[16 * KIB];
	int status = 0;

	for (int got; response->body.length < ANSWER_MAX &&
		      (got = SSL_read(ssl, piece, sizeof(piece))) > 0;) {
		enum message_event event;

		for (const char *at = piece;
		     (event = message_read(&response->reader, &at, piece + got)) == MESSAGE_HEAD;)
			status = response->reader.parser.status_code;
		if (event != MESSAGE_NEEDS_MORE)
			return event == MESSAGE_END ? status : 0;
	}
	return llhttp_message_needs_eof(&response->reader.parser) ? status : 0;
}

static int exchange(SSL *ssl, const char *host, const char *path, const char *json,
		    struct text *answer)
{
	scoped_free char *request = string_format(
		"POST %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: turret\r\nAccept: application/json\r\n"
		"Content-Type: application/json\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s",
		path, host, strlen(json), json);
	struct response response = { 0 };

	if (!SSL_set_tlsext_host_name(ssl, host) || !SSL_set1_host(ssl, host) ||
	    SSL_connect(ssl) <= 0) {
		long verdict = SSL_get_verify_result(ssl);

		text_add_string(answer, verdict == X509_V_OK
						? "the TLS handshake failed"
						: X509_verify_cert_error_string(verdict));
		return 0;
	}
	message_init(&response.reader, HTTP_RESPONSE);
	response.reader.on_body = take_body;

	int status = SSL_write(ssl, request, (int)strlen(request)) > 0
			     ? read_response(ssl, &response)
			     : 0;

	text_add_string(answer, status ? text_string(&response.body) : "no whole answer came");
	message_free(&response.reader);
	text_free(&response.body);
	return status;
}

int https_post_json(const struct network *network, const char *host, const char *path,
		    const char *json, struct text *answer)
{
	struct target target = { .port = HTTPS_PORT };
	scoped_fd int fd = name_normalize(host, target.name) ? reach(network, &target) : -EINVAL;

	if (fd < 0) {
		text_add_string(answer, strerror(-fd));
		return 0;
	}

	SSL_CTX *context = SSL_CTX_new(TLS_client_method());

	if (!context)
		die("cannot set up TLS");
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	tls_trust(context, &network->upstream_ca);

	SSL *ssl = SSL_new(context);

	if (!ssl || !SSL_set_fd(ssl, fd))
		die("cannot set up TLS");

	int status = exchange(ssl, host, path, json, answer);

	SSL_free(ssl);
	SSL_CTX_free(context);
	return status;
}
