/* host/cli/commands.h - the commands that `turret` carries out itself.
 * Each takes the words after its name, and returns the status to exit with. */
#pragma once

int command_run(char **words);
int command_start(char **words);
int command_mcp(char **words);
int command_attach(char **words);
int command_ps(char **words);
int command_stop(char **words);
int command_pause(char **words);
int command_resume(char **words);
int command_extend(char **words);
int command_allow(char **words);
int command_deny(char **words);
int command_publish(char **words);
int command_snapshot(char **words);
int command_export(char **words);
int command_import(char **words);
int command_prune(char **words);
int command_policy(char **words);
int command_ls(char **words);
int command_rm(char **words);
