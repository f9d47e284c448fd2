/* `turret ps`. The keeper's answer has a field "process=PID PARENT STATE KIND AGE" for each process,
 * and "ended=PID STATUS AGE" for each detached command that has ended. Ages are in nanoseconds.
 * Each is followed by its "arg" fields. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/commands.h"
#include "host/cli/control.h"
#include "host/cli/json.h"
#include "host/cli/summary.h"

static const struct command_spec command = {
	.name = "ps",
	.about =
		"Lists a running box's processes. A command's KIND is 'command' while somebody waits\n"
		"for it, or 'detached'; what those have started is a 'child'. The latest detached\n"
		"commands that have ended are listed too, with their status.",
	.options = (const struct option_spec[]){ OPTION_JSON, OPTION_BOX, OPTION_WORKSPACE, { 0 } },
};

struct row {
	long pid, parent, status; /* the last two may be -1 */
	const char *state;
	char kind[16];
	nanos age;
	struct text args;
};

struct rows {
	struct row *items;
	size_t count;
};

static const char *state_named(char letter)
{
	switch (letter) {
	case 'R':
		return "running";
	case 'T':
	case 't':
		return "stopped";
	case 'Z':
		return "zombie";
	default:
		return "sleeping";
	}
}

static struct row read_process(const char *field)
{
	struct row row = { .status = -1 };
	char *rest;

	row.pid = strtol(field, &rest, 10);
	row.parent = strtol(rest, &rest, 10);
	rest += strspn(rest, " ");
	row.state = state_named(*rest);
	rest += strcspn(rest, " ");
	rest += strspn(rest, " ");
	snprintf(row.kind, sizeof(row.kind), "%.*s", (int)strcspn(rest, " "), rest);
	row.age = strtoll(rest + strcspn(rest, " "), NULL, 10);
	return row;
}

static struct row read_ended(const char *field)
{
	struct row row = { .parent = -1, .state = "ended", .kind = "detached" };
	char *rest;

	row.pid = strtol(field, &rest, 10);
	row.status = strtol(rest, &rest, 10);
	row.age = strtoll(rest, NULL, 10);
	return row;
}

static void add_row(struct rows *rows, struct row row)
{
	rows->items = alloc_array(rows->items, rows->count + 1, sizeof(row));
	rows->items[rows->count++] = row;
}

static void read_rows(struct rows *rows, const struct text *body)
{
	for (const char *at = body->bytes; at < body->bytes + body->length; at += strlen(at) + 1) {
		const char *value = at + strcspn(at, "=") + 1;

		if (!strncmp(at, "process=", strlen("process=")))
			add_row(rows, read_process(value));
		else if (!strncmp(at, "ended=", strlen("ended=")))
			add_row(rows, read_ended(value));
		else if (!strncmp(at, "arg=", strlen("arg=")) && rows->count)
			text_add(&rows->items[rows->count - 1].args, value, strlen(value) + 1);
	}
}

static int by_pid(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return (left->pid > right->pid) - (left->pid < right->pid);
}

static void print_row(struct row *row)
{
	scoped_free char *age = format_age(row->age);
	scoped_free char *parent =
		row->parent < 0 ? string_copy("-") : string_format("%ld", row->parent);
	scoped_free char *state =
		row->status < 0 ? string_copy(row->state) : string_format("ended %ld", row->status);
	scoped_text struct text words = { 0 };

	for (size_t at = 0; at < row->args.length; at += strlen(row->args.bytes + at) + 1) {
		text_add_string(&words, " ");
		text_add_visible(&words, row->args.bytes + at, strlen(row->args.bytes + at));
	}
	printf("%7ld  %7s  %-9s  %-8s  %4s %s\n", row->pid, parent, state, row->kind, age,
	       text_string(&words));
}

static void print_json(const char *box_name, const struct rows *rows)
{
	scoped_text struct text out = { 0 };

	json_begin(&out);
	json_text(&out, "box", box_name);
	json_open(&out, "processes", '[');
	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		json_open(&out, NULL, '{');
		json_count(&out, "pid", row->pid);
		json_count(&out, "parent", row->parent);
		json_text(&out, "state", row->state);
		json_text(&out, "kind", row->kind);
		json_count(&out, "status", row->status);
		json_time(&out, "age", row->age);
		line_strings(&out, "args", row->args.bytes, row->args.length);
		json_close(&out, '}');
	}
	json_close(&out, ']');
	json_print(&out);
}

int command_ps(char **words)
{
	struct options parser = { .command = &command, .rest = words };
	scoped_packet struct session_packet answer = { .type = SESSION_PROCESSES };
	static struct rows rows;
	bool json = false;

	while (options_next(&parser))
		json = true;
	free(parser.operands);

	const char *name = control_box_name(&parser);

	close(control_ask(name, &answer));
	rows.items = alloc(struct row);
	if (answer.body.length)
		read_rows(&rows, &answer.body);
	qsort(rows.items, rows.count, sizeof(struct row), by_pid);
	if (json) {
		print_json(name, &rows);
		return 0;
	}
	printf("%7s  %7s  %-9s  %-8s  %4s  %s\n", "PID", "PARENT", "STATE", "KIND", "AGE",
	       "COMMAND");
	for (size_t i = 0; i < rows.count; i++)
		print_row(&rows.items[i]);
	return 0;
}
