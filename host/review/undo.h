/* host/review/undo.h - what an apply keeps so that `turret undo` can take it back. */
#pragma once

#include "host/review/changes.h"

/* Saves what writing `changes` will overwrite, or ends the program. After an apply that did not
 * reach undo_seal(), it adds to what that one saved. */
void undo_prepare(struct changes *changes);
void undo_seal(const struct box *box);
