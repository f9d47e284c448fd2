/* host/agents/agents.h - the built-in profiles for coding agents; see docs/agents.md.
 * A profile is options that the user could have typed, and files for the box's home. It yields to
 * whatever the user's policy says about the same thing. A run calls these in this order. */
#pragma once

#include "host/policy/policy.h"
#include "host/policy/view.h"

#define AGENT_NAMES "claude, codex and gemini"
/* As --profile, it keeps the command from picking one. */
#define PROFILE_NONE "none"

bool agents_know_profile(const char *name);
const char *agents_name(const struct agent *agent);

/* Sets `policy->agent` from `flags` and `policy->command`. Returns the profile's name if the
 * command picked it, else NULL. */
const char *agents_choose(struct policy *policy, const struct directives *flags);
/* Once `policy->directives` has all of the user's: adds the profile's. */
void agents_add_directives(struct policy *policy);
/* Replaces the arguments that ask for the agent's own sandbox. */
void agents_adjust_command(const struct policy *policy, char **argv);
/* Once the secrets are loaded: adds the installation, and the user's set-up for that agent. */
void agents_furnish(const struct policy *policy, struct view *view, const char *box_home);
/* Tells the user what the profile did. */
void agents_announce(const struct policy *policy);
