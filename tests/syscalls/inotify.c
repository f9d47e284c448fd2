#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#include "tests/syscalls/files.h"
#include "tests/syscalls/kernel.h"

#define NAMES (IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_ATTRIB)

static int instance = -1;
static uint32_t cookies[64]; /* of the events last taken */

static int watch(const char *path, uint32_t mask)
{
	if (instance < 0)
		instance = ck_assert_ok(inotify_init1(IN_NONBLOCK));
	return ck_assert_ok(inotify_add_watch(instance, path, mask));
}

/* The queued events, each as "WATCH:KIND[/][:NAME] ". */
static const char *events(void)
{
	static const char *const kinds[] = {
		"access",  "modify",  "attrib",	  "written", "closed", "open",
		"from",	   "to",      "create",	  "delete",  "gone",   "moved",
		"unknown", "unmount", "overflow", "ignored",
	};
	_Alignas(struct inotify_event) char buffer[4096];
	ssize_t length = read(instance, buffer, sizeof(buffer));
	const char *text = "";

	for (ssize_t at = 0, count = 0; at < length; count++) {
		const struct inotify_event *event = (const void *)(buffer + at);

		ck_assert_int_eq(__builtin_popcount(event->mask & ~IN_ISDIR), 1);
		text = test_format("%s%d:%s%s%s%s ", text, event->wd,
				   kinds[__builtin_ctz(event->mask)],
				   event->mask & IN_ISDIR ? "/" : "", event->len ? ":" : "",
				   event->len ? event->name : "");
		cookies[count] = event->cookie;
		at += (ssize_t)sizeof(*event) + event->len;
	}
	return text;
}

#define ck_assert_events(expected)                 \
	do {                                       \
		const char *taken = events();      \
		ck_assert_str_eq(taken, expected); \
	} while (0)

TEST(follows_a_file_through_its_life)
{
	char byte;

	watch(".", IN_ALL_EVENTS);

	int fd = ck_assert_ok(open("f", O_RDWR | O_CREAT | O_TRUNC, 0644));

	watch("f", IN_ALL_EVENTS);
	ck_assert_events("1:create:f 1:open:f ");
	ck_assert_int_eq(write(fd, "x", 1), 1);
	ck_assert_int_eq(pread(fd, &byte, 1, 0), 1);
	ck_assert_events("1:modify:f 2:modify 1:access:f 2:access ");
	ck_assert_int_eq(write(fd, "", 0), 0);
	ck_assert_int_eq(read(fd, &byte, 1), 0);
	close(dup(fd));
	ck_assert_errno(open("f", O_RDONLY | O_DIRECTORY), ENOTDIR);
	ck_assert_events("");
	close(fd);
	close(open("f", O_RDONLY));
	ck_assert_events("1:written:f 2:written 1:open:f 2:open 1:closed:f 2:closed ");
	ck_assert_ok(unlink("f"));
	ck_assert_events("2:attrib 2:gone 2:ignored 1:delete:f ");
}

TEST(attributes_and_sizes)
{
	const struct timespec now = { .tv_nsec = UTIME_NOW }, omit = { .tv_nsec = UTIME_OMIT };

	make_file("f");

	int fd = ck_assert_ok(open("f", O_RDWR));

	watch(".", IN_ATTRIB | IN_MODIFY | IN_ACCESS);
	ck_assert_ok(chmod("f", 0600));
	ck_assert_ok(truncate("f", 5));
	ck_assert_ok(fchown(fd, geteuid(), -1));
	ck_assert_ok(ftruncate(fd, 9));
	ck_assert_ok(futimens(fd, NULL));
	ck_assert_events("1:attrib:f 1:modify:f 1:attrib:f 1:modify:f 1:attrib:f ");
	ck_assert_ok(futimens(fd, (struct timespec[]){ omit, now }));
	ck_assert_ok(futimens(fd, (struct timespec[]){ now, omit }));
	ck_assert_ok(chown("f", -1, -1));
	ck_assert_ok(fallocate(fd, 0, 0, 100));
	ck_assert_ok(chmod(".", 0700));
	ck_assert_ok(open("f", O_WRONLY | O_TRUNC));
	ck_assert_events("1:modify:f 1:access:f 1:modify:f 1:attrib/ 1:modify:f ");
}

TEST(copies_count_as_reads_and_writes)
{
	make_file("a");

	int from = open("a", O_RDONLY), to = open("b", O_WRONLY | O_CREAT, 0644);

	watch(".", IN_ACCESS | IN_MODIFY);
	ck_assert_int_eq(copy_file_range(from, NULL, to, NULL, 1, 0), 1);

	const char *taken = events(), *early = "1:modify:b ";

	/* Where it copies through a pipe, an older Linux tells of the write twice. */
	if (linux_before(6, 8) && !strncmp(taken, early, strlen(early)))
		taken += strlen(early);
	ck_assert_str_eq(taken, "1:access:a 1:modify:b ");
}

TEST(folders)
{
	watch(".", IN_ALL_EVENTS);
	make_folder("d");
	watch("d", IN_ALL_EVENTS);

	DIR *folder = opendir("d");

	ck_assert_ptr_nonnull(readdir(folder));
	closedir(folder);
	ck_assert_events(
		"1:create/:d 1:open/:d 2:open/ 1:access/:d 2:access/ 1:closed/:d 2:closed/ ");
	make_link("x", "d/link");
	ck_assert_ok(mkfifo("d/fifo", 0600));
	ck_assert_ok(unlink("d/link"));
	ck_assert_ok(unlink("d/fifo"));
	ck_assert_events("2:create:link 2:create:fifo 2:delete:link 2:delete:fifo ");
	ck_assert_ok(rename("d", "e"));
	ck_assert_ok(rmdir("e"));
	ck_assert_events("1:from/:d 1:to/:e 2:moved 2:gone 2:ignored 1:delete/:e ");
}

TEST(renames_pair_up_by_cookie)
{
	make_folder("d");
	make_file("a");
	make_file("d/b");
	make_file("c");
	watch(".", NAMES);
	watch("d", NAMES);
	watch("a", NAMES);
	watch("d/b", NAMES);
	ck_assert_ok(rename("a", "d/b"));
	ck_assert_events("1:from:a 2:to:b 4:attrib 3:moved 4:gone 4:ignored ");
	ck_assert(cookies[0] && cookies[0] == cookies[1] && !cookies[2]);
	ck_assert_ok(renameat2(AT_FDCWD, "d/b", AT_FDCWD, "c", RENAME_EXCHANGE));
	ck_assert_events("2:from:b 1:to:c 3:moved 1:from:c 2:to:b ");
	ck_assert(cookies[0] == cookies[1] && cookies[3] == cookies[4] && cookies[0] != cookies[3]);
	ck_assert_ok(chmod("c", 0600));
	ck_assert_events("1:attrib:c 3:attrib ");
}

TEST(a_watch_belongs_to_the_file_and_not_its_name)
{
	make_file("a");
	watch(".", NAMES);
	watch("a", NAMES | IN_MODIFY);
	ck_assert_ok(link("a", "b"));
	ck_assert_int_eq(watch("b", NAMES | IN_MODIFY), 2);
	ck_assert_ok(unlink("a"));
	ck_assert_events("2:attrib 1:create:b 2:attrib 1:delete:a ");

	int fd = ck_assert_ok(open("b", O_WRONLY));

	ck_assert_ok(unlink("b"));
	ck_assert_int_eq(write(fd, "x", 1), 1);
	ck_assert_events("2:attrib 1:delete:b 2:modify ");
	close(fd);
	ck_assert_events("2:gone 2:ignored ");
	ck_assert_errno(inotify_rm_watch(instance, 2), EINVAL);
}

TEST(unlinked_files_can_be_left_out)
{
	int fd = ck_assert_ok(open("f", O_WRONLY | O_CREAT, 0644));

	ck_assert_ok(unlink("f"));
	watch(".", IN_MODIFY);
	ck_assert_int_eq(write(fd, "x", 1), 1);
	ck_assert_events("1:modify:f ");
	watch(".", IN_MODIFY | IN_EXCL_UNLINK);
	ck_assert_int_eq(write(fd, "x", 1), 1);
	ck_assert_events("");
}

TEST(masks_are_replaced_or_added_to)
{
	watch(".", IN_CREATE);
	watch(".", IN_DELETE);
	make_file("a");
	ck_assert_int_eq(watch(".", IN_CREATE | IN_MASK_ADD), 1);
	ck_assert_errno(inotify_add_watch(instance, ".", IN_OPEN | IN_MASK_CREATE), EEXIST);
	make_file("b");
	ck_assert_ok(unlink("a"));
	ck_assert_ok(inotify_rm_watch(instance, 1));
	make_file("c");
	ck_assert_events("1:create:b 1:delete:a 1:ignored ");
	ck_assert_int_eq(watch(".", IN_CREATE | IN_ONESHOT), 2);
	make_file("d");
	make_file("e");
	ck_assert_events("2:create:d 2:ignored ");
}

TEST(links_are_followed_unless_told)
{
	make_file("f");
	make_link("f", "link");
	ck_assert_int_eq(watch("link", IN_ATTRIB), watch("f", IN_ATTRIB));
	ck_assert_int_eq(watch("link", IN_DELETE_SELF | IN_DONT_FOLLOW), 2);
	ck_assert_ok(unlink("link"));
	ck_assert_events("2:gone 2:ignored ");
}

TEST(works_in_memory_too)
{
	char folder[] = "/dev/shm/inotify-XXXXXX";

	ck_assert_ptr_nonnull(mkdtemp(folder));
	watch(folder, NAMES);
	make_file(test_format("%s/f", folder));
	ck_assert_ok(unlink(test_format("%s/f", folder)));
	ck_assert_ok(rmdir(folder));
	ck_assert_events("1:create:f 1:delete:f 1:gone 1:ignored ");
}

TEST(refuses_bad_arguments)
{
	int plain = ck_assert_ok(open("f", O_RDWR | O_CREAT, 0644));

	watch(".", IN_CREATE);
	ck_assert_errno(inotify_init1(1), EINVAL);
	ck_assert_errno(inotify_add_watch(-1, ".", 0), EINVAL);
	ck_assert_errno(inotify_add_watch(-1, ".", IN_OPEN), EBADF);
	ck_assert_errno(inotify_add_watch(plain, ".", IN_OPEN), EINVAL);
	ck_assert_errno(inotify_add_watch(instance, ".", IN_OPEN | 0x100000), EINVAL);
	ck_assert_errno(inotify_add_watch(instance, ".", IN_MASK_ADD | IN_MASK_CREATE), EINVAL);
	ck_assert_errno(inotify_add_watch(instance, test_bad_pointer(), IN_OPEN), EFAULT);
	ck_assert_errno(inotify_add_watch(instance, "", IN_OPEN), ENOENT);
	ck_assert_errno(inotify_add_watch(instance, "f", IN_OPEN | IN_ONLYDIR), ENOTDIR);
	ck_assert_errno(inotify_rm_watch(-1, 1), EBADF);
	ck_assert_errno(inotify_rm_watch(plain, 1), EINVAL);
	ck_assert_errno(inotify_rm_watch(instance, -1), EINVAL);
	ck_assert_errno(write(instance, "x", 1), EBADF);
}

TEST_IF(needs_read_permission, geteuid() != 0)
{
	watch(".", IN_CREATE);
	ck_assert_ok(open("f", O_WRONLY | O_CREAT, 0200));
	ck_assert_errno(inotify_add_watch(instance, "f", IN_OPEN), EACCES);
}

TEST(reads_whole_events)
{
	char buffer[256];
	int bytes;

	watch(".", IN_CREATE);
	ck_assert_errno(read(instance, buffer, 1), EAGAIN);
	make_file("fifteen-letters");
	make_file("sixteen--letters");
	make_file("lost");
	ck_assert_ok(ioctl(instance, FIONREAD, &bytes));
	ck_assert_int_eq(bytes, 32 + 48 + 32);
	ck_assert_errno(read(instance, buffer, 31), EINVAL);
	ck_assert_int_eq(read(instance, buffer, 79), 32);
	ck_assert_int_eq(read(instance, buffer, 48), 48);
	ck_assert_errno(read(instance, test_bad_pointer(), 64), EFAULT);
	ck_assert_events("");
}

TEST(merges_repeats_and_reports_overflow)
{
	long limit = strtol(test_read_file("/proc/sys/fs/inotify/max_queued_events"), NULL, 10);
	int fds[2] = { open("a", O_RDWR | O_CREAT, 0644), open("b", O_RDWR | O_CREAT, 0644) };
	struct inotify_event last;
	long written = 0;

	watch("a", IN_MODIFY);
	watch("b", IN_MODIFY);
	ck_assert_int_eq(write(fds[0], "x", 1) + write(fds[0], "x", 1), 2);
	ck_assert_events("1:modify ");
	for (long i = 0; i < limit + 10; i++)
		written += pwrite(fds[i % 2], "x", 1, 0);
	ck_assert_int_eq(written, limit + 10);
	ck_assert_int_eq(read(instance, test_alloc(limit * 16), limit * 16), limit * 16);
	ck_assert_int_eq(read(instance, &last, sizeof(last)), sizeof(last));
	ck_assert(last.wd == -1 && last.mask == IN_Q_OVERFLOW);
	ck_assert_events("");
}

TEST(wakes_readers_and_pollers)
{
	int poller = ck_assert_ok(epoll_create1(0));
	struct epoll_event ready = { .events = EPOLLIN };

	instance = ck_assert_ok(inotify_init1(IN_CLOEXEC));
	ck_assert_int_eq(fcntl(instance, F_GETFD), FD_CLOEXEC);
	watch(".", IN_CREATE);
	ck_assert_ok(epoll_ctl(poller, EPOLL_CTL_ADD, instance, &ready));
	ck_assert_int_eq(epoll_wait(poller, &ready, 1, 0), 0);

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		usleep(20000);
		_exit(mkdir("d", 0755));
	}
	ck_assert_events("1:create/:d ");
	ck_assert_exits(child, 0);
	make_file("f");
	ck_assert_int_eq(epoll_wait(poller, &ready, 1, 0), 1);
}

TEST(signals_its_owner)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	sigprocmask(SIG_BLOCK, &set, NULL);
	watch(".", IN_CREATE);
	ck_assert_ok(fcntl(instance, F_SETOWN, getpid()));
	ck_assert_ok(fcntl(instance, F_SETFL, O_ASYNC | O_NONBLOCK));
	make_file("f");
	ck_assert_int_eq(sigtimedwait(&set, NULL, &(struct timespec){ .tv_sec = 10 }), SIGIO);
}
