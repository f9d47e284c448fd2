/* host/doctor/doctor.h - the parts of `turret doctor`. Each adds to one JSON document, which
 * docs/hosts.md describes; the text for people is made from that. */
#pragma once

#include <jansson.h>

#include "base/util.h"

/* Adds {"ok", "detail", "mend"} to `section`. `mend` counts only if it is not `ok`. */
void finding_add(json_t *section, const char *name, bool ok, const char *mend, const char *detail,
		 ...) printf_like(5, 6);

/* What the host offers, each found by using it. */
json_t *features_probe(void);

/* A box that was really started on one platform, and what the host's /proc showed of it. */
struct trial {
	bool started;
	char *failure; /* else, what `turret run` said */
	bool guests_filtered, sentry_filtered, unprivileged;
};

struct trial trial_run(const char *platform);

/* The host calls that the filters of `platform` let through. */
json_t *surface_measure(const char *platform);
/* Whether the helpers that a run would start hold those very filters. */
bool surface_is_installed(const char *platform);
/* What the host side of an OCI container does at its sentry's request. */
json_t *container_surface(void);
