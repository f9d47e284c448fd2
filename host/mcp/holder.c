#include "host/mcp/holder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/mcp/server.h"
#include "host/session/client.h"

static pid_t holder;
static bool has_started;

/* The protocol's streams stay the server's alone. */
static no_return void hold(pid_t server, int ready_fd)
{
	const int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != server ||
	    dup2(null, STDIN_FILENO) < 0 || dup2(ready_fd, STDOUT_FILENO) < 0)
		die("cannot start the box: %m");
	close(null);
	close(ready_fd);
	signal(SIGPIPE, SIG_DFL);
	mcp.begin_box(!has_started);
	if (write(STDOUT_FILENO, "", 1) == 1)
		TEMP_FAILURE_RETRY(wait(NULL));
	_exit(0);
}

static void end_holder(void)
{
	if (!holder)
		return;
	kill(holder, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(holder, NULL, 0));
	holder = 0;
}

bool holder_start(void)
{
	const pid_t server = getpid();
	int ready[2];
	char byte;

	end_holder();
	if (pipe2(ready, O_CLOEXEC) || (holder = fork()) < 0)
		die("cannot start the box: %m");
	if (!holder) {
		close(ready[0]);
		hold(server, ready[1]);
	}
	close(ready[1]);

	const bool started = TEMP_FAILURE_RETRY(read(ready[0], &byte, 1)) == 1;

	close(ready[0]);
	has_started |= started;
	if (!started)
		end_holder();
	return started;
}

/* It is the holder that has begun to listen, before it forked the keeper. */
int holder_connect(void)
{
	scoped_fd int session = holder ? session_connect(mcp.box_name) : -1;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (session < 0 || getsockopt(session, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    peer.pid != holder)
		return -1;
	return take_fd(&session);
}

void holder_stop(void)
{
	scoped_fd int session = holder_connect();
	const int error = session < 0 ? 0 : session_stop(session);

	if (error)
		session_die(mcp.box_name, error);
	end_holder();
}
