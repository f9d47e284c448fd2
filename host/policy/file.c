#include "host/policy/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/policy/document.h"
#include "host/policy/options.h"

#define FILE_MAX_BYTES MIB
#define KEY_MAX_BYTES  64

struct reader {
	struct policy_file *file;
	struct document document;
	char *name;   /* safe to print */
	char *folder; /* the file's */
	const char *workspace;
	struct profile *profile; /* that is being read, or NULL */
};

/* A value, and its place in the document's `lines`. */
struct node {
	json_t *value;
	size_t position;
};

static unsigned line_of(const struct reader *reader, struct node node)
{
	return reader->document.lines[node.position];
}

static no_return printf_like(3, 4) void reject(const struct reader *reader, struct node node,
					       const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	die("%s:%u: %s", reader->name, line_of(reader, node), message);
}

/* Keys */

static const char *short_name(const struct policy_key *key)
{
	/* NOLINTNEXTLINE(*NonNullParamChecker): the table is not empty */
	const char *dot = strchr(key->name, '.');

	return dot ? dot + 1 : key->name;
}

/* `section` is "" for the top. */
static bool is_in_section(const struct policy_key *key, const char *section)
{
	size_t length = strlen(section);

	return (size_t)(short_name(key) - key->name) == length + (length > 0) &&
	       !strncmp(key->name, section, length);
}

static bool is_top_only(const struct policy_key *key)
{
	return key->type == TYPE_VERSION || key->type == TYPE_SCHEMA || key->type == TYPE_PROFILES;
}

/* Levenshtein's, blind to case. */
static size_t distance(const char *typed, const char *known)
{
	size_t row[KEY_MAX_BYTES + 1], length = strlen(known);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)*typed) !=
						      tolower((unsigned char)known[j - 1]));

			diagonal = row[j];
			row[j] = min(row[j], row[j - 1]) + 1;
			row[j] = min(row[j], replaced);
		}
	}
	return row[length];
}

static no_return void reject_key(const struct reader *reader, struct node node, const char *section,
				 const char *name)
{
	const struct policy_key *nearest = policy_keys;
	size_t least = SIZE_MAX;

	for (const struct policy_key *key = policy_keys; key->name; key++) {
		size_t cost = min(distance(name, short_name(key)), distance(name, key->name));

		/* A key of another section must be nearer by two edits. */
		cost = 2 * cost + (is_in_section(key, section) ? 0 : 3);
		if (cost < least && !(reader->profile && is_top_only(key))) {
			least = cost;
			nearest = key;
		}
	}

	int outer = (int)(short_name(nearest) - nearest->name) - 1;
	scoped_free char *place =
		is_in_section(nearest, section) ? string_copy("")
		: outer < 0			? string_copy(", one level up")
			    : string_format(", inside \"%.*s\"", outer, nearest->name);

	reject(reader, node, "unknown key \"%s\"; the nearest valid one is \"%s\"%s", shown(name),
	       short_name(nearest), place);
}

/* Values */

static void expect(const struct reader *reader, struct node node, const char *name, bool fits,
		   const char *wanted)
{
	static const char *const types[] = {
		[JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",	 [JSON_STRING] = "a string",
		[JSON_INTEGER] = "a number", [JSON_REAL] = "a fraction", [JSON_TRUE] = "true",
		[JSON_FALSE] = "false",	     [JSON_NULL] = "null",
	};

	if (!fits)
		reject(reader, node, "%s takes %s, not %s", shown(name), wanted,
		       types[json_typeof(node.value)]);
}

/* To JSON Schema, 1.0 is an integer. */
static bool is_whole(const json_t *value)
{
	double number = json_number_value(value);

	return json_is_integer(value) || (json_is_real(value) && number >= 0 &&
					  number <= UINT32_MAX && number == (uint32_t)number);
}

/* Takes `value` over. */
static void add(struct reader *reader, struct node node, int option, const char *value)
{
	struct profile *profile = reader->profile;
	struct text origin = { 0 };

	text_printf(&origin, "%s:%u", reader->name, line_of(reader, node));
	if (profile)
		text_printf(&origin, " (profile %s)", shown(profile->name));
	directives_add(profile ? &profile->directives : &reader->file->directives, option, value,
		       origin.bytes);
}

static char *resolve(const struct reader *reader, struct node node, const char *path,
		     const char *start)
{
	if (!path[0])
		reject(reader, node, "this path is empty");
	if (path[0] == '/')
		return string_copy(path);
	if (path[0] == '$')
		reject(reader, node, "variables are not expanded; write ~/ for the home folder");
	if (path[0] != '~' || (path[1] && path[1] != '/'))
		return path_join(start, path);
	if (!home_folder())
		reject(reader, node, "there is no home folder for ~ to stand for");
	return string_format("%s%s", home_folder(), path + 1);
}

static void read_string(struct reader *reader, struct node node, const struct policy_key *key)
{
	expect(reader, node, key->name, json_is_string(node.value), "strings in its list");

	const char *text = json_string_value(node.value);

	if (key->type == TYPE_FILES) {
		const char *equals = key->option == KEY_UPSTREAM_CA ? NULL : strchr(text, '=');
		int named = equals ? (int)(equals + 1 - text) : 0;
		scoped_free char *path = resolve(reader, node, text + named, reader->folder);

		add(reader, node, key->option, string_format("%.*s%s", named, text, path));
	} else if (key->type != TYPE_STRINGS) {
		/* A path from the workspace means nothing to a box that has none. */
		if (reader->workspace || text[0] == '/' || text[0] == '~')
			add(reader, node, key->option,
			    resolve(reader, node, text, reader->workspace));
	} else if (key->foreign && key->option == KEY_DENY && text[0] == '*' && text[1] != '.') {
		notice("%s:%u: \"%s\" has no meaning here: a box reaches only what is allowed",
		       reader->name, line_of(reader, node), shown(text));
	} else {
		add(reader, node, key->option, string_copy(text));
	}
}

static void read_number(struct reader *reader, struct node node, const struct policy_key *key)
{
	expect(reader, node, key->name, is_whole(node.value), "a whole number");
	add(reader, node, key->option, string_format("%.0f", json_number_value(node.value)));
}

static void read_amount(struct reader *reader, struct node node, const struct policy_key *key)
{
	const char *text = json_string_value(node.value);

	expect(reader, node, key->name, text || json_is_number(node.value), "a number or a string");
	add(reader, node, key->option,
	    text ? string_copy(text) : string_format("%.15g", json_number_value(node.value)));
}

static void read_list(struct reader *reader, struct node list, const struct policy_key *key)
{
	struct node item = { .position = list.position + 1 };
	size_t index;

	expect(reader, list, key->name, json_is_array(list.value), "a list in [ ]");
	json_array_foreach(list.value, index, item.value) {
		struct node path = { json_object_get(item.value, "path"), item.position };

		if (key->type == TYPE_NUMBERS) {
			read_number(reader, item, key);
		} else if (key->type == TYPE_CREDENTIALS) {
			expect(reader, item, key->name, path.value, "objects that have a \"path\"");
			read_string(reader, path, key);
		} else {
			read_string(reader, item, key);
		}
		item.position += document_span(item.value);
	}
}

/* NOLINTBEGIN(misc-no-recursion): profiles hold sections, and sections hold neither */
static void read_section(struct reader *reader, struct node section, const char *name);

static void read_profiles(struct reader *reader, struct node profiles)
{
	struct node member = { .position = profiles.position + 1 };
	struct profile **end = &reader->file->profiles;
	const char *name;

	expect(reader, profiles, "profiles", json_is_object(profiles.value), "an object in { }");
	json_object_foreach(profiles.value, name, member.value) {
		reader->profile = *end = alloc(struct profile);
		reader->profile->name = string_copy(name);
		end = &reader->profile->next;
		read_section(reader, member, "");
		member.position += document_span(member.value);
	}
	reader->profile = NULL;
}

/* What a flag's false stands for. */
static int opposite(int option)
{
	if (option == KEY_SUBSCRIPTION)
		return KEY_NO_SUBSCRIPTION;
	return option == KEY_REQUIRE_JAIL ? KEY_JAIL_OPTIONAL : KEY_ALLOW_LISTED;
}

static void read_member(struct reader *reader, struct node node, const struct policy_key *key)
{
	if (reader->profile && is_top_only(key))
		reject(reader, node, "\"%s\" belongs at the top, not in a profile", key->name);
	switch (key->type) {
	case TYPE_SECTION:
		read_section(reader, node, key->name);
		break;
	case TYPE_PROFILES:
		read_profiles(reader, node);
		break;
	case TYPE_SCHEMA:
		expect(reader, node, key->name, json_is_string(node.value), "a string");
		break;
	case TYPE_VERSION:
		expect(reader, node, key->name, is_whole(node.value), "a whole number");
		if (json_number_value(node.value) != POLICY_VERSION)
			reject(reader, node, "the only version is %d", POLICY_VERSION);
		break;
	case TYPE_NUMBER:
		read_number(reader, node, key);
		break;
	case TYPE_AMOUNT:
		read_amount(reader, node, key);
		break;
	case TYPE_FLAG:
		expect(reader, node, key->name, json_is_boolean(node.value), "true or false");
		add(reader, node, json_is_true(node.value) ? key->option : opposite(key->option),
		    NULL);
		break;
	case TYPE_UNUSED:
		notice("%s:%u: %s has no meaning here: %s", reader->name, line_of(reader, node),
		       key->name, key->foreign);
		break;
	default:
		read_list(reader, node, key);
	}
}

static void read_section(struct reader *reader, struct node section, const char *name)
{
	struct node member = { .position = section.position + 1 };
	const char *member_name;

	expect(reader, section,
	       name[0]		 ? name
	       : reader->profile ? "a profile"
				 : "a policy",
	       json_is_object(section.value), "an object in { }");
	json_object_foreach(section.value, member_name, member.value) {
		const struct policy_key *key = policy_keys;

		while (key->name &&
		       !(is_in_section(key, name) && !strcmp(short_name(key), member_name)))
			key++;
		if (!key->name)
			reject_key(reader, member, name, member_name);
		read_member(reader, member, key);
		member.position += document_span(member.value);
	}
}
/* NOLINTEND(misc-no-recursion) */

/* Unlike file_read_whole(), this waits for a pipe, as in --policy <(...). */
static int load(const char *path, struct text *saved)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	char chunk[8 * KIB];
	ssize_t got = -1;

	while (fd >= 0 && (got = read(fd, chunk, sizeof(chunk))) > 0) {
		if (saved->length + got > FILE_MAX_BYTES)
			return -EFBIG;
		text_add(saved, chunk, got);
	}
	return got ? -errno : 0;
}

bool policy_file_read(const char *path, bool optional, const char *workspace,
		      struct policy_file *file)
{
	scoped_text struct text saved = { 0 };
	int error = load(path, &saved);
	struct stat status;

	/* $HOME may be another user's, or no folder. A link to nowhere is a mistake, though. */
	if (error && optional && lstat(path, &status))
		return false;
	if (error)
		die("cannot read the policy file '%s': %s", shown(path), strerror(-error));

	scoped_free char *whole = path_join(path[0] == '/' ? "/" : current_folder() ?: "/", path);
	scoped_free char *parent = path_parent(whole);
	scoped_free char *folder = path_canonical(parent);
	scoped_free char *name = string_visible(path);
	struct reader reader = {
		.file = file, .name = name, .folder = folder, .workspace = workspace
	};

	*file = (struct policy_file){ .path = string_copy(path) };
	document_parse(name, &saved, &reader.document);

	json_int_t version = json_integer_value(json_object_get(reader.document.root, "version"));

	if (version > POLICY_VERSION)
		die("%s: it has version %lld, and this Turret reads version %d; use a newer Turret",
		    name, version, POLICY_VERSION);
	read_section(&reader, (struct node){ reader.document.root, 0 }, "");
	document_free(&reader.document);
	return true;
}
