#include "host/gateway/secrets/renewal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/gateway/secrets/source.h"
#include "host/network/hints.h"
#include "host/run/spawn.h"

/* Tokens also age while the machine sleeps. */
#define RENEWAL_CLOCK CLOCK_BOOTTIME
#define LOOK_INTERVAL (20 * MILLISECOND)
#define FETCH_TIME    (120 * SECOND)

struct renewal {
	struct renewal *next;
	struct named_secret *secret;
	struct network *network;
	nanos due; /* of the next fetch, or the end of the time for this one */
	pid_t fetcher;
	int output_fd, error_fd;
};

static struct renewal *renewals;
static int timer = -1;

static nanos now(void)
{
	struct timespec time;

	clock_gettime(RENEWAL_CLOCK, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static void set_timer(void)
{
	nanos first = INT64_MAX;

	for (const struct renewal *at = renewals; at; at = at->next)
		first = min(first, at->fetcher ? now() + LOOK_INTERVAL : at->due);

	const struct itimerspec setting = { .it_value = { first / SECOND, first % SECOND } };

	timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void rest(struct renewal *renewal)
{
	close_scoped(&renewal->output_fd);
	close_scoped(&renewal->error_fd);
	renewal->output_fd = renewal->error_fd = -1;
	renewal->fetcher = 0;
	renewal->due = now() + renewal->secret->refresh_seconds * SECOND;
}

void renewal_add(struct named_secret *secret, struct network *network)
{
	struct renewal *renewal = alloc(struct renewal);

	if (timer < 0)
		timer = timerfd_create(RENEWAL_CLOCK, TFD_NONBLOCK | TFD_CLOEXEC);
	if (timer < 0)
		die("cannot make a timer: %m");
	*renewal = (struct renewal){ renewals, secret, network, .output_fd = -1, .error_fd = -1 };
	renewals = renewal;
	rest(renewal);
	set_timer();
}

int renewals_fd(void)
{
	return timer;
}

static void complain(const struct renewal *renewal, const char *why)
{
	hint("%s keeps its last value: %s", renewal->secret->name, why);
}

static bool take_value(struct renewal *renewal, const struct text *fetched)
{
	struct named_secret *secret = renewal->secret;
	scoped_free char *value = NULL;
	const char *objection = secret_tidy(text_string(fetched), fetched->length, &value);

	if (objection) {
		scoped_free char *why = string_format("the new one %s", objection);

		complain(renewal, why);
		return false;
	}
	if (!strcmp(value, secret->value))
		return false;
	secret_replace_value(renewal->network, secret->name, value);
	free(secret->value);
	secret->value = take(value);
	return true;
}

static bool read_file_again(struct renewal *renewal)
{
	scoped_text struct text content = { 0 };
	int error = file_read_whole(AT_FDCWD, renewal->secret->file, SECRET_READ_MAX, &content);

	rest(renewal);
	if (error)
		complain(renewal, strerror(-error));
	return !error && take_value(renewal, &content);
}

/* It has a session of its own, so it cannot prompt on a terminal that the box is using. */
static void start_fetcher(struct renewal *renewal)
{
	const struct named_secret *secret = renewal->secret;
	char *const shell[] = { "/bin/sh", "-c", (char *)secret->command, NULL };
	char *const *argv = secret->helper ?: shell;
	scoped_fd int input_fd = secret->helper ? network_encode(renewal->network)
						: open("/dev/null", O_RDONLY | O_CLOEXEC);
	posix_spawn_file_actions_t actions;

	renewal->output_fd = memfd_create("turret-secret", MFD_CLOEXEC);
	renewal->error_fd = memfd_create("turret-secret", MFD_CLOEXEC);
	renewal->due = now() + FETCH_TIME;
	posix_spawn_file_actions_init(&actions);

	int error = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);

	error = error ?: posix_spawn_file_actions_adddup2(&actions, renewal->output_fd, 1);
	error = error ?: posix_spawn_file_actions_adddup2(&actions, renewal->error_fd, 2);
	error = error ?: helper_spawn(&renewal->fetcher, argv[0], &actions, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error) {
		complain(renewal, strerror(error));
		rest(renewal);
	}
}

static void read_back(int fd, struct text *content)
{
	char bytes[SECRET_READ_MAX + 1];
	ssize_t got = pread(fd, bytes, sizeof(bytes), 0);

	text_add(content, bytes, max(got, 0));
}

/* What a user's command says is left out, as it might quote a value. */
static void explain_failure(const struct renewal *renewal)
{
	scoped_text struct text said = { 0 };

	if (renewal->secret->helper)
		read_back(renewal->error_fd, &said);
	if (!said.length) {
		complain(renewal, "its command failed");
		return;
	}
	said.bytes[strcspn(said.bytes, "\n")] = '\0';
	complain(renewal, said.bytes + (strncmp(said.bytes, "turret: ", 8) ? 0 : 8));
}

static bool look_at_fetcher(struct renewal *renewal)
{
	scoped_text struct text output = { 0 };
	int status = -1;

	if (!waitpid(renewal->fetcher, &status, WNOHANG)) {
		if (now() >= renewal->due)
			kill(-renewal->fetcher, SIGKILL);
		return false;
	}
	if (status)
		explain_failure(renewal);
	else
		read_back(renewal->output_fd, &output);
	rest(renewal);
	return !status && take_value(renewal, &output);
}

bool renewals_serve(void)
{
	bool changed = false;

	for (struct renewal *at = renewals; at; at = at->next) {
		if (at->fetcher)
			changed |= look_at_fetcher(at);
		else if (now() < at->due)
			continue;
		else if (at->secret->helper || at->secret->command)
			start_fetcher(at);
		else
			changed |= read_file_again(at);
	}
	set_timer();
	return changed;
}
