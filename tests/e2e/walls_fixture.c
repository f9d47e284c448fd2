#include <libgen.h>
#include <limits.h>

#include "tests/e2e/walls.h"

const char *plain_folder(void)
{
	return dirname(realpath("/proc/self/exe", test_alloc(PATH_MAX)));
}

const char *with_plain_turret(void)
{
	return test_format("PATH=%s:$PATH;", shell_quote(plain_folder()));
}

const char *with_fallen_sentry(void)
{
	shell_ok("mkdir -p ../fallen && cd ../fallen && from=%s && cp \"$from/turret\" . && "
		 "cp \"$from/turret-stub\" . && ln -sf \"$from/test-fallen-sentry\" turret-sentry",
		 shell_quote(plain_folder()));
	return test_format("PATH=%s/fallen:%s:$PATH;", shell_quote(test_root()),
			   shell_quote(plain_folder()));
}

void hostile_install(void)
{
	shell_ok("cp %s/test-hostile hostile", shell_quote(plain_folder()));
}

const char *stub_address(const char *function)
{
	char *address = shell_ok("nm \"$(command -v turret-stub)\" | grep -w %s", function);

	return strsep(&address, " ");
}

json_t *doctor_report(const char *prefix, int status)
{
	const char *command = test_format("%s turret doctor --json", prefix);
	struct shell_result result = shell_expect(__FILE__, __LINE__, status, command);
	json_t *report = json_loads(result.out, JSON_REJECT_DUPLICATES, NULL);

	ck_assert_msg(report, "not JSON: %s", result.out);
	ck_assert_str_eq(result.err, "");
	return report;
}

json_t *json_at(json_t *value, const char *path)
{
	for (char *rest = test_format("%s", path), *key; (key = strsep(&rest, "."));)
		value = json_object_get(value, key);
	ck_assert_msg(value, "the report lacks %s", path);
	return value;
}
