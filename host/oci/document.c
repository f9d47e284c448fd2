#include "host/oci/document.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/log.h"

#define DOCUMENT_MAX_BYTES (16 * MIB)
#define TWO_TO_THE_63	   9223372036854775808.0

static struct place *objects;
static size_t object_count;
static json_t *taken;

char *document_keep(char *string)
{
	static char **strings;
	static size_t count;

	strings = alloc_array(strings, count + 1, sizeof(*strings));
	return strings[count++] = string;
}

static const char *name_in(struct place from, const char *key)
{
	return document_keep(string_format("%s%s%s", from.name, *from.name ? "." : "", key));
}

static struct place as_object(json_t *json, const char *name)
{
	if (json && !json_is_object(json))
		die("%s must be an object", *name ? name : "the document");
	objects = alloc_array(objects, object_count + 1, sizeof(*objects));
	return objects[object_count++] = (struct place){ json, name };
}

struct place document_load(const char *path, const char *name)
{
	/* Jansson's integers stop short of RLIM_INFINITY. */
	const size_t flags = JSON_DECODE_INT_AS_REAL;
	const bool is_input = !strcmp(path, "-");
	scoped_text struct text content = { 0 };
	json_error_t problem;
	const int error =
		is_input ? 0 : file_read_whole(AT_FDCWD, path, DOCUMENT_MAX_BYTES, &content);

	if (error)
		die("cannot read %s: %s", shown(path), strerror(-error));

	json_t *json = is_input
			       ? json_loadf(stdin, flags, &problem)
			       : json_loadb(text_string(&content), content.length, flags, &problem);

	if (!json)
		die("%s:%d: not valid JSON: %s", shown(path), problem.line, shown(problem.text));
	return as_object(json, name);
}

static bool is_empty(const json_t *value)
{
	return json_is_null(value) || json_is_false(value) ||
	       (json_is_number(value) && json_number_value(value) == 0) ||
	       (json_is_string(value) && !json_string_length(value)) ||
	       (json_is_array(value) && !json_array_size(value)) ||
	       (json_is_object(value) && !json_object_size(value));
}

void document_warn_of_rest(void)
{
	const char *key;
	json_t *value;

	for (size_t i = 0; i < object_count; i++) {
		json_object_foreach(objects[i].json, key, value) {
			if (!is_empty(value))
				not_honoured("%s", shown(name_in(objects[i], key)));
		}
	}
}

json_t *take_any(struct place from, const char *key)
{
	json_t *value = json_object_get(from.json, key);

	if (!value || json_is_null(value))
		return NULL;
	taken = taken ?: json_array();
	json_array_append(taken, value);
	json_object_del(from.json, key);
	return value;
}

struct place take_object(struct place from, const char *key)
{
	return as_object(take_any(from, key), name_in(from, key));
}

struct place take_array(struct place from, const char *key)
{
	const struct place array = { take_any(from, key), name_in(from, key) };

	if (array.json && !json_is_array(array.json))
		die("%s must be an array", array.name);
	return array;
}

const char *take_string(struct place from, const char *key)
{
	const json_t *value = take_any(from, key);

	if (value && !json_is_string(value))
		die("%s must be a string", shown(name_in(from, key)));
	return json_string_length(value) ? json_string_value(value) : NULL;
}

const char *take_required_string(struct place from, const char *key)
{
	const char *value = take_string(from, key);

	if (!value)
		die("%s is missing", shown(name_in(from, key)));
	return value;
}

char **take_strings(struct place from, const char *key)
{
	const struct place array = take_array(from, key);
	char **strings = alloc_zeroed((place_size(array) + 1) * sizeof(*strings));

	for (size_t i = 0; i < place_size(array); i++) {
		strings[i] = (char *)json_string_value(json_array_get(array.json, i));
		if (!strings[i])
			die("%s[%zu] must be a string", array.name, i);
	}
	document_keep((char *)strings);
	return strings;
}

bool take_flag(struct place from, const char *key)
{
	const json_t *value = take_any(from, key);

	if (value && !json_is_boolean(value))
		die("%s must be true or false", name_in(from, key));
	return json_is_true(value);
}

static int64_t as_number(const json_t *value, const char *name, int64_t least, int64_t most)
{
	const double real = json_number_value(value);
	const int64_t whole = real >= TWO_TO_THE_63    ? INT64_MAX
			      : real <= -TWO_TO_THE_63 ? INT64_MIN
						       : (int64_t)real;

	if (!json_is_number(value) || whole < least || whole > most ||
	    (whole != INT64_MAX && (double)whole != real))
		die("%s must be a whole number from %" PRId64 " to %" PRId64, name, least, most);
	return whole;
}

int64_t take_number(struct place from, const char *key, int64_t least, int64_t most,
		    int64_t otherwise)
{
	const json_t *value = take_any(from, key);

	return value ? as_number(value, name_in(from, key), least, most) : otherwise;
}

static const char *name_at(struct place array, size_t index)
{
	return document_keep(string_format("%s[%zu]", array.name, index));
}

struct place object_at(struct place array, size_t index)
{
	return as_object(json_array_get(array.json, index), name_at(array, index));
}

int64_t number_at(struct place array, size_t index, int64_t least, int64_t most)
{
	return as_number(json_array_get(array.json, index), name_at(array, index), least, most);
}
