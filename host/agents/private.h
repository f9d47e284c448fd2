/* host/agents/private.h - what describes one agent, and the tools for its files. */
#pragma once

#include <jansson.h>

#include "host/agents/agents.h"

/* A variable that the agent takes a key or token from. */
struct agent_key {
	const char *name;
	const char *places[3]; /* each is what follows the name in a --secret */
	bool follows_base_url;
};

struct furnishing {
	const struct policy *policy;
	struct view *view;
	const char *box_home;
	char *host_folder; /* the agent's own, canonical; NULL if the user has none */
	char *box_folder;
};

struct agent {
	const char *name;
	const char *folder;	     /* in the home */
	const char *folder_variable; /* moves that, or NULL */
	const char *base_url_variable;
	const char *host;
	struct agent_key keys[4];
	const char *const *variables; /* as for --env; ends with NULL */
	/* In the folder, and shown as they are: instructions, skills and such. Ends with NULL. */
	const char *const *parts;

	/* For --subscription: a file in the folder, and the secret that its token becomes. */
	const char *login_file;
	struct agent_key login_key;

	void (*furnish)(const struct furnishing *furnishing);
	void (*adjust_arguments)(char **arguments); /* optional */
};

extern const struct agent agent_claude, agent_codex, agent_gemini;

/* Whether the run's command is the agent itself. */
bool agent_is_command(const struct policy *policy);
/* Where the user has the agent's folder, for the caller to free; NULL without a home. */
char *agent_folder(const struct agent *agent);

/* Where the agent in the box is told that its API is, or NULL. */
const char *agent_base_url(const struct policy *policy);

/* NULL unless the run has that secret. */
const char *furnishing_placeholder(const struct furnishing *furnishing, const char *name);
/* False if `folder` is NULL, or the file is missing or the workspace's. Dies if it is unreadable. */
bool furnishing_read(const struct furnishing *furnishing, const char *folder, const char *name,
		     struct text *content);
/* The same as an object, which is empty in those cases. Dies on a mistake in it. */
json_t *furnishing_read_json(const struct furnishing *furnishing, const char *folder,
			     const char *name);
/* Takes `value` over. */
void furnishing_put_json(const struct furnishing *furnishing, const char *folder, const char *name,
			 json_t *value, unsigned flags);
/* Gives the box the file of that name in the agent's folder, without credentials. */
void furnishing_copy_json(const struct furnishing *furnishing, const char *name);

/* Sets the member at a dotted `path`, making the objects on the way. Takes `value` over. */
void json_set_path(json_t *object, const char *path, json_t *value);
