/* base/container.h - what the sentry of an OCI container asks of the host side; see docs/oci.md.
 *
 * That sentry may open no file of the container's. It looks names up by itself, and asks for each
 * descriptor and each change. A request crosses a SOCK_SEQPACKET pair of its own, and is answered
 * with a `struct message` whose value[0] is an errno, and at most one descriptor. Both ends are of
 * one build. The host side trusts none of what it receives. */
#pragma once

#include <limits.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <time.h>

#include "base/util.h"

/* The `text` of a VIEW_MOUNT entry. They are mounted in their order, and the first is the root. */
#define MOUNT_VOLUME "bind" /* the host's folder or file `fd`, which is an O_PATH one */
#define MOUNT_TMPFS  "tmpfs"
#define MOUNT_DEV    "dev"
#define MOUNT_DEVPTS "devpts"
#define MOUNT_PROC   "proc"
#define MOUNT_SYSFS  "sysfs"
#define MOUNT_MASK   "mask" /* an empty folder or /dev/null, if there is anything to cover */

struct container_address {
	struct in6_addr address; /* IPv4 as ::ffff:a.b.c.d */
	uint8_t prefix;		 /* 0 if there is no such address */
};

struct boot_container {
	bool present;
	int request_fd, datagram_fd;
	bool names_checked; /* an allowlist holds, so the box's own DNS answers every query */
	size_t files_max;   /* how many descriptors of volumes the sentry can hold */
	struct container_address v4, v6;
	char host_name[HOST_NAME_MAX + 1], domain_name[HOST_NAME_MAX + 1];
};

/* What a container's command starts with, besides the ids and groups in its `struct boot`. */
struct boot_rights {
	bool given; /* without it, the command has the ids of the box */
	bool no_new_privs;
	uint64_t effective, permitted, inheritable, bounding, ambient;
	uint32_t limits_given; /* a bit for each resource */
	struct rlimit limits[RLIM_NLIMITS];
};

enum container_ask {
	/* About `path` in the volume `mount`. A path has no "." or "..", and "" is the volume. */
	ASK_OPEN = 1, /* flags: O_PATH, O_RDONLY, or O_RDWR with or without O_APPEND */
	ASK_CREATE,   /* mode, uid and gid; other: a symbolic link's target */
	ASK_LINK,     /* other: the new name */
	ASK_REMOVE,   /* flags: AT_REMOVEDIR or 0 */
	ASK_RENAME,   /* other: the new name; flags: as for renameat2(2), but no whiteout */
	ASK_CHANGE,   /* flags: enum container_change */

	ASK_PORT,	  /* the same port in the container's network, for the socket `id` */
	ASK_RELEASE_PORT, /* id */

	/* Sent once, before any guest runs, and answered when the container is started. With an
	 * `error` it cannot be: `flags` is then an `enum exec_step`, or FAILED_MOUNT. */
	ASK_START,
};

enum container_change { CHANGE_MODE = 1, CHANGE_OWNER = 2, CHANGE_SIZE = 4, CHANGE_TIMES = 8 };
enum container_port { PORT_DATAGRAMS = 1, PORT_V6_ONLY = 2, PORT_SHARED = 4, PORT_ANY_WILL_DO = 8 };
#define FAILED_MOUNT 0x100

struct container_request {
	uint32_t type, mount, flags;
	int32_t error;
	uint32_t mode, uid, gid;
	int64_t size;
	struct timespec times[2]; /* as for utimensat(2) */
	uint64_t id;
	struct in6_addr address;
	uint16_t port;
	char path[PATH_MAX], other[PATH_MAX];
};

/* Opens each packet on `datagram_fd`, a non-blocking pair that drops what does not fit. */
struct datagram_header {
	uint64_t id;
	struct in6_addr peer;
	uint16_t peer_port;
	uint16_t refused; /* it is one of the sentry's own, which found no socket at `peer` */
	uint32_t unused;
};

#define DATAGRAM_MAX_BYTES (64 * KIB)

/* For the sentry. */
void container_connect(int request_fd);
/* Waits with the kernel lock held. Returns 0 or a negative errno. */
int container_ask(const struct container_request *request);
/* The same, but success is a descriptor. */
must_check int container_ask_for_file(const struct container_request *request);
