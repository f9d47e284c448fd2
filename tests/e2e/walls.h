/* tests/e2e/walls.h - for tests that use the programs of tests/walls/. */
#pragma once

#include <jansson.h>

#include "tests/harness/shell.h"

/* The folder of the programs that were built without sanitizers, which widen the sentry's list. */
const char *plain_folder(void);

/* A shell command's first words, after which `turret` is the one in that folder. */
const char *with_plain_turret(void);
/* The same, and that turret's sentry is test-fallen-sentry. */
const char *with_fallen_sentry(void);

/* Puts test-hostile in the workspace, as ./hostile. */
void hostile_install(void);
/* The address of one of the stub's functions, in hexadecimal. */
const char *stub_address(const char *function);

/* What `PREFIX turret doctor --json` prints; it must end with `status`. */
json_t *doctor_report(const char *prefix, int status);
/* The value at a path such as "walls.sentry_files.ok", which must be there. */
json_t *json_at(json_t *value, const char *path);
