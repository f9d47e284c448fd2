#include "host/record/writer.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

/* Small enough to stay in the processor's cache. */
#define BATCH_BYTES (64 * KIB)

void writer_start(struct writer *writer)
{
	nanos now = monotonic_now();

	*writer = (struct writer){ .epoch = clock_now(CLOCK_REALTIME) - now };
	for (size_t i = 0; i < SHARE_COUNT; i++) {
		writer->allowances[i].bytes = ALLOWANCE_BYTES;
		writer->allowances[i].refilled = now;
	}
}

void writer_add_sink(struct writer *writer, int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char last = '\n';
	bool torn = size > 0 && (pread(fd, &last, 1, size - 1) != 1 || last != '\n');

	writer->sinks[writer->sink_count++] = (struct sink){ .fd = fd, .torn = torn };
}

static void refill(struct writer *writer, enum share share, int64_t more)
{
	int64_t *bytes = &writer->allowances[share].bytes;

	*bytes = min(*bytes + more, (int64_t)ALLOWANCE_BYTES);
}

void writer_grant(struct writer *writer)
{
	for (enum share share = 0; share < SHARE_COUNT; share++)
		refill(writer, share, ALLOWANCE_A_COMMAND);
}

static bool may_spend(struct writer *writer, enum share share, nanos time)
{
	nanos *refilled = &writer->allowances[share].refilled;

	if (time - *refilled >= SECOND) {
		int64_t seconds = (time - *refilled) / SECOND;

		refill(writer, share, seconds * (int64_t)ALLOWANCE_A_SECOND);
		*refilled += seconds * SECOND;
	}
	return writer->allowances[share].bytes > 0;
}

/* Shortens `folder` until `path` is that, or under it. */
static void widen(struct text *folder, const char *path)
{
	size_t same = 0;

	while (same < folder->length && folder->bytes[same] == path[same])
		same++;
	if (same == folder->length && (!path[same] || path[same] == '/'))
		return;
	while (same && folder->bytes[--same] != '/')
		;
	folder->length = same;
	folder->bytes[same] = '\0';
}

static void count_in_flood(struct writer *writer, enum share share, const char *event,
			   const char *path)
{
	struct flood *flood = writer->floods;

	while (flood < writer->floods + writer->flood_count &&
	       (flood->share != share || strcmp(flood->event, event) != 0))
		flood++;
	if (flood == writer->floods + writer->flood_count) {
		if (writer->flood_count == FLOODS_MAX)
			writer_summarize(writer);
		if (!writer->flood_count)
			writer->flood_since = monotonic_now();
		flood = &writer->floods[writer->flood_count++];
		*flood = (struct flood){ .event = event, .share = share };
		if (path)
			text_add_string(&flood->under, path);
	}
	flood->count++;
	if (path && flood->under.bytes)
		widen(&flood->under, path);
}

struct text *writer_begin(struct writer *writer, enum share share, const char *event, nanos time,
			  const char *path)
{
	if (!may_spend(writer, share, time)) {
		count_in_flood(writer, share, event, path);
		return NULL;
	}
	writer->share = share;
	writer->line_start = writer->lines.length;
	line_begin(&writer->lines, event, writer->epoch + time);
	return &writer->lines;
}

void writer_end(struct writer *writer)
{
	line_end(&writer->lines);

	const size_t length = writer->lines.length - writer->line_start;

	writer->allowances[writer->share].bytes -= (int64_t)length;
	writer->written[writer->share] += length;
	if (writer->lines.length >= BATCH_BYTES)
		writer_flush(writer);
}

bool writer_pending(const struct writer *writer)
{
	return writer->lines.length || writer->flood_count;
}

static void add_flood_line(struct writer *writer, struct text *out, const struct flood *flood)
{
	const size_t start = out->length;

	line_begin(out, "flood", writer->epoch + monotonic_now());
	line_string(out, "of", flood->event);
	line_number(out, "count", flood->count);
	if (flood->under.bytes)
		line_string(out, "under", flood->under.length ? flood->under.bytes : "/");
	line_end(out);
	writer->written[flood->share] += out->length - start;
}

void writer_summarize(struct writer *writer)
{
	for (size_t i = 0; i < writer->flood_count; i++) {
		add_flood_line(writer, &writer->lines, &writer->floods[i]);
		text_free(&writer->floods[i].under);
	}
	writer->flood_count = 0;
}

static uint64_t count_lines(const char *bytes, size_t length)
{
	uint64_t count = 0;

	while (length)
		count += bytes[--length] == '\n';
	return count;
}

/* Returns how many lines it could not write whole. */
static uint64_t append(struct sink *sink, const char *bytes, size_t length)
{
	while (length) {
		ssize_t written = TEMP_FAILURE_RETRY(write(sink->fd, bytes, length));

		if (written <= 0) {
			sink->error = written ? errno : EIO;
			break;
		}
		sink->torn = bytes[written - 1] != '\n';
		bytes += written;
		length -= written;
	}
	return count_lines(bytes, length);
}

/* False if the file still takes nothing. */
static bool mend(const struct writer *writer, struct sink *sink)
{
	scoped_text struct text line = { 0 };

	if (sink->torn && append(sink, "\n", 1))
		return false;
	if (!sink->lost_untold)
		return true;
	line_begin(&line, "lost", writer->epoch + monotonic_now());
	line_number(&line, "count", sink->lost_untold);
	line_errno(&line, "error", sink->error);
	line_end(&line);
	if (append(sink, line.bytes, line.length))
		return false;
	sink->lost_untold = 0;
	return true;
}

static void write_to(const struct writer *writer, struct sink *sink, const struct text *lines)
{
	uint64_t lost = mend(writer, sink) ? append(sink, lines->bytes, lines->length)
					   : count_lines(lines->bytes, lines->length);

	sink->lost += lost;
	sink->lost_untold += lost;
}

void writer_tell_dropped(struct writer *writer, const struct flood *dropped)
{
	scoped_text struct text line = { 0 };

	add_flood_line(writer, &line, dropped);
	write_to(writer, &writer->sinks[0], &line);
}

void writer_flush(struct writer *writer)
{
	if (writer->flood_count && monotonic_now() - writer->flood_since >= SECOND)
		writer_summarize(writer);
	for (size_t i = 0; writer->lines.length && i < writer->sink_count; i++)
		write_to(writer, &writer->sinks[i], &writer->lines);
	writer->lines.length = 0;
}

void writer_free(struct writer *writer)
{
	while (writer->flood_count)
		text_free(&writer->floods[--writer->flood_count].under);
	text_free(&writer->lines);
	while (writer->sink_count)
		close(writer->sinks[--writer->sink_count].fd);
}
