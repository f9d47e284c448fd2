/* host/image/main.c - turret-image, which unpacks one archive for cache.c.
 *
 * Its input is the archive, its output is an empty folder of the cache, and its argument is the
 * archive's name for messages. It leaves there the link `id` and, unless the cache has that image,
 * the folder `image`. Landlock keeps it from all other files, should an archive take it over. */
#include <fcntl.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/landlock.h"
#include "host/box/scratch.h"
#include "host/image/manifest.h"
#include "host/image/place.h"
#include "host/image/tar.h"
#include "host/review/progress.h"

#define ARCHIVE_FD STDIN_FILENO
#define WORK_FD	   STDOUT_FILENO

static void enter_jail(void)
{
	OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
	privileges_drop();
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	/* The first version of Landlock lets no file move to another folder. */
	int ruleset = landlock_version() > 1 ? landlock_begin(0) : -1;

	if (ruleset < 0)
		return;
	landlock_allow(ruleset, WORK_FD,
		       RIGHT_READ_FILE | RIGHT_READ_DIR | RIGHT_WRITE_FILE | RIGHT_REMOVE_FILE |
			       RIGHT_MAKE_FOLDER | RIGHT_MAKE_REGULAR | RIGHT_MAKE_FIFO |
			       RIGHT_MAKE_LINK | RIGHT_MOVE);
#ifdef TURRET_SANITIZED
	scoped_fd int proc = open("/proc", O_PATH | O_CLOEXEC);

	landlock_allow(ruleset, proc, RIGHT_READ_FILE | RIGHT_READ_DIR);
#endif
	landlock_enforce(ruleset);
}

static void add_layer(struct tree *tree, const struct manifest *manifest, size_t index)
{
	const struct layer *layer = &manifest->layers[index];
	scoped_free char *work =
		string_format("unpacking layer %zu of %zu", index + 1, manifest->layer_count);
	scoped_fd int fd = open(layer->file->spool, O_RDONLY | O_CLOEXEC);
	char digest[DIGEST_SIZE];

	if (fd < 0)
		die("cannot read layer %zu: %m", index + 1);
	progress_begin(work, 0);
	tar_read_layer(tree, fd, digest);
	progress_end();
	if (strcmp(digest, layer->digest) != 0)
		die("layer %zu does not match its digest; save the image again", index + 1);
}

static void write_part(int image_fd, const char *name, const struct text *content)
{
	scoped_fd int fd = openat(image_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || write(fd, text_string(content), content->length) != (ssize_t)content->length)
		die("cannot write to the cache; XDG_CACHE_HOME names another place");
}

static void unpack(const struct manifest *manifest)
{
	scoped(tree_free) struct tree tree;
	scoped_text struct text owners = { 0 };
	scoped_fd int fd = mkdir("image", 0700) ? -1 : open("image", OPEN_OWN_FOLDER);

	tree_init(&tree);
	if (fd < 0)
		die("cannot write to the cache: %m");
	for (size_t i = 0; i < manifest->layer_count; i++)
		add_layer(&tree, manifest, i);
	progress_begin("placing the image's files", tree.nodes.count);
	place_tree(&tree, fd, &owners);
	write_part(fd, "owners", &owners);
	write_part(fd, "env", &manifest->variables);
}

static void read_archive(off_t size)
{
	scoped(tree_free) struct tree archive;
	scoped(manifest_free) struct manifest manifest = { 0 };

	tree_init(&archive);
	tar_set_budget(size);
	progress_begin("reading the image, MiB", 0);
	tar_read_archive(&archive, ARCHIVE_FD);
	progress_end();
	manifest_read(&archive, &manifest);

	scoped_free char *cached = string_format("../%s", manifest.id);

	if (access(cached, F_OK))
		unpack(&manifest);
	if (symlink(manifest.id, "id"))
		die("cannot write to the cache: %m");
}

int main(int argc, char **argv)
{
	struct stat archive;

	if (argc != 2 || fstat(ARCHIVE_FD, &archive) || fchdir(WORK_FD))
		die("turret-image is part of `turret run` and does not run by itself");
	dying_context = string_format("--image '%s'", argv[1]);
	enter_jail();
	read_archive(archive.st_size);
	/* An image that has its name in the cache is whole, after a power failure too. */
	if (syncfs(WORK_FD))
		die("cannot write to the cache: %m");
	progress_end();
	return 0;
}
