/* host/mcp/diff.c - the tool diff, which runs `turret diff`. That masks what the box may not see. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/mcp/output.h"
#include "host/mcp/server.h"
#include "host/mcp/tools.h"

/* Returns 0 or an errno. */
static int start_diff(bool stat, int output, pid_t *pid)
{
	scoped_free char *helper = helper_require("turret-review");
	char *argv[] = { "turret", "diff", "--box", (char *)mcp.box_name, stat ? "--stat" : NULL,
			 NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

	const int error = posix_spawn(pid, helper, &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	return error;
}

/* Returns the size of the whole. */
static int64_t read_page(int fd, int64_t offset, struct text *page)
{
	char chunk[16 * KIB];
	int64_t size = 0;

	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0;
	     size += got) {
		const size_t skipped = min(max(offset - size, 0), got);

		text_add(page, chunk + skipped, min(got - skipped, PAGE_MAX_BYTES - page->length));
	}
	return size;
}

static void diff(const struct call *call)
{
	const int64_t offset = call_count(call, "offset");
	scoped_text struct text page = { 0 };
	int ends[2], status = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %m");

	const int error = start_diff(call_flag(call, "stat"), ends[1], &pid);
	scoped_fd int output = ends[0];

	close(ends[1]);

	const int64_t size = read_page(output, offset, &page);
	const size_t length = output_whole_characters(text_string(&page), page.length);

	if (!error)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (error)
		call_fail(call, "cannot start turret diff: %s", strerror(error));
	else if (status && !size)
		call_fail(call, "turret diff was killed");
	else if (status && size < (int64_t)KIB)
		call_fail(call, "%s", text_string(&page));
	else if (!size)
		call_say(call, "The box has not changed the workspace.");
	else
		call_answer_page(call, output_as_json(text_string(&page), length),
				 offset + (int64_t)length, size);
}

const struct tool diff_tool = {
	.name = "diff",
	.about = "Shows the box's changes to the workspace as a patch, 64 KiB at a time. Lines that "
		 "start with # name the files that will be held back until the user trusts them.",
	.run = diff,
	.read_only = true,
	.arguments = {
		{ "stat", ARGUMENT_FLAG, false, "Give one line for each file instead." },
		ARGUMENT_OFFSET,
	},
};
