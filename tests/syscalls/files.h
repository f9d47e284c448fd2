/* tests/syscalls/files.h - small helpers for the tests of paths and files. */
#pragma once

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/harness/test.h"

#define ORDINARY_ID 4321
#define OTHER_ID    4322

static inline struct stat stat_of(const char *path)
{
	struct stat status;

	ck_assert_msg(!lstat(path, &status), "%s: %s", path, strerror(errno));
	return status;
}

static inline struct stat stat_of_fd(int fd)
{
	struct stat status;

	ck_assert_ok(fstat(fd, &status));
	return status;
}

static inline unsigned mode_of(const char *path)
{
	return stat_of(path).st_mode & ALLPERMS;
}

static inline void make_folder(const char *path)
{
	ck_assert_ok(mkdir(path, 0755));
}

/* The file holds its own name. */
static inline void make_file(const char *path)
{
	test_write_file(path, path);
}

static inline void make_link(const char *target, const char *path)
{
	ck_assert_ok(symlink(target, path));
}

static inline char *link_text(const char *path)
{
	char *text = test_alloc(PATH_MAX + 1);

	ck_assert_ok(readlink(path, text, PATH_MAX));
	return text;
}

static inline char *fd_link(int fd)
{
	return test_format("/proc/self/fd/%d", fd);
}

static inline char *working_folder(void)
{
	char *name = test_alloc(PATH_MAX);

	ck_assert_ok(syscall(SYS_getcwd, name, PATH_MAX));
	return name;
}

static inline char *repeated(char byte, size_t count)
{
	return memset(test_alloc(count + 1), byte, count);
}

/* Gives up root, if the test has it, and keeps the test's folder. */
static inline void become_ordinary(void)
{
	if (geteuid())
		return;
	ck_assert_ok(chown(".", ORDINARY_ID, ORDINARY_ID));
	ck_assert_ok(setgroups(0, NULL));
	ck_assert_ok(setresgid(ORDINARY_ID, ORDINARY_ID, ORDINARY_ID));
	ck_assert_ok(setresuid(ORDINARY_ID, ORDINARY_ID, ORDINARY_ID));
}
