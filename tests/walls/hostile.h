/* tests/walls/hostile.h - test-hostile, a guest that does not keep to the stub's rules.
 * Each part takes the words after its name and returns the exit status. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* With which a part ends if it saw nothing wrong; any crash or mistake gives another. */
#define HOSTILE_DONE 42

int sweep_numbers(char **words);
int sweep_arguments(char **words);
int scribble(char **words);
int race(char **words);
int hide_child(char **words);

#define JUMP_BYTES 12

/* Overwrites the stub's code in this process. */
void stub_write(uint64_t address, const void *bytes, size_t length);
/* Makes the stub's function at `address` a jump to `target`. */
void stub_divert(uint64_t address, const void *target);
