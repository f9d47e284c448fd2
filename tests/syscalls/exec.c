/* execve: what a new program gets, #! lines, and ELF files that are not quite right. */
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/harness/test.h"

#define LOAD_ADDRESS 0x400000
#define SEGMENTS_MAX 50

static char *no_strings[] = { NULL };

static char *output_of(const char *path, char *const *argv, char *const *envp)
{
	int ends[2];

	ck_assert_ok(pipe(ends));

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		syscall(SYS_execve, path, argv, envp);
		_exit(errno);
	}
	close(ends[1]);

	char *output = test_read_fd(ends[0], NULL);

	ck_assert_exits(child, 0);
	return output;
}

static void write_program(const char *path, const void *bytes, size_t size)
{
	test_write_bytes(path, bytes, size);
	ck_assert_ok(chmod(path, 0755));
}

static void write_script(const char *path, const char *text)
{
	write_program(path, text, strlen(text));
}

TEST(arguments_and_environment_arrive)
{
	char *argv[] = { "sh", "-c", "echo \"$0|$1|$2|$A\"", "zero", "", "b c", NULL };
	char *envp[] = { "A=1 2", NULL };

	ck_assert_str_eq(output_of("/bin/sh", argv, envp), "zero||b c|1 2\n");
	ck_assert_str_eq(output_of("/usr/bin/env", (char *[]){ "env", NULL }, NULL), "");
}

TEST(a_large_argument_list_arrives)
{
	enum { COUNT = 20000 };
	char **argv = test_alloc((COUNT + 1) * sizeof(char *));

	for (int i = 0; i < COUNT; i++)
		argv[i] = "123456789";
	ck_assert_uint_eq(strlen(output_of("/bin/echo", argv, no_strings)), (COUNT - 1) * 10UL);
}

TEST(bad_arguments_leave_the_caller_running)
{
	char *huge = memset(test_alloc(200000), 'x', 199999), *many[200] = { NULL };
	char *argv[] = { "true", NULL }, *bad[] = { "true", test_bad_pointer(), NULL };

	for (int i = 0; i < 199; i++)
		many[i] = huge + 100000;
	ck_assert_errno(execve(test_bad_pointer(), argv, no_strings), EFAULT);
	ck_assert_errno(execve("/bin/true", test_bad_pointer(), no_strings), EFAULT);
	ck_assert_errno(execve("/bin/true", argv, bad), EFAULT);
	ck_assert_errno(execve("/bin/true", (char *[]){ huge, NULL }, no_strings), E2BIG);
	ck_assert_errno(execve("/bin/true", many, no_strings), E2BIG);
	ck_assert_errno(execve("", argv, no_strings), ENOENT);
	ck_assert_errno(execve(".", argv, no_strings), EACCES);
	ck_assert_errno(syscall(SYS_execveat, AT_FDCWD, "/bin/true", argv, no_strings, 1), EINVAL);
	test_write_file("plain", "#!/bin/sh\n");
	ck_assert_errno(execve("plain", argv, no_strings), EACCES);
}

TEST(a_script_line_has_one_argument)
{
	char *argv[] = { "ignored", "last", NULL };

	write_script("a", "#! \t/bin/echo  one  two \t\nrest");
	ck_assert_str_eq(output_of("./a", argv, no_strings), "one  two ./a last\n");
	write_script("b", "#!./a");
	ck_assert_str_eq(output_of("b", argv, no_strings), "one  two ./a b last\n");
}

TEST(bad_scripts_are_refused)
{
	static const struct {
		const char *text;
		int error;
	} cases[] = {
		{ "", ENOEXEC },
		{ "echo\n", ENOEXEC },
		{ "#!  \n", ENOEXEC },
		{ "#!/missing\n", ENOENT },
		{ "#!/bin/sh\r\n", ENOENT },
		{ "#!./script\n", ELOOP },
	};
	char *argv[] = { "script", NULL };

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		write_script("script", cases[i].text);
		ck_assert_errno(execve("script", argv, no_strings), cases[i].error);
	}
	write_script("script", test_format("#!/%0300d\n", 0));
	ck_assert_errno(execve("script", argv, no_strings), ENOEXEC);
}

TEST(descriptors_and_ignored_signals_outlive_it)
{
	int kept = ck_assert_ok(open(".", O_RDONLY)), closed = ck_assert_ok(open(".", O_CLOEXEC));
	char *script =
		test_format("kill -USR1 $$; for n in %d %d; do test -e /dev/fd/$n; echo $?; done",
			    kept, closed);

	signal(SIGUSR1, SIG_IGN);
	ck_assert_str_eq(output_of("/bin/sh", (char *[]){ "sh", "-c", script, NULL }, no_strings),
			 "0\n1\n");
}

static void *execute_shell(void *pid)
{
	execl("/bin/sh", "sh", "-c", test_format("test $$ = %d && exit 6", *(pid_t *)pid), NULL);
	return NULL;
}

TEST(any_thread_can_execute_and_keeps_the_pid)
{
	pid_t child = ck_assert_ok(fork());

	if (!child) {
		pid_t pid = getpid();
		pthread_t thread;

		pthread_create(&thread, NULL, execute_shell, &pid);
		for (;;)
			sched_yield();
	}
	ck_assert_exits(child, 6);
}

/* A static program that exits with 42, plus the first byte of its bss. */
struct tiny {
	Elf64_Ehdr header;
	Elf64_Phdr segments[SEGMENTS_MAX];
	char interpreter[16];
	unsigned char code[24];
};

static struct tiny tiny_program(void)
{
	return (struct tiny){
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_EXEC,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_entry = LOAD_ADDRESS + offsetof(struct tiny, code),
			    .e_phoff = offsetof(struct tiny, segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2 },
		.segments = { { .p_type = PT_LOAD,
				.p_flags = PF_R | PF_W | PF_X,
				.p_vaddr = LOAD_ADDRESS,
				.p_filesz = sizeof(struct tiny) - 1,
				.p_memsz = 0x3000 } },
		.interpreter = "./loader",
		/* movzbl 16(%rip), %edi; add $42, %edi; mov $231, %eax; syscall */
		.code = { 0x0f, 0xb6, 0x3d, 16, 0, 0, 0, 0x83, 0xc7, 42, 0xb8, 231, 0, 0, 0, 0x0f,
			  0x05, [23] = 1 },
	};
}

/* The wait status; a failed execve exits with its errno. */
static int run_tiny(const struct tiny *program, size_t size)
{
	write_program("tiny", program, size);

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		execve("tiny", (char *[]){ "tiny", NULL }, no_strings);
		_exit(errno);
	}
	return test_wait(child) & 0xff7f;
}

#define ck_assert_tiny(change, status)                                 \
	do {                                                           \
		struct tiny elf = tiny_program();                      \
		change;                                                \
		ck_assert_int_eq(run_tiny(&elf, sizeof(elf)), status); \
	} while (0)

TEST(static_programs_run_fixed_or_movable)
{
	ck_assert_tiny((void)0, 42 << 8);
	ck_assert_tiny(elf.header.e_type = ET_DYN, 42 << 8);
}

TEST(a_program_may_have_many_segments)
{
	struct tiny elf = tiny_program();

	elf.header.e_phnum = SEGMENTS_MAX;
	for (uint64_t i = 1; i < SEGMENTS_MAX; i++) {
		elf.segments[i] = elf.segments[0];
		elf.segments[i].p_vaddr += i << 16;
	}
	elf.header.e_entry += (SEGMENTS_MAX - 1UL) << 16;
	ck_assert_int_eq(run_tiny(&elf, sizeof(elf)), 42 << 8);
}

TEST(bad_headers_give_enoexec)
{
	struct tiny whole = tiny_program();

	ck_assert_tiny(elf.header.e_ident[1] = 'e', ENOEXEC << 8);
	ck_assert_tiny(elf.header.e_type = ET_REL, ENOEXEC << 8);
	ck_assert_tiny(elf.header.e_machine = EM_NONE, ENOEXEC << 8);
	ck_assert_tiny(elf.header.e_phentsize++, ENOEXEC << 8);
	ck_assert_tiny(elf.header.e_phnum = 0, ENOEXEC << 8);
	ck_assert_tiny(elf.header.e_phnum = 0xffff, ENOEXEC << 8);
	ck_assert_tiny(elf.header.e_phoff = UINT64_MAX, ENOEXEC << 8);
	ck_assert_int_eq(run_tiny(&whole, 20), ENOEXEC << 8);
	ck_assert_int_eq(run_tiny(&whole, sizeof(whole.header) + 8), ENOEXEC << 8);
}

TEST(bad_segments_kill_the_new_program)
{
	ck_assert_tiny(elf.segments[0].p_memsz = 1, SIGSEGV);
	ck_assert_tiny(elf.segments[0].p_memsz = UINT64_MAX, SIGSEGV);
	ck_assert_tiny(elf.segments[0].p_vaddr = 1UL << 63, SIGSEGV);
	ck_assert_tiny(elf.segments[0].p_offset = 1, SIGSEGV);
	ck_assert_tiny(elf.segments[0].p_type = PT_NOTE, SIGSEGV);
	ck_assert_tiny(elf.header.e_entry = 0, SIGSEGV);
	ck_assert_tiny(elf.header.e_entry = 1UL << 63, SIGSEGV);
}

static void name_interpreter(struct tiny *elf, size_t size)
{
	elf->segments[1] = (Elf64_Phdr){ .p_type = PT_INTERP,
					 .p_offset = offsetof(struct tiny, interpreter),
					 .p_filesz = size };
}

TEST(bad_interpreters_have_their_own_errors)
{
	ck_assert_tiny(name_interpreter(&elf, 1), ENOEXEC << 8);
	ck_assert_tiny(name_interpreter(&elf, 4), ENOEXEC << 8);
	ck_assert_tiny(name_interpreter(&elf, 4000), EIO << 8);
	ck_assert_tiny(name_interpreter(&elf, 9), ENOENT << 8);
	write_script("loader", "short");
	ck_assert_tiny(name_interpreter(&elf, 9), EIO << 8);
	write_script("loader", test_format("%0200d", 0));
	ck_assert_tiny(name_interpreter(&elf, 9), ELIBBAD << 8);
}

TEST(a_memfd_can_be_executed)
{
	struct tiny elf = tiny_program();
	int fd = ck_assert_ok(memfd_create("tiny", MFD_CLOEXEC));

	ck_assert_int_eq(write(fd, &elf, sizeof(elf)), sizeof(elf));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(fexecve(fd, (char *[]){ "tiny", NULL }, no_strings));
	ck_assert_exits(child, 42);
}

TEST(a_running_program_cannot_be_written)
{
	size_t size;
	char *bytes = test_read_fd(ck_assert_ok(open("/bin/sleep", O_RDONLY)), &size);
	char *argv[] = { "sleep", "100", NULL }, byte;
	int ends[2];

	write_program("sleep", bytes, size);
	ck_assert_ok(pipe2(ends, O_CLOEXEC));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(execve("sleep", argv, no_strings));
	close(ends[1]);
	ck_assert_int_eq(read(ends[0], &byte, 1), 0);
	ck_assert_errno(open("sleep", O_WRONLY), ETXTBSY);
	ck_assert_ok(kill(child, SIGKILL));
	ck_assert_killed(child, SIGKILL);
	ck_assert_ok(open("sleep", O_WRONLY));
}

TEST(a_file_that_is_open_for_writing_cannot_run)
{
	char *argv[] = { "script", NULL };

	write_program("script", "#!/bin/sh\nexit 5\n", 17);
	write_program("outer", "#!./script\n", 11);

	int fd = ck_assert_ok(open("script", O_WRONLY)), copy = ck_assert_ok(dup(fd));

	close(fd);
	ck_assert_errno(execve("script", argv, no_strings), ETXTBSY);
	ck_assert_errno(execve("outer", argv, no_strings), ETXTBSY);
	close(copy);

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(execve("script", argv, no_strings));
	ck_assert_exits(child, 5);
}
