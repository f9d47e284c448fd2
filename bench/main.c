/* bench/main.c - the benchmark's command line; docs/performance.md gives the method.
 * usage: benchmark TOP [OPTION...] [JOB...], in an empty scratch folder; see bench/run. */
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench/results.h"
#include "bench/server.h"

#define RESULTS_VERSION 1
#define MAX_RUNS	1000

static int runs = 5;
static unsigned modes = ~0U;
static char **named;
static const char *output;

static _Noreturn void usage(int status)
{
	FILE *to = status ? stderr : stdout;

	fputs("usage: ./dev bench [OPTION...] [JOB...]\n\n"
	      "  --runs N                   count N runs of each job; 5 by default\n"
	      "  --with NAME,...            only these contenders, beside native\n"
	      "  --mode NAME,...            only these of alone, busy and pinned\n"
	      "  --lane on|off|both         run Turret with the express lane, without, or both ways\n"
	      "  --record-cost              only Turret, with its record and without\n"
	      "  --kvm                      also boot QEMU's microvm with KVM\n"
	      "  --firecracker PROGRAM      also boot Firecracker\n"
	      "  --firecracker-kernel FILE  the uncompressed kernel for it\n"
	      "  --out FOLDER               for the JSON, the chart and the tables; build/results by default\n"
	      "\nContenders:\n",
	      to);
	for (int i = 1; i < CONTENDER_COUNT; i++)
		fprintf(to, "  %-14s%s\n", contenders[i].name, contenders[i].title);
	fputs("\nJobs:\n", to);
	for (const struct job *job = jobs; job->name; job++)
		fprintf(to, "  %-14s%s\n", job->name, job->title);
	fputs("  idle          memory and processor time of a waiting sandbox\n"
	      "  growth        ten times the files, processes, descriptors and watches\n"
	      "  sessions      500 boxes at once, starts a second, and a join\n",
	      to);
	exit(status);
}

static void choose_only(char *list)
{
	for (int i = 1; i < CONTENDER_COUNT; i++)
		contenders[i].chosen = false;
	for (char *name; (name = strsep(&list, ","));)
		contender_named(name)->chosen = true;
}

static void choose_modes(char *list)
{
	modes = 0;
	for (char *name; (name = strsep(&list, ","));) {
		enum mode mode = 0;

		while (strcmp(name, mode_names[mode]) != 0) {
			if (++mode == MODE_COUNT)
				errx(2, "--mode takes alone, busy or pinned, and not \"%s\"", name);
		}
		modes |= 1U << mode;
	}
}

static void choose_lane(const char *lane)
{
	bool both = !strcmp(lane, "both"), off = !strcmp(lane, "off");

	if (!both && !off && strcmp(lane, "on") != 0)
		errx(2, "--lane takes on, off or both");
	contender_named("turret")->chosen = !off;
	contender_named("lane-off")->chosen = both || off;
}

static void choose_runs(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number < 1 || number > MAX_RUNS)
		errx(2, "--runs takes a number from 1 to %d", MAX_RUNS);
	runs = (int)number;
}

/* A path as the user meant it, who typed it in another folder. */
static const char *absolute(const char *path)
{
	return *path == '/' ? path : format("%s/%s", getenv("OLDPWD") ?: ".", path);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "firecracker", required_argument, NULL, 'f' },
		{ "firecracker-kernel", required_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		{ "kvm", no_argument, NULL, 'k' },
		{ "lane", required_argument, NULL, 'l' },
		{ "mode", required_argument, NULL, 'm' },
		{ "out", required_argument, NULL, 'o' },
		{ "record-cost", no_argument, NULL, 'c' },
		{ "runs", required_argument, NULL, 'r' },
		{ "with", required_argument, NULL, 'w' },
		{ 0 },
	};

	for (int i = 0; i < CONTENDER_COUNT; i++)
		contenders[i].chosen = !(contenders[i].traits & ONLY_ON_REQUEST);
	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		if (option == 'c')
			choose_only((char[]){ "turret,no-record" });
		else if (option == 'f')
			setting.firecracker = absolute(optarg);
		else if (option == 'F')
			setting.firecracker_kernel = absolute(optarg);
		else if (option == 'k')
			contender_named("microvm-kvm")->chosen = true;
		else if (option == 'l')
			choose_lane(optarg);
		else if (option == 'm')
			choose_modes(optarg);
		else if (option == 'o')
			output = absolute(optarg);
		else if (option == 'r')
			choose_runs(optarg);
		else if (option == 'w')
			choose_only(optarg);
		else
			usage(option == 'h' ? 0 : 2);
	}
	named = argv + optind;
}

static void check_job_names(void)
{
	for (char **name = named; *name; name++) {
		const struct job *job = jobs;

		while (job->name && strcmp(job->name, *name) != 0)
			job++;
		if (!job->name && strcmp(*name, "idle") != 0 && strcmp(*name, "growth") != 0 &&
		    strcmp(*name, "sessions") != 0)
			errx(2, "there is no job \"%s\"; --help lists them", *name);
	}
}

static bool wanted(const char *job)
{
	char **name = named;

	while (*name && strcmp(*name, job) != 0)
		name++;
	return *name || name == named;
}

static bool runs_in(const struct job *job, enum mode mode)
{
	return modes & 1U << mode && wanted(job->name) &&
	       (mode == MODE_ALONE || job->kind == JOB_WORK);
}

static void prepare_workspace(int copy)
{
	struct command command = { .folder = workspace_of(copy) };

	if (mkdir(command.folder, 0755))
		err(1, "cannot make %s", command.folder);
	command_add(&command, format("%s/bench/prepare", setting.top), "probe");
	for (const struct job *job = jobs; job->name; job++) {
		if (job->input && (copy ? runs_in(job, MODE_BUSY) : wanted(job->name)))
			command_add(&command, job->input);
	}
	execute_or_exit(&command);
}

static void start_network(void)
{
	const char *address =
		format("127.0.0.1:%d", server_start(format("%s/registry", workspace_of(0))));

	setting.route = format("--resolve=bench.test:80=%s", address);
	setenv("SERVER", address, 1);
}

/* Why a peer is of no use here, or NULL. */
static const char *absence_of(const struct contender *peer)
{
	const char *reason = peer->missing();

	if (reason || peer->traits & ONLY_IN_START)
		return reason;

	struct command trial = contender_command(peer, jobs, workspace_of(0));
	struct outcome outcome = execute(&trial, 1);

	if (outcome.status) {
		warnx("%s says: %.400s", peer->title, outcome.err);
		reason = "it does not start on this machine";
	}
	outcome_free(&outcome);
	return reason;
}

static json_t *drop_missing_peers(void)
{
	json_t *missing = json_object();

	for (struct contender *at = contenders; at < contenders + CONTENDER_COUNT; at++) {
		const char *reason = at->chosen && at->missing ? absence_of(at) : NULL;

		if (!reason)
			continue;
		printf("%s is missing: %s\n", at->title, reason);
		json_object_set_new(missing, at->name, json_string(reason));
		at->chosen = false;
	}
	return missing;
}

/* Null for a contender that has failed a job. */
static json_t *geometric_means(const json_t *measured)
{
	json_t *means = json_object();

	for (const struct contender *at = contenders; at < contenders + CONTENDER_COUNT; at++) {
		double log_sum = 0;
		int count = 0;

		for (const struct job *job = jobs; job->name; job++) {
			const json_t *times =
				json_object_get(json_object_get(measured, job->name), at->name);

			if (times && job->kind == JOB_WORK) {
				log_sum += log(number_at(times, "ratio"));
				count++;
			}
		}
		if (count)
			json_object_set_new(means, at->name,
					    isfinite(log_sum) ? json_real(exp(log_sum / count))
							      : json_null());
	}
	return means;
}

static json_t *measure_mode(enum mode mode)
{
	json_t *measured = json_object();

	for (const struct job *job = jobs; job->name; job++) {
		if (!runs_in(job, mode))
			continue;
		if (!json_object_size(measured))
			printf("\n== %s\n", mode_titles[mode]);
		json_object_set_new(measured, job->name, measure(job, mode, runs));
		print_times(job, json_object_get(measured, job->name));
	}
	return json_pack("{so so}", "mean", geometric_means(measured), "jobs", measured);
}

static json_t *measure_all(void)
{
	struct utsname host = { 0 };
	json_t *by_mode = json_object();

	uname(&host);
	printf("Linux %s, %d processors, medians of %d runs\n", host.release, processor_count(),
	       runs);

	json_t *results = json_pack("{si ss si so so}", "version", RESULTS_VERSION, "linux",
				    host.release, "processors", processor_count(), "missing",
				    drop_missing_peers(), "modes", by_mode);

	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		json_object_set_new(by_mode, mode_names[mode], measure_mode(mode));
	if (wanted("idle") && !json_object_set_new(results, "idle", measure_idle()))
		print_idle(json_object_get(results, "idle"));
	if (wanted("growth") && !json_object_set_new(results, "growth", measure_growth(runs)))
		print_growth(json_object_get(results, "growth"));
	if (wanted("sessions") && !json_object_set_new(results, "sessions", measure_sessions(runs)))
		print_sessions(json_object_get(results, "sessions"));
	return results;
}

static void write_tables(FILE *to, const json_t *results)
{
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		print_ratios(to,
			     json_object_get(json_object_get(results, "modes"), mode_names[mode]),
			     mode_titles[mode]);
}

static void write_json(FILE *to, const json_t *results)
{
	json_dumpf(results, to, JSON_INDENT(1) | JSON_REAL_PRECISION(5));
	fputc('\n', to);
}

static void write_file(const char *name, void (*fill)(FILE *, const json_t *),
		       const json_t *results)
{
	const char *path = format("%s/%s", output, name);
	FILE *file = fopen(path, "we");

	if (!file)
		err(1, "cannot write %s", path);
	fill(file, results);
	if (fclose(file))
		err(1, "cannot write %s", path);
}

/* A peer's failure is its own; one of Turret's or of a native run is the benchmark's. */
static bool has_failure(const char *name, json_t *value)
{
	const char *key;
	json_t *member;
	bool found = false;

	for (int i = 0; i < CONTENDER_COUNT; i++) {
		if (contenders[i].missing && !strcmp(name, contenders[i].name))
			return false;
	}
	json_object_foreach(value, key, member)
		found |= !strcmp(key, "error") || has_failure(key, member);
	return found;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		usage(2);
	setting.top = argv[1];
	setting.scratch = get_current_dir_name();
	output = format("%s/build/results", setting.top);
	argv[1] = argv[0];
	parse_options(argc - 1, argv + 1);
	check_job_names();

	mkdir(output, 0777);
	if (access(output, W_OK))
		err(2, "cannot write to %s", output);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		err(1, "cannot adopt background processes");
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int copy = 0; copy < (modes & 1U << MODE_BUSY ? processor_count() : 1); copy++)
		prepare_workspace(copy);
	start_network();

	json_t *results = measure_all();

	write_tables(stdout, results);
	write_file("tables.md", write_tables, results);
	write_file("results.json", write_json, results);
	write_file("chart.svg", draw_chart, results);
	printf("\nThe JSON, the chart and the tables are in %s\n", output);
	return has_failure("", results) ? EXIT_FAILURE : EXIT_SUCCESS;
}
