#include "host/cli/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

void (*notice_printer)(const char *line, size_t length);

void notice(const char *format, ...)
{
	char *message;
	va_list args;

	va_start(args, format);
	if (vasprintf(&message, format, args) < 0)
		die("out of memory");
	va_end(args);

	scoped_free char *line = string_format("turret: %s\n", message);

	if (notice_printer)
		notice_printer(line, strlen(line));
	else
		fputs(line, stderr);
	free(message);
}

const char *shown(const char *string)
{
	static char *recent[8];
	static size_t turn;
	char **slot = &recent[turn++ % ARRAY_SIZE(recent)];
	int saved_errno = errno;

	free(*slot);
	*slot = string_visible(string);
	errno = saved_errno;
	return *slot;
}
