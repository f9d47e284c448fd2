/* host/copy/courier.c - turret-courier, the guest that carries files in and out of a box.
 * It is static, so it runs on any system, and it has just the rights of the box's commands.
 * Its arguments are PARCEL_VERSION and an errand. A relative path starts at the home.
 *
 *	get PATH		sends the tree
 *	put PATH NAME		takes a tree: as NAME in the folder PATH if there is one, else as PATH
 *	read PATH OFFSET LIMIT	sends a part of a file
 *	write PATH		takes a file's DATA and END; the file keeps its mode
 *	list PATH		sends each name in a folder, without what it holds, and END
 *
 * After each it sends one more END, or else FAILED. */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "base/alloc.h"
#include "host/copy/parcel.h"

static struct parcel_reader in;
static struct parcel_writer out;

static int result_of(long call)
{
	return call < 0 ? -errno : 0;
}

static int put_end(void)
{
	return parcel_put(stdout, (struct parcel_item){ .kind = PARCEL_END }, "");
}

/* Taking files */

static int write_data(int fd)
{
	for (size_t done = 0; done < in.item.length;) {
		const ssize_t written = pwrite(fd, in.bytes + done, in.item.length - done,
					       in.item.number + (off_t)done);

		if (written < 0)
			return -errno;
		done += written;
	}
	return 0;
}

static int fill(int fd)
{
	int error;

	while (!(error = parcel_next(&in)) && in.item.kind == PARCEL_DATA &&
	       !(error = write_data(fd)))
		;
	return error ?: result_of(ftruncate(fd, in.item.number));
}

/* It has no name until it is whole, so a copy that is killed leaves nothing. */
static int make_file(const char *folder, const char *path, const struct parcel_item *item)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_NOW }, item->mtime };
	scoped_fd int fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;

	scoped_free char *self = string_format("/proc/self/fd/%d", fd);
	int error = fill(fd) ?: result_of(fchmod(fd, item->mode)) ?: result_of(futimens(fd, times));

	return error ?: result_of(linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW));
}

/* The old file stays until the new one is whole. */
static int replace(const char *path, struct parcel_item item)
{
	scoped_free char *copy = string_copy(path);
	const char *folder = dirname(copy);
	scoped_free char *temporary = string_format("%s/.turret-cp.%d", folder, getpid());

	unlink(temporary);

	int error = item.kind == PARCEL_LINK ? result_of(symlink(parcel_target(&in), temporary))
					     : make_file(folder, temporary, &item);

	error = error ?: result_of(rename(temporary, path));
	if (error)
		unlink(temporary);
	return error;
}

static bool is_folder(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISDIR(file.st_mode);
}

static int take_tree(void);

/* NOLINTNEXTLINE(misc-no-recursion): the host side bounds the depth */
static int take_folder(struct parcel_item item)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_NOW }, item.mtime };
	const size_t length = out.path.length;
	const bool is_new = !is_folder(out.path.bytes);
	int error = is_new ? result_of(mkdir(out.path.bytes, 0700)) : 0;

	while (!error && !(error = parcel_next(&in)) && in.item.kind != PARCEL_END) {
		text_printf(&out.path, "/%s", in.bytes);
		error = take_tree();
		if (!error)
			out.path.bytes[out.path.length = length] = '\0';
	}
	if (error || !is_new)
		return error == -EEXIST ? -ENOTDIR : error;
	return result_of(chmod(out.path.bytes, item.mode))
		       ?: result_of(utimensat(AT_FDCWD, out.path.bytes, times, 0));
}

/* Gives the tree whose first item has been read the name `out.path`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int take_tree(void)
{
	if (in.item.kind == PARCEL_SKIPPED)
		return 0;
	return in.item.kind == PARCEL_FOLDER ? take_folder(in.item)
					     : replace(out.path.bytes, in.item);
}

/* What fails here fails again, with its cause, at the file itself. */
static void make_folders_to(const char *path)
{
	for (const char *end = path; *end && (end = strchr(end + 1, '/'));) {
		scoped_free char *folder = string_format("%.*s", (int)(end - path), path);

		mkdir(folder, ACCESSPERMS);
	}
}

/* The errands */

static int get(char **args)
{
	out.path.length = 0;
	return parcel_put_tree(&out, args[0]);
}

static int put(char **args)
{
	const int error = parcel_next(&in);

	if (error)
		return error;
	make_folders_to(args[0]);
	if (is_folder(args[0]))
		text_printf(&out.path, "/%s", args[1]);
	return take_tree();
}

static int read_part(char **args)
{
	scoped_fd int fd = is_folder(args[0]) ? -EISDIR : parcel_open(args[0]);

	if (fd < 0)
		return fd;
	return parcel_put_content(&out, fd, strtoll(args[1], NULL, 10), strtoll(args[2], NULL, 10));
}

static int write_whole(char **args)
{
	const mode_t mask = umask(0);
	struct parcel_item item = { PARCEL_FILE, DEFFILEMODE & ~mask, .mtime.tv_nsec = UTIME_NOW };
	scoped_free char *existing = realpath(args[0], NULL);
	struct stat file;

	umask(mask);
	if (!existing) {
		make_folders_to(args[0]);
		return replace(args[0], item);
	}
	if (stat(existing, &file) || access(existing, W_OK))
		return -errno;
	if (!S_ISREG(file.st_mode))
		return S_ISDIR(file.st_mode) ? -EISDIR : -PARCEL_NOT_A_FILE;
	item.mode = file.st_mode & ALLPERMS;
	return replace(existing, item);
}

static int list(char **args)
{
	DIR *folder = opendir(args[0]);
	struct stat file;
	int error = folder ? 0 : -errno;

	for (const struct dirent *entry; folder && !error && (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
		    !fstatat(dirfd(folder), name, &file, AT_SYMLINK_NOFOLLOW))
			error = parcel_put_name(stdout, dirfd(folder), name, &file);
	}
	if (folder)
		closedir(folder);
	return error ?: put_end();
}

static int run(int count, char **words)
{
	static const struct {
		const char *name;
		int (*run)(char **args);
		int arg_count;
	} errands[] = {
		{ "get", get, 1 },	     { "put", put, 2 },	  { "read", read_part, 3 },
		{ "write", write_whole, 1 }, { "list", list, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(errands); i++) {
		if (count != 1 + errands[i].arg_count || strcmp(words[0], errands[i].name) != 0)
			continue;
		text_add_string(&out.path, words[1]);
		if (words[1][0] != '/' && chdir(getenv("HOME") ?: "/"))
			return -errno;
		return errands[i].run(words + 1);
	}
	return -EINVAL;
}

int main(int argc, char **argv)
{
	static char buffers[2][PARCEL_BYTES_MAX];

	if (argc < 2 || strcmp(argv[1], PARCEL_VERSION) != 0)
		die("the courier is a part of turret, and this one is of another release");
	in.stream = stdin;
	out.stream = stdout;
	setvbuf(stdin, buffers[0], _IOFBF, sizeof(buffers[0]));
	setvbuf(stdout, buffers[1], _IOFBF, sizeof(buffers[1]));

	const int error = run(argc - 2, argv + 2);
	const struct parcel_item failure = { PARCEL_FAILED, .number = -error,
					     .length = min(out.path.length, PARCEL_BYTES_MAX) };

	return (error ? parcel_put(stdout, failure, out.path.bytes) : put_end()) || fflush(stdout);
}
