/* tests/walls/witness.h - how a test sees that a call got past Turret's filters.
 * `test-hostile witness turret ...` puts one more filter around all of Turret. It gives WITNESSED
 * for a call that bears the tag, and for any call in another ABI. Linux ranks that below a trap and
 * below a newer filter's error, so it shows only if the call would have reached the host. The call
 * itself is never made. */
#pragma once

#include <stdint.h>

#define WITNESSED 777

/* In the upper half of the fourth argument, which no call of Turret's own fills like this. */
#define WITNESS_TAG	 0x7e577e57U
#define TAGGED(argument) ((uint64_t)WITNESS_TAG << 32 | (uint32_t)(argument))

#define CALL_NUMBERS 1024
#define X32_BIT	     0x40000000

/* Linux runs these two without asking any filter. */
enum { NUMBER_URETPROBE = 335, NUMBER_UPROBE = 336 };
