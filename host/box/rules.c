#include "host/box/rules.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/box/folders.h"
#include "host/cli/report.h"

#define MAGIC	  "turret rules "
#define HEADER	  MAGIC "1"
#define FIRST_RUN "@0"

/* What a box without the file has. */
static const char default_rules[] = HEADER "\0" FIRST_RUN;

void box_rules_parse(struct box *box)
{
	box->git_folder = box->git_own = NULL;
	box_for_each_rule(item, &box->rules) {
		if (item[0] == RULE_GIT_FOLDER)
			box->git_folder = item + 1;
		else if (item[0] == RULE_GIT_OWN)
			box->git_own = item + 1;
	}
}

bool box_rules_load(struct box *box)
{
	int error = file_read_whole(box->fd, "rules", 64 * MIB, &box->rules);
	const char *header = text_string(&box->rules);

	box->too_new = !strncmp(header, MAGIC, strlen(MAGIC)) &&
		       strtol(header + strlen(MAGIC), NULL, 10) > 1;
	if (error || strcmp(header, HEADER) != 0)
		return error == -ENOENT;
	box_rules_parse(box);
	return !box->git_folder == !box->git_own;
}

static void add(struct text *rules, char kind, const char *value)
{
	text_add(rules, &kind, 1);
	text_add(rules, value, strlen(value) + 1);
}

static bool has_guard(const struct text *rules, const char *path)
{
	box_for_each_rule(item, rules) {
		if (item[0] == RULE_GUARD && !strcmp(item + 1, path))
			return true;
	}
	return false;
}

static bool same_bytes(const struct text *text, const char *bytes, size_t length)
{
	return text->length == length && !memcmp(text_string(text), bytes, length);
}

/* Borrowed. */
static struct text runs_of(const struct box *box)
{
	box_for_each_rule(item, &box->rules) {
		if (item[0] == RULE_RUN)
			return (struct text){ .bytes = item,
					      .length =
						      box->rules.bytes + box->rules.length - item };
	}
	return (struct text){ .bytes = FIRST_RUN, .length = sizeof(FIRST_RUN) };
}

bool box_rules_screen_alike(const struct box *a, const struct box *b)
{
	const struct text first = runs_of(a), second = runs_of(b);

	return same_bytes(&first, second.bytes, second.length);
}

/* The runs come last. */
static void add_runs(struct text *rules, const struct box *box, char *const *screen,
		     long (*count_changes)(const struct box *box))
{
	const char *first = NULL, *last = NULL, *end = box->rules.bytes + box->rules.length;
	scoped_text struct text now = { 0 };

	box_for_each_rule(item, &box->rules) {
		if (item[0] == RULE_RUN) {
			first = first ?: item;
			last = item;
		}
	}
	for (; screen && *screen; screen++)
		add(&now, (*screen)[0], *screen + 1);

	const char *latest = last ? last + strlen(last) + 1 : end;
	bool same = same_bytes(&now, latest, end - latest);

	if (!last || box->fresh || ((!same || first != last) && !count_changes(box))) {
		text_add(rules, FIRST_RUN, sizeof(FIRST_RUN));
	} else {
		text_add(rules, first, end - first);
		if (same)
			return;
		text_printf(rules, "%c%" PRId64 "%c", RULE_RUN, clock_now(CLOCK_REALTIME), '\0');
	}
	text_add(rules, text_string(&now), now.length);
}

/* Durable before the store can hold anything that it is needed for. */
void box_rules_save(const struct box *box)
{
	scoped_fd int fd =
		openat(box->fd, "rules.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	errno = fd < 0 ? errno : ENOSPC;
	if (fd < 0 ||
	    write(fd, box->rules.bytes, box->rules.length) != (ssize_t)box->rules.length ||
	    fsync(fd) || renameat(box->fd, "rules.new", box->fd, "rules"))
		die("cannot write to %s: %m", shown(box->path));
}

void box_rules_keep(struct box *box, const struct run_rules *run,
		    long (*count_changes)(const struct box *box))
{
	struct text rules = { 0 };

	if (!box->rules.length)
		text_add(&box->rules, default_rules, sizeof(default_rules));
	text_add(&rules, HEADER, sizeof(HEADER));
	if (run->worktree->common) {
		add(&rules, RULE_GIT_FOLDER, run->worktree->common);
		add(&rules, RULE_GIT_OWN, run->worktree->own);
	}
	box_for_each_rule(item, &box->rules) {
		if (item[0] == RULE_GUARD)
			add(&rules, RULE_GUARD, item + 1);
	}
	for (char *const *path = run->guarded; path && *path; path++) {
		if (!has_guard(&rules, *path))
			add(&rules, RULE_GUARD, *path);
	}
	add_runs(&rules, box, run->screen, count_changes);

	bool changed = !same_bytes(&rules, box->rules.bytes, box->rules.length);

	text_free(&box->rules);
	box->rules = rules;
	box_rules_parse(box);
	if (changed && !box->throwaway)
		box_rules_save(box);
}
