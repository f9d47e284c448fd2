/* host/network/presets/private.h - what the presets share. */
#pragma once

#include "host/network/presets/presets.h"
#include "host/network/presets/settings.h"
#include "host/network/url.h"

void preset_apt(struct preset_context *context);
void preset_crates(struct preset_context *context);
void preset_go(struct preset_context *context);
void preset_npm(struct preset_context *context);
void preset_pypi(struct preset_context *context);

/* Reads `folder`/`name`, or `folder` itself if `name` is NULL, as UTF-8 with plain newlines.
 * Returns its canonical path for the caller to free; NULL if `folder` is NULL, or the file is
 * missing, closed to the user, or the workspace's. */
char *preset_read(const struct preset_context *context, const char *folder, const char *name,
		  struct text *content);
/* The same, into `settings`. */
void preset_load(const struct preset_context *context, const char *folder, const char *name,
		 settings_parser *parse, struct settings *settings);
/* $XDG_CONFIG_HOME or its default, for the caller to free; or NULL. */
char *preset_config_home(const struct preset_context *context);

/* Allows a public service on ports 80 and 443. */
void preset_allow(struct preset_context *context, const char *host);
/* Parses `text`, one URL of `setting`, and allows it as a mirror. False for a URL that is not the
 * network's, such as file:. Dies on a malformed one. */
bool preset_allow_mirror(struct preset_context *context, const struct setting *setting,
			 const char *text, struct url *url);

/* Makes `value` a secret for reading at and under `url`, and takes the file that `setting` came
 * from out of the view. Returns the placeholder for the caller to free, or NULL after telling the
 * user why the token stays behind. `kind` tells the tokens of one URL apart. */
char *preset_secret(struct preset_context *context, const struct setting *setting, const char *kind,
		    const struct url *url, const char *value);
/* `url` for the box, with a placeholder for its own password or the one in ~/.netrc. The caller
 * frees it. */
char *preset_url_for_box(struct preset_context *context, const struct setting *setting,
			 const struct url *url);
