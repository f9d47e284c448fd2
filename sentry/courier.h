/* sentry/courier.h - the program with which the host side reads and writes a box's files. */
#pragma once

#include "base/message.h"
#include "fs/file.h"

/* Fetches a copy that is in no folder. Returns 0 or a negative errno. */
must_check int courier_open(struct task *t, struct file **file);
