/* host/oci/hooks.h - the host's programs that an engine wants run along the way. */
#pragma once

#include "host/oci/document.h"

/* Checks them, and gives a new object that is fit to be kept in the state. */
json_t *hooks_read(struct place config);
bool hooks_exist(const json_t *hooks, const char *stage);
/* Runs those of `stage` in turn, each with `state` as its input. A failure ends the program if it
 * is `fatal`, and is otherwise warned of. */
void hooks_run(const json_t *hooks, const char *stage, const json_t *state, bool fatal);

json_t *hook_names(void);
