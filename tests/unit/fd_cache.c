#include "store/fd_cache.h"

#include <fcntl.h>

#include "tests/harness/test.h"

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

static int lend_new(struct cached_fd *cached)
{
	const int fd = ck_assert_ok(open(".", O_RDONLY));

	cached_fd_set(cached, fd);
	ck_assert(cached_fd_lend(cached));
	return fd;
}

TEST(a_lent_descriptor_stays_in_the_cache)
{
	static struct cached_fd cached;

	ck_assert(!cached_fd_lend(&cached));

	const int fd = lend_new(&cached);

	ck_assert(!cached_fd_lend(&cached));
	cached_fd_take_back(&cached);
	ck_assert_int_eq(cached_fd_use(&cached), fd);
	ck_assert(is_open(fd));
	cached_fd_close(&cached);
	ck_assert(!is_open(fd));
}

TEST(a_lent_descriptor_is_closed_only_when_it_comes_back)
{
	static struct cached_fd cached;
	const int dropped = lend_new(&cached);

	cached_fd_close(&cached);
	ck_assert(is_open(dropped) && cached_fd_use(&cached) < 0);
	cached_fd_take_back(&cached);
	ck_assert(!is_open(dropped));

	const int replaced = lend_new(&cached), next = ck_assert_ok(open(".", O_RDONLY));

	cached_fd_set(&cached, next);
	ck_assert(is_open(replaced));
	cached_fd_take_back(&cached);
	ck_assert(!is_open(replaced) && is_open(next));
}
