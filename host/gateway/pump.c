#include "host/gateway/pump.h"

#include <errno.h>
#include <poll.h>

#include "base/alloc.h"
#include "host/cli/report.h"

#define PIECE_MIN	(4 * KIB)
#define PIECE_CROWDED	(16 * KIB)
#define PIECES_TOGETHER (4 * MIB)
/* A filter may answer the side that it reads. This much stops a side that does not listen. */
#define ANSWERS_MAX (4 * FILTER_PIECE_MAX)

static size_t pump_count;

static struct side *other_side(struct side *side)
{
	return side == &side->pump->box ? &side->pump->server : &side->pump->box;
}

static bool has_output(const struct side *side)
{
	return side->send.active || side->output->bytes.length;
}

/* A `piece` with no bytes is the end. */
static void pass_on(struct side *from, struct text *piece)
{
	struct pump *pump = from->pump;
	struct filter *filter = pump->filter;
	struct filter_output *output = other_side(from)->output;

	if (output->direct && !piece->length) {
		output->ended = true;
	} else if (output->direct && !output->bytes.length) {
		text_free(&output->bytes);
		output->bytes = *piece;
		*piece = (struct text){ 0 };
	} else if (output->direct) {
		text_add(&output->bytes, piece->bytes, piece->length);
	} else {
		__auto_type feed =
			from == &pump->box ? filter->ops->from_box : filter->ops->from_server;

		if (feed(filter, text_string(piece), piece->length))
			pump->error = ECONNRESET;
		if (filter->notice.length) {
			notice("%s", shown(filter->notice.bytes));
			pump->objected(pump, filter->notice.bytes);
		}
		text_free(&filter->notice);
	}
}

/* A close looks like a half-close here, and only LINK_CLOSE says whether it is a reset. */
static bool box_end_is_certain(const struct pump *pump)
{
	struct pollfd probe = { .fd = pump->box.fd };

	return pump->box_closed || pump->box.shut || poll(&probe, 1, 0) == 0;
}

static void feed_filter(struct pump *pump)
{
	struct side *box = &pump->box;

	if (pump->error || pump->filter->box_held || box->receive.active)
		return;
	if (box->incoming.length) {
		pass_on(box, &box->incoming);
		text_free(&box->incoming);
	} else if (box->drained && pump->box_reset) {
		pump->error = has_output(&pump->server) ? 0 : ECONNRESET;
	} else if (box->drained && !pump->box_end_passed && !pump->write_error &&
		   box_end_is_certain(pump)) {
		pump->box_end_passed = true;
		pass_on(box, &box->incoming);
	}
}

static void start_receive(struct side *side)
{
	if (side->receive.active || side->drained || side->incoming.length || side->pump->error ||
	    other_side(side)->output->bytes.length || side->output->bytes.length > ANSWERS_MAX)
		return;
	side->incoming.capacity = side->piece_size + 1;
	side->incoming.bytes = alloc_bytes(side->incoming.capacity);
	op_receive(&side->receive, side->fd, side->incoming.bytes, side->piece_size);
}

static void start_send(struct side *side)
{
	struct pump *pump = side->pump;

	if (side->deaf || side->shut)
		text_free(&side->output->bytes);
	if (side->send.active)
		return;
	if (side->output->bytes.length) {
		side->outgoing = side->output->bytes;
		side->outgoing_done = 0;
		side->output->bytes = (struct text){ 0 };
		op_send(&side->send, side->fd, side->outgoing.bytes, side->outgoing.length);
	} else if (side->output->ended && !side->shut && !pump->error) {
		side->shut = true;
		if (side == &pump->box && !pump->box_closed)
			pump->ended(pump, 0);
		shutdown(side->fd, SHUT_WR);
	}
}

static void release(struct side *side)
{
	engine_close(side->fd);
	text_free(&side->incoming);
	text_free(&side->outgoing);
}

static void stop(struct pump *pump)
{
	struct op *ops[] = { &pump->box.receive, &pump->box.send, &pump->server.receive,
			     &pump->server.send };
	bool busy = false;

	pump->stopping = true;
	alarm_stop(&pump->linger);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		op_cancel(ops[i]);
		busy |= ops[i]->active;
	}
	if (busy)
		return;
	if (pump->error) {
		const struct linger reset = { .l_onoff = 1 };

		setsockopt(pump->server.fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
		if (!pump->box_closed)
			pump->ended(pump, pump->error);
	}
	release(&pump->box);
	release(&pump->server);
	filter_free(pump->filter);
	pump_count--;
	pump->finished(pump);
}

static bool is_over(const struct pump *pump)
{
	if (pump->error)
		return pump->box_closed || !has_output(&pump->box);
	if (pump->box_closed)
		return pump->server.shut || pump->server.deaf;
	return pump->server.shut && pump->box.shut;
}

/* Starts whatever can start. Every event ends here. */
static void advance(struct pump *pump)
{
	if (!pump->stopping) {
		feed_filter(pump);
		if (pump->write_error && pump->server.drained && !pump->error)
			pump->error = pump->write_error;
		if (!pump->error)
			start_send(&pump->server);
		start_send(&pump->box);
	}
	if (pump->stopping || is_over(pump)) {
		stop(pump);
		return;
	}
	start_receive(&pump->box);
	start_receive(&pump->server);
}

static int error_for_box(ssize_t result)
{
	return result == -ECONNRESET || result == -EPIPE ? ECONNRESET : ETIMEDOUT;
}

static void adapt_piece_size(struct side *side, size_t received)
{
	size_t most = min(max(PIECES_TOGETHER / pump_count, PIECE_CROWDED), FILTER_PIECE_MAX);

	side->piece_size = min(max(4 * received, PIECE_MIN), most);
}

static void received(struct op *op, ssize_t result)
{
	struct side *side = container_of(op, struct side, receive);
	struct pump *pump = side->pump;

	if (result > 0) {
		side->incoming.length = result;
		side->incoming.bytes[result] = '\0';
		adapt_piece_size(side, result);
	} else {
		side->drained = true;
		text_free(&side->incoming);
	}
	if (side == &pump->server && !pump->stopping && !pump->error) {
		if (result < 0)
			pump->error = error_for_box(result);
		else if (result || !pump->write_error)
			pass_on(side, &side->incoming);
		text_free(&side->incoming);
	}
	advance(pump);
}

static void sent(struct op *op, ssize_t result)
{
	struct side *side = container_of(op, struct side, send);
	struct pump *pump = side->pump;

	if (result > 0 && !pump->stopping) {
		side->written += result;
		side->outgoing_done += result;
		if (pump->box_closed && !pump->box_reset && side == &pump->server)
			alarm_start(&pump->linger, DELAY_GIVE_UP);
		if (side->outgoing_done < side->outgoing.length) {
			op_send(op, side->fd, side->outgoing.bytes + side->outgoing_done,
				side->outgoing.length - side->outgoing_done);
			return;
		}
	}
	side->deaf |= result <= 0;
	if (result <= 0 && side == &pump->server && !pump->stopping) {
		/* A guest that only writes must learn of it too. */
		pump->write_error = error_for_box(result);
		shutdown(pump->box.fd, SHUT_RD);
	}
	text_free(&side->outgoing);
	advance(pump);
}

static void give_up(struct alarm *alarm)
{
	struct pump *pump = container_of(alarm, struct pump, linger);

	pump->error = ETIMEDOUT;
	advance(pump);
}

static void set_up(struct side *side, struct pump *pump, int fd, struct filter_output *output)
{
	*side = (struct side){
		.pump = pump,
		.fd = fd,
		.receive.done = received,
		.piece_size = PIECE_MIN,
		.send.done = sent,
		.output = output,
	};
}

static void keep_filter(struct filter *filter)
{
}

void pump_start(struct pump *pump, int box_fd, int server_fd, struct filter *filter)
{
	static const struct filter_ops no_ops = { .free = keep_filter };

	pump->no_filter =
		(struct filter){ &no_ops, .to_server.direct = true, .to_box.direct = true };
	pump->filter = filter ?: &pump->no_filter;
	pump->linger.ring = give_up;
	set_up(&pump->box, pump, box_fd, &pump->filter->to_box);
	set_up(&pump->server, pump, server_fd, &pump->filter->to_server);
	pump_count++;
	advance(pump);
}

void pump_box_closed(struct pump *pump, bool reset)
{
	if (pump->stopping || pump->box_closed)
		return;
	pump->box_closed = pump->box.deaf = true;
	pump->box_reset = reset;
	/* Whatever the sentry has done with its end, nothing more may come from there. */
	shutdown(pump->box.fd, SHUT_RDWR);
	alarm_start(&pump->linger, reset ? DELAY_RESET : DELAY_GIVE_UP);
	advance(pump);
}
