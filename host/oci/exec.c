/* host/oci/exec.c - `exec`: a command joins the container's box.
 * The process that relays its streams stands for it: the engine gets that one's pid and status. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/commands.h"
#include "host/oci/console.h"
#include "host/oci/log.h"
#include "host/session/client.h"
#include "host/session/join.h"
#include "host/terminal/relay.h"

#define EXIT_NOT_FOUND 127

static struct state state;
static struct process_spec process;

static json_t *parse_user(const char *text)
{
	char *end;
	const unsigned long uid = strtoul(text, &end, 10);
	const unsigned long gid = *end == ':' ? strtoul(end + 1, &end, 10) : 0;

	if (*end || end == text)
		die("--user takes UID[:GID], not '%s'", shown(text));
	return json_pack("{sf sf}", "uid", (double)uid, "gid", (double)gid);
}

static void append_all(json_t *object, const char *key, char *const *strings)
{
	if (!json_is_array(json_object_get(object, key)))
		json_object_set_new(object, key, json_array());
	for (; strings && *strings; strings++) {
		if (json_array_append_new(json_object_get(object, key), json_string(*strings)))
			die("'%s' is not UTF-8", shown(*strings));
	}
}

/* The container's own process, with what the command line changes. */
static struct place process_of_command_line(const struct invocation *invocation)
{
	scoped_free char *path = path_join(state.bundle, "config.json");
	const struct place top = document_load(path, ""), from = take_object(top, "process");

	json_object_clear(top.json);
	json_object_del(from.json, "args");
	append_all(from.json, "args", invocation->operands);
	append_all(from.json, "env", invocation->variables);
	json_object_set_new(from.json, "terminal", json_boolean(invocation->tty));
	if (invocation->cwd)
		json_object_set_new(from.json, "cwd", json_string(invocation->cwd));
	if (invocation->user)
		json_object_set_new(from.json, "user", parse_user(invocation->user));
	return from;
}

static void read_process(const struct invocation *invocation)
{
	if (!invocation->process == !invocation->operands[0])
		die("exec takes a command after the id, or else --process FILE");
	if (invocation->process && (invocation->cwd || invocation->user || invocation->variables))
		die("with --process, put --cwd, --env and --user into that file");

	const struct place from = invocation->process
					  ? document_load(invocation->process, "process")
					  : process_of_command_line(invocation);

	process_read(from, state.root, &process);
	/* It has the container's, as that is one for all of its processes. */
	take_any(from, "oomScoreAdj");
	document_warn_of_rest();
	console_check(&process, invocation->console_socket, invocation->detach);
}

static no_return void explain_failure(int session)
{
	const char *program = process.command.argv[0];
	scoped_text struct text notices = { 0 };

	if (session_wait(session, &notices, NULL) == EXIT_NOT_FOUND)
		die("cannot run '%s': %s", shown(program),
		    strchr(program, '/') ? strerror(ENOENT) : "executable file not found in $PATH");

	const char *why = strchrnul(text_string(&notices), ' ');

	die("cannot run the command:%.*s", (int)strcspn(why, "\n"), why);
}

/* Returns the connection, once the command has started. */
static int start_command(const struct invocation *invocation)
{
	struct boot *boot = &process.command;
	const int session = container_connect_to(&state);

	if (invocation->console_socket) {
		setsid();
		console_open(&process, invocation->console_socket);
	}
	relay_prepare(boot);

	struct session_command command = {
		.argv = boot->argv,
		.folder = boot->cwd,
		.stdio = { boot->stdio[0], boot->stdio[1], boot->stdio[2] },
		.terminal = &boot->terminal,
	};

	for (size_t i = 0; i < process.env.count; i++)
		field_add(&command.fields, "variable", "%s", process.env.entries[i]);
	rights_to_fields(boot, &command.fields);

	const int pid = session_run(session, &command);

	text_free(&command.fields);
	if (pid < 0)
		session_die(state.id, pid);
	if (!pid)
		explain_failure(session);
	return session;
}

static no_return void relay_detached(const struct invocation *invocation, int report_fd)
{
	log_report_to(report_fd);
	setsid();
	join_hold_signals();

	const int session = start_command(invocation);

	if (!log_step_done())
		_exit(EXIT_TURRET);
	log_report_to(-1);
	exit(join_attend(session, state.id));
}

static void start_detached(const struct invocation *invocation)
{
	int ends[2];
	pid_t pid = -1;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) || (pid = fork()) < 0)
		die("cannot start a process: %m");
	close(ends[!!pid]);
	if (!pid)
		relay_detached(invocation, ends[1]);
	log_await_step(ends[0], "the command's process ended before it had started");
	pid_file_write(invocation->pid_file, pid);
	log_flush();
	log_let_go_on(ends[0]);
}

int command_exec(const struct invocation *invocation)
{
	state_open(&state, invocation->root, invocation->id, false);
	if (state.status != STATUS_RUNNING)
		die("cannot exec in container %s: it is %s, not running", state.id,
		    status_name(state.status));
	read_process(invocation);
	if (invocation->detach) {
		start_detached(invocation);
		return 0;
	}
	join_hold_signals();
	pid_file_write(invocation->pid_file, getpid());
	log_flush();
	return join_attend(start_command(invocation), state.id);
}
