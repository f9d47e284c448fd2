/* host/box/rules.h - what a box's runs were shown, kept for `diff` and `apply`.
 *
 * The file `rules` lies beside the store, out of the sentry's reach, and exists only if a run had
 * other than the default rules. It is a list of strings that each end with a NUL: "turret rules 1",
 * and then items whose first byte is their kind. */
#pragma once

#include "base/screen/screen.h"
#include "host/box/box.h"
#include "host/box/worktree.h"

/* The other two are RULE_HIDE and RULE_SHOW, which belong to the RULE_RUN before them. */
#define RULE_RUN	'@' /* from this time on, in nanoseconds, runs had the rules that follow */
#define RULE_GUARD	'!' /* a run's policy came from this path */
#define RULE_GIT_FOLDER 'G'
#define RULE_GIT_OWN	'g'

#define box_for_each_rule(item, rules)                                                     \
	for (char *item = (rules)->bytes; item && item < (rules)->bytes + (rules)->length; \
	     item += strlen(item) + 1)

/* Reads `rules` from the box's folder. False if it is damaged, or `too_new`. */
bool box_rules_load(struct box *box);
/* Sets `git_folder` and `git_own` from `rules`. */
void box_rules_parse(struct box *box);
/* Whether the runs of both hid and showed the same, at all times. */
bool box_rules_screen_alike(const struct box *a, const struct box *b);
/* Writes `rules` to a locked box. */
void box_rules_save(const struct box *box);

struct run_rules {
	char *const *screen;  /* as in base/screen/screen.h */
	char *const *guarded; /* absolute paths; ends with NULL, and may be NULL */
	const struct worktree *worktree;
};

/* Notes the rules of the run that is about to start. Those of earlier runs are kept for as long as
 * `count_changes`, which is asked only if need be, finds any that they may have made. */
void box_rules_keep(struct box *box, const struct run_rules *run,
		    long (*count_changes)(const struct box *box));
