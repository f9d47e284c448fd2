#include "host/network/url.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"

static char *percent_decode(const char *text)
{
	char *decoded = string_copy(text), *out = decoded;

	for (; *text; text++) {
		if (*text == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			*out++ = (char)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		} else {
			*out++ = *text;
		}
	}
	*out = '\0';
	return decoded;
}

static uint16_t usual_port(const struct url *url)
{
	return url->https ? 443 : 80;
}

bool url_parse(const char *text, struct url *url)
{
	*url = (struct url){ .https = !strncasecmp(text, "https://", strlen("https://")) };
	if (url->https || !strncasecmp(text, "http://", strlen("http://")))
		text = strchr(text, ':') + strlen("://");
	else if (strstr(text, "://"))
		return false;

	size_t length = strcspn(text, "/");
	scoped_free char *authority = string_format("%.*s", (int)length, text);
	char *at = strrchr(authority, '@');

	for (const char *next = text + length; *next; next++) {
		if ((unsigned char)*next <= ' ')
			return false;
	}
	if (!target_parse(at ? at + 1 : authority, &url->target))
		return false;
	url->target.port = url->target.port ?: usual_port(url);
	url->path = string_copy(text + length);
	if (at) {
		char *password = authority;

		*at = '\0';
		url->user = percent_decode(strsep(&password, ":"));
		url->password = password ? percent_decode(password) : NULL;
	}
	return true;
}

void url_free(struct url *url)
{
	free(take(url->user));
	free(take(url->password));
	free(take(url->path));
}

char *url_format(const struct url *url)
{
	struct target target = url->target;

	if (target.port == usual_port(url))
		target.port = 0;
	return string_format("http%s://%s%s", url->https ? "s" : "", target_format(&target).text,
			     url->path);
}

char *url_basic_credentials(const struct url *url)
{
	if (!url->user)
		return NULL;

	scoped_free char *pair = string_format("%s:%s", url->user, url->password ?: "");
	struct text encoded = { 0 };

	base64_encode(&encoded, pair, strlen(pair));
	return encoded.bytes;
}
