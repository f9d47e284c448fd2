/* host/oci/control.c - the commands that change a container which exists.
 * Engines match on "does not exist" and "container not running". */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/oci/cgroups.h"
#include "host/oci/commands.h"
#include "host/oci/hooks.h"
#include "host/oci/log.h"
#include "host/session/client.h"

#define NOT_RUNNING "container not running"
/* For the keeper to end a container in good order, and then for SIGKILL to take effect. */
#define ORDERLY_END_MS 2000
#define FORCED_END_MS  10000

static struct state opened;

void pid_file_write(const char *path, pid_t pid)
{
	if (!path)
		return;

	scoped_free char *draft = string_format("%s.new", path);
	scoped_fd int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);

	if (fd < 0 || dprintf(fd, "%d", pid) < 0 || rename(draft, path))
		die("cannot write the pid file %s: %m", shown(path));
}

int container_connect_to(const struct state *state)
{
	const int fd = session_socket_connect(state->folder);

	if (fd == -ENOENT || fd == -ECONNREFUSED)
		die(NOT_RUNNING);
	if (fd < 0)
		die("cannot reach container %s: %s", state->id, strerror(-fd));
	return fd;
}

void container_request(const struct state *state, struct session_packet *packet)
{
	scoped_fd int session = container_connect_to(state);
	const int error = session_ask(session, packet);

	if (error == -ESRCH)
		die(NOT_RUNNING);
	if (error)
		session_die(state->id, error);
}

static void require_status(const struct state *state, enum status wanted, const char *verb)
{
	if (state->status != wanted)
		die("cannot %s container %s: it is %s, not %s", verb, state->id,
		    status_name(state->status), status_name(wanted));
}

static void move_on(struct state *state, enum session_type request, enum status to)
{
	scoped_packet struct session_packet packet = { .type = request };

	container_request(state, &packet);
	state->status = to;
	state_save(state);
}

static void run_hooks(const struct state *state, const char *stage)
{
	json_auto_t *description = state_describe(state);

	hooks_run(state->hooks, stage, description, false);
}

void container_start(struct state *state)
{
	require_status(state, STATUS_CREATED, "start");
	move_on(state, SESSION_START, STATUS_RUNNING);
	state_unlock(state);
	run_hooks(state, "poststart");
}

int command_start(const struct invocation *invocation)
{
	state_open(&opened, invocation->root, invocation->id, true);
	container_start(&opened);
	return 0;
}

int command_pause(const struct invocation *invocation)
{
	state_open(&opened, invocation->root, invocation->id, true);
	require_status(&opened, STATUS_RUNNING, "pause");
	move_on(&opened, SESSION_PAUSE, STATUS_PAUSED);
	return 0;
}

int command_resume(const struct invocation *invocation)
{
	state_open(&opened, invocation->root, invocation->id, true);
	require_status(&opened, STATUS_PAUSED, "resume");
	move_on(&opened, SESSION_RESUME, STATUS_RUNNING);
	return 0;
}

/* Waits for no answer, which a keeper that is stuck or ending would not give. */
static void send_and_wait(const struct state *state, const struct session_packet *packet, int wait)
{
	scoped_fd int session = session_socket_connect(state->folder);

	if (session >= 0)
		session_send(session, packet);
	state_await_end(state, wait);
}

static void end_now(const struct state *state)
{
	scoped_packet struct session_packet packet = { SESSION_KILL, .value = { SIGKILL } };

	if (state->status == STATUS_RUNNING || state->status == STATUS_PAUSED) {
		packet.type = SESSION_STOP;
		field_add(&packet.body, "grace", "0");
	}
	send_and_wait(state, &packet, ORDERLY_END_MS);
	state_kill(state);
	if (!state_await_end(state, FORCED_END_MS))
		die("container %s has not ended after SIGKILL", state->id);
}

static int signal_named(const char *word)
{
	const char *name = strncasecmp(word, "SIG", 3) ? word : word + 3;
	char *end;
	const long number = strtol(word, &end, 10);

	if (*word && !*end && number >= 0 && number < NSIG)
		return (int)number;
	for (int signal = 1; signal < NSIG; signal++) {
		if (sigabbrev_np(signal) && !strcasecmp(sigabbrev_np(signal), name))
			return signal;
	}
	die("there is no signal '%s'; give a name such as TERM, or a number", shown(word));
}

int command_kill(const struct invocation *invocation)
{
	const int signal = signal_named(invocation->operands[0] ?: "TERM");
	scoped_packet struct session_packet packet = { SESSION_KILL,
						       .value = { signal, invocation->all } };

	state_open(&opened, invocation->root, invocation->id, true);
	state_unlock(&opened);
	/* Engines clear up after a container's end with --all. */
	if (opened.status == STATUS_STOPPED && !invocation->all)
		die(NOT_RUNNING);
	if (opened.status == STATUS_STOPPED || !signal)
		return 0;
	if (signal == SIGKILL)
		end_now(&opened);
	else if (opened.status == STATUS_CREATED)
		send_and_wait(&opened, &packet, ORDERLY_END_MS);
	else
		container_request(&opened, &packet);
	return 0;
}

void container_destroy(struct state *state)
{
	if (state->status != STATUS_STOPPED)
		end_now(state);
	state->status = STATUS_STOPPED;
	cgroups_remove(state->cgroups);
	state_remove(state);
	run_hooks(state, "poststop");
}

int command_delete(const struct invocation *invocation)
{
	if (!state_find(&opened, invocation->root, invocation->id, true)) {
		if (!invocation->force)
			die("container %s does not exist", invocation->id);
		return 0;
	}
	if (!invocation->force &&
	    (opened.status == STATUS_RUNNING || opened.status == STATUS_PAUSED))
		die("cannot delete container %s: it is %s; kill it first, or use --force",
		    opened.id, status_name(opened.status));
	container_destroy(&opened);
	return 0;
}

int command_update(const struct invocation *invocation)
{
	static struct resources resources;

	if (!invocation->resources)
		die("update needs --resources FILE, or - for standard input");
	state_open(&opened, invocation->root, invocation->id, true);
	if (opened.status == STATUS_STOPPED)
		die(NOT_RUNNING);
	if (!opened.cgroups)
		die("container %s has no cgroup to update; create it with linux.cgroupsPath",
		    opened.id);
	resources_read(document_load(invocation->resources, "resources"), cgroups_are_unified(),
		       &resources);
	document_warn_of_rest();
	cgroups_apply(opened.cgroups, &resources);
	return 0;
}
