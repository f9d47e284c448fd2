/* host/review/for_run.h - the jobs that `turret run` gives to turret-review. The box is locked, and
 * a throwaway one has no name, so the words after the job's describe it. No promise to users. */
#pragma once

#define FOR_RUN_APPLY  "run-apply"
#define FOR_RUN_FOLLOW "run-follow" /* serves the sentry's batches on standard input */

enum for_run_word {
	FOR_RUN_NAME,	 /* empty for a throwaway box */
	FOR_RUN_IMPLIED, /* empty for false */
	FOR_RUN_PATH,
	FOR_RUN_WORKSPACE,
	FOR_RUN_FROM, /* these two are as in `struct box_from`, and empty for NULL */
	FOR_RUN_FROM_WORKSPACE,
	FOR_RUN_RULES,	 /* a descriptor */
	FOR_RUN_TRUSTED, /* the first of any number of absolute paths */
};

int run_apply_command(char **words);
int run_follow_command(char **words);
