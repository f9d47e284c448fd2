#include "host/oci/front.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/message.h"
#include "host/oci/cgroups.h"
#include "host/oci/hooks.h"
#include "host/oci/log.h"
#include "host/oci/mirror.h"
#include "host/run/status.h"

static pid_t keeper;
static int keeper_fd, children_fd = -1;

/* Whatever the keeper has left is this process's child, or will be once its parent is dead. */
static void end_children(void)
{
	for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
		char list[PAGE_BYTES] = "";

		if (ended)
			continue;
		if (pread(children_fd, list, sizeof(list) - 1, 0) <= 0)
			return;
		/* A number that the buffer's end has cut short has no blank after it. */
		for (char *at = list; (ended = (pid_t)strtol(at, &at, 10)) > 0 && *at == ' ';)
			kill(ended, SIGKILL);
		waitpid(-1, NULL, __WALL);
	}
}

static no_return void end_with(int status)
{
	end_children();
	_exit(status);
}

static void set_oom_score(int score)
{
	if (score == OOM_SCORE_UNSET)
		return;

	scoped_fd int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || dprintf(fd, "%d", score) < 0)
		not_honoured("process.oomScoreAdj (%m)");
}

bool front_waits_for_hooks(const struct config *config)
{
	return hooks_exist(config->hooks, "prestart") ||
	       hooks_exist(config->hooks, "createRuntime") ||
	       hooks_exist(config->hooks, "createContainer");
}

static void let_hooks_run(const struct config *config, struct state *state)
{
	/* What a hook mounts in this process's namespace is then not mounted on the host. */
	if (!mounts_unshare())
		warn_of("hooks find the container in the host's mount namespace");
	if (!log_step_done())
		_exit(EXIT_TURRET);
	state->pid = getpid();

	json_auto_t *description = state_describe(state);

	hooks_run(config->hooks, "createContainer", description, true);
}

static void block_signals(int how)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(how, &all, NULL);
}

static void start_keeper(const struct invocation *invocation, struct config *config,
			 const struct state *state)
{
	const pid_t front = getpid();
	int ends[2];

	if (prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) || (keeper = fork()) < 0)
		die("cannot start the container's keeper: %m");
	close(ends[!!keeper]);
	keeper_fd = ends[0];
	if (keeper)
		return;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != front || setsid() < 0)
		_exit(EXIT_TURRET);
	block_signals(SIG_UNBLOCK);
	_exit(keep_container(invocation, config, state, ends[1]));
}

static void await_keeper(void)
{
	struct message ready;
	scoped_fd int unwanted = -1;

	if (message_receive(keeper_fd, &ready, &unwanted, true))
		end_with(EXIT_TURRET);
	fcntl(keeper_fd, F_SETFL, O_NONBLOCK);
}

static no_return void stand_for_container(void)
{
	sigset_t all;
	int status;

	sigfillset(&all);
	for (;;) {
		const int signal = sigwaitinfo(&all, NULL);

		if (signal == SIGWINCH)
			kill(keeper, SIGWINCH);
		else if (signal > 0 && signal != SIGCHLD && signal != SIGPIPE)
			message_send(keeper_fd, (struct message){ MESSAGE_SIGNAL, { signal } }, -1);
		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
			if (ended == keeper)
				end_with(status_of_exit(status));
		}
	}
}

void front_run(const struct invocation *invocation, struct config *config, struct state *state)
{
	/* The lock stays with `create`. */
	close(take_fd(&state->fd));
	setsid();
	block_signals(SIG_BLOCK);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	/* Until its pid is saved, `delete` could not end it after a kill of `create`. */
	if (!log_await_go())
		_exit(EXIT_TURRET);
	cgroups_enter(state->cgroups);
	set_oom_score(config->oom_score);
	namespaces_enter(&config->namespaces);
	if (front_waits_for_hooks(config))
		let_hooks_run(config, state);
	start_keeper(invocation, config, state);
	children_fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
	before_dying = end_children;

	const bool has_mounts = mounts_unshare();

	await_keeper();
	if (has_mounts)
		mirror_enter(&config->mounts, invocation->no_pivot);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	if (!log_step_done())
		end_with(EXIT_TURRET);
	log_report_to(-1);
	stand_for_container();
}
