/* host/record/main.c - turret-record, which `turret` executes with its own arguments. It is a
 * program of its own so that a run does not pay for loading Jansson. */
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "host/record/commands.h"

int main(int argc, char **argv)
{
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	if (argc > 1 && !strcmp(argv[1], "log"))
		return log_command(argv + 2);
	if (argc > 1 && !strcmp(argv[1], "report"))
		return report_command(argv + 2);
	die("this program is a part of turret; see 'turret --help'");
}
