#include "base/base64.h"

#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct text *out, const void *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += 3) {
		size_t count = min(length - at, 3UL);
		uint8_t in[3] = { 0 };
		char group[4];

		memcpy(in, (const char *)bytes + at, count);

		unsigned bits = in[0] << 16 | in[1] << 8 | in[2];

		memset(group, '=', sizeof(group));
		for (size_t i = 0; i <= count; i++)
			group[i] = digits[bits >> (18 - 6 * i) & 63];
		text_add(out, group, sizeof(group));
	}
}

bool base64_decode(struct text *out, const char *text)
{
	size_t length = strspn(text, digits);
	unsigned bits = 0, count = 0;

	if (length % 4 == 1 || text[length + strspn(text + length, "=")])
		return false;
	for (size_t i = 0; i < length; i++) {
		bits = bits << 6 | (unsigned)(strchr(digits, text[i]) - digits);
		count += 6;
		if (count >= 8) {
			count -= 8;
			text_add(out, &(uint8_t){ bits >> count }, 1);
		}
	}
	return true;
}
