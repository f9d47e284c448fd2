/* host/cli/from.h - what a run's box begins from: --from, and --setup with its options. */
#pragma once

#include "host/cli/options.h"
#include "host/snapshot/frozen.h"

enum { KEY_FROM = 0x120, KEY_SETUP, KEY_SETUP_ALLOW, KEY_CACHE_KEY };

/* clang-format off */
#define OPTIONS_FROM \
	{ KEY_FROM, "from", "SNAPSHOT", "begin a new box with a snapshot's files" }, \
	{ KEY_SETUP, "setup", "SCRIPT", "prepare the box with a script or shell command, once" }, \
	{ KEY_SETUP_ALLOW, "setup-allow", "HOST", "as --allow, for the set-up alone; may repeat" }, \
	{ KEY_CACHE_KEY, "cache-key", "FILE", "prepare again when FILE changes; may repeat" }
/* clang-format on */

struct request;

/* Starts zeroed. */
struct from_options {
	const char *snapshot, *script;
	struct names hosts, key_files;
	struct frozen frozen; /* after from_find(); `id` is NULL if neither option is given */
};

/* False if the option is none of those. */
bool from_take_option(struct from_options *from, const struct options *parser, int key);

/* These end the program if they fail. */
/* Opens the snapshot, and runs the set-up unless it is cached. It comes before policy_apply(). */
void from_find(struct request *request);
/* For a box that has just been locked. */
void from_begin(struct request *request);
/* For a box that is about to be joined. */
void from_check_running(const struct request *request);
