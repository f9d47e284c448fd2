/* netstack/rights.h - open files on their way through a socket, as SCM_RIGHTS sends them.
 *
 * Sockets can hold one another this way, in chains of any length and in cycles. So files are let
 * go from a list rather than by recursion, and a socket that only messages refer to is a suspect:
 * shortly afterwards, whatever it leads to that no descriptor can reach any more is released.
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

/* The most that one message carries, as on Linux. */
#define RIGHTS_MAX 253

struct rights {
	struct list link; /* in the holder's `queued` */
	size_t count;
	struct file *files[];
};

/* A socket, as the place where rights wait. Zeroed at first. */
struct rights_holder {
	struct file *file; /* the socket's; no reference */
	struct list queued;
	struct list link;    /* among the suspects, or in a search */
	unsigned found_refs; /* during a search, those from other sockets in it */
	bool unproven;	     /* during a search, not known to be reachable */
};

/* The files of the task's descriptors. */
must_check int rights_from_fds(struct task *t, const int *fds, size_t count, struct rights **made);
struct rights *rights_copy(const struct rights *rights);
/* Takes NULL. It may close any socket but those whose file the caller has a reference to. */
void rights_free(struct rights *rights);

/* Says where `rights` wait now; NULL for nowhere. */
void rights_move(struct rights *rights, struct rights_holder *holder);
void rights_suspect(struct rights_holder *holder);
void rights_holder_closed(struct rights_holder *holder);
