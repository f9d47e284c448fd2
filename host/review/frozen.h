/* host/review/frozen.h - reviewing a box that is running, while it stands still.
 * These end the program if they fail. */
#pragma once

#include "host/review/changes.h"

/* Returns a descriptor that holds the box still until it is closed, or -1 if it is not running. */
int frozen_hold(const struct box *box);

struct frozen_copy {
	int session;	     /* -1 if the box is not running */
	struct box *scratch; /* holds the copy */
};

/* Locks `box` for an apply. If it is running, it is held still instead, and `box` gets a copy of
 * the store in place of its own. */
void frozen_lock(struct frozen_copy *copy, struct box *box);
/* Tells a running box which of its changes the host now has. */
void frozen_tell_applied(const struct frozen_copy *copy, struct changes *changes);
void frozen_release(struct frozen_copy *copy);
