/* OpenSSL plays a server until it has parsed the hello, and is stopped there. */
#include "host/gateway/hello.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/link.h"

/* The extension is a list's length, the one kind of name, and the name's length. */
#define NAME_AT 5

struct hello {
	SSL *ssl;
	char name[LINK_NAME_BYTES];
};

static size_t length_at(const unsigned char *bytes)
{
	return (size_t)bytes[0] << 8 | bytes[1];
}

static int take_name(SSL *ssl, int *alert, void *unused)
{
	struct hello *hello = SSL_get_app_data(ssl);
	const unsigned char *list;
	size_t size;

	if (!SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &list, &size))
		return SSL_CLIENT_HELLO_RETRY;
	if (size <= NAME_AT || size - NAME_AT >= sizeof(hello->name) ||
	    length_at(list) != size - 2 || list[2] != TLSEXT_NAMETYPE_host_name ||
	    length_at(list + 3) != size - NAME_AT || memchr(list + NAME_AT, 0, size - NAME_AT))
		return SSL_CLIENT_HELLO_ERROR;
	memcpy(hello->name, list + NAME_AT, size - NAME_AT);
	return SSL_CLIENT_HELLO_RETRY;
}

struct hello *hello_new(void)
{
	static SSL_CTX *context;
	struct hello *hello = alloc(struct hello);

	if (!context && (context = SSL_CTX_new(TLS_server_method())))
		SSL_CTX_set_client_hello_cb(context, take_name, NULL);
	hello->ssl = context ? SSL_new(context) : NULL;
	if (!hello->ssl)
		die("the gateway cannot start OpenSSL: %s",
		    ERR_error_string(ERR_get_error(), NULL));
	SSL_set_app_data(hello->ssl, hello);
	SSL_set_bio(hello->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_null()));
	return hello;
}

int hello_feed(struct hello *hello, const char *bytes, size_t length, const char **name)
{
	ERR_clear_error();
	BIO_write(SSL_get_rbio(hello->ssl), bytes, (int)length);

	int state = SSL_get_error(hello->ssl, SSL_accept(hello->ssl));

	ERR_clear_error();
	*name = hello->name[0] ? hello->name : NULL;
	if (state == SSL_ERROR_WANT_CLIENT_HELLO_CB)
		return 0;
	return state == SSL_ERROR_WANT_READ ? -EAGAIN : -EPROTO;
}

void hello_free(struct hello *hello)
{
	if (hello)
		SSL_free(hello->ssl);
	free(hello);
}
