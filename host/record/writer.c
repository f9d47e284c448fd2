#include "host/record/writer.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

/* Small enough to stay in the processor's cache. */
#define BATCH_BYTES (64 * KIB)

void writer_start(struct writer *writer, int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	nanos now = monotonic_now();
	char last = '\n';

	*writer = (struct writer){ .fd = fd, .epoch = clock_now(CLOCK_REALTIME) - now };
	writer->torn = size > 0 && (pread(fd, &last, 1, size - 1) != 1 || last != '\n');
	for (size_t i = 0; i < SHARE_COUNT; i++) {
		writer->allowances[i].bytes = ALLOWANCE_BYTES;
		writer->allowances[i].refilled = now;
	}
}

static bool may_spend(struct writer *writer, enum share share, nanos time)
{
	int64_t *bytes = &writer->allowances[share].bytes;
	nanos *refilled = &writer->allowances[share].refilled;

	if (time - *refilled >= SECOND) {
		int64_t seconds = (time - *refilled) / SECOND;

		*bytes = min(*bytes + seconds * (int64_t)ALLOWANCE_A_SECOND,
			     (int64_t)ALLOWANCE_BYTES);
		*refilled += seconds * SECOND;
	}
	return *bytes > 0;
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
	writer->allowances[writer->share].bytes -=
		(int64_t)(writer->lines.length - writer->line_start);
	if (writer->lines.length >= BATCH_BYTES)
		writer_flush(writer);
}

bool writer_pending(const struct writer *writer)
{
	return writer->lines.length || writer->flood_count;
}

void writer_summarize(struct writer *writer)
{
	for (size_t i = 0; i < writer->flood_count; i++) {
		struct flood *flood = &writer->floods[i];

		line_begin(&writer->lines, "flood", writer->epoch + monotonic_now());
		line_string(&writer->lines, "of", flood->event);
		line_number(&writer->lines, "count", flood->count);
		if (flood->under.bytes)
			line_string(&writer->lines, "under",
				    flood->under.length ? flood->under.bytes : "/");
		line_end(&writer->lines);
		text_free(&flood->under);
	}
	writer->flood_count = 0;
}

/* Returns how many lines it could not write whole. */
static uint64_t append(struct writer *writer, const char *bytes, size_t length)
{
	uint64_t lost = 0;

	while (length) {
		ssize_t written = TEMP_FAILURE_RETRY(write(writer->fd, bytes, length));

		if (written <= 0) {
			writer->error = written ? errno : EIO;
			break;
		}
		writer->torn = bytes[written - 1] != '\n';
		bytes += written;
		length -= written;
	}
	while (length)
		lost += bytes[--length] == '\n';
	return lost;
}

/* False if the file still takes nothing. */
static bool mend(struct writer *writer)
{
	scoped_text struct text line = { 0 };

	if (writer->torn && append(writer, "\n", 1))
		return false;
	if (!writer->lost_untold)
		return true;
	line_begin(&line, "lost", writer->epoch + monotonic_now());
	line_number(&line, "count", writer->lost_untold);
	line_errno(&line, "error", writer->error);
	line_end(&line);
	if (append(writer, line.bytes, line.length))
		return false;
	writer->lost_untold = 0;
	return true;
}

void writer_flush(struct writer *writer)
{
	struct text *lines = &writer->lines;
	uint64_t lost = 0;

	if (writer->flood_count && monotonic_now() - writer->flood_since >= SECOND)
		writer_summarize(writer);
	if (!lines->length)
		return;
	if (mend(writer)) {
		lost = append(writer, lines->bytes, lines->length);
	} else {
		for (size_t i = 0; i < lines->length; i++)
			lost += lines->bytes[i] == '\n';
	}
	writer->lost += lost;
	writer->lost_untold += lost;
	lines->length = 0;
}

void writer_free(struct writer *writer)
{
	while (writer->flood_count)
		text_free(&writer->floods[--writer->flood_count].under);
	text_free(&writer->lines);
	close_scoped(&writer->fd);
	writer->fd = -1;
}
