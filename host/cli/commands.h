/* host/cli/commands.h - the commands that `turret` carries out itself.
 * Each takes the words after its name, and returns the status to exit with. */
#pragma once

int command_run(char **words);
int command_policy(char **words);
int command_ls(char **words);
int command_rm(char **words);
