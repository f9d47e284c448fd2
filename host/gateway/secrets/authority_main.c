/* host/gateway/secrets/authority_main.c - `turret-authority HOST...` prints a new authority for
 * those hosts. It is a program of its own so that `turret` needs no OpenSSL. */
#include <sys/prctl.h>

#include "base/alloc.h"
#include "host/gateway/secrets/authority.h"

int main(int argc, char **argv)
{
	scoped_free struct target *hosts = alloc_array(NULL, argc, sizeof(*hosts));
	bool usable = argc > 1;

	for (int i = 1; usable && i < argc; i++)
		usable = target_parse(argv[i], &hosts[i - 1]);
	if (!usable)
		die("turret-authority is part of `turret run` and does not run by itself");
	prctl(PR_SET_DUMPABLE, 0);

	struct identity authority = authority_make(hosts, argc - 1);

	identity_write(&authority, stdout);
	if (fflush(stdout))
		die("cannot hand over the box's certificate authority: %m");
	/* Not exit(): the box is waiting, and OpenSSL takes its time to tidy up. */
	_exit(0);
}
