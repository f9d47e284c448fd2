#include "host/run/status.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/cli/report.h"

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND	    127

int status_of_exit(int wait_status)
{
	return WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}

static int explain_program(const char *program, int error, struct text *lines)
{
	if (error == ENOENT && !strchr(program, '/'))
		text_printf(lines, "turret: %s: command not found in the box\n", shown(program));
	else
		text_printf(lines, "turret: %s: %s\n", shown(program), strerror(error));
	if (error == ENOENT && program[0] == '/' && !access(program, F_OK))
		text_add_string(lines, "turret: the host has that file; --ro PATH shows it, or its "
				       "interpreter, to a box\n");
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

int status_of_failure(const struct message *message, const char *program, const char *folder,
		      struct text *lines)
{
	const int error = message->value[0];

	if (message->value[1] == EXEC_PROGRAM)
		return explain_program(program, error, lines);
	if (message->value[1] == EXEC_FOLDER)
		text_printf(lines, "turret: cannot enter %s in the box: %s\n", shown(folder),
			    strerror(error));
	else
		text_printf(lines, "turret: the box has no room for another command: %s\n",
			    strerror(error));
	return EXIT_TURRET;
}
