/* host/record/commands.h - the commands of turret-record. Each takes the words after its name. */
#pragma once

#include "host/cli/options.h"

int log_command(char **words);
int report_command(char **words);
