/* sentry/program.c - all of execve that can still fail: arguments, #! lines and interpreters. */
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "sentry/exec.h"

#define STRING_MAX	  (32 * PAGE_BYTES)
#define ARGUMENT_ROOM_MIN (32 * PAGE_BYTES)
#define ARGUMENT_ROOM_MAX (6 * MIB)
#define SCRIPT_LINE_MAX	  256
#define SCRIPT_DEPTH_MAX  5
#define CACHED_PAGES	  8

/* Strings mostly lie close together, and each read of guest memory is a host call. */
struct page_cache {
	struct task *task;
	unsigned used;
	uint64_t addresses[CACHED_PAGES];
	char pages[CACHED_PAGES][PAGE_BYTES];
};

/* The bytes from `address` to the end of its page, or NULL. */
static const char *cached_bytes(struct page_cache *cache, uint64_t address)
{
	uint64_t page = page_down(address);

	for (unsigned i = 0; i < min(cache->used, (unsigned)CACHED_PAGES); i++) {
		if (cache->addresses[i] == page)
			return cache->pages[i] + address % PAGE_BYTES;
	}

	unsigned victim = cache->used++ % CACHED_PAGES;

	cache->addresses[victim] = page;
	if (copy_from_guest(cache->task, cache->pages[victim], guest_addr_of(page), PAGE_BYTES))
		return NULL;
	return cache->pages[victim] + address % PAGE_BYTES;
}

static int read_pointer(struct page_cache *cache, uint64_t address, uint64_t *pointer)
{
	if (address % sizeof(*pointer))
		return copy_from_guest(cache->task, pointer, guest_addr_of(address),
				       sizeof(*pointer));

	const char *bytes = cached_bytes(cache, address);

	if (!bytes)
		return -EFAULT;
	memcpy(pointer, bytes, sizeof(*pointer));
	return 0;
}

static int add_guest_string(struct page_cache *cache, struct text *text, uint64_t address)
{
	for (size_t length = 0; length < STRING_MAX;) {
		const char *bytes = cached_bytes(cache, address + length);
		size_t piece =
			min(PAGE_BYTES - (address + length) % PAGE_BYTES, STRING_MAX - length);

		if (!bytes)
			return -EFAULT;

		const char *end = memchr(bytes, '\0', piece);

		text_add(text, bytes, end ? (size_t)(end + 1 - bytes) : piece);
		if (end)
			return 0;
		length += piece;
	}
	return -E2BIG;
}

int strings_from_guest(struct task *t, struct strings *strings, guest_addr vector, size_t *room)
{
	struct page_cache cache;

	cache.task = t;
	cache.used = 0;
	for (uint64_t at = vector.raw; vector.raw; at += sizeof(at), strings->count++) {
		size_t before = strings->text.length;
		uint64_t string;
		int error = read_pointer(&cache, at, &string);

		if (error || !string)
			return error;
		error = add_guest_string(&cache, &strings->text, string);
		if (error)
			return error;

		size_t cost = strings->text.length - before + sizeof(string);

		if (cost > *room)
			return -E2BIG;
		*room -= cost;
	}
	return 0;
}

void strings_add(struct strings *strings, const char *string)
{
	text_add(&strings->text, string, strlen(string) + 1);
	strings->count++;
}

size_t program_argument_room(const struct task *t)
{
	return max(min(task_rlimit(t, RLIMIT_STACK) / 4, ARGUMENT_ROOM_MAX), ARGUMENT_ROOM_MIN);
}

/* Splits a #! line in place. `line` has SCRIPT_LINE_MAX bytes and a NUL. */
static int parse_script_line(char *line, char **interpreter, char **argument)
{
	char *end = strchr(line, '\n');
	char *start = line + 2 + strspn(line + 2, " \t");

	if (!end) {
		/* An argument may be cut short, but not the interpreter's name. */
		if (start + strcspn(start, " \t") >= line + SCRIPT_LINE_MAX)
			return -ENOEXEC;
		end = line + min(strlen(line), (size_t)SCRIPT_LINE_MAX - 1);
	}
	while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	if (end <= start)
		return -ENOEXEC;
	*end = '\0';
	*interpreter = start;
	start += strcspn(start, " \t");
	*argument = *start ? start + strspn(start, " \t") : NULL;
	*start = '\0';
	return 0;
}

/* The interpreter, its argument and the script take the place of the first argument. */
static void put_interpreter_first(struct strings *args, const char *interpreter,
				  const char *argument, const char *script)
{
	struct strings old = *args;
	size_t first = strlen(old.text.bytes) + 1;

	*args = (struct strings){ 0 };
	strings_add(args, interpreter);
	if (argument)
		strings_add(args, argument);
	strings_add(args, script);
	text_add(&args->text, old.text.bytes + first, old.text.length - first);
	args->count += old.count - 1;
	text_free(&old.text);
}

static int open_interpreter(struct task *t, struct program *program)
{
	scoped_file struct file *file = NULL;
	char name[PATH_MAX];
	int error = image_interpreter(t, &program->main, name);

	if (error <= 0)
		return error;
	error = vfs_open_exec(t, AT_FDCWD, name, 0, &file);
	if (error)
		return error;
	if (file->inode->attr.size < (off_t)sizeof(Elf64_Ehdr))
		return -EIO;
	error = image_read(t, &program->interpreter, file);
	return error == -ENOEXEC ? -ELIBBAD : error;
}

/* `name` is NULL if the interpreter would have no way to open the file. */
static int open_file(struct task *t, struct program *program, struct file *first, const char *name)
{
	scoped_file struct file *file = file_get(first);
	char script[SCRIPT_LINE_MAX + 1];

	for (int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++) {
		char line[SCRIPT_LINE_MAX + 1] = { 0 }, *interpreter, *argument;
		ssize_t length = file_read_at(t, file, line, SCRIPT_LINE_MAX, 0);

		if (length < 0)
			return (int)length;
		if (memcmp(line, "#!", 2) != 0) {
			int error = image_read(t, &program->main, file);

			return error ? error : open_interpreter(t, program);
		}

		int error = parse_script_line(line, &interpreter, &argument);

		if (error || !name)
			return error ? error : -ENOENT;
		put_interpreter_first(&program->args, interpreter, argument, name);
		name = memcpy(script, interpreter, strlen(interpreter) + 1);
		file_put(take(file));
		error = vfs_open_exec(t, AT_FDCWD, name, 0, &file);
		if (error)
			return error;
	}
	return -ELOOP;
}

static void name_task(struct task *t, struct program *program, const struct file *file,
		      const char *name)
{
	scoped_text struct text path = { 0 };

	if (*name)
		text_add_string(&path, name);
	else
		path_describe(t, &file->path, &path);

	const char *slash = strrchr(text_string(&path), '/');
	const char *base = slash ? slash + 1 : text_string(&path);

	memcpy(program->task_name, base, strnlen(base, TASK_NAME_SIZE - 1));
}

int program_open(struct task *t, struct program *program, struct file *file, int dirfd,
		 const char *name)
{
	bool unreachable = false;

	if (dirfd == AT_FDCWD || name[0] == '/') {
		program->name = string_copy(name);
	} else {
		program->name = string_format("/dev/fd/%d%s%s", dirfd, *name ? "/" : "", name);
		fd_table_peek(t->files, dirfd, &unreachable);
	}
	if (!program->args.count)
		strings_add(&program->args, "");
	name_task(t, program, file, name);
	return open_file(t, program, file, unreachable ? NULL : program->name);
}

void program_free(struct program *program)
{
	text_free(&program->args.text);
	text_free(&program->env.text);
	free(program->name);
	image_free(&program->main);
	image_free(&program->interpreter);
	*program = (struct program){ 0 };
}
