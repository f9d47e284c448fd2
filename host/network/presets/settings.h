/* host/network/presets/settings.h - package managers' configuration files, as keys and values.
 * Each parser reads what its tool does, as far as the presets need, and skips the rest. */
#pragma once

#include "base/text.h"

struct setting {
	char *key, *value;
	char *source; /* a file's path, or a variable's name */
};

struct settings {
	struct setting *list;
	size_t count;
};

/* Replaces an earlier value. */
void settings_set(struct settings *settings, const char *key, const char *value, const char *source);
/* Sets `key` if the variable is set and not empty. */
void settings_take_variable(struct settings *settings, const char *key, const char *variable);
/* NULL if the key is unset or empty. Valid until the settings change. */
const struct setting *settings_find(const struct settings *settings, const char *format, ...)
	printf_like(2, 3);
void settings_free(struct settings *settings);
#define scoped_settings scoped(settings_free)

#define settings_for_each(item, settings)                   \
	for (const struct setting *item = (settings)->list; \
	     item && item < (settings)->list + (settings)->count; item++)

/* Undoes what editors do to a file: byte order marks, UTF-16, CR LF and CR. */
void settings_plain_text(const struct text *saved, struct text *plain);
/* Cuts the white space off both ends, in place. */
char *string_trim(char *text);

typedef void settings_parser(struct settings *settings, const char *text, const char *source);

/* KEY=VALUE lines, with ${VARIABLE} expanded. */
settings_parser settings_parse_npmrc;
/* As Python's configparser. Keys are "section.some-key". */
settings_parser settings_parse_pip;
/* Strings only. Keys are dotted paths. */
settings_parser settings_parse_toml;
/* Keys are "MACHINE login" and "MACHINE password". */
settings_parser settings_parse_netrc;
/* KEY=VALUE lines, taken as they are. */
settings_parser settings_parse_variables;
