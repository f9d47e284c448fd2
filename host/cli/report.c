#include "host/cli/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

void notice(const char *format, ...)
{
	char *message;
	va_list args;

	va_start(args, format);
	if (vasprintf(&message, format, args) < 0)
		die("out of memory");
	va_end(args);
	fprintf(stderr, "turret: %s\n", message);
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
