/* sentry/trace.c - `run --strace`: a line for each call, with the box's own thread ids.
 * Arguments are shown as they were when the call began. Host syscalls: write. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "sentry/run.h"

#define BYTES_SHOWN   48
#define STRINGS_SHOWN 32

static void add_quoted(struct text *line, const char *bytes, size_t length, bool cut)
{
	text_add_string(line, "\"");
	text_add_visible(line, bytes, length);
	text_add_string(line, cut ? "\"..." : "\"");
}

static void add_address(struct text *line, uint64_t address)
{
	text_printf(line, "%#lx", address);
}

static void add_string(struct task *t, struct text *line, uint64_t address)
{
	char string[256];
	long length = copy_string_from_guest(t, string, guest_addr_of(address), sizeof(string));

	if (length == -EFAULT)
		add_address(line, address);
	else
		add_quoted(line, string, length < 0 ? sizeof(string) : (size_t)length, length < 0);
}

static void add_bytes(struct task *t, struct text *line, uint64_t address, size_t length)
{
	char bytes[BYTES_SHOWN];
	size_t shown = min(length, sizeof(bytes));

	if (copy_from_guest(t, bytes, guest_addr_of(address), shown))
		add_address(line, address);
	else
		add_quoted(line, bytes, shown, shown < length);
}

static void add_strings(struct task *t, struct text *line, uint64_t address)
{
	uint64_t strings[STRINGS_SHOWN];
	size_t count = copy_some_from_guest(t, strings, guest_addr_of(address), sizeof(strings)) /
		       sizeof(strings[0]);
	size_t i = 0;

	text_add_string(line, "[");
	for (; i < count && strings[i]; i++) {
		text_add_string(line, i ? ", " : "");
		add_string(t, line, strings[i]);
	}
	text_add_string(line, i == STRINGS_SHOWN ? ", ...]" : "]");
}

static void add_argument(struct task *t, struct text *line, char kind, size_t index)
{
	const uint64_t *raw = t->call.args.raw;
	uint64_t value = raw[index];

	if (kind == 'f' && (int)value == AT_FDCWD)
		text_add_string(line, "AT_FDCWD");
	else if (kind == 'd' || kind == 'f')
		text_printf(line, "%d", (int)value);
	else if (kind == 'l')
		text_printf(line, "%ld", (long)value);
	else if (kind == 'u')
		text_printf(line, "%lu", value);
	else if (kind == 'o')
		text_printf(line, "%#o", (unsigned)value);
	else if (kind == 's')
		add_string(t, line, value);
	else if (kind == 'b' && index + 1 < ARRAY_SIZE(t->call.args.raw))
		add_bytes(t, line, value, raw[index + 1]);
	else if (kind == 'v')
		add_strings(t, line, value);
	else
		add_address(line, value);
}

void trace_call_start(struct task *t, const struct syscall_entry *entry)
{
	const char *format = entry->format ? entry->format : "xxx";
	struct text *line = &t->call.trace;

	line->length = 0;
	t->call.traced_wait = false;
	if (entry->name)
		text_printf(line, "%s(", entry->name);
	else
		text_printf(line, "syscall_%ld(", t->call.number);
	for (size_t i = 0; format[i]; i++) {
		text_add_string(line, i ? ", " : "");
		add_argument(t, line, format[i], i);
	}
	text_add_string(line, ")");
}

static void print_line(const struct task *t, const char *start, const char *end)
{
	scoped_free char *line = string_format("[%d] %s%s\n", t->tid, start, end);
	ssize_t written = write(STDERR_FILENO, line, strlen(line));

	(void)written; /* with the host side gone, nobody reads it */
}

void trace_call_parked(struct task *t)
{
	if (!t->call.traced_wait)
		print_line(t, text_string(&t->call.trace), " ...");
	t->call.traced_wait = true;
}

void trace_call_end(struct task *t, long result)
{
	const char *error =
		result < 0 && result > -ERESTARTSYS ? strerrorname_np((int)-result) : NULL;
	char end[64];

	if (t->dying || (result <= -ERESTARTSYS && result >= -EPARKED))
		snprintf(end, sizeof(end), " = ?");
	else if (error)
		snprintf(end, sizeof(end), " = -1 %s", error);
	else
		snprintf(end, sizeof(end), result > INT_MAX ? " = %#lx" : " = %ld", result);
	if (t->call.trace.length)
		print_line(t, t->call.trace.bytes, end);
}

void trace_signal(const struct task *t, int signal)
{
	const char *name = sigabbrev_np(signal);
	scoped_free char *line =
		name ? string_format("SIG%s", name) : string_format("signal %d", signal);

	print_line(t, "--- ", line);
}
