#include "base/alloc.h"
#include "host/limits/options.h"
#include "tests/harness/test.h"

TEST(values_are_read_as_people_type_them)
{
	static const struct {
		enum limit limit;
		const char *text;
		uint64_t value;
		const char *shown;
	} cases[] = {
		{ LIMIT_MEMORY, "512M", 512 * MIB, "512 MiB" },
		{ LIMIT_MEMORY, "512m", 512 * MIB, "512 MiB" },
		{ LIMIT_MEMORY, "512Mi", 512 * MIB, "512 MiB" },
		{ LIMIT_MEMORY, "2GiB", 2 * GIB, "2 GiB" },
		{ LIMIT_MEMORY, " 2 GB ", 2 * GIB, "2 GiB" },
		{ LIMIT_MEMORY, "1.5g", 1536 * MIB, "1.5 GiB" },
		{ LIMIT_MEMORY, ".5G", 512 * MIB, "512 MiB" },
		{ LIMIT_MEMORY, "1073741824", GIB, "1 GiB" },
		{ LIMIT_DISK, "64k", 64 * KIB, "64 KiB" },
		{ LIMIT_DISK, "1T", 1024 * GIB, "1 TiB" },
		{ LIMIT_DISK, "100b", 100, "100 bytes" },
		{ LIMIT_DISK, "None", UNLIMITED, "none" },
		{ LIMIT_PIDS, "unlimited", UNLIMITED, "none" },
		{ LIMIT_PIDS, "0100", 100, "100" },
		{ LIMIT_CPUS, "1.5", 1500, "1.5" },
		{ LIMIT_CPUS, "0.07", 70, "0.07" },
		{ LIMIT_CPUS, "250m", 250, "0.25" },
		{ LIMIT_TIMEOUT, "90", 90000, "90 s" },
		{ LIMIT_TIMEOUT, "90s", 90000, "90 s" },
		{ LIMIT_TIMEOUT, "1.5", 1500, "1.5 s" },
		{ LIMIT_TIMEOUT, "10m", 600000, "10 min" },
		{ LIMIT_TIMEOUT, "10 minutes", 600000, "10 min" },
		{ LIMIT_TIMEOUT, "1h30m", 5400000, "90 min" },
		{ LIMIT_TIMEOUT, "1d 12h", 129600000, "36 h" },
		{ LIMIT_TIMEOUT, "250ms", 250, "250 ms" },
		{ LIMIT_TIMEOUT, "0.00001", 1, "1 ms" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t value, again;

		ck_assert_msg(limit_parse(cases[i].limit, cases[i].text, &value), "%s",
			      cases[i].text);
		ck_assert_uint_eq(value, cases[i].value);

		scoped_free char *shown = limit_format(cases[i].limit, value);

		ck_assert_str_eq(shown, cases[i].shown);
		ck_assert(limit_parse(cases[i].limit, shown, &again) && again == value);
	}
}

TEST(what_could_be_misread_is_refused)
{
	static const char *const never[] = { "",    " ",    ".",    "-1",    "+1",  "1,5",
					     "1e3", "0x10", "1 2",  "1.2.3", "nan", "inf",
					     "M",   "50%",  "1:30", "\xff" };
	uint64_t value;

	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		for (size_t i = 0; i < ARRAY_SIZE(never); i++)
			ck_assert_msg(!limit_parse(limit, never[i], &value), "%s", never[i]);
	}
	ck_assert(!limit_parse(LIMIT_TIMEOUT, "1h30", &value));
	ck_assert(!limit_parse(LIMIT_TIMEOUT, "1G", &value));
	ck_assert(!limit_parse(LIMIT_MEMORY, "1G512M", &value));
	ck_assert(!limit_parse(LIMIT_PIDS, "1.5", &value));
	ck_assert(!limit_parse(LIMIT_PIDS, "1k", &value));
}

TEST(a_huge_number_does_not_wrap)
{
	uint64_t value;

	ck_assert(limit_parse(LIMIT_MEMORY, "18446744073709551617G", &value));
	ck_assert(value > GIB * GIB && value != UNLIMITED);
	ck_assert(limit_parse(LIMIT_MEMORY, test_format("1%0400d", 0), &value));
	ck_assert(value > GIB * GIB && value != UNLIMITED);
}
