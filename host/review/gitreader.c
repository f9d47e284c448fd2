#include "host/review/gitreader.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "host/box/scratch.h"
#include "host/review/content.h"
#include "host/review/gitjail.h"
#include "host/review/gitwalk.h"
#include "host/review/progress.h"
#include "host/review/words.h"

#define MAX_ANSWER_BYTES GIB
#define FIELDS		 6

struct session {
	struct changes *changes;
	struct change *git;
	struct git_job job;
	int scratch_fd;
	struct change *objects; /* if the box has added or changed any */
	struct change **indexes;
};

/* Takes over `content`. */
static int stage(struct session *session, struct content content, off_t size, const char *name)
{
	scoped_fd int fd = openat(session->scratch_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	int error = fd < 0 ? -errno : content_copy(&content, fd, size);

	content_close(&content);
	progress_step();
	return error;
}

static int stage_side(struct session *session, const struct change *change, enum side side,
		      const char *name)
{
	if (!S_ISREG(side == HOST_SIDE ? change->host.mode : change->mode))
		return 0;
	return stage(session, content_open(session->changes, change, side),
		     side == HOST_SIDE ? change->host.size : change->size, name);
}

/* A pack and its index are one thing, even if the box has changed only one of them. */
static int stage_pack_part(struct session *session, const struct change *folder, const char *name)
{
	const struct change *change = change_child(folder, name);
	scoped_free char *path = path_below(folder->path, name);
	scoped_free char *staged = path_below("pack", name);
	struct beneath *host = &session->changes->workspace;
	struct stat file;

	if (change)
		return stage_side(session, change, S_ISREG(change->mode) ? BOX_SIDE : HOST_SIDE,
				  staged);
	if (beneath_stat(host, path, &file) || !file.st_mode)
		return 0;
	return stage(session, (struct content){ .fd = beneath_open(host, path) }, file.st_size,
		     staged);
}

static int stage_object(struct session *session, const struct change *file)
{
	const struct change *folder = file->parent;
	const char *dot = strrchr(file->name, '.');

	if (strlen(folder->name) == 2) {
		scoped_free char *name = path_below(folder->name, file->name);

		return stage_side(session, file, BOX_SIDE, name);
	}
	if (!dot || (strcmp(dot, ".pack") != 0 && strcmp(dot, ".idx") != 0))
		return 0;

	scoped_free char *pack = string_format("%.*s.pack", (int)(dot - file->name), file->name);
	scoped_free char *index = string_format("%.*s.idx", (int)(dot - file->name), file->name);

	if (!table_mark(&session->job.packs, index))
		return 0;
	return stage_pack_part(session, folder, pack) ?: stage_pack_part(session, folder, index);
}

static int stage_objects(struct session *session)
{
	struct change *objects = change_child(session->git, "objects");

	if (!objects)
		return 0;
	change_for_each(folder, objects) {
		if (!folder->differs_below ||
		    (strlen(folder->name) != 2 && strcmp(folder->name, "pack") != 0))
			continue;
		if (mkdirat(session->scratch_fd, folder->name, 0700))
			return -errno;
		change_for_each(file, folder) {
			if (!file->differs || !S_ISREG(file->mode))
				continue;
			session->objects = objects;

			int error = stage_object(session, file);

			if (error)
				return error;
		}
	}
	return 0;
}

static int stage_index(struct session *session, const struct change *folder)
{
	struct change *index = change_child(folder, "index");
	size_t number = session->job.index_count;

	if (!index || !index->differs || !S_ISREG(index->mode))
		return 0;
	session->indexes = alloc_array(session->indexes, number + 1, sizeof(index));
	session->indexes[session->job.index_count++] = index;

	scoped_free char *old = string_format(OLD_INDEX, number);
	scoped_free char *new = string_format(NEW_INDEX, number);

	return stage_side(session, index, HOST_SIDE, old)
		       ?: stage_side(session, index, BOX_SIDE, new);
}

static int stage_all(struct session *session)
{
	const struct change *worktrees = change_child(session->git, "worktrees");
	int error = stage_objects(session) ?: stage_index(session, session->git);

	for (size_t i = 0; worktrees && i < worktrees->child_count; i++)
		error = error ?: stage_index(session, worktrees->children[i]);
	return error;
}

static int open_host_objects(struct session *session)
{
	scoped_free char *path = path_below(session->git->path, "objects");
	const char *name;
	int folder = beneath_parent(&session->changes->workspace, path, &name);

	return folder < 0 ? -1 : openat(folder, name, OPEN_OWN_FOLDER);
}

static int ask(struct session *session, struct text *answer)
{
	scoped_fd int objects_fd = open_host_objects(session);
	scoped_free char *inner = path_below(session->git->path, "objects");
	scoped_free char *objects = box_host_path(session->changes->box, inner);
	char buffer[64 * KIB];
	int ends[2];

	session->job.host_objects = objects_fd < 0 ? NULL : objects;
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	fflush(stdout);

	pid_t child = fork();

	if (!child) {
		gitjail_enter(session->scratch_fd, objects_fd, ends[1]);
		gitwalk_run(&session->job);
	}

	int error = child < 0 ? -errno : 0;

	close(ends[1]);
	for (ssize_t got; answer->length < MAX_ANSWER_BYTES &&
			  (got = TEMP_FAILURE_RETRY(read(ends[0], buffer, sizeof(buffer)))) > 0;)
		text_add(answer, buffer, got);
	close(ends[0]);
	if (child > 0) {
		kill(child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	}
	return error;
}

static struct change *file_of(const struct session *session, size_t number)
{
	const struct gitrefs *refs = session->job.refs;

	if (number < refs->count)
		return refs->moved[number].file;
	if (number - refs->count < session->job.index_count)
		return session->indexes[number - refs->count];
	return session->objects ?: session->git;
}

/* False at the end of the answer. */
static bool next_finding(const struct session *session, const struct text *answer, size_t *at,
			 struct finding *finding)
{
	const char *fields[FIELDS];

	for (int i = 0; i < FIELDS; i++) {
		if (*at >= answer->length)
			return false;
		fields[i] = answer->bytes + *at;
		*at += strlen(fields[i]) + 1;
	}
	*finding = (struct finding){
		.kind = fields[0][0],
		.file = file_of(session, strtoul(fields[1], NULL, 10)),
		.mode = strtoul(fields[2], NULL, 8),
		.id = fields[3],
		.name = fields[4],
		.text = fields[5],
	};
	return true;
}

void gitreader_run(struct changes *changes, struct change *git, const struct gitrefs *refs,
		   void (*found)(const struct finding *finding, void *arg), void *arg)
{
	struct session session = { .changes = changes, .git = git, .job.refs = refs };
	scoped_text struct text answer = { 0 };
	scoped_free char *scratch = NULL;
	struct finding finding = { 0 };

	gitjail_check();
	session.scratch_fd = scratch_make(&scratch);
	session.job.scratch = scratch;
	progress_begin("checking git's objects", 0);

	int error = stage_all(&session);
	bool has_work = session.objects || session.job.index_count || refs->count;

	if (!error && has_work)
		error = ask(&session, &answer);
	progress_end();
	for (size_t at = 0; next_finding(&session, &answer, &at, &finding);)
		found(&finding, arg);
	if (error || (has_work && finding.kind != FOUND_END))
		found(
			&(struct finding){
				.kind = FOUND_DOUBT,
				.file = git,
				.text = error ? strerror(-error)
					      : "its reader failed or ran out of time or memory" },
			arg);
	tree_remove(AT_FDCWD, scratch);
	close(session.scratch_fd);
	table_free(&session.job.packs);
	free(session.indexes);
}
