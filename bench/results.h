/* bench/results.h - what a run has measured, as the JSON that docs/performance.md describes. The
 * tables and the chart are drawn from it. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "bench/contenders.h"

enum mode { MODE_ALONE, MODE_BUSY, MODE_PINNED, MODE_COUNT };

extern const char *const mode_names[MODE_COUNT];
extern const char *const mode_titles[MODE_COUNT];

static inline double number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static inline const char *string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* measure.c. Each contender's times by its name; one that failed has an "error" instead. */
json_t *measure(const struct job *job, enum mode mode, int runs);
int processor_count(void);
/* The workspace of each copy of a job. */
const char *workspace_of(int copy);
/* Sorts them. */
double median(double *values, int count);

/* footprint.c */
json_t *measure_idle(void);
json_t *measure_growth(int runs);
/* In MB: as PSS, and by the host's own estimate. */
double memory_of_descendants(void);
double memory_available(void);

/* sessions.c */
json_t *measure_sessions(int runs);

/* table.c. The first four print a part of the results as soon as it is there. */
void print_times(const struct job *job, const json_t *times);
void print_idle(const json_t *idle);
void print_growth(const json_t *growth);
void print_sessions(const json_t *sessions);
/* Each job's ratio to native under each contender, in Markdown. */
void print_ratios(FILE *to, const json_t *mode, const char *title);

/* chart.c */
void draw_chart(FILE *to, const json_t *results);
