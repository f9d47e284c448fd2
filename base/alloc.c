#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void (*before_dying)(void);
void (*dying_printer)(const char *message);
const char *dying_context;

void die(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (before_dying)
		take(before_dying)();
	if (dying_printer)
		take(dying_printer)(message);
	else
		fprintf(stderr, "turret: %s%s%s\n", dying_context ?: "", dying_context ? ": " : "",
			message);
	_exit(EXIT_TURRET);
}

static void *checked(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

void *alloc_zeroed(size_t size)
{
	return checked(calloc(1, size ? size : 1));
}

void *alloc_bytes(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *alloc_copy(const void *source, size_t size)
{
	void *copy = alloc_bytes(size);

	return size ? memcpy(copy, source, size) : copy;
}

void *alloc_array(void *old, size_t count, size_t element_size)
{
	return checked(reallocarray(old, count ? count : 1, element_size));
}

char *string_copy(const char *source)
{
	return checked(strdup(source));
}

char *string_format(const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}
