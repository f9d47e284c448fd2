#include "host/cli/options.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"

void usage_error(const struct command_spec *command, const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	die("%s; see 'turret %s --help'", message, command->name);
}

static no_return void print_help(const struct command_spec *command)
{
	printf("Usage: turret %s [OPTION...]%s%s\n\n%s\n\nOptions:\n", command->name,
	       command->operands ? " " : "", command->operands ?: "", command->about);
	for (const struct option_spec *option = command->options; option->name; option++) {
		scoped_free char *form =
			string_format("--%s %s", option->name, option->value ?: "");

		if (strlen(form) > 22)
			printf("  %s\n  %-22s %s\n", form, "", option->help);
		else
			printf("  %-22s %s\n", form, option->help);
	}
	printf("  %-22s %s\n", "-h, --help", "show this help");
	if (fflush(stdout))
		die("cannot write to standard output: %m");
	exit(0);
}

static void add_operand(struct options *parser, char *word)
{
	if (!parser->command->operands)
		usage_error(parser->command, "unexpected argument '%s'", shown(word));
	parser->operands[parser->operand_count++] = word;
}

static const struct option_spec *find_option(const struct command_spec *command, const char *word)
{
	if (!strcmp(word, "-h") || !strcmp(word, "--help"))
		print_help(command);
	if (word[1] == '-') {
		size_t length = strcspn(word + 2, "=");

		for (const struct option_spec *option = command->options; option->name; option++) {
			if (strlen(option->name) == length &&
			    !memcmp(option->name, word + 2, length))
				return option;
		}
	}
	usage_error(command, "unknown option '%s'", shown(word));
}

static int parse_option(struct options *parser, const char *word)
{
	const struct option_spec *option = find_option(parser->command, word);
	const char *equals = strchr(word, '=');

	if (equals && !option->value)
		usage_error(parser->command, "--%s takes no value", option->name);
	if (equals)
		parser->value = equals + 1;
	else if (!option->value)
		parser->value = NULL;
	else if (*parser->rest && strcmp(*parser->rest, "--") != 0)
		parser->value = *parser->rest++;
	else
		usage_error(parser->command, "--%s needs a value: %s", option->name, option->value);
	return option->key;
}

int options_next(struct options *parser)
{
	if (!parser->operands) {
		size_t words = 0;

		while (parser->rest[words])
			words++;
		parser->operands = alloc_zeroed((words + 1) * sizeof(char *));
	}

	while (*parser->rest) {
		char *word = *parser->rest++;

		if (!strcmp(word, "--"))
			break;
		if (word[0] != '-' || !word[1]) {
			add_operand(parser, word);
			if (parser->command->operands_end_options)
				break;
			continue;
		}

		int key = parse_option(parser, word);

		if (key == KEY_BOX)
			parser->box.name = parser->value;
		else if (key == KEY_WORKSPACE)
			parser->box.workspace = parser->value;
		else
			return key;
	}
	while (*parser->rest)
		add_operand(parser, *parser->rest++);
	return 0;
}
