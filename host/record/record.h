/* host/record/record.h - the record of the run in hand; see docs/record.md. */
#pragma once

#include "base/boot.h"
#include "host/box/box.h"
#include "host/record/writer.h"

/* Either may come before all else. With the first, lines also go to the file at `path`. After the
 * second, the rest of this does nothing. */
void record_keep_in(const char *path);
void record_switch_off(void);

/* Before the sentry starts: makes its ring. */
void record_prepare(const struct box *box, struct boot *boot);
/* After it has: opens the file, while the sentry is busy with its own start. */
void record_start(const struct box *box, struct boot *boot);

/* For poll: when record_tick() is next due, or -1. */
int record_timeout(void);
/* Each is false if the sentry's events are malformed. record_drain() is for MESSAGE_TRAIL. */
must_check bool record_tick(void);
must_check bool record_drain(void);
/* Takes and writes all that there is. */
void record_flush(void);

/* A line of the host side's own, as by writer_begin(). If it gives one, record_end() must follow. */
struct text *record_begin(enum share share, const char *event);
void record_end(void);
/* A command joins the run, and brings some room for its events. */
void record_grant(void);

/* Once the sentry is gone. `status` is Turret's; `failure` says why the command has none, or is NULL. */
void record_finish(int status, const char *failure);
