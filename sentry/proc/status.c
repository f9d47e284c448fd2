/* sentry/proc/status.c - stat, statm, status, io, schedstat and limits of a process or a thread.
 * Asking the host for memory figures comes first in each, since tasks may end meanwhile. */
#include "fs/tty/tty.h"
#include "sentry/machine.h"
#include "sentry/proc/files.h"
#include "sentry/ptrace/ptrace.h"
#include "sentry/seccomp.h"
#include "sentry/usage.h"

#define KIB_PER_PAGE (PAGE_BYTES / KIB)

/* What the formats share. A process without threads shows a blank one. */
struct view {
	const struct process *process;
	const struct task *thread;
	const struct creds *creds;
	const char *name;
	pid_t id, parent;
	char state;
	sigbits ignored, caught;
};

static struct view view_of(const struct subject *subject)
{
	static const struct task no_thread;
	const struct process *p = subject->process;
	const struct task *thread = subject_task(subject);
	struct view view = {
		.process = p,
		.thread = thread ?: &no_thread,
		.creds = thread ? thread->creds : process_creds(p),
		.name = thread ? thread->name : process_name(p),
		.id = subject->tid ?: p->pid,
		.parent = p->parent ? p->parent->pid : 0,
		.state = p->pid == INIT_PID ? 'S' : 'Z',
	};

	if (thread)
		view.state = task_host_state_letter(thread);
	for (int signal = 1; p->actions && signal <= SIGNAL_MAX; signal++) {
		if (p->actions->of[signal].handler == HANDLER_IGNORE)
			view.ignored |= SIGBIT(signal);
		else if (p->actions->of[signal].handler != HANDLER_DEFAULT)
			view.caught |= SIGBIT(signal);
	}
	return view;
}

static pid_t group_of(const struct process *p)
{
	return p->group ? p->group->pgid : 0;
}

static pid_t session_of(const struct process *p)
{
	return p->group ? p->group->session->sid : 0;
}

/* A thread's own, or its whole process's. */
static struct cpu_time count_time_and_faults(const struct subject *subject,
					     struct event_counts *counts)
{
	const struct task *thread = subject_task(subject);

	if (subject->tid && thread && subject->process->had_threads)
		return task_cpu_time(thread, counts);
	process_refresh_faults(subject->process);
	*counts = subject->process->counts;
	return process_cpu_time(subject->process);
}

int proc_show_stat(struct task *t, const struct subject *subject, struct text *out)
{
	static const struct memory no_memory;
	const struct memory_usage usage = process_memory_usage(subject->process);
	const struct view view = view_of(subject);
	const struct process *p = view.process;
	const struct task_settings *settings = &view.thread->settings;
	const struct memory *memory = p->memory && task_may_inspect(t, p) ? p->memory : &no_memory;
	struct event_counts counts;
	const struct cpu_time used = count_time_and_faults(subject, &counts);
	const sigbits classic = SIGBIT(SIGNAL_FIRST_REALTIME) - 1;

	text_printf(out, "%d (%s) %c %d %d %d %lu %d 0", view.id, view.name, view.state,
		    view.parent, group_of(p), session_of(p), p->tty ? tty_device(p->tty) : 0,
		    p->tty ? tty_foreground(p->tty) : -1);
	text_printf(out, " %lu %lu %lu %lu", counts.of[MINOR_FAULTS],
		    p->children_counts.of[MINOR_FAULTS], counts.of[MAJOR_FAULTS],
		    p->children_counts.of[MAJOR_FAULTS]);
	text_printf(out, " %ld %ld %ld %ld", nanos_to_ticks(used.user), nanos_to_ticks(used.system),
		    nanos_to_ticks(p->children_time.user), nanos_to_ticks(p->children_time.system));
	text_printf(out, " %d %d %zu 0 %ld",
		    settings->priority ? -1 - settings->priority : 20 + settings->nice,
		    settings->nice, max(p->thread_count, 1UL), nanos_to_ticks(p->started));
	text_printf(out, " %lu %lu %lu %lu %lu %lu 0 0", usage.size * KIB,
		    usage.resident / KIB_PER_PAGE, p->limits[RLIMIT_RSS].rlim_cur,
		    memory->code_start, memory->code_end, memory->stack_start);
	text_printf(out, " %lu %lu %lu %lu 0 0 0 %d 0 %d %d 0 0 0 0 0",
		    view.thread->signals.pending & classic, view.thread->blocked & classic,
		    view.ignored & classic, view.caught & classic, p->exit_signal,
		    settings->priority, settings->policy & ~SCHED_RESET_ON_FORK);
	text_printf(out, " %lu %lu %lu %lu %lu %d\n", memory->brk_start, memory->args_start,
		    memory->args_end, memory->env_start, memory->env_end, p->exit_status);
	return 0;
}

static uint64_t code_kib(const struct memory *memory)
{
	return memory ? page_up(memory->code_end - memory->code_start) / KIB : 0;
}

int proc_show_statm(struct task *t, const struct subject *subject, struct text *out)
{
	const struct memory_usage usage = process_memory_usage(subject->process);

	text_printf(out, "%lu %lu %lu %lu 0 %lu 0\n", usage.size / KIB_PER_PAGE,
		    usage.resident / KIB_PER_PAGE, (usage.file + usage.shared) / KIB_PER_PAGE,
		    code_kib(subject->process->memory) / KIB_PER_PAGE, usage.data / KIB_PER_PAGE);
	return 0;
}

static const char *state_name(char letter)
{
	switch (letter) {
	case 'R':
		return "running";
	case 'T':
		return "stopped";
	case 't':
		return "tracing stop";
	case 'Z':
		return "zombie";
	default:
		return "sleeping";
	}
}

static void add_ids(struct text *out, const char *label, struct id_set ids)
{
	text_printf(out, "%s:\t%u\t%u\t%u\t%u\n", label, ids.real, ids.effective, ids.saved,
		    ids.fs);
}

static void add_identity(struct text *out, const struct view *view)
{
	const struct process *p = view->process;
	const struct task *tracer = task_tracer(view->thread);

	text_add_string(out, "Name:\t");
	for (const char *c = view->name; *c; c++) {
		if (*c == '\n' || *c == '\\')
			text_add_string(out, *c == '\n' ? "\\n" : "\\\\");
		else
			text_add(out, c, 1);
	}
	if (view->thread->fs)
		text_printf(out, "\nUmask:\t%04o", view->thread->fs->umask);
	text_printf(out, "\nState:\t%c (%s)\n", view->state, state_name(view->state));
	text_printf(out, "Tgid:\t%d\nNgid:\t0\nPid:\t%d\nPPid:\t%d\nTracerPid:\t%d\n", p->pid,
		    view->id, view->parent, tracer ? tracer->tid : 0);
	add_ids(out, "Uid", view->creds->uid);
	add_ids(out, "Gid", view->creds->gid);
	text_printf(out, "FDSize:\t%d\nGroups:\t",
		    view->thread->files ? fd_table_size(view->thread->files) : 0);
	for (size_t i = 0; i < view->creds->group_count; i++)
		text_printf(out, i ? " %u" : "%u", view->creds->groups[i]);
	text_printf(out, " \nNStgid:\t%d\nNSpid:\t%d\nNSpgid:\t%d\nNSsid:\t%d\n", p->pid, view->id,
		    group_of(p), session_of(p));
}

static void add_memory(struct text *out, const struct memory *memory,
		       const struct memory_usage *usage)
{
	const struct {
		const char *label;
		uint64_t kib;
	} rows[] = {
		{ "VmPeak", usage->peak },
		{ "VmSize", usage->size },
		{ "VmLck", usage->locked },
		{ "VmHWM", usage->peak_resident },
		{ "VmRSS", usage->resident },
		{ "RssAnon", usage->anonymous },
		{ "RssFile", usage->file },
		{ "RssShmem", usage->shared },
		{ "VmData", usage->data },
		{ "VmStk", (memory->stack_top - memory->stack_bottom) / KIB },
		{ "VmExe", code_kib(memory) },
		{ "VmSwap", usage->swapped },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		text_printf(out, "%s:\t%8lu kB\n", rows[i].label, rows[i].kib);
}

static void add_cpus(struct text *out, const cpu_set_t *cpus)
{
	text_add_string(out, "Cpus_allowed:\t");
	text_add_cpu_mask(out, cpus);
	text_add_string(out, "\nCpus_allowed_list:\t");
	text_add_cpu_list(out, cpus);
	text_add_string(out, "\nMems_allowed:\t1\nMems_allowed_list:\t0\n");
}

static void add_switches(struct text *out, const struct task *thread)
{
	struct event_counts counts = { 0 };

	task_count_switches(thread, &counts);
	text_printf(out, "voluntary_ctxt_switches:\t%lu\nnonvoluntary_ctxt_switches:\t%lu\n",
		    counts.of[VOLUNTARY_SWITCHES], counts.of[INVOLUNTARY_SWITCHES]);
}

int proc_show_status(struct task *t, const struct subject *subject, struct text *out)
{
	const struct memory_usage usage = process_memory_usage(subject->process);
	const struct view view = view_of(subject);
	const struct process *p = view.process;
	const cpu_set_t cpus = task_cpus(view.thread);
	const struct {
		const char *label;
		uint64_t bits;
	} masks[] = {
		{ "SigPnd", view.thread->signals.pending },
		{ "ShdPnd", p->signals.pending },
		{ "SigBlk", view.thread->blocked },
		{ "SigIgn", view.ignored },
		{ "SigCgt", view.caught },
		{ "CapInh", view.creds->inheritable },
		{ "CapPrm", view.creds->permitted },
		{ "CapEff", view.creds->effective },
		{ "CapBnd", view.creds->bounding },
		{ "CapAmb", view.creds->ambient },
	};

	add_identity(out, &view);
	if (p->memory)
		add_memory(out, p->memory, &usage);
	text_printf(out, "Threads:\t%zu\nSigQ:\t%zu/%lu\n", max(p->thread_count, 1UL),
		    (size_t)p->signals.length, p->limits[RLIMIT_SIGPENDING].rlim_cur);
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++)
		text_printf(out, "%s:\t%016lx\n", masks[i].label, masks[i].bits);
	text_printf(out, "NoNewPrivs:\t%d\nSeccomp:\t%d\nSeccomp_filters:\t%zu\n",
		    view.thread->settings.no_new_privs, seccomp_mode(view.thread),
		    view.thread->filter ? view.thread->filter->depth : 0);
	add_cpus(out, &cpus);
	add_switches(out, view.thread);
	return 0;
}

/* Only the sentry reaches a disk, and its reads and writes serve no one process. */
int proc_show_io(struct task *t, const struct subject *subject, struct text *out)
{
	const struct task *thread = subject->tid ? subject_task(subject) : NULL;
	const struct io_counts io = thread ? thread->io : process_io(subject->process);

	text_printf(out, "rchar: %lu\nwchar: %lu\nsyscr: %lu\nsyscw: %lu\n", io.bytes_read,
		    io.bytes_written, io.reads, io.writes);
	text_add_string(out, "read_bytes: 0\nwrite_bytes: 0\ncancelled_write_bytes: 0\n");
	return 0;
}

int proc_show_schedstat(struct task *t, const struct subject *subject, struct text *out)
{
	const struct task *thread = subject_task(subject);
	const struct thread_schedule schedule =
		thread ? task_schedule(thread) : (struct thread_schedule){ 0 };

	text_printf(out, "%ld %ld %lu\n", schedule.running, schedule.waiting, schedule.slices);
	return 0;
}

static void add_limit(struct text *out, rlim_t limit)
{
	if (limit == RLIM_INFINITY)
		text_printf(out, "%-20s ", "unlimited");
	else
		text_printf(out, "%-20lu ", limit);
}

int proc_show_limits(struct task *t, const struct subject *subject, struct text *out)
{
	static const struct {
		const char *name, *unit;
	} kinds[RLIM_NLIMITS] = {
		[RLIMIT_CPU] = { "cpu time", "seconds" },
		[RLIMIT_FSIZE] = { "file size", "bytes" },
		[RLIMIT_DATA] = { "data size", "bytes" },
		[RLIMIT_STACK] = { "stack size", "bytes" },
		[RLIMIT_CORE] = { "core file size", "bytes" },
		[RLIMIT_RSS] = { "resident set", "bytes" },
		[RLIMIT_NPROC] = { "processes", "processes" },
		[RLIMIT_NOFILE] = { "open files", "files" },
		[RLIMIT_MEMLOCK] = { "locked memory", "bytes" },
		[RLIMIT_AS] = { "address space", "bytes" },
		[RLIMIT_LOCKS] = { "file locks", "locks" },
		[RLIMIT_SIGPENDING] = { "pending signals", "signals" },
		[RLIMIT_MSGQUEUE] = { "msgqueue size", "bytes" },
		[RLIMIT_NICE] = { "nice priority", NULL },
		[RLIMIT_RTPRIO] = { "realtime priority", NULL },
		[RLIMIT_RTTIME] = { "realtime timeout", "us" },
	};

	text_printf(out, "%-25s %-20s %-20s %-10s\n", "Limit", "Soft Limit", "Hard Limit", "Units");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		text_printf(out, "Max %-21s ", kinds[i].name);
		add_limit(out, subject->process->limits[i].rlim_cur);
		add_limit(out, subject->process->limits[i].rlim_max);
		if (kinds[i].unit)
			text_printf(out, "%-10s", kinds[i].unit);
		text_add_string(out, "\n");
	}
	return 0;
}
