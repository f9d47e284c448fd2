/* What a tracer can do to one tracee: memory, registers, signals, calls and steps. */
#include <elf.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "tests/syscalls/tracing.h"

#define ERESTARTSYS 512
#define TRAP_FLAG   0x100
#define NOBODY	    65534

static volatile long shared_word = 5;
static volatile sig_atomic_t handled;

static void note_signal(int signal)
{
	handled = signal;
}

static __attribute__((noinline)) int twice(int value)
{
	__asm__ volatile("");
	return 2 * value;
}

static int (*volatile const twice_pointer)(int) = twice;

TEST(requests_need_a_stopped_tracee)
{
	int gate[2];

	ck_assert_ok(pipe(gate));

	pid_t child = fork_traced(0);

	if (!child)
		_exit(trace(PTRACE_TRACEME, 0, 0, 0) != -1 || read(gate[0], gate, 1) != 1);
	ck_assert_contains(status_of(child), test_format("TracerPid:\t%d\n", getpid()));
	ck_assert_contains(status_of(child), "State:\tt (tracing stop)");
	ck_assert_errno(trace(PTRACE_ATTACH, child, 0, 0), EPERM);
	ck_assert_errno(trace(PTRACE_ATTACH, getpid(), 0, 0), EPERM);
	ck_assert_errno(trace(PTRACE_ATTACH, -1, 0, 0), ESRCH);
	ck_assert_errno(trace(PTRACE_CONT, getppid(), 0, 0), ESRCH);
	ck_assert_errno(trace(PTRACE_CONT, child, 0, 65), EIO);
	ck_assert_errno(trace(PTRACE_INTERRUPT, child, 0, 0), EIO);
	ck_assert_errno(trace(PTRACE_LISTEN, child, 0, 0), EIO);
	ck_assert_errno(trace(PTRACE_SETOPTIONS, child, 0, 1 << 10), EINVAL);
	ck_assert_errno(trace(0x4444, child, 0, 0), EIO);
	ck_assert_errno(trace(PTRACE_GETREGS, child, 0, (long)test_bad_pointer()), EFAULT);
	ck_assert_ok(trace(PTRACE_CONT, child, 0, 0));
	ck_assert_errno(trace(PTRACE_CONT, child, 0, 0), ESRCH);
	ck_assert_int_eq(write(gate[1], "x", 1), 1);
	ck_assert_exits(child, 0);
}

TEST(peek_and_poke_reach_what_the_tracee_cannot)
{
	long *closed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), word;
	pid_t child = fork_traced(0);

	if (!child)
		_exit(mprotect(closed, 4096, PROT_READ) ?: (int)(shared_word + *closed));
	ck_assert_int_eq(peek(child, (long)&shared_word), 5);
	ck_assert_ok(trace(PTRACE_POKEDATA, child, (long)&shared_word, 40));
	ck_assert_ok(trace(PTRACE_POKEDATA, child, (long)closed, 2));
	ck_assert_int_eq(peek(child, (long)closed), 2);
	ck_assert_errno(trace(PTRACE_PEEKDATA, child, 8, (long)&word), EIO);
	ck_assert_errno(trace(PTRACE_POKEDATA, child, -8, 0), EIO);
	ck_assert_int_eq(resume_to_end(child, 0), 42 << 8);
}

TEST(breakpoint_in_text)
{
	const long address = (long)twice;
	pid_t child = fork_traced(0);

	if (!child)
		_exit(twice_pointer(4));

	long original = peek(child, address);

	ck_assert_ok(trace(PTRACE_POKETEXT, child, address, (original & ~0xffL) | 0xcc));
	ck_assert_int_eq(twice_pointer(1), 2);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGTRAP);
	ck_assert_int_eq(siginfo_of(child).si_code, SI_KERNEL);

	struct user_regs_struct regs = regs_of(child);

	ck_assert_int_eq(regs.rip, address + 1);
	ck_assert_int_eq((int)regs.rdi, 4);
	ck_assert_int_eq(regs.orig_rax, -1);
	ck_assert_int_eq(regs.fs_base, (long)__builtin_thread_pointer());
	regs.rip = address;
	regs.rdi = 21;
	set_regs(child, regs);
	ck_assert_ok(trace(PTRACE_POKETEXT, child, address, original));
	ck_assert_int_eq(resume_to_end(child, 0), 42 << 8);
}

/* With the lane on, the child's copy of libc has patches until it is traced. */
TEST(text_is_as_in_its_file)
{
	pid_t child = fork_traced(0);

	if (!child)
		_exit(getppid() <= 0);

	char *maps = test_read_file(test_format("/proc/%d/maps", child));
	int memory = ck_assert_ok(open(test_format("/proc/%d/mem", child), O_RDONLY)), compared = 0;

	for (char *line; (line = strsep(&maps, "\n"));) {
		if (!strstr(line, " r-xp ") || !strchr(line, '/'))
			continue;

		off_t start = strtol(line, &line, 16);
		size_t length = strtol(line + 1, &line, 16) - start;
		off_t offset = strtol(line + strlen(" r-xp "), &line, 16);
		int file = ck_assert_ok(open(strchr(line, '/'), O_RDONLY));
		char *in_memory = test_alloc(length), *in_file = test_alloc(length);

		ck_assert_int_eq(pread(memory, in_memory, length, start), length);
		ck_assert_ok(pread(file, in_file, length, offset));
		ck_assert_msg(!memcmp(in_memory, in_file, length), "%s differs", line);
		compared++;
	}
	ck_assert_int_gt(compared, 0);
	ck_assert_int_eq(resume_to_end(child, 0), 0);
}

TEST(user_area)
{
	const long rbx = offsetof(struct user, regs.rbx), debug = offsetof(struct user, u_debugreg);
	pid_t child = fork_traced(0);
	long word;

	if (!child)
		_exit(0);
	ck_assert_ok(trace(PTRACE_POKEUSER, child, rbx, 77));
	ck_assert_int_eq(regs_of(child).rbx, 77);
	ck_assert_ok(trace(PTRACE_PEEKUSER, child, offsetof(struct user, regs.cs), (long)&word));
	ck_assert_int_eq(word, 0x33);
	ck_assert_ok(trace(PTRACE_PEEKUSER, child, debug + 7 * 8L, (long)&word));
	ck_assert_int_eq(word, 0);
	ck_assert_errno(trace(PTRACE_PEEKUSER, child, rbx + 1, (long)&word), EIO);
	ck_assert_errno(trace(PTRACE_PEEKUSER, child, 1024, (long)&word), EIO);
	ck_assert_errno(trace(PTRACE_POKEUSER, child, debug + 4 * 8L, 0), EIO);
	ck_assert_errno(trace(PTRACE_POKEUSER, child, offsetof(struct user, regs.cs), 0), EIO);
	ck_assert_errno(trace(PTRACE_POKEUSER, child, offsetof(struct user, regs.fs_base), -1),
			EIO);
	ck_assert_ok(trace(PTRACE_KILL, child, 0, 0));
	ck_assert_killed(child, SIGKILL);
}

TEST(floating_point_registers)
{
	pid_t child = fork_traced(0);

	if (!child) {
		long value = 7;

		__asm__ volatile("movq %0, %%xmm3; int3; int3; movq %%xmm3, %0"
				 : "+r"(value)
				 :
				 : "xmm3");
		_exit((int)value);
	}

	struct user_fpregs_struct legacy;
	struct iovec all = { test_alloc(16384), 16384 };
	struct user_fpregs_struct *extended = all.iov_base;

	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGTRAP);
	ck_assert_ok(trace(PTRACE_GETFPREGS, child, 0, (long)&legacy));
	ck_assert_int_eq(legacy.xmm_space[12], 7);
	ck_assert_int_eq(legacy.cwd, 0x37f);
	legacy.xmm_space[12] = 8;
	ck_assert_ok(trace(PTRACE_SETFPREGS, child, 0, (long)&legacy));
	legacy.mxcsr = ~0U;
	ck_assert_errno(trace(PTRACE_SETFPREGS, child, 0, (long)&legacy), EINVAL);

	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGTRAP);
	ck_assert_errno(trace(PTRACE_GETREGSET, child, 12345, (long)&all), EINVAL);
	ck_assert_ok(trace(PTRACE_GETREGSET, child, NT_X86_XSTATE, (long)&all));
	ck_assert(all.iov_len >= 576 && all.iov_len < 16384);
	ck_assert_int_eq(extended->padding[12] & 3, 3); /* XCR0 */
	ck_assert_int_eq(extended->xmm_space[12], 8);
	extended->xmm_space[12] = 9;
	ck_assert_ok(trace(PTRACE_SETREGSET, child, NT_X86_XSTATE, (long)&all));
	ck_assert_int_eq(resume_to_end(child, 0), 9 << 8);
}

TEST(tracer_drops_changes_and_passes_signals)
{
	ck_assert(signal(SIGUSR2, note_signal) != SIG_ERR);

	pid_t child = fork_traced(0);

	if (!child) {
		(void)raise(SIGTERM);
		(void)raise(SIGWINCH);
		if (handled == SIGUSR2)
			(void)raise(SIGHUP);
		_exit(1);
	}
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGTERM);
	ck_assert_int_eq(siginfo_of(child).si_code, SI_TKILL);
	ck_assert_int_eq(siginfo_of(child).si_pid, child);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGWINCH);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, SIGUSR2), SIGHUP);
	ck_assert_int_eq(resume_to_end(child, SIGHUP), SIGHUP);
}

TEST(mask_and_queue)
{
	const struct __ptrace_peeksiginfo_args range = { 0, PTRACE_PEEKSIGINFO_SHARED, 4 };
	uint64_t mask = 1 << (SIGUSR1 - 1) | 1 << (SIGKILL - 1);
	pid_t child = fork_traced(0);
	siginfo_t queued[4];

	if (!child)
		_exit(3);
	ck_assert_errno(trace(PTRACE_SETSIGMASK, child, 4, (long)&mask), EINVAL);
	ck_assert_ok(trace(PTRACE_SETSIGMASK, child, 8, (long)&mask));
	ck_assert_ok(trace(PTRACE_GETSIGMASK, child, 8, (long)&mask));
	ck_assert_int_eq(mask, 1 << (SIGUSR1 - 1));
	ck_assert_ok(kill(child, SIGUSR1));
	ck_assert_int_eq(trace(PTRACE_PEEKSIGINFO, child, (long)&range, (long)queued), 1);
	ck_assert_int_eq(queued[0].si_pid, getpid());
	/* A blocked one that the tracer passes is queued. */
	ck_assert_int_eq(resume_to_end(child, SIGUSR1), 3 << 8);
}

TEST(calls_stop_twice_and_memory_is_current)
{
	static char buffer[8] = "nothing";
	struct __ptrace_syscall_info info;

	test_write_file("file", "content");

	pid_t child = fork_traced(0);

	if (!child)
		_exit((int)read(open(buffer, O_RDONLY), buffer, 7));

	struct user_regs_struct regs = run_to_call(child, SYS_openat);

	ck_assert_int_eq(trace(PTRACE_GET_SYSCALL_INFO, child, sizeof(info), (long)&info), 80);
	ck_assert_int_eq(info.op, PTRACE_SYSCALL_INFO_ENTRY);
	ck_assert_int_eq(info.arch, AUDIT_ARCH_X86_64);
	ck_assert_int_eq(info.entry.args[1], (long)buffer);
	ck_assert_int_eq((uint16_t)peek(child, regs.rip - 2), 0x050f);
	ck_assert_ok(trace(PTRACE_POKEDATA, child, (long)buffer, 0x656c6966)); /* "file" */
	ck_assert_int_gt(finish_call(child), 2);

	run_to_call(child, SYS_read);
	ck_assert_int_eq(finish_call(child), 7);
	ck_assert_int_eq(trace(PTRACE_GET_SYSCALL_INFO, child, sizeof(info), (long)&info), 33);
	ck_assert_int_eq(info.exit.rval, 7);

	long word = peek(child, (long)buffer);

	ck_assert_str_eq((char *)&word, "content");
	ck_assert_int_eq(resume_to_end(child, 0), 7 << 8);
}

TEST(tracer_changes_skips_and_answers_calls)
{
	pid_t child = fork_traced(0);

	if (!child) {
		char *page = (char *)syscall(SYS_getuid, 0, 4096, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		*page = (char)syscall(SYS_kill, 0, SIGKILL);
		_exit(*page + (int)syscall(SYS_getgid) + (syscall(SYS_getgid) > 0));
	}

	struct user_regs_struct regs = run_to_call(child, SYS_getuid), before = regs;

	regs.orig_rax = SYS_mmap;
	set_regs(child, regs);
	ck_assert_int_eq(finish_call(child) % 4096, 0);
	ck_assert_int_eq(regs_of(child).rip, before.rip);

	regs = run_to_call(child, SYS_kill);
	regs.orig_rax = -1;
	regs.rax = 30;
	set_regs(child, regs);
	ck_assert_int_eq(finish_call(child), 30);

	run_to_call(child, SYS_getgid);
	finish_call(child);
	ck_assert_ok(trace(PTRACE_POKEUSER, child, offsetof(struct user, regs.rax), 11));

	/* One that goes through the stub, as brk does, still comes back to its own site. */
	regs = before = run_to_call(child, SYS_getgid);
	regs.orig_rax = SYS_brk;
	regs.rdi = (long)sbrk(0) + 65536;
	set_regs(child, regs);
	ck_assert_int_gt(finish_call(child), 0);
	ck_assert_int_eq(regs_of(child).rip, before.rip);
	ck_assert_int_eq(resume_to_end(child, 0), 42 << 8);
}

TEST(emulated_calls_do_not_run)
{
	pid_t child = fork_traced(0);

	if (!child)
		_exit(mkdir("folder", 0700));
	ck_assert_int_eq(resume_to_stop(child, PTRACE_SYSEMU, 0), CALL_STOP);
	ck_assert_ok(trace(PTRACE_POKEUSER, child, offsetof(struct user, regs.rax), 6));
	ck_assert_int_eq(resume_to_end(child, 0), 6 << 8);
	ck_assert_errno(rmdir("folder"), ENOENT);
}

static void step_and_expect(pid_t child, unsigned long rip, int code)
{
	ck_assert_int_eq(resume_to_stop(child, PTRACE_SINGLESTEP, 0), SIGTRAP);
	ck_assert_int_eq(regs_of(child).rip, rip);
	ck_assert_int_eq(siginfo_of(child).si_code, code);
	ck_assert(!(regs_of(child).eflags & TRAP_FLAG));
}

TEST(steps_take_one_instruction_and_calls_too)
{
	pid_t child = fork_traced(0);

	if (!child) {
		__asm__ volatile("int3; nop; mov $24, %%eax; syscall; mov $39, %%eax; syscall; nop"
				 :
				 :
				 : "rax", "rcx", "r11");
		_exit(0);
	}
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGTRAP);

	unsigned long start = regs_of(child).rip;

	step_and_expect(child, start + 1, TRAP_TRACE);
	step_and_expect(child, start + 6, TRAP_TRACE);
	step_and_expect(child, start + 8, TRAP_BRKPT); /* sched_yield */
	ck_assert_int_eq(regs_of(child).rax, 0);
	step_and_expect(child, start + 13, TRAP_TRACE);
	step_and_expect(child, start + 15, TRAP_BRKPT); /* getpid */
	ck_assert_int_eq(regs_of(child).rax, child);
	step_and_expect(child, start + 16, TRAP_TRACE);
	ck_assert_int_eq(resume_to_end(child, 0), 0);
}

TEST(steps_go_through_a_handler_and_on_to_the_end)
{
	ck_assert(signal(SIGUSR1, note_signal) != SIG_ERR);

	pid_t child = fork_traced(0);
	int status;

	if (!child)
		_exit(handled);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_SINGLESTEP, SIGUSR1), SIGTRAP);
	ck_assert_int_eq(regs_of(child).rip, (long)note_signal);
	do {
		ck_assert_ok(trace(PTRACE_SINGLESTEP, child, 0, 0));
		ck_assert_int_eq(waitpid(child, &status, 0), child);
	} while (status == W_STOPCODE(SIGTRAP));
	ck_assert_int_eq(status, SIGUSR1 << 8);
}

static void interrupt_sleeper(pid_t child)
{
	await_state(child, 'S');
	ck_assert_ok(trace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACESYSGOOD));
	/* In a box, attaching makes a futex wait start again. */
	await_state(child, 'S');
	ck_assert_ok(trace(PTRACE_INTERRUPT, child, 0, 0));
	ck_assert_int_eq(next_stop(child), EVENT(STOP));
}

/* As a debugger calls a function in a thread that sleeps in a call. */
TEST(interrupted_call_restarts_after_a_function_call)
{
	int gate[2];
	char byte;

	ck_assert_ok(pipe(gate));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(read(gate[0], &byte, 1) == 1 ? byte : 0);
	interrupt_sleeper(child);

	struct user_regs_struct saved = regs_of(child), regs = saved;

	ck_assert_int_eq(saved.orig_rax, SYS_read);
	ck_assert_int_eq(saved.rax, -ERESTARTSYS);
	regs.orig_rax = -1;
	regs.rsp = ((regs.rsp - 256) & ~15UL) - 8;
	regs.rip = (long)twice;
	regs.rdi = 8;
	set_regs(child, regs);
	ck_assert_ok(trace(PTRACE_POKEDATA, child, (long)regs.rsp, 0));
	ck_assert_int_eq(resume_to_stop(child, PTRACE_CONT, 0), SIGSEGV);
	ck_assert_int_eq((int)regs_of(child).rax, 16);
	set_regs(child, saved);
	ck_assert_ok(trace(PTRACE_DETACH, child, 0, 0));
	ck_assert_contains(status_of(child), "TracerPid:\t0\n");
	ck_assert_int_eq(write(gate[1], "*", 1), 1);
	ck_assert_exits(child, '*');
}

TEST(interrupted_futex_wait_is_seen_to_its_end)
{
	int *word = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit((int)syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL));
	interrupt_sleeper(child);
	ck_assert_int_eq(regs_of(child).rax, -ERESTARTSYS);

	struct user_regs_struct entry = run_to_call(child, SYS_futex);

	ck_assert_int_eq(entry.rdi, (long)word);
	ck_assert_ok(trace(PTRACE_SYSCALL, child, 0, 0));
	await_state(child, 'S');
	ck_assert_ok(kill(child, SIGWINCH));
	ck_assert_int_eq(next_stop(child), CALL_STOP);
	ck_assert_int_eq(regs_of(child).rax, -ERESTARTSYS);
	ck_assert_int_eq(regs_of(child).rip, entry.rip);
	ck_assert_int_eq(resume_to_stop(child, PTRACE_SYSCALL, 0), SIGWINCH);
	run_to_call(child, SYS_futex);
	ck_assert_ok(trace(PTRACE_SYSCALL, child, 0, 0));
	while (syscall(SYS_futex, word, FUTEX_WAKE, 1) < 1)
		usleep(1000);
	ck_assert_int_eq(next_stop(child), CALL_STOP);
	ck_assert_int_eq(regs_of(child).rax, 0);
	ck_assert_int_eq(resume_to_end(child, 0), 0);
}

/* Were the deadline lost at each interrupt, the sleep would never end. */
TEST(sleep_keeps_its_deadline_through_stops)
{
	const struct timespec time = { 0, 30000000 };
	pid_t child = fork_traced(0);

	if (!child)
		_exit(nanosleep(&time, NULL));
	run_to_call(child, SYS_clock_nanosleep);
	for (;;) {
		ck_assert_ok(kill(child, SIGWINCH));
		if (!finish_call(child))
			break;
		ck_assert_int_eq(resume_to_stop(child, PTRACE_SYSCALL, 0), SIGWINCH);
		usleep(2000);
		ck_assert_int_eq(resume_to_stop(child, PTRACE_SYSCALL, 0), CALL_STOP);
	}
	ck_assert_ok(trace(PTRACE_DETACH, child, 0, 0));
	ck_assert_exits(child, 0);
}

TEST(memory_file)
{
	static const char constant[] = "constant";
	char *edge = test_before_bad_pointer(4), bytes[16] = "";
	pid_t child = fork_traced(0);

	if (!child)
		_exit(*(const volatile char *)constant);

	int memory = ck_assert_ok(open(test_format("/proc/%d/mem", child), O_RDWR));

	ck_assert_int_eq(pwrite(memory, "K", 1, (off_t)constant), 1);
	ck_assert_int_eq(lseek(memory, (off_t)constant, SEEK_SET), (off_t)constant);
	ck_assert_int_eq(read(memory, bytes, 8), 8);
	ck_assert_str_eq(bytes, "Konstant");
	ck_assert_errno(pread(memory, bytes, 8, 8), EIO);
	ck_assert_errno(pread(memory, test_bad_pointer(), 4, (off_t)edge), EFAULT);
	ck_assert_errno(lseek(memory, 0, SEEK_END), EINVAL);
	ck_assert_int_eq(resume_to_end(child, 0), 'K' << 8);
	ck_assert_int_eq(pread(memory, bytes, 8, (off_t)constant), 0);
}

TEST(vectors_between_processes)
{
	static char text[] = "abcdefgh";
	char first[3] = "", second[8] = "", *edge = test_before_bad_pointer(2);
	struct iovec local[] = { { first, 2 }, { second, 7 } };
	struct iovec remote[] = { { text + 4, 4 }, { text, 1 }, { edge, 4 } };
	struct iovec code = { (void *)twice, 1 };
	pid_t child = fork_traced(0);

	if (!child)
		_exit(text[0]);
	ck_assert_int_eq(process_vm_readv(child, local, 2, remote, 2, 0), 5);
	ck_assert_str_eq(first, "ef");
	ck_assert_str_eq(second, "gha");
	ck_assert_int_eq(process_vm_readv(child, local, 2, remote, 3, 0), 7);
	ck_assert_int_eq(process_vm_writev(child, local, 1, remote + 1, 1, 0), 1);
	ck_assert_errno(process_vm_writev(child, local, 1, &code, 1, 0), EFAULT);
	ck_assert_errno(process_vm_readv(child, local, 1, remote, 1, 1), EINVAL);
	ck_assert_errno(process_vm_readv(child, local, 1, remote, 1025, 0), EINVAL);
	ck_assert_errno(process_vm_readv(child, test_bad_pointer(), 1, remote, 1, 0), EFAULT);
	ck_assert_int_eq(resume_to_end(child, 0), 'e' << 8);
	ck_assert_errno(process_vm_readv(child, local, 1, remote, 1, 0), ESRCH);
}

static void expect_refusals(pid_t target)
{
	struct iovec word = { (void *)&shared_word, sizeof(shared_word) };

	ck_assert_errno(trace(PTRACE_ATTACH, target, 0, 0), EPERM);
	ck_assert_errno(trace(PTRACE_SEIZE, target, 0, 0), EPERM);
	ck_assert_errno(process_vm_readv(target, &word, 1, &word, 1, 0), EPERM);
	ck_assert_errno(open(test_format("/proc/%d/mem", target), O_RDONLY), EACCES);
}

/* Root's child is another user's once root has given that up. Anyone else's is not dumpable. */
TEST(others_processes_are_out_of_reach)
{
	int gate[2];

	ck_assert_ok(pipe(gate));
	if (geteuid())
		ck_assert_ok(prctl(PR_SET_DUMPABLE, 0));

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(close(gate[1]) ?: (int)read(gate[0], gate, 1));
	if (!geteuid())
		ck_assert_ok(seteuid(NOBODY) ?: (int)syscall(SYS_setresuid, NOBODY, NOBODY, 0));
	expect_refusals(child);
	ck_assert_ok(close(gate[1]));
	ck_assert_exits(child, 0);
}
