/* base/creds.h - who a task is, after credentials(7).
 * Shared and counted: to change a task's, copy them, edit the copy and install it. */
#pragma once

#include <linux/capability.h>
#include <sys/types.h>

#include "base/util.h"

#define CAPS_ALL ((1ULL << (CAP_LAST_CAP + 1)) - 1)

struct id_set {
	uint32_t real, effective, saved, fs;
};

struct creds {
	unsigned refs;
	struct id_set uid, gid;
	uint64_t effective, permitted, inheritable, bounding, ambient; /* capability sets */
	unsigned securebits;
	size_t group_count;
	gid_t *groups; /* sorted */
};

/* Uid 0 gets every capability. */
struct creds *creds_new(uid_t uid, gid_t gid);
struct creds *creds_copy(const struct creds *creds);
struct creds *creds_get(const struct creds *creds);
void creds_put(struct creds *creds);
/* Whether the box has room for another list of so many. */
bool creds_groups_fit(size_t count);
void creds_set_groups(struct creds *creds, const gid_t *groups, size_t count);
/* By the filesystem gid or a supplementary group. */
bool creds_in_group(const struct creds *creds, gid_t gid);

static inline bool creds_capable(const struct creds *creds, int capability)
{
	return creds->effective >> capability & 1;
}
