/* host/gateway/secrets/source.h - where a secret's value comes from.
 * A byte order mark and line ends at the end are dropped. A value that still cannot be used ends the
 * program, with a message about `name`. The caller frees what these return. */
#pragma once

#include "host/gateway/secrets/rules.h"

#define SECRET_READ_MAX (2 * SECRET_VALUE_MAX)

/* This one ends nothing: it returns NULL, or the objection to `*value`. */
const char *secret_tidy(const char *bytes, size_t length, char **value);

char *secret_from_variable(const char *name, const char *value);
/* A pipe will do. */
char *secret_from_file(const char *name, const char *path);
/* It runs under /bin/sh on the host, with the user's terminal for a prompt but not their input. */
char *secret_from_command(const char *name, const char *command);

/* See secrets_set_helper(). */
char *secret_from_helper(const char *name, char *const argv[], const struct network *network);

/* Runs the program `argv[0]`, and takes its output until that is beyond `limit`, when it is killed.
 * Returns its wait status, or a negative errno. */
int program_output(char *const argv[], char *const envp[], size_t limit, struct text *output);
