/* host/oci/log.h - errors and warnings, where an engine looks for them.
 * An error is a die(). Warnings wait until the command has succeeded, since Podman takes the whole
 * log of a failed one for a single JSON document. */
#pragma once

#include "base/util.h"

/* From now on die() ends with `failure_status`. `path` may be NULL. */
void log_start(const char *path, bool as_json, int failure_status);

/* A setting that has no effect. */
void not_honoured(const char *format, ...) printf_like(1, 2);
/* Any other warning. */
void warn_of(const char *format, ...) printf_like(1, 2);
void log_flush(void);

/* A forked part of a command reports to it over a SOCK_SEQPACKET pair. */

/* In the child: sends errors and warnings there, and leaves clearing up to the parent. With -1,
 * errors are printed as in any box. */
void log_report_to(int fd);
/* In the child: waits for log_let_go_on(), and is false if the parent has gone. */
must_check bool log_await_go(void);
/* The same, after saying that a step is done. */
must_check bool log_step_done(void);
/* In the parent: waits for that. Dies with the child's error, or with `silence` if it gives none. */
void log_await_step(int fd, const char *silence);
void log_let_go_on(int fd);
