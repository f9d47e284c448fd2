#include "host/record/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "host/box/folders.h"
#include "host/cli/report.h"

/* `option` may be NULL. False if the helper failed, or had more to say than `limit`. */
static bool ask(const struct box *box, char *command, char *option, size_t limit,
		struct text *answer)
{
	scoped_free char *helper = helper_require("turret-review");
	char *argv[] = { "turret", command, "--box", box->name, option, NULL };
	posix_spawn_file_actions_t actions;
	char chunk[16 * KIB];
	int ends[2], status = 0;
	ssize_t got = 1;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %m");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

	int error = posix_spawn(&pid, helper, &actions, NULL, argv, environ);

	if (error)
		die("cannot start %s: %s", shown(helper), strerror(error));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	while (answer->length < limit &&
	       (got = TEMP_FAILURE_RETRY(read(ends[0], chunk, sizeof(chunk)))) > 0)
		text_add(answer, chunk, got);
	if (got)
		kill(pid, SIGKILL);
	close(ends[0]);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return !got && !status;
}

json_t *changes_summary(const struct box *box)
{
	scoped_text struct text answer = { 0 };

	if (!box || !box->workspace)
		return NULL;
	ask(box, "diff", "--json", SIZE_MAX, &answer);

	json_t *summary = json_loadb(text_string(&answer), answer.length, 0, NULL);

	if (!summary)
		notice("cannot tell which of the box's changes are held");
	return summary;
}

bool note_is_held(const json_t *note)
{
	return !strcmp(field_string(note, "kind"), "held");
}

char *note_field(const json_t *note, const char *key)
{
	scoped_free char *exact_key = string_format("%s_base64", key);
	scoped_text struct text exact = { 0 };
	bool has_exact = base64_decode(&exact, field_string(note, exact_key)) && exact.length;

	return string_visible(has_exact ? exact.bytes : field_string(note, key));
}

bool changes_patch(const struct box *box, size_t limit, struct text *patch)
{
	return !box->workspace || ask(box, "diff-for-report", NULL, limit, patch);
}
