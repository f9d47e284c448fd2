/* host/review/flags.h - changes that are applied, but that a reader should look at first. */
#pragma once

#include "host/review/notes.h"

/* Adds a note for each such change in a judged tree, unless it stays in the box. */
void flags_collect(struct notes *notes, struct changes *changes);
