/* tests/harness/test.h - declaring tests, and helpers that any of them may use.
 * A test runs in a process and a process group of its own, with umask 022, in an empty folder that
 * is removed afterwards. Its suite is named after its file; CK_RUN_SUITE and CK_RUN_CASE select.
 * Check reports through descriptors that it holds open, so close unknown ones only in a child.
 * The helpers fail the test rather than return an error, and what they allocate needs no free. */
#ifndef TESTS_HARNESS_TEST_H
#define TESTS_HARNESS_TEST_H

#include <check.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#define TEST_DEFAULT_SECONDS 60

struct test {
	TTest check;
	int seconds;
	bool runs;
	const char *(*obstacle)(void);
	struct test *next;
};

void test_register(struct test *test);

#define TEST_DEFINE(id, name, limit, condition, ...)                                     \
	static void id(int iteration);                                                   \
	__attribute__((constructor)) static void id##_register(void)                     \
	{                                                                                \
		static struct test test = { .check = { name, id, __FILE__, __LINE__ } }; \
		test.seconds = (limit);                                                  \
		__VA_OPT__(test.obstacle = __VA_ARGS__;)                                 \
		test.runs = (condition);                                                 \
		test_register(&test);                                                    \
	}                                                                                \
	static void id(int iteration __attribute__((unused)))

#define TEST(name) TEST_DEFINE(test_case_##name, #name, TEST_DEFAULT_SECONDS, true)
/* A test that needs more time than the default. */
#define TEST_TIMEOUT(name, seconds) TEST_DEFINE(test_case_##name, #name, seconds, true)
/* A test that counts as skipped unless the condition, such as `geteuid() == 0`, holds. */
#define TEST_IF(name, condition) \
	TEST_DEFINE(test_case_##name, #name, TEST_DEFAULT_SECONDS, condition)
/* A test that is skipped, with the reason shown, if the function gives one rather than NULL. That
 * is called only if the test is selected, and outside any test, so it can assert nothing. */
#define TEST_UNLESS(name, obstacle) TEST_UNLESS_TIMEOUT(name, obstacle, 2 * TEST_DEFAULT_SECONDS)
#define TEST_UNLESS_TIMEOUT(name, obstacle, seconds) \
	TEST_DEFINE(test_case_##name, #name, seconds, true, obstacle)

/* The call must not return a negative number. Gives what it returned. */
#define ck_assert_ok(call)                                                             \
	({                                                                             \
		__auto_type ok_result = (call);                                        \
		if ((long)ok_result < 0)                                               \
			test_fail_call(__FILE__, __LINE__, #call, (long)ok_result, 0); \
		ok_result;                                                             \
	})

/* The call must return -1 (or MAP_FAILED) and set errno to `error`. */
#define ck_assert_errno(call, error)                                                    \
	do {                                                                            \
		errno = 0;                                                              \
		long errno_result = (long)(call);                                       \
		if (errno_result != -1 || errno != (error))                             \
			test_fail_call(__FILE__, __LINE__, #call, errno_result, error); \
	} while (0)

/* These wait for the child `pid`, which must have ended in that way. */
#define ck_assert_exits(pid, code)    ck_assert_int_eq(test_wait(pid), (code) << 8)
#define ck_assert_killed(pid, signal) ck_assert_int_eq(test_wait(pid) & 0x7f, signal)

#define ck_assert_file(path, text) ck_assert_str_eq(test_read_file(path), text)

#define ck_assert_contains(text, part)                                                             \
	do {                                                                                       \
		const char *whole_text = (text), *part_text = (part);                              \
		ck_assert_msg(strstr(whole_text, part_text), "\"%s\" is not in \"%s\"", part_text, \
			      whole_text);                                                         \
	} while (0)

_Noreturn void test_fail_call(const char *file, int line, const char *call, long result, int error);

/* True under `./dev test --full`: use the large sizes. */
bool test_is_full(void);

/* The folder above the test's own, removed with it. */
const char *test_root(void);

/* How long the running test has before it is stopped. */
int test_seconds_left(void);

/* An address that can be neither read nor written. */
void *test_bad_pointer(void);

/* `size` writable bytes that end where unusable memory starts. */
void *test_before_bad_pointer(size_t size);

/* Zeroed memory that lives as long as the test. */
void *test_alloc(size_t size);
__attribute__((format(printf, 1, 2))) char *test_format(const char *format, ...);

/* These create or truncate the file. */
void test_write_file(const char *path, const char *text);
void test_write_bytes(const char *path, const void *data, size_t size);

/* These read to the end and add a NUL. `size` may be NULL. */
char *test_read_file(const char *path);
char *test_read_fd(int fd, size_t *size);

/* Waits until the child ends and returns its wait status. */
int test_wait(pid_t pid);

#endif
