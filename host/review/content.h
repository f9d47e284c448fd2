/* host/review/content.h - the bytes of a changed file, from the store or from the host.
 * Failure is a negative errno. */
#pragma once

#include "host/review/changes.h"

/* A regular file's bytes: `node` in `store`, or else the host's `fd`. */
struct content {
	struct store *store;
	struct store_node *node;
	int fd; /* or the error from opening it */
};

enum side { HOST_SIDE, BOX_SIDE };

/* A host file's secrets are masked, on either side; see screen.h. */
struct content content_open(struct changes *changes, const struct change *change, enum side side);
void content_close(struct content *content);
#define scoped_content scoped(content_close)

/* Whether both have the same first `size` bytes. What cannot be read is not the same. */
bool content_same(struct content *a, struct content *b, off_t size);
/* Writes `size` bytes to the empty file `fd`, and leaves holes as holes. */
must_check int content_copy(struct content *content, int fd, off_t size);

/* Whether two regular files, or two links, hold the same. */
bool content_equal(struct changes *changes, const struct change *change);
/* Adds a file's bytes or a link's target to `into`, and nothing for other types. -EFBIG if there
 * are more than `limit`. */
must_check int content_load(struct changes *changes, const struct change *change, enum side side,
			    size_t limit, struct text *into);
/* Adds a few bytes that stand for all that a regular file has, or will have, on the host. */
must_check int content_summarize(struct changes *changes, const struct change *change,
				 enum side side, struct text *into);
