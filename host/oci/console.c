#include "host/oci/console.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/message.h"
#include "host/cli/report.h"

#define MASTER_PATH "/dev/ptmx"

void console_check(const struct process_spec *process, const char *socket_path, bool detached)
{
	if (process->terminal && detached && !socket_path)
		die("the process is to have a terminal, which needs --console-socket");
	if (!process->terminal && socket_path)
		die("--console-socket is for a process with \"terminal\": true");
}

static void send_master(int master, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	scoped_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (strlen(path) >= sizeof(address.sun_path))
		die("the path of the console socket is too long: %s", shown(path));
	memcpy(address.sun_path, path, strlen(path) + 1);
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    packet_send(fd, MASTER_PATH, strlen(MASTER_PATH), master))
		die("cannot send the terminal to %s: %m", shown(path));
}

void console_open(const struct process_spec *process, const char *socket_path)
{
	scoped_fd int master = open(MASTER_PATH, O_RDWR | O_NOCTTY | O_CLOEXEC);
	scoped_fd int slave = master < 0 || unlockpt(master)
				      ? -1
				      : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);

	if (slave < 0 || ioctl(slave, TIOCSWINSZ, &process->size) || ioctl(slave, TIOCSCTTY, 0))
		die("cannot make a terminal: %m");
	send_master(master, socket_path);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(slave, fd);
}
