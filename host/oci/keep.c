#include "host/oci/keep.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/cli/report.h"
#include "host/network/broker.h"
#include "host/oci/console.h"
#include "host/oci/files.h"
#include "host/oci/log.h"
#include "host/oci/ports.h"
#include "host/run/run.h"
#include "host/run/status.h"
#include "host/session/keeper.h"

#define REQUESTS_A_ROUND 16

enum source { FROM_SENTRY, FROM_FRONT, FROM_PORTS };

static enum { SETTING_UP, WAITING, STARTED } stage;
static struct boot *boot;
static const struct annotated_policy *policy;
static int ready_fd, request_fd, front_fd;

/* The sentry's requests */

static void answer(int error, int fd)
{
	message_send(request_fd, (struct message){ .value = { -error } }, fd);
}

/* Engines tell a missing program from a forbidden one by these words. */
static no_return void explain_failure(const struct container_request *request)
{
	const char *program = shown(boot->argv[0]), *why = strerror(request->error);

	if (request->flags == FAILED_MOUNT && request->mount < boot->view_count)
		die("cannot mount on %s: %s", shown(boot->view[request->mount].path), why);
	if (request->flags == EXEC_FOLDER)
		die("cannot enter %s in the container: %s", shown(boot->cwd), why);
	if (request->flags != EXEC_PROGRAM)
		die("cannot start the container's process: %s", why);
	if (request->error == ENOENT && !strchr(program, '/'))
		die("cannot run '%s': executable file not found in $PATH", program);
	die("cannot run '%s': %s", program, why);
}

static bool take_outcome(const struct container_request *request)
{
	if (stage != SETTING_UP)
		return false;
	if (request->error)
		explain_failure(request);
	stage = WAITING;
	log_report_to(-1);
	message_send(front_fd, (struct message){ .type = MESSAGE_READY }, -1);
	return true;
}

static bool serve_request(void)
{
	static struct container_request request;
	scoped_fd int unwanted = -1, fd = -1;
	int error = packet_receive(request_fd, &request, sizeof(request), &unwanted, false);

	if (error && error != -EAGAIN)
		epoll_ctl(ready_fd, EPOLL_CTL_DEL, request_fd, NULL);
	if (error)
		return error != -EPROTO;
	if (request.type == ASK_START)
		return take_outcome(&request);
	if (request.type == ASK_PORT || request.type == ASK_RELEASE_PORT)
		error = ports_take_request(&request);
	else
		error = files_serve(boot, &request, stage == SETTING_UP, &fd);
	answer(error, fd);
	return true;
}

/* The engine's */

static bool is_fatal(int signal)
{
	return signal && signal != SIGCHLD && signal != SIGURG && signal != SIGWINCH &&
	       (signal < SIGCONT || signal > SIGTTOU);
}

/* A command that has not started has no handler yet. The front clears up after this process. */
static void pass_signal_on(int signal, int whom)
{
	if (stage == STARTED)
		keeper_signal(signal, whom);
	else if (is_fatal(signal))
		_exit(EXIT_SIGNAL_BASE + signal);
}

static void serve_front(void)
{
	struct message message;
	scoped_fd int unwanted = -1;

	if (!message_receive(front_fd, &message, &unwanted, false))
		pass_signal_on(message.value[0], SIGNAL_TO_COMMAND);
}

static const char *control(const struct session_packet *request)
{
	if (request->type == SESSION_KILL) {
		pass_signal_on(request->value[0],
			       request->value[1] ? SIGNAL_TO_ALL : SIGNAL_TO_COMMAND);
		return NULL;
	}
	if (stage != WAITING)
		return "the container is not waiting to be started";
	stage = STARTED;
	answer(0, -1);
	return NULL;
}

/* The engine gives each command all of its variables, and with them the secrets' values. */
static void amend(const struct text *fields, struct boot *command)
{
	static struct environment env;

	environment_free(&env);
	field_for_each(variable, fields, "variable") environment_add_option(&env, variable);
	for (size_t i = 0; i < policy->variables.count; i++)
		environment_add_option(&env, policy->variables.entries[i]);
	command->envp = env.entries ?: command->envp;
	rights_from_fields(fields, command);
}

static bool serve(void)
{
	struct epoll_event event;

	for (int i = 0; i < REQUESTS_A_ROUND && epoll_wait(ready_fd, &event, 1, 0) == 1; i++) {
		if (event.data.u32 == FROM_PORTS)
			ports_serve();
		else if (event.data.u32 == FROM_FRONT)
			serve_front();
		else if (!serve_request())
			return false;
	}
	return true;
}

/* Setting up */

static void watch(int fd, enum source source)
{
	if (epoll_ctl(ready_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ EPOLLIN, { .u32 = source } }))
		die("cannot watch the container: %m");
}

static void connect_sentry(const struct network *network)
{
	int ends[2];

	ready_fd = epoll_create1(EPOLL_CLOEXEC);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ||
	    fcntl(ends[0], F_SETFL, O_NONBLOCK))
		die("cannot make a socket pair: %m");
	request_fd = ends[0];
	boot->container.request_fd = ends[1];
	watch(request_fd, FROM_SENTRY);
	watch(front_fd, FROM_FRONT);
	watch(ports_start(network, &boot->container), FROM_PORTS);
}

static enum platform_kind chosen_platform(void)
{
	const char *name = getenv("TURRET_PLATFORM") ?: "";

	if (*name && strcmp(name, "auto") != 0 && strcmp(name, "seccomp") != 0 &&
	    strcmp(name, "ptrace") != 0)
		die("TURRET_PLATFORM takes seccomp, ptrace or auto, not '%s'", shown(name));
	return *name == 's' ? PLATFORM_SECCOMP : *name == 'p' ? PLATFORM_PTRACE : PLATFORM_AUTO;
}

static void describe_box(struct config *config)
{
	struct boot_container *container = &boot->container;
	struct rlimit files = { 0 };
	struct utsname own;

	boot->envp = config->process.env.entries;
	boot->host_uid = geteuid();
	boot->host_gid = getegid();
	boot->live_fd = -1;
	boot->lane = true;
	boot->platform = chosen_platform();
	uname(&own);
	getrlimit(RLIMIT_NOFILE, &files);
	container->present = true;
	container->names_checked = config->policy.closed;
	container->files_max = files.rlim_max / 2;
	snprintf(container->host_name, sizeof(container->host_name), "%s",
		 config->namespaces.host_name ?: own.nodename);
	snprintf(container->domain_name, sizeof(container->domain_name), "%s",
		 config->namespaces.domain_name ?: own.domainname);
}

static void open_network(struct config *config)
{
	struct network *network = &config->policy.network;

	/* Without a namespace, the loopback is the host's. */
	network->passes = !config->policy.closed	      ? PASSES_ALL
			  : config->namespaces.network.listed ? PASSES_LOOPBACK
							      : PASSES_NOTHING;
	broker_prepare(network, boot);
	connect_sentry(network);
}

/* Entries are known by device and inode, which one container inherits from another. So each gets a
 * cache of its own, on a tmpfs that is mounted nowhere. -1 where that takes a right which it lacks. */
static int make_lane_cache(void)
{
	scoped_fd int context = (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "mode", "700", 0) ||
	    syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static void listen_for_engine(const struct box *box)
{
	static const struct keeper_container hooks = { control, amend };
	const int error = keeper_listen(box, &(struct keeper_options){ .container = &hooks });

	if (error)
		die("cannot make the control socket in %s: %s", shown(box->path), strerror(-error));
}

int keep_container(const struct invocation *invocation, struct config *config,
		   const struct state *state, int to_front)
{
	static struct box box;

	box = (struct box){ .name = (char *)state->id, .path = state->folder, .throwaway = true };
	box.fd = open(state->folder, O_PATH | O_CLOEXEC);
	box.store_fd = -1;
	front_fd = to_front;
	boot = &config->process.command;
	policy = &config->policy;
	if (landlock_version() < 1)
		warn_of("without Landlock, a sentry that a guest takes over is not kept to the "
			"container's files; see 'turret doctor'");
	annotation_apply(&config->policy, state, &config->mounts, &config->process.env);
	describe_box(config);
	secrets_finish(&policy->secrets, boot);
	mounts_open(&config->mounts, boot);
	open_network(config);
	listen_for_engine(&box);
	if (invocation->console_socket)
		console_open(&config->process, invocation->console_socket);

	const struct run_container container = { ready_fd, serve, make_lane_cache() };
	const struct run_options options = { &container, &config->resources.limits, false };
	const int status = run_in_box(&box, boot, &options);

	keeper_finish();
	return status;
}
