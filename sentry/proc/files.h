/* sentry/proc/files.h - the parts of /proc, whose formats are those of proc(5). */
#pragma once

#include <string.h>

#include "sentry/proc/tree.h"

/* process.c: /proc/PID. */
extern const struct tree_family proc_processes;
tree_show proc_show_self, proc_show_thread_self;

/* status.c */
tree_show proc_show_stat, proc_show_statm, proc_show_status, proc_show_limits;
tree_show proc_show_io, proc_show_schedstat;

/* memory.c */
tree_show proc_show_maps, proc_show_smaps, proc_show_cmdline, proc_show_environ, proc_show_auxv;

/* mem.c */
int proc_open_mem(struct task *t, const struct subject *subject, struct file *file);

/* mounts.c */
tree_show proc_show_mounts, proc_show_mountinfo;

/* cpuinfo.c */
tree_show proc_show_cpuinfo;

/* net.c */
extern const struct tree_entry proc_net[], proc_sysctl_net[], sys_class_net[];

/* sysctl.c: /proc/sys. */
extern const struct tree_entry proc_sysctl[];

/* Adds `string` with each of the characters in `special` as a backslash and three octal digits. */
static inline void text_add_octal_escaped(struct text *out, const char *string, const char *special)
{
	for (; *string; string++) {
		if (strchr(special, *string))
			text_printf(out, "\\%03o", (unsigned char)*string);
		else
			text_add(out, string, 1);
	}
}
