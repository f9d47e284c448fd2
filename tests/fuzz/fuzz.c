#include "tests/fuzz/fuzz.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

void fuzz_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, what);
	abort();
}

struct input input_cut(struct input *input, size_t length)
{
	struct input cut = { input->at, min(length, input->left) };

	input->at += cut.left;
	input->left -= cut.left;
	return cut;
}

uint8_t input_byte(struct input *input)
{
	struct input cut = input_cut(input, 1);

	return cut.left ? *cut.at : 0;
}

void input_fill(struct input *input, void *to, size_t length)
{
	struct input cut = input_cut(input, length);

	memset(mempcpy(to, cut.at, cut.left), 0, length - cut.left);
}

struct input input_piece(struct input *input)
{
	const uint8_t *end = memmem(input->at, input->left, PIECE_END, strlen(PIECE_END));
	struct input piece = input_cut(input, end ? (size_t)(end - input->at) : input->left);

	input_cut(input, strlen(PIECE_END));
	return piece;
}

int scratch_folder(const char *name)
{
	fuzz_require(!mkdir(name, 0755) || errno == EEXIST);

	int fd = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	fuzz_require(fd >= 0);
	return fd;
}

void scratch_empty(int folder_fd)
{
	_Alignas(struct dirent64) char buffer[4 * KIB];

	lseek(folder_fd, 0, SEEK_SET);
	for (ssize_t length; (length = getdents64(folder_fd, buffer, sizeof(buffer))) > 0;) {
		for (ssize_t at = 0; at < length;) {
			const struct dirent64 *item = (const void *)(buffer + at);

			if (item->d_type != DT_DIR)
				unlinkat(folder_fd, item->d_name, 0);
			at += item->d_reclen;
		}
	}
}

void scratch_write(int folder_fd, const char *name, const void *bytes, size_t length)
{
	scoped_fd int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);

	fuzz_require(fd >= 0 && write(fd, bytes, length) == (ssize_t)length);
}

char *scratch_workspace(void)
{
	static const char *const folders[] = { "d", "d/d", ".git" };
	static const char *const files[] = { "f", "d/f", "d/d/f", ".env", ".git/config" };
	static const char content[] = "API_KEY=made-up-0123456789abcdef\n";
	scoped_fd int top = scratch_folder("workspace");

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		fuzz_require(!mkdirat(top, folders[i], 0755));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		scratch_write(top, files[i], content, strlen(content));
	fuzz_require(!linkat(top, "f", top, "h", 0) && !symlinkat("d", top, "l") &&
		     !mkfifoat(top, "p", 0644));
	return realpath("workspace", NULL);
}

void require_harmless(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		fuzz_require(text[i] == '\n' || ((uint8_t)text[i] >= ' ' && text[i] != 0x7f));
}
