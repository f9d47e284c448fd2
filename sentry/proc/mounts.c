/* sentry/proc/mounts.c - mounts and mountinfo. A filesystem's type stands for its source. */
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "sentry/boot.h"
#include "sentry/proc/files.h"

struct mount_report {
	struct task *viewer;
	struct text *out;
};

static void add_options(struct text *out, const struct filesystem *fs)
{
	text_printf(out, "%s%s%s", fs->flags & ST_RDONLY ? "ro" : "rw",
		    !mounts_honour_set_id() || fs->flags & ST_NOSUID ? ",nosuid" : "",
		    fs->flags & ST_NOEXEC ? ",noexec" : "");
}

static void add_place(const struct mount_report *report, const struct path *root)
{
	scoped_text struct text place = { 0 };

	path_describe(report->viewer, root, &place);
	text_add_octal_escaped(report->out, text_string(&place), " \t\n\\");
}

static void add_mount(const struct path *root, int id, int parent_id, void *arg)
{
	const struct mount_report *report = arg;
	const struct filesystem *fs = path_inode(root)->fs;

	text_printf(report->out, "%s ", fs->type);
	add_place(report, root);
	text_printf(report->out, " %s ", fs->type);
	add_options(report->out, fs);
	text_add_string(report->out, " 0 0\n");
}

static void add_mount_info(const struct path *root, int id, int parent_id, void *arg)
{
	const struct mount_report *report = arg;
	const struct filesystem *fs = path_inode(root)->fs;

	text_printf(report->out, "%d %d %u:%u / ", id, parent_id, major(fs->dev), minor(fs->dev));
	add_place(report, root);
	text_add_string(report->out, " ");
	add_options(report->out, fs);
	text_printf(report->out, " - %s %s rw\n", fs->type, fs->type);
}

/* Programs compare their mounts with those of pid 1, which has none of its own. */
static int show_mounts(struct task *t, const struct subject *subject, struct text *out,
		       void (*add)(const struct path *root, int id, int parent_id, void *arg))
{
	struct mount_report report = { subject->process->pid == INIT_PID ? t
									 : subject_task(subject),
				       out };

	if (!report.viewer || !report.viewer->fs)
		return -EINVAL;
	vfs_for_each_mount(report.viewer, add, &report);
	return 0;
}

int proc_show_mounts(struct task *t, const struct subject *subject, struct text *out)
{
	return show_mounts(t, subject, out, add_mount);
}

int proc_show_mountinfo(struct task *t, const struct subject *subject, struct text *out)
{
	return show_mounts(t, subject, out, add_mount_info);
}
