/* host/gateway/secrets/mask.h - puts placeholders where a stream has real values.
 * The output does not depend on how the stream is cut into pieces. */
#pragma once

#include "host/gateway/secrets/rules.h"

/* One spelling of a value, and what the box sees in its place. */
struct form {
	char *real, *shown;
	size_t length;
};

struct forms {
	struct form *list;
	size_t count;
	unsigned edition; /* whoever replaces the list under a mask changes this */
};

/* Each value as it is, in base64 at any offset, and escaped as for a URL or for JSON. */
struct forms forms_make(const struct secret_rules *rules);
void forms_free(struct forms *forms);

struct mask {
	const struct forms *forms;
	unsigned edition; /* of the forms that `first` and `second` stand for */
	struct form extra;
	uint8_t first[256], second[256]; /* two bytes may open a form if theirs share a bit */
	struct text held;
};

void mask_init(struct mask *mask, const struct forms *forms);
/* Sets one more form, in place of the last one set. */
void mask_set_extra(struct mask *mask, const char *real, const char *shown);
/* Adds to `out` all but a last word that could still become a form. */
void mask_feed(struct mask *mask, const char *bytes, size_t length, struct text *out);
/* Ends the stream. Another may follow. */
void mask_flush(struct mask *mask, struct text *out);
/* Masks bytes that stand alone, and leaves the stream as it is. */
void mask_whole(struct mask *mask, const char *bytes, size_t length, struct text *out);
void mask_free(struct mask *mask);
