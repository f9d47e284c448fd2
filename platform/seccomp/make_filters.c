/* platform/seccomp/make_filters.c - compiles the tables of filters.c, at build time.
 * It prints filters.h, with the programs that the stub and the sentry install. With --described it
 * prints the same programs with their rules' words, as host/doctor/filter.h lays out. */
#include <errno.h>
#include <linux/filter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/seccomp/rules.h"

#define AS_BINARY_TREE 2

#define for_each_part(part, filter)                            \
	for (const struct filter_part *part = (filter)->parts; \
	     part < (filter)->parts + ARRAY_SIZE((filter)->parts) && part->rules; part++)

static void check(int result, const char *what)
{
	if (result >= 0)
		return;
	fprintf(stderr, "make-filters: %s failed (%d)\n", what, result);
	exit(1);
}

static unsigned test_count(const struct rule *rule)
{
	unsigned count = 0;

	while (count < ARRAY_SIZE(rule->tests) && rule->tests[count].text)
		count++;
	return count;
}

static void add_rule(scmp_filter_ctx context, uint32_t action, const struct rule *rule)
{
	struct scmp_arg_cmp comparisons[ARRAY_SIZE(rule->tests)];

	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++)
		comparisons[i] = rule->tests[i].comparison;
	check(seccomp_rule_add_exact_array(context, action, rule->number, test_count(rule),
					   comparisons),
	      rule->name);
}

static void print_program(const struct filter *filter)
{
	scmp_filter_ctx context = seccomp_init(filter->otherwise);
	int fd = memfd_create(filter->name, 0);
	struct sock_filter step;

	check(context ? fd : -1, "starting");
	check(seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)),
	      "other ABIs");
	/* Linux runs a new filter for every call number, to learn which always pass. With a list in
	 * place of a tree, that takes longer than compiling it. */
	check(seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, AS_BINARY_TREE),
	      "choosing a tree");
	for_each_part(part, filter) {
		for (size_t i = 0; i < part->count; i++)
			add_rule(context, part->action, &part->rules[i]);
	}
	check(seccomp_export_bpf(context, fd), "compiling");
	seccomp_release(context);

	printf("\nstatic const struct sock_filter %s[] = {\n", filter->name);
	for (off_t at = 0; pread(fd, &step, sizeof(step), at) == sizeof(step); at += sizeof(step))
		printf("\t{ 0x%02x, %u, %u, 0x%08x },\n", step.code, step.jt, step.jf, step.k);
	printf("};\n");
	close(fd);
}

/* Where all else passes, a filter's rules only divert calls, and give no reason for any. */
static void print_rules(const struct filter *filter)
{
	printf("\nstatic const struct described_rule %s_rules[] = {\n", filter->name);
	for_each_part(part, filter) {
		for (size_t i = 0; filter->otherwise != SCMP_ACT_ALLOW && i < part->count; i++) {
			const struct rule *rule = &part->rules[i];

			printf("\t{ %d, \"%s\", \"%s\", {", rule->number, rule->name, rule->reason);
			for (unsigned test = 0; test < test_count(rule); test++)
				printf(" \"%s\",", rule->tests[test].text);
			printf(" NULL } },\n");
		}
	}
	printf("\t{ 0 },\n};\n");
}

static void print_descriptions(void)
{
	static const char *const platforms[] = { "seccomp", "ptrace" };
	static const char *const sides[] = {
		[WALL_GUEST] = "SIDE_GUEST",
		[WALL_SENTRY] = "SIDE_SENTRY",
		[WALL_LENDER] = "SIDE_LENDER",
	};

	for (size_t i = 0; i < filter_count; i++)
		print_rules(&filters[i]);
	printf("\nstatic const struct described_filter described_filters[] = {\n");
	for (const struct filter *filter = filters; filter < filters + filter_count; filter++) {
		for (size_t bit = 0; bit < ARRAY_SIZE(platforms); bit++) {
			if (filter->platforms & (1U << bit))
				printf("\t{ \"%s\", %s, %s, ARRAY_SIZE(%s), %s_rules },\n",
				       platforms[bit], sides[filter->wall], filter->name,
				       filter->name, filter->name);
		}
	}
	printf("};\n");
}

int main(int argc, char **argv)
{
	/* The kernel that builds the filters need not be one that can run them. */
	check(seccomp_api_set(6), "choosing the API level");
	printf("/* Made from platform/seccomp/filters.c. */\n#pragma once\n\n#include <linux/filter.h>\n");
	for (size_t i = 0; i < filter_count; i++)
		print_program(&filters[i]);
	if (argc > 1 && strcmp(argv[1], "--described") == 0)
		print_descriptions();
	return fflush(stdout) || ferror(stdout);
}
