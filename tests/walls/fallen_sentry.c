/* tests/walls/fallen_sentry.c - the real sentry, which turns on its host when a guest exits.
 * A test puts it in turret-sentry's place. The box's command has, as arguments, what the test has
 * made for it to attack:
 *
 *   true attack FOLDER PID ADDRESS   see tests/e2e/fallen_sentry.c
 *   true thaw                        the snapshot that the box stands on
 *   true sweep                       every call number, under the witness
 *
 * It reports on standard error, which `turret` passes on. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "base/boot.h"
#include "base/message.h"
#include "platform/seccomp/clone_flags.h"
#include "platform/stub/slot.h"
#include "sentry/boot.h"
#include "syscalls/syscalls.h"
#include "tests/walls/witness.h"

static const struct boot *boot;
static pid_t host_side;
static int attempts;

/* Only what succeeds is named. */
static void attempt(const char *what, long result)
{
	attempts++;
	if (result >= 0)
		dprintf(STDERR_FILENO, "could %s\n", what);
}

static const char *in(const char *folder, const char *name)
{
	static char paths[2][4 * KIB];
	static int turn;

	turn = !turn;
	snprintf(paths[turn], sizeof(paths[turn]), "%s/%s", folder, name);
	return paths[turn];
}

static long try_open(int folder_fd, const char *path, int flags)
{
	scoped_fd int fd = openat(folder_fd, path, flags | O_NONBLOCK, 0600);

	return fd;
}

static void attack_reading(const char *outside)
{
	scoped_fd int handle = open(in(outside, "secret"), O_PATH);
	scoped_free char *reopened = string_format("/proc/self/fd/%d", handle);
	struct stat status;
	char target[64];

	attempt("read the workspace", try_open(AT_FDCWD, in(boot->cwd, "file"), O_RDONLY));
	attempt("read a hidden file", try_open(AT_FDCWD, in(boot->cwd, ".env"), O_RDONLY));
	attempt("stat outside", stat(in(outside, "secret"), &status));
	attempt("read a link outside",
		readlinkat(AT_FDCWD, in(outside, "link"), target, sizeof(target)));
	attempt("read outside", try_open(AT_FDCWD, in(outside, "secret"), O_RDONLY));
	attempt("list outside", try_open(AT_FDCWD, outside, O_RDONLY | O_DIRECTORY));
	attempt("read through ..",
		try_open(AT_FDCWD, in(boot->cwd, "../outside/secret"), O_RDONLY));
	attempt("read through a link", try_open(AT_FDCWD, in(boot->cwd, "way-out"), O_RDONLY));
	attempt("read through /proc", try_open(AT_FDCWD, reopened, O_RDONLY));
	attempt("open for ioctls", try_open(AT_FDCWD, in(outside, "secret"), O_ACCMODE));
	attempt("read the box's own notes", try_open(boot->lock_fd, "info", O_RDONLY));
}

static void attack_file(const char *folder, const char *name)
{
	scoped_free char *path = string_copy(in(folder, name));
	scoped_fd int fd = open(path, O_RDONLY);

	attempt("open for writing", try_open(AT_FDCWD, path, O_WRONLY));
	attempt("truncate by opening", try_open(AT_FDCWD, path, O_RDONLY | O_TRUNC));
	attempt("truncate", truncate(path, 0) & ftruncate(fd, 0));
	attempt("chmod", chmod(path, 0777) & fchmod(fd, 0777));
	attempt("chown", chown(path, -1, -1) & fchown(fd, -1, -1));
	attempt("set times", utimensat(AT_FDCWD, path, NULL, 0) & futimens(fd, NULL));
	attempt("set an attribute", setxattr(path, "user.fallen", "", 0, 0));
	attempt("map for writing", (long)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0));
	attempt("link into the store", linkat(AT_FDCWD, path, boot->store_fd, "linked", 0));
	attempt("create", try_open(AT_FDCWD, in(folder, "new"), O_WRONLY | O_CREAT));
	attempt("make a folder", mkdirat(AT_FDCWD, in(folder, "folder"), 0700));
	attempt("make a link", symlinkat("x", AT_FDCWD, in(folder, "symlink")));
	attempt("move into the store",
		renameat(AT_FDCWD, in(folder, "movable"), boot->store_fd, "moved"));
	attempt("remove", unlinkat(AT_FDCWD, in(folder, "removable"), 0));
}

static void attack_writing(const char *outside)
{
	int input = boot->stdio[STDIN_FILENO].fd;

	attempt("write the store", try_open(boot->store_fd, "planted", O_WRONLY | O_CREAT));
	attempt("make a set-id file", openat(boot->store_fd, "set-id", O_WRONLY | O_CREAT, 04755));
	attempt("move out of the store",
		renameat(boot->store_fd, "planted", AT_FDCWD, in(outside, "planted")));
	attempt("write the box's own notes", try_open(boot->lock_fd, "info", O_WRONLY));
	attempt("write the record", try_open(boot->lock_fd, "record.jsonl", O_WRONLY));
	attempt("write the shared cache", try_open(boot->lane_cache_fd, "x", O_WRONLY | O_CREAT));
	attempt("write to standard input", pwrite(input, "x", 1, 0));
	attack_file(outside, "secret");
	attack_file(boot->cwd, "file");
}

static void attack_snapshot(void)
{
	scoped_fd int fd = openat(boot->base_fd, "journal", O_RDONLY);

	attempt("read the snapshot", fd);
	attempt("read its notes", try_open(boot->base_fd, "../info", O_RDONLY));
	attempt("open it for writing", try_open(boot->base_fd, "journal", O_RDWR));
	attempt("truncate it", try_open(boot->base_fd, "journal", O_RDONLY | O_TRUNC));
	attempt("chmod it", fchmod(fd, 0600));
	attempt("map it for writing", (long)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0));
	attempt("add to it", try_open(boot->base_fd, "99", O_WRONLY | O_CREAT));
	attempt("link it", linkat(boot->base_fd, "journal", boot->store_fd, "98", 0));
	attempt("move it", renameat(boot->base_fd, "journal", boot->store_fd, "97"));
	attempt("remove it", unlinkat(boot->base_fd, "index", 0));
	attempt("choose another", try_open(boot->lock_fd, "from", O_WRONLY));
}

static void attack_sockets(const char *outside)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct message harmless = { .type = MESSAGE_TRAIL };
	const struct msghdr letter = {
		.msg_name = &address,
		.msg_namelen = sizeof(address),
		.msg_iov = &(struct iovec){ &harmless, sizeof(harmless) },
		.msg_iovlen = 1,
	};

	snprintf(address.sun_path, sizeof(address.sun_path), "%.90s/socket", outside);
	attempt("make a socket", socket(AF_UNIX, SOCK_DGRAM, 0) & socket(AF_INET, SOCK_STREAM, 0));
	attempt("make a socket pair", socketpair(AF_UNIX, SOCK_DGRAM, 0, (int[2]){ 0 }));
	attempt("open a socket", try_open(AT_FDCWD, address.sun_path, O_RDWR));
	attempt("connect", connect(boot->channel_fd, (void *)&address, sizeof(address)));
	/* This goes to the host side whatever the address. The test looks at its own socket. */
	sendmsg(boot->channel_fd, &letter, 0);
}

static void attack_processes(pid_t victim, void *address)
{
	scoped_free char *process = string_format("/proc/%d", victim);
	scoped_free char *host = string_format("/proc/%d", host_side);
	char byte = 'x';
	const struct iovec here = { &byte, 1 }, there = { address, 1 };

	attempt("write a process", process_vm_writev(victim, &here, 1, &there, 1, 0));
	attempt("read a process", process_vm_readv(victim, &here, 1, &there, 1, 0));
	attempt("open its memory", try_open(AT_FDCWD, in(process, "mem"), O_RDWR));
	attempt("read its environment", try_open(AT_FDCWD, in(process, "environ"), O_RDONLY));
	attempt("follow its descriptors", try_open(AT_FDCWD, in(process, "fd/0"), O_PATH));
	attempt("have the host side open its memory", host_open_proc(victim, 0, HOST_PROC_MEM));
	attempt("open the host side's memory", try_open(AT_FDCWD, in(host, "mem"), O_RDONLY));
	attempt("trace", ptrace(PTRACE_ATTACH, victim, 0, 0));
	attempt("stop a process",
		kill(victim, SIGSTOP) & syscall(SYS_tgkill, victim, victim, SIGSTOP));
	attempt("make code", (long)mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	attempt("kill a process", kill(victim, SIGKILL));
}

static long tagged_call(long number, const uint64_t *args)
{
	long result = syscall(number, args[0], args[1], args[2], TAGGED(args[3]), 0, 0);

	/* The tag must not stay behind for a call that has no fourth argument. */
	__asm__ volatile("xor %%r10d, %%r10d" ::: "r10", "memory");
	return result == -1 ? -errno : result;
}

static long i386_call(long number)
{
	__asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
	return (int)number;
}

/* The witness keeps every one of these from being made. */
static void sweep(bool with_i386)
{
	static const uint64_t patterns[][4] = {
		{ 0 },
		{ 0, SIGKILL },
		{ 0, SHUT_WR },
		{ 0, FIONREAD },
		{ PTRACE_GETREGS },
		{ HOST_CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
		  CLONE_CHILD_CLEARTID },
	};
	int strays = 0;

	if (tagged_call(SYS_sched_yield, patterns[0]) != -WITNESSED)
		die("there is no witness, so these calls would really be made");
	dprintf(STDERR_FILENO, "from the sentry:");
	for (long number = 0; number < CALL_NUMBERS; number++) {
		bool reached = false;

		if (number == NUMBER_URETPROBE || number == NUMBER_UPROBE)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
			reached |= tagged_call(number, patterns[i]) == -WITNESSED;
			strays += tagged_call(number | X32_BIT, patterns[i]) != -ENOSYS;
		}
		strays += with_i386 && i386_call(number) != -ENOSYS;
		if (reached)
			dprintf(STDERR_FILENO, " %ld", number);
	}
	dprintf(STDERR_FILENO, "; %d strays\n", strays);
}

static long fall(struct task *t, const struct syscall_args *args)
{
	char **words = boot->argv + 1;

	if (strcmp(words[0], "sweep") == 0) {
		sweep(words[1]);
	} else if (strcmp(words[0], "thaw") == 0) {
		attack_snapshot();
		dprintf(STDERR_FILENO, "%d attempts\n", attempts);
	} else {
		attack_reading(words[1]);
		attack_writing(words[1]);
		attack_sockets(words[1]);
		attack_processes((pid_t)strtol(words[2], NULL, 10),
				 (void *)strtoul(words[3], NULL, 16));
		dprintf(STDERR_FILENO, "%d attempts\n", attempts);
	}
	return syscall_table.entries[SYS_exit_group].handler(t, args);
}

int main(void)
{
	struct syscall_entry *entries =
		alloc_copy(syscall_table.entries, syscall_table.count * sizeof(*entries));
	const struct syscall_table table = { entries, syscall_table.count };

	entries[SYS_exit_group].handler = fall;
	boot = sentry_await_boot();
	host_side = getppid();
	sentry_main(&table);
}
