/* host/review/output.h - standard output for a diff: on a terminal, paged, coloured and harmless. */
#pragma once

#include "base/text.h"

enum colour { PLAIN, BOLD, RED, GREEN, YELLOW, CYAN };

/* From now on nothing goes out before output_close(), so no write waits for a reader. */
void output_hold_back(void);
/* Starts the pager, if there is to be one. */
void output_open(void);
/* Waits for the pager. Ends the program if something could not be written. */
void output_close(void);

/* The text must be safe to print. */
void output_printf(enum colour colour, const char *format, ...) printf_like(2, 3);
/* One file's patch: exact for a pipe, and with control characters escaped for a terminal. */
void output_patch(const struct text *patch);
