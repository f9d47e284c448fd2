/* host/network/presets/presets.h - what --allow @NAME stands for.
 * A package preset reads the user's own configuration of that tool, never the workspace's. It
 * allows the registries named there, or else the public one, and gives the box the same settings
 * with a placeholder for each token. */
#pragma once

#include "host/network/network.h"
#include "host/policy/environment.h"

struct preset_context {
	struct network *network;
	struct view *view;
	struct environment variables; /* for the box */
	const char *home, *workspace; /* the host's, canonical; either may be NULL */
	const char *box_home;
	const char *etc; /* the host's /etc */
};

#define PRESET_NAMES "@apt, @crates, @github, @go, @npm and @pypi"

/* The preset's bit for `network.presets`, or 0. `name` starts with its @. */
unsigned preset_find(const char *name);
/* Applies those of `context->network`. Dies on a setting that cannot be followed. */
void presets_apply(struct preset_context *context);
