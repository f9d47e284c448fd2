/* tests/fuzz/descriptors.h - open files of every kind, so that one byte of input can name any. */
#pragma once

#include "tests/fuzz/platform.h"

/* Has `context` open a pair of some kind, unless this input has already. Gives one of the two. */
long descriptor_of_kind(struct context *context, uint8_t choice);
void descriptors_forget(void);
/* The place of a socket address in guest memory. */
uint64_t sample_address(uint8_t choice);
