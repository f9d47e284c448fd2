/* host/mcp/tools.h - the tools: what they take, and how they answer.
 * One table gives both the schema that a client is shown and the check of what it sends. */
#pragma once

#include <jansson.h>

#include "base/text.h"

enum argument_type {
	ARGUMENT_WORD,	  /* a string that is not empty, has no NUL, and fits a command line */
	ARGUMENT_TEXT,	  /* any string */
	ARGUMENT_COUNT,	  /* an integer, not negative */
	ARGUMENT_SECONDS, /* a number, not negative */
	ARGUMENT_FLAG,
};

struct argument {
	const char *name;
	enum argument_type type;
	bool required;
	const char *about;
};

struct call {
	json_t *id;
	const json_t *arguments; /* checked */
};

#define ARGUMENTS_MAX 5

struct tool {
	const char *name, *about;
	/* Answers the call, now or later, by one of the functions below. */
	void (*run)(const struct call *call);
	bool read_only;
	struct argument arguments[ARGUMENTS_MAX + 1];
};

extern const struct tool run_tool, job_output_tool, job_stop_tool;
extern const struct tool read_file_tool, write_file_tool, edit_file_tool, list_files_tool;
extern const struct tool diff_tool, snapshot_tool, roll_back_tool;

json_t *tools_describe(void);
void tools_call(json_t *id, const json_t *params);

/* For an argument that is left out, these give NULL, 0 or false. */
const char *call_string(const struct call *call, const char *name);
size_t call_length(const struct call *call, const char *name);
int64_t call_count(const struct call *call, const char *name);
uint64_t call_milliseconds(const struct call *call, const char *name);
bool call_flag(const struct call *call, const char *name);

/* A connection to the box, which is started again if it has ended. Else -1, and the call has failed. */
int call_connect(const struct call *call);

/* Takes `text` and `facts` over. The second is an object for programs to read, or NULL. */
void call_answer(const struct call *call, json_t *text, json_t *facts);
void call_say(const struct call *call, const char *format, ...) printf_like(2, 3);
void call_fail(const struct call *call, const char *format, ...) printf_like(2, 3);

/* The most bytes of a file or a diff in one answer. */
#define PAGE_MAX_BYTES (64 * KIB)

/* clang-format off */
#define ARGUMENT_OFFSET { "offset", ARGUMENT_COUNT, false, "The first byte to give. Default: 0." }
/* clang-format on */

/* Answers with a part of `size` bytes, which ends at `end`, and says how to get the rest. */
void call_answer_page(const struct call *call, json_t *text, int64_t end, int64_t size);
