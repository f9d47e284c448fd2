/* host/snapshot/list.c - what there is to say of each snapshot. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "host/snapshot/frozen.h"
#include "host/snapshot/snapshot.h"

/* False if it has just been removed. */
static bool describe(struct snapshot *snapshot, const char *name, struct box *const *boxes)
{
	scoped_frozen struct frozen frozen = { 0 };
	const int error = frozen_open_link(&frozen, SNAPSHOTS, name);

	if (error == -ENOENT)
		return false;
	*snapshot = (struct snapshot){
		.name = string_copy(name),
		.box = take(frozen.info.box),
		.workspace = take(frozen.info.workspace),
		.taken = frozen.info.taken,
		.files = frozen.info.files,
		.bytes = frozen.path ? frozen_bytes(frozen.path, false) : 0,
		.damaged = error,
		.too_new = error == -EPROTONOSUPPORT,
	};
	for (; frozen.id && *boxes; boxes++)
		snapshot->boxes += (*boxes)->from.id && !strcmp((*boxes)->from.id, frozen.id);
	return true;
}

struct snapshot *snapshot_list(void)
{
	scoped(names_free) struct names names = { 0 };
	scoped_free struct box **boxes = box_list();

	state_list(SNAPSHOTS, &names);

	struct snapshot *list = alloc_zeroed((names.count + 1) * sizeof(*list));

	for (size_t i = 0, count = 0; i < names.count; i++)
		count += describe(&list[count], names.names[i], boxes);
	for (struct box **box = boxes; *box; box++)
		box_free(*box);
	return list;
}

void snapshot_list_free(struct snapshot *list)
{
	for (struct snapshot *snapshot = list; snapshot->name; snapshot++) {
		free(snapshot->name);
		free(snapshot->box);
		free(snapshot->workspace);
	}
	free(list);
}
