/* sentry/proc/process.c - the folders of processes and threads, with their links and small files. */
#include <ctype.h>

#include "base/alloc.h"
#include "sentry/proc/files.h"

#define OOM_SCORE_ADJ_MAX 1000

int proc_show_self(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d", t->process->pid);
	return 0;
}

int proc_show_thread_self(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d/task/%d", t->process->pid, t->tid);
	return 0;
}

static const struct path *exe_target(const struct task *owner, const struct subject *subject)
{
	return owner->process->memory ? &owner->process->memory->program : NULL;
}

static const struct path *cwd_target(const struct task *owner, const struct subject *subject)
{
	return owner->fs ? &owner->fs->cwd : NULL;
}

static const struct path *root_target(const struct task *owner, const struct subject *subject)
{
	return owner->fs ? &owner->fs->root : NULL;
}

static struct file *subject_file(const struct subject *subject, bool *close_on_exec)
{
	const struct task *owner = subject_task(subject);

	return owner && owner->files ? fd_table_peek(owner->files, subject->number, close_on_exec)
				     : NULL;
}

static const struct path *descriptor_target(const struct task *owner, const struct subject *subject)
{
	bool close_on_exec;
	const struct file *file = subject_file(subject, &close_on_exec);

	return file ? &file->path : NULL;
}

static mode_t descriptor_permissions(const struct subject *subject)
{
	bool close_on_exec;
	const struct file *file = subject_file(subject, &close_on_exec);

	if (!file || (file->flags & O_PATH))
		return 0;
	return (file_readable(file) ? 0500 : 0) | (file_writable(file) ? 0300 : 0);
}

static int show_fdinfo(struct task *t, const struct subject *subject, struct text *out)
{
	bool close_on_exec;
	const struct file *file = subject_file(subject, &close_on_exec);

	if (!file)
		return -ENOENT;
	text_printf(out, "pos:\t%ld\nflags:\t0%o\nmnt_id:\t%d\nino:\t%lu\n", file->position,
		    file->flags | (close_on_exec ? O_CLOEXEC : 0), path_mount_id(&file->path),
		    file->inode->attr.ino);
	return 0;
}

static bool select_descriptor(struct task *t, struct subject *subject, int fd)
{
	bool close_on_exec;

	subject->number = fd;
	return subject_file(subject, &close_on_exec);
}

static void list_descriptors(struct task *t, const struct subject *subject,
			     struct tree_listing *listing)
{
	const struct task *owner = subject_task(subject);

	if (!owner || !owner->files)
		return;
	for (int fd = 0; (fd = fd_table_next(owner->files, fd)) >= 0; fd++)
		tree_list_member(listing, fd);
}

static int show_comm(struct task *t, const struct subject *subject, struct text *out)
{
	const struct task *thread = subject_task(subject);

	text_printf(out, "%s\n", thread ? thread->name : process_name(subject->process));
	return 0;
}

static int store_comm(struct task *t, const struct subject *subject, const char *text)
{
	struct task *thread = subject_task(subject);

	if (!thread || thread->process != t->process)
		return -EINVAL;
	memset(thread->name, 0, sizeof(thread->name));
	memcpy(thread->name, text, strnlen(text, sizeof(thread->name) - 1));
	return 0;
}

static int show_oom_score_adj(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d\n", subject->process->oom_score_adj);
	return 0;
}

static int store_oom_score_adj(struct task *t, const struct subject *subject, const char *text)
{
	char *end;
	long value = strtol(text, &end, 0);

	if (end == text || (*end && !isspace((unsigned char)*end)) || value < -OOM_SCORE_ADJ_MAX ||
	    value > OOM_SCORE_ADJ_MAX)
		return -EINVAL;
	if (value < min(subject->process->oom_score_adj, 0) &&
	    !creds_capable(t->creds, CAP_SYS_RESOURCE))
		return -EACCES;
	subject->process->oom_score_adj = value;
	return 0;
}

/* Children belong to a process here, and its oldest thread stands for it. */
static int show_children(struct task *t, const struct subject *subject, struct text *out)
{
	if (subject_task(subject) != process_leader(subject->process))
		return 0;
	list_for_each(child, &subject->process->children, struct process, sibling_link)
		text_printf(out, "%d ", child->pid);
	return 0;
}

static const struct tree_family descriptors = {
	{ .name = "",
	  .mode = S_IFLNK | 0700,
	  .guarded = true,
	  .target = descriptor_target,
	  .permissions = descriptor_permissions },
	select_descriptor,
	list_descriptors,
};

static const struct tree_family descriptor_infos = {
	{ .name = "", .mode = S_IFREG | 0444, .guarded = true, .show = show_fdinfo },
	select_descriptor,
	list_descriptors,
};

#define IDENTITY_MAP "         0          0 4294967295\n"

static const struct tree_entry common_entries[] = {
	{ "auxv", S_IFREG | 0400, .guarded = true, .show = proc_show_auxv },
	TREE_TEXT("cgroup", "0::/\n"),
	TREE_FILE("cmdline", proc_show_cmdline),
	{ "comm", S_IFREG | 0644, .show = show_comm, .store = store_comm },
	{ "cwd", S_IFLNK | 0777, .guarded = true, .target = cwd_target },
	{ "environ", S_IFREG | 0400, .guarded = true, .show = proc_show_environ },
	{ "exe", S_IFLNK | 0777, .guarded = true, .target = exe_target },
	{ "fd", S_IFDIR | 0500, .family = &descriptors },
	{ "fdinfo", S_IFDIR | 0555, .guarded = true, .family = &descriptor_infos },
	TREE_TEXT("gid_map", IDENTITY_MAP),
	{ "io", S_IFREG | 0400, .guarded = true, .show = proc_show_io },
	TREE_FILE("limits", proc_show_limits),
	{ "maps", S_IFREG | 0444, .guarded = true, .show = proc_show_maps },
	{ "mem", S_IFREG | 0600, .guarded = true, .open = proc_open_mem },
	TREE_FILE("mountinfo", proc_show_mountinfo),
	TREE_FILE("mounts", proc_show_mounts),
	TREE_FOLDER("net", proc_net),
	{ "oom_score_adj", S_IFREG | 0644, .show = show_oom_score_adj,
	  .store = store_oom_score_adj },
	{ "root", S_IFLNK | 0777, .guarded = true, .target = root_target },
	TREE_FILE("schedstat", proc_show_schedstat),
	{ "smaps", S_IFREG | 0444, .guarded = true, .show = proc_show_smaps },
	TREE_FILE("stat", proc_show_stat),
	TREE_FILE("statm", proc_show_statm),
	TREE_FILE("status", proc_show_status),
	TREE_TEXT("uid_map", IDENTITY_MAP),
	TREE_END,
};

/* The leader is listed for as long as its process is, as on Linux. */
static bool select_thread(struct task *t, struct subject *subject, int tid)
{
	subject->tid = tid;
	return tid && (tid == subject->process->pid || subject_task(subject));
}

static void list_threads(struct task *t, const struct subject *subject,
			 struct tree_listing *listing)
{
	tree_list_member(listing, subject->process->pid);
	list_for_each(thread, &subject->process->threads, struct task, thread_link) {
		if (thread->tid != subject->process->pid)
			tree_list_member(listing, thread->tid);
	}
}

static const struct tree_entry thread_entries[] = {
	TREE_FILE("children", show_children),
	TREE_END,
};

static const struct tree_family threads = {
	{ "", S_IFDIR | 0555, .children = common_entries, .more_children = thread_entries },
	select_thread,
	list_threads,
};

/* A thread's number works too, though it is not listed. */
static bool select_process(struct task *t, struct subject *subject, int pid)
{
	subject->process = process_find(t->process->pids, pid);
	if (subject->process)
		return true;

	const struct task *thread = task_find(t->process->pids, pid);

	if (thread)
		*subject = (struct subject){ .process = thread->process, .tid = pid };
	return thread;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void list_processes(struct task *t, const struct subject *subject,
			   struct tree_listing *listing)
{
	const struct map *processes = &t->process->pids->processes;
	scoped_free pid_t *pids = alloc_array(NULL, processes->count, sizeof(*pids));
	size_t count = 0;

	map_for_each(p, processes, struct process, link)
		pids[count++] = p->pid;
	qsort(pids, count, sizeof(*pids), compare_pids);
	for (size_t i = 0; i < count; i++)
		tree_list_member(listing, pids[i]);
}

static const struct tree_entry process_entries[] = {
	{ "task", S_IFDIR | 0555, .family = &threads },
	TREE_END,
};

const struct tree_family proc_processes = {
	{ "", S_IFDIR | 0555, .children = common_entries, .more_children = process_entries },
	select_process,
	list_processes,
};
