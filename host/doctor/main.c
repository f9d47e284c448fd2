/* host/doctor/main.c - turret-doctor, which `turret` executes with its own arguments. */
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "base/text.h"
#include "host/cli/options.h"
#include "host/doctor/doctor.h"
#include "host/doctor/filter.h"

#define FORMAT_VERSION		1
#define LANDLOCK_SCOPES_VERSION 6
#define LINE_WIDTH		80

#define REINSTALL "install Turret again, and check that /proc is mounted"

enum { KEY_JSON = 1, KEY_REQUIRE_JAIL };

static const struct command_spec command = {
	.name = "doctor",
	.about =
		"Says what this host offers, which walls stand around a box here, and how to mend\n"
		"what is missing. It starts a throwaway box on each platform to find out.\n\n"
		"The status is 0 if boxes can run here, and 1 if not.",
	.options =
		(const struct option_spec[]){
			{ KEY_JSON, "json", NULL, "print JSON, with each host call's reasons" },
			{ KEY_REQUIRE_JAIL, "require-jail", NULL,
			  "give status 1 also where Landlock is missing" },
			{ 0 },
		},
};

/* In the order that a run tries them. */
static const char *const platforms[] = { "seccomp", "ptrace" };

void finding_add(json_t *section, const char *name, bool ok, const char *mend, const char *detail,
		 ...)
{
	va_list arguments;

	va_start(arguments, detail);
	json_object_set_new(section, name,
			    json_pack("{sb so ss?}", "ok", ok, "detail",
				      json_vsprintf(detail, arguments), "mend", ok ? NULL : mend));
	va_end(arguments);
}

static json_t *walls_of(const struct trial *trial, const char *platform)
{
	const char *mend = trial->started ? REINSTALL : "get a box to start first";
	bool installed = surface_is_installed(platform);
	int landlock = trial->started ? landlock_version() : 0;
	json_t *walls = json_object();

	finding_add(walls, "guest_calls", installed && trial->guests_filtered, mend,
		    "seccomp keeps guests to their host calls");
	finding_add(walls, "sentry_calls", installed && trial->sentry_filtered, mend,
		    "seccomp keeps the sentry to its own");
	finding_add(walls, "privileges", trial->unprivileged, mend,
		    "neither has a capability, or can gain one");
	finding_add(walls, "sentry_files", landlock > 0,
		    trial->started ? "get Landlock; --require-jail refuses to run without" : mend,
		    "Landlock keeps the sentry from your other files and processes");
	finding_add(walls, "sentry_signals", landlock >= LANDLOCK_SCOPES_VERSION,
		    trial->started ? "use Linux 6.12 or later, with Landlock" : mend,
		    "Landlock keeps the sentry from killing your processes");
	return walls;
}

static json_t *examine(void)
{
	const char *wanted = getenv("TURRET_PLATFORM") ?: "", *chosen = NULL;
	json_t *tried = json_object(), *others = json_object();
	struct trial in_use = { 0 };
	struct utsname host;

	for (size_t i = 0; i < ARRAY_SIZE(platforms); i++) {
		const char *name = platforms[i];

		if (!filter_next(name, NULL))
			continue;

		struct trial trial = trial_run(name);

		finding_add(tried, name, trial.started, NULL, "%s",
			    trial.failure ?: "a box ran on it");
		free(take(trial.failure));
		json_object_set_new(others, name, surface_measure(name));
		if (trial.started && !chosen &&
		    (!*wanted || !strcmp(wanted, "auto") || !strcmp(wanted, name))) {
			chosen = name;
			in_use = trial;
		}
	}

	const char *shown = chosen ?: platforms[0];
	json_t *surface = json_incref(json_object_get(others, shown));

	json_object_del(others, shown);
	uname(&host);

	scoped_free char *release = string_visible(host.release);

	return json_pack("{si ss ss ss? so so so so so so}", "version", FORMAT_VERSION, "turret",
			 PACKAGE_VERSION, "kernel", release, "platform", chosen, "features",
			 features_probe(), "platforms", tried, "walls", walls_of(&in_use, shown),
			 "surface", surface, "other_surfaces", others, "oci_surface",
			 container_surface());
}

static const char *string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_section(const char *heading, json_t *section, const char *yes, const char *no)
{
	const char *name;
	json_t *finding;

	printf("\n%s\n", heading);
	json_object_foreach(section, name, finding) {
		printf("  %-5s %-15s %s\n", json_is_true(json_object_get(finding, "ok")) ? yes : no,
		       name, string_at(finding, "detail"));
		if (string_at(finding, "mend"))
			printf("%24sto mend: %s\n", "", string_at(finding, "mend"));
	}
}

static void print_calls(const char *who, const json_t *names)
{
	int column = LINE_WIDTH;
	json_t *name;
	size_t index;

	printf("\nHost calls of %s: %zu", who, json_array_size(names));
	json_array_foreach(names, index, name) {
		if (column + json_string_length(name) >= LINE_WIDTH)
			column = printf("\n ") - 1;
		column += printf(" %s", json_string_value(name));
	}
	putchar('\n');
}

static void print_requests(const json_t *requests)
{
	json_t *request;
	size_t index;

	printf("\nUnder turret-oci those are the same, and the sentry can also ask for: %zu\n",
	       json_array_size(requests));
	json_array_foreach(requests, index, request)
		printf("  %-7s %s\n", string_at(request, "name"), string_at(request, "does"));
}

static void print_text(const json_t *report)
{
	const json_t *surface = json_object_get(report, "surface");

	printf("Turret %s on Linux %s\n", PACKAGE_VERSION, string_at(report, "kernel"));
	print_section("This host", json_object_get(report, "features"), "has", "lacks");
	print_section("Platforms", json_object_get(report, "platforms"), "works", "fails");
	print_section("Walls", json_object_get(report, "walls"), "up", "down");
	print_calls("a guest", json_object_get(surface, "guest"));
	print_calls("the sentry, with those through a guest", json_object_get(surface, "sentry"));
	print_requests(json_object_get(json_object_get(report, "oci_surface"), "requests"));
	if (string_at(report, "platform"))
		printf("\nBoxes run here, on the %s platform.\n", string_at(report, "platform"));
	else
		puts("\nNo box can run here.");
}

int main(int argc, char **argv)
{
	bool json = false, require_jail = false;

	if (argc < 2 || strcmp(argv[1], command.name) != 0)
		die("this program is a part of turret; see 'turret --help'");

	struct options parser = { .command = &command, .rest = argv + 2 };

	for (int key; (key = options_next(&parser));)
		*(key == KEY_JSON ? &json : &require_jail) = true;
	free(parser.operands);
	signal(SIGCHLD, SIG_DFL);

	json_auto_t *report = examine();

	if (json) {
		json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
	} else {
		print_text(report);
	}
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	return !string_at(report, "platform") || (require_jail && landlock_version() < 1);
}
