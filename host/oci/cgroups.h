/* host/oci/cgroups.h - the cgroup that an engine names, in every hierarchy that the host has.
 * `groups` is a JSON object, as it is part of the state: a folder for each hierarchy, under the
 * names of its controllers, or under "" for cgroup v2. */
#pragma once

#include "host/oci/resources.h"

bool cgroups_are_unified(void);
/* A new object. With `systemd`, it is named SLICE:PREFIX:NAME. Makes nothing yet. */
json_t *cgroups_locate(const char *named, bool systemd);
/* False, with errno, if this user may not. Dies on any other failure. */
must_check bool cgroups_make(json_t *groups);
void cgroups_apply(json_t *groups, const struct resources *resources);
/* Moves this process in. It has one thread. */
void cgroups_enter(json_t *groups);
/* Waits a moment for processes that are ending. */
void cgroups_remove(json_t *groups);
