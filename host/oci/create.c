/* host/oci/create.c - `create` and `run`. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/oci/cgroups.h"
#include "host/oci/console.h"
#include "host/oci/front.h"
#include "host/oci/hooks.h"
#include "host/oci/log.h"
#include "host/run/status.h"

#define DIED_EARLY "the container ended while it was set up; is its memory limit too low?"

static struct config config;
static struct state state;
static int report_fd = -1;

static void undo(void)
{
	enum { PATIENCE_MS = 200 };

	/* At that, the front ends what it has started. */
	close_scoped(&report_fd);
	state_await_end(&state, PATIENCE_MS);
	container_destroy(&state);
	if (state.pid)
		waitpid(state.pid, NULL, WNOHANG);
}

/* Without one, Turret holds the container to the main limits by itself. */
static void make_cgroup(void)
{
	struct limits *limits = &config.resources.limits;

	if (state.cgroups && !cgroups_make(state.cgroups)) {
		not_honoured("linux.cgroupsPath (%m)");
		cgroups_remove(state.cgroups);
		json_decref(take(state.cgroups));
	}
	if (!state.cgroups) {
		resources_warn_of_rest(&config.resources);
		return;
	}
	cgroups_apply(state.cgroups, &config.resources);
	limits->in_cgroup = true;
	limits->of[LIMIT_CPUS] = 0;
}

static void start_front(const struct invocation *invocation)
{
	int ends[2];
	pid_t pid = -1;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) || (pid = fork()) < 0)
		die("cannot start the container's process: %m");
	close(ends[!!pid]);
	if (!pid) {
		log_report_to(ends[1]);
		front_run(invocation, &config, &state);
	}
	report_fd = ends[0];
	state_set_process(&state, pid);
	state_save(&state);
	log_let_go_on(report_fd);
}

static void run_creation_hooks(void)
{
	json_auto_t *description = state_describe(&state);

	log_await_step(report_fd, DIED_EARLY);
	hooks_run(state.hooks, "prestart", description, true);
	hooks_run(state.hooks, "createRuntime", description, true);
	log_let_go_on(report_fd);
}

static void create(const struct invocation *invocation, bool detached)
{
	config_read(invocation->bundle ?: ".", invocation->trust_annotations, &config);
	console_check(&config.process, invocation->console_socket, detached);

	json_t *cgroups =
		config.cgroup ? cgroups_locate(config.cgroup, invocation->systemd_cgroup) : NULL;

	state_create(&state, invocation->root, invocation->id);
	state.bundle = config.bundle;
	state.root = config.mounts.list[0].source;
	state.annotations = config.annotations;
	state.hooks = config.hooks;
	state.cgroups = cgroups;
	before_dying = undo;
	/* First, so that `delete` finds the cgroup if this process is killed. */
	state_save(&state);
	make_cgroup();
	start_front(invocation);
	if (front_waits_for_hooks(&config))
		run_creation_hooks();
	log_await_step(report_fd, DIED_EARLY);
	state.status = STATUS_CREATED;
	state_save(&state);
	pid_file_write(invocation->pid_file, state.pid);
	log_let_go_on(report_fd);
}

int command_create(const struct invocation *invocation)
{
	create(invocation, true);
	before_dying = NULL;
	return 0;
}

static int await_front(const sigset_t *signals)
{
	int status = 0;

	while (!waitpid(state.pid, &status, WNOHANG)) {
		const int signal = sigwaitinfo(signals, NULL);

		if (signal > 0 && signal != SIGCHLD)
			kill(state.pid, signal);
	}
	return status_of_exit(status);
}

int command_run(const struct invocation *invocation)
{
	sigset_t signals;

	create(invocation, invocation->detach);
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	log_flush();
	container_start(&state);
	before_dying = NULL;
	state_unlock(&state);
	if (invocation->detach)
		return 0;

	const int status = await_front(&signals);
	scoped(state_close) struct state ended = { .fd = -1 };

	/* Somebody may have deleted it meanwhile, and made another of its name. */
	if (!invocation->keep && state_find(&ended, invocation->root, invocation->id, true) &&
	    !strcmp(ended.created, state.created))
		container_destroy(&ended);
	return status;
}
