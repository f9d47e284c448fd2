/* sentry/task.h - threads, processes, process groups and sessions. Runs under the kernel lock.
 *
 * A task is a thread, and is freed when it ends: keep its tid, not a pointer. A process lasts until
 * it is waited for, and longer as a mere struct for those who hold a reference. Pid 1 is a process
 * without threads that stands for Turret, and reaps orphans. The command is pid 2. */
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include "base/loop.h"
#include "base/map.h"
#include "fs/file.h"
#include "platform/platform.h"
#include "sentry/signal.h"
#include "sentry/syscall.h"

#define INIT_PID       1
#define PID_MAX	       4194304
#define TASK_NAME_SIZE 16

enum event_count { MINOR_FAULTS, MAJOR_FAULTS, VOLUNTARY_SWITCHES, INVOLUNTARY_SWITCHES };

struct event_counts {
	uint64_t of[INVOLUNTARY_SWITCHES + 1];
};

/* By the read and write calls. */
struct io_counts {
	uint64_t bytes_read, bytes_written, reads, writes;
};

/* Each map is by number. */
struct pid_space {
	struct map tasks, processes, groups, sessions;
	size_t further_threads; /* beyond the first of each process */
	pid_t last;
	struct process *init;
	size_t ended_tracees; /* threads that only their tracers still know */

	/* Of the whole box */
	uint64_t tasks_made;
	struct cpu_time reaped_time;
	struct event_counts counts;
	struct ipc_space *ipc; /* NULL until it is used */
};

struct session {
	struct map_link link;
	pid_t sid;
	struct list groups;
};

struct process_group {
	struct map_link link;
	pid_t pgid;
	struct session *session;
	struct list session_link;
	struct list members;
};

/* What the sentry knows of a program's memory; the host keeps the map itself. */
struct memory {
	unsigned refs;
	uint64_t brk_start, brk;
	uint64_t stack_bottom, stack_top; /* of the main stack's mapping */
	int stack_prot;
	uint64_t stack_start; /* the first stack pointer */
	uint64_t code_start, code_end;
	uint64_t args_start, args_end, env_start, env_end;
	uint64_t auxv[48]; /* ends with AT_NULL */
	struct path program;
	bool loads_own_code; /* it has no ld.so, so text that it maps may be for it to interpret */
	bool original_text;  /* no call site is rewritten, or will be */
	bool has_shared_files; /* mapped so that they can be written */
	bool has_shared_pages; /* those, or anonymous ones */
	struct shm_attachment *attachments;
	struct memory_locks *locks; /* NULL until the first mlock */
	struct aio_context *aio_contexts;
	unsigned barriers; /* the membarrier commands that it has registered for */
};

#define STACK_MAP_FLAGS (MAP_PRIVATE | MAP_FIXED_NOREPLACE | MAP_NORESERVE | MAP_STACK)

/* The host name and its like. */
struct system_names {
	char host[65], domain[65];
};

enum process_state { PROCESS_ALIVE, PROCESS_EXITING, PROCESS_ZOMBIE, PROCESS_REAPED };

struct process {
	unsigned refs;
	pid_t pid;
	struct pid_space *pids;
	struct map_link link;
	enum process_state state;
	int exit_status; /* as wait gives it */
	int exit_signal;
	struct list threads; /* the oldest first */
	size_t thread_count;
	bool had_threads; /* more than one */

	/* Family */
	struct process *parent;
	struct list sibling_link, children;
	struct list news_link, children_with_news; /* ended, stopped or continued */
	struct wait_queue child_waiters, exit_waiters;
	struct process_group *group; /* NULL once reaped */
	struct list group_link;
	struct tty *tty;
	bool has_executed, is_subreaper;
	int parent_death_signal;
	pid_t maker_tid;
	unsigned exec_count;
	struct list tracees; /* that its threads trace */
	struct list traced;  /* the tracees among its own threads, ended ones too */

	/* Signals */
	struct signal_actions *actions; /* NULL without threads */
	struct signal_queue signals;
	struct wait_queue signal_waiters; /* woken for every signal to it or its threads */
	bool stopped;			  /* its threads halt, or have halted */
	int stopped_by;
	int stop_signal; /* the same, until all have halted */
	size_t halted_count;
	int unreported_stop; /* the signal */
	bool unreported_continue;

	/* Memory and time. `memory` is NULL without threads; `space` also while the process runs
	 * in its parent's after vfork. */
	struct memory *memory;
	struct space *space;
	struct rlimit limits[RLIM_NLIMITS];
	nanos started;		      /* CLOCK_BOOTTIME */
	struct cpu_time earlier_time; /* used in spaces that it has left */
	struct cpu_time children_time;
	uint64_t peak_resident, children_peak_resident; /* see sentry/usage.h */
	struct event_counts counts, earlier_counts, children_counts;
	nanos looks_paid_until;
	struct io_counts earlier_io; /* of ended threads, and of children waited for */
	unsigned figures_due;	     /* see sentry/usage.c; each holds a reference */
	struct process *heir;	     /* has waited for this one while figures were due */
	struct wait_queue figure_waiters;
	struct process_timers *timers; /* NULL until the first */
	struct list sem_undos;
	struct robust_release *robust_release; /* see sentry/robust.c */
	bool dumpable;
	int oom_score_adj;

	/* The last thread's, for a process without any. */
	struct creds *last_creds;
	char last_name[TASK_NAME_SIZE];
};

/* Settings that fork copies and execve keeps. */
struct task_settings {
	int nice, policy, priority, io_priority;
	uint64_t affinity[16]; /* all zero for every processor */
	unsigned personality;
	int memory_policy; /* set_mempolicy's mode, with its flags */
	uint64_t timer_slack;
	bool no_new_privs;
};

enum task_state {
	TASK_RUNNING,	/* guest code, or the stub on its way there */
	TASK_READY,	/* its call is being run, or about to be */
	TASK_PARKED,	/* its call waits */
	TASK_IN_STUB,	/* its call waits for the stub to report on orders */
	TASK_RETURNING, /* its call is over, and its signals are next; stays so while stopped */
	TASK_LENT,	/* a vfork child has its context */
	TASK_SETTLING,	/* on its way into a ptrace stop; see sentry/ptrace/ptrace.h */
	TASK_TRACED,	/* in a ptrace stop */
};

struct call_filter;
struct task_wait;
struct tracee;

/* A task's way through one call. Private to sentry/run.c, park.c and ptrace/. */
struct call {
	int64_t number; /* -1 outside any call */
	struct syscall_args args;
	struct call_state state;
	bool has_deadline;
	bool on_host; /* a wait on the host that an interrupt cut short */
	bool in_handler;
	bool stub_sleeps; /* see task_sleep_in_stub() */
	long result;
	long stub_result;
	bool mask_swapped;
	sigbits own_mask;
	struct task_wait *waits;
	struct timer timeout;
	struct text trace;
	bool traced_wait;
};

/* What syscalls/answers.c has learnt of a task. */
struct answer_habits {
	uint16_t given, batch;	  /* the size of the last batch of answers, and of the next */
	uint16_t rest, last_rest; /* calls to let pass without a batch */
	bool uses_statx;
	uint8_t unread; /* files in a row that it has opened and not read */
};

struct task {
	pid_t tid;
	struct map_link link;
	struct process *process;
	struct list thread_link;
	char name[TASK_NAME_SIZE];
	struct task_settings settings;

	struct creds *creds;
	struct fd_table *files;
	struct fs_context *fs;
	struct net_stack *net;
	struct system_names *names;

	/* Running */
	struct context *context; /* NULL while lent */
	enum task_state state;
	bool has_run, dying, halted;
	bool passed_stop; /* it has halted, and its tracer decides when it runs */
	bool trap_due;	  /* it is to stop for its tracer, without a signal */
	int exit_status;  /* if it ends alone */
	struct tracee *tracee;
	struct call_filter *filter;
	struct io_counts io;
	struct work step;
	struct call call;
	struct answer_habits habits;
	uint64_t fs_base;
	guest_addr tid_word, robust_list;
	struct task *vfork_parent, *vfork_child;

	/* Signals */
	sigbits blocked;
	sigbits awaited; /* by sigtimedwait */
	struct signal_queue signals;
	struct alt_stack alt_stack;
	uint64_t fault_trap_number, fault_error_code, fault_address;
	/* The signal whose frame the stub was last told to write, and the mask before it. */
	int frame_signal;
	sigbits frame_mask;
};

/* sentry/pids.c. Lookups give NULL if there is none, and no reference. */

struct pid_space *root_pids(void);
/* A free number, or -EAGAIN. */
pid_t pid_allocate(struct pid_space *pids);
struct task *task_find(const struct pid_space *pids, pid_t tid);
/* Zombies too. */
struct process *process_find(const struct pid_space *pids, pid_t pid);
struct process_group *group_find(const struct pid_space *pids, pid_t pgid);
void group_join(struct process *p, struct process_group *group);
void group_leave(struct process *p);
/* Makes `p` the leader of a new group in `session`, or in a new session if that is NULL. */
void group_found(struct process *p, struct session *session);
/* Whether no member but `ignored` has a parent in another group of the same session. */
bool group_orphaned(const struct process_group *group, const struct process *ignored);
void group_signal(struct process_group *group, int signal);

/* sentry/task.c */

/* A child of `parent` in its group, with its limits, and no threads yet. */
struct process *process_new(struct process *parent, pid_t pid);
struct process *process_get(struct process *p);
void process_put(struct process *p);
/* A thread with nothing but its number. */
struct task *task_new(struct process *p, pid_t tid);
/* The oldest living thread, or NULL. */
struct task *process_leader(const struct process *p);
const struct creds *process_creds(const struct process *p);
const char *process_name(const struct process *p);
/* Takes over the caller's reference. */
void task_set_creds(struct task *t, struct creds *creds);
/* Gives it a descriptor table of its own, if it shares one. Ask first; a refusal is -ENOMEM. */
bool task_may_unshare_files(const struct task *t);
void task_unshare_files(struct task *t);
struct cpu_time process_cpu_time(const struct process *p);
/* The letter that /proc shows: R, S, T or t. */
char task_state_letter(const struct task *t);
/* Whether `t` may look into `p`, by ptrace(2)'s rules. */
bool task_may_inspect(const struct task *t, const struct process *p);
/* The same by its real ids, as for tracing. */
bool task_may_attach(const struct task *t, const struct task *target);
/* Where its threads run, which after vfork is its parent's. NULL once it is ending. */
struct space *process_space(const struct process *p);

/* sentry/memory.c */

/* NULL gives an empty one. */
struct memory *memory_copy(const struct memory *memory);
void memory_put(struct memory *memory);
/* Orders a mapping of `file`, filling in the part of `map` that names it. */
must_check int memory_map_file(struct task *t, struct file *file, struct map_order *map);

struct mapped_file {
	char *name;
	dev_t dev;
	ino_t ino;
};

/* What a guest knows a host file in its memory map as, or NULL. Corrects `*offset` to match. */
const struct mapped_file *mapped_file_find(dev_t host_dev, ino_t host_ino, uint64_t *offset);

/* sentry/stack.c */

/* Call after `t` has changed its own RLIMIT_STACK. */
void stack_follow_limit(struct task *t);

/* sentry/timers.c: interval timers and POSIX timers. */

/* Call when a process with threads has got or inherited its RLIMIT_CPU. */
void process_timers_follow_limit(struct process *p);
/* Deletes the POSIX timers, as execve does. */
void process_timers_exec(struct process *p);
/* Deletes all, when the last thread ends. */
void process_timers_exit(struct process *p);
