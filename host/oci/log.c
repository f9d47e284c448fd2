#include "host/oci/log.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"

/* A report's first byte. */
enum kind { KIND_ERROR = 'E', KIND_WARNING = 'W', KIND_IGNORED = 'I', KIND_DONE = 'D' };

#define REPORT_MAX_BYTES (2 * KIB)

static const char *log_path;
static bool log_is_json;
static int exit_status, report_fd = -1;
static struct text ignored, warnings;

static char *format_entry(const char *level, const char *message)
{
	char now[32];
	struct tm parts;

	strftime(now, sizeof(now), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &parts));
	if (!log_is_json)
		return string_format("%s %s: %s", now, level, message);

	scoped_free char *visible = string_visible(message);
	json_auto_t *entry = json_pack("{ss so ss}", "level", level, "msg",
				       json_string(message) ?: json_string(visible), "time", now);

	return json_dumps(entry, JSON_COMPACT);
}

static bool write_entry(const char *level, const char *message)
{
	if (!log_path)
		return false;

	scoped_fd int fd = open(log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
	scoped_free char *entry = format_entry(level, message);

	return fd >= 0 && dprintf(fd, "%s\n", entry) > 0;
}

static bool report(enum kind kind, const char *message)
{
	scoped_free char *packet = string_format("%c%s", kind, message);

	return report_fd >= 0 &&
	       send(report_fd, packet, min(strlen(packet), REPORT_MAX_BYTES), MSG_NOSIGNAL) > 0;
}

static no_return void print_error(const char *message)
{
	scoped_free char *whole =
		string_format("%s%s%s", dying_context ?: "", dying_context ? ": " : "", message);

	if (!report(KIND_ERROR, whole)) {
		write_entry("error", whole);
		fprintf(stderr, "turret-oci: %s\n", whole);
	}
	_exit(exit_status);
}

void log_start(const char *path, bool as_json, int failure_status)
{
	log_path = path;
	log_is_json = as_json;
	exit_status = failure_status;
	dying_printer = print_error;
}

static void keep(enum kind kind, const char *message)
{
	if (report(kind, message))
		return;
	if (kind == KIND_IGNORED)
		text_printf(&ignored, "%s%s", ignored.length ? ", " : "not honoured: ", message);
	else
		text_printf(&warnings, "%s%s", warnings.length ? "; " : "", message);
}

static void keep_formatted(enum kind kind, const char *format, va_list args) printf_like(2, 0);

static void keep_formatted(enum kind kind, const char *format, va_list args)
{
	char message[REPORT_MAX_BYTES];

	vsnprintf(message, sizeof(message), format, args);
	keep(kind, message);
}

void not_honoured(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	keep_formatted(KIND_IGNORED, format, args);
	va_end(args);
}

void warn_of(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	keep_formatted(KIND_WARNING, format, args);
	va_end(args);
}

void log_flush(void)
{
	if (ignored.length)
		text_printf(&warnings, "%s%s", warnings.length ? "; " : "", ignored.bytes);
	if (warnings.length && !write_entry("warning", warnings.bytes))
		fprintf(stderr, "turret-oci: warning: %s\n", warnings.bytes);
	text_free(&ignored);
	text_free(&warnings);
}

void log_report_to(int fd)
{
	close_scoped(&report_fd);
	report_fd = fd;
	if (fd >= 0)
		before_dying = NULL;
	dying_printer = fd < 0 ? NULL : print_error;
}

bool log_await_go(void)
{
	char word;

	return TEMP_FAILURE_RETRY(read(report_fd, &word, 1)) == 1;
}

bool log_step_done(void)
{
	return report(KIND_DONE, "") && log_await_go();
}

void log_await_step(int fd, const char *silence)
{
	for (;;) {
		char packet[REPORT_MAX_BYTES + 1] = "";

		if (TEMP_FAILURE_RETRY(read(fd, packet, REPORT_MAX_BYTES)) <= 0)
			die("%s", silence);
		if (packet[0] == KIND_ERROR)
			die("%s", packet + 1);
		if (packet[0] == KIND_DONE)
			return;
		keep((enum kind)packet[0], packet + 1);
	}
}

void log_let_go_on(int fd)
{
	send(fd, "", 1, MSG_NOSIGNAL);
}
