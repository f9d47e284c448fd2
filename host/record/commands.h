/* host/record/commands.h - the commands of turret-record. Each takes the words after its name. */
#pragma once

#include "host/cli/options.h"

int log_command(char **words);
int report_command(char **words);

/* What to say where there is no default box. */
#define NO_BOX "nothing has run in this workspace's default box; a --rm run leaves no record"
