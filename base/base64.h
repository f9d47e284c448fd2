/* base/base64.h - RFC 4648's base64, for programs that do not link OpenSSL. */
#pragma once

#include "base/text.h"

void base64_encode(struct text *out, const void *bytes, size_t length);
/* False unless `text` is base64; its padding may be missing. */
must_check bool base64_decode(struct text *out, const char *text);
