/* base/boot.h - all that a sentry is told when it starts.
 *
 * The host side executes turret-sentry in a new session, with default signal actions, an empty
 * environment and no argument. Descriptor 2 is a pipe for its diagnostics and --strace lines.
 * BOOT_FD, and descriptor 1 with it, is a socket for base/handover.h. The sentry has no other
 * descriptors than these and the ones named here, where -1 stands for none. */
#pragma once

#include <sys/ioctl.h>
#include <sys/types.h>
#include <termios.h>

#include "base/container.h"
#include "base/platforms.h"
#include "base/limits.h"
#include "base/owners.h"
#include "base/text.h"

#define BOOT_FD	       0
#define HOST_PORTS_MAX 64

/* One place in the tree that a box sees below its own changes. Entries are sorted parents first,
 * and win over whatever a graft above them has under that name. Missing parents are made up. */
enum view_kind {
	VIEW_GRAFT,  /* the host folder or file `fd` */
	VIEW_FOLDER, /* an empty folder with `mode` */
	VIEW_LINK,   /* a symbolic link to `text` */
	VIEW_FILE,   /* a regular file that holds `text` */
	VIEW_HIDDEN, /* nothing */
	VIEW_MOUNT,  /* a container has these alone; see base/container.h */
};

enum view_flag {
	VIEW_WORLD_ONLY = 1, /* only what everybody may read is there */
	VIEW_READ_ONLY = 2,  /* changes give EROFS */
	VIEW_OWNED = 4,	     /* what the host's user owns, the guest's user owns */
	VIEW_WORKSPACE = 8,  /* secrets are kept out, and changes can be applied */
	VIEW_SCREENED = 16,  /* secrets are kept out; see base/screen/screen.h */
	VIEW_GIT = 32,	     /* with VIEW_WORKSPACE: its git folder, where that lies outside it */
	VIEW_ROOT = 256,     /* what the host's user owns is root's, or as `owners` says */
	VIEW_NO_EXEC = 1024, /* these two are for VIEW_MOUNT */
	VIEW_NO_SET_ID = 2048,
};

struct view_entry {
	enum view_kind kind;
	unsigned flags;
	char *path; /* absolute and canonical */
	int fd;	    /* open for reading */
	mode_t mode;
	char *text;
};

enum stdio_kind {
	STDIO_CLOSED,
	STDIO_NULL,	/* the box's /dev/null */
	STDIO_PIPE,	/* a non-blocking end of a host pipe */
	STDIO_FILE,	/* a regular host file open for reading, whose offset the host shares */
	STDIO_TERMINAL, /* the box's first pty */
};

/* Streams with the same `fd` are one open file in the guest. */
struct boot_stdio {
	enum stdio_kind kind;
	int fd;
};

/* The input opens with a uint32_t: how many of its bytes the user's terminal has already echoed. */
struct boot_terminal {
	int input_fd, output_fd; /* non-blocking pipes from and to the relay; -1 without one */
	struct termios modes;
	struct winsize size;
};

struct boot {
	int channel_fd;	   /* see base/message.h */
	int reply_fd;	   /* a second such pair, for requests that the sentry waits on */
	int stub_fd;	   /* turret-stub, open for reading */
	int store_fd;	   /* the store's folder */
	int lock_fd;	   /* keeps the box busy for as long as the sentry lives */
	int live_fd;	   /* with --live, a pair like the channel; see store/batch.h */
	int lane_cache_fd; /* the folder of rewritten text */
	int trail_fd;	   /* a memfd for base/trail.h */
	enum platform_kind platform;
	bool lane, strace;
	bool throwaway; /* the store is dropped afterwards, so nothing needs to reach the disk */
	bool spread;	/* the host has a processor to spare for the start */
	uint64_t limits[LIMIT_COUNT];

	uid_t host_uid, uid;
	gid_t host_gid, gid;
	gid_t *groups;
	size_t group_count;
	mode_t umask;
	uint64_t ignored_signals; /* bit N - 1 for signal N, as under nohup */
	char *cwd;
	/* Each ends with NULL. argv[0] is looked up on envp's PATH; without it, the box only waits. */
	char **argv, **envp;

	/* TCP ports of the box's loopback that lead over the link, unless a guest listens there. */
	uint16_t host_ports[HOST_PORTS_MAX];
	size_t host_port_count;

	struct boot_stdio stdio[3];
	struct boot_terminal terminal;
	struct view_entry *view;
	size_t view_count;
	struct root_owner *owners;
	size_t owner_count;
	char **screen_rules; /* ends with NULL; may be NULL before it is encoded */

	/* The snapshot that the store stands on, as in `struct store_base`; BOOT_FD for none. */
	int base_fd;
	const char *base_moved_from, *base_moved_to;

	struct boot_container container;
	struct boot_rights rights;
};

void boot_pack(const struct boot *boot, struct text *out);
/* Takes over `record`, which is allocated. Dies on failure. */
struct boot *boot_unpack(char *record, size_t length);
/* The same through a new memfd, which is returned; or a negative errno. */
int boot_encode(const struct boot *boot);
struct boot *boot_decode(int fd);
void boot_free(struct boot *decoded);
