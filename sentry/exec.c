/* sentry/exec.c - execve from its point of no return.
 * A process that has its space to itself is wiped and loaded in place. Any other, such as a vfork
 * child or one with several threads, moves to a new space. */
#include "sentry/exec.h"

#include <linux/securebits.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/personality.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "sentry/audit.h"
#include "sentry/boot.h"
#include "sentry/ptrace/ptrace.h"

/* Each takes up to three orders. */
#define SEGMENTS_PER_BATCH 20
/* A larger first stack is copied once it is mapped; the slot keeps room for a signal frame. */
#define STACK_IN_SLOT_MAX (20 * KIB)
#define FIRST_FLAGS	  0x202
/* In all programs that are being loaded; a stub can keep the sentry waiting. Few are never refused. */
#define ARGUMENTS_MAX bounded(512 * MIB, 2)
#define FEW_ARGUMENTS (32 * KIB)

_Static_assert(3 * SEGMENTS_PER_BATCH + 8 <= ORDERS_FREE_FOR_SENTRY, "a batch fits the slot");

struct exec_progress {
	struct program program;
	struct text stack;
	size_t next_segment; /* counting on from the program's into the interpreter's */
	bool all_mapped;
};

static size_t arguments_held;

static size_t argument_bytes(const struct program *program)
{
	return program->args.text.length + program->env.text.length;
}

static bool has_room_for(const struct task *t, const struct program *program)
{
	size_t bytes = argument_bytes(program);

	return (bytes <= FEW_ARGUMENTS || arguments_held + bytes <= ARGUMENTS_MAX) &&
	       task_may_unshare_files(t);
}

static void progress_free(void *held)
{
	struct exec_progress *progress = held;

	arguments_held -= argument_bytes(&progress->program);
	program_free(&progress->program);
	text_free(&progress->stack);
	free(progress);
}

static long fail(struct task *t)
{
	process_kill(t->process, SIGSEGV);
	return 0;
}

static void take_process_id(struct task *t)
{
	struct map *tasks = &t->process->pids->tasks;
	struct task *old_leader = task_find(t->process->pids, t->process->pid);

	if (old_leader == t)
		return;
	map_remove(tasks, &t->link);
	/* It can still be there if it is in the middle of host I/O. */
	if (old_leader) {
		map_remove(tasks, &old_leader->link);
		old_leader->tid = t->tid;
		map_insert(tasks, &old_leader->link, hash_number(old_leader->tid));
	}
	t->tid = t->process->pid;
	map_insert(tasks, &t->link, hash_number(t->tid));
}

static void move_to(struct task *t, struct context *fresh)
{
	process_leave_space(t->process);
	vfork_release(t);
	if (t->context)
		context_release(t->context);
	t->context = fresh;
	t->process->space = context_space(fresh);
	task_kill_siblings(t);
	take_process_id(t);
}

static int empty_the_space(struct task *t)
{
	struct process *p = t->process;

	if (p->space && p->thread_count == 1 && context_alone(t->context)) {
		if (p->memory && p->memory->has_shared_pages)
			order_release_futexes(t->context, t->robust_list.raw, t->tid, 0);
		if (p->memory)
			order_wipe(t->context);
		order_fpu_reset(t->context);
		order_set_fs_base(t->context, 0);
		vfork_release(t);
		return 0;
	}

	struct context *fresh = context_new(t);

	if (fresh)
		move_to(t, fresh);
	return fresh ? 0 : -EAGAIN;
}

/* Whether a process that the new program cannot trust could steer it. */
static bool is_unsafe_to_raise(const struct task *t)
{
	const struct task *tracer = t->tracee ? t->tracee->tracer : NULL;

	return t->settings.no_new_privs || t->fs->refs > t->process->thread_count ||
	       (tracer && !creds_capable(tracer->creds, CAP_SYS_PTRACE));
}

static void take_set_id_bits(const struct task *t, const struct inode *inode, struct creds *creds)
{
	const struct attr *file = &inode->attr;

	if (!mounts_honour_set_id() || inode->fs->flags & ST_NOSUID || t->settings.no_new_privs)
		return;
	if (file->mode & S_ISUID)
		creds->uid.effective = file->uid;
	if ((file->mode & S_ISGID) && (file->mode & S_IXGRP))
		creds->gid.effective = file->gid;
}

static bool ids_differ(const struct creds *creds)
{
	return creds->uid.real != creds->uid.effective || creds->gid.real != creds->gid.effective;
}

/* After Linux's cap_bprm_creds_from_file(), for a file without capabilities. */
static void renew_creds(struct task *t, const struct inode *file)
{
	const struct creds *old = t->creds;
	struct creds *creds = creds_copy(old);

	take_set_id_bits(t, file, creds);

	bool root_is_special = !(creds->securebits & SECBIT_NOROOT);
	bool all_effective = root_is_special && !creds->uid.effective;
	bool set_id = ids_differ(creds);

	creds->permitted = all_effective || (root_is_special && !creds->uid.real)
				   ? creds->bounding | creds->inheritable
				   : 0;
	if ((set_id || (creds->permitted & ~old->permitted)) && is_unsafe_to_raise(t)) {
		if (t->settings.no_new_privs || !creds_capable(old, CAP_SETUID)) {
			creds->uid.effective = creds->uid.real;
			creds->gid.effective = creds->gid.real;
		}
		creds->permitted &= old->permitted;
	}
	creds->uid.saved = creds->uid.fs = creds->uid.effective;
	creds->gid.saved = creds->gid.fs = creds->gid.effective;
	if (set_id) {
		creds->ambient = 0;
		t->process->parent_death_signal = 0;
	}
	creds->permitted |= creds->ambient;
	creds->effective = all_effective ? creds->permitted : creds->ambient;
	creds->securebits &= ~SECBIT_KEEP_CAPS;
	t->process->dumpable =
		!ids_differ(old) && !ids_differ(creds) && !inode_permission(old, file, R_OK);
	task_set_creds(t, creds);
}

static void forget_old_program(struct task *t, const struct program *program)
{
	struct process *p = t->process;

	task_unshare_files(t);
	fd_table_close_on_exec(t->files);
	signal_actions_reset(p);
	process_timers_exec(p);
	renew_creds(t, program->main.file->inode);
	t->alt_stack = (struct alt_stack){ .flags = SS_DISABLE };
	t->tid_word = t->robust_list = guest_addr_of(0);
	t->fs_base = 0;
	memcpy(t->name, program->task_name, sizeof(t->name));
	p->has_executed = true;
	p->exec_count++;
	p->exit_signal = SIGCHLD;
	memory_put(p->memory);
	p->memory = memory_copy(NULL);
	p->memory->program = program_path_get(&program->main.file->path);
}

static long enter_program(struct task *t, const struct program *program)
{
	const struct image *first =
		program->interpreter.file ? &program->interpreter : &program->main;
	const struct guest_regs regs = {
		.rip = first->bias + first->header.e_entry,
		.rsp = t->process->memory->stack_start,
		.rflags = FIRST_FLAGS,
	};

	t->process->memory->loads_own_code = !program->interpreter.file;
	context_set_regs(t->context, &regs);
	return 0;
}

static int map_some_segments(struct task *t, struct exec_progress *progress)
{
	const struct program *program = &progress->program;
	size_t in_main = program->main.header.e_phnum;
	size_t total = in_main + program->interpreter.header.e_phnum;

	for (int batch = 0; batch < SEGMENTS_PER_BATCH && progress->next_segment < total;) {
		size_t index = progress->next_segment;
		const struct image *image =
			index < in_main ? &program->main : &program->interpreter;

		index -= index < in_main ? 0 : in_main;
		batch += image->segments[index].p_type == PT_LOAD;

		int error = image_map_segment(t, image, index);

		if (error)
			return error == -EAGAIN ? 0 : error;
		progress->next_segment++;
	}
	progress->all_mapped = progress->next_segment == total;
	return 0;
}

/* The usual program is loaded by one batch of orders, on the stub's way back to the guest. */
static long load(struct task *t, struct exec_progress *progress)
{
	const struct text *stack = &progress->stack;
	guest_addr stack_start = guest_addr_of(t->process->memory->stack_start);

	if (progress->all_mapped) {
		if (copy_to_guest(t, stack_start, stack->bytes, stack->length))
			return fail(t);
		return enter_program(t, &progress->program);
	}
	if (map_some_segments(t, progress))
		return fail(t);
	if (progress->all_mapped && stack->length <= STACK_IN_SLOT_MAX &&
	    order_write(t->context, stack_start.raw, stack->bytes, stack->length))
		return enter_program(t, &progress->program);
	return task_await_stub(t);
}

long exec_begin(struct task *t, struct program *program)
{
	bool randomize = !(t->settings.personality & ADDR_NO_RANDOMIZE);
	int error = has_room_for(t, program) ? empty_the_space(t) : -ENOMEM;

	if (error)
		return error;

	struct exec_progress *progress = alloc(struct exec_progress);

	arguments_held += argument_bytes(program);
	progress->program = *program;
	*program = (struct program){ 0 };
	t->call.state.held = progress;
	t->call.state.release = progress_free;
	forget_old_program(t, &progress->program);
	ptrace_note_exec(t);
	audit_exec(t, &progress->program);
	if (!images_place(&progress->program, randomize))
		return fail(t);

	struct memory *memory = t->process->memory;

	stack_build(t, &progress->program, memory, &progress->stack, randomize);

	const struct map_order stack = {
		.address = memory->stack_bottom,
		.length = memory->stack_top - memory->stack_bottom,
		.prot = memory->stack_prot,
		.flags = STACK_MAP_FLAGS,
		.host_fd = -1,
	};

	return order_map(t->context, &stack) ? fail(t) : load(t, progress);
}

long exec_continue(struct task *t)
{
	return t->call.stub_result < 0 ? fail(t) : load(t, t->call.state.held);
}
