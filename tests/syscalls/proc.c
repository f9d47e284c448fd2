#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "tests/syscalls/privilege.h"
#include "tests/syscalls/waiting.h"

static char *link_text(const char *path)
{
	char *text = test_alloc(PATH_MAX);

	ck_assert_ok(readlink(path, text, PATH_MAX - 1));
	return text;
}

static bool lists(const char *folder, int number)
{
	DIR *stream = opendir(folder);
	const char *name = test_format("%d", number);
	const struct dirent *entry;

	ck_assert_ptr_nonnull(stream);
	while ((entry = readdir(stream)) && strcmp(entry->d_name, name))
		continue;
	closedir(stream);
	return entry;
}

/* Fields are numbered as in proc(5), from 3 up. */
static long stat_field(pid_t pid, int number)
{
	const char *at = strrchr(test_read_file(test_format("/proc/%d/stat", pid)), ')');

	for (int field = 2; field < number; field++) {
		at = strchr(at + 1, ' ');
		ck_assert_ptr_nonnull(at);
	}
	return number == 3 ? at[1] : strtol(at, NULL, 10);
}

/* The line of maps that covers `address`. */
static char *mapping_of(const void *address)
{
	for (char *rest = test_read_file("/proc/self/maps"), *line; (line = strsep(&rest, "\n"));) {
		char *end;

		if (strtoul(line, &end, 16) <= (uintptr_t)address && *end &&
		    (uintptr_t)address < strtoul(end + 1, NULL, 16))
			return line;
	}
	ck_abort_msg("%p is not in the maps", address);
	return NULL;
}

TEST(links_of_a_process)
{
	char *here = getcwd(test_alloc(PATH_MAX), PATH_MAX);

	ck_assert_str_eq(link_text("/proc/self"), test_format("%d", getpid()));
	ck_assert_str_eq(link_text("/proc/thread-self"),
			 test_format("%d/task/%d", getpid(), gettid()));
	ck_assert_str_eq(link_text("/proc/self/cwd"), here);
	ck_assert_str_eq(link_text("/proc/self/root"), "/");
	ck_assert_contains(link_text("/proc/self/exe"), "test-syscalls");
	ck_assert_mem_eq(test_read_file("/proc/self/exe"), "\177ELF", 4);
	test_write_file("/proc/self/cwd/file", "text");
	ck_assert_file("file", "text");
}

TEST(descriptor_links_lead_to_the_open_file)
{
	int ends[2];

	test_write_file("file", "text");

	int fd = ck_assert_ok(open("file", O_RDONLY | O_CLOEXEC));
	const char *link = test_format("/proc/self/fd/%d", fd);

	ck_assert_ok(unlink("file"));
	ck_assert_contains(link_text(link), "/file (deleted)");
	ck_assert_file(link, "text");
	ck_assert_ok(lseek(fd, 3, SEEK_SET));
	ck_assert_contains(test_read_file(test_format("/proc/self/fdinfo/%d", fd)),
			   "pos:\t3\nflags:\t02100000\n");
	ck_assert_ok(dup2(fd, 200));
	ck_assert(lists("/proc/self/fd", 200));
	close(200);
	ck_assert(!lists("/proc/self/fd", 200));
	ck_assert_errno(access("/proc/self/fd/200", F_OK), ENOENT);
	ck_assert_errno(access(test_format("/proc/self/fd/0%d", fd), F_OK), ENOENT);
	ck_assert_errno(access("/proc/self/fd/99999999999999999999", F_OK), ENOENT);

	ck_assert_ok(pipe(ends));
	ck_assert_contains(link_text(test_format("/proc/self/fd/%d", ends[0])), "pipe:[");
	test_write_file(test_format("/proc/self/fd/%d", ends[1]), "piped");
	close(ends[1]);
	ck_assert_str_eq(test_read_fd(ends[0], NULL), "piped");
}

TEST(stat_and_status_describe_the_caller)
{
	ck_assert_ok(prctl(PR_SET_NAME, "a) b\n"));
	signal(SIGHUP, SIG_IGN);

	const char *status = test_read_file("/proc/self/status");

	ck_assert_contains(status, "Name:\ta) b\\n\nUmask:\t0022\nState:\tR (running)\n");
	ck_assert_contains(status, test_format("\nPid:\t%d\nPPid:\t%d\n", getpid(), getppid()));
	ck_assert_contains(status, test_format("\nUid:\t%u\t", getuid()));
	ck_assert_contains(status, "\nThreads:\t1\n");
	ck_assert(strtoul(strstr(status, "SigIgn:") + 7, NULL, 16) & 1);
	ck_assert_int_gt(strtol(strstr(status, "VmRSS:") + 6, NULL, 10), 0);
	ck_assert_int_eq(stat_field(getpid(), 4), getppid());
	ck_assert_int_eq(stat_field(getpid(), 5), getpgrp());
	ck_assert_int_eq(stat_field(getpid(), 6), getsid(0));
	ck_assert_int_eq(stat_field(getpid(), 19), getpriority(PRIO_PROCESS, 0));
	ck_assert_int_eq(stat_field(getpid(), 20), 1);
	ck_assert_int_gt(stat_field(getpid(), 24), 0);
	ck_assert_int_eq(stat_field(getpid(), 38), SIGCHLD);
	ck_assert_int_eq(stat_field(getpid(), 48), (long)program_invocation_name);
	ck_assert_int_eq(stat_field(getpid(), 52), 0);
	ck_assert_int_gt(strtol(test_read_file("/proc/self/statm"), NULL, 10), 0);
}

TEST(a_child_shows_until_it_is_reaped)
{
	int ends[2];
	char byte;
	size_t size;

	ck_assert_ok(pipe(ends));

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		dup2(ends[1], 1);
		execle("/bin/sh", "name", "-c", "echo; kill -STOP $$", NULL,
		       (char *[]){ "A=b", NULL });
		_exit(1);
	}
	ck_assert_int_eq(read(ends[0], &byte, 1), 1);
	ck_assert_ok(waitpid(child, NULL, WUNTRACED));

	int folder = ck_assert_ok(open(test_format("/proc/%d", child), O_RDONLY));
	int stat = ck_assert_ok(openat(folder, "stat", O_RDONLY));

	ck_assert(lists("/proc", child));
	ck_assert_int_eq(stat_field(child, 3), 'T');
	ck_assert_mem_eq(test_read_fd(openat(folder, "cmdline", O_RDONLY), NULL), "name\0-c\0echo",
			 12);
	ck_assert_str_eq(test_read_fd(openat(folder, "environ", O_RDONLY), &size), "A=b");
	ck_assert_uint_eq(size, 4);

	kill(child, SIGKILL);
	ck_assert_ok(waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
	ck_assert_int_eq(stat_field(child, 3), 'Z');
	ck_assert_file(test_format("/proc/%d/cmdline", child), "");
	ck_assert_file(test_format("/proc/%d/comm", child), "sh\n");
	ck_assert_killed(child, SIGKILL);
	ck_assert_errno(access(test_format("/proc/%d", child), F_OK), ENOENT);
	ck_assert_errno(read(stat, &byte, 1), ESRCH);
	ck_assert_int_lt(openat(folder, "status", O_RDONLY), 0);
}

static void *report_tid(void *ends)
{
	pid_t tid = gettid();

	while (write(((int *)ends)[1], &tid, sizeof(tid)) > 0)
		pause();
	return NULL;
}

TEST(threads_are_listed_and_can_be_named)
{
	pthread_t thread;
	char name[16];
	int ends[2];
	pid_t tid;

	ck_assert_ok(pipe(ends));
	ck_assert_int_eq(pthread_create(&thread, NULL, report_tid, ends), 0);
	ck_assert_int_eq(read(ends[0], &tid, sizeof(tid)), sizeof(tid));
	ck_assert(lists("/proc/self/task", tid) && lists("/proc/self/task", getpid()));
	ck_assert(!lists("/proc", tid));
	ck_assert_int_eq(stat_field(tid, 20), 2);
	ck_assert_int_eq(pthread_setname_np(thread, "worker"), 0);
	ck_assert_int_eq(pthread_getname_np(thread, name, sizeof(name)), 0);
	ck_assert_str_eq(name, "worker");
	ck_assert_errno(access(test_format("/proc/self/task/%d", getppid()), F_OK), ENOENT);
}

TEST(maps_name_the_stack_the_heap_and_files)
{
	char *heap = sbrk(8192);
	pthread_attr_t attributes;
	void *stack;
	size_t size;

	ck_assert_contains(mapping_of(&size), "[stack]");
	ck_assert_contains(mapping_of(heap + 4096), "[heap]");
	ck_assert_contains(mapping_of((void *)getauxval(AT_SYSINFO_EHDR)), "[vdso]");
	ck_assert_contains(mapping_of(link_text), link_text("/proc/self/exe"));
	ck_assert_contains(mapping_of(getppid), "r-xp");
	ck_assert_contains(mapping_of(getppid), "/libc.so");

	test_write_bytes("mapped", test_alloc(8192), 8192);

	char *line =
		mapping_of(mmap(NULL, 4096, PROT_READ, MAP_SHARED, open("mapped", O_RDONLY), 4096));

	ck_assert_contains(line, " r--s 00001000 ");
	ck_assert_str_eq(strchr(line, '/'), test_format("%s/mapped", link_text("/proc/self/cwd")));
	ck_assert_contains(test_read_file("/proc/self/smaps"), "\nRss:");

	ck_assert_int_eq(pthread_getattr_np(pthread_self(), &attributes), 0);
	ck_assert_int_eq(pthread_attr_getstack(&attributes, &stack, &size), 0);
	ck_assert((char *)stack < (char *)&size && (char *)&size < (char *)stack + size);
	ck_assert_uint_gt(size, 1 << 20);
}

TEST(mapped_text_is_where_maps_says_in_the_file)
{
	const char *line = mapping_of(strtok);
	off_t offset = strtoul(strchr(line, ' ') + 6, NULL, 16) + (uintptr_t)strtok -
		       strtoul(line, NULL, 16);
	char bytes[8];

	ck_assert_int_eq(pread(open(strchr(line, '/'), O_RDONLY), bytes, 8, offset), 8);
	ck_assert_mem_eq(bytes, strtok, 8);
}

TEST(the_size_in_statm_is_that_of_the_maps)
{
	unsigned long mapped = 0;
	char *end;

	for (char *line = test_read_file("/proc/self/maps"); *line; line = strchr(line, '\n') + 1) {
		mapped -= strtoul(line, &end, 16);
		mapped += strtoul(end + 1, NULL, 16);
	}

	long pages = strtol(test_read_file("/proc/self/statm"), NULL, 10);

	ck_assert_int_lt(labs(pages - (long)mapped / 4096), 1024);
}

TEST(limits_and_auxv)
{
	size_t size;
	const uint64_t *auxv = (uint64_t *)test_read_fd(open("/proc/self/auxv", O_RDONLY), &size);

	ck_assert_uint_eq(auxv[size / 8 - 2], AT_NULL);
	while (*auxv && *auxv != AT_RANDOM)
		auxv += 2;
	ck_assert_uint_eq(auxv[1], getauxval(AT_RANDOM));
	ck_assert_ok(setrlimit(RLIMIT_LOCKS, &(struct rlimit){ 7, RLIM_INFINITY }));
	ck_assert_contains(
		test_read_file("/proc/self/limits"),
		"\nMax file locks            7                    unlimited            locks     \n");
}

TEST(a_process_that_is_not_dumpable_is_closed_to_others)
{
	char text[PATH_MAX];

	drop_caps();
	ck_assert_ok(prctl(PR_SET_DUMPABLE, 0));
	ck_assert(lists("/proc/self/fd", 1));

	const char *maps = test_format("/proc/%d/maps", getpid());
	const char *cwd = test_format("/proc/%d/cwd", getpid());
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(open(maps, O_RDONLY) != -1 || errno != EACCES ||
		      readlink(cwd, text, sizeof(text)) != -1 || errno != EACCES);
	ck_assert_exits(child, 0);
}

TEST(text_is_fresh_from_the_start_and_steady_after_it)
{
	int fd = ck_assert_ok(open("/proc/self/comm", O_RDONLY));
	char text[16] = { 0 };

	prctl(PR_SET_NAME, "first");
	ck_assert_int_eq(read(fd, text, 2), 2);
	prctl(PR_SET_NAME, "second");
	ck_assert_str_eq(test_read_fd(fd, NULL), "rst\n");
	ck_assert_int_eq(pread(fd, text, sizeof(text), 0), 7);
	ck_assert_str_eq(text, "second\n");
	ck_assert_int_eq(pread(fd, text, sizeof(text), 1000), 0);
	ck_assert_errno(pread(fd, test_bad_pointer(), 4, 0), EFAULT);
	ck_assert_errno(fchmod(fd, 0777), EPERM);
	ck_assert_int_lt(mkdir("/proc/self/new", 0777), 0);
	ck_assert_int_lt(unlink("/proc/self/comm"), 0);
}

TEST(the_system_files_agree_with_the_calls)
{
	const char *cpuinfo = test_read_file("/proc/cpuinfo");
	struct sysinfo info;
	double loads[3];
	int processors = 0;

	for (const char *at = cpuinfo; (at = strstr(at, "processor\t:")); at++)
		processors++;
	ck_assert_int_eq(processors, get_nprocs());
	ck_assert_contains(cpuinfo, " mmx fxsr sse sse2 ");
	ck_assert_contains(cpuinfo, " syscall nx ");
	ck_assert_int_eq(!!strstr(cpuinfo, " avx2"), !!__builtin_cpu_supports("avx2"));
	ck_assert_contains(test_read_file("/proc/stat"), "\ncpu0 ");
	ck_assert_contains(test_read_file("/proc/stat"), "\nbtime ");
	ck_assert_contains(test_read_file("/proc/meminfo"), "\nMemAvailable:");
	ck_assert_contains(test_read_file("/proc/version"), "Linux version ");
	ck_assert_int_eq(getloadavg(loads, 3), 3);

	long up = strtol(test_read_file("/proc/uptime"), NULL, 10);

	ck_assert_ok(sysinfo(&info));
	ck_assert(up > 0 && up <= info.uptime);
	ck_assert_uint_eq(strlen(test_read_file("/proc/sys/kernel/random/uuid")), 37);
	ck_assert_file("/proc/sys/kernel/random/boot_id",
		       test_read_file("/proc/sys/kernel/random/boot_id"));
	ck_assert_file("/sys/devices/system/cpu/cpu0/topology/core_id", "0\n");
}

TEST(mounts_include_proc)
{
	FILE *table = setmntent("/proc/mounts", "r");
	const struct mntent *mount;

	while ((mount = getmntent(table)) && strcmp(mount->mnt_dir, "/proc"))
		continue;
	ck_assert(mount && !strcmp(mount->mnt_type, "proc"));
	ck_assert_contains(test_read_file("/proc/self/mountinfo"), " / /proc rw");
}

TEST(a_process_that_never_waits_is_never_asleep)
{
	for (int round = 0; round < 20; round++) {
		pid_t child = in_child(for (;;) syscall(SYS_getppid));

		for (int look = 0; look < 20; look++)
			ck_assert(!is_asleep(child));
		ck_assert_ok(kill(child, SIGKILL));
		ck_assert_int_eq(waitpid(child, NULL, 0), child);
	}
}
