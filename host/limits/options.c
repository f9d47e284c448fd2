#include "host/limits/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/alloc.h"
#include "host/cli/report.h"

#define TIB	      (1024 * GIB)
#define A_SECOND      1000UL
#define A_MINUTE      (60 * A_SECOND)
#define AN_HOUR	      (60 * A_MINUTE)
#define A_DAY	      (24 * AN_HOUR)
#define TOO_LARGE     (1ULL << 62)
#define DEFAULT_PIDS  12288
#define BLANKS	      " \t"
#define SIZE_EXAMPLES "a size such as 512M or 2GiB"

/* The largest first. `names` are between spaces, and blind to case; the first is the one shown. */
struct unit {
	const char *names;
	uint64_t worth;
};

static const struct unit sizes[] = {
	{ "TiB t ti tb", TIB }, { "GiB g gi gb", GIB }, { "MiB m mi mb", MIB },
	{ "KiB k ki kb", KIB }, { "bytes b", 1 },	{ 0 },
};

static const struct unit durations[] = {
	{ "d day days", A_DAY },
	{ "h hr hrs hour hours", AN_HOUR },
	{ "min m mins minute minutes", A_MINUTE },
	{ "s sec secs second seconds", A_SECOND },
	{ "ms msec", 1 },
	{ 0 },
};

static const struct unit thousandths[] = { { "m", 1 }, { 0 } };
static const struct unit no_units[] = { { 0 } };

static const struct kind {
	const char *name, *examples;
	const struct unit *units;
	uint64_t bare; /* what a number without a unit counts */
	uint64_t least, most;
} kinds[LIMIT_COUNT] = {
	[LIMIT_TIMEOUT] = { "timeout", "a time such as 90s, 10m or 1h30m", durations, A_SECOND, 1,
			    3650 * A_DAY },
	[LIMIT_MEMORY] = { "memory", SIZE_EXAMPLES, sizes, 1, 8 * MIB, 1024 * TIB },
	[LIMIT_PIDS] = { "pids", "a whole number such as 500", no_units, 1, 1, 4194304 },
	[LIMIT_DISK] = { "disk", SIZE_EXAMPLES, sizes, 1, 64 * KIB, 1024 * TIB },
	[LIMIT_CPUS] = { "cpus", "a number such as 2 or 1.5", thousandths, ONE_CPU, ONE_CPU / 100,
			 8192 * ONE_CPU },
};

const char *limit_name(enum limit limit)
{
	return kinds[limit].name;
}

bool limit_is_set(const struct limits *limits, enum limit limit)
{
	return limits->of[limit] && limits->of[limit] != UNLIMITED;
}

/* The user's other programs, and other boxes, draw on the same allowance. */
static uint64_t default_pids(void)
{
	struct rlimit processes = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_NPROC, &processes);
	return min(processes.rlim_cur / 2 + 1, (rlim_t)DEFAULT_PIDS);
}

static uint64_t default_memory(void)
{
	struct sysinfo host;

	if (sysinfo(&host))
		return UNLIMITED;
	return (host.totalram + host.totalswap) * host.mem_unit / MIB * 7 / 8 * MIB;
}

uint64_t limit_value(const struct limits *limits, enum limit limit)
{
	if (limits->of[limit])
		return limits->of[limit];
	if (limit == LIMIT_PIDS)
		return default_pids();
	return limit == LIMIT_MEMORY ? default_memory() : UNLIMITED;
}

/* 0 if there is no such unit. */
static uint64_t worth_of(const struct unit *unit, const char *word, size_t length)
{
	for (; unit->names; unit++) {
		for (const char *name = unit->names; *name; name += strspn(name, " ")) {
			size_t name_length = strcspn(name, " ");

			if (name_length == length && !strncasecmp(name, word, length))
				return unit->worth;
			name += name_length;
		}
	}
	return 0;
}

/* Reads a number and its unit, if it has one. Unlike strtod(), it takes no sign, exponent or
 * hexadecimal digit. */
static bool read_term(const struct kind *kind, const char **at, double *amount, bool *bare)
{
	double digits = 0, scale = 1;
	bool any = false, fraction = false;
	size_t letters = 0;

	for (; isdigit((unsigned char)**at) || (**at == '.' && !fraction); ++*at) {
		if (**at == '.') {
			fraction = true;
			continue;
		}
		digits = digits * 10 + (**at - '0');
		scale *= fraction ? 10 : 1;
		any = true;
	}
	*at += strspn(*at, BLANKS);
	while (isalpha((unsigned char)(*at)[letters]))
		letters++;

	uint64_t worth = letters ? worth_of(kind->units, *at, letters) : kind->bare;

	*at += letters + strspn(*at + letters, BLANKS);
	*amount = digits * (double)worth / scale;
	*bare = !letters;
	return any && worth && !(fraction && kind->units == no_units);
}

bool limit_parse(enum limit limit, const char *text, uint64_t *value)
{
	const char *at = text + strspn(text, BLANKS);
	double sum = 0, amount;
	bool bare;

	*value = UNLIMITED;
	if (!strcasecmp(at, "none") || !strcasecmp(at, "unlimited") || !strcasecmp(at, "max"))
		return true;
	/* Only a duration has several terms, and then each needs its unit. */
	for (bool first = true; first || *at; first = false) {
		if (!read_term(&kinds[limit], &at, &amount, &bare) || (bare && !first) ||
		    (*at && (bare || limit != LIMIT_TIMEOUT)))
			return false;
		sum += amount;
	}
	*value = sum < (double)TOO_LARGE ? max((uint64_t)(sum + 0.5), (uint64_t)(sum > 0))
					 : TOO_LARGE;
	return true;
}

char *limit_format(enum limit limit, uint64_t value)
{
	const struct unit *unit = kinds[limit].units;

	if (value == UNLIMITED)
		return string_copy("none");
	if (limit == LIMIT_PIDS)
		return string_format("%" PRIu64, value);
	if (limit == LIMIT_CPUS)
		return string_format("%g", (double)value / ONE_CPU);
	/* 90 s is not 1.5 min. */
	while (unit[1].names &&
	       (value < unit->worth ||
		(limit == LIMIT_TIMEOUT && unit->worth > A_SECOND && value % unit->worth)))
		unit++;
	return string_format("%.*g %.*s", limit == LIMIT_TIMEOUT ? 12 : 4,
			     (double)value / (double)unit->worth, (int)strcspn(unit->names, " "),
			     unit->names);
}

static void check_range(const struct options *parser, enum limit limit, uint64_t value)
{
	const struct kind *kind = &kinds[limit];

	if (value == UNLIMITED || (value >= kind->least && value <= kind->most))
		return;

	bool small = value < kind->least;
	bool lacks_unit = small && value && kind->units == sizes &&
			  !parser->value[strspn(parser->value, "0123456789." BLANKS)];
	scoped_free char *edge = limit_format(limit, small ? kind->least : kind->most);

	usage_error(parser->command, "--%s takes at %s %s, not '%s'; %s", kind->name,
		    small ? "least" : "most", edge, shown(parser->value),
		    lacks_unit ? "without a unit, such as M or G, it counts bytes"
			       : "'none' lifts the limit");
}

void limits_take_option(struct limits *limits, const struct options *parser, int key)
{
	if (key < KEY_LIMIT || key >= KEY_LIMIT + LIMIT_COUNT)
		return;

	enum limit limit = key - KEY_LIMIT;
	uint64_t value;

	if (!limit_parse(limit, parser->value, &value))
		usage_error(parser->command, "--%s takes %s, or 'none', not '%s'",
			    kinds[limit].name, kinds[limit].examples, shown(parser->value));
	/* As for timeout(1). */
	if (limit == LIMIT_TIMEOUT && !value)
		value = UNLIMITED;
	check_range(parser, limit, value);
	limits->of[limit] = value;
}

nanos duration_option(const struct options *parser, const char *name, bool may_be_none)
{
	uint64_t value;
	bool valid = limit_parse(LIMIT_TIMEOUT, parser->value, &value);

	if (valid && value == UNLIMITED && may_be_none)
		return NEVER;
	if (!valid || !value || value > kinds[LIMIT_TIMEOUT].most)
		usage_error(parser->command,
			    "%s takes a duration such as 90s, 10m or 24h%s, not '%s'", name,
			    may_be_none ? ", or 'none'" : "", shown(parser->value));
	return (nanos)value * MILLISECOND;
}
