/* host/image/tar.h - reading a tar file, compressed or not, into a tree. Failure ends the program. */
#pragma once

#include "host/image/tree.h"

/* Bounds what all the reading may come to, by the size of the outer archive. */
void tar_set_budget(uint64_t archive_bytes);

/* Reads the outer archive. Each regular file gets its digest. */
void tar_read_archive(struct tree *tree, int fd);
/* Lays a layer over the tree, and gives the digest of its uncompressed bytes. */
void tar_read_layer(struct tree *tree, int fd, char digest[DIGEST_SIZE]);
