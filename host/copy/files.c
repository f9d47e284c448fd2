#include "host/copy/files.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "host/copy/errand.h"

/* A guest may stop the courier. */
#define TIMEOUT_MILLISECONDS 30000

static void add_zeros_up_to(struct text *bytes, size_t length)
{
	static const char zeros[PAGE_BYTES];

	while (bytes->length < length)
		text_add(bytes, zeros, min(length - bytes->length, sizeof(zeros)));
}

static int take_content(struct parcel_reader *from, off_t offset, size_t limit, struct text *bytes)
{
	const struct parcel_item *item = &from->item;
	int error;

	while (!(error = parcel_next(from)) && item->kind == PARCEL_DATA) {
		const off_t place = item->number - offset;

		if (place < (off_t)bytes->length || place + item->length > limit)
			return -EPROTO;
		add_zeros_up_to(bytes, place);
		text_add(bytes, from->bytes, item->length);
	}
	if (error || item->kind != PARCEL_END)
		return error ?: -EPROTO;
	add_zeros_up_to(bytes, min((size_t)max(item->number - offset, 0), limit));
	return 0;
}

char *box_file_read(int session, char *path, off_t offset, size_t limit, struct text *bytes,
		    off_t *size)
{
	scoped_free char *from = string_format("%jd", (intmax_t)offset);
	scoped_free char *most = string_format("%zu", limit);
	struct errand *errand = errand_join(session, (char *[]){ "read", path, from, most, NULL },
					    TIMEOUT_MILLISECONDS);
	const int error = take_content(&errand->from, offset, limit, bytes);

	*size = errand->from.item.number;
	return errand_finish(errand, error);
}

char *box_file_write(int session, char *path, const char *bytes, size_t length)
{
	struct errand *errand =
		errand_join(session, (char *[]){ "write", path, NULL }, TIMEOUT_MILLISECONDS);
	const struct parcel_item end = { PARCEL_END, .number = (int64_t)length };
	int error = 0;

	for (size_t at = 0; at < length && !error; at += PARCEL_BYTES_MAX) {
		const struct parcel_item data = { PARCEL_DATA, .number = (int64_t)at,
						  .length = min(length - at, PARCEL_BYTES_MAX) };

		error = parcel_put(errand->to, data, bytes + at);
	}
	return errand_finish(errand, error ?: parcel_put(errand->to, end, ""));
}

char *box_file_list(int session, char *path,
		    bool (*visit)(const struct parcel_reader *name, void *arg), void *arg)
{
	struct errand *errand =
		errand_join(session, (char *[]){ "list", path, NULL }, TIMEOUT_MILLISECONDS);
	const struct parcel_item *item = &errand->from.item;
	int error;

	while (!(error = parcel_next(&errand->from)) && item->kind != PARCEL_END) {
		if (item->kind == PARCEL_DATA)
			return errand_finish(errand, -EPROTO);
		if (!visit(&errand->from, arg)) {
			errand_abandon(errand);
			return NULL;
		}
	}
	return errand_finish(errand, error);
}
