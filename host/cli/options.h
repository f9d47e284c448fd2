/* host/cli/options.h - option parsing and messages that all commands share.
 *
 *	for (int key; (key = options_next(&parser));)
 *		if (key == 's')
 *			...
 *
 * The parser handles -h and --help itself, and fills in `box` from --box and --workspace if the
 * command lists OPTION_BOX and OPTION_WORKSPACE. Bad usage ends the program with EXIT_TURRET. */
#pragma once

#include "host/box/box.h"

struct option_spec {
	int key;	   /* what options_next() returns; positive */
	const char *name;  /* without the dashes; never abbreviated */
	const char *value; /* its name in the help, such as "PATH"; NULL for a plain flag */
	const char *help;  /* one short line */
};

enum { KEY_BOX = 0x100, KEY_WORKSPACE };

/* clang-format off */
#define OPTION_BOX { KEY_BOX, "box", "NAME", "use this box, not the workspace's default one" }
#define OPTION_WORKSPACE \
	{ KEY_WORKSPACE, "workspace", "DIR", "the workspace (default: the current folder)" }
/* clang-format on */

struct command_spec {
	const char *name;     /* "diff" */
	const char *operands; /* for the usage line, such as "[PATH...]"; NULL if it takes none */
	const char *about;    /* whole lines for --help, the last without its newline */
	const struct option_spec *options; /* ends with a zeroed one */
	bool operands_end_options;	   /* as for `run`; otherwise the two may be mixed */
};

struct options {
	const struct command_spec *command;
	char **rest; /* the words after the command's name; ends with NULL */

	const char *value; /* of the option just returned */
	struct box_choice box;
	char **operands; /* complete once options_next() has returned 0; ends with NULL */
	size_t operand_count;
};

/* Start from `struct options parser = { .command = &spec, .rest = argv + 2 };`. Returns the next
 * option's key, or 0 at the end. */
int options_next(struct options *parser);

/* Prints "turret: MESSAGE", says where the command's help is, and exits with EXIT_TURRET. */
no_return void usage_error(const struct command_spec *command, const char *format, ...)
	printf_like(2, 3);
