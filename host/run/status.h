/* host/run/status.h - from a sentry's word on a command to the status that Turret exits with. */
#pragma once

#include "base/message.h"
#include "base/text.h"

#define EXIT_SIGNAL_BASE 128

int status_of_exit(int wait_status);
/* Takes a MESSAGE_EXEC_FAILED, and adds whole lines that say why. They are safe to show. */
int status_of_failure(const struct message *message, const char *program, const char *folder,
		      struct text *lines);
