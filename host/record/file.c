#include "host/record/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/record/line.h"

#define APPENDING (O_RDWR | O_APPEND | O_CLOEXEC)

/* A reader holds the lock for a moment, to learn whether a run does. */
#define LOCK_TRIES 20
#define LOCK_PAUSE (10 * 1000) /* microseconds */

int record_file_of_box(const struct box *box)
{
	int fd = box->throwaway
			 ? openat(box->fd, ".", APPENDING | O_TMPFILE | O_EXCL, 0600)
			 : openat(box->fd, RECORD_FILE, APPENDING | O_CREAT | O_NOFOLLOW, 0600);

	/* Not every file system has files without a name. */
	if (fd < 0 && box->throwaway)
		fd = memfd_create("turret-record", MFD_CLOEXEC);
	if (fd < 0)
		die("cannot open %s/" RECORD_FILE ": %m", shown(box->path));
	return fd;
}

static void lock(int fd, const char *path)
{
	for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; tries++) {
		if (tries == LOCK_TRIES)
			die("--record '%s': another run is writing to it; name another file",
			    shown(path));
		usleep(LOCK_PAUSE);
	}
}

static bool starts_as_record(int fd)
{
	char start[sizeof(RECORD_START) - 1];
	ssize_t got = pread(fd, start, sizeof(start), 0);

	return got >= 0 && !memcmp(start, RECORD_START, got);
}

int record_file_at(const char *path)
{
	struct stat file;

	/* A link may be a project's own, and a pipe would let its reader stall the box. */
	if (!lstat(path, &file) && !S_ISREG(file.st_mode))
		die("--record '%s': it is a %s; name a regular file", shown(path),
		    S_ISLNK(file.st_mode)   ? "link"
		    : S_ISDIR(file.st_mode) ? "folder"
					    : "pipe, socket or device");

	int fd = open(path, APPENDING | O_CREAT | O_NOFOLLOW | O_NOCTTY, 0600);

	if (fd < 0)
		die("--record '%s': %m", shown(path));
	lock(fd, path);
	if (!starts_as_record(fd))
		die("--record '%s': that file holds something else; name a new one, or a record to "
		    "add to",
		    shown(path));
	return fd;
}

bool record_file_busy(const char *path)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}
