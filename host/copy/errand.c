#include "host/copy/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/message.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/session/client.h"
#include "host/session/terms.h"

#define WORDS_MAX	   16
#define MESSAGES_MAX_BYTES 800

char *errand_path(const char *workspace, const char *path)
{
	if (path[0] == '~' && (!path[1] || path[1] == '/'))
		return string_format(".%s", path + 1);
	if (path[0] == '/')
		return string_copy(path);
	return path_join(workspace ?: ".", path);
}

/* Gives the courier's ends of the two pipes. */
static struct errand *errand_new(int *input, int *output)
{
	struct errand *errand = alloc(struct errand);
	int to[2], from[2];

	if (pipe2(to, O_CLOEXEC) || pipe2(from, O_CLOEXEC) || !(errand->to = fdopen(to[1], "w")) ||
	    !(errand->from.stream = fdopen(from[0], "r")))
		die("cannot make a pipe: %m");
	errand->session = errand->messages = -1;
	*input = to[0];
	*output = from[1];
	return errand;
}

static void add_courier(char **argv, char *const *words)
{
	*argv++ = COURIER_NAME;
	*argv++ = PARCEL_VERSION;
	while ((*argv++ = *words++))
		;
}

static struct errand *join(int session, char *const *words, uint64_t timeout, const char *user)
{
	scoped_fd int input = -1, output = -1;
	struct errand *errand = errand_new(&input, &output);
	char *argv[WORDS_MAX];
	struct session_command command = {
		.argv = argv,
		.folder = "/",
		.timeout = timeout,
		.notices = &errand->said,
		.stdio = { { STDIO_PIPE, input }, { STDIO_PIPE, output }, { STDIO_NULL, -1 } },
	};

	add_courier(argv, words);
	if (user)
		terms_add(&command.fields, "user", user, NULL);
	fcntl(input, F_SETFL, O_NONBLOCK);
	fcntl(output, F_SETFL, O_NONBLOCK);

	const int pid = session_run(session, &command);

	text_free(&command.fields);
	errand->session = session;
	errand->too_late = pid == -ESRCH;
	if (pid < 0)
		text_add_string(&errand->failure,
				pid == -ECANCELED ? session_refusal() : "the box has ended");
	return errand;
}

struct errand *errand_join(int session, char *const *words, uint64_t timeout)
{
	return join(session, words, timeout, NULL);
}

static struct errand *start_run(const char *name, const char *workspace, const char *user,
				char *const *words)
{
	scoped_fd int input = -1, output = -1;
	struct errand *errand = errand_new(&input, &output);
	scoped_free char *turret = turret_find();
	char *argv[WORDS_MAX] = { "turret", "run", "--box", (char *)name, "--user", (char *)user };
	posix_spawn_file_actions_t actions;

	add_courier(argv + (user ? 6 : 4), words);
	errand->messages = memfd_create("messages", MFD_CLOEXEC);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errand->messages, STDERR_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, workspace ?: "/");

	const int error = posix_spawnp(&errand->run, turret, &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (error)
		text_printf(&errand->failure, "cannot start turret in %s: %s",
			    shown(workspace ?: "/"), strerror(error));
	return errand;
}

struct errand *errand_run(const char *name, const char *workspace, const char *user,
			  char *const *words)
{
	const int session = session_connect(name);

	if (session < 0 && session != -ESRCH)
		session_die(name, session);
	if (session >= 0) {
		/* The box's --timeout is for its commands, and a copy takes as long as it takes. */
		struct errand *errand = join(session, words, UINT64_MAX, user);

		if (!errand->too_late)
			return errand;
		errand_abandon(errand);
	}
	if (workspace && access(workspace, F_OK) && errno == ENOENT)
		die("box %s cannot start for the copy, as its workspace %s is gone; make that folder "
		    "again, even empty",
		    name, shown(workspace));
	return start_run(name, workspace, user, words);
}

static void close_streams(struct errand *errand)
{
	if (errand->to)
		fclose(take(errand->to));
	if (errand->from.stream)
		fclose(take(errand->from.stream));
}

/* Returns the status, and adds what Turret has said. */
static int await(struct errand *errand, struct text *said)
{
	char bytes[MESSAGES_MAX_BYTES];
	int status;

	if (errand->session >= 0)
		return session_wait(errand->session, said, NULL);
	if (TEMP_FAILURE_RETRY(waitpid(errand->run, &status, 0)) < 0)
		return -errno;
	errand->run = 0;
	text_add(said, bytes, max(pread(errand->messages, bytes, sizeof(bytes), 0), 0));
	return status;
}

/* A guest can write to the courier's standard error too. */
static char *first_line(const struct text *said)
{
	const char *line = text_string(said);
	struct text visible = { 0 };

	if (!strncmp(line, "turret: ", strlen("turret: ")))
		line += strlen("turret: ");
	text_add_visible(&visible, line, strcspn(line, "\n"));
	return visible.bytes;
}

static char *explain(struct errand *errand, int error)
{
	const struct parcel_reader *from = &errand->from;
	struct text *said = &errand->said;

	if (errand->failure.length)
		return take(errand->failure.bytes);
	if (from->item.kind == PARCEL_FAILED)
		return string_format("%.500s: %s", shown(from->bytes), parcel_strerror(error));
	if (error && error != -EPIPE)
		return string_copy("a program in the box has disturbed the copy");
	close_streams(errand);
	if (!await(errand, said) && !error)
		return NULL;
	return said->length
		       ? first_line(said)
		       : string_copy(
				 "the copy was cut short by a signal in the box, or by its end");
}

char *errand_finish(struct errand *errand, int error)
{
	fclose(take(errand->to));
	if (!error || (error == -EPIPE && errand->from.item.kind != PARCEL_FAILED)) {
		const int last = parcel_next(&errand->from);

		error = last ?: errand->from.item.kind == PARCEL_END ? error : -EPROTO;
	}

	char *failure = explain(errand, error);

	errand_abandon(errand);
	return failure;
}

void errand_abandon(struct errand *errand)
{
	close_streams(errand);
	close_scoped(&errand->session);
	close_scoped(&errand->messages);
	if (errand->run)
		TEMP_FAILURE_RETRY(waitpid(errand->run, NULL, 0));
	text_free(&errand->said);
	text_free(&errand->failure);
	free(errand);
}
