/* host/oci/process.h - the `process` of a config.json, or the one that `exec` is given. */
#pragma once

#include "base/boot.h"
#include "base/text.h"
#include "host/oci/document.h"
#include "host/policy/environment.h"

struct process_spec {
	struct boot command; /* its arguments, folder, user and rights */
	struct environment env;
	bool terminal;
	struct winsize size;
};

/* Without HOME among the variables, it looks one up in the /etc/passwd under `root`. */
void process_read(struct place from, const char *root, struct process_spec *process);
/* The names of those that the sentry knows. */
json_t *capability_names(void);

/* The user and the rights, as fields of a SESSION_RUN. What the second points `command` to lasts
 * until its next call. */
void rights_to_fields(const struct boot *command, struct text *fields);
void rights_from_fields(const struct text *fields, struct boot *command);
