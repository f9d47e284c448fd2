/* host/image/manifest.h - the one image in an OCI or `docker save` archive.
 * Every file that is named by its digest has been checked. Failure ends the program. */
#pragma once

#include "base/text.h"
#include "host/image/tree.h"

struct layer {
	const struct tree_file *file;
	char digest[DIGEST_SIZE]; /* that its uncompressed bytes must have */
};

struct manifest {
	const char *id;
	struct text variables; /* each with its NUL */
	struct layer *layers;
	size_t layer_count;
};

/* The result points into `archive`. */
void manifest_read(struct tree *archive, struct manifest *manifest);
void manifest_free(struct manifest *manifest);
