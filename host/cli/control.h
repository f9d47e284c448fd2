/* host/cli/control.h - what the commands for a running box share. */
#pragma once

#include "host/cli/options.h"
#include "host/session/client.h"

/* The name of the chosen box, which lasts. Ends the program if there is no such box. */
const char *control_box_name(const struct options *parser);
/* Sends `packet` to a box, and puts the answer in its place. Returns the connection, and ends the
 * program on any failure. */
int control_ask(const char *box_name, struct session_packet *packet);
/* A pid in a box, as an operand. */
pid_t control_pid(const struct options *parser, const char *word);
