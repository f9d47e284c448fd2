/* host/review/gitignore.h - whether git would ignore a folder. This decides how a change is reported
 * and never whether it is applied, so the box's own ignore files count. */
#pragma once

#include "host/review/changes.h"

/* Also true if the folder's own .gitignore ignores all in it, as a virtual environment's may. */
bool gitignore_covers(struct changes *changes, const struct change *folder);
