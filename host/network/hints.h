/* host/network/hints.h - the lines that tell the user what was refused, and what would open it.
 * A guest chooses much of their text, so each is made harmless and shown once, up to a limit. */
#pragma once

#include "host/network/network.h"

/* Shows "turret: MESSAGE". */
void hint(const char *format, ...) printf_like(1, 2);
/* A port of 0 stands for a refused name. */
void hint_refusal(const struct target *target, enum verdict verdict);
/* Takes what the gateway has written to its standard error. */
void hint_from_gateway(const char *bytes, size_t length);
/* The option that the lines offer; "--allow" at first. */
extern const char *hint_option;
/* For a new command, whose user has seen none. */
void hints_forget(void);
