/* Servers differ in what they decode, how often, and before or after which step of routing. So no
 * path is normalized here: the prefix must be spelled as in the rule, and the whole must have
 * nothing that some server reads as a step up. */
#include "host/gateway/secrets/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
/* Of a decoded path with a slash added, byte by byte. */
static const char *const doubtful[] = {
	"*//?*", "*/./*", "*/..*", "*/ *", "*/.[ ?#]*",
	"*[\x01-\x1f\x7f;%\\\\]*",
	/* Overlong UTF-8 */
	"*[\xc0\xc1\xf8-\xff]*", "*\xe0[\x80-\x9f]*", "*\xf0[\x80-\x8f]*",
	/* What Unicode normalization or a Windows code page turns into dots and slashes */
	"*\xe2\x80[\xa4-\xa6]*", "*\xe2\x81\x84*", "*\xe2\x88[\x95\x96]*", "*\xef\xb8[\x99\xb0]*",
	"*\xef\xb9[\x92\x94\xa8\xaa]*", "*\xef\xbc[\x85\x8e\x8f\x9b\xbc]*",
};
/* clang-format on */

bool percent_decode(const char *string, size_t length, struct text *out)
{
	for (size_t i = 0; i < length; i++) {
		char byte = string[i];

		if (byte == '%') {
			if (length - i < 3 || !isxdigit((uint8_t)string[i + 1]) ||
			    !isxdigit((uint8_t)string[i + 2]))
				return false;
			byte = (char)strtol((char[]){ string[i + 1], string[i + 2], '\0' }, NULL,
					    16);
			i += 2;
		}
		text_add(out, &byte, 1);
	}
	return true;
}

bool path_is_plain(const char *target)
{
	scoped_text struct text path = { 0 };

	if (target[0] != '/' || strchr(target, '#') ||
	    !percent_decode(target, strcspn(target, "?"), &path) ||
	    strlen(path.bytes) != path.length)
		return false;
	text_add_string(&path, "/");
	for (size_t i = 0; i < ARRAY_SIZE(doubtful); i++) {
		if (fnmatch(doubtful[i], path.bytes, 0) != FNM_NOMATCH)
			return false;
	}
	return true;
}

bool path_has_prefix(const char *target, const char *prefix)
{
	size_t length = strlen(prefix);

	return !strncmp(target, prefix, length) &&
	       (!target[length] || target[length] == '/' || target[length] == '?' ||
		(length && prefix[length - 1] == '/'));
}
