/* `turret export` and `turret import`. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/commands.h"
#include "host/cli/json.h"
#include "host/cli/options.h"
#include "host/cli/report.h"
#include "host/cli/snapshot.h"
#include "host/snapshot/archive.h"
#include "host/snapshot/snapshot.h"

static const struct option_spec options[] = { OPTION_JSON, { 0 } };

static const struct command_spec export_command = {
	.name = "export",
	.operands = "SNAPSHOT FILE",
	.about =
		"Writes a snapshot to a new FILE, or with - to standard output, for 'turret import'.\n"
		"It holds all that the box had made or changed, and nothing else of the workspace\n"
		"or the system.",
	.options = options,
};

static const struct command_spec import_command = {
	.name = "import",
	.operands = "FILE [SNAPSHOT]",
	.about =
		"Makes a snapshot of what 'turret export' wrote to FILE, or with - to standard input.\n"
		"It has the name that it had, unless SNAPSHOT gives another.",
	.options = options,
};

/* Returns whether there is --json. */
static bool parse(struct options *parser)
{
	bool json = false;

	while (options_next(parser))
		json = true;
	/* Past `ulimit -f`, a write is to fail like any other. */
	signal(SIGXFSZ, SIG_IGN);
	return json;
}

static bool is_stream(const char *file)
{
	return !strcmp(file, "-");
}

static int create_output(const char *file, bool json)
{
	if (is_stream(file) && json)
		usage_error(&export_command, "--json needs a FILE, as it takes standard output");
	if (is_stream(file) && isatty(STDOUT_FILENO))
		usage_error(&export_command,
			    "standard output is a terminal; name a FILE, or a pipe");
	if (is_stream(file))
		return STDOUT_FILENO;

	const int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 && errno == EEXIST)
		die("there is a %s already; remove it, or name another file", shown(file));
	if (fd < 0)
		die("cannot make %s: %m", shown(file));
	return fd;
}

static void print_exported(const char *name, const char *file, uint64_t size)
{
	scoped_text struct text out = { 0 };

	json_begin(&out);
	json_text(&out, "name", name);
	json_text(&out, "file", file);
	json_count(&out, "bytes", (int64_t)size);
	json_print(&out);
}

int command_export(char **words)
{
	struct options parser = { .command = &export_command, .rest = words };
	const bool json = parse(&parser);
	scoped_free char **operands = parser.operands;
	scoped_frozen struct frozen frozen = { 0 };
	uint64_t size;

	if (parser.operand_count != 2)
		usage_error(&export_command, "name a snapshot and a file");
	if (frozen_open_snapshot(&frozen, operands[0]))
		die("%s", snapshot_failure());

	const char *file = operands[1];
	const int fd = create_output(file, json);
	const int error = snapshot_export(&frozen, operands[0], fd, &size);
	const int late_error = !error && !is_stream(file) && close(fd) ? errno : 0;

	if ((error || late_error) && !is_stream(file))
		unlink(file);
	if (error)
		die("%s", snapshot_failure());
	if (late_error)
		die("cannot write to %s: %s", shown(file), strerror(late_error));
	if (json)
		print_exported(operands[0], file, size);
	return 0;
}

int command_import(char **words)
{
	struct options parser = { .command = &import_command, .rest = words };
	const bool json = parse(&parser);
	scoped_free char **operands = parser.operands;

	if (parser.operand_count < 1 || parser.operand_count > 2)
		usage_error(&import_command, "name a file, and at most one snapshot");

	const char *file = operands[0];
	scoped_free char *name = operands[1] ? string_copy(operands[1]) : NULL;
	scoped_fd int fd = is_stream(file) ? dup(STDIN_FILENO) : open(file, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		die("cannot open %s: %m", shown(file));
	if (isatty(fd))
		usage_error(&import_command, "that is a terminal; name a FILE, or a pipe");
	if (snapshot_import(fd, &name))
		die("%s", snapshot_failure());
	snapshot_report_new(name, json);
	return 0;
}
