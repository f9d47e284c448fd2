#include "host/network/hints.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/run/diagnostics.h"
#include "host/terminal/relay.h"

#define HINTS_MAX      40
#define HINT_MAX_BYTES KIB

static char *seen[HINTS_MAX];
static size_t count;

void hints_forget(void)
{
	for (count = min(count, ARRAY_SIZE(seen)); count;)
		free(seen[--count]);
}

static void show_once(const char *line, size_t length)
{
	static const char enough[] = "turret: further messages about the network are not shown\n";

	for (size_t i = 0; i < min(count, ARRAY_SIZE(seen)); i++) {
		if (!strncmp(seen[i], line, length))
			return;
	}
	if (count < HINTS_MAX) {
		seen[count++] = string_format("%.*s", (int)length, line);
		relay_print(line, length);
	} else if (count++ == HINTS_MAX) {
		relay_print(enough, strlen(enough));
	}
}

void hint(const char *format, ...)
{
	scoped_text struct text line = { 0 };
	char message[HINT_MAX_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_add_string(&line, "turret: ");
	text_add_visible(&line, message, strlen(message));
	text_add_string(&line, "\n");
	show_once(line.bytes, line.length);
}

const char *hint_option = "--allow";

void hint_refusal(const struct target *target, enum verdict verdict)
{
	struct target_text what = target_format(target);

	if (verdict == VERDICT_DENIED)
		hint("refused %s: --deny covers it", what.text);
	else if (verdict == VERDICT_NOT_PUBLIC)
		hint("refused %s: the address is %s; %s %s would open it", what.text,
		     address_kind(&target->address), hint_option, what.text);
	else if (target->port)
		hint("refused %s; %s %s would open it", what.text, hint_option, what.text);
	else
		hint("refused %s; %s %s would open it (add :PORT for other than 80 and 443)",
		     what.text, hint_option, what.text);
}

void hint_from_gateway(const char *bytes, size_t length)
{
	static struct text pending;
	scoped_text struct text lines = { 0 };

	text_add(&pending, bytes, length);
	diagnostics_convert(&pending, !length, &lines);
	for (const char *line = text_string(&lines), *end; (end = strchr(line, '\n'));
	     line = end + 1)
		show_once(line, end + 1 - line);
}
