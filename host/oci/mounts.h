/* host/oci/mounts.h - a container's root, mounts, and masked and read-only paths. */
#pragma once

#include "base/boot.h"
#include "host/oci/document.h"

struct mount_spec {
	struct view_entry entry; /* for the sentry; `fd` is -1 until mounts_open() */
	const char *source;	 /* of a volume: the host's path */
	const char *part;	 /* or NULL; the path under `source` that is shown, if it exists */
	bool shallow;		 /* what is mounted under `source` is not shown */
};

/* The first is the root. */
struct mounts {
	struct mount_spec *list;
	size_t count;
};

void mounts_read(struct place config, struct place linux_part, const char *bundle,
		 struct mounts *mounts);
/* The strings must last. */
void mounts_add_volume(struct mounts *mounts, const char *path, const char *source, unsigned flags);
/* The last one at exactly `path`, or NULL. */
struct mount_spec *mounts_find(const struct mounts *mounts, const char *path);
/* Opens the volumes or dies, and fills in the view. */
void mounts_open(struct mounts *mounts, struct boot *boot);

json_t *mount_option_names(void);
