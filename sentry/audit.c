#include "sentry/audit.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "fs/audit.h"

#define ARGUMENT_BYTES (TRAIL_TEXT_MAX - 2 * AUDIT_PATH_BYTES)

void audit_fork(const struct process *child)
{
	const struct trail_event event = { .kind = TRAIL_FORK,
					   .pid = child->pid,
					   .first = child->parent->pid };

	trail_add(event, "");
}

void audit_exec(struct task *t, const struct program *program)
{
	if (!trail)
		return;

	static char buffer[TRAIL_TEXT_MAX];
	const struct text *args = &program->args.text;
	size_t kept = min(args->length, ARGUMENT_BYTES);
	char *middle = buffer + 2 * AUDIT_PATH_BYTES;
	char *start = audit_name(&program->main.file->path, audit_name(&t->fs->cwd, middle));

	memcpy(middle, text_string(args), kept);
	middle[kept - 1] = '\0';

	const struct trail_event event = {
		.kind = TRAIL_EXEC,
		.length = middle + kept - start,
		.pid = t->process->pid,
		.first = t->process->parent->pid,
		.second = (int64_t)(args->length - kept),
	};

	trail_add(event, start);
}

void audit_exit(const struct process *p)
{
	if (!trail)
		return;

	const struct trail_event event = {
		.kind = TRAIL_EXIT,
		.pid = p->pid,
		.first = p->exit_status,
		.second = clock_now(CLOCK_BOOTTIME) - p->started,
	};

	trail_add(event, "");
}

static bool needs_host_thread(int64_t call)
{
	return call == SYS_fork || call == SYS_vfork || call == SYS_clone || call == SYS_clone3 ||
	       call == SYS_execve || call == SYS_execveat;
}

static bool is_limit(int64_t call, int error)
{
	switch (error) {
	case EAGAIN:
		return needs_host_thread(call) || call == SYS_timer_create ||
		       call == SYS_rt_sigqueueinfo || call == SYS_rt_tgsigqueueinfo;
	case EDQUOT:
	case EFBIG:
	case EMFILE:
	case EMLINK:
	case ENFILE:
	case ENOBUFS:
	case ENOLCK:
	case ENOMEM:
	case ENOSPC:
	case ETOOMANYREFS:
		return true;
	default:
		return false;
	}
}

/* All processes of one program try the same calls, and every program of glibc's tries rseq. */
static uint64_t asker(const struct task *t)
{
	const struct memory *memory = t->process->memory;
	const struct inode *program = memory ? path_inode(&memory->program) : NULL;

	return program && t->call.number != SYS_rseq ? program->attr.ino : 0;
}

void audit_failure(struct task *t, const char *name, int error)
{
	bool unsupported = error == ENOSYS || error == EOPNOTSUPP || error == EAFNOSUPPORT ||
			   error == EPROTONOSUPPORT;
	int64_t call = t->call.number;

	if (!trail || call == SYS_rt_sigreturn || !(unsupported || is_limit(call, error)))
		return;

	const uint64_t key[] = { call, error, unsupported ? asker(t) : (uint64_t)task_pid(t) };
	char number[24];

	if (trail_repeats(hash_bytes(key, sizeof(key), 0)))
		return;
	if (!name) {
		snprintf(number, sizeof(number), "%jd", (intmax_t)call);
		name = number;
	}

	const struct trail_event event = {
		.kind = unsupported ? TRAIL_UNSUPPORTED : TRAIL_LIMIT,
		.length = strlen(name) + 1,
		.pid = task_pid(t),
		.first = error,
	};

	trail_add(event, name);
}
