/* host/cli/report.h - Turret's own lines on standard error. For failure there is die(). */
#pragma once

#include "base/util.h"

/* Prints "turret: MESSAGE\n" in one write. */
void notice(const char *format, ...) printf_like(1, 2);

/* If set, notice() hands its line to this instead. */
extern void (*notice_printer)(const char *line, size_t length);

/* `string` made harmless for a message, as by string_visible(). The result lasts for the next
 * seven calls. Keeps errno. */
const char *shown(const char *string);
