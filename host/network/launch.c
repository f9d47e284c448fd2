#include "host/network/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/network/hints.h"
#include "host/policy/environment.h"
#include "host/run/spawn.h"

#define LAST_BYTES_TIME (3 * SECOND)

static const char *const passed_variables[] = {
	"LOCALDOMAIN", "RES_OPTIONS", "SSL_CERT_DIR", "SSL_CERT_FILE", "TURRET_GATEWAY_IO",
};

int link_make_pair(int ends[2])
{
	return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) ? -errno
											   : 0;
}

/* Returns an errno. */
static int spawn(pid_t *pid, const char *program, int policy_fd, int link_fd, int diagnostics_fd)
{
	static struct environment env;
	char *const argv[] = { "turret-gateway", NULL }, *const none[] = { NULL };
	posix_spawn_file_actions_t actions;

	for (size_t i = 0; i < ARRAY_SIZE(passed_variables); i++)
		environment_pass(&env, passed_variables[i]);
	posix_spawn_file_actions_init(&actions);

	int error = posix_spawn_file_actions_adddup2(&actions, policy_fd, GATEWAY_POLICY_FD);

	error = error ?: posix_spawn_file_actions_adddup2(&actions, link_fd, GATEWAY_LINK_FD);
	error = error ?: posix_spawn_file_actions_adddup2(&actions, diagnostics_fd, STDERR_FILENO);
	error = error ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	error = error ?: helper_spawn(pid, program, &actions, argv, env.entries ?: none);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

bool gateway_launch(struct gateway *gateway, const struct network *network)
{
	scoped_free char *program = helper_find("turret-gateway");
	scoped_fd int policy_fd = network_encode(network);
	int link[2] = { -1, -1 }, diagnostics[2] = { -1, -1 };
	int error = !program ? ENOENT : policy_fd < 0 ? -policy_fd : -link_make_pair(link);

	if (!error && pipe2(diagnostics, O_CLOEXEC))
		error = errno;
	error = error ?: spawn(&gateway->pid, program, policy_fd, link[1], diagnostics[1]);
	close_scoped(&link[1]);
	close_scoped(&diagnostics[1]);
	if (error) {
		close_scoped(&link[0]);
		close_scoped(&diagnostics[0]);
		gateway->pid = 0;
		hint("cannot start turret-gateway: %s", strerror(error));
		return false;
	}
	gateway->link.fd = link[0];
	gateway->diagnostics_fd = diagnostics[0];
	return true;
}

void gateway_show_diagnostics(struct gateway *gateway)
{
	char chunk[4 * KIB];
	ssize_t got = read(gateway->diagnostics_fd, chunk, sizeof(chunk));

	hint_from_gateway(chunk, max(got, 0));
	if (got <= 0)
		close(take_fd(&gateway->diagnostics_fd));
}

static void drain_link(struct gateway *gateway, void (*take_last)(struct link_message *message))
{
	for (struct link_message message; gateway->link.fd >= 0;) {
		scoped_fd int unwanted = -1;
		int error = link_receive(&gateway->link, &message, &unwanted);

		if (error == -EAGAIN)
			return;
		if (error)
			link_close(&gateway->link);
		else
			take_last(&message);
	}
}

int gateway_end(struct gateway *gateway, void (*take_last)(struct link_message *message))
{
	nanos deadline = monotonic_now() + LAST_BYTES_TIME;
	int status = 0;

	shutdown(gateway->link.fd, SHUT_WR);
	while (gateway->diagnostics_fd >= 0) {
		struct pollfd fds[] = { { gateway->diagnostics_fd, POLLIN, 0 },
					{ gateway->link.fd, POLLIN, 0 } };
		nanos left = deadline - monotonic_now();

		if (left <= 0 || !poll(fds, ARRAY_SIZE(fds), (int)(left / MILLISECOND))) {
			hint("a server did not take the box's last bytes within %ld seconds",
			     LAST_BYTES_TIME / SECOND);
			close(take_fd(&gateway->diagnostics_fd));
		} else if (fds[0].revents) {
			gateway_show_diagnostics(gateway);
		}
		drain_link(gateway, take_last);
	}
	drain_link(gateway, take_last);
	link_close(&gateway->link);
	kill(gateway->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(gateway->pid, &status, 0));
	gateway->pid = 0;
	return status;
}
