/* host/oci/inside.h - reaching files that a container can change, and so must not be led by.
 * Functions that give an int give a descriptor or a negative errno. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* An O_PATH descriptor. Links are followed as if `root_fd` were the root. */
int inside_find(int root_fd, const char *path);
/* An O_PATH descriptor. It follows no link, and gives a last one itself. "" is `root_fd`. */
int inside_find_plainly(int root_fd, const char *path);
/* Opens what an O_PATH descriptor is of, unless that is a device, a FIFO, a socket or a link. */
int inside_reopen(int place_fd, int flags);

struct fd_path {
	char text[sizeof("/proc/self/fd/") + 10];
};

struct fd_path path_of_fd(int fd);

/* From the /etc/passwd under `root`, or NULL. The caller frees it. */
char *inside_find_home(const char *root, uid_t uid);
