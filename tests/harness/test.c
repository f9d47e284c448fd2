/* tests/harness/test.c - the helpers that run inside a test. */
#include "tests/harness/test.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define PAGE 4096UL

/* Blocks are chained so that the leak checker sees them as in use. */
struct block {
	struct block *next;
	_Alignas(max_align_t) char data[];
};

static struct block *blocks;

static const char *error_name(int error)
{
	return error ? strerrorname_np(error) ?: "an unknown error" : "no error";
}

void test_fail_call(const char *file, int line, const char *call, long result, int error)
{
	_ck_assert_failed(file, line, call, "%s gave %ld with %s, expected %s", call, result,
			  error_name(errno), error_name(error));
	abort();
}

bool test_is_full(void)
{
	const char *full = getenv("TURRET_TEST_FULL");

	return full && strcmp(full, "1") == 0;
}

void *test_before_bad_pointer(size_t size)
{
	size_t usable = (size + PAGE - 1) & ~(PAGE - 1);
	char *area = mmap(NULL, usable + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(area, MAP_FAILED);
	ck_assert_ok(mprotect(area, usable, PROT_READ | PROT_WRITE));
	return area + usable - size;
}

void *test_bad_pointer(void)
{
	static void *bad;

	if (!bad)
		bad = test_before_bad_pointer(0);
	return bad;
}

void *test_alloc(size_t size)
{
	struct block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		ck_abort_msg("no memory for %zu bytes", size);
	block->next = __atomic_exchange_n(&blocks, block, __ATOMIC_RELAXED);
	return block->data;
}

char *test_format(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = ck_assert_ok(vsnprintf(NULL, 0, format, args)) + 1UL;
	va_end(args);

	char *text = test_alloc(size);
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

void test_write_bytes(const char *path, const void *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		ck_abort_msg("cannot create %s: %s", path, error_name(errno));
	for (size_t done = 0; done < size;)
		done += ck_assert_ok(write(fd, (const char *)data + done, size - done));
	ck_assert_ok(close(fd));
}

void test_write_file(const char *path, const char *text)
{
	test_write_bytes(path, text, strlen(text));
}

char *test_read_fd(int fd, size_t *size)
{
	size_t used = 0, room = PAGE;
	char *data = test_alloc(room + 1);
	ssize_t got;

	while ((got = ck_assert_ok(TEMP_FAILURE_RETRY(read(fd, data + used, room - used))))) {
		used += got;
		if (used == room) {
			room *= 4;
			data = memcpy(test_alloc(room + 1), data, used);
		}
	}
	if (size)
		*size = used;
	return data;
}

char *test_read_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		ck_abort_msg("cannot open %s: %s", path, error_name(errno));
	char *text = test_read_fd(fd, NULL);
	ck_assert_ok(close(fd));
	return text;
}

int test_wait(pid_t pid)
{
	int status;

	ck_assert_int_gt(pid, 0);
	ck_assert_ok(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)));
	return status;
}
