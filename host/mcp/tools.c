#include "host/mcp/tools.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/mcp/holder.h"
#include "host/mcp/jobs.h"
#include "host/mcp/output.h"
#include "host/mcp/server.h"
#include "host/mcp/wire.h"

#define WORD_MAX_BYTES (100 * KIB)
#define SECONDS_MAX    1e9

static const struct tool *const tools[] = {
	&run_tool,	 &job_output_tool, &job_stop_tool, &read_file_tool, &write_file_tool,
	&edit_file_tool, &list_files_tool, &diff_tool,	   &snapshot_tool,  &roll_back_tool,
};

static const struct {
	const char *name, *rule;
} types[] = {
	[ARGUMENT_WORD] = { "string", "a string of 1 to 102400 bytes, without NUL" },
	[ARGUMENT_TEXT] = { "string", "a string" },
	[ARGUMENT_COUNT] = { "integer", "an integer, 0 or more" },
	[ARGUMENT_SECONDS] = { "number", "a number of seconds, 0 or more" },
	[ARGUMENT_FLAG] = { "boolean", "true or false" },
};

#define for_each_argument(at, tool) \
	for (const struct argument *at = (tool)->arguments; at->name; at++)

/* Describing */

static json_t *schema_of(const struct tool *tool)
{
	json_t *properties = json_object(), *required = json_array();

	for_each_argument(at, tool) {
		json_t *property = json_pack("{ss ss}", "type", types[at->type].name, "description",
					     at->about);

		if (at->type == ARGUMENT_COUNT || at->type == ARGUMENT_SECONDS)
			json_object_set_new(property, "minimum", json_integer(0));
		json_object_set_new(properties, at->name, property);
		if (at->required)
			json_array_append_new(required, json_string(at->name));
	}
	return json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
			 required, "additionalProperties", false);
}

json_t *tools_describe(void)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		json_array_append_new(list, json_pack("{ss ss so s{sb}}", "name", tools[i]->name,
						      "description", tools[i]->about, "inputSchema",
						      schema_of(tools[i]), "annotations",
						      "readOnlyHint", tools[i]->read_only));
	return json_pack("{so}", "tools", list);
}

/* Calling */

static bool is_word(const json_t *value)
{
	const size_t length = json_string_length(value);

	return length && length <= WORD_MAX_BYTES && strlen(json_string_value(value)) == length;
}

static bool fits(const json_t *value, enum argument_type type)
{
	switch (type) {
	case ARGUMENT_WORD:
		return is_word(value);
	case ARGUMENT_TEXT:
		return json_is_string(value);
	case ARGUMENT_COUNT:
		return json_is_integer(value) && json_integer_value(value) >= 0;
	case ARGUMENT_SECONDS:
		return json_is_number(value) && json_number_value(value) >= 0;
	default:
		return json_is_boolean(value);
	}
}

static bool takes(const struct tool *tool, const char *name)
{
	for_each_argument(at, tool) {
		if (!strcmp(at->name, name))
			return true;
	}
	return false;
}

/* Models often send null for what they leave out. */
static bool check_arguments(const struct tool *tool, const struct call *call)
{
	const char *name;
	const json_t *value;

	json_object_foreach((json_t *)call->arguments, name, value) {
		if (!takes(tool, name)) {
			call_fail(call, "%s has no argument '%.100s'", tool->name, name);
			return false;
		}
	}
	for_each_argument(at, tool) {
		value = json_object_get(call->arguments, at->name);
		if (value && !json_is_null(value) ? !fits(value, at->type) : at->required) {
			call_fail(call, "'%s' must be %s", at->name, types[at->type].rule);
			return false;
		}
	}
	return true;
}

void tools_call(json_t *id, const json_t *params)
{
	const json_t *name = json_object_get(params, "name");
	const struct call call = { id, json_object_get(params, "arguments") };

	if (!is_word(name) || (call.arguments && !json_is_object(call.arguments))) {
		wire_refuse(id, RPC_INVALID_PARAMS,
			    "a call has a \"name\", and an object of \"arguments\"");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		if (strcmp(tools[i]->name, json_string_value(name)) != 0)
			continue;
		if (check_arguments(tools[i], &call))
			tools[i]->run(&call);
		return;
	}
	wire_refuse(id, RPC_INVALID_PARAMS, "there is no tool '%.100s'; tools/list names them",
		    json_string_value(name));
}

const char *call_string(const struct call *call, const char *name)
{
	return json_string_value(json_object_get(call->arguments, name));
}

size_t call_length(const struct call *call, const char *name)
{
	return json_string_length(json_object_get(call->arguments, name));
}

int64_t call_count(const struct call *call, const char *name)
{
	return json_integer_value(json_object_get(call->arguments, name));
}

uint64_t call_milliseconds(const struct call *call, const char *name)
{
	const double seconds = json_number_value(json_object_get(call->arguments, name));

	return seconds > 0 ? max((uint64_t)(min(seconds, SECONDS_MAX) * 1000), 1UL) : 0;
}

bool call_flag(const struct call *call, const char *name)
{
	return json_is_true(json_object_get(call->arguments, name));
}

int call_connect(const struct call *call)
{
	int session = holder_connect();

	if (session >= 0)
		return session;
	jobs_end_all();
	session = holder_start() ? holder_connect() : -1;
	if (session < 0)
		call_fail(
			call,
			"box %s has ended and cannot be started again, perhaps as another command "
			"is using it; the user finds the cause in this server's log",
			mcp.box_name);
	return session;
}

/* Answering */

static json_t *text_item(json_t *text)
{
	return json_pack("{ss so}", "type", "text", "text", text);
}

void call_answer(const struct call *call, json_t *text, json_t *facts)
{
	wire_answer(call->id, json_pack("{s[o] so*}", "content", text_item(text),
					"structuredContent", facts));
}

void call_answer_page(const struct call *call, json_t *text, int64_t end, int64_t size)
{
	json_t *content = json_pack("[o]", text_item(text));

	if (end < size)
		json_array_append_new(content, text_item(json_sprintf(
						       "[There are %" PRId64 " bytes in all. For "
						       "more, call again with offset %" PRId64 ".]",
						       size, end)));
	wire_answer(call->id, json_pack("{so}", "content", content));
}

static printf_like(3, 0) void tell(const struct call *call, bool failed, const char *format,
				   va_list args)
{
	char message[2048];

	vsnprintf(message, sizeof(message), format, args);
	wire_answer(call->id, json_pack("{s[o] sb}", "content",
					text_item(output_as_json(message, strlen(message))),
					"isError", failed));
}

void call_say(const struct call *call, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell(call, false, format, args);
	va_end(args);
}

void call_fail(const struct call *call, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell(call, true, format, args);
	va_end(args);
}
