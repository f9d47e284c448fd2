#pragma once

/* Has one process after another take all that it can of a resource of the sentry's, until one gets
 * next to none, and prints that one's errno. Fails if that never happens, or if the resource is not
 * to be had again once they have gone. */
int try_bound(const char *name);
