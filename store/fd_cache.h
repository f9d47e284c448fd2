/* store/fd_cache.h - host descriptors that are closed when others need the room.
 * There is one cache in a process, as there is one RLIMIT_NOFILE. A descriptor stays open while
 * it is pinned, and for at least the next FD_CACHE_RECENT uses of others. */
#pragma once

#include "base/list.h"
#include "base/util.h"

#define FD_CACHE_RECENT 8

/* Closed when zeroed. */
struct cached_fd {
	struct list link;
	int fd;
	int lent_fd; /* if `lent`; may be an earlier one than `fd` */
	uint16_t pins;
	bool lent;
	bool precious; /* competes only with others so marked */
};

/* The descriptor, now the most recently used, or -1 if it is closed. */
int cached_fd_use(struct cached_fd *cached);
/* Takes over `fd`, and closes the one before it. */
void cached_fd_set(struct cached_fd *cached, int fd);
void cached_fd_close(struct cached_fd *cached);
void cached_fd_set_precious(struct cached_fd *cached, bool precious);
/* Lends the open descriptor to a thread that will let go of the lock, unless it is lent already.
 * The cache goes on as before, but leaves closing that one to cached_fd_take_back(). */
must_check bool cached_fd_lend(struct cached_fd *cached);
void cached_fd_take_back(struct cached_fd *cached);

/* Opens one name, following no link and waiting for no FIFO, and makes room if the process has
 * no descriptor left. Returns the descriptor or a negative errno. */
int open_in_folder(int folder_fd, const char *name, int flags);
