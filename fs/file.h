/* fs/file.h - open file descriptions, and the descriptor tables that name them.
 * Nothing here sleeps: an operation that would gives -EAGAIN, and the call parks on the queues
 * that the file's poll names. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include <fcntl.h>
#include <poll.h>

#include "base/io.h"
#include "fs/vfs.h"

/* Collects the queues that announce a file's changes. */
struct poll_table {
	void (*add)(struct poll_table *table, struct wait_queue *queue);
	struct task *task; /* who asks */
	uint32_t events;   /* and for what */
};

static inline void poll_wait(struct poll_table *table, struct wait_queue *queue)
{
	if (table && table->add)
		table->add(table, queue);
}

/* What a guest's mapping of a file is made from. */
struct map_source {
	/* Borrowed, until the handler returns. It holds this one guest file and nothing else, and
	 * is writable only if that was asked for. -1 means anonymous memory, as for /dev/zero. */
	int host_fd;
	/* Not 0, and the same only while it is the same host file: see map_source_new_id(). */
	uint64_t id;
	/* An unchanged file of the host's, whose call sites may be rewritten. */
	bool from_host;
};

uint64_t map_source_new_id(void);

/* All are optional: fs/file.c answers for a missing one as Linux would. */
struct file_ops {
	/* Return the bytes moved, and advance `*position` if the file has one. The caller deals
	 * with access modes, O_APPEND, RLIMIT_FSIZE, set-id bits and waiting. An operation that must
	 * wait in a way of its own may return task_park(). */
	ssize_t (*read)(struct file *file, struct io *io, off_t *position);
	ssize_t (*write)(struct file *file, struct io *io, off_t *position);
	/* The file's first bytes, for a read that may never come, so nothing may show it. Fails for
	 * a file that could change without a call. */
	ssize_t (*read_ahead)(struct file *file, void *buffer, size_t length);
	/* The new position. Without it the file is a stream: lseek and pread give -ESPIPE. */
	off_t (*seek)(struct task *t, struct file *file, off_t offset, int whence);
	/* The events that hold now. Without it the file is always ready, and epoll refuses it. */
	uint32_t (*poll)(struct file *file, struct poll_table *table);
	long (*ioctl)(struct task *t, struct file *file, unsigned request, uint64_t arg);
	/* `shared_write` is for a shared mapping that is, or could be made, writable; `shared` for
	 * any that must see later writes. */
	int (*map)(struct task *t, struct file *file, bool shared, bool shared_write,
		   struct map_source *source);
	int (*allocate)(struct task *t, struct file *file, int mode, off_t offset, off_t length);
	/* The fcntl commands that belong to one kind of file: pipe sizes, seals. */
	long (*fcntl)(struct task *t, struct file *file, int command, uint64_t arg);
	/* Only messages in Unix sockets refer to the file now. Must change no references. */
	void (*stranded)(struct file *file);
	void (*release)(struct file *file);
};

struct file {
	const struct file_ops *ops;
	void *data; /* the ops' own */
	unsigned refs;
	int flags;	/* O_*, as F_GETFL shows them */
	bool is_writer; /* counted in the inode's `writers` */
	off_t position;
	struct path path;
	struct inode *inode;		   /* the path's */
	struct list epoll_items;	   /* that watch this file */
	struct file_owner *owner;	   /* see fs/sigio.h */
	nanos read_timeout, write_timeout; /* a socket's; 0 for none */
	bool opened;			   /* by a name, so its closing is an event */
	unsigned in_flight; /* how many of `refs` belong to messages in Unix sockets */
};

/* With one reference and empty ops, ready for an open operation. */
struct file *file_new(const struct path *path, int flags);
/* A file on no filesystem, described as "anon_inode:NAME". */
struct file *file_new_anonymous(const char *name, const struct file_ops *ops, void *data,
				int flags);
/* The inode of a pipe or a socket, owned by `t`. `fs` needs only its type and magic. */
struct inode *pseudo_inode_new(struct task *t, struct filesystem *fs, const struct inode_ops *ops,
			       mode_t mode);
void pseudo_inode_init(struct task *t, struct inode *inode, struct filesystem *fs,
		       const struct inode_ops *ops, mode_t mode);
int pseudo_inode_set_attr(struct task *t, struct inode *inode, unsigned fields,
			  const struct attr *to);
/* A file on such an inode, described as "KIND:[NUMBER]". */
struct file *file_new_pseudo(struct inode *inode, const char *kind, int flags);
struct file *file_get(struct file *file);
void file_put(struct file *file);

static inline void file_put_scoped(struct file **file)
{
	if (*file)
		file_put(*file);
}
#define scoped_file scoped(file_put_scoped)

bool file_readable(const struct file *file);
bool file_writable(const struct file *file);
/* Reads into the sentry's own buffer, whatever the access mode. */
must_check ssize_t file_read_at(struct task *t, struct file *file, void *buffer, size_t length,
				off_t offset);
/* The seek operation of a regular file without holes. */
off_t file_seek_regular(struct task *t, struct file *file, off_t offset, int whence);
/* The events that hold now. `table` names who asks. */
uint32_t file_poll(struct file *file, struct poll_table *table);
/* The same, and if `wait` is set, `t` waits for a change in `events`, an error or a hang-up. */
uint32_t file_poll_task(struct task *t, struct file *file, uint32_t events, bool wait);
/* The mask for a waiter that wants `events`. */
uint32_t poll_wake_mask(uint32_t events);
/* Parks until the file may have POLLIN or POLLOUT; -EAGAIN once its timeout has passed. */
must_check long file_park(struct task *t, struct file *file, uint32_t events);
/* Whether the box has as many open files as it may. */
bool files_exhausted(void);

/* No descriptor is this high, whatever RLIMIT_NOFILE says. */
#define FD_LIMIT (1 << 20)

struct fd_table *fd_table_new(void);
/* Ask before making a copy: the tables of a box together are bounded. */
bool fd_table_may_copy(const struct fd_table *table);
struct fd_table *fd_table_copy(const struct fd_table *table);
struct fd_table *fd_table_get(struct fd_table *table);
/* The last reference closes every descriptor. */
void fd_table_put(struct fd_table *table);
bool fd_table_shared(const struct fd_table *table);
void fd_table_close_on_exec(struct fd_table *table);
/* For /proc: the lowest open descriptor from `fd` up, or -1; a descriptor's file, borrowed. */
int fd_table_next(const struct fd_table *table, int fd);
struct file *fd_table_peek(const struct fd_table *table, int fd, bool *close_on_exec);
/* All open descriptors are below this multiple of 64. */
int fd_table_size(const struct fd_table *table);
/* `fd` must be open. */
void fd_table_set_close_on_exec(struct fd_table *table, int fd, bool close_on_exec);

/* A new reference, or NULL. Only fd_get_any() gives O_PATH files. */
struct file *fd_get(struct task *t, int fd);
struct file *fd_get_any(struct task *t, int fd);
/* Each takes a reference of its own, and returns the descriptor or a negative errno. */
must_check int fd_install(struct task *t, struct file *file, bool close_on_exec);
must_check int fd_install_at(struct task *t, struct file *file, int fd, bool close_on_exec);
must_check int fd_install_from(struct task *t, struct file *file, int lowest, bool close_on_exec);
/* Installs both files and stores their descriptors at `fds`, or does neither. */
must_check int fd_install_pair(struct task *t, struct file *first, struct file *second,
			       bool close_on_exec, guest_addr fds);
int fd_close(struct task *t, int fd);
/* The descriptor that fd_install() would give, or a negative errno. */
int fd_lowest_free(struct task *t, int lowest);

/* A parked call keeps its files, though another thread closes their descriptors.
 * call_keep_file() returns `result`, and if that is -EPARKED keeps `file`, one of at most two, in
 * call_state.held unless that is taken. call_file() is fd_get(), but prefers a kept file. */
struct file *call_file(struct task *t, int fd);
long call_keep_file(struct task *t, int fd, struct file *file, long result);
