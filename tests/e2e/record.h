/* tests/e2e/record.h - reading the default box's record with a strict JSON parser. */
#pragma once

#include "tests/harness/shell.h"

#define RECORD_PATH "\"$XDG_STATE_HOME\"/turret/boxes/*/record.jsonl"

/* One line for each event whose name is among `names`: the values of all its fields but times,
 * with the workspace as W and the home as H. */
static inline char *recorded(const char *names)
{
	return shell_ok("turret log --json | python3 -IS -c '\n"
			"import json, os, sys\n"
			"for line in sys.stdin.buffer:\n"
			"  event = json.loads(line.decode())\n"
			"  if event[\"event\"] in sys.argv:\n"
			"    text = \" \".join(str(value) for key, value in event.items()\n"
			"                    if key not in (\"time\", \"duration\"))\n"
			"    print(text.replace(os.getcwd(), \"W\").replace(os.environ[\"HOME\"], \"H\"))\n"
			"' %s",
			names);
}

#define ck_assert_recorded(names, expected)          \
	do {                                         \
		const char *lines = recorded(names); \
		ck_assert_str_eq(lines, expected);   \
	} while (0)

/* Runs Python code in the default box, with `os` imported. */
static inline struct shell_result run_python(const char *code)
{
	test_write_file("script.py", test_format("import os\n%s", code));
	return shell_expect(__FILE__, __LINE__, 0, "turret run --lane off /usr/bin/python3 -IS script.py");
}
