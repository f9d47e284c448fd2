/* host/image/place.h - making a finished tree into files. */
#pragma once

#include "base/text.h"
#include "host/image/tree.h"

/* Makes the folder "root" in `image_fd`, and adds to `owners` what its files cannot say. Devices
 * are left out. Failure ends the program. */
void place_tree(const struct tree *tree, int image_fd, struct text *owners);
