/* bench/table.c - the results as text. */
#include <string.h>

#include "bench/results.h"

static const char *duration(double milliseconds)
{
	if (milliseconds < 0.1)
		return format("%.2f us", milliseconds * 1e3);
	return format(milliseconds < 100 ? "%.2f ms" : "%.0f ms", milliseconds);
}

/* Prints the start of a row, and all of it if there is nothing to follow. */
static bool start_row(const char *title, const json_t *row)
{
	printf("  %-30s", title);
	if (string_at(row, "error"))
		printf("%11s\n", "failed");
	return !string_at(row, "error");
}

void print_times(const struct job *job, const json_t *times)
{
	double native = number_at(json_object_get(times, "native"), "median_ms");
	const char *name;
	json_t *row;

	printf("\n%-32s%11s%9s%11s%11s%9s\n", job->title, "median", "spread", "first run",
	       "processor", "ratio");
	json_object_foreach((json_t *)times, name, row) {
		double middle = number_at(row, "median_ms"), used = number_at(row, "processor_ms");

		if (!start_row(contender_named(name)->title, row))
			continue;
		printf("%11s%8.0f%%%11s%11s%8.2fx", duration(middle),
		       100 * (number_at(row, "high_ms") - number_at(row, "low_ms")) / middle,
		       duration(number_at(row, "first_ms")), used ? duration(used) : "",
		       number_at(row, "ratio"));
		if (job->connections && strcmp(name, "native") != 0)
			printf("  %+.2f ms each", (middle - native) / job->connections);
		if (number_at(row, "hung"))
			printf("  %.0f more hung", number_at(row, "hung"));
		putchar('\n');
	}
}

void print_idle(const json_t *idle)
{
	const char *name;
	json_t *row;

	printf("\n%-32s%11s%20s\n", "idle", "memory", "processor");
	json_object_foreach((json_t *)idle, name, row) {
		if (start_row(contender_named(name)->title, row))
			printf("%8.1f MB%15.3f ms/s\n", number_at(row, "memory_mb"),
			       number_at(row, "processor_ms_per_s"));
	}
}

static void print_pair(const json_t *row, const char *key, const char *unit)
{
	const json_t *pair = json_object_get(row, key);
	double few = json_number_value(json_array_get(pair, 0));
	double many = json_number_value(json_array_get(pair, 1));

	printf("%9.1f %s%6.1fx", many, unit, many / few);
}

void print_growth(const json_t *growth)
{
	const char *name;
	json_t *row;

	printf("\n%-32s%19s%19s\n", "ten times as many, in a box", "time", "memory");
	json_object_foreach((json_t *)growth, name, row) {
		const json_t *many = json_array_get(json_object_get(row, "count"), 1);

		if (!start_row(format("%s: %.0f", name, json_number_value(many)), row))
			continue;
		print_pair(row, "ms", "ms");
		print_pair(row, "memory_mb", "MB");
		putchar('\n');
	}
}

void print_sessions(const json_t *sessions)
{
	const json_t *join = json_object_get(sessions, "join");

	printf("\nsessions\n");
	if (!start_row("boxes that answer at once", sessions))
		return;
	printf("%11.0f\n", number_at(sessions, "boxes"));
	printf("  %-30s%8.0f MB\n", "their memory", number_at(sessions, "memory_mb"));
	printf("  %-30s%8.0f MB\n", "with the host kernel's",
	       number_at(sessions, "host_memory_mb"));
	printf("  %-30s%11.0f\n", "starts a second", number_at(sessions, "starts_per_s"));
	if (start_row("a join", join))
		printf("%11s%8.2fx a native spawn of %s\n", duration(number_at(join, "median_ms")),
		       number_at(join, "ratio"), duration(number_at(join, "native_ms")));
}

static void print_ratio_row(FILE *to, const struct job *job, const json_t *times,
			    const json_t *columns)
{
	const char *name;
	json_t *unused;

	fprintf(to, "| %s |", job->title);
	json_object_foreach((json_t *)columns, name, unused) {
		const json_t *row = json_object_get(times, name);

		if (string_at(row, "error"))
			fputs(" failed |", to);
		else if (strcmp(name, "native") == 0)
			fprintf(to, " %s |", duration(number_at(row, "median_ms")));
		else
			fprintf(to, " %.2f |", number_at(row, "ratio"));
	}
	fputc('\n', to);
}

void print_ratios(FILE *to, const json_t *mode, const char *title)
{
	json_t *means = json_object_get(mode, "mean"), *mean;
	const char *name;

	if (!json_object_size(means))
		return;
	fprintf(to, "\n| %s |", title);
	json_object_foreach(means, name, mean)
		fprintf(to, " %s |", contender_named(name)->title);
	fputs("\n|---|", to);
	json_object_foreach(means, name, mean)
		fputs("--:|", to);
	fputc('\n', to);
	for (const struct job *job = jobs; job->name; job++) {
		const json_t *times = json_object_get(json_object_get(mode, "jobs"), job->name);

		if (times && job->kind == JOB_WORK)
			print_ratio_row(to, job, times, means);
	}
	fputs("| **geometric mean** |", to);
	json_object_foreach(means, name, mean)
		fputs(json_is_null(mean) ? " |" : format(" **%.2f** |", json_number_value(mean)),
		      to);
	fputc('\n', to);
}
