/* bench/chart.c - the results as an SVG chart: a bar for each median, with a line across the spread
 * and a tick at the processor time. All its text is the benchmark's own, so none needs escaping. */
#include <math.h>
#include <string.h>

#include "bench/results.h"

#define WIDTH	    860
#define LEFT	    210
#define BARS	    500
#define ROW	    15
#define PANEL_SPACE 34

/* Published for a boot to the start of init, on hardware with KVM. */
#define FIRECRACKER_MILLISECONDS 125

struct panel {
	FILE *to;
	int y;
	double low, high; /* the ends of its logarithmic axis */
};

static double place(const struct panel *panel, double value)
{
	double share = log(value / panel->low) / log(panel->high / panel->low);

	return LEFT + BARS * fmin(fmax(share, 0), 1);
}

static const char *colour_of(const char *name)
{
	if (!strcmp(name, "native"))
		return "#9aa0a6";
	if (!strcmp(name, "turret"))
		return "#0b62c4";
	return strncmp(contender_named(name)->title, "Turret", 6) ? "#d9822b" : "#7fb2ea";
}

static void draw_heading(struct panel *panel, const char *title)
{
	panel->y += PANEL_SPACE;
	fprintf(panel->to, "<text x='8' y='%d' font-weight='bold' font-size='13'>%s</text>\n",
		panel->y - 8, title);
}

static void draw_bar(struct panel *panel, const char *title, const char *colour, double value,
		     const char *label)
{
	fprintf(panel->to,
		"<text x='%d' y='%d' text-anchor='end'>%s</text>"
		"<rect x='%d' y='%d' width='%.1f' height='%d' fill='%s'/>"
		"<text x='%d' y='%d'>%s</text>\n",
		LEFT - 6, panel->y + ROW - 4, title, LEFT, panel->y + 1, place(panel, value) - LEFT,
		ROW - 3, colour, LEFT + BARS + 10, panel->y + ROW - 4, label);
	panel->y += ROW;
}

/* The axis counts in `unit` milliseconds. */
static void draw_row(struct panel *panel, const char *name, const json_t *row, double unit)
{
	double middle = number_at(row, "median_ms");

	if (string_at(row, "error"))
		return;
	draw_bar(panel, contender_named(name)->title, colour_of(name), middle / unit,
		 format(middle < 100 ? "%.1f ms, %.2fx" : "%.0f ms, %.2fx", middle,
			number_at(row, "ratio")));
	fprintf(panel->to,
		"<path d='M%.1f %.1fH%.1f' stroke='#111'/><path d='M%.1f %dv%d' stroke='#c01c28' "
		"stroke-width='2'/>\n",
		place(panel, number_at(row, "low_ms") / unit), panel->y - ROW / 2.0 - 0.5,
		place(panel, number_at(row, "high_ms") / unit),
		place(panel, number_at(row, "processor_ms") / unit), panel->y - ROW + 1, ROW - 3);
}

static void draw_start(struct panel *panel, json_t *times)
{
	const char *name;
	json_t *row;

	if (!times)
		return;
	*panel = (struct panel){ panel->to, panel->y, 0.2, 10000 };
	draw_heading(panel, "Start to exit of /bin/true");
	json_object_foreach(times, name, row)
		draw_row(panel, name, row, 1);
	if (!json_object_get(times, "firecracker"))
		draw_bar(panel, "Firecracker, published", "#ecd2b4", FIRECRACKER_MILLISECONDS,
			 format("%d ms, not measured here", FIRECRACKER_MILLISECONDS));
}

static void draw_means(struct panel *panel, const json_t *mode, const char *title)
{
	json_t *means = json_object_get(mode, "mean"), *mean;
	const char *name;

	if (!json_object_size(means))
		return;
	draw_heading(panel, format("%s: geometric mean of the jobs", title));
	json_object_foreach(means, name, mean) {
		double ratio = json_number_value(mean);

		if (ratio)
			draw_bar(panel, contender_named(name)->title, colour_of(name), ratio,
				 format("%.2fx", ratio));
	}
}

static void draw_job(struct panel *panel, const struct job *job, json_t *times)
{
	double native = number_at(json_object_get(times, "native"), "median_ms");
	const char *name;
	json_t *row;

	if (!native)
		return;
	draw_heading(panel, job->title);
	json_object_foreach(times, name, row) {
		if (contender_named(name)->traits & IN_EVERY_MODE)
			draw_row(panel, name, row, native);
	}
}

static int draw_panels(FILE *to, const json_t *modes)
{
	const json_t *alone = json_object_get(json_object_get(modes, "alone"), "jobs");
	struct panel panel = { .to = to, .y = 14 };

	draw_start(&panel, json_object_get(alone, "start"));
	panel = (struct panel){ to, panel.y, 0.4, 30 };
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		draw_means(&panel, json_object_get(modes, mode_names[mode]), mode_titles[mode]);
	for (const struct job *job = jobs; job->name; job++) {
		if (job->kind == JOB_WORK)
			draw_job(&panel, job, json_object_get(alone, job->name));
	}
	return panel.y + ROW;
}

void draw_chart(FILE *to, const json_t *results)
{
	char *panels = NULL;
	FILE *draft = open_memstream(&panels, &(size_t){ 0 });

	if (!draft)
		return;

	int height = draw_panels(draft, json_object_get(results, "modes"));

	fclose(draft);
	fprintf(to,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-size='11' "
		"font-family='sans-serif'>\n<rect width='100%%' height='100%%' fill='#fff'/>\n"
		"<text x='8' y='16' fill='#555'>Shorter is faster; the scales are logarithmic. Bar: "
		"median. Black line: middle half of the runs. Red tick: processor time.</text>\n"
		"%s</svg>\n",
		WIDTH, height, panels);
	free(panels);
}
