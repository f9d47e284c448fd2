#include "host/oci/mirror.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/oci/inside.h"

/* In a user namespace, a remount has to repeat these. */
#define KEPT_FLAGS (ST_NOSUID | ST_NODEV | ST_NOEXEC)

static bool make_read_only(int root_fd, const char *path)
{
	scoped_fd int fd = inside_find(root_fd, path);
	struct statvfs status;

	return fd >= 0 && !fstatvfs(fd, &status) &&
	       !mount(NULL, path_of_fd(fd).text, NULL,
		      MS_REMOUNT | MS_BIND | MS_RDONLY | (status.f_flag & KEPT_FLAGS), NULL);
}

/* What only the sentry holds is empty here, and takes no file. So what is mounted in that has no
 * place. */
static bool reflect(int root_fd, const struct mount_spec *spec)
{
	scoped_fd int fd = inside_find(root_fd, spec->entry.path);
	const struct fd_path place = path_of_fd(fd);

	if (fd < 0 || (!spec->source && faccessat(fd, ".", F_OK, 0)))
		return true;
	if (!spec->source)
		return !mount("tmpfs", place.text, "tmpfs", MS_RDONLY, NULL);
	if (mount(spec->part ? place.text : spec->source, place.text, NULL,
		  MS_BIND | (spec->shallow ? 0 : MS_REC), NULL))
		return false;
	return !(spec->entry.flags & VIEW_READ_ONLY) || make_read_only(root_fd, spec->entry.path);
}

static bool become_root(int root_fd, bool no_pivot)
{
	if (fchdir(root_fd))
		return false;
	if (no_pivot)
		return !mount(".", "/", NULL, MS_MOVE, NULL) && !chroot(".");
	return !syscall(SYS_pivot_root, ".", ".") && !umount2(".", MNT_DETACH);
}

void mirror_enter(const struct mounts *mounts, bool no_pivot)
{
	const struct mount_spec *root = &mounts->list[0];

	if (mount(root->source, root->source, NULL, MS_BIND | MS_REC, NULL))
		die("cannot mount %s: %m", shown(root->source));

	scoped_fd int root_fd = open(root->source, O_PATH | O_CLOEXEC);

	for (const struct mount_spec *spec = root + 1; spec < root + mounts->count; spec++) {
		if (!reflect(root_fd, spec))
			die("cannot mount on %s: %m", shown(spec->entry.path));
	}
	if (root->entry.flags & VIEW_READ_ONLY && !make_read_only(root_fd, "/"))
		die("cannot make %s read-only: %m", shown(root->source));
	/* A root that is the host's own is in place already, and cannot be pivoted to. */
	if (root->source[1] && !become_root(root_fd, no_pivot))
		die("cannot make %s the root: %m; try --no-pivot", shown(root->source));
}
