/* host/gateway/hello.h - finds the server name in a TLS ClientHello, however that is cut up. */
#pragma once

#include "base/util.h"

struct hello *hello_new(void);
/* Returns -EAGAIN for more, -EPROTO, or 0 with `*name` set: NULL if the hello has none. */
must_check int hello_feed(struct hello *hello, const char *bytes, size_t length, const char **name);
void hello_free(struct hello *hello);
