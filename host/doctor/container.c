/* host/doctor/container.c - what a sentry can reach besides, under turret-oci. */
#include "base/container.h"
#include "host/doctor/doctor.h"

static const struct {
	const char *name, *does;
	const char *calls[6]; /* that the host side makes for it, with the sentry's arguments */
} requests[] = {
	[ASK_OPEN] = { "open",
		       "a regular file or a folder, in the root or a volume",
		       { "openat2", "openat", "chmod" } },
	[ASK_CREATE] = { "create",
			 "anything but a device, where it may write",
			 { "openat2", "mkdirat", "mknodat", "symlinkat", "fchownat", "chmod" } },
	[ASK_LINK] = { "link", "within one volume", { "openat2", "linkat" } },
	[ASK_REMOVE] = { "remove", "a name, where it may write", { "openat2", "unlinkat" } },
	[ASK_RENAME] = { "rename", "within one volume", { "openat2", "renameat2" } },
	[ASK_CHANGE] = { "change",
			 "mode, owner, size or times, where it may write",
			 { "openat2", "openat", "chmod", "fchownat", "ftruncate", "utimensat" } },
	[ASK_PORT] = { "port",
		       "hold one in the container's network, and send UDP from it",
		       { "socket", "setsockopt", "bind", "listen", "sendto" } },
};

/* The other two make no host call of the sentry's choosing. */
_Static_assert(ARRAY_SIZE(requests) == ASK_RELEASE_PORT && ASK_START == ASK_RELEASE_PORT + 1,
	       "every request is described");

json_t *container_surface(void)
{
	json_t *list = json_array();

	for (size_t i = ASK_OPEN; i < ARRAY_SIZE(requests); i++) {
		json_t *calls = json_array();

		for (size_t at = 0; at < ARRAY_SIZE(requests[i].calls) && requests[i].calls[at];
		     at++)
			json_array_append_new(calls, json_string(requests[i].calls[at]));
		json_array_append_new(list, json_pack("{ss ss so}", "name", requests[i].name,
						      "does", requests[i].does, "calls", calls));
	}
	return json_pack("{so}", "requests", list);
}
