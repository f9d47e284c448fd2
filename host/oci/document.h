/* host/oci/document.h - reading an engine's JSON, so that no setting is passed over in silence.
 * Each value is taken out of its object as it is read, and what is left at the end is warned of.
 * A value of the wrong type ends the program with its name. All lasts as long as the process. */
#pragma once

#include <jansson.h>

#include "base/util.h"

/* An object or an array. `json` is NULL for one that is absent, which reads as an empty one. */
struct place {
	json_t *json;
	const char *name; /* such as "linux.resources" */
};

/* "-" is standard input. `name` is what the whole is called in messages, and may be "". */
struct place document_load(const char *path, const char *name);
/* Calls not_honoured() for each value that has not been taken, and is not empty. */
void document_warn_of_rest(void);
/* Frees `string` never, and gives it back. */
char *document_keep(char *string);

struct place take_object(struct place from, const char *key);
struct place take_array(struct place from, const char *key);
/* NULL if absent. */
const char *take_string(struct place from, const char *key);
const char *take_required_string(struct place from, const char *key);
/* Ends with NULL. */
char **take_strings(struct place from, const char *key);
bool take_flag(struct place from, const char *key);
/* A whole number from `least` to `most`. One beyond INT64_MAX counts as that. */
int64_t take_number(struct place from, const char *key, int64_t least, int64_t most,
		    int64_t otherwise);
/* Whatever it is, and unchecked; or NULL. */
json_t *take_any(struct place from, const char *key);

struct place object_at(struct place array, size_t index);
int64_t number_at(struct place array, size_t index, int64_t least, int64_t most);

static inline size_t place_size(struct place array)
{
	return json_array_size(array.json);
}
