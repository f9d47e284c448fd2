/* memfds, and the tmpfs at /dev/shm. */
#include <dirent.h>
#include <ftw.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>

#include "tests/syscalls/files.h"

#define PAGE 4096L

static int new_memfd(const char *text)
{
	int fd = ck_assert_ok(memfd_create("name", MFD_ALLOW_SEALING));

	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
	return fd;
}

static char *map_shared(int fd, int protection)
{
	return mmap(NULL, PAGE, protection, MAP_SHARED, fd, 0);
}

TEST(memfd_looks_like_a_removed_file)
{
	int fd = ck_assert_ok(memfd_create("a b", MFD_CLOEXEC));

	ck_assert_str_eq(link_text(fd_link(fd)), "/memfd:a b (deleted)");
	ck_assert(S_ISREG(stat_of_fd(fd).st_mode));
	ck_assert_uint_eq(stat_of_fd(fd).st_nlink, 0);
	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	ck_assert_int_eq(write(fd, "text", 4), 4);
	ck_assert_file(fd_link(fd), "text");
	ck_assert_errno(linkat(AT_FDCWD, fd_link(fd), AT_FDCWD, "f", AT_SYMLINK_FOLLOW), EXDEV);
}

TEST(memfd_arguments)
{
	ck_assert_ok(memfd_create("", 0));
	ck_assert_ok(memfd_create(repeated('n', 249), 0));
	ck_assert_errno(memfd_create(repeated('n', 250), 0), EINVAL);
	ck_assert_errno(memfd_create("name", 0x100), EINVAL);
	ck_assert_errno(memfd_create(test_bad_pointer(), 0), EFAULT);
}

TEST(mapping_and_descriptor_share_data)
{
	int fd = new_memfd("before");
	char *mapped = map_shared(fd, PROT_READ | PROT_WRITE);

	ck_assert_str_eq(mapped, "before");
	mapped[0] = 'B';
	ck_assert_int_eq(pwrite(fd, "E", 1, 5), 1);
	ck_assert_file(fd_link(fd), "BeforE");
	ck_assert_ok(close(fd));
	ck_assert_str_eq(mapped, "BeforE");
}

TEST(huge_sparse_file)
{
	const off_t far = 1L << 40;
	int fd = new_memfd("start");

	ck_assert_ok(ftruncate(fd, 2 * far));
	ck_assert_int_eq(pwrite(fd, "x", 1, far), 1);
	ck_assert_int_lt(stat_of_fd(fd).st_blocks, 16384);
	ck_assert_int_eq(lseek(fd, far / 2, SEEK_DATA), far);
	ck_assert_errno(lseek(fd, far + far / 2, SEEK_DATA), ENXIO);
}

TEST(allocating_and_punching)
{
	int fd = new_memfd("abcdef");

	ck_assert_ok(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, PAGE));
	ck_assert_int_eq(stat_of_fd(fd).st_size, 6);
	ck_assert_ok(fallocate(fd, 0, PAGE, PAGE));
	ck_assert_int_eq(stat_of_fd(fd).st_size, 2 * PAGE);
	ck_assert_ok(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 2, 2));
	ck_assert_mem_eq(map_shared(fd, PROT_READ), "ab\0\0ef", 6);
	ck_assert_errno(fallocate(fd, FALLOC_FL_ZERO_RANGE, 0, 1), EOPNOTSUPP);
}

TEST(random_writes_match_a_model)
{
	enum { SIZE = 100000, CHUNK = 9000 };
	char *model = test_alloc(SIZE + CHUNK), *seen = test_alloc(SIZE + CHUNK);
	unsigned seed = 1;
	int fd = new_memfd("");
	off_t size = 0;

	for (int step = 1; step <= 300; step++) {
		off_t at = rand_r(&seed) % (SIZE * step / 300), length = rand_r(&seed) % CHUNK + 1;

		if (step % 3) {
			memset(model + at, step, length);
			ck_assert_int_eq(pwrite(fd, model + at, length, at), length);
			size = size > at + length ? size : at + length;
		} else {
			memset(model + at, 0, SIZE + CHUNK - at);
			ck_assert_ok(ftruncate(fd, at));
			size = at;
		}
		ck_assert_int_eq(pread(fd, seen, SIZE + CHUNK, 0), size);
		ck_assert(!memcmp(seen, model, size));
	}
}

TEST(size_seals)
{
	int fd = new_memfd("text");

	ck_assert_ok(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	ck_assert_errno(ftruncate(fd, 3), EPERM);
	ck_assert_errno(open(fd_link(fd), O_RDWR | O_TRUNC), EPERM);
	ck_assert_ok(ftruncate(fd, 5));
	ck_assert_ok(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW));
	ck_assert_errno(ftruncate(fd, 6), EPERM);
	ck_assert_errno(pwrite(fd, "xx", 2, 4), EPERM);
	ck_assert_errno(fallocate(fd, 0, 0, 6), EPERM);
	ck_assert_int_eq(pwrite(fd, "x", 1, 4), 1);
	ck_assert_int_eq(fcntl(fd, F_GET_SEALS) & 0xf, F_SEAL_SHRINK | F_SEAL_GROW);
}

TEST(write_seal)
{
	int fd = new_memfd("text");
	char *mapped = map_shared(fd, PROT_READ | PROT_WRITE);

	mapped[0] = 'n';
	ck_assert_ok(munmap(mapped, PAGE));
	ck_assert_ok(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE));
	ck_assert_errno(pwrite(fd, "x", 1, 0), EPERM);
	ck_assert_errno(map_shared(fd, PROT_READ | PROT_WRITE), EPERM);
	ck_assert_str_eq(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0), "next");
}

TEST(future_write_seal_spares_mappings)
{
	int fd = new_memfd("text");
	char *mapped = map_shared(fd, PROT_READ | PROT_WRITE);

	ck_assert_ok(fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE));
	ck_assert_errno(pwrite(fd, "x", 1, 0), EPERM);
	ck_assert_errno(map_shared(fd, PROT_READ | PROT_WRITE), EPERM);
	mapped[0] = 'n';
	ck_assert_str_eq((char *)ck_assert_ok(map_shared(fd, PROT_READ)), "next");
}

TEST(sealing_refusals)
{
	int fd = new_memfd("");

	ck_assert_errno(fcntl(memfd_create("plain", 0), F_ADD_SEALS, F_SEAL_GROW), EPERM);
	ck_assert_errno(fcntl(open(fd_link(fd), O_RDONLY), F_ADD_SEALS, F_SEAL_GROW), EPERM);
	ck_assert_errno(fcntl(fd, F_ADD_SEALS, 1 << 20), EINVAL);
	ck_assert_ok(fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL));
	ck_assert_errno(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW), EPERM);
}

TEST(shm_is_a_tmpfs)
{
	struct statfs status;
	int fd = ck_assert_ok(open("/dev/shm", O_TMPFILE | O_RDWR, 0600));

	ck_assert_ok(fstatfs(fd, &status));
	ck_assert_int_eq(status.f_type, TMPFS_MAGIC);
	ck_assert_uint_eq(mode_of("/dev/shm"), 01777);
	ck_assert_ok(fsync(fd));
	if (status.f_blocks)
		ck_assert_errno(fallocate(fd, 0, 0, (status.f_blocks + 1) * PAGE), ENOSPC);
}

/* Sums up what a name leads to; or gives a negative errno. */
static long describe(int root, const char *path)
{
	struct stat status;

	if (fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (!S_ISDIR(status.st_mode))
		return status.st_mode | (long)status.st_nlink << 16 | status.st_size << 32;

	DIR *folder = fdopendir(openat(root, path, O_RDONLY));
	long sum = 0;

	for (const struct dirent *entry; (entry = readdir(folder));)
		sum += (long)entry->d_name[0] * entry->d_type;
	closedir(folder);
	return sum;
}

static long append_byte(int root, const char *path)
{
	int fd = openat(root, path, O_CREAT | O_WRONLY | O_APPEND, 0644);

	return fd < 0 || write(fd, "x", 1) != 1 ? -1 : close(fd);
}

static long change(int root, int kind, const char *first, const char *second)
{
	switch (kind) {
	case 0:
	case 1:
		return mkdirat(root, first, 0755);
	case 2:
		return append_byte(root, first);
	case 3:
		return symlinkat(second, root, first);
	case 4:
		return linkat(root, first, root, second, 0);
	case 5:
		return unlinkat(root, first, 0);
	case 6:
		return unlinkat(root, first, AT_REMOVEDIR);
	default:
		return renameat2(root, first, root, second, kind - 7);
	}
}

static char *random_path(unsigned *seed)
{
	char *path = test_format("%c/%c/%c", 'a' + rand_r(seed) % 4, 'a' + rand_r(seed) % 3,
				 'a' + rand_r(seed) % 2);

	path[rand_r(seed) % 3 * 2 + 1] = '\0';
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

TEST(tmpfs_behaves_like_the_working_folder)
{
	char shm[] = "/dev/shm/turret-test-XXXXXX";
	const char *difference = NULL;
	unsigned seed = 1;

	ck_assert_ptr_nonnull(mkdtemp(shm));

	int roots[2] = { open(".", O_PATH), open(shm, O_PATH) };

	for (int step = 0; step < (test_is_full() ? 50000 : 3000) && !difference; step++) {
		const char *first = random_path(&seed), *second = random_path(&seed);
		int kind = rand_r(&seed) % 10;
		long seen[2][3];

		for (int i = 0; i < 2; i++) {
			seen[i][0] = change(roots[i], kind, first, second) ? errno : 0;
			seen[i][1] = describe(roots[i], first);
			seen[i][2] = describe(roots[i], second);
		}
		if (memcmp(seen[0], seen[1], sizeof(seen[0])) != 0)
			difference = test_format("step %d: change %d of %s and %s gave %ld and %ld",
						 step, kind, first, second, seen[0][0], seen[1][0]);
	}
	ck_assert_ok(nftw(shm, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
	ck_assert_msg(!difference, "%s", difference);
}

TEST(write_seal_waits_for_shared_mappings_to_go)
{
	int fd = ck_assert_ok(memfd_create("sealed", MFD_ALLOW_SEALING));

	ck_assert_ok(ftruncate(fd, 4096));

	char *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	ck_assert_ok(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
	ck_assert_errno(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE), EBUSY);
	ck_assert_ok(munmap(shared, 4096));
	ck_assert_ok(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE));
}
