#include "host/session/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "host/limits/limits.h"
#include "host/record/record.h"
#include "host/session/private.h"
#include "host/session/stand_in.h"
#include "host/terminal/relay.h"

/* From SIGTERM to the end, unless a request says otherwise. */
#define STOP_GRACE_MS 2000
#define LIFETIME_OVER \
	"turret: the box has come to the end of its lifetime; 'turret extend' sets that\n"

struct keeper keeper;
static nanos started; /* since 1970 */
static nanos end_time = NEVER;

void keeper_record(const char *action, const char *value)
{
	struct text *line = record_begin(SHARE_CONTROL, "control");

	if (!line)
		return;
	line_string(line, "action", action);
	if (value)
		line_string(line, "detail", value);
	record_end();
}

/* Ending */

static void begin_end(int grace)
{
	keeper.ending = true;
	end_time = NEVER;
	limits_end_box(grace);
	freeze_end();
}

void keeper_stop(void)
{
	keeper_record("stop", NULL);
	begin_end(STOP_GRACE_MS);
}

void keeper_signal(int signal, int whom)
{
	message_send(keeper.channel_fd, (struct message){ MESSAGE_SIGNAL, { signal, whom } }, -1);
}

bool keeper_is_spent(void)
{
	return !keeper.options.lasting && !keeper.first_runs && !keeper_command_count() &&
	       !commands_waiting() && (stand_in_waits() || !stand_in_present());
}

/* Requests */

static void serve_stop(struct client *client)
{
	const int64_t grace = field_integer(&client->request.body, "grace", STOP_GRACE_MS);

	keeper_record("stop", NULL);
	begin_end((int)min(max(grace, 0), INT_MAX));
	client_done(client, NULL);
}

static void serve_status(struct client *client)
{
	scoped_text struct text body = { 0 };

	field_add(&body, "state", "%s", freeze_paused() ? "paused" : "running");
	field_add(&body, "keeper", "%d", getpid());
	field_add(&body, "started", "%" PRId64, started);
	if (end_time != NEVER)
		field_add(&body, "ends", "%" PRId64,
			  clock_now(CLOCK_REALTIME) + end_time - monotonic_now());
	field_add(&body, "memory", "%" PRIu64, limits_memory_now());
	field_add(&body, "commands", "%zu", keeper_command_count() + keeper.first_runs);
	client_done(client, &body);
}

static void serve_extend(struct client *client)
{
	const int64_t milliseconds = field_integer(&client->request.body, "milliseconds", -1);
	scoped_free char *detail = limit_format(LIMIT_TIMEOUT, (uint64_t)milliseconds);

	if (milliseconds < 0 || milliseconds >= NEVER / MILLISECOND)
		end_time = NEVER;
	else
		end_time = nanos_add(monotonic_now(), milliseconds * MILLISECOND);
	keeper_record("extend", detail);
	serve_status(client);
}

static void serve_container(struct client *client)
{
	const struct keeper_container *container = keeper.options.container;
	const char *objection =
		container ? container->control(&client->request) : "this box is no container";

	if (objection)
		client_refuse(client, "%s", objection);
	else
		client_done(client, NULL);
}

static const struct {
	void (*serve)(struct client *client);
	bool while_ending;
} requests[] = {
	[SESSION_RUN] = { commands_run, false },
	[SESSION_STATUS] = { serve_status, true },
	[SESSION_PROCESSES] = { processes_request, false },
	[SESSION_STOP] = { serve_stop, true },
	[SESSION_PAUSE] = { freeze_pause, false },
	[SESSION_RESUME] = { freeze_resume, false },
	[SESSION_FREEZE] = { freeze_request, false },
	[SESSION_EXTEND] = { serve_extend, false },
	[SESSION_NETWORK] = { network_change, false },
	[SESSION_ATTACH] = { commands_attach, true },
	[SESSION_READ] = { backlog_read, true },
	[SESSION_END] = { commands_end, true },
	[SESSION_APPLIED] = { freeze_applied, true },
	[SESSION_START] = { serve_container, false },
	[SESSION_KILL] = { serve_container, true },
	[SESSION_SIGNAL] = { commands_forward, true },
	[SESSION_RESIZE] = { commands_forward, true },
	[SESSION_TERMINAL_TAKEN] = { commands_forward, true },
	[SESSION_INPUT] = { commands_forward, true },
};

/* A request that is not taken up gets its answer from the end of the connection. */
void keeper_serve(struct client *client)
{
	const uint32_t type = client->request.type;

	if (type >= ARRAY_SIZE(requests) || !requests[type].serve)
		client_refuse(client,
			      "box %s was started by an earlier Turret, which cannot do that",
			      keeper.box->name);
	else if (!keeper.ending || requests[type].while_ending)
		requests[type].serve(client);
}

void keeper_forget(struct client *client)
{
	commands_forget(client);
	freeze_forget(client);
}

/* Turret's own lines are about the box, so all who wait for a command in it get them. */
static void pass_notices_on(const char *lines, size_t length)
{
	const struct session_packet packet = { SESSION_NOTICE, .body = { (char *)lines, length } };

	list_for_each(client, &clients, struct client, link) {
		if (client->command && client->command->client == client)
			client_send(client, &packet);
	}
}

/* The run loop's side */

int keeper_listen(const struct box *box, const struct keeper_options *options)
{
	int error = clients_listen(box->path);

	if (!error)
		keeper = (struct keeper){ .options = *options, .box = box };
	if (options->network)
		denials_restore(options->network);
	return error;
}

void keeper_start(const struct boot *boot, int channel_fd, int request_fd)
{
	if (!keeper.box)
		return;
	keeper.boot = boot;
	keeper.channel_fd = channel_fd;
	keeper.request_fd = request_fd;
	keeper.first_runs = boot->argv[0];
	started = clock_now(CLOCK_REALTIME);
	if (keeper.options.lifetime)
		end_time = nanos_add(monotonic_now(), keeper.options.lifetime);
	relay_listener = pass_notices_on;
	clients_accept();
}

int keeper_before_poll(struct pollfd *fd)
{
	*fd = (struct pollfd){ keeper.boot ? watches_fd() : -1, POLLIN, 0 };
	if (!keeper.boot)
		return -1;
	if (monotonic_now() >= end_time) {
		pass_notices_on(LIFETIME_OVER, sizeof(LIFETIME_OVER) - 1);
		keeper_record("expire", NULL);
		begin_end(STOP_GRACE_MS);
	}

	const nanos due = min(commands_tick(), end_time);

	/* A box without a first command waits for the one that its stand-in brings. */
	if (!keeper.ending && (keeper.boot->argv[0] || !stand_in_waits()) && keeper_is_spent())
		begin_end(0);
	if (due == NEVER)
		return -1;
	return (int)min(max(due - monotonic_now() + MILLISECOND - 1, 0) / MILLISECOND, INT_MAX);
}

void keeper_after_poll(const struct pollfd *fd)
{
	if (fd->revents)
		watches_serve();
}

bool keeper_take_message(const struct message *message, int fd)
{
	if (message->type == MESSAGE_FROZEN)
		return freeze_take_answer(message->value[0], fd);
	return processes_take_answer(fd);
}

void keeper_first_ended(void)
{
	keeper.first_runs = false;
}

void keeper_box_ended(int status)
{
	keeper.ending = true;
	if (keeper.boot)
		commands_box_ended(status);
}

void keeper_finish(void)
{
	if (!keeper.box)
		return;
	unlinkat(keeper.box->fd, SESSION_SOCKET, 0);
	flock(keeper.box->fd, LOCK_UN);
	relay_listener = NULL;
	commands_finish();
	clients_close();
}
