/* fs/dev/dev.h - the filesystems under /dev. */
#pragma once

#include "fs/vfs.h"

/* For /dev: a tmpfs with the device nodes, the usual links and the empty folders pts and shm. */
struct filesystem *devfs_new(void);

/* For /dev/pts. A box has one, which its /dev/ptmx makes terminals in. */
struct filesystem *devpts_get(void);
