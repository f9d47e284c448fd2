/* platform/rewrite/folder.c - see folder.h.
 * Each file is parsed in a jailed process of its own that can write that file's entry and nothing
 * else, so a file that takes the parser over spoils only its own text. */
#include "platform/rewrite/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "platform/rewrite/entry.h"

#define PARSER_CPU_SECONDS 30
#define PARSER_DATA_BYTES  GIB

static void set_limit(int resource, rlim_t value)
{
	setrlimit(resource, &(struct rlimit){ value, value + 1 });
}

static bool enter_jail(int output)
{
	static const int calls[] = { SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap),
				     SCMP_SYS(exit_group) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));

	if (!filter)
		return false;
	set_limit(RLIMIT_CORE, 0);
	set_limit(RLIMIT_CPU, PARSER_CPU_SECONDS);
	set_limit(RLIMIT_FSIZE, 2 * LANE_TEXT_MAX_BYTES);
#ifndef TURRET_SANITIZED
	set_limit(RLIMIT_DATA, PARSER_DATA_BYTES);
#else
	seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sigaltstack), 0);
#endif

	const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
	int err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1,
				   SCMP_A0(SCMP_CMP_EQ, output));

	err |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1,
				SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_TYPE | MAP_ANONYMOUS, anonymous));
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		err |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	return !err && !seccomp_load(filter);
}

static bool write_entry(int output, const void *file, size_t size)
{
	scoped_free struct lane_header *entry = lane_entry_build(file, size);

	return write(output, entry, lane_entry_size(entry)) == (ssize_t)lane_entry_size(entry);
}

static no_return void run_parser(int input, size_t size, int output)
{
	void *file = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, input, 0) : NULL;

	_exit(file != MAP_FAILED && enter_jail(output) && write_entry(output, file, size) ? 0 : 1);
}

static bool fill_entry(int input, size_t size, int output)
{
	pid_t parser = fork();
	int status;

	if (!parser)
		run_parser(input, size, output);
	if (parser < 0 || waitpid(parser, &status, 0) < 0)
		return false;
	if (!status)
		return true;

	/* A file that is too much for the parser would be so at every run. */
	bool hopeless = WIFEXITED(status)
				? WEXITSTATUS(status) == EXIT_TURRET
				: WTERMSIG(status) == SIGXCPU || WTERMSIG(status) == SIGSEGV;

	return hopeless && !ftruncate(output, 0) && !lseek(output, 0, SEEK_SET) &&
	       write_entry(output, NULL, 0);
}

static bool entry_sound(int fd)
{
	struct lane_header header;
	struct stat status;

	return !fstat(fd, &status) && pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       header.magic == LANE_FILE_MAGIC && header.version == LANE_FILE_VERSION &&
	       lane_entry_size(&header) == (uint64_t)status.st_size;
}

static bool has_sound_entry(const char *name)
{
	scoped_fd int fd = open(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && entry_sound(fd);
}

static bool settled(const struct stat *status)
{
	time_t now = time(NULL), margin = LANE_SETTLE_TIME / SECOND;

	return status->st_ctime < now - margin || status->st_ctime > now + margin;
}

static bool unchanged(int fd, const struct stat *before)
{
	struct stat after;

	return !fstat(fd, &after) && after.st_size == before->st_size &&
	       after.st_ctim.tv_sec == before->st_ctim.tv_sec &&
	       after.st_ctim.tv_nsec == before->st_ctim.tv_nsec;
}

bool lane_folder_add(int fd)
{
	char draft[] = ".draft-XXXXXX";
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !settled(&status))
		return false;

	scoped_free char *name =
		string_format(LANE_NAME_FORMAT, status.st_dev, status.st_ino, status.st_size,
			      status.st_ctim.tv_sec, status.st_ctim.tv_nsec);

	if (has_sound_entry(name))
		return false;

	scoped_fd int output = mkostemp(draft, O_CLOEXEC);

	if (output < 0)
		return false;
	if (fill_entry(fd, status.st_size, output) && entry_sound(output) &&
	    unchanged(fd, &status) && !fsync(output) && !rename(draft, name))
		return true;
	unlink(draft);
	return false;
}

struct cached_file {
	const char *name;
	time_t used;
	uint64_t size;
};

static bool is_cache_name(const char *name)
{
	return !fnmatch("v[0-9]*-*-*-*-*.*", name, 0) || !fnmatch(".draft-*", name, 0);
}

static int latest_first(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return (a->used < b->used) - (a->used > b->used);
}

/* Drafts that a killed helper left, and other versions' entries, age out like the rest. */
void lane_folder_trim(uint64_t max_bytes, size_t max_entries)
{
	struct dirent **names;
	int name_count = scandir(".", &names, NULL, NULL);

	if (name_count < 0)
		return;

	scoped_free struct cached_file *files = alloc_array(NULL, name_count, sizeof(*files));
	size_t count = 0;
	uint64_t total = 0;

	for (int i = 0; i < name_count; i++) {
		const char *name = names[i]->d_name;
		struct stat status;

		if (is_cache_name(name) && !lstat(name, &status) && S_ISREG(status.st_mode))
			files[count++] =
				(struct cached_file){ name, max(status.st_atime, status.st_mtime),
						      status.st_size };
	}
	qsort(files, count, sizeof(*files), latest_first);
	for (size_t i = 0; i < count; i++) {
		total += files[i].size;
		if (total > max_bytes || i >= max_entries)
			unlink(files[i].name);
	}
	for (int i = 0; i < name_count; i++)
		free(names[i]);
	free(names);
}
