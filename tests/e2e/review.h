/* tests/e2e/review.h - what the tests of diff, apply and stale copies share. */
#pragma once

#include "tests/harness/shell.h"

/* Prints a tree's names, types, modes, link targets and content. */
#define LIST_TREE \
	"{ find . -printf '%p %y %m %l\\n'; find . -type f -exec cksum {} +; } | LC_ALL=C sort"

#define GIT_INIT                                                                         \
	"git config --global user.name A && git config --global user.email a@b.test && " \
	"git init -q -b main && git add -A && git commit -qm first"

/* Runs a script in the default box, where it must succeed, and gives its stdout. */
#define in_box(script) shell_ok("turret run -- sh -ec %s", shell_quote(script))

/* What Turret says around a run of the script. */
#define said_around(script) shell_fails(0, "turret run -- sh -ec %s", shell_quote(script))

/* Turret must end with a failure of its own, and say the words. */
#define ck_assert_refused(command, words) ck_assert_contains(shell_fails(125, command), words)

#define host_tree() shell_ok("%s", LIST_TREE)
#define box_tree()  in_box(LIST_TREE)

#define ck_assert_lacks(text, part)                                                     \
	do {                                                                            \
		const char *checked_text = (text);                                      \
		ck_assert_msg(!strstr(checked_text, part), "\"%s\" is in \"%s\"", part, \
			      checked_text);                                            \
	} while (0)
