/* host/run/hidden.h - the line that says which of the workspace's files a box did not get. */
#pragma once

#include "base/boot.h"
#include "base/text.h"

/* Paths from the workspace, each with its NUL. A zeroed list is empty. */
struct hidden_files {
	struct text paths;
	size_t count;
};

/* Takes the descriptor of a MESSAGE_SECRET_MET, which may be anything. */
void hidden_note(struct hidden_files *files, const struct boot *boot, int fd);
/* Adds those that lie at the workspace's top, and git's configuration. */
void hidden_find(struct hidden_files *files, const struct boot *boot);
/* Prints the line, if there are any, and empties the list. */
void hidden_report(struct hidden_files *files);
