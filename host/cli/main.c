#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/commands.h"
#include "host/cli/report.h"
#include "host/terminal/relay.h"

static const struct command {
	const char *name;
	int (*run)(char **words);
	const char *helper; /* runs it instead, if it needs a library that is slow to load */
	const char *summary;
} commands[] = {
	{ "run", command_run, NULL, "run a command in a box" },
	{ "start", command_start, NULL, "keep a box running in the background" },
	{ "mcp", command_mcp, NULL, "serve a box to an agent, as tools over MCP" },
	{ "ps", command_ps, NULL, "list a running box's processes" },
	{ "attach", command_attach, NULL, "follow a command that runs detached" },
	{ "stop", command_stop, NULL, "end a running box, or one of its commands" },
	{ "pause", command_pause, NULL, "make a running box stand still" },
	{ "resume", command_resume, NULL, "let a paused box go on" },
	{ "extend", command_extend, NULL, "set how much longer a box runs" },
	{ "allow", command_allow, NULL, "open a host to a running box" },
	{ "deny", command_deny, NULL, "close a host to a running box" },
	{ "publish", command_publish, NULL, "show a running box's port on the host" },
	{ "diff", NULL, "turret-review", "show what a box has changed in the workspace" },
	{ "apply", NULL, "turret-review", "write a box's changes to the workspace" },
	{ "undo", NULL, "turret-review", "take back the last apply" },
	{ "discard", NULL, "turret-review", "drop a box's changes" },
	{ "cp", NULL, "turret-review", "copy files into a box or out of it" },
	{ "snapshot", command_snapshot, NULL, "freeze a box's files, to begin other boxes from" },
	{ "export", command_export, NULL, "write a snapshot to a file" },
	{ "import", command_import, NULL, "make a snapshot of such a file" },
	{ "log", NULL, "turret-record", "show what a box's commands did" },
	{ "report", NULL, "turret-record", "write that and the diff as an HTML page" },
	{ "policy", command_policy, NULL, "print what a run here would see and reach" },
	{ "doctor", NULL, "turret-doctor", "say what this host offers, and which walls are up" },
	{ "ls", command_ls, NULL, "list the boxes" },
	{ "rm", command_rm, NULL, "remove a box" },
	{ "prune", command_prune, NULL, "free the space of boxes with nothing to apply" },
};

static void print_help(FILE *stream)
{
	fputs("Usage: turret COMMAND [OPTION...]\n\n"
	      "Turret runs programs on a kernel of its own, in a box that keeps all they write.\n\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\nFor example:\n"
	      "  turret run -- make test\n"
	      "  turret diff\n"
	      "  turret apply\n\n"
	      "'turret COMMAND --help' lists a command's options; --version prints the version.\n",
	      stream);
}

static no_return void execute_helper(const char *name, char **argv)
{
	char *helper = helper_require(name);

	argv[0] = "turret";
	execv(helper, argv);
	die("cannot start %s: %m", shown(helper));
}

static int dispatch(char **argv)
{
	const char *name = argv[1];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(name, commands[i].name) != 0)
			continue;
		if (commands[i].helper)
			execute_helper(commands[i].helper, argv);
		return commands[i].run(argv + 2);
	}
	if (name[0] == '-')
		die("unknown option '%s'; a command comes first, see 'turret --help'", shown(name));
	die("unknown command '%s'; a program runs with 'turret run -- %s', see 'turret --help'",
	    shown(name), shown(name));
}

int main(int argc, char **argv)
{
	int status = 0;

	if (argc < 2) {
		print_help(stderr);
		return EXIT_TURRET;
	}
	relay_reserve_streams();

	if (!strcmp(argv[1], "help") && argc > 2)
		status = dispatch((char *[]){ argv[0], argv[2], "--help", NULL });
	else if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		print_help(stdout);
	else if (!strcmp(argv[1], "--version"))
		puts("turret " PACKAGE_VERSION);
	else
		status = dispatch(argv);
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	return status;
}
