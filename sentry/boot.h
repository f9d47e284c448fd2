/* sentry/boot.h - the steps that bring a box up and down, in the order that they are taken.
 * Those that bring it up die on failure. */
#pragma once

#include "base/boot.h"
#include "base/message.h"
#include "sentry/syscall.h"

/* Reads the boot record, starts the command and serves it until it ends. */
/* A sentry's program calls these two. */
const struct boot *sentry_await_boot(void);
no_return void sentry_main(const struct syscall_table *table);

/* Before the jail closes: notes what /proc, /sys and uname tell of the host. */
void host_facts_gather(void);

/* Opens the store, and mounts the overlay on /, with /dev, /dev/pts, /dev/shm, /proc and /sys. */
struct fs_context *mounts_build(const struct boot *boot);
/* Only in a box that starts as root. In any other they are nosuid, so that its user is final. */
bool mounts_honour_set_id(void);
struct filesystem *procfs_new(void);
struct filesystem *sysfs_new(void);

/* Each returns 0 or a negative errno. The last closes the store, after the last guest has gone. */
int mounts_prepare_apply(void);
int mounts_take_applied(int fd);
int mounts_flush(void);
int mounts_finish(void);

/* The way to the host side. Sending keeps the caller's `fd` open. */
void host_send(struct message message, int fd);
/* Waits for the answer, which is all zero if the host side has gone. */
struct message host_ask(struct message request);
/* The same for an answer that is a descriptor. Returns that or a negative errno. */
int host_open(struct message request);
/* Opens a file of /proc/PID on the host for a guest process, or for one of its threads unless
 * `host_tid` is 0. A descriptor or a negative errno. */
int host_open_proc(pid_t host_pid, pid_t host_tid, enum host_proc_file file);
/* For struct platform_client. */
long host_count_processes(void);
long host_count_threads(pid_t host_pid);
