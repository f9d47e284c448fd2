/* host/session/freeze.c - makes a box stand still: for `pause`, and for those who read its store.
 *
 * The sentry writes the store out and then keeps the kernel lock, and the host stops every process
 * of the box, so that neither a shared mapping nor a fallen sentry changes anything. Readers take
 * turns. For the few things that a reader may ask of it, the sentry alone is let go again. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/screen/mask.h"
#include "host/limits/limits.h"
#include "host/session/private.h"
#include "store/batch.h"

static struct list readers, pausers;
static struct client *holder;
static bool paused;
static bool frozen;  /* the sentry waits for orders, or will */
static bool awaited; /* its MESSAGE_FROZEN is */
static bool answer_holder;

bool freeze_paused(void)
{
	return paused;
}

bool freeze_active(void)
{
	return frozen;
}

static int order(enum message_type type, int value, int fd)
{
	const int channel = frozen ? keeper.request_fd : keeper.channel_fd;
	const int error = message_send(channel, (struct message){ type, { value } }, fd);

	if (error)
		return error;
	if (frozen)
		limits_hold(HOLD_GUESTS);
	frozen = awaited = true;
	return 0;
}

static void refuse(struct client *client, int error)
{
	/* If the sentry has gone, the end of the connection will say so. */
	if (error != -EPIPE && error != -ECONNRESET)
		client_refuse(client, "box %s cannot write out its files: %s", keeper.box->name,
			      store_strerror(error));
}

static void thaw(void)
{
	frozen = false;
	processes_stand_in(-1);
	message_send(keeper.request_fd, (struct message){ .type = MESSAGE_THAW }, -1);
	limits_hold(HOLD_NOTHING);
}

static void begin_turn(struct client *reader)
{
	const int error = order(MESSAGE_FREEZE, reader->request.value[0], -1);

	if (error) {
		refuse(reader, error);
		return;
	}
	holder = reader;
	answer_holder = true;
}

/* Takes the next step towards what is wanted now. */
static void advance(void)
{
	while (!awaited && !holder && !keeper.ending && !list_empty(&readers))
		begin_turn(client_dequeue(&readers));
	if (paused && !frozen)
		paused = !order(MESSAGE_FREEZE, false, -1);
	if (awaited)
		return;
	if (frozen && !paused && !holder)
		thaw();
	for (struct client *client; (client = client_dequeue(&pausers));)
		client_done(client, NULL);
}

bool freeze_take_answer(int error, int processes_fd)
{
	if (!awaited) {
		close_scoped(&processes_fd);
		return false;
	}
	awaited = false;
	limits_hold(HOLD_ALL);
	processes_stand_in(processes_fd);
	if (holder && answer_holder && error)
		refuse(take(holder), -abs(error % 4096));
	else if (holder && answer_holder)
		client_done(holder, NULL);
	answer_holder = false;
	advance();
	return true;
}

void freeze_request(struct client *client)
{
	if (client->request.value[0] && keeper.options.follows)
		client_refuse(client,
			      "box %s runs with --live, which applies its changes as they come",
			      keeper.box->name);
	else if (client == holder)
		client_done(client, NULL);
	else
		client_enqueue(client, &readers);
	advance();
}

/* "DEV INO MODE SIZE", seconds and nanoseconds of three times, and the path. */
static void add_applied(struct text *list, const char *field)
{
	int64_t numbers[10];
	char *rest = (char *)field;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = (int64_t)strtoull(rest, &rest, 10);
	rest += *rest == ' ';

	const struct store_stamp stamp = {
		.dev = numbers[0],
		.ino = numbers[1],
		.mode = numbers[2],
		.size = numbers[3],
		.mtime = { numbers[4], numbers[5] },
		.ctime = { numbers[6], numbers[7] },
		.taken = { numbers[8], numbers[9] },
	};

	text_add(list, &stamp, sizeof(stamp));
	text_add(list, rest, strlen(rest) + 1);
}

void freeze_applied(struct client *client)
{
	scoped_text struct text list = { 0 };

	if (client != holder || awaited) {
		client_refuse(client, "the box is not frozen for this client");
		return;
	}
	field_for_each(field, &client->request.body, "applied") add_applied(&list, field);

	scoped_fd int fd = mask_memfd(&list, (off_t)list.length);
	const int error = fd < 0 ? fd : order(MESSAGE_APPLIED, 0, fd);

	if (error)
		refuse(client, error);
	answer_holder = !error;
}

static void set_paused(struct client *client, bool wanted)
{
	if (paused != wanted)
		keeper_record(wanted ? "pause" : "resume", NULL);
	paused = wanted;
	client_enqueue(client, &pausers);
	advance();
}

void freeze_pause(struct client *client)
{
	set_paused(client, true);
}

void freeze_resume(struct client *client)
{
	set_paused(client, false);
}

void freeze_forget(struct client *client)
{
	if (client != holder)
		return;
	holder = NULL;
	advance();
}

void freeze_end(void)
{
	paused = false;
	advance();
}
