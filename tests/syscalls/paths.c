/* Path resolution, and the working and root folders. */
#include <signal.h>
#include <sys/wait.h>

#include <linux/openat2.h>

#include "tests/syscalls/files.h"

static int open_resolving(int dirfd, const char *path, uint64_t resolve)
{
	struct open_how how = { .flags = O_RDONLY, .resolve = resolve };

	return (int)syscall(SYS_openat2, dirfd, path, &how, sizeof(how));
}

TEST(dots_and_slashes)
{
	make_folder("a");
	make_folder("a/b");
	make_file("a/f");
	make_file("...");
	make_file(".x");
	make_file("x.");
	ck_assert_file("a//./b/.././/f", "a/f");
	ck_assert_file("a/../...", "...");
	ck_assert_file("./.x", ".x");
	ck_assert_file("./x.", "x.");
	ck_assert_uint_eq(stat_of("/../..//.").st_ino, stat_of("/").st_ino);
	ck_assert_ok(access("a/b///", F_OK));
	ck_assert_errno(access("a/f/", F_OK), ENOTDIR);
	ck_assert_errno(access("a/f/.", F_OK), ENOTDIR);
	ck_assert_errno(access("a/f/..", F_OK), ENOTDIR);
	ck_assert_errno(access("a/absent/..", F_OK), ENOENT);
	ck_assert_errno(access("", F_OK), ENOENT);
}

TEST(lengths)
{
	char *path = repeated('/', PATH_MAX);

	make_file(repeated('n', NAME_MAX));
	ck_assert_errno(access(repeated('n', NAME_MAX + 1), F_OK), ENAMETOOLONG);
	ck_assert_errno(mkdir(repeated('n', NAME_MAX + 1), 0755), ENAMETOOLONG);
	ck_assert_errno(access(test_format("absent/%s", repeated('n', 300)), F_OK), ENOENT);
	ck_assert_errno(access(path, F_OK), ENAMETOOLONG);
	ck_assert_ok(access(path + 1, F_OK));
}

TEST(path_at_the_end_of_memory)
{
	char *path = test_before_bad_pointer(2);

	ck_assert_ok(access(memcpy(path, ".", 2), F_OK));
	ck_assert_errno(access(memset(path, '.', 2), F_OK), EFAULT);
	ck_assert_errno(access(test_bad_pointer(), F_OK), EFAULT);
	ck_assert_errno(syscall(SYS_access, NULL, F_OK), EFAULT);
}

TEST(starting_descriptor)
{
	make_folder("a");
	make_file("a/f");

	int folder = ck_assert_ok(open("a", O_PATH)), file = ck_assert_ok(open("a/f", O_RDONLY));

	ck_assert_ok(faccessat(folder, "f", F_OK, 0));
	ck_assert_errno(faccessat(file, "f", F_OK, 0), ENOTDIR);
	ck_assert_errno(faccessat(file, ".", F_OK, 0), ENOTDIR);
	ck_assert_errno(faccessat(-1, "f", F_OK, 0), EBADF);
	ck_assert_errno(faccessat(-1, "", F_OK, 0), ENOENT);
	ck_assert_ok(faccessat(-1, "/", F_OK, 0));
}

TEST(links_resolve_from_their_own_folder)
{
	make_folder("a");
	make_folder("a/b");
	make_file("a/f");
	make_link("../f", "a/b/up");
	make_link("a/b", "deep");
	make_link(test_format("%s/a/", working_folder()), "absolute");
	ck_assert_file("deep/up", "a/f");
	ck_assert_file("deep/../f", "a/f");
	ck_assert_file("absolute/b/up", "a/f");
}

TEST(trailing_slash_follows_a_link)
{
	make_folder("a");
	make_file("f");
	make_link("a", "to_folder");
	make_link("f", "to_file");
	make_link("f/", "to_file_with_slash");
	ck_assert(S_ISLNK(stat_of("to_folder").st_mode));
	ck_assert(S_ISDIR(stat_of("to_folder/").st_mode));
	ck_assert_errno(access("to_file/", F_OK), ENOTDIR);
	ck_assert_errno(access("to_file_with_slash", F_OK), ENOTDIR);
}

TEST(forty_links_at_most)
{
	make_file("0");
	for (int i = 1; i <= 41; i++)
		make_link(test_format("%d", i - 1), test_format("%d", i));
	make_link("loop/x", "loop");
	ck_assert_file("40", "0");
	ck_assert_errno(access("41", F_OK), ELOOP);
	ck_assert_errno(access("loop", F_OK), ELOOP);
}

TEST(links_may_expand_past_path_max)
{
	char *padding = repeated('/', 3000);

	make_file("f");
	make_link(test_format(".%s.", padding), "here");
	make_link(test_format("here%shere", padding), "twice");
	ck_assert_file(test_format("twice%sf", padding), "f");
}

TEST(dotdot_leaves_a_mount)
{
	ck_assert_uint_ne(stat_of("/proc").st_dev, stat_of("/").st_dev);
	ck_assert_uint_eq(stat_of("/proc/..").st_dev, stat_of("/").st_dev);
	ck_assert_uint_eq(stat_of("/dev/shm/../..").st_ino, stat_of("/").st_ino);
	ck_assert_ok(chdir("/dev/shm"));
	ck_assert_str_eq(working_folder(), "/dev/shm");
}

TEST(working_folder_follows_renames)
{
	char *top = working_folder();

	make_folder("a");
	make_folder("a/b");
	make_folder("c");
	make_file("c/f");
	ck_assert_ok(chdir("a/b"));
	ck_assert_ok(rename("../../a", "../../a much longer name"));
	ck_assert_str_eq(working_folder(), test_format("%s/a much longer name/b", top));
	ck_assert_ok(rename("../b", "../../c/d"));
	ck_assert_str_eq(working_folder(), test_format("%s/c/d", top));
	ck_assert_file("../f", "c/f");
}

TEST(removed_working_folder)
{
	char name[PATH_MAX];
	ino_t top = stat_of(".").st_ino;

	make_folder("a");
	ck_assert_ok(chdir("a"));
	ck_assert_errno(access("f", F_OK), ENOENT);
	ck_assert_ok(rmdir("../a"));
	make_folder("../a");
	make_file("../a/f");
	ck_assert_errno(syscall(SYS_getcwd, name, sizeof(name)), ENOENT);
	ck_assert_errno(access("f", F_OK), ENOENT);
	ck_assert_errno(creat("f", 0644), ENOENT);
	ck_assert_errno(mkdir("f", 0755), ENOENT);
	ck_assert_errno(rename("../a/f", "f"), ENOENT);
	ck_assert_uint_eq(stat_of(".").st_nlink, 0);
	ck_assert_uint_eq(stat_of("..").st_ino, top);
}

TEST(getcwd_sizes)
{
	char *name = working_folder();
	long size = (long)strlen(name) + 1;

	ck_assert_int_eq(syscall(SYS_getcwd, name, size), size);
	ck_assert_errno(syscall(SYS_getcwd, name, size - 1), ERANGE);
	ck_assert_errno(syscall(SYS_getcwd, test_bad_pointer(), PATH_MAX), EFAULT);
}

TEST(tree_deeper_than_path_max)
{
	enum { DEPTH = 1500 };
	char name[2 * PATH_MAX];

	for (int i = 0; i < DEPTH; i++)
		ck_assert_ok(mkdir("deep", 0755) ?: chdir("deep"));
	ck_assert_errno(syscall(SYS_getcwd, name, sizeof(name)), ENAMETOOLONG);
	for (int i = 0; i < DEPTH; i++)
		ck_assert_ok(chdir("..") ?: rmdir("deep"));
}

TEST(chdir_and_fchdir)
{
	char *top = working_folder();

	make_folder("a");
	make_file("f");
	make_link("a", "l");
	ck_assert_errno(chdir("f"), ENOTDIR);
	ck_assert_errno(chdir("absent"), ENOENT);
	ck_assert_errno(fchdir(open("f", O_RDONLY)), ENOTDIR);
	ck_assert_errno(fchdir(-1), EBADF);
	ck_assert_ok(fchdir(open("l", O_PATH)));
	ck_assert_str_eq(working_folder(), test_format("%s/a", top));
}

TEST_IF(chroot_confines_paths, geteuid() == 0)
{
	make_folder("jail");
	make_file("jail/f");
	make_link("/../../f", "jail/l");
	ck_assert_errno(chroot("jail/f"), ENOTDIR);
	ck_assert_ok(chroot("jail"));
	ck_assert_contains(working_folder(), "(unreachable)/");
	ck_assert_ok(chdir("/.."));
	ck_assert_str_eq(working_folder(), "/");
	ck_assert_file("l", "jail/f");
}

TEST_IF(a_root_is_inherited_and_shows_from_outside, geteuid() == 0)
{
	const char *jail = test_format("%s/jail", working_folder());
	int proc = ck_assert_ok(open("/proc", O_RDONLY)), outside = open(".", O_RDONLY);
	char text[PATH_MAX] = "";

	make_folder("jail");
	make_file("jail/f");

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		if (chroot("jail") || raise(SIGSTOP))
			_exit(1);
		if (!fork())
			_exit(access("/f", F_OK) || execl("/bin/true", "true", NULL) != -1 ? 2 : 0);

		int status;

		_exit(wait(&status) < 0 || status);
	}
	ck_assert_ok(waitpid(child, NULL, WUNTRACED));
	ck_assert_str_eq(link_text(test_format("/proc/%d/root", child)), jail);
	ck_assert_file(test_format("/proc/%d/root/f", child), "jail/f");
	ck_assert_ok(kill(child, SIGCONT));
	ck_assert_exits(child, 0);

	/* Names are told from the new root, and a descriptor still leads out of it. */
	int file = ck_assert_ok(open("jail/f", O_RDONLY));

	ck_assert_ok(chroot("jail"));
	ck_assert_ok(readlinkat(proc, test_format("self/fd/%d", file), text, sizeof(text)));
	ck_assert_str_eq(text, "/f");
	ck_assert_ok(fchdir(outside));
	ck_assert_ok(chroot("."));
	ck_assert_file("/jail/f", "jail/f");
}

TEST(descriptor_links_lead_to_the_file)
{
	make_folder("a");
	make_file("a/f");

	int folder = ck_assert_ok(open("a", O_RDONLY)), file = ck_assert_ok(open("a/f", O_RDONLY));

	ck_assert_ok(rename("a", "b"));
	ck_assert_file(test_format("%s/f", fd_link(folder)), "a/f");
	ck_assert_str_eq(link_text(fd_link(file)), test_format("%s/b/f", working_folder()));
	ck_assert_ok(unlink("b/f"));
	make_file("b/f");
	ck_assert_str_eq(link_text(fd_link(file)),
			 test_format("%s/b/f (deleted)", working_folder()));
	ck_assert_file(fd_link(file), "a/f");
	ck_assert_errno(access(test_format("%s/", fd_link(file)), F_OK), ENOTDIR);
}

TEST(resolve_beneath)
{
	make_folder("a");
	make_file("f");
	make_link("/", "absolute");
	make_link("../..", "a/out");
	ck_assert_ok(open_resolving(AT_FDCWD, "a/.", RESOLVE_BENEATH));
	ck_assert_errno(open_resolving(AT_FDCWD, "..", RESOLVE_BENEATH), EXDEV);
	ck_assert_errno(open_resolving(AT_FDCWD, "/", RESOLVE_BENEATH), EXDEV);
	ck_assert_errno(open_resolving(AT_FDCWD, "absolute", RESOLVE_BENEATH), EXDEV);
	ck_assert_errno(open_resolving(open("/proc/self", O_PATH), "cwd", RESOLVE_BENEATH), EXDEV);
}

TEST(resolve_in_root)
{
	make_folder("a");
	make_file("a/f");
	make_link("/f", "a/l");

	int root = ck_assert_ok(open("a", O_PATH)), fd;

	/* Linux gives EAGAIN if anything on the machine is renamed during a "..". */
	while ((fd = open_resolving(root, "/../../l", RESOLVE_IN_ROOT)) < 0 && errno == EAGAIN)
		continue;
	ck_assert_str_eq(test_read_fd(fd, NULL), "a/f");
	ck_assert_errno(open_resolving(root, "/proc", RESOLVE_IN_ROOT), ENOENT);
}

TEST(resolve_without_links_or_mounts)
{
	make_link(".", "l");
	ck_assert_errno(open_resolving(AT_FDCWD, "l/.", RESOLVE_NO_SYMLINKS), ELOOP);
	ck_assert_ok(open_resolving(AT_FDCWD, "l", RESOLVE_NO_MAGICLINKS | RESOLVE_NO_XDEV));
	ck_assert_ok(open_resolving(AT_FDCWD, "/proc/self", RESOLVE_NO_MAGICLINKS));
	ck_assert_errno(open_resolving(AT_FDCWD, "/proc/self/cwd", RESOLVE_NO_MAGICLINKS), ELOOP);
	ck_assert_errno(open_resolving(AT_FDCWD, "/proc", RESOLVE_NO_XDEV), EXDEV);
	ck_assert_errno(open_resolving(open("/proc", O_PATH), "..", RESOLVE_NO_XDEV), EXDEV);
	ck_assert_errno(open_resolving(AT_FDCWD, "never looked up", RESOLVE_CACHED), EAGAIN);
}
