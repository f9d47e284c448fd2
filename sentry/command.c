/* sentry/command.c - starts a command as a shell would: by PATH, and a plain script with sh. */
#include "sentry/command.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/box_network.h"
#include "fs/tty/tty.h"
#include "sentry/container.h"
#include "sentry/courier.h"
#include "sentry/exec.h"
#include "sentry/run.h"

#define DEFAULT_PATH	    "/usr/local/bin:/usr/bin:/bin"
#define DEFAULT_TIMER_SLACK (50 * MICROSECOND)

static struct process init = { .refs = 1, .pid = INIT_PID, .last_name = "turret" };
static struct system_names names = { BOX_HOST_NAME, "(none)" };
static const struct boot *box;
static struct fs_context *box_fs;
static struct net_stack *box_net;

void command_inherit_limits(void)
{
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		getrlimit(resource, &init.limits[resource]);
	init.limits[RLIMIT_NOFILE].rlim_max =
		min(init.limits[RLIMIT_NOFILE].rlim_max, (rlim_t)FD_LIMIT);
	init.limits[RLIMIT_NOFILE].rlim_cur =
		min(init.limits[RLIMIT_NOFILE].rlim_cur, (rlim_t)FD_LIMIT);
}

void commands_init(const struct boot *boot, struct fs_context *fs, struct net_stack *net)
{
	box = boot;
	box_fs = fs;
	box_net = net;
	if (init.pids)
		return;
	if (boot->container.present) {
		memcpy(names.host, boot->container.host_name, sizeof(names.host));
		memcpy(names.domain, boot->container.domain_name, sizeof(names.domain));
	}
	init.pids = root_pids();
	init.pids->init = &init;
	init.last_creds = creds_new(0, 0);
	init.started = clock_now(CLOCK_BOOTTIME);
	map_insert(&init.pids->processes, &init.link, hash_number(INIT_PID));
	group_found(&init, NULL);
}

static struct task *make_task(const struct boot *boot, pid_t pid)
{
	struct process *p = process_new(&init, pid);
	struct task *t = task_new(p, p->pid);
	const struct boot *user = boot->rights.given ? boot : box;

	group_found(p, NULL);
	p->actions = signal_actions_copy(NULL);
	for (int signal = 1; signal <= SIGNAL_MAX; signal++) {
		if (boot->ignored_signals & SIGBIT(signal) & ~SIGBITS_UNBLOCKABLE)
			p->actions->of[signal].handler = HANDLER_IGNORE;
	}
	t->creds = creds_new(user->uid, user->gid);
	creds_set_groups(t->creds, user->groups, user->group_count);
	if (user->rights.given)
		container_grant(t, &user->rights);
	t->files = fd_table_new();
	t->fs = fs_context_copy(box_fs);
	t->fs->umask = boot->umask;
	t->net = box_net;
	t->names = &names;
	t->settings.timer_slack = DEFAULT_TIMER_SLACK;
	t->context = context_new(t);
	p->space = t->context ? context_space(t->context) : NULL;
	return t;
}

static int enter_folder(struct task *t, const char *name)
{
	scoped_path struct path folder = { 0 };
	int error = vfs_lookup(t, AT_FDCWD, name, 0, &folder);

	return error ? error : vfs_chdir(t, &folder);
}

static bool looks_like_text(struct task *t, struct file *file)
{
	char start[80];
	ssize_t length = file_read_at(t, file, start, sizeof(start), 0);
	const char *line_end = length > 0 ? memchr(start, '\n', length) : NULL;

	return length >= 0 && !memchr(start, '\0', line_end ? line_end - start : length) &&
	       (length < SELFMAG || memcmp(start, ELFMAG, SELFMAG) != 0);
}

/* Unless it is NULL, `script` is what `name` is to run. */
static int open_program(struct task *t, struct program *program, const struct boot *boot,
			const char *name, const char *script, bool *is_text)
{
	scoped_file struct file *file = NULL;
	int error = strcmp(name, COURIER_NAME) ? vfs_open_exec(t, AT_FDCWD, name, 0, &file)
					       : courier_open(t, &file);

	if (error)
		return error;
	program_free(program);
	strings_add(&program->args, script ? name : boot->argv[0]);
	if (script)
		strings_add(&program->args, script);
	for (char **arg = boot->argv + 1; *arg; arg++)
		strings_add(&program->args, *arg);
	for (char **variable = boot->envp; *variable; variable++)
		strings_add(&program->env, *variable);
	error = program_open(t, program, file, AT_FDCWD, name);
	*is_text = error == -ENOEXEC && looks_like_text(t, file);
	return error;
}

static int open_as_shell(struct task *t, struct program *program, const struct boot *boot,
			 const char *name)
{
	bool is_text = false;
	int error = open_program(t, program, boot, name, NULL, &is_text);

	return is_text ? open_program(t, program, boot, "/bin/sh", name, &is_text) : error;
}

static const char *search_path(const struct boot *boot)
{
	for (char **variable = boot->envp; *variable; variable++) {
		if (!strncmp(*variable, "PATH=", strlen("PATH=")))
			return *variable + strlen("PATH=");
	}
	return DEFAULT_PATH;
}

static int find_program(struct task *t, struct program *program, const struct boot *boot)
{
	const char *name = boot->argv[0];
	int worst = -ENOENT;

	if (!*name)
		return -ENOENT;
	if (strchr(name, '/') || !strcmp(name, COURIER_NAME))
		return open_as_shell(t, program, boot, name);
	for (const char *at = search_path(boot);; at++) {
		int length = (int)strcspn(at, ":");
		scoped_free char *path =
			string_format("%.*s%s%s", length, at, length ? "/" : "", name);
		int error = open_as_shell(t, program, boot, path);

		if (error == -EACCES)
			worst = error;
		else if (error != -ENOENT && error != -ENOTDIR && error != -ELOOP &&
			 error != -ENAMETOOLONG)
			return error;
		at += length;
		if (!*at)
			return worst;
	}
}

static struct message failure(enum exec_step step, int error)
{
	return (struct message){ MESSAGE_EXEC_FAILED, { -error, step } };
}

static struct message prepare(struct task *t, const struct boot *boot, struct stdio *stdio,
			      struct program *program)
{
	int error = stdio_attach(stdio, t, boot);

	if (error || !t->context)
		return failure(EXEC_RESOURCES, error ?: -EAGAIN);
	error = enter_folder(t, boot->cwd);
	if (error)
		return failure(EXEC_FOLDER, error);
	error = find_program(t, program, boot);
	return error ? failure(EXEC_PROGRAM, error)
		     : (struct message){ MESSAGE_STARTED, { t->tid } };
}

struct message command_start(const struct boot *boot, struct stdio *stdio)
{
	scoped(program_free) struct program program = { 0 };
	pid_t pid = pid_allocate(init.pids);

	if (pid < 0)
		return failure(EXEC_RESOURCES, pid);

	if (box->container.present && boot != box)
		container_forget_names();

	struct task *t = make_task(boot, pid);
	struct message outcome = prepare(t, boot, stdio, &program);

	if (boot->container.present)
		container_await_start(&outcome);
	if (outcome.type == MESSAGE_STARTED) {
		task_adopt_call(t, SYS_execve, exec_begin(t, &program));
		return outcome;
	}
	if (t->process->tty)
		tty_session_ended(take(t->process->tty));
	task_discard(t);
	return outcome;
}
