/* host/mcp/files.c - the tools read_file, write_file, edit_file and list_files.
 * The courier does their work inside the box, so no path of an agent's reaches the host. */
#include "host/copy/files.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/copy/errand.h"
#include "host/mcp/output.h"
#include "host/mcp/server.h"
#include "host/mcp/tools.h"
#include "host/review/beneath.h"
#include "host/review/words.h"

#define EDITED_MAX_BYTES (16 * MIB)
#define LISTED_MAX	 1000

/* clang-format off */
#define ARGUMENT_PATH { "path", ARGUMENT_WORD, true, "Absolute, from ~, or from the workspace." }
/* clang-format on */

static char *path_of(const struct call *call)
{
	return errand_path(mcp.workspace, call_string(call, "path") ?: ".");
}

/* Takes what a function of host/copy/files.h has returned. */
static bool succeeded(const struct call *call, char *failure)
{
	if (!failure)
		return true;
	call_fail(call, "%s", failure);
	free(failure);
	return false;
}

/* If these two return false, the call has failed. */
static bool load(const struct call *call, off_t offset, size_t limit, struct text *bytes,
		 off_t *size)
{
	scoped_free char *path = path_of(call);
	const int session = call_connect(call);

	return session >= 0 &&
	       succeeded(call, box_file_read(session, path, offset, limit, bytes, size));
}

static bool save(const struct call *call, const char *bytes, size_t length)
{
	scoped_free char *path = path_of(call);
	const int session = call_connect(call);

	return session >= 0 && succeeded(call, box_file_write(session, path, bytes, length));
}

static void read_file(const struct call *call)
{
	const off_t offset = call_count(call, "offset");
	const size_t limit = min((size_t)call_count(call, "length") ?: SIZE_MAX, PAGE_MAX_BYTES);
	scoped_text struct text bytes = { 0 };
	off_t size;

	if (!load(call, offset, limit, &bytes, &size))
		return;
	if (offset > size) {
		call_fail(call, "the file has only %jd bytes", (intmax_t)size);
		return;
	}
	if (text_is_binary(&bytes)) {
		call_fail(call, "that is a binary file of %jd bytes; run od or base64 on it",
			  (intmax_t)size);
		return;
	}
	if (offset + (off_t)bytes.length < size)
		bytes.length =
			output_whole_characters(text_string(&bytes), bytes.length) ?: bytes.length;
	call_answer_page(call, output_as_json(text_string(&bytes), bytes.length),
			 offset + (off_t)bytes.length, size);
}

const struct tool read_file_tool = {
	.name = "read_file",
	.about = "Reads a text file of the box, 64 KiB at a time. Control characters and bytes that "
		 "are not UTF-8 are shown as \\xNN.",
	.run = read_file,
	.read_only = true,
	.arguments = {
		ARGUMENT_PATH,
		ARGUMENT_OFFSET,
		{ "length", ARGUMENT_COUNT, false, "The most bytes to give." },
	},
};

static void write_file(const struct call *call)
{
	const size_t length = call_length(call, "content");

	if (save(call, call_string(call, "content"), length))
		call_say(call, "wrote %zu byte%s", length, plural(length));
}

const struct tool write_file_tool = {
	.name = "write_file",
	.about = "Makes or replaces a file in the box, with any folders that lead to it.",
	.run = write_file,
	.arguments = { ARGUMENT_PATH, { "content", ARGUMENT_TEXT, true, "All of the file." } },
};

/* Returns how many places there are. It stops adding once `after` is too long. */
static size_t replace_all(const struct call *call, const struct text *before, struct text *after)
{
	const char *old = call_string(call, "old_text"), *at = text_string(before);
	const char *end = at + before->length;
	const size_t old_length = call_length(call, "old_text");
	size_t count = 0;

	for (const char *found; (found = memmem(at, end - at, old, old_length)); count++) {
		if (after->length <= EDITED_MAX_BYTES) {
			text_add(after, at, found - at);
			text_add(after, call_string(call, "new_text"),
				 call_length(call, "new_text"));
		}
		at = found + old_length;
	}
	text_add(after, at, end - at);
	return count;
}

static void edit_file(const struct call *call)
{
	scoped_text struct text before = { 0 }, after = { 0 };
	off_t size;

	if (!load(call, 0, EDITED_MAX_BYTES, &before, &size))
		return;

	const size_t count = replace_all(call, &before, &after);

	if (size > (off_t)before.length || after.length > EDITED_MAX_BYTES)
		call_fail(call, "the file is, or would be, over 16 MiB; run a command to edit it");
	else if (!count)
		call_fail(call,
			  "old_text is not in the file; it must match exactly, spaces included");
	else if (count > 1 && !call_flag(call, "all"))
		call_fail(call, "old_text is in the file %zu times; give more of it, or set all",
			  count);
	else if (save(call, text_string(&after), after.length))
		call_say(call, "replaced %zu place%s", count, plural(count));
}

const struct tool edit_file_tool = {
	.name = "edit_file",
	.about = "Replaces an exact piece of text in a file of the box.",
	.run = edit_file,
	.arguments = {
		ARGUMENT_PATH,
		{ "old_text", ARGUMENT_WORD, true, "It must be there once, unless all is set." },
		{ "new_text", ARGUMENT_TEXT, true, "What takes its place." },
		{ "all", ARGUMENT_FLAG, false, "Replace it wherever it is." },
	},
};

static bool add_line(const struct parcel_reader *name, void *lines)
{
	scoped_text struct text line = { 0 };

	text_add_visible(&line, name->bytes, strlen(name->bytes));
	if (name->item.kind == PARCEL_FOLDER) {
		text_add_string(&line, "/");
	} else if (name->item.kind == PARCEL_LINK) {
		text_add_string(&line, " -> ");
		text_add_visible(&line, parcel_target(name),
				 min(strlen(parcel_target(name)), (size_t)NAME_MAX));
	} else if (name->item.kind == PARCEL_FILE) {
		text_printf(&line, "\t%jd", (intmax_t)name->item.number);
	}
	names_add(lines, line.bytes);
	return ((struct names *)lines)->count <= LISTED_MAX;
}

static void list_files(const struct call *call)
{
	scoped_free char *path = path_of(call);
	scoped(names_free) struct names lines = { 0 };
	scoped_text struct text text = { 0 };
	const int session = call_connect(call);

	if (session < 0 || !succeeded(call, box_file_list(session, path, add_line, &lines)))
		return;
	names_sort(&lines);
	for (size_t i = 0; i < min(lines.count, (size_t)LISTED_MAX); i++)
		text_printf(&text, "%s\n", lines.names[i]);
	if (lines.count > LISTED_MAX)
		text_printf(&text, "[There are more than these %d; run find to choose.]",
			    LISTED_MAX);
	call_answer(call, json_string(text.bytes ?: "[The folder is empty.]"), NULL);
}

const struct tool list_files_tool = {
	.name = "list_files",
	.about = "Lists a folder of the box, a name a line. A folder ends with /, a link has its target, "
		 "and a file has a tab and its size in bytes.",
	.run = list_files,
	.read_only = true,
	.arguments = {
		{ "path", ARGUMENT_WORD, false,
		  "Absolute, from ~, or from the workspace, which is the default." },
	},
};
