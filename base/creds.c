#include "base/creds.h"

#include <string.h>

#include "base/alloc.h"
#include "base/limits.h"

/* In all lists. A short one is never refused, as the limit on tasks bounds those. */
#define GROUPS_MAX bounded(1 << 24, sizeof(gid_t))
#define FEW_GROUPS 256

/* Copies of credentials share it. */
struct group_list {
	unsigned refs;
	gid_t ids[];
};

static size_t all_groups;

static struct group_list *list_of(const struct creds *creds)
{
	return container_of(creds->groups, struct group_list, ids);
}

static void drop_groups(struct creds *creds)
{
	if (!creds->groups || --list_of(creds)->refs)
		return;
	all_groups -= creds->group_count;
	free(list_of(creds));
}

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
	if (creds->groups)
		list_of(creds)->refs++;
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
	drop_groups(creds);
	free(creds);
}

static int compare_gids(const void *a, const void *b)
{
	gid_t left = *(const gid_t *)a, right = *(const gid_t *)b;

	return (left > right) - (left < right);
}

bool creds_groups_fit(size_t count)
{
	return count <= FEW_GROUPS || all_groups + count <= GROUPS_MAX;
}

void creds_set_groups(struct creds *creds, const gid_t *groups, size_t count)
{
	struct group_list *list = alloc_bytes(sizeof(*list) + count * sizeof(gid_t));

	list->refs = 1;
	if (count)
		memcpy(list->ids, groups, count * sizeof(gid_t));
	drop_groups(creds);
	all_groups += count;
	creds->groups = list->ids;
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
