/* bench/uring.c - would io_uring make `apply` faster? Writes small files as host/review/write.c
 * does, under a temporary name that is then renamed, with plain calls and with batches in a ring.
 * usage: bench-uring FILES, in an empty folder.
 * A ring can neither set a mode nor a time, so those calls stay plain in both. */
#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define BATCH  100 /* files, which share a folder */
#define ROUNDS 5
#define CREATE (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)

static char names[BATCH][8], temporaries[BATCH][8], content[2048];
static struct io_uring ring;

static int checked(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return (int)result;
}

static void set_marks(int fd)
{
	static const struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = 1 } };

	checked(fchmod(fd, 0644), "fchmod");
	checked(futimens(fd, times), "futimens");
}

static void write_plainly(int folder)
{
	for (int i = 0; i < BATCH; i++) {
		int fd = checked(openat(folder, temporaries[0], CREATE, 0600), "openat");

		checked(write(fd, content, sizeof(content)), "write");
		set_marks(fd);
		close(fd);
		checked(renameat(folder, temporaries[0], folder, names[i]), "renameat");
	}
}

static struct io_uring_sqe *numbered(int number)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

	io_uring_sqe_set_data64(entry, number);
	return entry;
}

static void complete(int count, int *results)
{
	struct io_uring_cqe *done;

	io_uring_submit_and_wait(&ring, count);
	while (count--) {
		if (io_uring_wait_cqe(&ring, &done) || done->res < 0)
			errx(1, "a request in the ring failed");
		results[done->user_data] = done->res;
		io_uring_cqe_seen(&ring, done);
	}
}

static void write_in_ring(int folder)
{
	int fds[BATCH], results[BATCH];

	for (int i = 0; i < BATCH; i++)
		io_uring_prep_openat(numbered(i), folder, temporaries[i], CREATE, 0600);
	complete(BATCH, fds);
	for (int i = 0; i < BATCH; i++)
		io_uring_prep_write(numbered(i), fds[i], content, sizeof(content), 0);
	complete(BATCH, results);
	for (int i = 0; i < BATCH; i++) {
		set_marks(fds[i]);
		io_uring_prep_close(numbered(i), fds[i]);
		io_uring_prep_renameat(numbered(i), folder, temporaries[i], folder, names[i], 0);
	}
	complete(2 * BATCH, results);
}

static double seconds_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double time_way(void (*write_batch)(int folder), long files)
{
	static int folders;
	double start = seconds_now();
	char name[16];

	for (long done = 0; done < files; done += BATCH) {
		snprintf(name, sizeof(name), "%d", folders++);
		checked(mkdir(name, 0755), "mkdir");

		int folder = checked(open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open");

		write_batch(folder);
		if (done + BATCH >= files)
			checked(syncfs(folder), "syncfs");
		close(folder);
	}
	return seconds_now() - start;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median(double *values)
{
	qsort(values, ROUNDS, sizeof(*values), compare_doubles);
	return values[ROUNDS / 2];
}

int main(int argc, char **argv)
{
	long files = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	double plain[ROUNDS], batched[ROUNDS];

	if (files < 1)
		errx(2, "usage: bench-uring FILES");

	int error = io_uring_queue_init(2 * BATCH, &ring, 0);

	if (error) {
		printf("io_uring is not to be had here: %s\n", strerror(-error));
		return 0;
	}
	for (int i = 0; i < BATCH; i++) {
		snprintf(names[i], sizeof(names[i]), "%d", i);
		snprintf(temporaries[i], sizeof(temporaries[i]), "%d.tmp", i);
	}
	for (int i = 0; i < ROUNDS; i++) {
		plain[i] = time_way(write_plainly, files);
		batched[i] = time_way(write_in_ring, files);
	}
	printf("writing %ld files as apply does: plain calls %.2f s, io_uring %.2f s (%.2fx)\n",
	       files, median(plain), median(batched), median(batched) / median(plain));
	return 0;
}
