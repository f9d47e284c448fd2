#include "host/cli/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/json.h"
#include "host/review/hooks.h"
#include "host/session/client.h"

#define BLOCK_BYTES 512
/* A keeper may be stopped, or be busy with its box's start or end. */
#define ANSWER_SECONDS 2

static int64_t bytes_found;

static int add_file(const char *path, const struct stat *file, int type, struct FTW *place)
{
	if (type != FTW_NS)
		bytes_found += file->st_blocks * BLOCK_BYTES;
	return 0;
}

int64_t disk_use(const char *path)
{
	bytes_found = 0;
	nftw(path, add_file, 8, FTW_PHYS);
	return bytes_found;
}

static nanos time_of(const struct box *box, const char *name)
{
	scoped_free char *path = path_join(box->path, name);
	struct stat file;

	return lstat(path, &file) ? -1 : timespec_to_nanos(file.st_mtim);
}

static void ask_keeper(struct summary *summary)
{
	const struct timeval patience = { ANSWER_SECONDS, 0 };
	scoped_packet struct session_packet status = { .type = SESSION_STATUS };
	scoped_fd int session = session_connect(summary->box->name);

	if (session < 0 ||
	    setsockopt(session, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    session_ask(session, &status))
		return;
	if (!strcmp(field_next(&status.body, "state", NULL) ?: "", "paused"))
		summary->state = "paused";
	summary->started = field_integer(&status.body, "started", -1);
	summary->ends = field_integer(&status.body, "ends", -1);
	summary->memory = field_integer(&status.body, "memory", -1);
	summary->commands = field_integer(&status.body, "commands", -1);
	summary->keeper = field_integer(&status.body, "keeper", -1);
}

static const char *state_at_rest(const struct box *box, long changes)
{
	if (box->workspace && access(box->workspace, F_OK) && errno != EACCES)
		return "orphaned";
	return box->too_new ? "newer" : changes < 0 ? "damaged" : "idle";
}

static struct summary summary_with(const struct box *box, long (*count)(const struct box *box))
{
	struct summary summary = {
		.box = box,
		.created = time_of(box, "info"),
		.changes = box->damaged ? -1 : count(box),
		.disk = disk_use(box->path),
		.started = -1,
		.ends = -1,
		.memory = -1,
		.commands = -1,
		.keeper = -1,
	};

	summary.used = max(summary.created, time_of(box, RECORD_FILE));
	summary.state = state_at_rest(box, summary.changes);
	return summary;
}

struct summary summary_at_rest(const struct box *box)
{
	return summary_with(box, review_count_changes);
}

static struct summary with_keeper(struct summary summary)
{
	if (box_busy(summary.box)) {
		summary.state = "busy";
		ask_keeper(&summary);
	}
	return summary;
}

struct summary summary_of(const struct box *box)
{
	return with_keeper(summary_at_rest(box));
}

struct summary summary_at_start(const struct box *box)
{
	return with_keeper(summary_with(box, review_count_changes_quickly));
}

void summary_add_json(struct text *out, const struct summary *summary)
{
	json_text(out, "name", summary->box->name);
	json_text(out, "state", summary->state);
	json_text(out, "workspace", summary->box->workspace);
	json_time(out, "created", summary->created);
	json_time(out, "used", summary->used);
	json_count(out, "changes", summary->changes);
	json_count(out, "disk", summary->disk);
	json_time(out, "started", summary->started);
	json_time(out, "ends", summary->ends);
	json_count(out, "memory", summary->memory);
	json_count(out, "commands", summary->commands);
	json_count(out, "keeper", summary->keeper);
}

char *format_age(nanos age)
{
	const long seconds = age / SECOND, minutes = seconds / 60, hours = minutes / 60;

	if (age < 0)
		return string_copy("-");
	if (minutes < 2)
		return string_format("%lds", seconds);
	if (hours < 2)
		return string_format("%ldm", minutes);
	return hours < 48 ? string_format("%ldh", hours) : string_format("%ldd", hours / 24);
}

char *format_size(int64_t bytes)
{
	const char *unit = "KMGT";
	double amount = (double)bytes / KIB;

	if (bytes < 0)
		return string_copy("-");
	for (; amount >= 1000 && unit[1]; unit++)
		amount /= KIB;
	return string_format("%.*f%c", amount && amount < 10, amount, *unit);
}
