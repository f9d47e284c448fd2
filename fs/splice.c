#include "fs/splice.h"

#include "base/alloc.h"
#include "base/loop.h"
#include "fs/pipe.h"
#include "fs/transfer.h"

#define CHUNK_BYTES (128 * KIB)
/* How much a long copy moves before it lets other calls run. */
#define TURN_BYTES (32 * CHUNK_BYTES)

struct mover {
	struct task *task;
	const struct splice *splice;
	char *buffer;
	struct file *blocked; /* the one that gave -EAGAIN */
};

static off_t *in_position(const struct splice *splice)
{
	return splice->in_offset ? splice->in_offset : &splice->in->position;
}

static ssize_t fetch(struct mover *mover, size_t length)
{
	const struct splice *splice = mover->splice;
	struct io io = io_local(mover->task, mover->buffer, length);
	off_t position = *in_position(splice);

	mover->blocked = splice->in;
	if (file_pipe(splice->in))
		return pipe_peek(file_pipe(splice->in), &io);
	return file_try_read(splice->in, &io, &position);
}

static ssize_t deliver(struct mover *mover, size_t length)
{
	const struct splice *splice = mover->splice;
	struct io io = io_local(mover->task, mover->buffer, length);

	mover->blocked = splice->out;
	return file_try_write(splice->out, &io, splice->out_offset, 0);
}

static void consume(const struct splice *splice, size_t length)
{
	off_t *position = in_position(splice);

	if (splice->keep_input)
		return;
	if (file_pipe(splice->in))
		pipe_consume(file_pipe(splice->in), length);
	else if (splice->in->ops->seek)
		*position = (off_t)min((uint64_t)*position + length, (uint64_t)INT64_MAX);
}

static ssize_t move_chunk(struct mover *mover, size_t wanted)
{
	const struct splice *splice = mover->splice;
	ssize_t length = (ssize_t)min(wanted, CHUNK_BYTES);

	if (file_pipe(splice->out)) {
		mover->blocked = splice->out;
		length = pipe_reserve(mover->task, file_pipe(splice->out), length);
	}
	if (length > 0)
		length = fetch(mover, length);
	if (length > 0)
		length = deliver(mover, length);
	if (length > 0)
		consume(splice, length);
	return length;
}

static long wait_for_blocked(const struct mover *mover, size_t done)
{
	const struct splice *splice = mover->splice;
	bool output = mover->blocked == splice->out;

	if (splice->nonblocking || mover->blocked->flags & O_NONBLOCK)
		return -EAGAIN;
	if (done && !(output && splice->whole))
		return -EAGAIN;
	return file_park(mover->task, mover->blocked, output ? POLLOUT : POLLIN);
}

long splice_files(struct task *t, const struct splice *splice)
{
	struct call_state *state = call_state(t);
	size_t total = min(splice->length, IO_MAX_BYTES), turn = 0;
	bool seeks = splice->in->ops->seek;
	long result = 0;

	if (!splice->in->ops->read || !splice->out->ops->write)
		return -EINVAL;
	if (!seeks && !file_pipe(splice->in) && !file_pipe(splice->out))
		return -EINVAL;
	if (!total)
		return 0;

	scoped_free char *buffer = alloc_bytes(min(total, CHUNK_BYTES));
	struct mover mover = { .task = t, .splice = splice, .buffer = buffer };

	while (state->done < total && (result = move_chunk(&mover, total - state->done)) > 0) {
		state->done += result;
		if (!seeks)
			break;
		turn += result;
		if (turn >= TURN_BYTES) {
			turn = 0;
			task_let_others_run(t);
			if (task_signal_pending(t))
				break;
		}
	}
	if (result == -EAGAIN)
		result = wait_for_blocked(&mover, state->done);
	return progress_or(state->done, result);
}
