/* sentry/exec.h - executing a program, after execve(2). The host never does it: the sentry reads
 * the file, and has a stub map it into an empty address space. */
#pragma once

#include <elf.h>

#include "sentry/task.h"

/* Strings end to end, each with its NUL. */
struct strings {
	struct text text;
	size_t count;
};

/* An ELF file whose headers have been checked. */
struct image {
	struct file *file;
	Elf64_Ehdr header;
	Elf64_Phdr *segments;
	uint64_t low, high; /* the pages that it spans, as linked */
	uint64_t bias;	    /* what is added to those to load it */
};

struct program {
	struct strings args, env;
	char *name; /* as AT_EXECFN shows it */
	char task_name[TASK_NAME_SIZE];
	struct image main, interpreter; /* the second has no file in a static program */
};

/* sentry/program.c */

void strings_add(struct strings *strings, const char *string);
/* Reads a guest's vector, taking from `*room` what it will use of the new stack. */
must_check int strings_from_guest(struct task *t, struct strings *strings, guest_addr vector,
				  size_t *room);
/* How much of a new stack arguments and environment may take. */
size_t program_argument_room(const struct task *t);
/* Given `args` and `env`, finds the rest from the opened `file`, following #! lines. */
must_check int program_open(struct task *t, struct program *program, struct file *file, int dirfd,
			    const char *name);
void program_free(struct program *program);

/* sentry/elf.c */

/* -ENOEXEC if it is no x86-64 program. */
must_check int image_read(struct task *t, struct image *image, struct file *file);
/* 0, 1 if it names an interpreter, or a negative errno. `name` has room for PATH_MAX. */
must_check int image_interpreter(struct task *t, const struct image *image, char *name);
const Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
/* Sets the biases. False if the program cannot be loaded where it must be. */
must_check bool images_place(struct program *program, bool randomize);
/* Orders one program header's mappings. */
must_check int image_map_segment(struct task *t, const struct image *image, size_t index);
/* Where its program headers will be. */
uint64_t image_headers_address(const struct image *image);
void image_free(struct image *image);

/* sentry/stack.c */

/* Lays out the new stack, and fills in the rest of `memory`. `bytes` go at `stack_start`. */
void stack_build(const struct task *t, const struct program *program, struct memory *memory,
		 struct text *bytes, bool randomize);
uint64_t random_pages(uint64_t limit);

/* sentry/exec.c */

/* Takes the program over, or gives -EAGAIN. Any later failure kills the process, so the rest is
 * task_await_stub() or 0. */
long exec_begin(struct task *t, struct program *program);
long exec_continue(struct task *t);
