#include "base/creds.h"

#include "base/alloc.h"

struct creds *creds_new(uid_t uid, gid_t gid)
{
	struct creds *creds = alloc(struct creds);

	creds->refs = 1;
	creds->uid = (struct id_set){ uid, uid, uid, uid };
	creds->gid = (struct id_set){ gid, gid, gid, gid };
	creds->bounding = CAPS_ALL;
	creds->effective = creds->permitted = uid ? 0 : CAPS_ALL;
	return creds;
}

struct creds *creds_copy(const struct creds *creds)
{
	struct creds *copy = alloc_copy(creds, sizeof(*creds));

	copy->refs = 1;
	copy->groups = alloc_copy(creds->groups, creds->group_count * sizeof(gid_t));
	return copy;
}

struct creds *creds_get(const struct creds *creds)
{
	struct creds *shared = (struct creds *)creds;

	shared->refs++;
	return shared;
}

void creds_put(struct creds *creds)
{
	if (!creds || --creds->refs)
		return;
	free(creds->groups);
	free(creds);
}

static int compare_gids(const void *a, const void *b)
{
	gid_t left = *(const gid_t *)a, right = *(const gid_t *)b;

	return (left > right) - (left < right);
}

void creds_set_groups(struct creds *creds, const gid_t *groups, size_t count)
{
	free(creds->groups);
	creds->groups = alloc_copy(groups, count * sizeof(gid_t));
	creds->group_count = count;
	qsort(creds->groups, count, sizeof(gid_t), compare_gids);
}

bool creds_in_group(const struct creds *creds, gid_t gid)
{
	if (creds->gid.fs == gid)
		return true;
	return creds->group_count &&
	       bsearch(&gid, creds->groups, creds->group_count, sizeof(gid_t), compare_gids);
}
