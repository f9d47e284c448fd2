/* tests/e2e/oci/fixture.h - bundles, and a machine apart, for the tests of turret-oci. */
#pragma once

#include "tests/harness/shell.h"

#define OCI "turret-oci --root state --log log "
/* What common.sh's `on_terminal` prints for its command `ask`. */
#define ON_TERMINAL "['/dev/pts/0', 'got-typed']\n"

/* Each is a list of JSON members, or NULL, and wins over what a bundle has anyway. */
struct bundle {
	const char *process, *linux_part, *top;
	const char *mounts; /* JSON objects, after those for /dev/pts and /proc */
};

/* Makes root/, with BusyBox. */
void root_make(void);
/* Makes that too, and config.json for a shell that runs `script`. */
void bundle_make(const char *script, struct bundle bundle);

/* Puts the files of this folder, and the shipped configurations, into the current one. */
void scripts_unpack(void);
/* For TEST_UNLESS: why `sh apart.sh` does not work here, or NULL. */
const char *apart_obstacle(void);
