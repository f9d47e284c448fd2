/* host/oci/main.c - turret-oci, with the command line that engines expect of runc. */
#include <getopt.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/commands.h"
#include "host/oci/document.h"
#include "host/oci/log.h"
#include "host/terminal/relay.h"

#define EXIT_EXEC_FAILED 255
#define SEE_HELP	 "; see 'turret-oci --help'"
#define CREATING	 " create run "
#define STARTING	 " create run exec "
#define BEFORE_COMMAND	 "  "
#define FIRST_LONG_KEY	 256

static struct invocation given;

static const struct command {
	const char *name;
	int (*run)(const struct invocation *invocation);
	int least, most; /* operands; -1 for any number */
	const char *usage;
} commands[] = {
	{ "create", command_create, 1, 1, "ID            set a container up from a bundle" },
	{ "start", command_start, 1, 1, "ID            let its command run" },
	{ "run", command_run, 1, 1, "ID            create, start, wait and delete" },
	{ "exec", command_exec, 1, -1, "ID [CMD...]   run another command in it" },
	{ "kill", command_kill, 1, 2, "ID [SIGNAL]   signal its command (default: TERM)" },
	{ "pause", command_pause, 1, 1, "ID            stop all of its processes" },
	{ "resume", command_resume, 1, 1, "ID            let them go on" },
	{ "update", command_update, 1, 1, "ID            change its limits" },
	{ "delete", command_delete, 1, 1, "ID            remove it" },
	{ "state", command_state, 1, 1, "ID            print its state" },
	{ "ps", command_ps, 1, 1, "ID            list its processes" },
	{ "list", command_list, 0, 0, "              list containers" },
	{ "features", command_features, 0, 0, "              print what is supported" },
};

/* One with neither `value` nor `flag` asks for what holds anyway, or is dealt with by name. */
static const struct known_option {
	const char *commands; /* between blanks */
	const char *name;
	char letter;
	int argument;
	const char **value;
	bool *flag;
	const char *help;
} known[] = {
	/* clang-format off */
	{ BEFORE_COMMAND, "root", 0, required_argument, &given.root, NULL, "the folder of the containers' state" },
	{ BEFORE_COMMAND, "log", 0, required_argument, &given.log, NULL, "the file for errors and warnings" },
	{ BEFORE_COMMAND, "log-format", 0, required_argument, &given.log_format, NULL, "text or json" },
	{ BEFORE_COMMAND, "systemd-cgroup", 0, no_argument, NULL, &given.systemd_cgroup, "cgroups are named SLICE:PREFIX:NAME" },
	{ BEFORE_COMMAND, "trust-annotations", 0, no_argument, NULL, &given.trust_annotations, "Podman's turret.policy is not an image's" },
	{ BEFORE_COMMAND, "version", 'v', no_argument, NULL, NULL, "print the version" },
	{ BEFORE_COMMAND, "debug", 0, no_argument, NULL, NULL, NULL },
	{ BEFORE_COMMAND, "rootless", 0, required_argument, NULL, NULL, NULL },
	{ CREATING, "bundle", 'b', required_argument, &given.bundle, NULL, "the folder with config.json" },
	{ CREATING, "no-pivot", 0, no_argument, NULL, &given.no_pivot, "for a host that runs from a ramdisk" },
	{ CREATING, "no-new-keyring", 0, no_argument, NULL, NULL, NULL },
	{ STARTING, "pid-file", 0, required_argument, &given.pid_file, NULL, "where to write the pid" },
	{ STARTING, "console-socket", 0, required_argument, &given.console_socket, NULL, "where to send the terminal" },
	{ STARTING, "preserve-fds", 0, required_argument, &given.preserve_fds, NULL, NULL },
	{ " run exec ", "detach", 'd', no_argument, NULL, &given.detach, "do not wait" },
	{ " run ", "keep", 0, no_argument, NULL, &given.keep, "do not delete" },
	{ " exec ", "process", 'p', required_argument, &given.process, NULL, "a file with the process, as JSON" },
	{ " exec ", "cwd", 0, required_argument, &given.cwd, NULL, "its folder" },
	{ " exec ", "env", 'e', required_argument, NULL, NULL, "NAME=VALUE; may repeat" },
	{ " exec ", "user", 'u', required_argument, &given.user, NULL, "UID[:GID]" },
	{ " exec ", "tty", 't', no_argument, NULL, &given.tty, "give it a terminal" },
	{ " kill ", "all", 'a', no_argument, NULL, &given.all, "signal every process" },
	{ " delete ", "force", 'f', no_argument, NULL, &given.force, "kill it first" },
	{ " update ", "resources", 'r', required_argument, &given.resources, NULL, "a file of JSON, or -" },
	{ " list ps ", "format", 'f', required_argument, &given.format, NULL, "table or json" },
	{ " list ", "quiet", 'q', no_argument, NULL, &given.quiet, "ids only" },
	/* clang-format on */
};

static no_return void finish(int status)
{
	log_flush();
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	exit(status);
}

static bool is_for(const struct known_option *option, const char *command)
{
	scoped_free char *word = string_format(" %s ", command);

	return strstr(option->commands, word);
}

static void print_options(const char *command, int indent)
{
	for (const struct known_option *at = known; at < known + ARRAY_SIZE(known); at++) {
		if (at->help && is_for(at, command))
			printf("%*s--%-*s %s\n", indent, "", 22 - indent, at->name, at->help);
	}
}

static no_return void print_help(void)
{
	puts("Usage: turret-oci [OPTION...] COMMAND [OPTION...] [ID]\n\n"
	     "Runs containers on Turret's kernel, for Podman, containerd and Kubernetes.\n\n"
	     "Options:");
	print_options("", 2);
	puts("\nCommands:");
	for (const struct command *at = commands; at < commands + ARRAY_SIZE(commands); at++) {
		printf("  %-8s %s\n", at->name, at->usage);
		print_options(at->name, 6);
	}
	finish(0);
}

static void add_variable(char *variable)
{
	static size_t count;

	given.variables = alloc_array(given.variables, count + 2, sizeof(char *));
	given.variables[count++] = variable;
	given.variables[count] = NULL;
}

static void take_option(const struct known_option *option)
{
	if (option->value)
		*option->value = optarg;
	if (option->flag)
		*option->flag = true;
	if (!strcmp(option->name, "env"))
		add_variable(optarg);
	if (!strcmp(option->name, "version")) {
		puts("turret-oci version " PACKAGE_VERSION "\nspec: " OCI_VERSION);
		finish(0);
	}
}

static const struct known_option *option_of(int key, const char *command)
{
	for (const struct known_option *at = known; at < known + ARRAY_SIZE(known); at++) {
		if (key == FIRST_LONG_KEY + at - known ||
		    (key == at->letter && is_for(at, command)))
			return at;
	}
	return NULL;
}

/* `words[0]` is the program or the command. Returns the operands. */
static char **take_options(char **words, const char *command)
{
	struct option options[ARRAY_SIZE(known) + 2] = { { "help", no_argument, NULL, 'h' } };
	scoped_text struct text letters = { 0 };
	int count = 0, next = 1;

	/* What follows the first operand of these two is not theirs. */
	text_add_string(&letters, !*command || !strcmp(command, "exec") ? "+:h" : ":h");
	for (int i = 0; i < (int)ARRAY_SIZE(known); i++) {
		if (!is_for(&known[i], command))
			continue;
		options[next++] = (struct option){ known[i].name, known[i].argument, NULL,
						   FIRST_LONG_KEY + i };
		if (known[i].letter)
			text_printf(&letters, "%c%s", known[i].letter,
				    known[i].argument ? ":" : "");
	}
	while (words[count])
		count++;
	optind = 0;
	for (int key; (key = getopt_long(count, words, letters.bytes, options, NULL)) >= 0;) {
		if (key == 'h')
			print_help();
		if (key == ':')
			die("%s needs a value" SEE_HELP, shown(words[optind - 1]));
		if (!option_of(key, command))
			die("unknown option '%s'" SEE_HELP, shown(words[max(optind - 1, 1)]));
		take_option(option_of(key, command));
	}
	return words + optind;
}

static const struct command *command_named(const char *name)
{
	if (!name)
		die("a command is missing" SEE_HELP);
	for (const struct command *at = commands; at < commands + ARRAY_SIZE(commands); at++) {
		if (!strcmp(at->name, name))
			return at;
	}
	die("there is no command '%s'" SEE_HELP, shown(name));
}

static void take_operands(const struct command *command, char **operands)
{
	int count = 0;

	while (operands[count])
		count++;
	if (count < command->least)
		die("%s needs a container's id" SEE_HELP, command->name);
	if (command->most >= 0 && count > command->most)
		die("unexpected argument '%s'" SEE_HELP, shown(operands[command->most]));
	given.id = operands[0];
	given.operands = operands + !!count;
}

static const char *choose_root(void)
{
	const char *own = path_from_environment("XDG_RUNTIME_DIR");

	if (given.root)
		return given.root;
	return document_keep(path_join(own && access("/run", W_OK) ? own : "/run", "turret-oci"));
}

static void start_log(const char *command)
{
	const char *format = given.log_format ?: "text";

	log_start(given.log, !strcmp(format, "json"),
		  command && !strcmp(command, "exec") ? EXIT_EXEC_FAILED : EXIT_FAILURE);
	if (strcmp(format, "json") != 0 && strcmp(format, "text") != 0)
		die("--log-format takes text or json, not '%s'", shown(format));
}

int main(int argc, char **argv)
{
	relay_reserve_streams();
	signal(SIGCHLD, SIG_DFL);
	start_log(NULL);

	char **words = take_options(argv, "");

	start_log(words[0]);

	const struct command *command = command_named(words[0]);

	take_operands(command, take_options(words, command->name));
	if (given.preserve_fds && strcmp(given.preserve_fds, "0") != 0)
		die("--preserve-fds: no descriptor of the host's can be given to a container");
	given.root = choose_root();
	finish(command->run(&given));
}
