/* With the tools run, job_output and job_stop. A call that waits for a job holds up no other. */
#include "host/mcp/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/screen/mask.h"
#include "host/box/folders.h"
#include "host/mcp/holder.h"
#include "host/mcp/output.h"
#include "host/mcp/server.h"
#include "host/mcp/tools.h"
#include "host/session/client.h"

#define DEFAULT_TIMEOUT_MILLISECONDS 120000UL
#define STATUS_KILLED		     (128 + SIGKILL)
#define STATUS_NOT_FOUND	     127
#define PIPE_MAX_BYTES		     (64 * KIB)

enum { STDOUT, STDERR, SESSION, CHANNELS };

struct job {
	int64_t number; /* 0 for a free place */
	pid_t pid;
	int fds[CHANNELS]; /* all -1 once it has ended */
	struct output outputs[2];
	bool background, ended, timed_out;
	int status;

	json_t *waiter; /* the id of the call that is to be answered, or NULL */
	nanos wait_until;
};

static struct job jobs[JOBS_MAX];

#define for_each_job(job) for (struct job *job = jobs; job < jobs + JOBS_MAX; job++)

static void close_channel(struct job *job, int channel)
{
	close_scoped(&job->fds[channel]);
	job->fds[channel] = -1;
}

static void job_free(struct job *job)
{
	for (int i = 0; job->number && i < CHANNELS; i++)
		close_channel(job, i);
	output_free(&job->outputs[STDOUT]);
	output_free(&job->outputs[STDERR]);
	json_decref(job->waiter);
	*job = (struct job){ 0 };
}

/* Answering */

static void add_section(struct text *text, const char *heading, const struct text *part)
{
	if (part->length)
		text_printf(text, "%s%s%s", heading, part->bytes,
			    part->bytes[part->length - 1] == '\n' ? "" : "\n");
}

static void add_state(struct text *text, const struct job *job)
{
	if (!job->ended)
		text_printf(text, "[job %jd is running]", (intmax_t)job->number);
	else
		text_printf(text, "[%sexit status %d]", job->timed_out ? "timed out; " : "",
			    job->status);
}

/* A job is forgotten once its end has been told. */
static void answer(struct job *job)
{
	scoped_text struct text out = { 0 }, err = { 0 }, text = { 0 };
	const uint64_t dropped = output_take(&job->outputs[STDOUT], &out, !job->ended) +
				 output_take(&job->outputs[STDERR], &err, !job->ended);
	json_auto_t *id = take(job->waiter);

	add_section(&text, "", &out);
	add_section(&text, "[standard error]\n", &err);
	add_state(&text, job);
	call_answer(&(struct call){ .id = id }, json_string(text.bytes),
		    json_pack("{so* sb so? sb ss ss sI}", "job",
			      job->background ? json_integer(job->number) : NULL, "running",
			      !job->ended, "status", job->ended ? json_integer(job->status) : NULL,
			      "timed_out", job->timed_out, "stdout", text_string(&out), "stderr",
			      text_string(&err), "bytes_left_out", (json_int_t)dropped));
	if (job->ended)
		job_free(job);
}

static void await(struct job *job, const struct call *call, nanos until)
{
	if (job->waiter)
		answer(job);
	job->waiter = json_incref(call->id);
	job->wait_until = until;
	if (job->ended)
		answer(job);
}

/* While they run */

static void read_output(struct job *job, int stream)
{
	char chunk[PIPE_MAX_BYTES];
	const ssize_t got = job->fds[stream] < 0 ? 0 : read(job->fds[stream], chunk, sizeof(chunk));

	if (got > 0)
		output_add(&job->outputs[stream], chunk, got);
	else if (!got || errno != EAGAIN)
		close_channel(job, stream);
}

static void add_notice(struct job *job, const char *lines)
{
	output_add(&job->outputs[STDERR], lines, strlen(lines));
}

static void end(struct job *job, int status)
{
	read_output(job, STDOUT);
	read_output(job, STDERR);
	for (int i = 0; i < CHANNELS; i++)
		close_channel(job, i);
	job->ended = true;
	job->status = status;
	if (job->waiter)
		answer(job);
}

static void end_with_box(struct job *job)
{
	add_notice(job, "turret: the box has ended, and the command with it\n");
	end(job, STATUS_KILLED);
}

static void read_session(struct job *job)
{
	scoped_packet struct session_packet packet = { 0 };

	if (session_receive(job->fds[SESSION], &packet) || packet.type == SESSION_GONE) {
		end_with_box(job);
	} else if (packet.type == SESSION_NOTICE) {
		read_output(job, STDERR);
		add_notice(job, text_string(&packet.body));
	} else if (packet.type == SESSION_ENDED) {
		job->timed_out = packet.value[1];
		end(job, packet.value[0]);
	}
}

int jobs_before_poll(struct pollfd *fds)
{
	nanos due = NEVER;

	for_each_job(job) {
		for (int i = 0; i < CHANNELS; i++)
			*fds++ = (struct pollfd){ job->number ? job->fds[i] : -1, POLLIN, 0 };
		if (job->waiter)
			due = min(due, job->wait_until);
	}
	if (due == NEVER)
		return -1;
	return (int)min(max(due - monotonic_now() + MILLISECOND - 1, 0) / MILLISECOND, INT_MAX);
}

void jobs_after_poll(const struct pollfd *fds)
{
	for (struct job *job = jobs; job < jobs + JOBS_MAX; job++, fds += CHANNELS) {
		for (int stream = STDOUT; stream <= STDERR; stream++) {
			if (fds[stream].revents)
				read_output(job, stream);
		}
		if (fds[SESSION].revents)
			read_session(job);
		if (job->waiter && monotonic_now() >= job->wait_until)
			answer(job);
	}
}

bool jobs_awaited(void)
{
	for_each_job(job) {
		if (job->waiter)
			return true;
	}
	return false;
}

void jobs_cancel(const json_t *id)
{
	for_each_job(job) {
		if (!job->waiter || !json_equal(job->waiter, id))
			continue;
		if (job->background)
			json_decref(take(job->waiter));
		else
			job_free(job);
	}
}

void jobs_end_all(void)
{
	for_each_job(job) {
		if (job->number && !job->ended)
			end_with_box(job);
	}
}

/* run */

/* If need be, that of the oldest job that has ended. */
static struct job *free_place(void)
{
	struct job *oldest = NULL;

	for_each_job(job) {
		if (!job->number)
			return job;
		if (job->ended && (!oldest || job->number < oldest->number))
			oldest = job;
	}
	if (oldest)
		job_free(oldest);
	return oldest;
}

/* 0 is the box's own limit, if it has one. */
static uint64_t timeout_of(const struct call *call)
{
	const uint64_t asked = call_milliseconds(call, "timeout");

	if (mcp.timeout)
		return min(asked, mcp.timeout);
	return asked || call_flag(call, "background") ? asked : DEFAULT_TIMEOUT_MILLISECONDS;
}

/* Returns the command's end. */
static int make_pipe(int *own)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		die("cannot make a pipe: %m");
	*own = ends[0];
	return ends[1];
}

/* Returns what session_run() does. */
static int start(struct job *job, const struct call *call, char *shell, struct text *why)
{
	const struct text input = { (char *)call_string(call, "input"), call_length(call, "input"),
				    0 };
	const char *folder = call_string(call, "folder");
	scoped_free char *path = folder && folder[0] != '/' && mcp.workspace
					 ? path_join(mcp.workspace, folder)
					 : NULL;
	scoped_fd int in = input.length ? mask_memfd(&input, (off_t)input.length) : -1;
	scoped_fd int out = make_pipe(&job->fds[STDOUT]), err = make_pipe(&job->fds[STDERR]);
	const struct session_command command = {
		.argv = (char *[]){ shell, "-c", (char *)call_string(call, "command"), NULL },
		.folder = path ?: folder,
		.timeout = timeout_of(call),
		.notices = why,
		.stdio = { { input.length ? STDIO_FILE : STDIO_NULL, in },
			   { STDIO_PIPE, out },
			   { STDIO_PIPE, err } },
	};

	return session_run(job->fds[SESSION], &command);
}

/* Returns false, and has not answered, if the box lacks that shell and `has_other` is set. */
static bool run_with(const struct call *call, char *shell, bool has_other)
{
	static int64_t last_number;
	scoped_text struct text why = { 0 };
	scoped_fd int session = call_connect(call);
	struct job *job = session < 0 ? NULL : free_place();

	if (!job) {
		if (session >= 0)
			call_fail(call, "%d commands are running; end one with job_stop", JOBS_MAX);
		return true;
	}
	*job = (struct job){ .number = last_number + 1,
			     .background = call_flag(call, "background") };
	job->fds[SESSION] = take_fd(&session);
	job->pid = start(job, call, shell, &why);
	if (job->pid > 0) {
		last_number += job->background;
		await(job, call, job->background ? 0 : NEVER);
		return true;
	}
	if (job->pid)
		text_add_string(&why, job->pid == -ECANCELED ? session_refusal()
							     : "the box has just ended; try again");

	const bool lacks =
		!job->pid && session_wait(job->fds[SESSION], &why, NULL) == STATUS_NOT_FOUND;

	job_free(job);
	if (lacks && has_other)
		return false;
	call_fail(call, "%s", text_string(&why));
	return true;
}

static void run(const struct call *call)
{
	if (!run_with(call, "bash", true))
		run_with(call, "/bin/sh", false);
}

const struct tool run_tool = {
	.name = "run",
	.about = "Runs a shell command in the box, with bash if it has that, and gives its output and "
		 "exit status. Files and processes last from call to call; the shell's folder and "
		 "variables do not. Of each stream the first 8 KiB and the last 24 KiB are kept.",
	.run = run,
	.arguments = {
		{ "command", ARGUMENT_WORD, true, "The command line." },
		{ "folder", ARGUMENT_WORD, false,
		  "Where it starts: an absolute path, or one from the workspace. Default: the "
		  "workspace." },
		{ "input", ARGUMENT_TEXT, false, "Its standard input. Default: none." },
		{ "timeout", ARGUMENT_SECONDS, false,
		  "Seconds until it is ended. Default: the server's limit if it has one; else "
		  "120, or none in the background." },
		{ "background", ARGUMENT_FLAG, false,
		  "Return at once with a job number, for job_output and job_stop." },
	},
};

/* job_output and job_stop */

static struct job *find_job(const struct call *call)
{
	for_each_job(job) {
		if (job->background && job->number == call_count(call, "job"))
			return job;
	}
	call_fail(call, "there is no job %jd; one is forgotten once its exit status has been given",
		  (intmax_t)call_count(call, "job"));
	return NULL;
}

static void job_output(const struct call *call)
{
	struct job *job = find_job(call);
	const nanos wait = (nanos)call_milliseconds(call, "wait") * MILLISECOND;

	if (job)
		await(job, call, monotonic_now() + wait);
}

static void job_stop(const struct call *call)
{
	struct job *job = find_job(call);

	if (!job)
		return;

	scoped_packet struct session_packet request = { SESSION_END, .value = { job->pid } };
	scoped_fd int session = job->ended ? -1 : holder_connect();

	/* If this fails, the job has ended and its own connection is about to say so. */
	if (session >= 0 && session_ask(session, &request) == -EPROTO)
		session_die(mcp.box_name, -EPROTO);
	await(job, call, NEVER);
}

/* clang-format off */
#define ARGUMENT_JOB { "job", ARGUMENT_COUNT, true, "The number that run gave." }
/* clang-format on */

const struct tool job_output_tool = {
	.name = "job_output",
	.about = "Gives what a background command has printed since the last call, and its exit status "
		 "once it has ended.",
	.run = job_output,
	.read_only = true,
	.arguments = {
		ARGUMENT_JOB,
		{ "wait", ARGUMENT_SECONDS, false, "Seconds to wait for its end. Default: 0." },
	},
};

const struct tool job_stop_tool = {
	.name = "job_stop",
	.about =
		"Ends a background command with all that it has started, and gives its last output.",
	.run = job_stop,
	.arguments = { ARGUMENT_JOB },
};
