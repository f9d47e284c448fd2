/* base/message.h - messages between the host side and a sentry.
 * They cross a SOCK_SEQPACKET pair, one message a packet, with at most one descriptor. Both ends
 * are of one build, so this is no stored format. The host side trusts none of what it receives. */
#pragma once

#include "base/util.h"

enum message_type {
	/* From the sentry. */
	MESSAGE_EXITED = 1,	 /* value[0]: the command's wait status; the store is closed */
	MESSAGE_EXEC_FAILED,	 /* value[0]: the errno; the command never started */
	MESSAGE_REWRITE,	 /* descriptor: a host file whose call sites have no cache entry */
	MESSAGE_OPEN_PROC,	 /* values: a guest's host pid, a host_proc_file, a thread or 0 */
	MESSAGE_TERMINAL_WANTED, /* a guest has begun to use the terminal's input or modes */
	MESSAGE_TERMINAL_KEYS,	 /* value[0]: whether the foreground job has read key by key */
	MESSAGE_LINK_WANTED,	 /* see base/link.h; sent at most once */
	MESSAGE_SECRET_MET,	 /* descriptor: a memfd with the path of a hidden or masked file */
	MESSAGE_TRAIL, /* see base/trail.h; as a request, it is echoed once there is room */

	/* From the host side. */
	MESSAGE_SIGNAL,	     /* value[0]: a signal that Turret got, for the command */
	MESSAGE_RESIZE,	     /* value[0]: rows, and columns << 16; value[1]: the same for pixels */
	MESSAGE_PROC_OPENED, /* answers OPEN_PROC: a descriptor, or an errno in value[0] */
	MESSAGE_LINK,	     /* descriptor: the sentry's end of the link; sent at most once */

	/* The host's edits to the workspace. All three go by boot.reply_fd, to stay in order. */
	MESSAGE_WATCH,	  /* descriptor: a folder */
	MESSAGE_WATCHING, /* value[0]: the watch's number, or 0; descriptor: the inotify instance */
	MESSAGE_UNWATCH,  /* value[0]: a watch's number */

	/* See host/limits/. */
	MESSAGE_LIMIT_REACHED, /* from the sentry; value[0]: an `enum limit` */
	MESSAGE_TELL_BIRTH,    /* to it; values: a monotonic time, in seconds and nanoseconds */
	MESSAGE_BORN,	       /* its answer, once a host process has started since then */
	MESSAGE_MEMORY_USED,   /* a request; the answer's values: TiB, and KiB more */

	/* On boot.live_fd; see store/batch.h. */
	MESSAGE_BATCH,
	MESSAGE_BATCH_DONE,

	/* A command that joins has a channel of its own, which also carries its EXITED, EXEC_FAILED,
	 * SIGNAL, RESIZE and TERMINAL_ messages. To close it is to kill the command. */
	MESSAGE_JOIN,	 /* to the sentry; descriptor: that channel, with the next two waiting */
	MESSAGE_STREAM,	 /* descriptor: the one that the command's record calls value[0] */
	MESSAGE_COMMAND, /* descriptor: an encoded `struct boot`, with only a command's part */
	MESSAGE_STARTED, /* from the sentry; value[0]: the pid */
	MESSAGE_TERMINAL_TAKEN, /* answers TERMINAL_WANTED */

	/* A box with no first command, or one that others outlast, runs until MESSAGE_END. */
	MESSAGE_READY,	      /* from the sentry, in place of a first command */
	MESSAGE_FIRST_EXITED, /* from the sentry; as EXITED, but the box runs on */
	MESSAGE_END,	      /* value[0]: milliseconds from SIGTERM to the end */
	MESSAGE_PROCESSES,    /* echoed with a memfd of `struct process_entry` */

	/* A frozen sentry serves no call. It takes these on boot.reply_fd, and nothing else. */
	MESSAGE_FREEZE,	 /* the first comes on the channel; value[0]: whether an apply follows */
	MESSAGE_APPLIED, /* descriptor: a memfd of a `struct store_stamp` and a path for each file */
	MESSAGE_FROZEN,	 /* answers those two; value[0]: an errno; descriptor: as PROCESSES */
	MESSAGE_THAW,

	MESSAGE_COURIER, /* a request; echoed with the program that COURIER_NAME stands for */
};

/* As a command's name, this means turret-courier, which is in no box's files. */
#define COURIER_NAME "turret:courier"

/* MESSAGE_SIGNAL's value[1]: to all of the command's session. Unless value[2] is 0, SIGCONT follows,
 * and SIGKILL after that many milliseconds, even if the command itself has ended by then. */
#define SIGNAL_TO_SESSION 1
/* On the box's channel: to the first command or to every process, and never through a terminal. */
#define SIGNAL_TO_COMMAND 2
#define SIGNAL_TO_ALL	  3
/* The most descriptors that a command brings. */
#define STREAMS_MAX 5

/* EXEC_FAILED's value[1]: what the errno is about. */
enum exec_step { EXEC_PROGRAM, EXEC_FOLDER, EXEC_RESOURCES };

struct process_entry {
	int32_t pid, parent;
	int64_t age;	      /* in nanoseconds */
	uint32_t state;	      /* the letter that /proc shows */
	uint32_t args_length; /* of the strings that follow, each with its NUL */
};

/* After one more than this, a sentry sends no MESSAGE_SECRET_MET. */
#define SECRETS_MET_MAX 100

enum host_proc_file {
	HOST_PROC_MAPS,
	HOST_PROC_SMAPS,
	HOST_PROC_STAT,
	HOST_PROC_STATUS,
	HOST_PROC_SCHEDSTAT,
	HOST_PROC_PAGEMAP,  /* without frame numbers */
	HOST_PROC_MEM,	    /* open for writing too */
	HOST_PROC_CHILDREN, /* the sentry's own, whatever the pid */
};

struct message {
	uint32_t type;
	int32_t value[3];
};

/* `fd` is -1 for none. Returns 0 or a negative errno. */
int message_send(int channel, struct message message, int fd);
/* Returns 0, -EPIPE once the peer is gone, -EPROTO for a malformed packet, or -EAGAIN if `wait`
 * is false and there is none. The caller owns `*fd`, which is -1 if none came. */
must_check int message_receive(int channel, struct message *message, int *fd, bool wait);
/* The same two for any packet of a known size. */
int packet_send(int channel, const void *bytes, size_t size, int fd);
must_check int packet_receive(int channel, void *bytes, size_t size, int *fd, bool wait);
