/* syscalls/ptrace.c - ptrace, process_vm_readv and process_vm_writev. */
#include "sentry/ptrace/ptrace.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>

#include "fs/transfer.h"
#include "sentry/remote.h"
#include "sentry/seccomp.h"
#include "syscalls/syscalls.h"

#define KNOWN_OPTIONS (PTRACE_O_MASK & ~PTRACE_O_SUSPEND_SECCOMP)
#define ERRNO_MAX     4095

/* A request to a tracee that is stopped. */
struct request_args {
	struct task *tracer;
	struct tracee *tracee;
	uint64_t address, data;
};

static int put(const struct request_args *in, const void *value, size_t size)
{
	return copy_to_guest(in->tracer, guest_addr_of(in->data), value, size);
}

static int get(const struct request_args *in, void *value, size_t size)
{
	return copy_from_guest(in->tracer, value, guest_addr_of(in->data), size);
}

static long access_word(const struct request_args *in, bool write)
{
	struct process *p = in->tracee->process;
	const guest_addr address = guest_addr_of(in->address);
	uint64_t word = in->data;

	if (!p->dumpable && !creds_capable(in->tracer->creds, CAP_SYS_PTRACE))
		return -EIO;

	size_t copied = write ? remote_write(p, address, &word, sizeof(word), REMOTE_BY_FORCE)
			      : remote_read(p, &word, address, sizeof(word), REMOTE_BY_FORCE);

	if (copied != sizeof(word))
		return -EIO;
	return write ? 0 : put(in, &word, sizeof(word));
}

static long peek_user(const struct request_args *in)
{
	uint64_t word;

	return tracee_peek_user(in->tracee, in->address, &word) ?: put(in, &word, sizeof(word));
}

/* Moves the first `*length` bytes of a register set, and says how many that were. */
static long move_regset(const struct request_args *in, uint64_t type, guest_addr buffer,
			size_t *length, bool write)
{
	char bytes[REGSET_MAX_BYTES];
	long size = tracee_get_regset(in->tracee, type, bytes);

	if (size < 0 || *length % sizeof(uint64_t))
		return -EINVAL;
	*length = min(*length, (size_t)size);
	if (!write)
		return copy_to_guest(in->tracer, buffer, bytes, *length);
	if (type == NT_PRFPREG && *length != (size_t)size)
		return -EINVAL;
	return copy_from_guest(in->tracer, bytes, buffer, *length)
		       ?: tracee_set_regset(in->tracee, type, bytes);
}

static long move_whole_regset(const struct request_args *in, uint64_t type, bool write)
{
	size_t length = REGSET_MAX_BYTES;

	return move_regset(in, type, guest_addr_of(in->data), &length, write);
}

static long move_named_regset(const struct request_args *in, bool write)
{
	struct guest_iovec buffer;

	if (get(in, &buffer, sizeof(buffer)))
		return -EFAULT;
	return move_regset(in, (uint32_t)in->address, buffer.base, &buffer.length, write)
		       ?: put(in, &buffer, sizeof(buffer));
}

static long access_siginfo(const struct request_args *in, bool write)
{
	siginfo_t info = in->tracee->info;

	if (write && get(in, &info, sizeof(info)))
		return -EFAULT;
	if (!in->tracee->has_info)
		return -EINVAL;
	in->tracee->info = info;
	return write ? 0 : put(in, &info, sizeof(info));
}

static long peek_queued_signals(const struct request_args *in)
{
	struct ptrace_peeksiginfo_args range;
	long count = 0;

	if (copy_from_guest(in->tracer, &range, guest_addr_of(in->address), sizeof(range)))
		return -EFAULT;
	if ((range.flags & ~PTRACE_PEEKSIGINFO_SHARED) || range.nr < 0)
		return -EINVAL;

	struct signal_queue *queue =
		range.flags ? &in->tracee->process->signals : &in->tracee->task->signals;

	list_for_each(entry, &queue->entries, struct queued_signal, link) {
		guest_addr to = guest_addr_of(in->data + count * sizeof(siginfo_t));

		if (count == range.nr)
			break;
		if (range.off)
			range.off--;
		else if (copy_to_guest(in->tracer, to, &entry->info, sizeof(entry->info)))
			return count ?: -EFAULT;
		else
			count++;
	}
	return count;
}

/* The task's own mask, though a call such as ppoll has swapped it. */
static long access_mask(const struct request_args *in, bool write)
{
	struct task *t = in->tracee->task;
	sigbits mask = t->call.mask_swapped ? t->call.own_mask : t->blocked;

	if (in->address != sizeof(mask))
		return -EINVAL;
	if (!write)
		return put(in, &mask, sizeof(mask));
	if (get(in, &mask, sizeof(mask)))
		return -EFAULT;
	t->call.mask_swapped = false;
	signal_set_mask(t, mask);
	return 0;
}

/* Returns how much of `info` counts. */
static size_t describe_call(const struct tracee *tracee, struct ptrace_syscall_info *info)
{
	const struct guest_regs *regs = &tracee->regs;
	const uint64_t args[] = { regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9 };
	bool marked = tracee->code & 0x80;

	if (tracee->stop == STOP_CALL_EXIT && marked) {
		info->op = PTRACE_SYSCALL_INFO_EXIT;
		info->exit.rval = (int64_t)regs->rax;
		info->exit.is_error = regs->rax >= (uint64_t)-ERRNO_MAX;
		return offsetof(struct ptrace_syscall_info, exit.is_error) + 1;
	}
	if (tracee->stop != STOP_SECCOMP && !(tracee->stop == STOP_CALL_ENTRY && marked))
		return offsetof(struct ptrace_syscall_info, entry);
	info->op = PTRACE_SYSCALL_INFO_ENTRY;
	info->entry.nr = (int32_t)tracee->call_number;
	memcpy(info->entry.args, args, sizeof(args));
	if (tracee->stop == STOP_CALL_ENTRY)
		return offsetof(struct ptrace_syscall_info, seccomp.ret_data);
	info->op = PTRACE_SYSCALL_INFO_SECCOMP;
	info->seccomp.ret_data = tracee->message;
	return offsetof(struct ptrace_syscall_info, seccomp.ret_data) + sizeof(uint32_t);
}

static long get_call_info(const struct request_args *in)
{
	struct ptrace_syscall_info info;

	memset(&info, 0, sizeof(info));
	info.arch = AUDIT_ARCH_X86_64;
	info.instruction_pointer = in->tracee->regs.rip;
	info.stack_pointer = in->tracee->regs.rsp;

	size_t size = describe_call(in->tracee, &info);

	return put(in, &info, min(size, in->address)) ?: (long)size;
}

/* Filters count from the oldest. */
static long get_filter(const struct request_args *in)
{
	const struct call_filter *filter = in->tracee->task->filter;

	if (!creds_capable(in->tracer->creds, CAP_SYS_ADMIN) || in->tracer->filter)
		return -EACCES;
	if (seccomp_mode(in->tracee->task) != SECCOMP_MODE_FILTER)
		return -EINVAL;
	if (in->address >= filter->depth)
		return -ENOENT;
	while (filter->depth > in->address + 1)
		filter = filter->older;
	if (in->data && put(in, filter->program, filter->length * sizeof(filter->program[0])))
		return -EFAULT;
	return (long)filter->length;
}

static long set_options(const struct request_args *in)
{
	if (in->data & ~KNOWN_OPTIONS)
		return -EINVAL;
	in->tracee->options = in->data;
	return 0;
}

static long resume(const struct request_args *in, enum resume_mode mode)
{
	if (in->data > SIGNAL_MAX)
		return -EIO;
	ptrace_resume(in->tracee, mode, (int)in->data);
	return 0;
}

static long detach(const struct request_args *in)
{
	if (in->data > SIGNAL_MAX)
		return -EIO;
	ptrace_detach(in->tracee, (int)in->data);
	return 0;
}

static long serve(const struct request_args *in, long request)
{
	switch (request) {
	case PTRACE_PEEKTEXT:
	case PTRACE_PEEKDATA:
		return access_word(in, false);
	case PTRACE_POKETEXT:
	case PTRACE_POKEDATA:
		return access_word(in, true);
	case PTRACE_PEEKUSR:
		return peek_user(in);
	case PTRACE_POKEUSR:
		return tracee_poke_user(in->tracee, in->address, in->data);
	case PTRACE_GETREGS:
	case PTRACE_SETREGS:
		return move_whole_regset(in, NT_PRSTATUS, request == PTRACE_SETREGS);
	case PTRACE_GETFPREGS:
	case PTRACE_SETFPREGS:
		return move_whole_regset(in, NT_PRFPREG, request == PTRACE_SETFPREGS);
	case PTRACE_GETREGSET:
	case PTRACE_SETREGSET:
		return move_named_regset(in, request == PTRACE_SETREGSET);
	case PTRACE_GETSIGINFO:
	case PTRACE_SETSIGINFO:
		return access_siginfo(in, request == PTRACE_SETSIGINFO);
	case PTRACE_PEEKSIGINFO:
		return peek_queued_signals(in);
	case PTRACE_GETSIGMASK:
	case PTRACE_SETSIGMASK:
		return access_mask(in, request == PTRACE_SETSIGMASK);
	case PTRACE_GETEVENTMSG:
		return put(in, &in->tracee->message, sizeof(in->tracee->message));
	case PTRACE_GET_SYSCALL_INFO:
		return get_call_info(in);
	case PTRACE_SECCOMP_GET_FILTER:
		return get_filter(in);
	case PTRACE_SETOPTIONS:
	case PTRACE_OLDSETOPTIONS:
		return set_options(in);
	case PTRACE_CONT:
		return resume(in, RESUME_FREELY);
	case PTRACE_SYSCALL:
		return resume(in, RESUME_TO_CALL);
	case PTRACE_SINGLESTEP:
		return resume(in, RESUME_STEP);
	case PTRACE_SYSEMU:
		return resume(in, RESUME_EMULATE);
	case PTRACE_SYSEMU_SINGLESTEP:
		return resume(in, RESUME_EMULATE_STEP);
	case PTRACE_LISTEN:
		return ptrace_listen(in->tracee);
	case PTRACE_DETACH:
		return detach(in);
	default:
		return -EIO;
	}
}

static long attach(const struct request_args *in, pid_t tid, bool seize)
{
	const struct pid_space *pids = in->tracer->process->pids;
	struct task *target = task_find(pids, tid);

	if (!target && !process_find(pids, tid))
		return -ESRCH;
	if (seize && (in->address || (in->data & ~PTRACE_O_MASK)))
		return -EIO;
	if (seize && (in->data & ~KNOWN_OPTIONS))
		return -EINVAL;
	return target ? ptrace_attach(in->tracer, target, seize, seize ? in->data : 0) : -EPERM;
}

/* Also one whose thread has ended. */
static struct tracee *find_tracee(struct task *tracer, pid_t tid)
{
	const struct task *t = task_find(tracer->process->pids, tid);

	if (t)
		return task_tracer(t) == tracer ? t->tracee : NULL;
	list_for_each(tracee, &tracer->process->tracees, struct tracee, tracer_link) {
		if (tracee->tid == tid && tracee->tracer == tracer)
			return tracee;
	}
	return NULL;
}

static long interrupt(struct tracee *tracee)
{
	if (!tracee->seized)
		return -EIO;
	if (tracee->task)
		ptrace_interrupt(tracee);
	return 0;
}

long sys_ptrace(struct task *t, const struct syscall_args *args)
{
	const long request = arg_long(args, 0);
	struct request_args in = { .tracer = t, .address = args->raw[2], .data = args->raw[3] };

	if (request == PTRACE_TRACEME)
		return ptrace_trace_me(t);
	/* As on Linux, a thread that was stopped already is in a ptrace stop when this returns. */
	if (!call_state(t)->resumed && (request == PTRACE_ATTACH || request == PTRACE_SEIZE)) {
		long error = attach(&in, arg_int(args, 1), request == PTRACE_SEIZE);

		if (error)
			return error;
	}
	in.tracee = find_tracee(t, arg_int(args, 1));
	if (request == PTRACE_ATTACH || request == PTRACE_SEIZE)
		return in.tracee ? ptrace_await_trap(t, in.tracee) : 0;
	if (!in.tracee)
		return -ESRCH;
	if (request == PTRACE_INTERRUPT)
		return interrupt(in.tracee);
	if (request != PTRACE_KILL)
		return tracee_stopped(in.tracee) ? serve(&in, request) : -ESRCH;
	signal_pid(in.tracee->process->pid, SIGKILL);
	return 0;
}

static long transfer_pieces(struct process *p, struct io *local, const struct io_vector *remote,
			    size_t count, bool write)
{
	long done = 0;

	for (size_t i = 0; i < count && local->left; i++) {
		const struct guest_iovec piece = remote->entries[i];
		size_t wanted = min(piece.length, local->left);
		ssize_t moved =
			remote_transfer(p, local, piece.base, wanted, write, REMOTE_PLAINLY);

		done += max(moved, 0);
		if (moved != (ssize_t)wanted)
			return done ?: -EFAULT;
	}
	return done;
}

static long transfer_between_processes(struct task *t, const struct syscall_args *args, bool write)
{
	scoped_io_vector struct io_vector local = { 0 };
	scoped_io_vector struct io_vector remote = { 0 };

	if (args->raw[5])
		return -EINVAL;

	int error = io_vector_import(t, &local, arg_addr(args, 1), arg_uint(args, 2));

	if (error || !local.total)
		return error;
	error = io_vector_import(t, &remote, arg_addr(args, 3), arg_size(args, 4));
	if (error || !remote.total)
		return error;

	const struct task *target = task_find(t->process->pids, arg_int(args, 0));
	struct io io = io_guest_vector(t, local.entries, local.total);

	if (!target || target->dying)
		return -ESRCH;
	if (!task_may_attach(t, target))
		return -EPERM;
	return transfer_pieces(target->process, &io, &remote, arg_size(args, 4), write);
}

long sys_process_vm_readv(struct task *t, const struct syscall_args *args)
{
	return transfer_between_processes(t, args, false);
}

long sys_process_vm_writev(struct task *t, const struct syscall_args *args)
{
	return transfer_between_processes(t, args, true);
}
