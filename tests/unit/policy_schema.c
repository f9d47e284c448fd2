/* docs/policy.schema.json describes exactly the keys that the parser takes. */
#include <jansson.h>
#include <string.h>

#include "base/alloc.h"
#include "host/policy/file.h"
#include "tests/harness/test.h"

__asm__(".pushsection .rodata\npolicy_schema:\n.incbin \"docs/policy.schema.json\"\n"
	".byte 0\n.popsection");
extern const char policy_schema[];

static json_t *at(json_t *object, const char *outer, const char *inner)
{
	return json_object_get(json_object_get(object, outer), inner);
}

/* The schema has the keys of a profile once, and refers to them from its top. */
static json_t *resolved(json_t *schema, json_t *property)
{
	const char *reference = json_string_value(json_object_get(property, "$ref"));

	return reference ? at(schema, "$defs", strrchr(reference, '/') + 1) : property;
}

static json_t *find(json_t *schema, json_t *top, const char *name)
{
	const char *dot = strchr(name, '.');
	char *outer = test_format("%.*s", (int)strcspn(name, "."), name);
	json_t *property = resolved(schema, at(top, "properties", outer));

	return dot ? at(property, "properties", dot + 1) : property;
}

static size_t count_keys(json_t *schema, json_t *top)
{
	json_t *properties = json_object_get(top, "properties"), *property;
	size_t count = json_object_size(properties);
	const char *name;

	ck_assert(json_is_false(json_object_get(top, "additionalProperties")));
	json_object_foreach(properties, name, property) {
		json_t *section = resolved(schema, property);
		size_t inner = json_object_size(json_object_get(section, "properties"));

		ck_assert(!inner ||
			  json_is_false(json_object_get(section, "additionalProperties")));
		count += inner;
	}
	return count;
}

static void check_type(json_t *property, const struct policy_key *key)
{
	static const char *const types[][2] = {
		[TYPE_SECTION] = { "object", "" },	 [TYPE_STRINGS] = { "array", "string" },
		[TYPE_PATHS] = { "array", "string" },	 [TYPE_FILES] = { "array", "string" },
		[TYPE_NUMBERS] = { "array", "integer" }, [TYPE_NUMBER] = { "integer", "" },
		[TYPE_FLAG] = { "boolean", "" },	 [TYPE_VERSION] = { "integer", "" },
		[TYPE_SCHEMA] = { "string", "" },	 [TYPE_PROFILES] = { "object", "" },
	};

	ck_assert_msg(property, "the schema lacks %s", key->name);
	if (key->type == TYPE_AMOUNT) {
		scoped_free char *both = json_dumps(json_object_get(property, "type"), 0);

		ck_assert_str_eq(both, "[\"number\", \"string\"]");
		return;
	}
	ck_assert_str_eq(json_string_value(json_object_get(property, "type")), types[key->type][0]);
	ck_assert_str_eq(json_string_value(at(property, "items", "type")) ?: "",
			 types[key->type][1]);
}

TEST(the_schema_has_the_parsers_keys_and_no_others)
{
	json_t *schema = json_loads(policy_schema, JSON_REJECT_DUPLICATES, NULL);
	json_t *profile = at(schema, "$defs", "profile");
	size_t keys = 0, in_profile = 0;

	for (const struct policy_key *key = policy_keys; key->name; key++) {
		if (key->foreign)
			continue;
		check_type(find(schema, schema, key->name), key);
		keys++;
		if (key->type < TYPE_VERSION) {
			check_type(find(schema, profile, key->name), key);
			in_profile++;
		}
	}
	ck_assert_uint_eq(count_keys(schema, schema), keys);
	ck_assert_uint_eq(count_keys(schema, profile), in_profile);
	ck_assert_int_eq(
		json_integer_value(json_object_get(find(schema, schema, "version"), "const")),
		POLICY_VERSION);
	json_decref(schema);
}
