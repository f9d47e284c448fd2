/* host/agents/subscription_main.c - turret-subscription AGENT FILE
 * Prints the access token of the login in FILE, after refreshing it if it is about to expire. Its
 * standard input is from network_encode().
 *
 * A provider takes a refresh token once, so a refresh that is not saved logs the user out. Hence
 * the new file is made before the request, no catchable signal ends what follows, and runs of
 * Turret take turns by a lock on the folder. */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "host/agents/post.h"
#include "host/box/folders.h"
#include "host/cli/report.h"

/* The agents refresh five minutes ahead, so one that runs outside goes first. */
#define MARGIN_SECONDS (4 * 60)
#define LOGIN_MAX      MIB
/* By how much new tokens may be longer than the old. */
#define SECRET_ROOM (32 * KIB)

struct provider {
	const char *agent;
	const char *section, *access, *refresh; /* the members of the file */
	const char *host, *path;
	const char *client_id; /* the agent's, and public */
	/* In seconds since the epoch; 0 if the login does not say. */
	double (*expiry)(const json_t *tokens);
	/* Saves what an answer has besides the two tokens. */
	void (*take_rest)(json_t *login, json_t *tokens, const json_t *answer);
};

static const char *member(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

static double claude_expiry(const json_t *tokens)
{
	return json_number_value(json_object_get(tokens, "expiresAt")) / 1000;
}

static void claude_take_rest(json_t *login, json_t *tokens, const json_t *answer)
{
	json_int_t life = json_integer_value(json_object_get(answer, "expires_in")) ?: 3600;

	json_object_set_new(tokens, "expiresAt", json_integer((time(NULL) + life) * 1000));
}

/* The token is a JWT. */
static double codex_expiry(const json_t *tokens)
{
	const char *dot = strchr(member(tokens, "access_token"), '.') ?: ".";
	scoped_free char *encoded = string_format("%.*s", (int)strcspn(dot + 1, "."), dot + 1);
	scoped_text struct text decoded = { 0 };

	for (char *at = encoded; (at = strpbrk(at, "-_"));)
		*at = *at == '-' ? '+' : '/';

	json_t *claims = base64_decode(&decoded, encoded)
				 ? json_loads(text_string(&decoded), 0, NULL)
				 : NULL;
	double expiry = json_number_value(json_object_get(claims, "exp"));

	json_decref(claims);
	return expiry;
}

static void codex_take_rest(json_t *login, json_t *tokens, const json_t *answer)
{
	time_t now = time(NULL);
	char date[32];

	strftime(date, sizeof(date), "%FT%TZ", gmtime(&now));
	json_object_set_new(login, "last_refresh", json_string(date));
	if (member(answer, "id_token"))
		json_object_set(tokens, "id_token", json_object_get(answer, "id_token"));
}

static const struct provider providers[] = {
	{ "claude", "claudeAiOauth", "accessToken", "refreshToken", "platform.claude.com",
	  "/v1/oauth/token", "9d1c250a-e61b-44d9-88ed-5944d1962f5e", claude_expiry,
	  claude_take_rest },
	{ "codex", "tokens", "access_token", "refresh_token", "auth.openai.com", "/oauth/token",
	  "app_EMoamEEZ73f0CkXaXp7hrann", codex_expiry, codex_take_rest },
};

/* Static, as the process ends with all of it in use. */
static const struct provider *provider;
static struct network network;
static char *path;
static json_t *login, *tokens;

static no_return void ask_for_login(const char *why)
{
	die("--subscription: %s: %s; log in with %s outside a box", shown(path), why,
	    provider->agent);
}

static void read_login(void)
{
	scoped_text struct text saved = { 0 };
	int error = file_read_whole(AT_FDCWD, path, LOGIN_MAX, &saved);

	if (error)
		ask_for_login(strerror(-error));
	json_decref(login);
	login = json_loads(text_string(&saved), 0, NULL);
	tokens = json_object_get(login, provider->section);
	if (!member(tokens, provider->access))
		ask_for_login(login ? "it has no subscription's token" : "it is not JSON");
}

static bool expires_within(int seconds)
{
	double expiry = provider->expiry(tokens);

	return expiry && expiry < (double)(time(NULL) + seconds);
}

/* Returns NULL, or why the login is as it was. */
static char *ask_provider(void)
{
	json_t *request =
		json_pack("{ssssss}", "grant_type", "refresh_token", "client_id",
			  provider->client_id, "refresh_token", member(tokens, provider->refresh));
	scoped_free char *body = json_dumps(request, JSON_COMPACT);
	scoped_text struct text text = { 0 };

	json_decref(request);
	if (!body)
		return string_copy("the token has expired, and there is no refresh token");

	int status = https_post_json(&network, provider->host, provider->path, body, &text);

	if (!status)
		return string_format("cannot ask %s for a new token: %s", provider->host,
				     text.bytes);

	json_t *answer = json_loads(text_string(&text), 0, NULL);
	bool granted = status == 200 && member(answer, "access_token");

	if (granted) {
		json_object_set(tokens, provider->access, json_object_get(answer, "access_token"));
		if (member(answer, "refresh_token"))
			json_object_set(tokens, provider->refresh,
					json_object_get(answer, "refresh_token"));
		provider->take_rest(login, tokens, answer);
	}
	json_decref(answer);
	return granted ? NULL
		       : string_format("%s gave no new token (status %d)", provider->host, status);
}

static void save(int fd, const char *temporary)
{
	scoped_free char *json = json_dumps(login, JSON_INDENT(2));
	ssize_t length = json ? (ssize_t)strlen(json) : 0;

	if (!json || pwrite(fd, json, length, 0) != length || ftruncate(fd, length) || fsync(fd) ||
	    rename(temporary, path))
		die("--subscription: cannot move the refreshed login from %s to %s: %m",
		    shown(temporary), shown(path));
}

static void refresh(void)
{
	scoped_free char *temporary = string_format("%s.XXXXXX", path);
	scoped_fd int fd = mkostemp(temporary, O_CLOEXEC);
	struct stat owner;
	int error = fd < 0 || stat(path, &owner) || fchown(fd, owner.st_uid, -1)
			    ? errno
			    : posix_fallocate(fd, 0, owner.st_size + SECRET_ROOM);
	scoped_free char *failure =
		error ? string_format("a new token could not be saved: %s", strerror(error))
		      : ask_provider();

	if (!failure) {
		save(fd, temporary);
		return;
	}
	if (fd >= 0)
		unlink(temporary);
	/* The agent outside may have been first. */
	read_login();
	if (expires_within(0))
		ask_for_login(failure);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(providers); i++) {
		if (!strcmp(argv[1], providers[i].agent))
			provider = &providers[i];
	}
	if (!provider)
		die("turret-subscription is part of `turret run` and does not run by itself");
	network_decode(STDIN_FILENO, &network);
	path = path_canonical(argv[2]);
	read_login();
	if (expires_within(MARGIN_SECONDS)) {
		scoped_free char *folder = path_parent(path);
		scoped_fd int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		sigset_t all;

		flock(lock, LOCK_EX);
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		read_login();
		if (expires_within(MARGIN_SECONDS))
			refresh();
	}
	return puts(member(tokens, provider->access)) < 0 || fflush(stdout) ? EXIT_TURRET : 0;
}
