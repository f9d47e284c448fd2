/* platform/rewrite/main.c - turret-rewrite: fills the cache of rewritten text.
 * Its working folder is the cache, and its descriptors from 3 up are the files. Nobody waits for
 * it or reads its output. Helpers of one cache take turns, so no file is rewritten twice. */
#include <fcntl.h>
#include <linux/ioprio.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/rewrite/folder.h"

#define FIRST_FILE_FD	  3
#define CACHE_MAX_BYTES	  (512 * MIB)
#define CACHE_MAX_ENTRIES 8192
#define LIFETIME_SECONDS  600

static void lower_priority(void)
{
	/* Under autogroup scheduling, niceness counts only within a session. */
	scoped_fd int group = getsid(0) == getpid() ? open("/proc/self/autogroup", O_WRONLY) : -1;

	if (group >= 0)
		dprintf(group, "19");
	setpriority(PRIO_PROCESS, 0, 19);
	syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, 7));
}

int main(int argc, char **argv)
{
	int end = FIRST_FILE_FD;

	if (argc != 2 || strcmp(argv[1], "--batch") != 0)
		die("turret-rewrite is a helper of `turret run`, which starts it when needed");
	while (fcntl(end, F_GETFD) >= 0)
		end++;
	lower_priority();
	alarm(LIFETIME_SECONDS);
	signal(SIGXFSZ, SIG_IGN);

	scoped_fd int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Where locks do not work, helpers only repeat each other's work. */
	flock(folder, LOCK_EX);
	for (int fd = FIRST_FILE_FD; fd < end; fd++) {
		if (lane_folder_add(fd))
			lane_folder_trim(CACHE_MAX_BYTES, CACHE_MAX_ENTRIES);
		close(fd);
	}
	return 0;
}
