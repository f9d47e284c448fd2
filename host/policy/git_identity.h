/* host/policy/git_identity.h - git's name and e-mail, and nothing else of its configuration. */
#pragma once

#include "base/util.h"

struct git_identity {
	const char *home, *workspace; /* for includes; either may be NULL */
	char *name, *email;	      /* NULL until a file sets them */
	unsigned files_read;
};

/* Reads a configuration file and those that it includes. One that is missing adds nothing, and a
 * malformed line is skipped. */
void git_identity_read(struct git_identity *identity, const char *path);
/* Reads the files that `git config --global` does. */
void git_identity_read_global(struct git_identity *identity);
/* A configuration file that sets the two, or NULL if neither is known. The caller frees it. */
char *git_identity_format(const struct git_identity *identity);
void git_identity_free(struct git_identity *identity);
