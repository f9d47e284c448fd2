/* host/oci/console.h - the terminal that an engine asks for with a console socket. */
#pragma once

#include "host/oci/process.h"

/* Dies unless the two agree. Without a socket, a command that is not `detached` has the caller's. */
void console_check(const struct process_spec *process, const char *socket_path, bool detached);
/* Makes a terminal of the host's, sends its master to the socket, and puts its other side on the
 * standard streams. The process must lead a session. */
void console_open(const struct process_spec *process, const char *socket_path);
