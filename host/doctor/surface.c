/* host/doctor/surface.c - asks a platform's filters about every call number. */
#include <fcntl.h>
#include <linux/audit.h>
#include <seccomp.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/doctor/doctor.h"
#include "host/doctor/filter.h"

/* Twice as many as Linux has. */
#define CALL_NUMBERS	 1024
#define X32_BIT		 0x40000000
#define HELPER_MAX_BYTES (256 * MIB)

static const char *const side_names[] = {
	[SIDE_GUEST] = "guest",
	[SIDE_SENTRY] = "sentry",
	[SIDE_LENDER] = "lender",
};

/* Stacked filters must all let a call through. */
static enum passage passage(const char *platform, enum side side, uint32_t architecture,
			    uint32_t number)
{
	enum passage least = PASSES_ALWAYS;
	bool exists = side != SIDE_LENDER;

	for_each_filter(filter, platform) {
		if (filter->side != side)
			continue;
		exists = true;
		least = min(least,
			    filter_passage(filter->code, filter->length, architecture, number));
	}
	return exists ? least : PASSES_NEVER;
}

static json_t *strings_of(const char *const *strings)
{
	json_t *array = json_array();

	while (*strings)
		json_array_append_new(array, json_string(*strings++));
	return array;
}

static json_t *uses_of(const char *platform, enum side side, int number)
{
	json_t *uses = json_array();

	for_each_filter(filter, platform) {
		for (const struct described_rule *rule = filter->rules; rule->name; rule++) {
			if (filter->side == side && rule->number == number)
				json_array_append_new(uses, json_pack("{ss so}", "reason",
								      rule->reason, "arguments",
								      strings_of(rule->arguments)));
		}
	}
	return uses;
}

static char *name_of(const char *abi, uint32_t architecture, int number)
{
	scoped_free char *name = seccomp_syscall_resolve_num_arch(architecture, number);

	return name ? string_format("%s%s", abi, name) : string_format("%s%d", abi, number);
}

/* A sentry can write any guest's code, and the lender's, so it reaches what they do. */
static void add_call(json_t *surface, const char *platform, const char *abi, uint32_t architecture,
		     int number)
{
	scoped_free char *name = name_of(abi, architecture, number);
	bool reached = false;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		enum passage found = passage(platform, side, architecture, number);

		if (found == PASSES_NEVER)
			continue;
		reached = true;
		if (side == SIDE_GUEST)
			json_array_append_new(json_object_get(surface, "guest"), json_string(name));
		json_array_append_new(json_object_get(surface, "calls"),
				      json_pack("{ss si ss sb so}", "name", name, "number", number,
						"by", side_names[side], "pinned",
						found == PASSES_PINNED, "uses",
						uses_of(platform, side, number)));
	}
	if (reached)
		json_array_append_new(json_object_get(surface, "sentry"), json_string(name));
}

json_t *surface_measure(const char *platform)
{
	json_t *surface = json_pack("{ss s[] s[] s[] s[ss]}", "platform", platform, "guest",
				    "sentry", "calls", "unfilterable", "uretprobe", "uprobe");

	for (int number = 0; number < CALL_NUMBERS; number++) {
		add_call(surface, platform, "", AUDIT_ARCH_X86_64, number);
		add_call(surface, platform, "x32:", AUDIT_ARCH_X86_64, number | X32_BIT);
		add_call(surface, platform, "i386:", AUDIT_ARCH_I386, number);
	}
	return surface;
}

static void read_helper(const char *name, struct text *content)
{
	scoped_free char *path = helper_find(name);

	if (!path || file_read_whole(AT_FDCWD, path, HELPER_MAX_BYTES, content))
		text_free(content);
}

static bool holds_filter(const struct text *program, const struct described_filter *filter)
{
	return memmem(text_string(program), program->length, filter->code,
		      filter->length * sizeof(*filter->code));
}

bool surface_is_installed(const char *platform)
{
	scoped_text struct text sentry = { 0 }, stub = { 0 };

	read_helper("turret-sentry", &sentry);
	read_helper("turret-stub", &stub);
	for_each_filter(filter, platform) {
		if (!holds_filter(&sentry, filter) && !holds_filter(&stub, filter))
			return false;
	}
	return true;
}
