#include "host/snapshot/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/box/scratch.h"
#include "host/cli/report.h"
#include "host/snapshot/failure.h"
#include "host/snapshot/take.h"

#define KEY_HEADER     "turret setup 1\n"
#define FILE_MAX_BYTES (256 * MIB)

static void add_bytes(struct text *key, const char *what, const char *bytes, size_t length)
{
	if (!key->length)
		text_add_string(key, KEY_HEADER);
	text_printf(key, "%s %zu\n", what, length);
	text_add(key, bytes, length);
	text_add_string(key, "\n");
}

void setup_key_add(struct text *key, const char *what, const char *value)
{
	if (value)
		add_bytes(key, what, value, strlen(value));
}

static char *hash_of(const char *bytes, size_t length)
{
	const XXH128_hash_t hash = XXH3_128bits(bytes, length);

	return string_format("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

void setup_key_add_hash(struct text *key, const char *what, const char *value)
{
	scoped_free char *hash = value ? hash_of(value, strlen(value)) : NULL;

	setup_key_add(key, what, hash);
}

int setup_key_add_file(struct text *key, const char *what, const char *path)
{
	scoped_text struct text content = { 0 };
	struct stat file;

	if (stat(path, &file))
		return -errno;
	if (!S_ISREG(file.st_mode))
		return S_ISDIR(file.st_mode) ? -EISDIR : -EINVAL;

	const int error = file_read_whole(AT_FDCWD, path, FILE_MAX_BYTES, &content);

	setup_key_add(key, what, path);
	add_bytes(key, "content", text_string(&content), content.length);
	return error;
}

bool setup_find(const struct text *key, struct frozen *frozen)
{
	scoped_free char *name = hash_of(key->bytes, key->length);
	scoped_free char *link = link_path(SETUPS, name);
	scoped_text struct text kept = { 0 };

	if (frozen_open_link(frozen, SETUPS, name) ||
	    file_read_whole(frozen->fd, "key", key->length + 1, &kept) ||
	    kept.length != key->length || memcmp(kept.bytes, key->bytes, key->length) != 0) {
		frozen_close(frozen);
		return false;
	}
	utimensat(AT_FDCWD, link, NULL, AT_SYMLINK_NOFOLLOW);
	return true;
}

/* Each key has a byte of one file, so no lock is left to be cleared away. */
int setup_lock(const struct text *key)
{
	scoped_free char *path = state_path(SETUPS);
	scoped_fd int folder_fd = folder_open_or_make(path);
	const struct flock byte = {
		.l_type = F_WRLCK,
		.l_start = (off_t)(XXH3_64bits(key->bytes, key->length) >> 2),
		.l_len = 1,
	};

	errno = -min(folder_fd, 0);

	const int fd = errno ? -1 : openat(folder_fd, ".lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && !fcntl(fd, F_OFD_SETLK, &byte))
		return fd;
	if (fd >= 0 && errno == EAGAIN)
		notice("waiting for another run to finish the same set-up");
	if (fd < 0 || TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLKW, &byte)))
		die("cannot write to %s: %m", shown(path));
	return fd;
}

int setup_keep(const struct text *key, const struct box *box)
{
	scoped_free char *name = hash_of(key->bytes, key->length);
	scoped_free char *link = link_path(SETUPS, name);
	scoped_frozen struct frozen draft = { 0 };
	int error = frozen_draft(&draft) ?: draft_take_box(&draft, box);

	draft.info.is_setup = true;
	draft.info.below = box->from.id ? string_copy(box->from.id) : NULL;
	error = error ?: frozen_write_file(&draft, "key", key);
	/* One that setup_find() has turned down. */
	unlink(link);
	error = error ?: frozen_publish(&draft, SETUPS, name);
	return error ? snapshot_fail(error, "cannot keep what the set-up made: %s",
				     snapshot_strerror(error))
		     : 0;
}
