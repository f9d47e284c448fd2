/* tests/e2e/load/files.c - files whose every byte follows from their name. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/e2e/load/load.h"

#define NAME_BYTES 28
/* On both sides of the size at which the store gives a file one of its own. */
#define WRITE_MAX (96 * KIB)

static char buffer[MIB];

static unsigned seed_of(const char *name)
{
	unsigned seed = 0;

	while (*name)
		seed = seed * 31 + *name++;
	return seed;
}

/* Never 0, which a hole would read as. */
static char *pattern(const char *name, size_t offset, size_t length)
{
	unsigned seed = seed_of(name);

	for (size_t i = 0; i < length; i++)
		buffer[i] = (char)(1 + (seed + offset + i) % 251);
	return buffer;
}

static void give_receipt(const char *name, size_t length)
{
	must(dprintf(STDOUT_FILENO, "%-*s%*zu\n", NAME_BYTES, name, RECEIPT_BYTES - NAME_BYTES - 1,
		     length));
}

static void append(const char *name, size_t length)
{
	int fd = must(open(name, O_WRONLY | O_CREAT | O_APPEND, 0644));
	size_t size = must(lseek(fd, 0, SEEK_END));

	size += must(write(fd, pattern(name, size, length), length));
	must(fdatasync(fd));
	give_receipt(name, size);
	close(fd);
}

static void rename_into_place(const char *name, size_t length)
{
	char temporary[NAME_BYTES + 8];
	int folder = must(open(".", O_RDONLY));

	snprintf(temporary, sizeof(temporary), "%s.new", name);

	int fd = must(creat(temporary, 0644));

	length = must(write(fd, pattern(name, 0, length), length));
	must(fsync(fd));
	must(rename(temporary, name));
	must(fsync(folder));
	give_receipt(name, length);
	close(fd);
	close(folder);
}

static void write_mapped(const char *name, size_t length)
{
	int fd = must(open(name, O_RDWR | O_CREAT, 0644));

	must(ftruncate(fd, length));

	char *bytes = must(mmap(NULL, length, PROT_WRITE, MAP_SHARED, fd, 0));

	memcpy(bytes, pattern(name, 0, length), length);
	must(msync(bytes, length, MS_SYNC));
	give_receipt(name, length);
	munmap(bytes, length);
	close(fd);
}

static no_return void be_writer(const char *prefix, int writer)
{
	static void (*const ways[])(const char *, size_t) = { append, rename_into_place, append,
							      write_mapped };
	unsigned state = seed_of(prefix) + writer;
	char name[NAME_BYTES];

	for (int step = 0; step < WRITER_STEPS; step++) {
		__auto_type way = ways[rand_r(&state) % ARRAY_SIZE(ways)];
		size_t most = rand_r(&state) % 2 ? KIB : WRITE_MAX;

		snprintf(name, sizeof(name), "%s-%d-%d", prefix, writer,
			 way == append ? 0 : step + 1);
		way(name, 1 + rand_r(&state) % most);
	}
	_exit(0);
}

/* Keeps processes and connections coming and going. Connecting fails while a gateway is dead. */
static no_return void be_busy(int port)
{
	const struct sockaddr_in host = { AF_INET, htons(port),
					  .sin_addr = { htonl(INADDR_LOOPBACK) } };

	for (int round = 0;; round++) {
		int fd = must(socket(AF_INET, SOCK_STREAM, 0));

		if (port && round < 64)
			(void)!connect(fd, (const struct sockaddr *)&host, sizeof(host));
		close(fd);
		spawn_and_wait();
		usleep(500);
	}
}

/* The busy one is left running, for the end of the box to deal with. */
void load_write(const char *prefix, int port)
{
	pid_t writers[WRITERS];

	if (!must(fork())) {
		setsid();
		be_busy(port);
	}
	for (int i = 0; i < WRITERS; i++) {
		writers[i] = must(fork());
		if (!writers[i])
			be_writer(prefix, i);
	}
	for (int i = 0; i < WRITERS; i++) {
		int status;

		must(waitpid(writers[i], &status, 0));
		if (status && status != SIGKILL)
			errx(LOAD_FAILED, "a writer ended with status %#x", status);
	}
}

/* Nothing is synced: what write() has accepted must be kept all the same. */
void load_fill(const char *prefix, size_t largest)
{
	unsigned state = 1;
	char name[NAME_BYTES];

	for (int count = 0;; count++) {
		size_t length = 1 + rand_r(&state) % min(largest, sizeof(buffer));

		snprintf(name, sizeof(name), "%s-%d", prefix, count);

		int fd = creat(name, 0644);
		ssize_t written = fd < 0 ? -1 : write(fd, pattern(name, 0, length), length);

		if (written < 0 && errno == ENOSPC)
			return;
		give_receipt(name, must(written));
		must(close(fd));
	}
}

static void check_file(const char *name, size_t length)
{
	static char found[64 * KIB];
	int fd = open(name, O_RDONLY);

	if (fd < 0)
		err(LOAD_FAILED, "%s is lost", name);
	for (size_t offset = 0; offset < length;) {
		size_t got = must(read(fd, found, min(length - offset, sizeof(found))));

		if (!got || memcmp(found, pattern(name, offset, got), got) != 0)
			errx(LOAD_FAILED, "%s has lost bytes after %zu of %zu", name, offset,
			     length);
		offset += got;
	}
	close(fd);
}

/* Prints how many receipts there were. */
void load_check(void)
{
	char receipt[RECEIPT_BYTES + 1] = "";
	size_t count = 0;

	for (; fread(receipt, RECEIPT_BYTES, 1, stdin); count++) {
		receipt[strcspn(receipt, " ")] = '\0';
		check_file(receipt, strtoul(receipt + NAME_BYTES, NULL, 10));
	}
	printf("%zu\n", count);
}
