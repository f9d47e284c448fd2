/* The set-up runs in a child, as a process serves one box. Its box is a throwaway one: nothing that
 * an earlier command has left behind gets to use the set-up's network. */
#include "host/cli/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/box/folders.h"
#include "host/box/rules.h"
#include "host/box/workspace.h"
#include "host/cli/report.h"
#include "host/network/broker.h"
#include "host/network/hints.h"
#include "host/policy/options.h"
#include "host/record/record.h"
#include "host/review/hooks.h"
#include "host/review/words.h"
#include "host/run/run.h"
#include "host/snapshot/setup.h"
#include "host/snapshot/snapshot.h"

#define FIRST_LINE_MAX 256

struct setup {
	char *file; /* the script's canonical path; NULL for a shell command */
	struct network network;
	struct text key;
};

static bool in_workspace(const struct request *request, const char *path)
{
	return request->workspace && path_within(path, request->workspace);
}

/* NULL for a shell command. A link in the workspace must not bring a host's file into the box. */
static char *find_script(const struct request *request)
{
	const char *word = request->from.script;
	scoped_free char *typed = word_to_path(&(struct box){ 0 }, word);
	struct stat file;

	if (stat(word, &file) && (strpbrk(word, " \t\n") || !strpbrk(word, "./")))
		return NULL;

	char *path = realpath(word, NULL);

	if (!path)
		die("--setup '%s': %m; name a script, or quote a shell command", shown(word));
	if (in_workspace(request, typed) && !in_workspace(request, path))
		die("--setup '%s': a link leads out of the workspace; to run %s, name that",
		    shown(word), shown(path));
	return path;
}

/* The run's own rules allow nothing here, but still deny and route. */
static void make_network(const struct request *request, struct network *network)
{
	const struct directives *directives = &request->policy.directives;
	struct options parser = { .command = request->parser.command };

	for (size_t i = 0; i < directives->count; i++) {
		const int key = directives->items[i].key;

		parser.value = directives->items[i].value;
		if (key == KEY_DENY || key == KEY_RESOLVE || key == KEY_UPSTREAM_CA)
			network_take_option(network, &parser, key);
	}
	for (size_t i = 0; i < request->from.hosts.count; i++) {
		parser.value = request->from.hosts.names[i];
		dying_context = "--setup-allow";
		network_take_option(network, &parser, KEY_ALLOW);
		dying_context = NULL;
	}
}

/* The key */

static void add_file(struct text *key, const char *option, const char *word)
{
	scoped_free char *path = realpath(word, NULL);
	const int error = path ? setup_key_add_file(key, option, path) : -errno;

	if (error)
		die("--%s '%s': %s", option, shown(word),
		    error == -EINVAL ? "not a regular file" : strerror(-error));
}

static void add_policy(struct text *key, const struct policy *policy)
{
	scoped_free char *uid = string_format("%u", policy->other_user ? policy->uid : geteuid());

	setup_key_add(key, "workspace", policy->workspace);
	setup_key_add(key, "home", home_folder());
	setup_key_add(key, "user", uid);
	for (char *const *rule = policy->screen_rules; rule && *rule; rule++)
		setup_key_add(key, "screen", *rule);
	for (size_t i = 0; i < policy->read_only_count; i++)
		setup_key_add(key, "ro", policy->read_only[i]);
	for (size_t i = 0; i < policy->variable_count; i++) {
		const char *variable = policy->variables[i];

		setup_key_add_hash(key, "env", variable);
		setup_key_add_hash(key, "passed", strchr(variable, '=') ? NULL : getenv(variable));
	}
}

static void add_files(struct text *key, const struct from_options *from, const struct setup *setup)
{
	if (setup->file)
		add_file(key, "setup", from->script);
	else
		setup_key_add(key, "command", from->script);
	for (size_t i = 0; i < from->key_files.count; i++)
		add_file(key, "cache-key", from->key_files.names[i]);
}

static void make_key(const struct request *request, struct setup *setup)
{
	const struct from_options *from = &request->from;
	const char *here = current_folder();
	struct text *key = &setup->key;

	add_files(key, from, setup);
	setup_key_add(key, "from", from->frozen.id);
	setup_key_add(key, "folder",
		      here && in_workspace(request, here) ? here : request->workspace);
	add_policy(key, &request->policy);
	for (size_t i = 0; i < from->hosts.count; i++)
		setup_key_add(key, "allow", from->hosts.names[i]);
}

/* They come first in the key. */
static bool files_unchanged(const struct request *request, const struct setup *setup)
{
	scoped_text struct text now = { 0 };

	add_files(&now, &request->from, setup);
	return now.length < setup->key.length && !memcmp(now.bytes, setup->key.bytes, now.length);
}

/* The child */

/* A script needs no execute bit. Without a #! line, it stops at its first failure. */
static char **command_of(const struct request *request, const struct setup *setup)
{
	static char line[FIRST_LINE_MAX + 1];
	static char *argv[] = { "/bin/sh", "-e", NULL, NULL };
	scoped_fd int fd = setup->file ? open(setup->file, O_RDONLY | O_CLOEXEC) : -1;

	argv[1] = setup->file ? "-e" : "-ec";
	argv[2] = setup->file ?: (char *)request->from.script;
	if (fd < 0 || read(fd, line, FIRST_LINE_MAX) < 2 || strncmp(line, "#!", 2) != 0)
		return argv;
	line[strcspn(line, "\n")] = '\0';

	char *rest = line + 2 + strspn(line + 2, " \t");

	argv[0] = strsep(&rest, " \t");
	rest = rest ? rest + strspn(rest, " \t") : "";
	argv[1] = *rest ? rest : setup->file;
	argv[2] = *rest ? setup->file : NULL;
	return argv;
}

/* Standard input and output are the command's alone. */
static void leave_streams(void)
{
	scoped_fd int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		die("cannot start the set-up: %m");
}

static void prepare(struct request *request, const struct setup *setup, struct policy *policy)
{
	*policy = request->policy;
	policy->network = setup->network;
	policy->secrets = (struct secret_options){ 0 };
	policy->agent = NULL;
	request->boot.argv = command_of(request, setup);
	request->boot.live_fd = -1;
	if (setup->file && !in_workspace(request, setup->file))
		policy_take(policy, request->parser.command,
			    &(struct directive){ KEY_RO, setup->file, NULL });
	hint_option = "--setup-allow";
	landlock_check(policy->require_jail);
	network_read_proxies(&policy->network);
	policy_apply(policy, &request->boot);
	broker_prepare(&policy->network, &request->boot);
	if (request->record)
		record_keep_in(request->record);
}

static int keep_result(const struct request *request, const struct setup *setup)
{
	if (!files_unchanged(request, setup)) {
		notice("the script or a --cache-key file changed during the set-up; run this again");
		return EXIT_TURRET;
	}
	/* A copy that adds nothing would only come to hide the user's next edit. */
	review_before_run(request->box);
	if (!setup_keep(&setup->key, request->box))
		return 0;
	notice("%s", snapshot_failure());
	return EXIT_TURRET;
}

static int run_setup(struct request *request, const struct setup *setup)
{
	/* Static, as the process ends with all of it in use. */
	static struct policy policy;

	leave_streams();
	prepare(request, setup, &policy);
	request->box = box_open_throwaway(request->workspace);
	from_begin(request);

	const struct run_rules rules = { request->boot.screen_rules, policy.guarded,
					 &policy.worktree };

	box_rules_keep(request->box, &rules, review_count_changes_quickly);

	int status = run_in_box(request->box, &request->boot,
				&(struct run_options){ .limits = &policy.limits });

	if (status)
		notice("the set-up ended with status %d, so nothing was cached and nothing else ran",
		       status);
	status = status ? EXIT_TURRET : keep_result(request, setup);
	box_remove(request->box);
	return status;
}

/* Returns only if it succeeded. */
static void run_in_child(struct request *request, const struct setup *setup)
{
	const pid_t parent = getpid();
	/* If this is ignored, there is no status to wait for. */
	const sighandler_t before = signal(SIGCHLD, SIG_DFL);
	const pid_t child = fork();
	int status;

	if (!child)
		exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent
			     ? EXIT_TURRET
			     : run_setup(request, setup));
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		die("cannot run the set-up: %m");
	signal(SIGCHLD, before);
	if (WIFSIGNALED(status))
		die("the set-up was killed by signal %d (%s), so nothing was cached",
		    WTERMSIG(status), strsignal(WTERMSIG(status)));
	if (status)
		exit(EXIT_TURRET);
}

static void prepare_once(struct request *request, const struct setup *setup, struct frozen *result)
{
	scoped_fd int lock = setup_lock(&setup->key);

	if (setup_find(&setup->key, result))
		return;
	notice("running the set-up; later runs begin from its result");
	run_in_child(request, setup);
	if (!setup_find(&setup->key, result))
		die("the set-up's result was pruned before it could be used; run this again");
}

void setup_find_or_run(struct request *request, const char *system)
{
	struct setup setup = { .file = find_script(request) };
	struct frozen result = { 0 };

	make_network(request, &setup.network);
	make_key(request, &setup);
	setup_key_add(&setup.key, "system", system);
	if (!setup_find(&setup.key, &result))
		prepare_once(request, &setup, &result);
	frozen_close(&request->from.frozen);
	request->from.frozen = result;
	network_free(&setup.network);
	text_free(&setup.key);
	free(setup.file);
}
